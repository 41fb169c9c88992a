#include "src/core/api/engine.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "common/array.h"
#include "common/gate.h"
#include "common/public.h"
#include "src/device/open.h"

struct trackd_engine {
    td_devices devices;   /* there is only one */
    td_gate turns;        /* admits a caller for each of the device's lanes */
    pthread_mutex_t lock; /* guards the rest */
    td_lane **idle_lanes; /* a stack, so that few callers keep few lanes' memory in use */
    int idle_count;
    td_error fault; /* of a GPU, which cannot be trusted afterwards */
};

td_device *td_engine_device(const trackd_engine *engine)
{
    return engine->devices.devices[0];
}

td_host_state td_engine_set_host_aside(const trackd_engine *engine)
{
    return td_host_state_set_aside(engine->devices.count > 0 && !td_engine_device(engine)->is_cpu);
}

static td_code open_engine(trackd_engine *engine, const char *choice, int threads, td_error *error)
{
    enum { MOST_THREADS = 1024 };
    if (threads < 0 || threads > MOST_THREADS)
        return td_fail(error, TD_INVALID_ARGUMENT, "the threads must be 0 to %d", MOST_THREADS);
    TD_TRY(td_devices_open_first(choice ? choice : "auto", threads, &engine->devices, error));
    td_device *device = td_engine_device(engine);
    device->memory.limit = device->is_cpu ? device->memory_bytes / 2 : 0; /* a GPU refuses in time */
    td_gate_init(&engine->turns, device->lanes);
    engine->idle_lanes = td_new_array(device->lanes, sizeof(td_lane *));
    return engine->idle_lanes ? TD_OK : td_fail_memory(error);
}

trackd_status trackd_engine_new(const char *device, int threads, trackd_engine **engine, trackd_fault *fault)
{
    td_error error;
    *engine = malloc(sizeof **engine);
    if (*engine)
        **engine = (trackd_engine){.lock = PTHREAD_MUTEX_INITIALIZER};
    const td_host_state host = td_host_state_set_aside(!device || strncmp(device, "cpu", 3) != 0);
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
    const td_host_state host = td_engine_set_host_aside(engine);
    close_idle_lanes(engine);
    free(engine->idle_lanes);
    td_devices_close(&engine->devices);
    td_host_state_restore(&host);
    free(engine);
}

const char *trackd_engine_device(const trackd_engine *engine)
{
    return td_engine_device(engine)->name;
}

/* A caller's time on the device. */
typedef struct {
    int limit;      /* for td_gate_leave */
    td_lane *lane;  /* an idle lane; or NULL, and the caller may open one. It is kept when the turn ends */
    td_error fault; /* the engine's; the caller may set it */
} turn;

static turn begin_turn(trackd_engine *engine, bool alone)
{
    turn begun = {td_gate_enter(&engine->turns, alone)};
    pthread_mutex_lock(&engine->lock);
    if (alone) /* it needs their memory */
        close_idle_lanes(engine);
    begun.lane = engine->idle_count > 0 ? engine->idle_lanes[--engine->idle_count] : NULL;
    begun.fault = engine->fault;
    pthread_mutex_unlock(&engine->lock);
    return begun;
}

static void end_turn(trackd_engine *engine, const turn *ended)
{
    pthread_mutex_lock(&engine->lock);
    if (ended->lane)
        engine->idle_lanes[engine->idle_count++] = ended->lane;
    if (ended->fault.code != TD_OK)
        engine->fault = ended->fault;
    pthread_mutex_unlock(&engine->lock);
    td_gate_leave(&engine->turns, ended->limit);
}

static td_code place_in_turn(trackd_engine *engine, const td_model *model, bool alone, td_instance **instance,
                             td_error *error)
{
    const turn own = begin_turn(engine, alone);
    *error = own.fault;
    const td_code code =
        error->code ? error->code : td_instance_create(model, td_engine_device(engine), instance, error);
    end_turn(engine, &own);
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
    turn own = begin_turn(engine, alone);
    td_error error = own.fault;
    if (!own.lane && error.code == TD_OK)
        td_lane_open(device, &own.lane, &error);
    const size_t budget = device->memory.limit;
    if (alone)
        device->memory.limit = 0;
    if (error.code == TD_OK)
        own.fault = td_instance_run(instance, own.lane, events, count).fault;
    for (size_t i = 0; error.code != TD_OK && i < count; i++) {
        events[i]->error = error;
        events[i]->demand = 1; /* if memory was too short even for a lane, they too are run again alone */
    }
    if (alone) {
        td_lane_close(own.lane); /* which may hold more than the budget */
        own.lane = NULL;
        device->memory.limit = budget;
    }
    end_turn(engine, &own);
}

void td_engine_run(trackd_engine *engine, const td_instance *instance, td_event *const *events, size_t count)
{
    run_in_turn(engine, instance, events, count, false);
    for (size_t i = 0; i < count; i++)
        if (events[i]->error.code == TD_RESOURCE_EXHAUSTED && events[i]->demand > 0)
            run_in_turn(engine, instance, &events[i], 1, true);
}
