/* Catches a GPU that gives wrong answers and reports no error, before they are sent. */
#ifndef TD_SERVER_RUNTIME_AUDIT_H
#define TD_SERVER_RUNTIME_AUDIT_H

#include "server/runtime/catalog.h"

/* One lane's. Start from zeros. */
typedef struct {
    int64_t token_due_us;
    unsigned tokens;
} td_audit;

/* As td_instance_run, on the model's instance for that device. A GPU must also return a token with the batch,
 * and now and then repeat its answer to the start-up event. If it does not, the report `is_wrong`. */
td_run_report td_audit_run(td_audit *audit, td_served *served, size_t device, td_lane *lane,
                           td_event *const *events, size_t count);
/* Notes that the start-up event has been checked, from `began_us` until now. */
void td_audit_postpone(td_served *served, size_t device, int64_t began_us);
/* For a device with no batch. Fails with TD_INTERNAL if it has failed, or cannot return a token. */
td_code td_audit_idle(td_device *device, td_error *error);

#endif
