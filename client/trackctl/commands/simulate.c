#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/trackctl/cli.h"
#include "client/trackctl/folder.h"
#include "client/trackctl/formats/calorimeter_files.h"
#include "client/trackctl/formats/event_files.h"
#include "client/trackctl/formats/event_text.h"
#include "client/trackctl/jobs.h"
#include "client/trackctl/output.h"
#include "src/detector/file.h"
#include "src/io/files.h"
#include "src/simulation/digitise.h"
#include "src/simulation/simulate.h"

#define DEFAULT_DETECTOR "trackml"

enum {
    MAX_EVENT_NUMBER = 999999999,
    MAX_EVENTS = 1000000,
    TEXT_PER_COLLISION = 250000 /* bytes, in the ITk */
};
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
    GZIP,
    FORCE,
    CALORIMETER,
    GEOMETRY
};

typedef struct {
    const char *detector, *modules, *folder, *calorimeter;
    int pileup, jobs;
    int64_t events, first;
    td_simulation simulation;
    float beam_spot[3];
    bool cells, stereo, gzip, force, geometry, has_first;
    bool describes_events; /* an option was given that --geometry has no use for */
} simulate_options;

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
    {"pileup", PILEUP, "N", 0, "collisions per event (default: the detector's; 200, or 1 for belle2)"},
    {"events", 'n', "N", 0, "number of events (default: 1)"},
    {"first", FIRST, "N", 0, "number of the first event (default: 0)"},
    {"seed", SEED, "N", 0, "the same seed and event number give the same event (default: 1)"},
    {"beam-spot", BEAM_SPOT, "X,Y,Z", 0, "centre of the collisions, in mm (default: the detector's)"},
    {"without", WITHOUT, "EFFECTS", 0,
     "leave out any of: smearing, scattering, holes, overlaps, noise, secondaries; with commas between"},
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
    if (options->calorimeter &&
        (options->detector || options->modules || options->cells || options->simulation.beam_spot))
        td_usage_error(state, "--detector, --modules, --cells and --beam-spot are not for a calorimeter");
    if (options->calorimeter && (options->simulation.effects | TD_NOISE) != TD_ALL_EFFECTS)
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

/* In the order of writing. Hits come last, so an event whose hits file exists is whole. */
enum { ENERGY_PART, CELL_PART, PARTICLE_PART, TRUTH_PART, HIT_PART, PARTS };

typedef struct {
    const simulate_options *options;
    const td_detector *detector; /* one of these two */
    const td_calorimeter *calorimeter;
    int64_t hits; /* written so far */
} simulation_run;

typedef struct {
    text_buffer parts[PARTS];
    int64_t hits;
    td_error failure;
} event_files;

typedef struct {
    char text[PATH_MAX + 64];
} file_path;

static bool has_part(const simulate_options *options, int part)
{
    return options->calorimeter ? part == ENERGY_PART
                                : part > CELL_PART || (part == CELL_PART && options->cells);
}

static file_path part_path(const simulate_options *options, int64_t index, int part)
{
    static const char *const names[PARTS] = {"energies", "cells", "particles", "truth", "hits"};
    file_path path;
    snprintf(path.text, sizeof path.text, "%s/event%09" PRId64 "-%s.csv%s", options->folder,
             options->first + index, names[part], options->gzip ? ".gz" : "");
    return path;
}

static td_code make_tracker_files(const simulation_run *run, const td_simulation *simulation,
                                  event_files *files, td_error *error)
{
    td_labelled_event event;
    TD_TRY(td_simulate_event(run->detector, simulation, run->options->pileup, &event, error));
    td_cells cells = {0};
    const td_code code =
        run->options->cells ? td_digitise(&event, simulation->modules, &cells, error) : TD_OK;
    if (code == TD_OK && run->options->cells) {
        write_cells(&files->parts[CELL_PART], &cells);
        td_cells_free(&cells);
    }
    write_particles(&files->parts[PARTICLE_PART], &event);
    write_truth(&files->parts[TRUTH_PART], &event);
    write_hits(&files->parts[HIT_PART], &event);
    files->hits = event.hits.count;
    td_labelled_event_free(&event);
    return code;
}

