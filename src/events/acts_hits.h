/* What is particular to the space points and measurements that ACTS writes. */
#ifndef TD_SRC_EVENTS_ACTS_HITS_H
#define TD_SRC_EVENTS_ACTS_HITS_H

#include "src/detector.h"
#include "src/events/event_file.h"

/* Later versions number these, since a strip's space point has two measurements. */
#define TD_ACTS_GEOMETRY_COLUMN(is_optional)                                                                 \
    {                                                                                                        \
        "geometry_id", TD_UINT64, is_optional, "geometry_id_1"                                               \
    }
#define TD_ACTS_MEASUREMENT_COLUMN(is_optional)                                                              \
    {                                                                                                        \
        "measurement_id", TD_INT64, is_optional, "measurement_id_1"                                          \
    }
#define TD_ACTS_SECOND_MEASUREMENT_COLUMN                                                                    \
    {                                                                                                        \
        "measurement_id_2", TD_UINT64, .optional = true                                                      \
    }
#define TD_ACTS_NO_MEASUREMENT UINT64_MAX

typedef struct {
    int32_t volume_id, layer_id, module_id;
} td_geometry_id;

/* ACTS packs, from the top, 8 bits of volume, 8 of boundary, 12 of layer, 8 of approach, 20 of module, and 8
 * more. */
static inline td_geometry_id td_unpack_geometry_id(uint64_t id)
{
    return (td_geometry_id){(int32_t)(id >> 56), (int32_t)(id >> 36 & 0xFFF), (int32_t)(id >> 8 & 0xFFFFF)};
}

/* The values of a surface's `bounds_type` that matter here. */
enum {
    TD_ACTS_DISC = 3,
    TD_ACTS_RECTANGLE = 6,
    TD_ACTS_TRAPEZOID = 7,
    TD_ACTS_DISC_TRAPEZOID = 9,
    TD_ACTS_ANNULUS = 11
};

/* Reads the event in hand again, for further columns of its `count` hits. Call td_table_release afterwards.
 */
td_code td_reread_hits(td_event_file *file, int64_t count, td_table *table, td_error *error);
/* Sets x, y and z of measurements that have only local coordinates, by the detectors.csv beside them. The
 * caller frees the three, even on failure. */
td_code td_place_acts_measurements(td_event_file *file, td_hit_columns *hits, td_error *error);
/* A strip may be paired with several others. Each such space point gets an id from both of its measurements.
 */
td_code td_name_acts_stereo_points(td_event_file *file, int64_t *ids, int64_t count, td_error *error);

#endif
