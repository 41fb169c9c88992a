#include "server/runtime/fleet.h"

#include <stdlib.h>
#include <string.h>

#include "server/runtime/audit.h"
#include "server/telemetry/log.h"
#include "server/timeouts.h"

/* Loading a model may take this many times device_timeout_ms, as a GPU's first launch may compile the
 * kernels. */
enum { LOADING_TIMEOUTS = 10 };

/* The arguments and results of a call to a device, which run_task makes under a timeout. */
typedef struct {
    td_device *device;
    td_shared_lane *lanes;
    const td_model *model;
    td_instance *instance;
    td_slab *slab;
    td_code code;
    td_error error;
} device_task;

static device_task task_for(const td_fleet *fleet, size_t device)
{
    return (device_task){fleet->devices.devices[device], fleet->lanes[device]};
}

static td_code run_task(int64_t timeout_us, void *(*function)(void *), device_task *self, td_error *error)
{
    if (self->device->is_cpu)
        function(self);
    else if (td_run_with_timeout(function, self, sizeof *self, timeout_us, error) != TD_OK)
        return td_error_context(error, "%s", self->device->name);
    if (self->code != TD_OK)
        *error = self->error;
    return self->code;
}

static void *probe(void *argument)
{
    device_task *self = argument;
    self->code = td_audit_idle(self->device, &self->error);
    return NULL;
}

td_code td_fleet_probe(const td_fleet *fleet, size_t device, int64_t timeout_us, td_error *error)
{
    device_task self = task_for(fleet, device);
    return run_task(timeout_us, probe, &self, error);
}

static void *place(void *argument)
{
    device_task *self = argument;
    self->code = td_instance_create(self->model, self->device, &self->instance, &self->error);
    if (self->code != TD_RESOURCE_EXHAUSTED || !self->lanes)
        return NULL;
    for (int i = 0; i < self->device->lanes; i++) {
        pthread_mutex_lock(&self->lanes[i].in_use);
        self->device->ops->trim(self->lanes[i].lane);
    }
    self->code = td_instance_create(self->model, self->device, &self->instance, &self->error);
    for (int i = 0; i < self->device->lanes; i++)
        pthread_mutex_unlock(&self->lanes[i].in_use);
    return NULL;
}

td_code td_fleet_place(const td_fleet *fleet, size_t device, td_served_model *served, td_error *error)
{
    device_task self = task_for(fleet, device);
    self.model = served->model;
    const int64_t began_us = td_now_us();
    const td_code code = run_task(fleet->loading_timeout_us, place, &self, error);
    td_audit_postpone(served, device, began_us);
    served->instances[device] = self.instance;
    served->kept_for_ever = served->kept_for_ever || code == TD_DEADLINE_EXCEEDED;
    return code;
}

static void *evict(void *argument)
{
    td_instance_free(((device_task *)argument)->instance);
    return NULL;
}

td_code td_fleet_evict(const td_fleet *fleet, size_t device, td_served_model *served, td_error *error)
{
    device_task self = task_for(fleet, device);
    self.instance = served->instances[device];
    const td_code code = self.instance ? run_task(fleet->loading_timeout_us, evict, &self, error) : TD_OK;
    if (code == TD_DEADLINE_EXCEEDED)
        served->kept_for_ever = true;
    else if (code != TD_OK) /* no thread could be started, so do it here with no timeout */
        evict(&self);
    served->instances[device] = NULL;
    return code;
}

void td_fleet_trim(const td_fleet *fleet, size_t device, bool wait)
{
    const td_device *trimmed = fleet->devices.devices[device];
    for (int i = 0; i < trimmed->lanes; i++) {
        td_shared_lane *shared = &fleet->lanes[device][i];
        if ((wait ? pthread_mutex_lock : pthread_mutex_trylock)(&shared->in_use) == 0) {
            trimmed->ops->trim(shared->lane);
            pthread_mutex_unlock(&shared->in_use);
        }
    }
}

static td_code open_lanes(td_fleet *fleet, size_t index, td_error *error)
{
    td_device *device = fleet->devices.devices[index];
    td_shared_lane *lanes = fleet->lanes[index] = calloc((size_t)device->lanes, sizeof *lanes);
    if (!lanes)
        return td_fail_memory(error);
    for (int i = 0; i < device->lanes; i++)
        pthread_mutex_init(&lanes[i].in_use, NULL);
    for (int i = 0; i < device->lanes; i++)
        TD_TRY(td_lane_open(device, &lanes[i].lane, error));
    return TD_OK;
}

static void close_last(td_fleet *fleet)
{
    const size_t index = --fleet->devices.count;
    td_device *device = fleet->devices.devices[index];
    for (int i = 0; fleet->lanes[index] && i < device->lanes; i++) {
        td_lane_close(fleet->lanes[index][i].lane);
        pthread_mutex_destroy(&fleet->lanes[index][i].in_use);
    }
    free(fleet->lanes[index]);
    fleet->lanes[index] = NULL;
    device->ops->close(device);
}

/* By default a GPU keeps a tenth of its memory for CUDA's own needs, and the host half for the queue and the
 * replies. */
static size_t budget_of(const td_device *device, const td_options *options)
{
    if (!device->is_cpu)
        return options->gpu_memory_mib ? TD_MIB(options->gpu_memory_mib) : device->memory_bytes / 10 * 9;
    const size_t wanted = TD_MIB(options->cpu_memory_mib);
    if (wanted > device->memory_bytes)
        td_log("passing over cpu_memory_mib, as this process may use only %zu MiB",
               device->memory_bytes >> 20);
    return wanted > 0 && wanted <= device->memory_bytes ? wanted : device->memory_bytes / 2;
}

