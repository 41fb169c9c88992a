#include "src/core/api/engine.h"

#include <pthread.h>
#include <stdlib.h>

#include "common/array.h"
#include "common/public.h"
#include "src/core/api/host_state.h"
#include "src/device/open.h"

struct trackd_engine {
    td_devices devices; /* there is only one */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    td_lane **idle_lanes; /* a stack, so that few callers keep few lanes' memory in use */
    int idle_count, busy_count;
    int loners;     /* callers that have the device to themselves, or wait to */
    td_error fault; /* of a GPU, which cannot be trusted afterwards */
};

td_device *td_engine_device(const trackd_engine *engine)
{
    return engine->devices.devices[0];
}

static td_code open_engine(trackd_engine *engine, const char *choice, int threads, td_error *error)
{
    enum { MOST_THREADS = 1024 };
    if (threads < 0 || threads > MOST_THREADS)
        return td_fail(error, TD_INVALID_ARGUMENT, "the threads must be 0 to %d", MOST_THREADS);
    TD_TRY(td_devices_open_first(choice ? choice : "auto", threads, &engine->devices, error));
    td_device *device = td_engine_device(engine);
    device->memory.limit = device->is_cpu ? device->memory_bytes / 2 : 0; /* a GPU refuses in time */
    engine->idle_lanes = td_new_array(device->lanes, sizeof(td_lane *));
    return engine->idle_lanes ? TD_OK : td_fail_memory(error);
}

trackd_status trackd_engine_new(const char *device, int threads, trackd_engine **engine, trackd_fault *fault)
{
    td_error error;
    *engine = malloc(sizeof **engine);
    if (*engine)
        **engine = (trackd_engine){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    const td_host_state host = td_host_state_set_aside();
    const td_code code = *engine ? open_engine(*engine, device, threads, &error) : td_fail_memory(&error);
    td_host_state_restore(&host);
    if (code != TD_OK) {
        trackd_engine_free(*engine);
        *engine = NULL;
    }
    return td_fault_to_public(code, &error, fault);
}

static void close_idle_lanes(trackd_engine *engine)
{
    while (engine->idle_count > 0)
        td_lane_close(engine->idle_lanes[--engine->idle_count]);
}

void trackd_engine_free(trackd_engine *engine)
{
    if (!engine)
        return;
    close_idle_lanes(engine);
    free(engine->idle_lanes);
    td_devices_close(&engine->devices);
    free(engine);
}

const char *trackd_engine_device(const trackd_engine *engine)
{
    return td_engine_device(engine)->name;
}

/* Waits for a turn on the device. Returns an idle lane; or NULL, and the caller may open one. */
static td_lane *enter(trackd_engine *engine, bool alone, td_error *fault)
{
    pthread_mutex_lock(&engine->lock);
    engine->loners += alone;
    while (alone ? engine->busy_count > 0
                 : engine->loners > 0 || engine->busy_count == td_engine_device(engine)->lanes)
        pthread_cond_wait(&engine->changed, &engine->lock);
    engine->busy_count++;
    if (alone) /* it needs their memory */
        close_idle_lanes(engine);
    td_lane *lane = engine->idle_count > 0 ? engine->idle_lanes[--engine->idle_count] : NULL;
    *fault = engine->fault;
    pthread_mutex_unlock(&engine->lock);
    return lane;
}

/* `lane` may be NULL, and so may `fault`. */
static void leave(trackd_engine *engine, bool alone, td_lane *lane, const td_error *fault)
{
    pthread_mutex_lock(&engine->lock);
    if (lane)
        engine->idle_lanes[engine->idle_count++] = lane;
    if (fault && fault->code != TD_OK)
        engine->fault = *fault;
    engine->busy_count--;
    engine->loners -= alone;
    pthread_cond_broadcast(&engine->changed);
    pthread_mutex_unlock(&engine->lock);
}

static td_code place_in_turn(trackd_engine *engine, const td_model *model, bool alone, td_instance **instance,
                             td_error *error)
{
    td_lane *unused = enter(engine, alone, error);
    const td_code code =
        error->code ? error->code : td_instance_create(model, td_engine_device(engine), instance, error);
    leave(engine, alone, unused, NULL);
    return code;
}

td_code td_engine_place(trackd_engine *engine, const td_model *model, td_instance **instance, td_error *error)
{
    const td_code code = place_in_turn(engine, model, false, instance, error);
    return code == TD_RESOURCE_EXHAUSTED ? place_in_turn(engine, model, true, instance, error) : code;
}

/* A caller that is alone has no budget: only the machine's memory limits it. */
static void run_in_turn(trackd_engine *engine, const td_instance *instance, td_event *const *events,
                        size_t count, bool alone)
{
    td_device *device = td_engine_device(engine);
    td_error error;
    td_lane *lane = enter(engine, alone, &error);
    if (!lane && error.code == TD_OK)
        td_lane_open(device, &lane, &error);
    const size_t budget = device->memory.limit;
    if (alone)
        device->memory.limit = 0;
    td_run_report report = {0};
    if (error.code == TD_OK)
        report = td_instance_run(instance, lane, events, count);
    for (size_t i = 0; error.code != TD_OK && i < count; i++)
        events[i]->error = error;
    if (alone) {
        td_lane_close(lane); /* which may hold more than the budget */
        lane = NULL;
        device->memory.limit = budget;
    }
    leave(engine, alone, lane, &report.fault);
}

void td_engine_run(trackd_engine *engine, const td_instance *instance, td_event *const *events, size_t count)
{
    run_in_turn(engine, instance, events, count, false);
    for (size_t i = 0; i < count; i++)
        if (events[i]->error.code == TD_RESOURCE_EXHAUSTED && events[i]->demand > 0)
            run_in_turn(engine, instance, &events[i], 1, true);
}
