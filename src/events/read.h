/* Reads event files: TrackML's CSV, and the space points that ACTS writes. */
#ifndef TD_SRC_EVENTS_READ_H
#define TD_SRC_EVENTS_READ_H

#include "src/events/labelled.h"
#include "src/events/table.h"

/* Reads the hits and their ids, and no truth. The caller frees `event`; it is zeroed on failure. */
td_code td_read_hits(const char *path, td_labelled_event *event, td_error *error);
/* Likewise, and reads the further columns that `more` names, if it is not NULL. The caller releases it. */
td_code td_read_hits_and_columns(const char *path, td_labelled_event *event, td_table *more, td_error *error);
/* Reads EVENT-hits.csv[.gz], and the EVENT-truth and EVENT-particles files beside it; or ACTS's
 * EVENT-spacepoint.csv, with its simulated hits and particles. Particles come without their hit counts, and
 * with a charge of 0 if the file has no column q. */
td_code td_read_labelled_event(const char *hits_path, td_labelled_event *event, td_error *error);
/* Adds to an event's hits whatever truth is beside them: as above, or partial truth from an EVENT-labels
 * file. If there is none, `particle_id` stays NULL. */
td_code td_read_any_truth(const char *hits_path, td_labelled_event *event, td_error *error);

/* The path of the file beside EVENT-`from`.csv[.gz] that has `to` in its place. False if it is not so named.
 */
bool td_path_beside(const char *path, const char *from, const char *to, char beside[PATH_MAX]);

typedef struct {
    int32_t volume_id, layer_id, module_id;
} td_geometry_id;

/* ACTS packs, from the top, 8 bits of volume, 8 of boundary, 12 of layer, 8 of approach, 20 of module, and 8
 * more. */
static inline td_geometry_id td_unpack_geometry_id(uint64_t id)
{
    return (td_geometry_id){(int32_t)(id >> 56), (int32_t)(id >> 36 & 0xFFF), (int32_t)(id >> 8 & 0xFFFFF)};
}

#endif
