#include "server/runtime/audit.h"

#include <string.h>

#include "src/core/kind.h"

/* A token costs two calls, so batches that come faster than this share one. */
enum { TOKEN_INTERVAL_US = TD_US_PER_MS, TOKEN_BYTES = 64, UNFILLED = 0xA5 };
enum {
    WORK_PER_CHECK = 200, /* so that a model's checks take 0.5% of a lane's time */
    LEAST_INTERVAL_US = 2 * TD_US_PER_S,
    LONGEST_INTERVAL_US = 60 * TD_US_PER_S,
};

static bool is_filled_with(const uint8_t token[TOKEN_BYTES], int byte)
{
    return token[0] == byte && memcmp(token, token + 1, TOKEN_BYTES - 1) == 0;
}

static td_code fail_token(const td_device *device, td_error *error)
{
    return td_fail(error, TD_INTERNAL, "%s gives wrong answers: bytes that it was given came back changed",
                   device->name);
}

/* It comes back at the batch's first wait, so it adds none. Returns its byte, which no dead memory holds. */
static int send_token(td_audit *audit, td_lane *lane, uint8_t token[TOKEN_BYTES])
{
    const int byte = 1 + (int)(audit->tokens++ % 127);
    lane->device->ops->download(lane, token, td_filled(lane, byte, TOKEN_BYTES), TOKEN_BYTES);
    return byte;
}

void td_audit_postpone(td_served *served, size_t device, int64_t began_us)
{
    const int64_t now_us = td_now_us(), interval_us = WORK_PER_CHECK * (now_us - began_us);
    served->check_due_us[device] =
        now_us + TD_MIN(TD_MAX(interval_us, LEAST_INTERVAL_US), LONGEST_INTERVAL_US);
}

static void check_if_due(td_served *served, size_t device, td_lane *lane, td_run_report *report)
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

td_run_report td_audit_run(td_audit *audit, td_served *served, size_t device, td_lane *lane,
                           td_event *const *events, size_t count)
{
    if (lane->device->is_cpu || !served->model->kind->sample) /* such a kind does not use the device */
        return td_instance_run(served->instances[device], lane, events, count);

    uint8_t token[TOKEN_BYTES];
    int byte = UNFILLED;
    memset(token, UNFILLED, sizeof token);
    if (td_now_us() >= audit->token_due_us) {
        audit->token_due_us = td_now_us() + TOKEN_INTERVAL_US;
        byte = send_token(audit, lane, token);
    }
    td_run_report report = td_instance_run(served->instances[device], lane, events, count);
    report.is_wrong = !is_filled_with(token, byte) && !is_filled_with(token, UNFILLED);
    if (report.is_wrong)
        fail_token(lane->device, &report.fault);
    else if (report.fault.code == TD_OK && !report.ran_short)
        check_if_due(served, device, lane, &report);
    return report;
}

td_code td_audit_idle(td_device *device, td_error *error)
{
    uint8_t token[TOKEN_BYTES];
    void *kept = NULL;
    TD_TRY(device->ops->keep(device, memset(token, 1, sizeof token), sizeof token, &kept, error));
    const td_code code =
        device->ops->recall(device, memset(token, UNFILLED, sizeof token), kept, sizeof token, error);
    device->ops->discard(device, kept);
    return code != TD_OK || is_filled_with(token, 1) ? code : fail_token(device, error);
}
