/* Compresses and inflates whole buffers, with libdeflate. */
#ifndef TD_SRC_IO_GZIP_H
#define TD_SRC_IO_GZIP_H

#include "common/buffer.h"

/* Whether the bytes start as gzip data does. */
bool td_is_gzip(const void *bytes, size_t size);

/* Appends one gzip member to `out`, made for speed rather than size. Members that follow one another are a
 * valid gzip file. Returns false, and sets `out->failed`, if memory runs out. */
bool td_gzip(const void *bytes, size_t size, td_buffer *out);

/* Compressed data, and the bounds on inflating it. */
typedef struct {
    const uint8_t *bytes;
    size_t size;
    bool is_zlib; /* it is one zlib stream, which HTTP calls "deflate"; otherwise it is gzip members */
    size_t limit; /* the most bytes that it may inflate to */
    /* Optional. It is asked before room is made for `bytes` of output in all, and may refuse. */
    bool (*may_use)(void *context, size_t bytes);
    void *context;
} td_inflation;

typedef enum {
    TD_INFLATE_DONE,
    TD_INFLATE_TRAILING_BYTES, /* all was inflated, but something that is no gzip member follows the data */
    TD_INFLATE_DAMAGED,        /* or cut short */
    TD_INFLATE_OVER_LIMIT,
    TD_INFLATE_REFUSED, /* by `may_use` */
    TD_INFLATE_NO_MEMORY,
} td_inflate_result;

/* Appends the inflated data to `out`, which the caller frees whatever the result. */
td_inflate_result td_inflate(const td_inflation *packed, td_buffer *out);

/* Inflates as much of the start of gzip data as it can into `out`, which the caller has zeroed. The data may
 * be cut short or damaged, so the bytes are a hint of what a file holds, and are not to be relied on. */
void td_gunzip_start(const uint8_t *bytes, size_t size, uint8_t *out, size_t out_size);

#endif
