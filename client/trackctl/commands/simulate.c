#include <string.h>

#include "client/trackctl/base/jobs.h"
#include "client/trackctl/base/progress.h"
#include "client/trackctl/commands/commands.h"
#include "client/trackctl/simulation/simulated_detector.h"
#include "client/trackctl/simulation/simulated_files.h"
#include "common/command_line.h"
#include "src/detector/file.h"
#include "src/simulation/simulate.h"

enum { MAX_EVENT_NUMBER = 999999999 /* a file's name has nine digits */, MAX_EVENTS = 1000000 };
enum {
    DETECTOR = 256,
    MODULES,
    CELLS,
    STEREO,
    PILEUP,
    FIRST,
    SEED,
    BEAM_SPOT,
    WITHOUT,
    PARTICLE,
    GZIP,
    FORCE,
    CALORIMETER,
    GEOMETRY,
    POINTS
};

static const struct argp_option option_table[] = {
    {"output", 'o', "DIR", 0, "folder for the files (default: the current one)"},
    {"detector", DETECTOR, "DETECTOR", 0,
     "a detector file, or an installed one: trackml (default), itk, odd, cms, belle2"},
    {"modules", MODULES, "TABLE.csv", 0,
     "put hits on the modules of a table such as TrackML's detectors.csv"},
    {"cells", CELLS, NULL, 0,
     "write fired cells too; and, without --modules, a table of modules made for them"},
    {"stereo", STEREO, NULL, 0, "in that table, make the strip layers of stereo pairs"},
    {"calorimeter", CALORIMETER, "FILE", 0,
     "simulate a calorimeter in place of a tracker: a file, or the installed atlas"},
    {"geometry", GEOMETRY, NULL, 0,
     "write that calorimeter's model folder, DIR/topo_clusters, and no events"},
    {"points", POINTS, NULL, 0, "simulate the points of a calorimeter of many layers, for clue_clusters"},
    {"pileup", PILEUP, "N", 0, "collisions per event (default: the detector's; 200, or 1 for belle2)"},
    {"events", 'n', "N", 0, "number of events (default: 1)"},
    {"first", FIRST, "N", 0, "number of the first event (default: 0)"},
    {"seed", SEED, "N", 0, "the same seed and event number give the same event (default: 1)"},
    {"beam-spot", BEAM_SPOT, "X,Y,Z", 0, "centre of the collisions, in mm (default: the detector's)"},
    {"without", WITHOUT, "EFFECTS", 0,
     "leave out any of: smearing, scattering, holes, overlaps, noise, secondaries, energy_loss; with commas "
     "between"},
    {"particle", PARTICLE, "NAME", 0,
     "what every particle is: pion (default), muon, kaon, proton or electron"},
    {"jobs", 'j', "N", 0, "events to work on at once (default: two per CPU, up to 64)"},
    {"gzip", GZIP, NULL, 0, "compress the files"},
    {"force", FORCE, NULL, 0, "replace files that exist"},
    {0},
};

static unsigned option_effects(struct argp_state *state, char *text)
{
    unsigned flags = 0;
    for (const char *name = NULL; (name = strsep(&text, ","));) {
        const unsigned flag = td_effect_named(name);
        if (!flag)
            td_usage_error(state, "--without has no effect '%s'", name);
        flags |= flag;
    }
    return flags;
}

