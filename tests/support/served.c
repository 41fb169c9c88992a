#include "tests/support/served.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void require(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "failed: %s\n", what);
    exit(EXIT_FAILURE);
}

void must(td_code code, const td_error *error)
{
    require(code == TD_OK, error->message);
}

void *must_allocate(size_t count, size_t size)
{
    void *memory = calloc(TD_MAX(count, 1), size);
    require(memory != NULL, "out of memory");
    return memory;
}

served serve_folder(const char *models_dir, const char *name, td_device *device)
{
    served model = {0};
    td_error error;
    must(td_model_load(models_dir, name, &model.model, &error), &error);
    must(td_instance_create(model.model, device, &model.instance, &error), &error);
    must(td_lane_open(device, &model.lane, &error), &error);
    return model;
}

void append_to_file(const char *folder, const char *name, const void *bytes, size_t size)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "ab");
    require(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0, path);
}

void write_model(const char *folder, json_t *settings, const void *weights, size_t weight_bytes)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/model.json", folder);
    require(json_dump_file(settings, path, 0) == 0, path);
    json_decref(settings);
    if (weights)
        append_to_file(folder, "weights", weights, weight_bytes);
}

served serve_settings(json_t *settings, const void *weights, size_t weight_bytes, td_device *device)
{
    char folder[] = "/tmp/trackd-XXXXXX", settings_path[PATH_MAX], weights_path[PATH_MAX];
    require(mkdtemp(folder) != NULL, "making a temporary folder");
    snprintf(settings_path, sizeof settings_path, "%s/model.json", folder);
    snprintf(weights_path, sizeof weights_path, "%s/weights", folder);
    write_model(folder, settings, weights, weight_bytes);
    const served model = serve_folder(folder, ".", device);
    unlink(settings_path);
    unlink(weights_path);
    rmdir(folder);
    return model;
}

void unserve(served *model)
{
    td_lane_close(model->lane);
    td_instance_free(model->instance);
    td_model_free(model->model);
}

void run_batch(const served *model, td_event *events, size_t count)
{
    td_event **batch = must_allocate(count, sizeof(void *));
    size_t checked = 0;
    for (size_t i = 0; i < count; i++)
        if (td_model_check(model->model, &events[i]) == TD_OK)
            batch[checked++] = &events[i];
    td_instance_run(model->instance, model->lane, batch, checked);
    free(batch);
}

td_event run_one(const served *model, const td_tensor *inputs, size_t input_count)
{
    td_event event = {.inputs = inputs, .input_count = input_count};
    run_batch(model, &event, 1);
    must(event.error.code, &event.error);
    return event;
}

bool same_outputs(const td_event *a, const td_event *b)
{
    bool same = a->output_count == b->output_count;
    for (size_t i = 0; same && i < a->output_count; i++)
        same = td_tensor_bytes(&a->outputs[i]) == td_tensor_bytes(&b->outputs[i]) &&
               memcmp(a->outputs[i].data, b->outputs[i].data, td_tensor_bytes(&a->outputs[i])) == 0;
    return same;
}

static const td_device_ops *real_ops;
static int allocations_left;

static td_lane *count_allocation(td_lane *lane)
{
    if (allocations_left-- == 0)
        td_error_set(&lane->error, TD_RESOURCE_EXHAUSTED, "planned failure");
    return lane;
}

static void *failing_scratch(td_lane *lane, size_t bytes)
{
    return real_ops->scratch(count_allocation(lane), bytes);
}

static void *failing_host_scratch(td_lane *lane, size_t bytes)
{
    return real_ops->host_scratch(count_allocation(lane), bytes);
}

void plan_allocation_failure(td_device *device, int allocations)
{
    static td_device_ops failing;
    failing = *(real_ops = device->ops);
    failing.scratch = failing_scratch;
    failing.host_scratch = failing_host_scratch;
    device->ops = &failing;
    allocations_left = allocations;
}

bool end_allocation_failure(td_device *device)
{
    device->ops = real_ops;
    return allocations_left < 0;
}

int fail_each_allocation(const served *model, const td_tensor *inputs, size_t input_count)
{
    td_event expected = run_one(model, inputs, input_count), event = {inputs, input_count};
    td_device *device = model->lane->device;
    int allocations = 0;
    for (;; allocations++) {
        plan_allocation_failure(device, allocations);
        run_batch(model, &event, 1);
        if (!end_allocation_failure(device))
            break;
        require(event.error.code == TD_RESOURCE_EXHAUSTED && event.output_count == 0, "a clean refusal");
    }
    require(same_outputs(&event, &expected), "the same answer after failures");
    td_event_release(&event);
    td_event_release(&expected);
    return allocations;
}
