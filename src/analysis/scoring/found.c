#include "src/analysis/scoring/found.h"

#include <inttypes.h>

#include "src/datasets/agreement.h"

td_code td_check_found(const td_found *found, const char *found_name, const td_labelled_event *event,
                       const char *event_name, td_error *error)
{
    const td_hit_columns *hits = &event->hits;
    const uint64_t *owners = event->particle_id;
    const td_track_list *tracks = &found->tracks;
    const int64_t width = found->sort == TD_FOUND_SEEDS ? 3 : 2;
    const bool of_tracks = found->sort == TD_FOUND_TRACKS;
    const int32_t *rows = of_tracks ? tracks->rows : found->hits;
    td_agreement tally = {0};
    int64_t true_pairs = 0;
    for (int64_t item = 0; item < (of_tracks ? tracks->count : found->count); item++) {
        const int64_t end = of_tracks ? tracks->offsets[item + 1] : width * (item + 1);
        for (int64_t i = 1 + (of_tracks ? tracks->offsets[item] : width * item); i < end; i++) {
            true_pairs +=
                owners && rows[i - 1] != rows[i] && owners[rows[i]] && owners[rows[i - 1]] == owners[rows[i]];
            td_compare_bearings(&tally, hits->x[rows[i - 1]], hits->y[rows[i - 1]], hits->x[rows[i]],
                                hits->y[rows[i]]);
        }
    }
    /* A poor finder may join hits that are far apart, or that are of different particles. But a result with
     * under 5% true pairs and many far apart is of another event. Without truth, more must be far apart. The
     * shares are empirical. */
    const bool has_true_pairs = 20 * true_pairs > tally.compared;
    return !has_true_pairs && td_often_disagree(tally, owners ? 10 : 4)
               ? td_fail(error, TD_INVALID_ARGUMENT,
                         "%s is of another event than %s: of %" PRId64
                         " pairs of hits that it joins, %" PRId64 " are over 45 degrees apart",
                         found_name, event_name, tally.compared, tally.disagreeing)
               : TD_OK;
}
