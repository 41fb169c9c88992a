/* The bearer tokens that clients may present. Any thread may check a token, even during a reload. */
#ifndef TD_SERVER_HTTP_TOKENS_H
#define TD_SERVER_HTTP_TOKENS_H

#include <stddef.h>

#include "common/error.h"

typedef struct td_tokens td_tokens;

/* Reads a file with one token on each line. `path` must outlive the tokens. No error message shows a
 * token. */
td_code td_tokens_open(const char *path, td_tokens **tokens, td_error *error);
/* Reads the token file again. After a failure, the old tokens stay. */
td_code td_tokens_reload(td_tokens *tokens, td_error *error);
/* Frees the tokens. Accepts NULL. */
void td_tokens_free(td_tokens *tokens);

/* Checks the value of an Authorization header, which is NULL if the header is absent, and fails with
 * TD_UNAUTHENTICATED. On success `*line` is the token's line in the file, which identifies it without showing
 * it. The time taken does not depend on the tokens' contents, so it gives no help to a guesser. */
td_code td_tokens_check(td_tokens *tokens, const char *authorization, size_t *line, td_error *error);

#endif
