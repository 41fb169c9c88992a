/* Text from a peer, which may hold any bytes. */
#ifndef TD_PROTO_TEXT_H
#define TD_PROTO_TEXT_H

#include "proto/memory.h"

enum { TD_MAX_TEXT = 1024 }; /* bytes */

/* Makes a C string of `bytes`. Fails, calling them `what`, if they are too long, hold a NUL or are not UTF-8.
 */
td_code td_text_copy(td_heap *heap, const void *bytes, size_t size, const char *what, const char **text,
                     td_error *error);
/* The bytes of the character that starts `text`, or 0 if it is a control character or is not UTF-8. */
size_t td_text_printable_length(const char *text);
/* Makes one line of UTF-8, by replacing control characters and broken sequences with '?'. */
void td_text_clean(char *text);

#endif
