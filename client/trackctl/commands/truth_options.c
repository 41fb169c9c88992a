#include "client/trackctl/commands/truth_options.h"

#include "common/command_line.h"
#include "src/analysis/scoring/true_beam.h"
#include "src/detector/file.h"

enum { DETECTOR = 512, BEAM_SPOT };

static const struct argp_option truth_table[] = {
    {"detector", DETECTOR, "DETECTOR", 0,
     "a detector file or installed name, which gives the beam spot, and says what layers are pixels for "
     "seeds (default: volumes 7 to 9, or else those within 350 mm of the axis)"},
    {"beam-spot", BEAM_SPOT, "X,Y,Z", 0,
     "position of the beam spot, in mm (default: the detector's, or 0,0,0; unless the truth shows another)"},
    {0},
};

static error_t parse_truth_option(int key, char *text, struct argp_state *state)
{
    truth_options *options = state->input;
    switch (key) {
    case DETECTOR:
        options->detector_path = text;
        return 0;
    case BEAM_SPOT:
        td_option_floats(state, "--beam-spot", text, options->beam_spot, TD_COUNT(options->beam_spot));
        options->has_beam_spot = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp truth_parser = {truth_table, parse_truth_option};

td_code truth_apply(truth_options *options, const char *hits_path, td_labelled_event *event, td_error *error)
{
    if (options->detector_path && !options->detector)
        TD_TRY(td_detector_load(options->detector_path, &options->detector, error));
    if (options->detector && td_detector_check_hits(options->detector, &event->hits, error) != TD_OK)
        return td_error_context(error, "%s", hits_path);
    return td_settle_true_beam(options->detector, options->has_beam_spot ? options->beam_spot : NULL, event,
                               error);
}
