/* Hits in, and seeds or tracks out, as typed columns that are safe to index. */
#include <inttypes.h>

#include "client/library/handles.h"
#include "client/library/trackd.h"
#include "common/public.h"

enum { REQUIRED_TENSORS = 5, ANY = -1 };

size_t trackd_hit_tensors(const trackd_hits *hits, trackd_tensor tensors[TRACKD_HIT_TENSORS])
{
    const int64_t rows = (int64_t)hits->count;
    const trackd_tensor all[TRACKD_HIT_TENSORS] = {
        {"x", TRACKD_FP32, 1, {rows}, hits->x},
        {"y", TRACKD_FP32, 1, {rows}, hits->y},
        {"z", TRACKD_FP32, 1, {rows}, hits->z},
        {"volume_id", TRACKD_INT32, 1, {rows}, hits->volume_id},
        {"layer_id", TRACKD_INT32, 1, {rows}, hits->layer_id},
        {"module_id", TRACKD_INT64, 1, {rows}, hits->module_id},
        {"cluster_width", TRACKD_FP32, 1, {rows}, hits->cluster_width},
        {"var_r", TRACKD_FP32, 1, {rows}, hits->var_r},
        {"var_z", TRACKD_FP32, 1, {rows}, hits->var_z},
        {"beam_spot", TRACKD_FP32, 1, {3}, hits->beam_spot},
        {"roi", TRACKD_FP32, 1, {6}, hits->roi},
    };
    size_t count = 0;
    for (size_t i = 0; i < TD_COUNT(all); i++)
        if (i < REQUIRED_TENSORS || all[i].data)
            tensors[count++] = all[i];
    return count;
}

/* For a model that gives its integers as INT64. The copy belongs to the reply. */
static td_code narrow(trackd_reply *reply, const trackd_tensor *output, const void **data, td_error *error)
{
    const td_tensor wide = td_tensor_from_public(output);
    int32_t *values = NULL;
    TD_HEAP_TRY(&reply->heap, values, (size_t)td_tensor_elements(&wide), error);
    *data = values;
    return td_tensor_narrow(&wide, values)
               ? TD_OK
               : td_fail(error, TD_INTERNAL, "the reply's '%s' has a value too large for a row",
                         output->name);
}

/* `width` is 0 for a plain column. `*rows` is set if it is ANY, and must otherwise match. */
static td_code find_column(trackd_reply *reply, const char *name, trackd_dtype dtype, int64_t *rows,
                           int64_t width, const void **data, td_error *error)
{
    const trackd_tensor *found = trackd_reply_output(reply, name);
    if (!found)
        return td_fail(error, TD_FAILED_PRECONDITION, "model '%.100s' has no output '%s'",
                       reply->decoded.model, name);
    const bool is_wide = dtype == TRACKD_INT32 && found->dtype == TRACKD_INT64;
    if ((found->dtype != dtype && !is_wide) || found->rank != (width ? 2 : 1) ||
        (width && found->shape[1] != width) || (*rows != ANY && found->shape[0] != *rows))
        return td_fail(error, TD_INTERNAL, "the reply's '%s' has the wrong datatype or shape", name);
    *rows = found->shape[0];
    *data = found->data;
    return is_wide ? narrow(reply, found, data, error) : TD_OK;
}

static td_code check_rows(const trackd_reply *reply, const int32_t *rows, int64_t count, td_error *error)
{
    for (int64_t i = 0; i < count; i++)
        if (rows[i] < 0 || rows[i] >= reply->hit_count)
            return td_fail(error, TD_INTERNAL, "the reply names row %d, but the event has %" PRId64 " hits",
                           rows[i], reply->hit_count);
    return TD_OK;
}

