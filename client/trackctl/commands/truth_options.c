#include "client/trackctl/commands/truth_options.h"

#include "common/command_line.h"
#include "src/analysis/scoring/true_beam.h"
#include "src/analysis/scoring/true_helix.h"
#include "src/detector/file.h"

enum { DETECTOR = 512, BEAM_SPOT, DOUBLE_MAJORITY, SKIP_UNKNOWN_HITS };

static const struct argp_option truth_table[] = {
    {"detector", DETECTOR, "DETECTOR", 0,
     "a detector file or installed name, which gives the beam spot, and says what layers are pixels for "
     "seeds (default: volumes 7 to 9, or else those within 350 mm of the axis)"},
    {"beam-spot", BEAM_SPOT, "X,Y,Z", 0,
     "position of the beam spot, in mm (default: the detector's, or 0,0,0; unless the truth shows another)"},
    {"double-majority", DOUBLE_MAJORITY, NULL, 0,
     "a track must also have more than half of its particle's hits, and a hit counts only for its first "
     "track"},
    {"skip-unknown-hits", SKIP_UNKNOWN_HITS, NULL, 0,
     "pass over the tracks' hits that the hits file lacks, to score them on a part of their event"},
    {0},
};

static error_t parse_truth_option(int key, char *text, struct argp_state *state)
{
    truth_options *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->targets;
        return 0;
    case DOUBLE_MAJORITY:
        options->targets.selection.needs_most_hits = true;
        return 0;
    case SKIP_UNKNOWN_HITS:
        options->skips_unknown_hits = true;
        return 0;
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

static const struct argp_child truth_children[] = {{&selection_parser, 0, "Which particles are targets:"},
                                                   {0}};
const struct argp truth_parser = {truth_table, parse_truth_option, .children = truth_children};

td_code truth_apply(truth_options *options, const char *hits_path, td_labelled_event *event, td_error *error)
{
    if (options->detector_path && !options->detector)
        TD_TRY(td_detector_load(options->detector_path, &options->detector, error));
    if (options->detector && td_detector_check_hits(options->detector, &event->hits, error) != TD_OK)
        return td_error_context(error, "%s", hits_path);
    if (td_select_targets(&options->targets.selection, event, error) != TD_OK)
        return td_error_context(error, "%s", hits_path);
    TD_TRY(td_settle_true_field(event, error));
    return td_settle_true_beam(options->detector, options->has_beam_spot ? options->beam_spot : NULL, event,
                               error);
}
