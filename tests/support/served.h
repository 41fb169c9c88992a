/* A model that is ready to run in this process, for tests and benchmarks. Any failure ends the program. */
#ifndef TD_TESTS_SUPPORT_SERVED_H
#define TD_TESTS_SUPPORT_SERVED_H

#include "src/core/instance.h"

typedef struct {
    td_model *model;
    td_instance *instance;
    td_lane *lane;
} served;

void must(td_code code, const td_error *error);
void *must_allocate(size_t count, size_t size);

served serve_folder(const char *models_dir, const char *name, td_device *device);
void append_to_file(const char *folder, const char *name, const void *bytes, size_t size);
/* Writes `settings` as a model.json, beside a file named "weights" if there are any. Takes the reference. */
void write_model(const char *folder, json_t *settings, const void *weights, size_t weight_bytes);
/* Serves that from a temporary folder. */
served serve_settings(json_t *settings, const void *weights, size_t weight_bytes, td_device *device);
void unserve(served *model);

/* Checks the events, and runs those that pass as one batch. */
void run_batch(const served *model, td_event *events, size_t count);
/* An event that must succeed. The caller releases it. */
td_event run_one(const served *model, const td_tensor *inputs, size_t input_count);

bool same_outputs(const td_event *a, const td_event *b);

/* Makes the allocation after this many fail, in any lane of the device. The second call ends that, and says
 * whether one did fail. */
void plan_allocation_failure(td_device *device, int allocations);
bool end_allocation_failure(td_device *device);

/* Runs an event with each of its lane's allocations failing in turn. It must be refused each time, and then
 * be answered as before. Returns the number of allocations. */
int fail_each_allocation(const served *model, const td_tensor *inputs, size_t input_count);

#endif
