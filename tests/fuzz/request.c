#include "tests/fuzz/request.h"

#include <assert.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "server/http/exchange.h"

static td_traffic traffic;
static td_service service = {.traffic = &traffic};
static sem_t done;

static void on_queued(td_job *job)
{
    (void)job;
}

static void on_done(td_job *job)
{
    (void)job;
    sem_post(&done);
}

const td_service *fuzz_service(void)
{
    if (service.options)
        return &service;
    static td_options options;
    static const td_repository_handlers none;
    char *arguments[] = {"trackd", "--device=cpu", "--threads=1", "--models", getenv("TRACKD_FUZZ_MODELS"),
                         NULL};
    td_error error = {0};
    td_code code = td_options_read(arguments[4] ? 5 : 4, arguments, &options, &error);
    options.max_request_mib = options.max_json_mib = options.max_decoded_mib = options.max_inflated_mib = 1;
    options.max_streams = 4;
    service.options = &options;
    if (code != TD_OK || td_repository_open(&options, &none, &service.repository, &error) != TD_OK ||
        td_metrics_create(&service.metrics, &error) != TD_OK ||
        td_connections_create(service.queue = td_repository_queue(service.repository), 1, &options,
                              &service.connections, &error) != TD_OK) {
        fprintf(stderr, "TRACKD_FUZZ_MODELS: %s\n", error.message);
        abort();
    }
    sem_init(&done, 0, 0);
    return &service;
}

void fuzz_check_at_rest(void)
{
    td_queue_state state;
    td_queue_observe(service.queue, &state);
    assert(state.reserved_bytes == 0);
    assert(traffic.open == 0 && traffic.accepted == 0 && traffic.multiplexed == 0);
}

static void read_head(char *head, const char *content_type, td_headers *headers)
{
    *headers = (td_headers){"POST", strsep(&head, "\n"), "127.0.0.1"};
    td_headers_add(headers, "Content-Type", content_type);
    while (head) {
        char *value = strsep(&head, "\n");
        const char *name = strsep(&value, ":");
        if (value)
            td_headers_add(headers, name, value + strspn(value, " "));
    }
}

static void check_answer(const td_exchange *exchange)
{
    const td_call *call = &exchange->call;
    fuzz_checked(exchange->error.code, &exchange->error);
    assert(exchange->error.code != TD_INTERNAL && exchange->error.code != TD_UNKNOWN);
    if (strcmp(call->content_type, "application/json") != 0 && call->json_bytes < 0)
        return;
    const size_t size = call->json_bytes < 0 ? call->reply.size : (size_t)call->json_bytes;
    json_t *parsed = json_loadb((const char *)call->reply.bytes, size, 0, NULL);
    assert(parsed);
    json_decref(parsed);
}

void fuzz_request(const uint8_t *data, size_t size, const char *content_type)
{
    const char *text = (const char *)data, *gap = memmem(text, size, "\n\n", 2);
    if (!gap)
        return;
    char *head = strndup(text, (size_t)(gap - text));
    td_exchange exchange = {.call.job = {.on_queued = on_queued, .on_done = on_done}};
    read_head(head, content_type, &exchange.headers);

    bool going = td_exchange_begin(&exchange, fuzz_service(), true);
    size_t step = 1 + size % 7; /* parts that double, from a few bytes */
    for (const char *at = gap + 2; going && at < text + size; at += step, step *= 2) {
        step = TD_MIN(step, (size_t)(text + size - at));
        going = td_exchange_receive(&exchange, at, step);
    }
    if (going && td_exchange_submit(&exchange))
        while (sem_wait(&done) != 0)
            ;
    const bool answered = td_exchange_answer(&exchange);
    assert(answered);
    check_answer(&exchange);
    td_exchange_end(&exchange);
    free(head);
    fuzz_check_at_rest();
}