/* Takes the device over, and closes it on failure. */
static td_code add_device(td_device *device, const td_options *options, td_catalog *catalog, td_fleet *fleet,
                          td_error *error)
{
    const size_t index = fleet->devices.count++;
    fleet->devices.devices[index] = device;
    device->memory.limit = budget_of(device, options);
    if (!device->is_cpu && options->gpu_lanes > 0)
        device->lanes = options->gpu_lanes;
    td_code code = TD_OK;
    for (size_t i = 0; code == TD_OK && i < catalog->model_count; i++)
        code = td_fleet_place(fleet, index, catalog->served[i], error);
    if (code == TD_OK)
        code = open_lanes(fleet, index, error);
    if (code == TD_OK) {
        td_log("using %s (%s), with a budget of %zu MiB", device->name, device->description,
               device->memory.limit >> 20);
    } else if (code == TD_DEADLINE_EXCEEDED) { /* the device has hung, and must not be touched again */
        for (size_t i = 0; i < catalog->model_count; i++)
            catalog->served[i]->instances[index] = NULL;
        fleet->devices.count--;
        td_error_context(error, "the start-up check hung");
    } else {
        td_error ignored;
        for (size_t i = 0; i < catalog->model_count; i++)
            td_fleet_evict(fleet, index, catalog->served[i], &ignored);
        close_last(fleet);
    }
    return code;
}

static void log_what_auto_found(const td_devices *found)
{
    const size_t gpus = found->count - found->devices[found->count - 1]->is_cpu;
    if (gpus == 0)
        td_log("device auto: chose the CPU, because %s", found->why_no_gpu.message);
    else
        td_log("device auto: found %zu GPU%s", gpus, gpus == 1 ? "" : "s");
    if (found->why_left_out.code != TD_OK)
        td_log("device auto: left out a GPU: %s", found->why_left_out.message);
}

static td_code add_devices(const char *choice, const td_options *options, td_catalog *catalog,
                           td_fleet *fleet, td_error *error)
{
    td_devices found;
    TD_TRY(td_devices_open(choice, options->threads, &found, error));
    const bool is_auto = strncmp(choice, "auto", strlen("auto")) == 0;
    if (is_auto)
        log_what_auto_found(&found);

    td_code code = TD_OK;
    for (size_t i = 0; i < found.count; i++) {
        td_device *device = found.devices[i];
        if (code != TD_OK) {
            device->ops->close(device);
            continue;
        }
        const bool optional = is_auto && !device->is_cpu;
        code = add_device(device, options, catalog, fleet, error);
        if (code != TD_OK && optional) {
            td_log("device auto: left out a GPU: %s", error->message);
            code = TD_OK;
        }
    }
    return code;
}

static void *pin(void *argument)
{
    device_task *self = argument;
    self->code = self->device->ops->pin(self->device, self->slab->base, self->slab->bytes, &self->error);
    return NULL;
}

/* Requests work without pinned memory, so a failure is only logged. The CPU, if it serves, is the last
 * device. */
static void pin_for_requests(const td_options *options, td_fleet *fleet)
{
    td_device **devices = fleet->devices.devices;
    const size_t gpus = fleet->devices.count - devices[fleet->devices.count - 1]->is_cpu;
    const size_t bytes = TD_MIN(gpus * TD_MIB(options->gpu_pinned_mib), TD_MIB(options->max_queue_mib));
    if (bytes == 0 || !devices[0]->ops->pin)
        return;
    device_task self = task_for(fleet, 0);
    td_slab *slab = self.slab = td_slab_create(bytes);
    td_error error;
    const td_code code =
        slab ? run_task(fleet->loading_timeout_us, pin, &self, &error) : td_fail_memory(&error);
    if (code != TD_OK) {
        td_log("requests will be copied once more, as %zu MiB could not be pinned (gpu_pinned_mib): %s",
               bytes >> 20, error.message);
        if (code != TD_DEADLINE_EXCEEDED) /* an abandoned thread may yet use the slab */
            td_slab_destroy(slab);
        return;
    }
    fleet->pinned = slab;
    for (size_t i = 0; i < gpus; i++) {
        devices[i]->pinned = slab->base;
        devices[i]->pinned_bytes = bytes;
    }
}

td_code td_fleet_open(const td_options *options, td_catalog *catalog, td_fleet *fleet, td_error *error)
{
    const int64_t timeout_us = (int64_t)options->device_timeout_ms * TD_US_PER_MS;
    *fleet = (td_fleet){.timeout_us = timeout_us, .loading_timeout_us = timeout_us * LOADING_TIMEOUTS};
    TD_TRY(add_devices(options->device, options, catalog, fleet, error));
    if (fleet->devices.count > 0) {
        pin_for_requests(options, fleet);
        return TD_OK;
    }
    td_log("device auto: chose the CPU, because no GPU passed its start-up check");
    return add_devices("cpu", options, catalog, fleet, error);
}

void td_fleet_close(td_fleet *fleet)
{
    if (fleet->pinned)
        fleet->devices.devices[0]->ops->unpin(fleet->devices.devices[0], fleet->pinned->base);
    td_slab_destroy(fleet->pinned);
    while (fleet->devices.count > 0)
        close_last(fleet);
}