static td_code make_energy_file(const simulation_run *run, const td_simulation *simulation,
                                event_files *files, td_error *error)
{
    float *energy = malloc((size_t)run->calorimeter->cell_count * sizeof *energy);
    if (!energy)
        return td_fail_memory(error);
    td_simulate_showers(run->calorimeter, simulation, run->options->pileup, energy);
    write_energies(&files->parts[ENERGY_PART], energy, run->calorimeter->cell_count);
    free(energy);
    return TD_OK;
}

static size_t weigh_event(void *context, int64_t index)
{
    (void)index;
    return (size_t)td_pileup_or_200(((simulation_run *)context)->options->pileup) * TEXT_PER_COLLISION;
}

static void make_files(void *context, int64_t index, void *result)
{
    const simulation_run *run = context;
    event_files *files = result;
    td_simulation simulation = run->options->simulation;
    simulation.event_number = (uint64_t)(run->options->first + index);
    files->failure.code =
        (run->detector ? make_tracker_files : make_energy_file)(run, &simulation, files, &files->failure);
    for (int part = 0; run->options->gzip && part < PARTS; part++)
        if (has_part(run->options, part))
            text_gzip(&files->parts[part]);
}

static td_code save_files(void *context, int64_t index, void *result, td_error *error)
{
    simulation_run *run = context;
    const event_files *files = result;
    *error = files->failure;
    TD_TRY(error->code);
    if (run->detector) /* old hits must not outlast their truth, if this run is cut short */
        unlink(part_path(run->options, index, HIT_PART).text);
    for (int part = 0; part < PARTS; part++)
        if (has_part(run->options, part))
            TD_TRY(output_save(part_path(run->options, index, part).text, &files->parts[part], error));
    run->hits += files->hits;
    return TD_OK;
}

static void release_files(void *result)
{
    for (int part = 0; part < PARTS; part++)
        free(((event_files *)result)->parts[part].bytes);
}

static td_code check_absent(const simulate_options *options, file_path path, td_error *error)
{
    return options->force || access(path.text, F_OK) != 0
               ? TD_OK
               : td_fail(error, TD_FAILED_PRECONDITION, "%s exists; --force replaces it", path.text);
}

static td_code write_module_table(const simulate_options *options, const td_detector *detector,
                                  td_error *error)
{
    file_path path;
    snprintf(path.text, sizeof path.text, "%s/detectors.csv%s", options->folder, options->gzip ? ".gz" : "");
    if (check_absent(options, path, error) != TD_OK)
        return td_error_context(error, "to add events on the folder's modules, give --modules");
    text_buffer text = {0};
    write_modules(&text, detector, options->simulation.modules);
    if (options->gzip)
        text_gzip(&text);
    const td_code code = output_save(path.text, &text, error);
    free(text.bytes);
    return code;
}

static file_fate fate_of_file(const void *context, const char *name)
{
    const simulate_options *options = context;
    const size_t prefix = event_prefix_length(name);
    if (prefix == 0 || strncmp(name, "event", strlen("event")) != 0)
        return NOT_OF_SERIES;
    char *end = NULL;
    const int64_t number = strtoll(name + strlen("event"), &end, 10);
    if (end != name + prefix || number < 0)
        return NOT_OF_SERIES;
    const int64_t index = number - options->first;
    if (index < 0 || index >= options->events)
        return LEFT_AS_IT_IS;
    for (int part = 0; part < PARTS; part++)
        if (has_part(options, part) && strcmp(basename(part_path(options, index, part).text), name) == 0)
            return WRITTEN_AGAIN;
    return IN_THE_WAY;
}

