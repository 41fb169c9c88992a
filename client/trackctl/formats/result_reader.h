/* Reads a result file back, and matches its rows to the events of hits files, for scoring and drawing. */
#ifndef TD_CLIENT_TRACKCTL_FORMATS_RESULT_READER_H
#define TD_CLIENT_TRACKCTL_FORMATS_RESULT_READER_H

#include "common/ids.h"
#include "src/analysis/scoring/found.h"
#include "src/datasets/read.h"

/* What a result file holds, which decides the columns that are read. */
typedef enum {
    SEED_RESULT = TD_FOUND_SEEDS,
    EDGE_RESULT = TD_FOUND_EDGES,
    TRACK_RESULT = TD_FOUND_TRACKS,
    VERTEX_RESULT = TD_FOUND_VERTICES,
    CLUSTER_RESULT,
    POINT_RESULT
} result_type;
/* In the table of an EDGE_RESULT, the column of the scores. It follows the two of hit ids. */
enum { EDGE_SCORE = 2 };

typedef struct {
    const char *path; /* borrowed */
    result_type type;
    td_table table;          /* every row of the file */
    int event_columns;       /* the first of the table's columns that may name a row's event */
    const td_column *labels; /* the one that does, or NULL if the file has none */
    td_id_groups events;     /* the rows of each label */
    bool skips_unknown_hits; /* set it, for tracks, to pass over the rows whose hits the event lacks */

    /* The event that was last given to result_select. */
    int64_t count;        /* its number of rows */
    int32_t *selected;    /* their places in `table` */
    int32_t *hits;        /* the hits that those rows name, row after row, as indices into the event's hits */
    td_track_list tracks; /* of a TRACK_RESULT, in the order in which the file first mentions them */
} result_file;

/* Reads a whole result file. Call result_release afterwards, even after a failure. */
td_code result_read(result_file *result, const char *path, result_type type, td_error *error);
/* Selects the rows of the current event of `source`, which is one of `file_count` hits files. A result with
 * no event column is taken whole, provided that there is only one event. Fails if the rows plainly belong to
 * another event than `event`, which may be NULL for vertices, clusters and points. */
td_code result_select(result_file *result, const td_event_file *source, int file_count,
                      const td_labelled_event *event, td_error *error);
void result_release(result_file *result);
/* Frees what result_select made. Threads may share a file from which nothing has been selected, if each
 * selects from its own copy of the struct, and releases that with this. */
void result_release_selection(result_file *result);

#endif
