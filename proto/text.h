/* Checks and cleans text from a peer, which may hold any bytes. */
#ifndef TD_PROTO_TEXT_H
#define TD_PROTO_TEXT_H

#include "proto/memory.h"

/* The most bytes that a name, an id or a parameter's value may have. */
enum { TD_MAX_TEXT = 1024 };

/* Copies `size` bytes into `heap` as a C string. Fails if they are over TD_MAX_TEXT, hold a NUL or are not
 * UTF-8; the error calls them `what`. */
td_code td_text_copy(td_heap *heap, const void *bytes, size_t size, const char *what, const char **text,
                     td_error *error);
/* Returns the length in bytes of the first character of `text`, or 0 if that is a control character or is not
 * UTF-8. */
size_t td_text_printable_length(const char *text);
/* Replaces control characters and broken UTF-8 with '?', in place, so that the text is one printable line. */
void td_text_clean(char *text);

#endif
