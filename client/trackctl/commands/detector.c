#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/trackctl/base/progress.h"
#include "client/trackctl/base/terminal.h"
#include "client/trackctl/commands/commands.h"
#include "client/trackctl/files/suffixes.h"
#include "client/trackctl/formats/json_file.h"
#include "client/trackctl/planning/detector_models.h"
#include "client/trackctl/planning/planned_model.h"
#include "client/trackctl/planning/survey_report.h"
#include "common/command_line.h"
#include "src/core/model.h"
#include "src/datasets/read.h"
#include "src/datasets/truth.h"
#include "src/detector/file.h"
#include "src/io/files.h"

#define PICTURE_FILE "residuals.svg"

enum { FIELD = 256, STRIPS, BEAM_SPOT };
enum { MOST_HITS = 20000000 }; /* every event is held in memory, and a few are enough to measure a detector */

typedef struct {
    char **files;
    int file_count;
    char *output;
    json_t *goal;
    bool is_strip_volume[TD_MAX_VOLUME_ID + 1];
    td_survey_input input;

    td_survey_event *events;
    int64_t hits;
    td_survey survey;
    proposal proposed;
    bool has_models;
    td_error picture_fault;
} detector_work;

static const struct argp_option option_table[] = {
    {"output", 'o', "FOLDER", 0, "a new or empty folder, for detector.json and models/"},
    {"field", FIELD, "TESLA", 0, "the field at the centre (default: measured from the truth, or else 2)"},
    {"beam-spot", BEAM_SPOT, "X,Y", 0,
     "where to seek the beam if there is no truth, to within 3 mm (default: 0,0)"},
    {"strips", STRIPS, "ID,...", 0,
     "the volumes that have strips, or 'none' (default: judged from the hits)"},
    {0},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    detector_work *work = state->input;
    switch (key) {
    case 'o':
        for (size_t length = strlen(text); length > 1 && text[length - 1] == '/';)
            text[--length] = '\0';
        work->output = text;
        return 0;
    case ARGP_KEY_INIT:
        state->child_inputs[0] = work->goal;
        return 0;
    case FIELD:
        td_option_floats(state, "--field", text, &work->input.tesla, 1);
        if (fabsf(work->input.tesla) > 100)
            td_usage_error(state, "--field must be in tesla, and at most 100");
        work->input.has_field = true;
        return 0;
    case BEAM_SPOT:
        td_option_floats(state, "--beam-spot", text, work->input.beam, 2);
        if (hypotf(work->input.beam[0], work->input.beam[1]) > 1000)
            td_usage_error(state, "--beam-spot must be in mm, and within 1000 of the axis");
        return 0;
    case STRIPS:
        work->input.is_strip_volume = work->is_strip_volume;
        for (const char *id = NULL; (id = strsep(&text, ",")) && strcmp(id, "none") != 0;)
            work->is_strip_volume[td_option_integer(state, "--strips", id, 0, TD_MAX_VOLUME_ID)] = true;
        return 0;
    case ARGP_KEY_ARGS:
        work->files = state->argv + state->next;
        work->file_count = state->argc - state->next;
        return 0;
    case ARGP_KEY_END:
        if (!work->files || !work->output || !work->output[0])
            td_usage_error(state, "name the events, and a folder with -o");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static td_code read_event(void *context, td_event_file *file, td_error *error)
{
    detector_work *work = context;
    td_survey_event *events = reallocarray(work->events, (size_t)work->input.event_count + 1, sizeof *events);
    if (!events)
        return td_fail_memory(error);
    work->input.events = work->events = events;
    td_survey_event *event = &events[work->input.event_count++];
    *event = (td_survey_event){0};
    td_table more = {{{"var_r", TD_FP32, .optional = true},
                      {"var_z", TD_FP32, .optional = true},
                      {"module_id", TD_INT64, .optional = true}}};
    const td_code code = td_read_current_hits(file, &event->labelled, &more, error);
    event->var_r = td_table_take(&more, 0);
    event->var_z = td_table_take(&more, 1);
    event->module_id = td_table_take(&more, 2);
    td_table_release(&more);
    TD_TRY(code);
    work->hits += event->labelled.hits.count;
    if (work->hits > MOST_HITS)
        return td_fail(error, TD_RESOURCE_EXHAUSTED,
                       "the events have more than %d hits; a few events are enough", MOST_HITS);
    return td_read_current_truth(file, &event->labelled, error);
}

static td_code read_events(detector_work *work, td_error *error)
{
    for (int i = 0; i < work->file_count; i++) {
        show_progress(i, work->file_count);
        TD_TRY(td_visit_events(work->files[i], read_event, work, error));
    }
    show_progress(work->file_count, work->file_count);
    return TD_OK;
}

/* The models are planned for the detector as its file has it, with its numbers rounded. */
static td_code write_detector(detector_work *work, const char *folder, td_error *error)
{
    json_t *file = td_survey_describe(work->survey.detector);
    td_detector *reread = NULL;
    if (!file)
        return td_fail_memory(error);
    if (td_detector_parse(file, NULL, &reread, error) != TD_OK) {
        json_decref(file);
        return td_error_context(error, "the events give no usable detector; check their units, mm and GeV");
    }
    td_detector_free(work->survey.detector);
    work->survey.detector = reread;
    return write_json(folder, "detector.json", file, error);
}

static td_code fill_folder(detector_work *work, const char *folder, td_error *error)
{
    TD_TRY(read_events(work, error));
    TD_TRY(td_survey_detector(&work->input, &work->survey, error));
    TD_TRY(write_detector(work, folder, error));
    const td_detector *detector = work->survey.detector;
    work->has_models = json_array_size(detector->middle_layers) > 0;
    if (!work->has_models)
        return TD_OK;
    char picture[PATH_MAX];
    TD_TRY(td_join_path(folder, PICTURE_FILE, picture, error));
    if (work->survey.tracks > 0)
        draw_residuals(picture, &work->survey, &work->picture_fault);
    return propose_models(folder, detector, &work->input, work->survey.has_truth, work->goal, &work->proposed,
                          error);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static td_code fail_folder(const char *path, td_error *error)
{
    return errno == ENOTEMPTY || errno == EEXIST
               ? td_fail(error, TD_FAILED_PRECONDITION, "%s is not empty, and will not be overwritten", path)
               : td_fail(error, TD_FAILED_PRECONDITION, "cannot write %s: %s", path, strerror(errno));
}

/* The folder is filled under another name, and so appears whole or not at all. */
static td_code write_folder(detector_work *work, td_error *error)
{
    TD_TRY(check_suffix(work->output, NULL, error));
    struct dirent **entries = NULL;
    const int count =
        scandir(work->output, &entries, NULL, NULL); /* fails early; the rename below is the real check */
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    errno = ENOTEMPTY;
    if (count > 2) /* "." and ".." */
        return fail_folder(work->output, error);
    char draft[PATH_MAX];
    snprintf(draft, sizeof draft, "%s.part-XXXXXX", work->output);
    if (!mkdtemp(draft))
        return fail_folder(work->output, error);
    const mode_t mask = umask(0);
    umask(mask);
    td_code code = fill_folder(work, draft, error);
    if (code == TD_OK && (chmod(draft, ACCESSPERMS & ~mask) != 0 || rename(draft, work->output) != 0))
        code = fail_folder(work->output, error);
    if (code != TD_OK)
        nftw(draft, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    return code;
}

static void print_score(const char *kind, const td_score *score)
{
    if (score->targets > 0)
        printf("%s: efficiency %.4f of %" PRId64 " targets, fakes %.4f of %" PRId64 "\n", kind,
               score->efficiency, score->targets, score->fake, score->count);
}

static void warn(bool applies, const char *text)
{
    if (applies)
        fprintf(stderr, "trackctl: warning: %s\n", text);
}

static void summarise_models(const detector_work *work)
{
    const proposal *proposed = &work->proposed;
    for (int i = 0; i < PLANNED_MODELS; i++) {
        printf("%s is ", proposed_names[i]);
        print_plan(&proposed->goals[i], &proposed->plans[i]);
    }
    for (int i = 0; i < PROPOSED_MODELS; i++)
        print_score(proposed_names[i], &proposed->scores[i]);
    if (work->survey.tracks > 0 && work->picture_fault.code == TD_OK)
        puts("the hits' residuals are drawn in " PICTURE_FILE);
    printf("to add a gnn_tracks model: trackd-model train-tracks %s\n", escaped(work->output).text);
    warn(!proposed->plans[SEEDS_MODEL].is_reached || !proposed->plans[FTF_MODEL].is_reached, GOAL_MISSED);
    warn(proposed->pixel_fault.code != TD_OK, escaped(proposed->pixel_fault.message).text);
    if (work->picture_fault.code != TD_OK)
        fprintf(stderr, "trackctl: warning: " PICTURE_FILE " was not drawn: %s\n",
                escaped(work->picture_fault.message).text);
}

static void summarise(const detector_work *work)
{
    print_survey(work->output, &work->survey);
    if (work->has_models)
        summarise_models(work);
    warn(work->survey.tracks == 0, "there are too few tracks to measure with, so the errors and material are "
                                   "usual ones; give more events, or check --field and --beam-spot");
    warn(work->survey.is_field_assumed,
         "there is no truth to measure the field with; give --field if it is not 2 T");
    warn(work->survey.sparse_layers > 0,
         "some layers have few hits; check their extents, or give more events");
}

int detector_command(int argc, char **argv)
{
    static const char help[] =
        "Measures a detector from a few events, and writes its detector file, a picture of the hits' "
        "residuals, and the models seeds, ftf_tracks, pixel_tracks, all_tracks and displaced_tracks. The "
        "goal's "
        "options are for the first three.\vEach FILE is TrackML's EVENT-hits.csv[.gz] or ACTS's "
        "EVENT-spacepoint.csv. Truth beside them is used, but only the field's strength needs it. Serve the "
        "result with 'trackd --models FOLDER/models'.";
    const struct argp_child children[] = {{&goal_options}, {0}};
    const struct argp parser = {option_table, parse_option, "-o FOLDER FILE...", help, children};
    detector_work work = {.goal = json_object(), .input = {.tesla = 2, .progress = show_steps}};
    td_error error;
    td_code code = td_command_line_parse(&parser, argc, argv, 0, &work) == 0 ? write_folder(&work, &error)
                                                                             : td_fail_memory(&error);
    if (code == TD_OK)
        summarise(&work);
    if (code == TD_OK && !work.has_models)
        code = td_fail(
            &error, TD_INVALID_ARGUMENT,
            "only detector.json was written, and no models: seeding needs barrels and discs about a beam, "
            "with three pixel layers in a row (see --strips)");
    for (int i = 0; work.events && i < work.input.event_count; i++) {
        td_labelled_event_free(&work.events[i].labelled);
        free((void *)work.events[i].var_r);
        free((void *)work.events[i].var_z);
        free((void *)work.events[i].module_id);
    }
    free(work.events);
    json_decref(work.goal);
    release_proposal(&work.proposed);
    td_survey_release(&work.survey);
    return report(code, &error);
}
