#include "server/http/request_log.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>

#include "proto/status.h"
#include "proto/text.h"
#include "server/telemetry/log.h"

enum { FAILURES_PER_SECOND = 20 }; /* under overload, logging each refusal would cost more than making it */

static bool is_within_rate(void)
{
    static _Atomic int64_t second, logged;
    const int64_t now = td_now_us() / TD_US_PER_S;
    if (atomic_exchange(&second, now) != now)
        logged = 0;
    return ++logged <= FAILURES_PER_SECOND;
}

static void choose_id(const td_call *call, const td_headers *headers, td_request_id *id)
{
    static _Atomic uint64_t serial;
    const char *given = call->request.id;
    if (!given || !*given)
        given = headers->values[TD_REQUEST_ID];
    if (given && *given)
        snprintf(id->text, sizeof id->text, "%s", given);
    else
        snprintf(id->text, sizeof id->text, "trackd-%" PRIu64, ++serial);
    td_text_clean(id->text);
}

static json_t *clean_string(const char *text)
{
    char clean[sizeof((td_error){0}.message)];
    snprintf(clean, sizeof clean, "%s", text);
    td_text_clean(clean);
    return json_string(clean);
}

void td_log_request(td_call *call, const td_headers *headers, const td_error *error, int64_t elapsed_us,
                    td_request_id *id)
{
    const td_code code = error->code;
    const bool wanted = call->service->options->log_requests && call->method == TD_MODEL_INFER;
    if (code == TD_OK && !wanted)
        return;
    choose_id(call, headers, id);
    const bool is_readiness_check = call->method == TD_SERVER_READY;
    if (!wanted && code != TD_INTERNAL && (is_readiness_check || !is_within_rate()))
        return;

    json_t *fields =
        json_pack("{ss so ss ss sI}", "id", id->text, "client", clean_string(td_headers_client(headers)),
                  "model", td_call_model_name(call), "status", code == TD_OK ? "ok" : td_status_name(code),
                  "total_us", (json_int_t)elapsed_us);
    const td_job *job = &call->job;
    if (job->device) {
        json_object_set_new(fields, "queue_us", json_integer(job->started_us - job->queued_us));
        json_object_set_new(fields, "compute_us", json_integer(job->finished_us - job->started_us));
        json_object_set_new(fields, "batch_size", json_integer((json_int_t)job->batch_size));
        json_object_set_new(fields, "device", json_string(job->device));
    }
    if (code != TD_OK)
        json_object_set_new(fields, "error", clean_string(error->message));
    td_log_with(fields, "request");
}
