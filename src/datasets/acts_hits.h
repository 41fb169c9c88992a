/* Reads the parts of a file of hits that are particular to ACTS, which writes them as space points or as
 * measurements. */
#ifndef TD_SRC_DATASETS_ACTS_HITS_H
#define TD_SRC_DATASETS_ACTS_HITS_H

#include "src/detector/acts_geometry.h"
#include "src/detector/detector.h"
#include "src/io/event_file.h"

/* Initialisers of a td_column. Later versions of ACTS add _1 and _2 to these names, since a strip's space
 * point has two measurements. */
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

/* The second measurement of a space point that has only one. */
#define TD_ACTS_NO_MEASUREMENT UINT64_MAX

/* Reads further columns of the current event from the file of hits itself. Fails unless there are still
 * `count` rows. Call td_table_release afterwards, even on failure. */
td_code td_reread_hits(td_event_file *file, int64_t count, td_table *table, td_error *error);

/* Allocates and sets x, y and z for measurements that have only local coordinates, from the detectors.csv
 * beside them. `hits->count` must be set. The caller frees the three columns, even on failure. */
td_code td_place_acts_measurements(td_event_file *file, td_hit_columns *hits, td_error *error);

/* Gives distinct `ids` to space points that share their first measurement, as when one strip is paired with
 * several others. Such a point's id is its first measurement plus 10^9 times its second. */
td_code td_name_acts_stereo_points(td_event_file *file, int64_t *ids, int64_t count, td_error *error);

#endif
