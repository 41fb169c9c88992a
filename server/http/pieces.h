/* A buffer's content as the pieces of memory that it lies in: its own bytes, and between them its loans. */
#ifndef TD_SERVER_HTTP_PIECES_H
#define TD_SERVER_HTTP_PIECES_H

#include <sys/uio.h>

#include "common/buffer.h"

enum { TD_MAX_PIECES = 2 * TD_MAX_LOANS + 1 };

/* Returns the bytes of the content, with the loans. */
size_t td_pieces_size(const td_buffer *buffer);
/* Lists the pieces that hold up to `most` bytes of the content, from `start` on. Returns their number. */
size_t td_pieces_list(const td_buffer *buffer, size_t start, size_t most, struct iovec pieces[TD_MAX_PIECES]);

#endif
