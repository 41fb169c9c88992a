/* Works on several items, such as files, at once, and hands their results over in the items' order. A job is
 * the work on one item. */
#ifndef TD_CLIENT_TRACKCTL_BASE_JOBS_H
#define TD_CLIENT_TRACKCTL_BASE_JOBS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/error.h"

/* The most that --jobs may be. */
enum { MAX_JOBS = 256 };

/* The items to work on, and the functions that do the work. */
typedef struct {
    int64_t count;      /* the items are numbered from 0 to `count` - 1 */
    int jobs;           /* the most items that may be started and not yet passed to `take` */
    size_t result_size; /* the bytes of one item's result */
    void *context;      /* is passed to the functions below */
    /* Estimates the bytes of text in an item. Fewer jobs run if together they would hold over 1 GiB. */
    size_t (*weigh)(void *context, int64_t item);
    /* Fills in an item's result, which starts zeroed. It may run on any thread. */
    void (*make)(void *context, int64_t item, void *result);
    /* Uses a result, on the thread that called jobs_run. A failure stops the work. */
    td_code (*take)(void *context, int64_t item, void *result, td_error *error);
    /* Frees what a result points to. It is called for every result, even one that was never taken. */
    void (*release)(void *result);
    bool hides_progress; /* no progress bar is drawn */
} job_list;

/* Returns the default for --jobs: two for each CPU, up to 64, so that one computes while the other waits for
 * a file, a server or its turn. */
int default_jobs(void);
/* Estimates the bytes of text in a file, which may be gzipped. Returns 0 if there is no such file. */
size_t weight_of_file(const char *path);
/* Makes and takes every item's result. Returns the first failure of `take`. Job threads block all signals. */
td_code jobs_run(const job_list *list, td_error *error);

#endif
