#include "src/events/simulate.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/trackctl/calorimeter_files.h"
#include "client/trackctl/cli.h"
#include "client/trackctl/output.h"
#include "src/events/cells.h"

enum { MAX_EVENT_NUMBER = 999999999, MAX_EVENTS = 1000000 };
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
    int pileup;
    int64_t events, first;
    td_simulation simulation;
    float beam_spot[3];
    bool cells, stereo, gzip, force, geometry;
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
    {"gzip", GZIP, NULL, 0, "compress the files"},
    {"force", FORCE, NULL, 0, "replace files that exist"},
    {0},
};

static unsigned option_effects(struct argp_state *state, char *text)
{
    static const struct {
        const char *name;
        td_effect flag;
    } effects[] = {{"smearing", TD_SMEARING}, {"scattering", TD_SCATTERING}, {"holes", TD_HOLES},
                   {"overlaps", TD_OVERLAPS}, {"noise", TD_NOISE},           {"secondaries", TD_SECONDARIES}};
    unsigned flags = 0;
    for (const char *name = NULL; (name = strsep(&text, ","));) {
        unsigned flag = 0;
        for (size_t i = 0; i < TD_COUNT(effects); i++)
            flag |= strcmp(name, effects[i].name) == 0 ? effects[i].flag : 0;
        if (!flag)
            argp_error(state, "--without has no effect '%s'", name);
        flags |= flag;
    }
    return flags;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    simulate_options *options = state->input;
    switch (key) {
    case 'o':
        if (!text[0])
            argp_error(state, "--output is empty");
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
        if (options->geometry && !options->calorimeter)
            argp_error(state, "--geometry needs --calorimeter");
        if (options->calorimeter &&
            (options->detector || options->modules || options->cells || options->simulation.beam_spot))
            argp_error(state, "--detector, --modules, --cells and --beam-spot are not for a calorimeter");
        if (options->stereo && (!options->cells || options->modules))
            argp_error(state, "--stereo needs --cells, and cannot be used with --modules");
        return 0;
    case PILEUP:
        options->pileup = (int)option_integer(state, "--pileup", text, 0, TD_MAX_PILEUP);
        return 0;
    case 'n':
        options->events = option_integer(state, "--events", text, 1, MAX_EVENTS);
        return 0;
    case FIRST:
        options->first = option_integer(state, "--first", text, 0, MAX_EVENT_NUMBER);
        return 0;
    case SEED:
        options->simulation.seed = (uint64_t)option_integer(state, "--seed", text, 0, INT64_MAX);
        return 0;
    case BEAM_SPOT:
        option_floats(state, "--beam-spot", text, options->beam_spot, TD_COUNT(options->beam_spot));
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

/* Nine digits read back as the same float. */
static void write_hits(gzFile stream, const td_labelled_event *event)
{
    const td_hit_columns *hits = &event->hits;
    gzputs(stream, "hit_id,x,y,z,volume_id,layer_id,module_id\n");
    for (int64_t i = 0; i < hits->count; i++)
        gzprintf(stream, "%" PRId64 ",%.9g,%.9g,%.9g,%d,%d,%d\n", event->hit_id[i], hits->x[i], hits->y[i],
                 hits->z[i], hits->volume_id[i], hits->layer_id[i], event->module_id[i]);
}

static void write_truth(gzFile stream, const td_labelled_event *event)
{
    int64_t real_hits = 0;
    for (int64_t i = 0; i < event->hits.count; i++)
        real_hits += event->particle_id[i] != 0;
    gzputs(stream, "hit_id,particle_id,tx,ty,tz,tpx,tpy,tpz,weight\n");
    for (int64_t i = 0; i < event->hits.count; i++) {
        const float *at = event->true_hits[i].position, *momentum = event->true_hits[i].momentum;
        gzprintf(stream, "%" PRId64 ",%" PRIu64 ",%.9g,%.9g,%.9g,%g,%g,%g,%g\n", event->hit_id[i],
                 event->particle_id[i], at[0], at[1], at[2], momentum[0], momentum[1], momentum[2],
                 event->particle_id[i] ? 1 / (double)real_hits : 0);
    }
}

static void write_particles(gzFile stream, const td_labelled_event *event)
{
    gzputs(stream, "particle_id,vx,vy,vz,px,py,pz,q,nhits\n");
    for (int64_t i = 0; i < event->particle_count; i++) {
        const td_particle *particle = &event->particles[i];
        const double *vertex = particle->vertex, pt = particle->pt;
        gzprintf(stream, "%" PRIu64 ",%.9g,%.9g,%.9g,%.9g,%.9g,%.9g,%d,%d\n", particle->id, vertex[0],
                 vertex[1], vertex[2], pt * cos(particle->phi), pt * sin(particle->phi),
                 pt * sinh(particle->eta), particle->charge, particle->hit_count);
    }
}

static void write_cells(gzFile stream, const td_cells *cells)
{
    gzputs(stream, "hit_id,ch0,ch1,value,volume_id,layer_id,module_id\n");
    for (int64_t i = 0; i < cells->count; i++)
        gzprintf(stream, "%" PRId64 ",%d,%d,%g,%d,%d,%d\n", cells->hit_id[i], cells->row[i], cells->column[i],
                 cells->charge[i], cells->volume_id[i], cells->layer_id[i], cells->module_id[i]);
}

static void write_modules(gzFile stream, const td_detector *detector, const td_module_table *table)
{
    gzputs(stream, "volume_id,layer_id,module_id,cx,cy,cz,rot_xu,rot_xv,rot_xw,rot_yu,rot_yv,rot_yw,rot_zu,"
                   "rot_zv,rot_zw,module_t,module_minhu,module_maxhu,module_hv,pitch_u,pitch_v,partner_id\n");
    for (const td_sensor_module *module = table->modules; module < table->modules + table->count; module++) {
        const td_detector_layer *layer = &detector->layers[module->layer];
        gzprintf(stream, "%d,%d,%d,%.9g,%.9g,%.9g", layer->volume_id, layer->layer_id, module->id,
                 module->centre[0], module->centre[1], module->centre[2]);
        for (int i = 0; i < 3; i++)
            gzprintf(stream, ",%.9g,%.9g,%.9g", module->axes[0][i], module->axes[1][i], module->axes[2][i]);
        gzprintf(stream, ",%g,%.9g,%.9g,%.9g,%.9g,%.9g,%d\n", module->thickness, module->half_widths[0],
                 module->half_widths[1], module->half_length, module->pitch[0], module->pitch[1],
                 module->partner_id);
    }
}

/* Hits come last, so an event whose hits file exists is whole. */
static const struct {
    const char *name;
    void (*write)(gzFile stream, const td_labelled_event *event);
} parts[] = {{"particles", write_particles}, {"truth", write_truth}, {"hits", write_hits}};

typedef struct {
    char text[PATH_MAX + 64];
} file_path;

static file_path part_path(const simulate_options *options, int64_t index, const char *part)
{
    file_path path;
    snprintf(path.text, sizeof path.text, "%s/event%09" PRId64 "-%s.csv%s", options->folder,
             options->first + index, part, options->gzip ? ".gz" : "");
    return path;
}

static td_code write_cell_file(const simulate_options *options, int64_t index, const td_labelled_event *event,
                               td_error *error)
{
    const file_path path = part_path(options, index, "cells");
    td_cells cells;
    output_file file;
    TD_TRY(td_digitise(event, options->simulation.modules, &cells, error));
    const td_code code = output_open(&file, path.text, error);
    if (code == TD_OK)
        write_cells(file.stream, &cells);
    td_cells_free(&cells);
    return code == TD_OK ? output_commit(&file, error) : code;
}

static td_code write_event(const simulate_options *options, int64_t index, const td_labelled_event *event,
                           td_error *error)
{
    if (options->cells)
        TD_TRY(write_cell_file(options, index, event, error));
    for (size_t part = 0; part < TD_COUNT(parts); part++) {
        const file_path path = part_path(options, index, parts[part].name);
        output_file file;
        TD_TRY(output_open(&file, path.text, error));
        parts[part].write(file.stream, event);
        TD_TRY(output_commit(&file, error));
    }
    return TD_OK;
}

static td_code check_absent(const simulate_options *options, file_path path, td_error *error)
{
    return options->force || access(path.text, F_OK) != 0
               ? TD_OK
               : td_fail(error, TD_FAILED_PRECONDITION, "%s exists; --force replaces it", path.text);
}

/* Makes the folder, and writes the module table if it is our own. */
static td_code prepare_folder(const simulate_options *options, const td_detector *detector, td_error *error)
{
    for (int64_t index = 0; index < options->events; index++) {
        for (size_t part = 0; part < TD_COUNT(parts); part++)
            TD_TRY(check_absent(options, part_path(options, index, parts[part].name), error));
        if (options->cells)
            TD_TRY(check_absent(options, part_path(options, index, "cells"), error));
    }
    TD_TRY(make_folder(options->folder, error));
    if (!options->cells || options->modules)
        return TD_OK;
    file_path path;
    snprintf(path.text, sizeof path.text, "%s/detectors.csv%s", options->folder, options->gzip ? ".gz" : "");
    if (check_absent(options, path, error) != TD_OK)
        return td_error_context(error, "to add events on the folder's modules, give --modules");
    output_file file;
    TD_TRY(output_open(&file, path.text, error));
    write_modules(file.stream, detector, options->simulation.modules);
    return output_commit(&file, error);
}

static td_code simulate_events(const simulate_options *options, const td_detector *detector, td_error *error)
{
    if (options->cells && td_module_table_check_cells(options->simulation.modules, error) != TD_OK)
        return td_error_context(error, "--cells");
    TD_TRY(prepare_folder(options, detector, error));
    int64_t hits = 0;
    for (int64_t index = 0; index < options->events; index++) {
        show_progress(index, options->events);
        td_simulation simulation = options->simulation;
        simulation.event_number = (uint64_t)(options->first + index);
        td_labelled_event event;
        TD_TRY(td_simulate_event(detector, &simulation, options->pileup, &event, error));
        const td_code code = write_event(options, index, &event, error);
        hits += event.hits.count;
        td_labelled_event_free(&event);
        TD_TRY(code);
    }
    show_progress(options->events, options->events);
    fprintf(stderr, "%" PRId64 " event%s with %" PRId64 " hits written to %s\n", options->events,
            options->events == 1 ? "" : "s", hits, options->folder);
    return TD_OK;
}

static td_code simulate_calorimeter(const simulate_options *options, td_error *error)
{
    td_calorimeter calorimeter;
    if (td_calorimeter_load(options->calorimeter, &calorimeter, error) != TD_OK)
        return td_error_context(error, "--calorimeter");
    if (options->geometry)
        return write_calorimeter_model(&calorimeter, options->folder, options->force, error);
    for (int64_t index = 0; index < options->events; index++)
        TD_TRY(check_absent(options, part_path(options, index, "energies"), error));
    TD_TRY(make_folder(options->folder, error));
    float *energy = malloc((size_t)calorimeter.cell_count * sizeof *energy);
    td_code code = energy ? TD_OK : td_fail_memory(error);
    for (int64_t index = 0; energy && code == TD_OK && index < options->events; index++) {
        show_progress(index, options->events);
        td_simulation simulation = options->simulation;
        simulation.event_number = (uint64_t)(options->first + index);
        td_simulate_showers(&calorimeter, &simulation, options->pileup, energy);
        code =
            write_energies(part_path(options, index, "energies").text, energy, calorimeter.cell_count, error);
    }
    free(energy);
    TD_TRY(code);
    show_progress(options->events, options->events);
    fprintf(stderr, "%" PRId64 " event%s of %d cells written to %s\n", options->events,
            options->events == 1 ? "" : "s", calorimeter.cell_count, options->folder);
    return TD_OK;
}

td_code load_simulated_detector(const char *name, const char *table, td_detector **detector,
                                td_module_table **modules, td_error *error)
{
    if (td_detector_load(name, detector, error) == TD_OK)
        return table ? td_module_table_load(table, *detector, modules, error) : TD_OK;
    if (error->code == TD_NOT_FOUND)
        td_error_context(error, "--detector needs a detector file, or the name of an installed one");
    return error->code;
}

int simulate_command(int argc, char **argv)
{
    static const char help[] =
        "Writes simulated events in TrackML's format."
        "\vEach event is three files: eventNNNNNNNNN-hits.csv, -truth.csv and "
        "-particles.csv. --cells adds -cells.csv. A calorimeter's event is one file, -energies.csv.";
    simulate_options options = {.folder = ".",
                                .pileup = TD_USUAL_PILEUP,
                                .events = 1,
                                .simulation = {.seed = 1, .effects = TD_ALL_EFFECTS}};
    argp_parse(&(struct argp){option_table, parse_option, NULL, help}, argc, argv, 0, NULL, &options);

    td_error error;
    if (options.calorimeter)
        return report(simulate_calorimeter(&options, &error), &error);
    td_detector *detector = NULL;
    td_module_table *modules = NULL;
    td_code code = load_simulated_detector(options.detector ? options.detector : "trackml", options.modules,
                                           &detector, &modules, &error);
    if (code == TD_OK && !modules && (options.cells || td_detector_has_modules(detector)))
        code = td_module_table_make(detector, options.stereo, &modules, &error);
    options.simulation.modules = modules;
    if (code == TD_OK)
        code = simulate_events(&options, detector, &error);
    td_module_table_free(modules);
    td_detector_free(detector);
    return report(code, &error);
}
