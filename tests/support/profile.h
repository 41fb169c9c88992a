/* Times each kernel, scan, sort and network stage that a device runs: on a GPU with its own events, and on a
 * CPU with the clock. */
#ifndef TD_TESTS_SUPPORT_PROFILE_H
#define TD_TESTS_SUPPORT_PROFILE_H

#include "src/device/device.h"

enum { MAX_PROFILE_ENTRIES = 256, PROFILE_NAME_BYTES = 64 };

typedef struct {
    /* A kernel's own; "scan after KERNEL", "sort after KERNEL"; or "stage" and the widths of its layers. */
    char name[PROFILE_NAME_BYTES];
    int calls;
    double ms;
} profile_entry;

typedef struct {
    profile_entry entries[MAX_PROFILE_ENTRIES]; /* the slowest first */
    int count;
} profile;

double now_ms(void);

/* Call this before models are placed, on one device at a time. One thread may then use it. */
void attach_profiler(td_device *device);
bool has_profiler(const td_device *device);

/* Only the work between these two is timed. The result lasts until the next profile begins. */
void begin_profile(void);
const profile *end_profile(void);

#endif
