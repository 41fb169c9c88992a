#include "server/log.h"

#include <stdarg.h>
#include <stdio.h>

#include "proto/text.h"

void td_log(const char *format, ...)
{
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    td_text_clean(line);
    fprintf(stderr, "trackd: %s\n", line);
}
