#include "client/trackctl/commands/selection_options.h"

#include <string.h>

#include "common/command_line.h"

enum { PT = 640, ETA, D0, RADIUS, TYPE, MIN_LAYERS, PRIMARIES };

/* In the order of their keys. */
static const struct argp_option selection_table[] = {
    {"pt", PT, "MIN[,MAX]", 0, "in GeV (default: above 1)"},
    {"eta", ETA, "MIN[,MAX]", 0, "without its sign (default: 0,4)"},
    {"d0", D0, "MIN[,MAX]", 0, "in mm, without its sign (default: any)"},
    {"radius", RADIUS, "MIN[,MAX]", 0,
     "mm from the beam line to where the particle was made (default: 0,1; or any with --d0)"},
    {"type", TYPE, "LIST", 0, "PDG numbers, or electron, muon, pion, kaon or proton for both charges"},
    {"min-layers", MIN_LAYERS, "N", 0, "the fewest layers with its hits (default: 3)"},
    {"primaries", PRIMARIES, NULL, 0, "leave out the particles that were made in the material"},
    {0},
};

static void read_range(struct argp_state *state, const char *name, const char *text, double range[2])
{
    char *end = NULL;
    const char *last = text;
    range[0] = strtod(text, &end);
    range[1] = INFINITY;
    if (end != text && *end == ',')
        range[1] = strtod(last = end + 1, &end);
    if (end == last || *end || !isfinite(range[0]) || isnan(range[1]))
        td_usage_error(state, "--%s needs a least value, and perhaps a comma and a greatest, not '%s'", name,
                       text);
}

static error_t parse_selection_option(int key, char *text, struct argp_state *state)
{
    selection_options *options = state->input;
    if (key == ARGP_KEY_INIT)
        *options = (selection_options){td_selection_blank()};
    if (key != ARGP_KEY_SUCCESS && (key < PT || key > PRIMARIES))
        return ARGP_ERR_UNKNOWN;
    td_selection *selection = &options->selection;
    double *const ranges[] = {selection->pt, selection->eta, selection->d0, selection->radius};
    td_error error = {TD_OK};
    if (key != ARGP_KEY_SUCCESS)
        options->last_option = selection_table[key - PT].name;
    if (key == ARGP_KEY_SUCCESS)
        td_selection_complete(selection, &error);
    else if (key == TYPE)
        td_selection_add_types(selection, text, &error);
    else if (key == MIN_LAYERS)
        selection->min_layers =
            (int)td_option_integer(state, "--min-layers", text, TD_TARGET_LAYERS, TD_MAX_LAYERS);
    else if (key == PRIMARIES)
        selection->only_primaries = true;
    else
        read_range(state, options->last_option, text, ranges[key - PT]);
    if (error.code != TD_OK)
        td_usage_error(state, "%s", error.message);
    return 0;
}

const struct argp selection_parser = {selection_table, parse_selection_option};
