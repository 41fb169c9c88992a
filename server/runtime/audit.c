#include "server/runtime/audit.h"

#include <string.h>

#include "src/core/model.h"

/* A canary costs two calls to the GPU, so a lane sends at most one in each CANARY_INTERVAL_US. Its host
 * buffer starts as UNFILLED, a byte that no canary has, which shows if the download never happened. */
enum { CANARY_INTERVAL_US = TD_US_PER_MS, CANARY_BYTES = 64, UNFILLED = 0xA5 };
/* The wait between a model's start-up checks is WORK_PER_CHECK times as long as one takes, so that they use
 * 0.5% of a lane; but it is kept between the two limits. */
enum {
    WORK_PER_CHECK = 200,
    LEAST_INTERVAL_US = 2 * TD_US_PER_S,
    LONGEST_INTERVAL_US = 60 * TD_US_PER_S,
};

static bool is_filled_with(const uint8_t canary[CANARY_BYTES], int byte)
{
    return canary[0] == byte && memcmp(canary, canary + 1, CANARY_BYTES - 1) == 0;
}

static td_code fail_canary(const td_device *device, td_error *error)
{
    return td_fail(error, TD_INTERNAL, "%s gives wrong answers: bytes that it was given came back changed",
                   device->name);
}

/* Queues a canary's round trip, which ends with the batch's first wait and so adds no wait. Returns the byte
 * that fills it. That is from 1 to 127, so it is never the 0x00 or 0xFF of a dead device, nor UNFILLED. */
static int send_canary(td_audit *audit, td_lane *lane, uint8_t canary[CANARY_BYTES])
{
    const int byte = 1 + (int)(audit->canaries++ % 127);
    lane->device->ops->download(lane, canary, td_filled(lane, byte, CANARY_BYTES), CANARY_BYTES);
    return byte;
}

void td_audit_postpone(td_served_model *served, size_t device, int64_t began_us)
{
    const int64_t now_us = td_now_us(), interval_us = WORK_PER_CHECK * (now_us - began_us);
    served->check_due_us[device] =
        now_us + TD_MIN(TD_MAX(interval_us, LEAST_INTERVAL_US), LONGEST_INTERVAL_US);
}

static void check_if_due(td_served_model *served, size_t device, td_lane *lane, td_run_report *report)
{
    const int64_t now_us = td_now_us();
    int64_t due_us = served->check_due_us[device];
    if (now_us < due_us || !atomic_compare_exchange_strong(&served->check_due_us[device], &due_us, TD_NEVER))
        return;
    td_error error;
    const td_code code = td_instance_check(served->instances[device], lane, &error);
    td_audit_postpone(served, device, now_us);
    if (code == TD_OK || code == TD_RESOURCE_EXHAUSTED)
        return;
    td_error_set(&report->fault, TD_INTERNAL, "%s no longer passes the start-up check of model '%s': %.300s",
                 lane->device->name, served->model->name, error.message);
    report->is_wrong = true;
}

td_run_report td_audit_run(td_audit *audit, td_served_model *served, size_t device, td_lane *lane,
                           td_event *const *events, size_t count)
{
    if (lane->device->is_cpu || !served->model->kind->sample) /* a kind with no sample computes on the host */
        return td_instance_run(served->instances[device], lane, events, count);

    uint8_t canary[CANARY_BYTES];
    int byte = UNFILLED;
    memset(canary, UNFILLED, sizeof canary);
    if (td_now_us() >= audit->canary_due_us) {
        audit->canary_due_us = td_now_us() + CANARY_INTERVAL_US;
        byte = send_canary(audit, lane, canary);
    }
    td_run_report report = td_instance_run(served->instances[device], lane, events, count);
    report.is_wrong = !is_filled_with(canary, byte) && !is_filled_with(canary, UNFILLED);
    if (report.is_wrong)
        fail_canary(lane->device, &report.fault);
    else if (report.fault.code == TD_OK && !report.ran_short)
        check_if_due(served, device, lane, &report);
    return report;
}

td_code td_audit_idle(td_device *device, td_error *error)
{
    uint8_t canary[CANARY_BYTES];
    void *kept = NULL;
    TD_TRY(device->ops->keep(device, memset(canary, 1, sizeof canary), sizeof canary, &kept, error));
    const td_code code =
        device->ops->recall(device, memset(canary, UNFILLED, sizeof canary), kept, sizeof canary, error);
    device->ops->discard(device, kept);
    return code != TD_OK || is_filled_with(canary, 1) ? code : fail_canary(device, error);
}
