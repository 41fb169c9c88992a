/* What is particular to the space points and measurements that ACTS writes. */
#ifndef TD_SRC_DATASETS_ACTS_HITS_H
#define TD_SRC_DATASETS_ACTS_HITS_H

#include "src/detector/acts_geometry.h"
#include "src/detector/detector.h"
#include "src/io/event_file.h"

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