static td_code view_seeds(trackd_reply *reply, trackd_seeds *seeds, td_error *error)
{
    int64_t count = ANY;
    const void *hits = NULL, *q_over_pt = NULL, *d0 = NULL, *quality = NULL;
    TD_TRY(find_column(reply, "seeds", TRACKD_INT32, &count, 3, &hits, error));
    TD_TRY(find_column(reply, "q_over_pt", TRACKD_FP32, &count, 0, &q_over_pt, error));
    TD_TRY(find_column(reply, "d0", TRACKD_FP32, &count, 0, &d0, error));
    TD_TRY(find_column(reply, "quality", TRACKD_FP32, &count, 0, &quality, error));
    TD_TRY(check_rows(reply, hits, 3 * count, error));
    *seeds = (trackd_seeds){(size_t)count, hits, q_over_pt, d0, quality, reply};
    return TD_OK;
}

static td_code check_offsets(const int32_t *offsets, int64_t tracks, int64_t hits, td_error *error)
{
    bool valid = offsets[0] == 0 && offsets[tracks] == hits;
    for (int64_t i = 0; i < tracks; i++)
        valid &= offsets[i] <= offsets[i + 1];
    return valid ? TD_OK
                 : td_fail(error, TD_INTERNAL, "the reply's 'track_offsets' do not divide its 'track_hits'");
}

static td_code view_tracks(trackd_reply *reply, trackd_tracks *tracks, td_error *error)
{
    int64_t count = ANY, hit_count = ANY;
    const void *offsets = NULL, *hits = NULL, *params = NULL, *cov = NULL, *chi2 = NULL;
    TD_TRY(find_column(reply, "track_hits", TRACKD_INT32, &hit_count, 0, &hits, error));
    TD_TRY(find_column(reply, "track_params", TRACKD_FP32, &count, 5, &params, error));
    TD_TRY(find_column(reply, "track_cov", TRACKD_FP32, &count, 15, &cov, error));
    TD_TRY(find_column(reply, "track_chi2", TRACKD_FP32, &count, 0, &chi2, error));
    TD_TRY(find_column(reply, "track_offsets", TRACKD_INT32, &(int64_t){count + 1}, 0, &offsets, error));
    TD_TRY(check_offsets(offsets, count, hit_count, error));
    TD_TRY(check_rows(reply, hits, hit_count, error));
    *tracks = (trackd_tracks){(size_t)count, offsets, hits, params, cov, chi2, reply};
    return TD_OK;
}

trackd_status trackd_reply_seeds(trackd_reply *reply, trackd_seeds *seeds, trackd_error *error)
{
    td_error failure;
    *seeds = (trackd_seeds){0};
    return td_report(view_seeds(reply, seeds, &failure), &failure, error);
}

trackd_status trackd_reply_tracks(trackd_reply *reply, trackd_tracks *tracks, trackd_error *error)
{
    td_error failure;
    *tracks = (trackd_tracks){0};
    return td_report(view_tracks(reply, tracks, &failure), &failure, error);
}

/* Fills whichever of `seeds` and `tracks` is not NULL. */
static trackd_status find(trackd_client *client, const char *model, const trackd_hits *hits, int timeout_ms,
                          trackd_seeds *seeds, trackd_tracks *tracks, trackd_error *error)
{
    trackd_tensor inputs[TRACKD_HIT_TENSORS];
    trackd_reply *reply = NULL;
    trackd_status status =
        trackd_infer(client, model, inputs, trackd_hit_tensors(hits, inputs), timeout_ms, &reply, error);
    if (status == TRACKD_OK)
        status = seeds ? trackd_reply_seeds(reply, seeds, error) : trackd_reply_tracks(reply, tracks, error);
    if (status != TRACKD_OK)
        trackd_reply_free(reply);
    return status;
}

trackd_status trackd_find_seeds(trackd_client *client, const char *model, const trackd_hits *hits,
                                int timeout_ms, trackd_seeds *seeds, trackd_error *error)
{
    *seeds = (trackd_seeds){0};
    return find(client, model, hits, timeout_ms, seeds, NULL, error);
}

trackd_status trackd_find_tracks(trackd_client *client, const char *model, const trackd_hits *hits,
                                 int timeout_ms, trackd_tracks *tracks, trackd_error *error)
{
    *tracks = (trackd_tracks){0};
    return find(client, model, hits, timeout_ms, NULL, tracks, error);
}
