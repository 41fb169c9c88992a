/* Works on several items at once, and takes their results in order. */
#ifndef TD_CLIENT_TRACKCTL_JOBS_H
#define TD_CLIENT_TRACKCTL_JOBS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/error.h"

enum { MAX_JOBS = 256 };

typedef struct {
    int64_t count;
    int jobs; /* the most items that are begun and not yet taken */
    size_t result_size;
    void *context;
    /* Roughly the bytes of text in an item. Fewer jobs run if together they would have over 1 GiB. */
    size_t (*weigh)(void *context, int64_t item);
    /* Fills a zeroed result, on any thread. */
    void (*make)(void *context, int64_t item, void *result);
    /* On the caller's thread, which is also the only one that gets signals. A failure ends the work. */
    td_code (*take)(void *context, int64_t item, void *result, td_error *error);
    void (*release)(void *result);
    bool hides_progress;
} job_list;

/* Two for each CPU, so that one computes while the other waits for a file, a server or its turn. At most 64.
 */
int default_jobs(void);
size_t weight_of_file(const char *path);
td_code jobs_run(const job_list *list, td_error *error);

#endif
