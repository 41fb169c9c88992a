/* The inside of a trackd_engine: a device, and lanes that callers borrow. */
#ifndef TD_SRC_CORE_API_ENGINE_H
#define TD_SRC_CORE_API_ENGINE_H

#include "src/core/api/host_state.h"
#include "src/core/api/trackd-engine.h"
#include "src/core/instance.h"

td_device *td_engine_device(const trackd_engine *engine);

/* td_host_state_set_aside, for a call that uses this engine's device. */
td_host_state td_engine_set_host_aside(const trackd_engine *engine);

/* As td_instance_create, on the engine's device. If the model does not fit, this waits for the running
 * events, frees the lanes' scratch memory and tries again. */
td_code td_engine_place(trackd_engine *engine, const td_model *model, td_instance **instance,
                        td_error *error);

/* As td_instance_run, on a borrowed lane. An event that lacks memory is run again with the device to itself.
 * Once a GPU has failed, so does every event. */
void td_engine_run(trackd_engine *engine, const td_instance *instance, td_event *const *events, size_t count);

#endif
