#include "client/trackctl/simulation/simulated_files.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/trackctl/base/jobs.h"
#include "client/trackctl/base/names.h"
#include "client/trackctl/base/terminal.h"
#include "client/trackctl/files/folder.h"
#include "client/trackctl/files/output.h"
#include "client/trackctl/formats/calorimeter_files.h"
#include "client/trackctl/formats/event_text.h"
#include "client/trackctl/formats/result_writer.h"
#include "common/buffer.h"
#include "src/detector/file.h"
#include "src/io/files.h"
#include "src/io/gzip.h"
#include "src/simulation/digitise.h"
#include "src/simulation/points.h"
#include "src/simulation/simulate.h"

enum { TEXT_PER_COLLISION = 250000 }; /* roughly the bytes of CSV for one collision in the ITk */

/* In the order of writing. Hits come last, so an event whose hits file exists is whole. */
enum { POINT_PART, ENERGY_PART, CELL_PART, PARTICLE_PART, TRUTH_PART, HIT_PART, PARTS };

typedef struct {
    const simulate_options *options;
    const td_detector *detector; /* or `calorimeter`, or neither for points */
    const td_calorimeter *calorimeter;
    int64_t hits; /* written so far */
} simulation_run;

typedef struct {
    td_buffer parts[PARTS];
    int64_t hits;
    td_error failure;
} event_parts;

typedef struct {
    char text[PATH_MAX + 64];
} file_path;

static bool has_part(const simulate_options *options, int part)
{
    return options->points        ? part == POINT_PART
           : options->calorimeter ? part == ENERGY_PART
                                  : part > CELL_PART || (part == CELL_PART && options->cells);
}

static file_path part_path(const simulate_options *options, int64_t index, int part)
{
    static const char *const names[PARTS] = {"points", "energies", "cells", "particles", "truth", "hits"};
    file_path path;
    snprintf(path.text, sizeof path.text, "%s/event%09" PRId64 "-%s.csv%s", options->folder,
             options->first + index, names[part], options->gzip ? ".gz" : "");
    return path;
}

static td_code make_tracker_files(const simulation_run *run, const td_simulation *simulation,
                                  event_parts *files, td_error *error)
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
                                event_parts *files, td_error *error)
{
    float *energy = malloc((size_t)run->calorimeter->cell_count * sizeof *energy);
    if (!energy)
        return td_fail_memory(error);
    td_simulate_showers(run->calorimeter, simulation, run->options->pileup, energy);
    write_energies(&files->parts[ENERGY_PART], energy, run->calorimeter->cell_count);
    free(energy);
    return TD_OK;
}

static td_code make_point_file(const simulation_run *run, const td_simulation *simulation, event_parts *files,
                               td_error *error)
{
    tensor_list columns = {.count = TD_POINT_TENSORS};
    void *block = td_simulate_points(simulation, run->options->pileup, columns.items);
    if (!block)
        return td_fail_memory(error);
    results_write_header(&files->parts[POINT_PART], &columns, false);
    results_write_rows(&files->parts[POINT_PART], &columns, &(td_labelled_event){0}, NULL);
    files->hits = results_rows(&columns);
    free(block);
    return TD_OK;
}

static void replace_by_gzip(td_buffer *text)
{
    td_buffer packed = {.failed = text->failed};
    td_gzip(text->bytes, text->size, &packed);
    td_buffer_free(text);
    *text = packed;
}

static size_t weigh_event(void *context, int64_t index)
{
    (void)index;
    return (size_t)td_pileup_or_200(((simulation_run *)context)->options->pileup) * TEXT_PER_COLLISION;
}

static void make_files(void *context, int64_t index, void *result)
{
    const simulation_run *run = context;
    event_parts *files = result;
    td_simulation simulation = run->options->simulation;
    simulation.event_number = (uint64_t)(run->options->first + index);
    files->failure.code = (run->detector      ? make_tracker_files
                           : run->calorimeter ? make_energy_file
                                              : make_point_file)(run, &simulation, files, &files->failure);
    for (int part = 0; run->options->gzip && part < PARTS; part++)
        if (has_part(run->options, part))
            replace_by_gzip(&files->parts[part]);
}

static td_code save_files(void *context, int64_t index, void *result, td_error *error)
{
    simulation_run *run = context;
    const event_parts *files = result;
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
        td_buffer_free(&((event_parts *)result)->parts[part]);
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
    td_buffer text = {0};
    write_modules(&text, detector, options->simulation.modules);
    if (options->gzip)
        replace_by_gzip(&text);
    const td_code code = output_save(path.text, &text, error);
    td_buffer_free(&text);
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

/* Pile-up counts as the source and not as a setting, because one folder may well hold events of several. */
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
    static const int checked[PARTS] = {PARTICLE_PART, TRUTH_PART,  HIT_PART,
                                       CELL_PART,     ENERGY_PART, POINT_PART};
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
    return jobs_run(&(job_list){options->events, options->jobs, sizeof(event_parts), run, weigh_event,
                                make_files, save_files, release_files},
                    error);
}

/* `rows` is what the events' rows are called. */
static td_code write_and_count(simulation_run *run, const char *rows, td_error *error)
{
    const simulate_options *options = run->options;
    TD_TRY(write_events(run, error));
    fprintf(stderr, "%" PRId64 " event%s with %" PRId64 " %s written to %s\n", options->events,
            options->events == 1 ? "" : "s", run->hits, rows, escaped(options->folder).text);
    return TD_OK;
}

td_code simulate_points(const simulate_options *options, td_error *error)
{
    return write_and_count(&(simulation_run){options}, "points", error);
}

td_code simulate_events(const simulate_options *options, const td_detector *detector, td_error *error)
{
    if (options->cells && td_module_table_check_cells(options->simulation.modules, error) != TD_OK)
        return td_error_context(error, "--cells");
    return write_and_count(&(simulation_run){options, detector}, "hits", error);
}

td_code simulate_calorimeter(const simulate_options *options, td_error *error)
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
