/* The daemon's log, on standard error. Each message is one line, whatever characters it holds. Any thread may
 * log. After td_log_start a separate thread does the writing, so if the log's reader stops reading, lines are
 * dropped and events still get answered. */
#ifndef TD_SERVER_TELEMETRY_LOG_H
#define TD_SERVER_TELEMETRY_LOG_H

#include <jansson.h>
#include <stdint.h>

#include "server/options.h"

/* Starts the writing thread. Until then, lines are written at once and as text. */
td_code td_log_start(td_log_format format, td_error *error);
/* Waits up to two seconds for the lines that are still unwritten. Call it before exiting. */
void td_log_flush(void);

/* Logs a message. It waits briefly for the line to be written, so that a crash does not lose it. */
__attribute__((format(printf, 1, 2))) void td_log(const char *format, ...);
/* Logs a message with the members of the JSON object `fields`, and drops the caller's reference to that. It
 * never waits for the line to be written, so it suits the path of a request. */
void td_log_with(json_t *fields, const char *message);

/* Returns how many lines have been dropped for lack of room. */
uint64_t td_log_dropped(void);

#endif
