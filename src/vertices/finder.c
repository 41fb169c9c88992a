#include "src/vertices/finder.h"

#include <string.h>

#include "src/core/settings.h"
#include "src/core/transfer.h"
#include "src/device/sort.h"
#include "src/graphs/components.h"

const td_tensor_spec td_vertex_outputs[TD_VERTEX_OUTPUTS] = {
    [TD_VERTEX_Z] = {"vertex_z", TD_FP32, 1, {TD_DIM('V')}},
    [TD_VERTEX_Z_ERROR] = {"vertex_z_error", TD_FP32, 1, {TD_DIM('V')}},
    [TD_VERTEX_SUM_PT2] = {"vertex_sum_pt2", TD_FP32, 1, {TD_DIM('V')}},
    [TD_TRACK_VERTEX] = {"track_vertex", TD_INT32, 1, {TD_DIM('T')}},
};

td_code td_vertices_load(td_vertex_cuts *cuts, td_model *model, json_t *settings, td_error *error)
{
    *cuts = (td_vertex_cuts){.min_hits = 4, /* a track of three hits is too often a fake */
                             .min_tracks = 2,
                             .min_pt = 0.5F, /* GeV: softer tracks scatter too much to fix a vertex */
                             .max_pt = 20, /* GeV: caps a track's pT, so that one straight fake cannot win */
                             .max_d0 = 2.5F, /* mm: the real beam may be 2 mm from the one that was assumed */
                             .max_z0 = 1000, /* mm */
                             .max_joining_z_error = 10, /* mm: a less precise track is not used at all */
                             .min_z_error = 0.01F,      /* mm, added to every track's error */
                             .z_error_per_gev = 0.005F, /* mm: hard tracks often come from b decays nearby */
                             .max_z_error = 0.6F,       /* mm: a less precise one only joins vertices */
                             .max_dz = 0.7F,            /* mm: tracks further apart are not neighbours */
                             .max_chi2 = 9,             /* nor are those over three errors apart */
                             .split_chi2_per_dof = 4, /* a cluster this wide is taken to be two collisions */
                             .max_track_chi2 = 16}; /* a track over four errors from its vertex is left out */
    const td_setting fields[] = {
        {"min_hits", TD_SETTING_INT, &cuts->min_hits, 0, 128},
        {"min_tracks", TD_SETTING_INT, &cuts->min_tracks, 2, 1000},
        {"min_pt", TD_SETTING_FLOAT, &cuts->min_pt, 0, 1e4},
        {"max_pt", TD_SETTING_FLOAT, &cuts->max_pt, 1e-3, 1e6},
        {"max_d0", TD_SETTING_FLOAT, &cuts->max_d0, 0, 1e6},
        {"max_z0", TD_SETTING_FLOAT, &cuts->max_z0, 0, 1e6},
        {"max_joining_z_error", TD_SETTING_FLOAT, &cuts->max_joining_z_error, 1e-4, 1e6},
        {"min_z_error", TD_SETTING_FLOAT, &cuts->min_z_error, 1e-4, 100},
        {"z_error_per_gev", TD_SETTING_FLOAT, &cuts->z_error_per_gev, 0, 1},
        {"max_z_error", TD_SETTING_FLOAT, &cuts->max_z_error, 1e-4, 100},
        {"max_dz", TD_SETTING_FLOAT, &cuts->max_dz, 1e-4, 100},
        {"max_chi2", TD_SETTING_FLOAT, &cuts->max_chi2, 0.1, 1e6},
        {"split_chi2_per_dof", TD_SETTING_FLOAT, &cuts->split_chi2_per_dof, 0, 1e30},
        {"max_track_chi2", TD_SETTING_FLOAT, &cuts->max_track_chi2, 0.1, 1e6},
    };
    TD_TRY(td_settings_read(settings, fields, TD_COUNT(fields), error));
    if (cuts->max_z_error <= cuts->min_z_error)
        return td_fail(error, TD_INVALID_ARGUMENT, "'max_z_error' must be above 'min_z_error'");
    cuts->max_joining_z_error = TD_MAX(cuts->max_joining_z_error, cuts->max_z_error);
    memcpy(model->outputs + model->output_count, td_vertex_outputs, sizeof td_vertex_outputs);
    model->output_count += TD_VERTEX_OUTPUTS;
    return TD_OK;
}

static void sort_tracks(td_lane *lane, td_vertex_args *args)
{
    const int32_t count = args->track_count;
    TD_SCRATCH(lane, args->track_variances, count);
    TD_SCRATCH(lane, args->track_pt2s, count);
    TD_SCRATCH(lane, args->track_spreads, count);
    TD_SCRATCH(lane, args->z_keys, count);
    TD_SCRATCH(lane, args->track_events, count);
    TD_SCRATCH(lane, args->track_vertex, count);
    td_launch(lane, TD_KERNEL_describe_tracks, args, TD_CEIL_DIV(count, TD_VERTEX_CHUNK));
    /* Tracks are sorted by event and z0. Their spreads break ties, so that the order of the rows does not
     * matter. */
    const td_sort_key keys[] = {
        {args->track_spreads}, {args->z_keys}, {args->track_events, args->event_count + 1}};
    args->rows = td_sort_rows(lane, keys, TD_COUNT(keys), count, &args->first_place);
    TD_SCRATCH(lane, args->z, count);
    TD_SCRATCH(lane, args->spreads, count);
    TD_SCRATCH(lane, args->selves, count);
    TD_SCRATCH(lane, args->links, count);
    td_launch(lane, TD_KERNEL_place_track, args, count);
}

/* Links each track to a denser neighbour. Each cluster of linked tracks gives one candidate vertex, or two if
 * it is split. */
