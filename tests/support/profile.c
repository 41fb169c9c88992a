#include "tests/support/profile.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <time.h>

#include "tests/support/served.h"

/* One call, whose time a GPU tells only once it has run. */
typedef struct span {
    SLIST_ENTRY(span) link;
    td_lane *lane;
    profile_entry *entry;
    void *start, *end;
    double start_ms;
} span;

typedef struct named_stage {
    LIST_ENTRY(named_stage) link;
    const void *loaded;
    char name[PROFILE_NAME_BYTES];
} named_stage;

static struct {
    const td_device_ops *real;
    td_device_ops ops;
    bool is_on;
    const char *last_kernel;
    SLIST_HEAD(, span) unread;
    LIST_HEAD(, named_stage) stages;
    profile result;
} profiler;

double now_ms(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec * 1e-6;
}

static profile_entry *entry_named(const char *prefix, const char *name)
{
    profile *result = &profiler.result;
    profile_entry fresh = {0};
    snprintf(fresh.name, sizeof fresh.name, "%s%s", prefix, name);
    for (int i = 0; i < result->count; i++)
        if (strcmp(result->entries[i].name, fresh.name) == 0)
            return &result->entries[i];
    if (result->count == MAX_PROFILE_ENTRIES)
        must(TD_INTERNAL, &(td_error){TD_INTERNAL, "a profile has too many entries"});
    result->entries[result->count] = fresh;
    return &result->entries[result->count++];
}

/* NULL if there is nothing to time. */
static span *open_span(td_lane *lane, const char *prefix, const char *name, int64_t items)
{
    if (!profiler.is_on || items == 0)
        return NULL;
    span *self = must_allocate(1, sizeof *self);
    self->lane = lane;
    self->entry = entry_named(prefix, name);
    self->entry->calls++;
    self->start = profiler.real->mark ? profiler.real->mark(lane) : NULL;
    self->start_ms = now_ms();
    return self;
}

static void close_span(span *self)
{
    if (self && profiler.real->mark) {
        self->end = profiler.real->mark(self->lane);
        SLIST_INSERT_HEAD(&profiler.unread, self, link);
    } else if (self) {
        self->entry->ms += now_ms() - self->start_ms;
        free(self);
    }
}

#define KERNEL_NAME(name, ...) #name,

static void launch(td_lane *lane, td_kernel kernel, const void *args, int64_t count)
{
    static const char *const names[] = {TD_KERNELS(KERNEL_NAME, KERNEL_NAME)};
    profiler.last_kernel = names[kernel];
    span *timed = open_span(lane, "", names[kernel], count);
    profiler.real->launch(lane, kernel, args, count);
    close_span(timed);
}

static void scan(td_lane *lane, int32_t *values, int32_t count)
{
    span *timed = open_span(lane, "scan after ", profiler.last_kernel, count);
    profiler.real->scan(lane, values, count);
    close_span(timed);
}

static void group(td_lane *lane, const int32_t *keys, int32_t count, int32_t key_count, int32_t *offsets,
                  int32_t *order)
{
    span *timed = open_span(lane, "sort after ", profiler.last_kernel, count);
    profiler.real->group(lane, keys, count, key_count, offsets, order);
    close_span(timed);
}

static void sort(td_lane *lane, const td_sort_args *args)
{
    span *timed = open_span(lane, "sort after ", profiler.last_kernel, args->rows);
    profiler.real->sort(lane, args);
    close_span(timed);
}

static void reset(td_lane *lane)
{
    profiler.last_kernel = "the upload";
    profiler.real->reset(lane);
}

static td_code stage_load(td_device *device, const td_stage *stage, void **loaded, td_error *error)
{
    TD_TRY(profiler.real->stage_load(device, stage, loaded, error));
    named_stage *self = must_allocate(1, sizeof *self);
    self->loaded = *loaded;
    snprintf(self->name, sizeof self->name, "%d", stage->layers[0].depth);
    for (int i = 0; i < stage->layer_count; i++) {
        const size_t length = strlen(self->name);
        snprintf(self->name + length, sizeof self->name - length, "-%d", stage->layers[i].width);
    }
    LIST_INSERT_HEAD(&profiler.stages, self, link);
    return TD_OK;
}

static named_stage *find_stage(const void *loaded)
{
    named_stage *found = LIST_FIRST(&profiler.stages);
    while (found->loaded != loaded)
        found = LIST_NEXT(found, link);
    return found;
}

static void stage_free(td_device *device, void *loaded)
{
    if (!loaded)
        return;
    named_stage *self = find_stage(loaded);
    LIST_REMOVE(self, link);
    free(self);
    profiler.real->stage_free(device, loaded);
}

static void stage_run(td_lane *lane, const void *loaded, const td_stage_args *args)
{
    span *timed = open_span(lane, "stage ", find_stage(loaded)->name, args->rows);
    profiler.real->stage_run(lane, loaded, args);
    close_span(timed);
}

static void stage_project(td_lane *lane, const void *loaded, const td_stage_args *args,
                          const td_projections *projections)
{
    span *timed = open_span(lane, "projecting stage ", find_stage(loaded)->name, args->rows);
    profiler.real->stage_project(lane, loaded, args, projections);
    close_span(timed);
}

void attach_profiler(td_device *device)
{
    profiler.real = device->ops;
    td_device_ops *ops = &profiler.ops;
    *ops = *device->ops;
    ops->reset = reset;
    ops->launch = launch;
    ops->scan = scan;
    ops->group = group;
    ops->sort = sort;
    ops->stage_load = stage_load;
    ops->stage_free = stage_free;
    ops->stage_run = stage_run;
    ops->stage_project = ops->stage_project ? stage_project : NULL;
    device->ops = ops;
}

bool has_profiler(const td_device *device)
{
    return device->ops == &profiler.ops;
}

void begin_profile(void)
{
    profiler.is_on = true;
    profiler.last_kernel = "the upload";
    profiler.result.count = 0;
}

static int slowest_first(const void *a, const void *b)
{
    const double first = ((const profile_entry *)a)->ms, second = ((const profile_entry *)b)->ms;
    return (first < second) - (first > second);
}

const profile *end_profile(void)
{
    profiler.is_on = false;
    for (span *next; (next = SLIST_FIRST(&profiler.unread)); free(next)) {
        SLIST_REMOVE_HEAD(&profiler.unread, link);
        next->entry->ms += profiler.real->ms_between(next->lane, next->start, next->end);
        must(next->lane->error.code, &next->lane->error);
    }
    qsort(profiler.result.entries, (size_t)profiler.result.count, sizeof(profile_entry), slowest_first);
    return &profiler.result;
}
