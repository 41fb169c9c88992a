#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "client/trackctl/base/progress.h"
#include "client/trackctl/base/terminal.h"
#include "client/trackctl/commands/commands.h"
#include "client/trackctl/files/output.h"
#include "client/trackctl/files/suffixes.h"
#include "client/trackctl/simulation/simulated_detector.h"
#include "common/command_line.h"
#include "src/analysis/learning/map_learner.h"
#include "src/datasets/read.h"
#include "src/datasets/truth.h"
#include "src/simulation/random.h"
#include "src/simulation/simulate.h"

enum { PARTICLES_PER_ROUND = 1000 }; /* simulated together, as one event */
enum { MIN_PT = 256, MAX_VERTEX_R, VOLUMES, MIN_OCCURRENCE, SIMULATE, DETECTOR, MODULES, SEED, FORCE };

typedef struct {
    char **files;
    int file_count;
    const char *output, *detector, *modules;
    td_map_selection selection;
    int64_t min_occurrence, particles;
    uint64_t seed;
    bool force;
} learn_options;

static const struct argp_option option_table[] = {
    {"output", 'o', "MAP", 0, "the map, compressed if its name ends in .gz (default: standard output)"},
    {"force", FORCE, NULL, 0, "replace MAP if it exists"},
    {"min-pt", MIN_PT, "GEV", 0, "learn from particles above this pT (default: 1)"},
    {"max-vertex-r", MAX_VERTEX_R, "MM", 0, "and made within this of the z axis (default: 1)"},
    {"volumes", VOLUMES, "ID,...", 0, "use only the hits in these volumes (default: all)"},
    {"min-occurrence", MIN_OCCURRENCE, "N", 0, "leave out triplets seen fewer times (default: 1)"},
    {NULL, 0, NULL, 0, "To fill the map with simulated particles:"},
    {"simulate", SIMULATE, "N", 0, "the number of them"},
    {"detector", DETECTOR, "DETECTOR", 0, "as for 'trackctl simulate' (default: trackml)"},
    {"modules", MODULES, "TABLE.csv", 0, "as for 'trackctl simulate'; real events need the real modules"},
    {"seed", SEED, "N", 0, "the same seed gives the same particles (default: 1)"},
    {0},
};

static double option_positive(struct argp_state *state, const char *option, const char *text)
{
    float value = 0;
    td_option_floats(state, option, text, &value, 1);
    if (value <= 0)
        td_usage_error(state, "%s must be above 0", option);
    return value;
}

