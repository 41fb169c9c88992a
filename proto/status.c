#include "proto/status.h"

#include <stddef.h>

typedef struct {
    td_code code;
    unsigned http;
    const char *name;
} status;

/* Look-ups in either direction take the first row that matches. The 502 and 429 come only from proxies. The
 * last row stands for any other code. */
static const status statuses[] = {
    {TD_INVALID_ARGUMENT, 400, "invalid_argument"},
    {TD_FAILED_PRECONDITION, 400, "failed_precondition"},
    {TD_UNAUTHENTICATED, 401, "unauthenticated"},
    {TD_NOT_FOUND, 404, "not_found"},
    {TD_RESOURCE_EXHAUSTED, 413, "resource_exhausted"},
    {TD_CANCELLED, 499, "canceled"},
    {TD_INTERNAL, 500, "internal"},
    {TD_UNIMPLEMENTED, 501, "unimplemented"},
    {TD_UNAVAILABLE, 503, "unavailable"},
    {TD_UNAVAILABLE, 502, "unavailable"},
    {TD_UNAVAILABLE, 429, "unavailable"},
    {TD_DEADLINE_EXCEEDED, 504, "deadline_exceeded"},
    {TD_UNKNOWN, 500, "unknown"},
};

static const status *find(long code)
{
    size_t i = 0;
    while (i + 1 < TD_COUNT(statuses) && statuses[i].code != code)
        i++;
    return &statuses[i];
}

const char *td_status_name(td_code code)
{
    return find(code)->name;
}

unsigned td_status_to_http(td_code code)
{
    return find(code)->http;
}

td_code td_status_of_failure(long grpc_status, long http_status)
{
    if (find(grpc_status)->code == grpc_status)
        return (td_code)grpc_status;
    for (size_t i = 0; i < TD_COUNT(statuses); i++)
        if (statuses[i].http == http_status)
            return statuses[i].code;
    return TD_UNKNOWN;
}
