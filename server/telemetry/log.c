#include "server/telemetry/log.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/thread.h"
#include "proto/clock.h"
#include "proto/text.h"

enum {
    MAX_MESSAGE = 1024,        /* bytes; a longer message is cut short */
    BACKLOG_BYTES = 256 << 10, /* the room for unwritten lines; further ones are dropped and counted */
    LINE_WAIT_US = 250 * TD_US_PER_MS, /* the longest that td_log waits for its line to be written */
    FLUSH_WAIT_US = 2 * TD_US_PER_S,   /* the longest that td_log_flush waits */
};

static td_log_format log_format;
static bool started;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_lines = PTHREAD_COND_INITIALIZER, progressed = PTHREAD_COND_INITIALIZER;
static struct {
    char bytes[BACKLOG_BYTES];
    size_t size;
    uint64_t added, written, dropped; /* lines */
    bool stalled;                     /* a wait timed out, so nobody waits until the writer catches up */
} backlog;

/* A line has a fixed size, since running out of memory may be the very thing to report. JSON escapes can make
 * a message six times as long. */
typedef struct {
    size_t size;
    char bytes[8 * MAX_MESSAGE];
} log_line;

static int append_dumped(const char *text, size_t size, void *target)
{
    log_line *line = target;
    if (size > sizeof line->bytes - line->size)
        return -1;
    memcpy(line->bytes + line->size, text, size);
    line->size += size;
    return 0;
}

static bool append_text(log_line *line, const char *text)
{
    return append_dumped(text, strlen(text), line) == 0;
}

static bool append_json(log_line *line, const json_t *value)
{
    const size_t flags = JSON_COMPACT | JSON_ENCODE_ANY | JSON_ENSURE_ASCII;
    return json_dump_callback(value, append_dumped, line, flags) == 0;
}

static bool compose_text(const char *message, json_t *fields, log_line *line)
{
    bool whole = append_text(line, "trackd: ") && append_text(line, message);
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach (fields, key, value)
        whole = whole && append_text(line, " ") && append_text(line, key) && append_text(line, "=") &&
                append_json(line, value);
    return whole;
}

static bool compose_json(const char *message, json_t *fields, log_line *line)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    char time[48];
    const size_t length = strftime(time, sizeof time, "%FT%T", gmtime_r(&now.tv_sec, &(struct tm){0}));
    snprintf(time + length, sizeof time - length, ".%06ldZ", now.tv_nsec / TD_NS_PER_US);
    json_t *object = json_pack("{ss ss}", "time", time, "message", message);
    const bool whole =
        object && (!fields || json_object_update(object, fields) == 0) && append_json(line, object);
    json_decref(object);
    return whole;
}

static bool compose(const char *message, json_t *fields, log_line *line)
{
    char clean[MAX_MESSAGE];
    snprintf(clean, sizeof clean, "%s", message);
    td_text_clean(clean);
    line->size = 0;
    return (log_format == TD_LOG_JSON ? compose_json : compose_text)(clean, fields, line) &&
           append_text(line, "\n");
}

/* Writes whole lines, up to PIPE_BUF bytes at a time, so that daemons sharing a pipe do not mix their
 * lines. */
static void write_lines(const char *bytes, size_t size)
{
    while (size > 0) {
        const char *last = memrchr(bytes, '\n', TD_MIN(size, PIPE_BUF));
        const ssize_t done = write(STDERR_FILENO, bytes, last ? (size_t)(last + 1 - bytes) : size);
        if (done < 0 && errno == EAGAIN)
            poll(&(struct pollfd){STDERR_FILENO, POLLOUT}, 1, -1);
        else if (done < 0 && errno != EINTR)
            return;
        bytes += TD_MAX(done, 0);
        size -= (size_t)TD_MAX(done, 0);
    }
}

static void write_now(const char *message, json_t *fields)
{
    log_line line;
    if (compose(message, fields, &line))
        write_lines(line.bytes, line.size);
}

static void *write_backlog(void *unused)
{
    static char taken[BACKLOG_BYTES];
    pthread_mutex_lock(&lock);
    for (uint64_t reported = 0;;) {
        while (backlog.size == 0) {
            backlog.stalled = false;
            pthread_cond_wait(&has_lines, &lock);
        }
        const size_t size = backlog.size;
        const uint64_t added = backlog.added, dropped = backlog.dropped;
        memcpy(taken, backlog.bytes, size);
        backlog.size = 0;
        pthread_mutex_unlock(&lock);

        write_lines(taken, size);
        if (dropped > reported) {
            snprintf(taken, sizeof taken, "dropped %" PRIu64 " lines that the log had no room for",
                     dropped - reported);
            write_now(taken, NULL);
            reported = dropped;
        }
        pthread_mutex_lock(&lock);
        backlog.written = added;
        pthread_cond_broadcast(&progressed);
    }
    return unused;
}

td_code td_log_start(td_log_format format, td_error *error)
{
    log_format = format;
    pthread_t thread;
    const int failure = td_start_thread(&thread, write_backlog, NULL);
    if (failure)
        return td_fail(error, TD_RESOURCE_EXHAUSTED, "cannot start the log's thread: %s", strerror(failure));
    pthread_detach(thread); /* it may be stuck in a write when the process ends */
    started = true;
    return TD_OK;
}

/* Waits until the lines added so far have been written. The caller holds the lock. */
static void wait_for_writer(int64_t timeout_us)
{
    const struct timespec end = td_timespec(td_now_us() + timeout_us);
    for (const uint64_t added = backlog.added; backlog.written < added && !backlog.stalled;)
        backlog.stalled |= pthread_cond_clockwait(&progressed, &lock, CLOCK_MONOTONIC, &end) == ETIMEDOUT;
}

void td_log_flush(void)
{
    pthread_mutex_lock(&lock);
    backlog.stalled = false;
    wait_for_writer(FLUSH_WAIT_US);
    pthread_mutex_unlock(&lock);
}

static void add(const char *message, json_t *fields, bool wait)
{
    if (!started) {
        write_now(message, fields);
        return;
    }
    log_line line;
    const bool whole = compose(message, fields, &line);
    pthread_mutex_lock(&lock);
    if (whole && line.size <= BACKLOG_BYTES - backlog.size) {
        memcpy(backlog.bytes + backlog.size, line.bytes, line.size);
        backlog.size += line.size;
        backlog.added++;
        pthread_cond_signal(&has_lines);
        if (wait)
            wait_for_writer(LINE_WAIT_US);
    } else {
        backlog.dropped++;
    }
    pthread_mutex_unlock(&lock);
}

void td_log(const char *format, ...)
{
    char message[MAX_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    add(message, NULL, true);
}

void td_log_with(json_t *fields, const char *message)
{
    add(message, fields, false);
    json_decref(fields);
}

uint64_t td_log_dropped(void)
{
    pthread_mutex_lock(&lock);
    const uint64_t dropped = backlog.dropped;
    pthread_mutex_unlock(&lock);
    return dropped;
}
