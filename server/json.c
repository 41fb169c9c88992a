#include "server/json.h"

#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/text.h"

enum {
    /* The limit allows one value for this many bytes. A coordinate takes more to write, so a real event meets
     * the limit on bytes before the limit on values. */
    LIMIT_BYTES_PER_VALUE = 8,
    /* Parsing may allocate this many times the limit. A list of coordinates takes about 5 times its text. */
    PARSED_BYTES_PER_LIMIT_BYTE = 16,
    SCRATCH_BYTES = 16 << 10, /* holds the JSON of about ten binary tensors */
};

/* Three bytes of JSON can make jansson allocate two hundred, so parsing has a budget. jansson has one
 * allocator for the whole process, so each thread's budget is kept here. */
static _Thread_local size_t parse_budget = SIZE_MAX;
static _Thread_local bool ran_out;

/* A request's first values go here, since their many calls to malloc would be a tenth of a small event's
 * cost. Outside td_json_parse, none is left. */
static _Thread_local max_align_t scratch[SCRATCH_BYTES / sizeof(max_align_t)];
static _Thread_local size_t scratch_left; /* in elements */

static void *allocate_within_budget(size_t size)
{
    parse_budget -= TD_MIN(size, parse_budget);
    if (parse_budget == 0)
        return NULL;
    if (size < scratch_left * sizeof *scratch) {
        scratch_left -= size / sizeof *scratch + 1;
        return scratch + scratch_left;
    }
    void *memory = malloc(size);
    ran_out = ran_out || !memory;
    return memory;
}

static void free_unless_scratch(void *memory)
{
    if ((uintptr_t)memory - (uintptr_t)scratch >= sizeof scratch)
        free(memory);
}

__attribute__((constructor)) static void install_allocator(void)
{
    json_set_alloc_funcs(allocate_within_budget, free_unless_scratch);
}

bool td_json_ran_out(void)
{
    const bool did = ran_out;
    ran_out = false;
    return did;
}

#define TOO_MANY_VALUES "the JSON has too many values for max_json_mib; send tensors as binary data"

/* Estimates the cost of parsing from the punctuation alone, in units of one number in a list. The weights are
 * roughly what jansson allocates for each sort of value. */
static size_t count_values(const uint8_t *text, size_t size)
{
    static const uint8_t weights[UINT8_MAX + 1] = {[','] = 1, ['"'] = 1, [':'] = 2, ['['] = 3, ['{'] = 6};
    size_t values = 0;
    for (size_t i = 0; i < size; i++)
        values += weights[text[i]];
    return values;
}

td_code td_json_parse(const uint8_t *text, size_t size, size_t limit, json_t **value, td_error *error)
{
    if (count_values(text, size) > limit / LIMIT_BYTES_PER_VALUE)
        return td_fail(error, TD_RESOURCE_EXHAUSTED, TOO_MANY_VALUES);
    json_error_t failure;
    parse_budget = PARSED_BYTES_PER_LIMIT_BYTE * limit;
    scratch_left = TD_COUNT(scratch);
    ran_out = false;
    *value = json_loadb(size ? (const char *)text : "", size, JSON_REJECT_DUPLICATES, &failure);
    const bool spent = parse_budget == 0;
    parse_budget = SIZE_MAX;
    scratch_left = 0;
    if (ran_out) {
        json_decref(*value);
        *value = NULL;
        return td_fail_memory(error);
    }
    if (*value)
        return TD_OK;
    if (spent)
        return td_fail(error, TD_RESOURCE_EXHAUSTED, TOO_MANY_VALUES);
    return td_fail(error, TD_INVALID_ARGUMENT, "the body is not valid JSON: %s, at byte %d", failure.text,
                   failure.position);
}

const json_t *td_json_optional(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

td_code td_json_text(const json_t *value, td_heap *heap, const char *what, const char **text, td_error *error)
{
    if (!json_is_string(value))
        return td_fail(error, TD_INVALID_ARGUMENT, "%s must be a string", what);
    return td_text_copy(heap, json_string_value(value), json_string_length(value), what, text, error);
}

static int append(const char *text, size_t size, void *out)
{
    ran_out = ran_out || !td_buffer_append(out, text, size);
    return ran_out ? -1 : 0;
}

td_code td_json_write(json_t *value, td_buffer *out, td_error *error)
{
    ran_out = false;
    const int failed = json_dump_callback(value, append, out, JSON_COMPACT);
    json_decref(value);
    return failed ? td_fail_memory(error) : TD_OK;
}

static bool print_string(const char *text, td_buffer *out)
{
    if (!td_buffer_reserve(out, strlen("\\u0000") * strlen(text) + sizeof "\"\""))
        return false;
    char *at = (char *)out->bytes + out->size;
    *at++ = '"';
    for (; *text; text++) {
        if ((unsigned char)*text < ' ' || *text == '"' || *text == '\\')
            at += snprintf(at, sizeof "\\u0000", "\\u%04x", *text);
        else
            *at++ = *text;
    }
    *at++ = '"';
    out->size = (size_t)(at - (char *)out->bytes);
    return true;
}

static bool print_integer(intmax_t value, td_buffer *out)
{
    char digits[sizeof "-9223372036854775808"];
    return td_buffer_append(out, digits, (size_t)snprintf(digits, sizeof digits, "%jd", value));
}

td_code td_json_print(td_buffer *out, td_error *error, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    bool written = true;
    while (written && *format) {
        const size_t plain = strcspn(format, "%");
        if (plain > 0) {
            written = td_buffer_append(out, format, plain);
            format += plain;
        } else if (format[1] == 's') {
            written = print_string(va_arg(values, const char *), out);
            format += strlen("%s");
        } else {
            written = print_integer(va_arg(values, intmax_t), out);
            format += strlen("%jd");
        }
    }
    va_end(values);
    return written ? TD_OK : td_fail_memory(error);
}

json_t *td_json_with_item(json_t *list, json_t *item)
{
    if (json_array_append_new(list, item) == 0)
        return list;
    json_decref(list);
    return NULL;
}

json_t *td_json_with_member(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value) == 0)
        return object;
    json_decref(object);
    return NULL;
}
