/* A run of bytes that grows as it is appended to: a message, a file's content, or text. */
#ifndef TD_COMMON_BUFFER_H
#define TD_COMMON_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/slab.h"

enum { TD_MAX_LOANS = 32, TD_MIN_LOAN_BYTES = 8 << 10 };

/* Large runs of bytes that are part of a buffer's content, but were not copied into it. Whoever sends the
 * buffer must splice them in, and they must stay valid until then. */
typedef struct {
    struct {
        size_t at; /* the offset in the buffer's own bytes that this run goes before */
        const void *bytes;
        size_t size;
    } items[TD_MAX_LOANS];
    size_t count;
} td_loans;

/* A zeroed td_buffer is empty and ready for use. Release it with td_buffer_free. */
typedef struct {
    uint8_t *bytes; /* not NUL-terminated; it moves when the buffer grows */
    size_t size, capacity;
    td_loans *loans; /* where td_buffer_lend records its runs; NULL makes it copy them */
    td_slab *slab;   /* where the memory comes from; NULL means malloc. Set it while `bytes` is NULL */
    bool failed;     /* memory ran out in some call, so a writer can append freely and check this once */
} td_buffer;

/* Makes room for `more` bytes after the first `size`. If memory runs out, this and the three functions below
 * set `failed`, leave the content as it was, and return false. */
bool td_buffer_reserve(td_buffer *buffer, size_t more);
/* Copies `size` bytes to the end of the buffer. They must not lie in the buffer itself. */
bool td_buffer_append(td_buffer *buffer, const void *bytes, size_t size);
/* Appends what printf would print, without a NUL. */
__attribute__((format(printf, 2, 3))) bool td_buffer_print(td_buffer *buffer, const char *format, ...);
/* As td_buffer_append, but a run of TD_MIN_LOAN_BYTES or more is only recorded in `loans`, if they have
 * room. */
bool td_buffer_lend(td_buffer *buffer, const void *bytes, size_t size);
/* Releases the memory and zeroes the buffer, which can then be used again. */
void td_buffer_free(td_buffer *buffer);

#endif