static void check_options(struct argp_state *state, const simulate_options *options)
{
    if (options->geometry && !options->calorimeter)
        td_usage_error(state, "--geometry needs --calorimeter");
    if (options->geometry && options->describes_events)
        td_usage_error(state,
                       "--geometry writes no events, and takes only --calorimeter, --output and --force");
    if (options->calorimeter && options->points)
        td_usage_error(state, "--calorimeter and --points cannot be used together");
    const bool is_calorimeter = options->calorimeter || options->points;
    if (is_calorimeter && (options->detector || options->modules || options->cells ||
                           options->simulation.beam_spot || options->simulation.particle != TD_PION))
        td_usage_error(
            state, "--detector, --modules, --cells, --particle and --beam-spot are not for a calorimeter");
    if (is_calorimeter && (options->simulation.effects | TD_NOISE) != TD_ALL_EFFECTS)
        td_usage_error(state, "a calorimeter can be simulated --without only noise");
    if (options->stereo && (!options->cells || options->modules))
        td_usage_error(state, "--stereo needs --cells, and cannot be used with --modules");
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    simulate_options *options = state->input;
    options->describes_events |=
        key == 'n' || key == PILEUP || key == FIRST || key == SEED || key == WITHOUT || key == GZIP;
    switch (key) {
    case 'o':
        if (!text[0])
            td_usage_error(state, "--output is empty");
        options->folder = text;
        return 0;
    case DETECTOR:
        options->detector = text;
        return 0;
    case MODULES:
        options->modules = text;
        return 0;
    case CELLS:
        options->cells = true;
        return 0;
    case STEREO:
        options->stereo = true;
        return 0;
    case CALORIMETER:
        options->calorimeter = text;
        return 0;
    case GEOMETRY:
        options->geometry = true;
        return 0;
    case POINTS:
        options->points = true;
        return 0;
    case ARGP_KEY_END:
        check_options(state, options);
        return 0;
    case PILEUP:
        options->pileup = (int)td_option_integer(state, "--pileup", text, 0, TD_MAX_PILEUP);
        return 0;
    case 'n':
        options->events = td_option_integer(state, "--events", text, 1, MAX_EVENTS);
        return 0;
    case 'j':
        options->jobs = (int)td_option_integer(state, "--jobs", text, 1, MAX_JOBS);
        return 0;
    case FIRST:
        options->first = td_option_integer(state, "--first", text, 0, MAX_EVENT_NUMBER);
        options->has_first = true;
        return 0;
    case SEED:
        options->simulation.seed = (uint64_t)td_option_integer(state, "--seed", text, 0, INT64_MAX);
        return 0;
    case BEAM_SPOT:
        td_option_floats(state, "--beam-spot", text, options->beam_spot, TD_COUNT(options->beam_spot));
        options->simulation.beam_spot = options->beam_spot;
        return 0;
    case WITHOUT:
        options->simulation.effects &= ~option_effects(state, text);
        return 0;
    case PARTICLE:
        options->simulation.particle = td_species_named(text);
        if (options->simulation.particle == TD_SPECIES)
            td_usage_error(state, "--particle must be pion, muon, kaon, proton or electron, not '%s'", text);
        return 0;
    case GZIP:
        options->gzip = true;
        return 0;
    case FORCE:
        options->force = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

int simulate_command(int argc, char **argv)
{
    static const char help[] = "Writes simulated events in TrackML's format."
                               "\vEach event is three files: eventNNNNNNNNN-hits.csv, -truth.csv and "
                               "-particles.csv. --cells adds -cells.csv. A calorimeter's event is one file, "
                               "-energies.csv or -points.csv.";
    simulate_options options = {.folder = ".",
                                .pileup = TD_USUAL_PILEUP,
                                .jobs = default_jobs(),
                                .events = 1,
                                .simulation = {.seed = 1, .effects = TD_ALL_EFFECTS}};
    td_command_line_parse(&(struct argp){option_table, parse_option, NULL, help}, argc, argv, 0, &options);

    td_error error;
    if (options.points)
        return report(simulate_points(&options, &error), &error);
    if (options.calorimeter)
        return report(simulate_calorimeter(&options, &error), &error);
    td_detector *detector = NULL;
    td_module_table *modules = NULL;
    td_code code = load_simulated_detector(options.detector ? options.detector : DEFAULT_DETECTOR,
                                           (td_module_choice){options.modules, options.cells, options.stereo},
                                           &detector, &modules, &error);
    options.simulation.modules = modules;
    if (code == TD_OK)
        code = simulate_events(&options, detector, &error);
    td_module_table_free(modules);
    td_detector_free(detector);
    return report(code, &error);
}
