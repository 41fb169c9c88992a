#include "server/http/headers.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>

#include "proto/clock.h"
#include "proto/wire.h"

static const char *const names[TD_HEADER_COUNT] = {
    [TD_AUTHORIZATION] = "Authorization",       [TD_CONNECT_TIMEOUT] = TD_WIRE_TIMEOUT_HEADER,
    [TD_CONTENT_ENCODING] = "Content-Encoding", [TD_CONTENT_LENGTH] = "Content-Length",
    [TD_CONTENT_TYPE] = "Content-Type",         [TD_EXPECT] = "Expect",
    [TD_FORWARDED_FOR] = "X-Forwarded-For",     [TD_GRPC_ENCODING] = "grpc-encoding",
    [TD_GRPC_TIMEOUT] = "grpc-timeout",         [TD_JSON_LENGTH] = TD_JSON_LENGTH_HEADER,
    [TD_REQUEST_ID] = TD_REQUEST_ID_HEADER,
};

/* If a header is repeated, the first counts, as in libmicrohttpd. X-Forwarded-For is the exception, since a
 * proxy adds its own line last. */
void td_headers_add(td_headers *headers, const char *name, const char *value)
{
    for (int i = 0; i < TD_HEADER_COUNT; i++)
        if (strcasecmp(name, names[i]) == 0 && (!headers->values[i] || i == TD_FORWARDED_FOR))
            headers->values[i] = value;
}

/* Leaves a path with %00 undecoded, since a NUL would cut it short and make it name something else. */
size_t td_path_decode(char *path)
{
    return strstr(path, "%00") ? strlen(path) : MHD_http_unescape(path);
}

/* Reads up to `max_digits` digits, and returns what follows; or NULL if there are none, or too many. */
static const char *read_digits(const char *text, size_t max_digits, int64_t *number)
{
    const size_t digits = strspn(text, "0123456789");
    *number = strtoll(text, NULL, 10);
    return digits > 0 && digits <= max_digits ? text + digits : NULL;
}

static td_code read_count(const td_headers *headers, td_header header, int64_t *count, td_error *error)
{
    enum { MAX_DIGITS = 10 };
    *count = -1;
    const char *end = headers->values[header] ? read_digits(headers->values[header], MAX_DIGITS, count) : "";
    if (!end || *end)
        return td_fail(error, TD_INVALID_ARGUMENT, "%s must be a whole number of up to %d digits",
                       names[header], MAX_DIGITS);
    return TD_OK;
}

td_code td_headers_json_length(const td_headers *headers, int64_t *bytes, td_error *error)
{
    return read_count(headers, TD_JSON_LENGTH, bytes, error);
}

td_code td_headers_timeout(const td_headers *headers, int64_t *timeout_us, td_error *error)
{
    int64_t count = 0;
    TD_TRY(read_count(headers, TD_CONNECT_TIMEOUT, &count, error));
    *timeout_us = count < 0 ? -1 : count * TD_US_PER_MS;
    if (!headers->values[TD_GRPC_TIMEOUT])
        return TD_OK;

    static const char units[] = "HMSmun";
    static const double unit_us[] = {3600e6, 60e6, 1e6, 1e3, 1, 1e-3};
    const char *end = read_digits(headers->values[TD_GRPC_TIMEOUT], 8, &count);
    const char *unit = end && strlen(end) == 1 ? strchr(units, *end) : NULL;
    if (!unit)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "grpc-timeout must be up to 8 digits and a unit: H, M, S, m, u or n");
    const int64_t grpc_us = (int64_t)((double)count * unit_us[unit - units]);
    *timeout_us = *timeout_us < 0 ? grpc_us : TD_MIN(*timeout_us, grpc_us);
    return TD_OK;
}

bool td_headers_have_type(const td_headers *headers, const char *media_type)
{
    const char *given = headers->values[TD_CONTENT_TYPE];
    const size_t length = strlen(media_type);
    return given && strcspn(given, "; ") == length && strncasecmp(given, media_type, length) == 0;
}

bool td_headers_are_proxied(const td_headers *headers)
{
    return !headers->is_multiplexed || headers->values[TD_FORWARDED_FOR];
}

const char *td_headers_client(const td_headers *headers)
{
    const char *list = headers->values[TD_FORWARDED_FOR];
    if (!list)
        return headers->peer;
    const char *comma = strrchr(list, ','), *last = comma ? comma + 1 : list;
    return last + strspn(last, " ");
}
