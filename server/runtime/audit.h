/* Checks that catch a GPU that gives wrong answers without reporting an error. One is a canary: a few known
 * bytes that the GPU must send back unchanged. The other repeats a model's start-up check, in which a sample
 * event must give the CPU's answer. */
#ifndef TD_SERVER_RUNTIME_AUDIT_H
#define TD_SERVER_RUNTIME_AUDIT_H

#include "server/runtime/catalog.h"

/* The state of the checks on one lane. It starts zeroed. */
typedef struct {
    int64_t canary_due_us; /* the first batch after this time carries a canary */
    unsigned canaries;     /* counts the canaries sent, so that each differs from the last */
} td_audit;

/* Runs a batch on a lane of the device of that index, as td_instance_run does. On a GPU it also makes the
 * checks that are due. If one fails, the report has a fault and `is_wrong`. */
td_run_report td_audit_run(td_audit *audit, td_served_model *served, size_t device, td_lane *lane,
                           td_event *const *events, size_t count);
/* Schedules a model's next start-up check on a device, after one that ran from `began_us` until now. The
 * longer a check takes, the less often it is made. */
void td_audit_postpone(td_served_model *served, size_t device, int64_t began_us);
/* Stores a canary on a device and reads it back, without using a lane. Fails with TD_INTERNAL if the device
 * has failed or the bytes have changed. */
td_code td_audit_idle(td_device *device, td_error *error);

#endif
