#include "client/trackctl/base/jobs.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "client/trackctl/base/names.h"
#include "client/trackctl/base/progress.h"
#include "common/thread.h"
#include "src/device/cpu.h"

enum {
    MAX_DEFAULT_JOBS = 64,
    MAX_WEIGHT = 1 << 30, /* bytes of text that the running jobs may hold together */
    USUAL_GZIP_RATIO = 3, /* roughly how much gzip shrinks a CSV file of numbers */
};

typedef struct {
    const job_list *list;
    int64_t item;
    size_t weight;
    void *result; /* NULL if memory ran out */
    pthread_t thread;
    bool has_thread;
} job;

typedef struct {
    const job_list *list;
    job ring[MAX_JOBS];
    int64_t begun, ended;
    size_t weight;
} job_window;

int default_jobs(void)
{
    return TD_MIN(2 * td_usable_cpus(), MAX_DEFAULT_JOBS);
}

size_t weight_of_file(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 ? (size_t)file.st_size * (has_suffix(path, ".gz") ? USUAL_GZIP_RATIO : 1)
                                  : 0;
}

static void *make_result(void *argument)
{
    const job *self = argument;
    self->list->make(self->list->context, self->item, self->result);
    return NULL;
}

static void begin_jobs(job_window *state)
{
    const job_list *list = state->list;
    while (state->begun < list->count && state->begun - state->ended < list->jobs) {
        const size_t weight = list->weigh(list->context, state->begun);
        if (state->begun > state->ended && state->weight + weight > MAX_WEIGHT)
            return;
        job *next = &state->ring[state->begun % MAX_JOBS];
        *next = (job){list, state->begun++, weight, calloc(1, list->result_size)};
        next->has_thread = next->result && list->jobs > 1 && list->count > 1 &&
                           td_start_thread(&next->thread, make_result, next) == 0;
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the ring holds the result, for end_oldest_job to free
        state->weight += weight;
    }
}

static td_code end_oldest_job(job_window *state, bool is_wanted, td_error *error)
{
    const job_list *list = state->list;
    job *oldest = &state->ring[state->ended++ % MAX_JOBS];
    state->weight -= oldest->weight;
    if (!oldest->result)
        return is_wanted ? td_fail_memory(error) : TD_OK;
    if (oldest->has_thread)
        pthread_join(oldest->thread, NULL);
    else if (is_wanted)
        make_result(oldest);
    const td_code code = is_wanted ? list->take(list->context, oldest->item, oldest->result, error) : TD_OK;
    list->release(oldest->result);
    free(oldest->result);
    return code;
}

td_code jobs_run(const job_list *list, td_error *error)
{
    job_window state = {list};
    td_code code = TD_OK;
    while (code == TD_OK && state.ended < list->count) {
        if (!list->hides_progress)
            show_progress(state.ended, list->count);
        begin_jobs(&state);
        code = end_oldest_job(&state, true, error);
    }
    while (state.ended < state.begun)
        end_oldest_job(&state, false, error);
    show_progress(list->count, list->count);
    return code;
}
