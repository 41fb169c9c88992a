/* The bearer tokens that clients may present. Any thread may use them. */
#ifndef TD_SERVER_HTTP_TOKENS_H
#define TD_SERVER_HTTP_TOKENS_H

#include <stddef.h>

#include "common/error.h"

typedef struct td_tokens td_tokens;

/* Reads a file with one token on each line. `path` must outlive the tokens. No message shows a token. */
td_code td_tokens_open(const char *path, td_tokens **tokens, td_error *error);
/* Reads the file again. After a failure, the tokens are as they were. */
td_code td_tokens_reload(td_tokens *tokens, td_error *error);
/* Accepts NULL. */
void td_tokens_free(td_tokens *tokens);

/* Checks the value of an Authorization header, or NULL, and gives the token's line in the file. The time
 * taken depends neither on the file's tokens nor on how much of one was guessed. */
td_code td_tokens_check(td_tokens *tokens, const char *authorization, size_t *line, td_error *error);

#endif
