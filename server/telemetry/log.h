/* The log: one line on standard error for each call, whatever the arguments hold. Any thread may call these.
 *
 * Once started, a thread of its own does the writing, so a reader that stops reading costs lines, not events.
 */
#ifndef TD_SERVER_TELEMETRY_LOG_H
#define TD_SERVER_TELEMETRY_LOG_H

#include <jansson.h>
#include <stdint.h>

#include "common/error.h"

typedef enum { TD_LOG_TEXT, TD_LOG_JSON } td_log_format;

td_code td_log_start(td_log_format format, td_error *error);
/* Gives the lines that are still unwritten a short time to go. */
void td_log_flush(void);

/* Waits briefly for the line to be written, so that it outlives a crash. */
__attribute__((format(printf, 1, 2))) void td_log(const char *format, ...);
/* Never waits. Adds the members of the object `fields` to the line, and drops the reference. */
void td_log_with(json_t *fields, const char *message);

/* The lines that there was no room for. */
uint64_t td_log_dropped(void);

#endif
