#include "src/tracks/compare.h"

#include <xxhash.h>

#include "common/array.h"
#include "common/ids.h"
#include "src/fit/fitter.h"

static int64_t track_count(const td_event *event)
{
    return event->outputs[TD_TRACK_CHI2].shape[0];
}

static uint64_t hash_track(const td_event *event, int64_t track)
{
    const int32_t *offsets = event->outputs[TD_TRACK_OFFSETS].data,
                  *hits = event->outputs[TD_TRACK_HITS].data;
    uint64_t hash =
        XXH3_64bits(hits + offsets[track], sizeof *hits * (size_t)(offsets[track + 1] - offsets[track]));
    for (int output = TD_TRACK_PARAMS; output < TD_TRACK_OUTPUTS; output++) {
        const size_t bytes = td_tensor_bytes(&event->outputs[output]) / (size_t)track_count(event);
        hash = XXH3_64bits_withSeed((const char *)event->outputs[output].data + track * bytes, bytes, hash);
    }
    return hash;
}

bool td_tracks_agree(const td_event *a, const td_event *b, double share)
{
    uint64_t *hashes = td_new_array(track_count(a), sizeof *hashes);
    for (int64_t track = 0; hashes && track < track_count(a); track++)
        hashes[track] = hash_track(a, track);
    td_id_index index = {0};
    td_error error;
    int64_t common = 0;
    if (hashes && td_id_index_build(hashes, track_count(a), &index, &error) == TD_OK)
        for (int64_t track = 0; track < track_count(b); track++)
            common += td_id_index_find(&index, hash_track(b, track)) >= 0;
    free(index.slots);
    free(hashes);
    const int64_t most = TD_MAX(track_count(a), track_count(b));
    return (double)(most - common) <= 1 + share * (double)most;
}