static void option_volumes(struct argp_state *state, char *text, td_map_selection *selection)
{
    memset(selection->skips_volume, true, sizeof selection->skips_volume);
    for (const char *id = NULL; (id = strsep(&text, ","));)
        selection->skips_volume[td_option_integer(state, "--volumes", id, 0, TD_MAX_VOLUME_ID)] = false;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    learn_options *options = state->input;
    switch (key) {
    case 'o':
        options->output = text;
        return 0;
    case FORCE:
        options->force = true;
        return 0;
    case MIN_PT:
        options->selection.min_pt = option_positive(state, "--min-pt", text);
        return 0;
    case MAX_VERTEX_R:
        options->selection.max_vertex_r = option_positive(state, "--max-vertex-r", text);
        return 0;
    case VOLUMES:
        option_volumes(state, text, &options->selection);
        return 0;
    case MIN_OCCURRENCE:
        options->min_occurrence = td_option_integer(state, "--min-occurrence", text, 1, INT32_MAX);
        return 0;
    case SIMULATE:
        options->particles = td_option_integer(state, "--simulate", text, 1, INT32_MAX);
        return 0;
    case DETECTOR:
        options->detector = text;
        return 0;
    case MODULES:
        options->modules = text;
        return 0;
    case SEED:
        options->seed = (uint64_t)td_option_integer(state, "--seed", text, 0, INT64_MAX);
        return 0;
    case ARGP_KEY_ARGS:
        options->files = state->argv + state->next;
        options->file_count = state->argc - state->next;
        return 0;
    case ARGP_KEY_END:
        if (options->file_count == 0 && options->particles == 0)
            td_usage_error(state, "name the events to learn from, or give --simulate");
        if (options->modules && options->particles == 0)
            td_usage_error(state, "--modules is for --simulate");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static int64_t highest_id(const td_tensor *ids, int64_t count)
{
    int64_t highest = 0;
    for (int64_t row = 0; row < count; row++)
        highest = TD_MAX(highest, td_tensor_integer(ids, row));
    return highest;
}

typedef struct {
    td_map_learner *learner;
    int64_t highest_id; /* of the modules in the events so far */
} given_events;

static td_code learn_event(void *context, td_event_file *file, td_error *error)
{
    given_events *given = context;
    const char *path = file->path;
    td_labelled_event event;
    td_table more = {{{"module_id", TD_INT64}}};
    td_code code = td_read_current_hits(file, &event, &more, error);
    if (code == TD_OK)
        code = td_read_current_truth(file, &event, error);
    if (code == TD_OK && !event.particle_id)
        code =
            td_fail(error, TD_NOT_FOUND, "%s: there is no EVENT-truth or EVENT-labels file beside it", path);
    const td_tensor ids = {.dtype = TD_INT64, .data = more.columns[0].data};
    if (code == TD_OK)
        given->highest_id = TD_MAX(given->highest_id, highest_id(&ids, event.hits.count));
    if (code == TD_OK && td_map_learn(given->learner, &event, &ids, error) != TD_OK)
        code = td_error_context(error, "%s", path);
    td_table_release(&more);
    td_labelled_event_free(&event);
    return code;
}

/* Draws uniformly in 1/pT, eta and the vertex, because a map's cuts are set by the extremes of each range. */
static td_particle draw_particle(td_random *random, const td_detector *detector, double min_pt)
{
    const double sigmas = 3.3; /* of the beam, which hold 99.9% of it */
    td_particle particle = {.pt = min_pt / (1 - td_random_uniform(random, 0, 1))};
    particle.charge = td_random_chance(random, 0.5) ? 1 : -1;
    particle.eta = td_random_uniform(random, -detector->collisions.max_eta, detector->collisions.max_eta);
    particle.phi = td_random_uniform(random, -M_PI, M_PI);
    for (int axis = 0; axis < 3; axis++)
        particle.vertex[axis] = detector->beam_spot[axis] +
                                td_random_uniform(random, -sigmas, sigmas) * detector->beam_size[axis];
    return particle;
}

static td_code learn_simulated(td_map_learner *learner, const learn_options *options,
                               const td_detector *detector, const td_module_table *modules,
                               int64_t highest_given, td_error *error)
{
    td_simulation simulation = {options->seed, 0, TD_SMEARING | TD_SCATTERING | TD_HOLES | TD_OVERLAPS,
                                .modules = modules};
    td_random random = {options->seed};
    td_particle particles[PARTICLES_PER_ROUND];
    for (int64_t done = 0; done < options->particles;
         done += PARTICLES_PER_ROUND, simulation.event_number++) {
        show_progress(done, options->particles);
        const int64_t count = TD_MIN(PARTICLES_PER_ROUND, options->particles - done);
        for (int64_t i = 0; i < count; i++)
            particles[i] = draw_particle(&random, detector, options->selection.min_pt);
        td_labelled_event event;
        TD_TRY(td_simulate_particles(detector, &simulation, particles, count, &event, error));
        const td_tensor ids = {.dtype = TD_INT32, .data = event.module_id};
        /* A detector without modules numbers a few dozen sectors in each layer, and one round hits well over
         * half of them. So if the given events have ids above twice its highest, they are of real modules. */
        const bool has_other_modules = !modules && count == PARTICLES_PER_ROUND &&
                                       highest_given > 2 * highest_id(&ids, event.hits.count);
        const td_code code =
            has_other_modules
                ? td_fail(error, TD_INVALID_ARGUMENT,
                          "the events' modules are not the simulation's; give their table with --modules")
                : td_map_learn(learner, &event, &ids, error);
        td_labelled_event_free(&event);
        TD_TRY(code);
    }
    show_progress(options->particles, options->particles);
    return TD_OK;
}

static td_code learn(td_map_learner *learner, const learn_options *options, td_error *error)
{
    given_events given = {learner};
    for (int i = 0; i < options->file_count; i++) {
        show_progress(i, options->file_count);
        TD_TRY(td_visit_events(options->files[i], learn_event, &given, error));
    }
    show_progress(options->file_count, options->file_count);
    if (options->particles == 0)
        return TD_OK;
    td_detector *detector = NULL;
    td_module_table *modules = NULL;
    td_code code = load_simulated_detector(options->detector, (td_module_choice){options->modules}, &detector,
                                           &modules, error);
    for (int i = 0; modules && i < detector->layer_count; i++)
        if (options->selection.skips_volume[detector->layers[i].volume_id])
            modules->layers[i].count = 0; /* their hits would only be passed over */
    if (code == TD_OK)
        code = learn_simulated(learner, options, detector, modules, given.highest_id, error);
    td_module_table_free(modules);
    td_detector_free(detector);
    return code;
}

static td_code write_map(td_map_learner *learner, const learn_options *options, output_file *file,
                         td_error *error)
{
    td_map_learner_finish(learner);
    int64_t written = 0;
    for (int32_t i = 0; i < learner->learnt.count; i++) {
        const td_map_row *row = &learner->learnt.rows[i];
        if (row->occurrence < (uint64_t)options->min_occurrence)
            continue;
        char line[TD_MAP_LINE_BYTES];
        td_map_format(row, line);
        fputs(line, file->stream);
        written++;
    }
    if (written == 0)
        return td_fail(
            error, TD_INVALID_ARGUMENT, "%s",
            learner->triplets
                ? "no triplet of modules was seen --min-occurrence times"
                : "no particle that passes --min-pt and --max-vertex-r crosses three layers to learn from");
    TD_TRY(output_commit(file, error));
    fprintf(stderr,
            "%" PRId64 " triplets of modules from %" PRId64 " particles written to %s\n"
            "towards the end, %.1f%% of triplets of hits still widened a cut or added a row\n",
            written, learner->particles, escaped(file->name).text, 100 * learner->missed);
    return TD_OK;
}

static td_code learn_and_write(td_map_learner *learner, const learn_options *options, output_file *file,
                               td_error *error)
{
    TD_TRY(output_open(file, options->output, error));
    TD_TRY(check_suffix(options->output, ".txt", error));
    struct stat old;
    if (options->output && !options->force && stat(options->output, &old) == 0 && S_ISREG(old.st_mode))
        return td_fail(error, TD_FAILED_PRECONDITION, "%s exists; --force replaces it", options->output);
    TD_TRY(learn(learner, options, error));
    return write_map(learner, options, file, error);
}

int learn_map_command(int argc, char **argv)
{
    static const char help[] = "Learns a module map, in acorn's text format, from events with truth."
                               "\vEach FILE is an EVENT-hits.csv[.gz] with a module_id column, beside its "
                               "EVENT-particles file and its EVENT-truth or EVENT-labels file.";
    learn_options options = {.detector = "trackml", .selection = {1, 1}, .min_occurrence = 1, .seed = 1};
    td_command_line_parse(&(struct argp){option_table, parse_option, "[FILE...]", help}, argc, argv, 0,
                          &options);

    td_error error;
    td_map_learner learner = {options.selection};
    output_file file = {0};
    const td_code code = learn_and_write(&learner, &options, &file, &error);
    output_discard(&file);
    td_map_learner_release(&learner);
    return report(code, &error);
}
