/* The options of `eval` and `plot` that say where the beam line is, which particles count as targets, and
 * when one is found. */
#ifndef TD_CLIENT_TRACKCTL_COMMANDS_TRUTH_OPTIONS_H
#define TD_CLIENT_TRACKCTL_COMMANDS_TRUTH_OPTIONS_H

#include <argp.h>

#include "client/trackctl/commands/selection_options.h"
#include "src/detector/detector.h"

typedef struct {
    const char *detector_path; /* NULL unless it was given */
    bool has_beam_spot;
    float beam_spot[3];    /* x, y and z, in mm */
    td_detector *detector; /* loaded by the first truth_apply; the command frees it */
    bool skips_unknown_hits;
    selection_options targets;
} truth_options;

/* A child for a command's struct argp. Its input is a zeroed truth_options. */
extern const struct argp truth_parser;

/* Checks an event's hits against the detector, if one was given, and sets the event's beam spot. That is the
 * one given; or else the detector's or the origin, unless the true particles start on another line. It also
 * gives the event its selection of targets, which lasts as long as `options`. */
td_code truth_apply(truth_options *options, const char *hits_path, td_labelled_event *event, td_error *error);

#endif
