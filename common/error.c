#include "common/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void td_error_set(td_error *error, td_code code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->code = code;
    error->tensor[0] = '\0';
    error->row = TD_NO_ROW;
}

td_code td_error_place(td_error *error, const char *tensor, int64_t row)
{
    snprintf(error->tensor, sizeof error->tensor, "%s", tensor);
    error->row = row;
    return error->code;
}

td_code td_error_context(td_error *error, const char *format, ...)
{
    const td_error cause = *error;
    char context[sizeof cause.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    td_error_set(error, cause.code, "%s: %s", context, cause.message);
    return td_error_place(error, cause.tensor, cause.row);
}

bool td_error_is_memory(const td_error *error)
{
    const size_t length = strlen(error->message), tail = strlen(TD_OUT_OF_MEMORY_TEXT);
    return error->code == TD_RESOURCE_EXHAUSTED && length >= tail &&
           strcmp(error->message + length - tail, TD_OUT_OF_MEMORY_TEXT) == 0;
}