/* Pile-up is no setting, since a set of events may well have several. */
static series_origin origin_of(const simulation_run *run)
{
    const simulate_options *options = run->options;
    const td_detector *detector = run->detector;
    const uint64_t numbers[] = {options->simulation.seed, options->simulation.effects,
                                run->calorimeter ? (uint64_t)run->calorimeter->cell_count : 0};
    uint64_t settings =
        hash_more(hash_more(0, numbers, sizeof numbers), options->beam_spot, sizeof options->beam_spot);
    char installed[PATH_MAX], *text = NULL;
    size_t size = 0;
    if (detector &&
        td_file_read(td_detector_path(options->detector ? options->detector : DEFAULT_DETECTOR, installed),
                     &text, &size, &(td_error){0}) == TD_OK)
        settings = hash_more(settings, text, size);
    free(text);
    return (series_origin){settings, (uint64_t)options->pileup};
}

static td_code write_events(simulation_run *run, td_error *error)
{
    static const int checked[PARTS] = {PARTICLE_PART, TRUTH_PART, HIT_PART, CELL_PART, ENERGY_PART};
    const simulate_options *options = run->options;
    for (int64_t index = 0; index < options->events; index++)
        for (int i = 0; i < PARTS; i++)
            if (has_part(options, checked[i]))
                TD_TRY(check_absent(options, part_path(options, index, checked[i]), error));
    const file_series series = {"events", origin_of(run), options, fate_of_file,
                                .trusts_unmarked = options->has_first};
    TD_TRY(claim_folder(options->folder, &series, error));
    if (options->cells && !options->modules)
        TD_TRY(write_module_table(options, run->detector, error));
    return jobs_run(&(job_list){options->events, options->jobs, sizeof(event_files), run, weigh_event,
                                make_files, save_files, release_files},
                    error);
}

static td_code simulate_events(const simulate_options *options, const td_detector *detector, td_error *error)
{
    if (options->cells && td_module_table_check_cells(options->simulation.modules, error) != TD_OK)
        return td_error_context(error, "--cells");
    simulation_run run = {options, detector};
    TD_TRY(write_events(&run, error));
    fprintf(stderr, "%" PRId64 " event%s with %" PRId64 " hits written to %s\n", options->events,
            options->events == 1 ? "" : "s", run.hits, escaped(options->folder).text);
    return TD_OK;
}

static td_code simulate_calorimeter(const simulate_options *options, td_error *error)
{
    td_calorimeter calorimeter;
    if (td_calorimeter_load(options->calorimeter, &calorimeter, error) != TD_OK)
        return td_error_context(error, "--calorimeter");
    if (options->geometry)
        return write_calorimeter_model(&calorimeter, options->folder, options->force, error);
    TD_TRY(write_events(&(simulation_run){options, .calorimeter = &calorimeter}, error));
    fprintf(stderr, "%" PRId64 " event%s of %d cells written to %s\n", options->events,
            options->events == 1 ? "" : "s", calorimeter.cell_count, escaped(options->folder).text);
    return TD_OK;
}

td_code load_simulated_detector(const char *name, td_module_choice choice, td_detector **detector,
                                td_module_table **modules, td_error *error)
{
    const td_code code = td_load_simulated_detector(name, choice, detector, modules, error);
    if (code == TD_NOT_FOUND && !*detector)
        td_error_context(error, "--detector needs a detector file, or the name of an installed one");
    return code;
}

int simulate_command(int argc, char **argv)
{
    static const char help[] =
        "Writes simulated events in TrackML's format."
        "\vEach event is three files: eventNNNNNNNNN-hits.csv, -truth.csv and "
        "-particles.csv. --cells adds -cells.csv. A calorimeter's event is one file, -energies.csv.";
    simulate_options options = {.folder = ".",
                                .pileup = TD_USUAL_PILEUP,
                                .jobs = default_jobs(),
                                .events = 1,
                                .simulation = {.seed = 1, .effects = TD_ALL_EFFECTS}};
    td_command_line_parse(&(struct argp){option_table, parse_option, NULL, help}, argc, argv, 0, &options);

    td_error error;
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
