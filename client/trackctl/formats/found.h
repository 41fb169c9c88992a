/* Reads a result file back, for the event in a hits file. */
#ifndef TD_CLIENT_TRACKCTL_FORMATS_FOUND_H
#define TD_CLIENT_TRACKCTL_FORMATS_FOUND_H

#include <argp.h>

#include "common/ids.h"
#include "src/analysis/scoring/found.h"
#include "src/datasets/read.h"

/* The options --detector and --beam-spot. A command gives this parser a zeroed truth_options. */
typedef struct {
    const char *detector_path;
    bool has_beam_spot;
    float beam_spot[3];
    td_detector *detector; /* once an event is read; the command frees it */
} truth_options;

extern const struct argp truth_parser;

/* Checks an event that was read against any detector, and sets its beam spot: as given, or else as its truth
 * shows it. */
td_code truth_apply(truth_options *options, const char *hits_path, td_labelled_event *event, td_error *error);

typedef enum {
    SEED_RESULT = TD_FOUND_SEEDS,
    EDGE_RESULT = TD_FOUND_EDGES,
    TRACK_RESULT = TD_FOUND_TRACKS,
    VERTEX_RESULT = TD_FOUND_VERTICES,
    CLUSTER_RESULT
} result_kind;
enum { EDGE_SCORE = 2 }; /* its column, after those of the hits */

/* Release it after a failure too. */
typedef struct {
    const char *path;
    result_kind kind;
    td_table table;
    int event_columns;       /* the first of them */
    const td_column *labels; /* or NULL */
    td_id_groups events;

    /* The rest is about the event that was last selected. */
    int64_t count;
    int32_t *lines;       /* its rows in the table */
    int32_t *hits;        /* the event's rows that each names */
    td_track_list tracks; /* in the order of their first lines */
} result_file;

td_code result_read(result_file *result, const char *path, result_kind kind, td_error *error);
/* Takes the rows that are labelled with the event in hand, or all of them if the file has no event column and
 * serves one event, of one file. Fails if they are plainly not of that event. */
td_code result_select(result_file *result, const td_event_file *source, int file_count,
                      const td_labelled_event *event, td_error *error);
void result_release(result_file *result);

#endif