static void find_candidates(td_lane *lane, td_vertex_args *args)
{
    const int32_t count = args->track_count;
    TD_SCRATCH(lane, args->densities, count);
    td_launch(lane, TD_KERNEL_find_densities, args, TD_CEIL_DIV(count, TD_VERTEX_CHUNK));
    td_launch(lane, TD_KERNEL_link_track, args, count);
    const int32_t *clusters =
        td_find_components(lane, (td_component_args){args->selves, args->links}, count, count);

    TD_SCRATCH(lane, args->members, count);
    TD_SCRATCH(lane, args->first_member, count + 2);
    TD_SCRATCH(lane, args->halves, 2 * (int64_t)count);
    TD_FILLED(lane, args->first_candidate, 0, count + 1);
    TD_SCRATCH(lane, args->candidates, args->capacity);
    TD_SCRATCH(lane, args->choices, count);
    lane->device->ops->group(lane, clusters, count, count, args->first_member, args->members);
    td_launch(lane, TD_KERNEL_fit_cluster, args, count);
    lane->device->ops->scan(lane, args->first_candidate, count + 1);
    td_launch(lane, TD_KERNEL_list_candidates, args, count);
}

/* Lets each track choose a candidate, fits those, and ranks each event's vertices by hardness. */
static void fit_vertices(td_lane *lane, td_vertex_args *args)
{
    const int32_t count = args->track_count, capacity = args->capacity;
    td_launch(lane, TD_KERNEL_choose_vertices, args, TD_CEIL_DIV(count, TD_VERTEX_CHUNK));
    lane->device->ops->group(lane, (const int32_t *)args->choices, count, capacity + 1, args->first_member,
                             args->members);
    TD_SCRATCH(lane, args->fitted, capacity);
    TD_SCRATCH(lane, args->hardness, capacity);
    TD_SCRATCH(lane, args->vertex_events, capacity);
    TD_SCRATCH(lane, args->vertices, capacity);
    td_launch(lane, TD_KERNEL_fit_vertex, args, capacity);
    const td_sort_key keys[] = {{args->hardness}, {args->vertex_events, args->event_count + 1}};
    args->ranked = td_sort_rows(lane, keys, TD_COUNT(keys), capacity, &args->first_vertex);
    td_launch(lane, TD_KERNEL_write_vertex, args, capacity);
}

static void skip_outputs(td_event *event, int first_output, int last_output)
{
    for (int output = first_output; output <= last_output; output++)
        td_event_skip_output(event, &td_vertex_outputs[output], 0);
}

static void add_vertices(td_event *event, const td_vertex *vertices, int32_t count)
{
    float *z = td_event_add_output(event, &td_vertex_outputs[TD_VERTEX_Z], count);
    float *z_error = td_event_add_output(event, &td_vertex_outputs[TD_VERTEX_Z_ERROR], count);
    float *sum_pt2 = td_event_add_output(event, &td_vertex_outputs[TD_VERTEX_SUM_PT2], count);
    for (int32_t i = 0; !event->error.code && i < count; i++) {
        z[i] = vertices[i].z;
        z_error[i] = vertices[i].z_error;
        sum_pt2[i] = vertices[i].sum_pt2;
    }
}

static void add_track_vertex(td_event *event, const int32_t *track_vertex, int32_t tracks)
{
    int32_t *numbers = td_event_add_output(event, &td_vertex_outputs[TD_TRACK_VERTEX], tracks);
    if (numbers)
        memcpy(numbers, track_vertex, (size_t)tracks * sizeof *numbers);
}

static td_code deliver(td_lane *lane, const td_vertex_args *args, const int32_t *first_track,
                       td_event *const *events)
{
    const size_t count = (size_t)args->event_count;
    const td_vertex *vertices = NULL;
    const int32_t *first_vertex = NULL, *track_vertex = NULL;
    if (td_any_wants(events, count, td_vertex_outputs, TD_TRACK_VERTEX)) {
        /* Fetching as many vertices as there could be saves waiting for their number. */
        vertices = TD_RECEIVE(lane, args->vertices, args->capacity);
        first_vertex = TD_RECEIVE(lane, args->first_vertex, count + 1);
    }
    if (td_any_wants(events, count, &td_vertex_outputs[TD_TRACK_VERTEX], 1))
        track_vertex = TD_RECEIVE(lane, args->track_vertex, args->track_count);
    TD_TRY(lane->device->ops->wait(lane));
    for (size_t i = 0; i < count; i++) {
        if (events[i]->error.code)
            continue;
        if (vertices)
            add_vertices(events[i], vertices + first_vertex[i], first_vertex[i + 1] - first_vertex[i]);
        else
            skip_outputs(events[i], TD_VERTEX_Z, TD_VERTEX_SUM_PT2);
        if (track_vertex)
            add_track_vertex(events[i], track_vertex + first_track[i], first_track[i + 1] - first_track[i]);
        else
            skip_outputs(events[i], TD_TRACK_VERTEX, TD_TRACK_VERTEX);
    }
    return TD_OK;
}

td_code td_vertices_run(const td_vertex_cuts *cuts, td_lane *lane, const td_track_batch *tracks,
                        td_event *const *events)
{
    const int32_t *first_track = tracks->event_offsets, count = first_track[tracks->event_count];
    td_vertex_args args = {
        *cuts, tracks->params,          tracks->cov, tracks->offsets, NULL, (int32_t)tracks->event_count,
        count, count / cuts->min_tracks};
    if (td_any_wants(events, tracks->event_count, td_vertex_outputs, TD_VERTEX_OUTPUTS)) {
        args.first_track = TD_SEND(lane, first_track, tracks->event_count + 1);
        sort_tracks(lane, &args);
        find_candidates(lane, &args);
        fit_vertices(lane, &args);
    }
    return deliver(lane, &args, first_track, events);
}
