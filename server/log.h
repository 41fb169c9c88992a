#ifndef TD_SERVER_LOG_H
#define TD_SERVER_LOG_H

/* Writes one line to standard error, whatever the arguments hold. Any thread may call it. */
__attribute__((format(printf, 1, 2))) void td_log(const char *format, ...);

#endif
