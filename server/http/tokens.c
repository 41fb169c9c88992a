#include "server/http/tokens.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "proto/memory.h"
#include "src/io/files.h"

#define SCHEME "Bearer "
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

enum { MAX_TOKEN_BYTES = 512, MAX_TOKENS = 256 };

/* Every token is padded with zeros to one size, so that the time to compare does not show its length. */
typedef struct {
    uint64_t words[MAX_TOKEN_BYTES / sizeof(uint64_t)];
    size_t line;
} token;

struct td_tokens {
    const char *path;
    pthread_rwlock_t lock;
    td_buffer list; /* an array of `token` */
};

static bool is_blank(char letter)
{
    return letter == ' ' || letter == '\t' || letter == '\r';
}

static td_code read_line(const char *start, const char *end, size_t line, td_buffer *list, td_error *error)
{
    while (start < end && is_blank(*start))
        start++;
    while (start < end && is_blank(end[-1]))
        end--;
    if (start == end || *start == '#')
        return TD_OK;
    bool plain = end - start <= MAX_TOKEN_BYTES;
    for (const char *at = start; at < end; at++)
        plain = plain && *at > ' ' && *at <= '~';
    if (!plain)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "line %zu: a token is up to %d printable ASCII characters, with no spaces", line,
                       MAX_TOKEN_BYTES);
    if (list->size == MAX_TOKENS * sizeof(token))
        return td_fail(error, TD_INVALID_ARGUMENT, "there are more than %d tokens", MAX_TOKENS);
    token found = {.line = line};
    memcpy(found.words, start, (size_t)(end - start));
    return td_buffer_append(list, &found, sizeof found) ? TD_OK : td_fail_memory(error);
}

static td_code read_lines(const char *text, size_t size, td_buffer *list, td_error *error)
{
    const char *const end = text + size;
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        text += strlen(BYTE_ORDER_MARK);
    for (size_t line = 1; text < end; line++) {
        const char *newline = memchr(text, '\n', (size_t)(end - text));
        TD_TRY(read_line(text, newline ? newline : end, line, list, error));
        text = newline ? newline + 1 : end;
    }
    return list->size ? TD_OK : td_fail(error, TD_INVALID_ARGUMENT, "there is no token in it");
}

td_code td_tokens_reload(td_tokens *tokens, td_error *error)
{
    char *text = NULL;
    size_t size = 0;
    TD_TRY(td_file_read(tokens->path, &text, &size, error));
    td_buffer list = {0};
    const td_code code = read_lines(text, size, &list, error);
    free(text);
    if (code != TD_OK) {
        td_buffer_free(&list);
        return td_error_context(error, "%s", tokens->path);
    }
    pthread_rwlock_wrlock(&tokens->lock);
    td_buffer_free(&tokens->list);
    tokens->list = list;
    pthread_rwlock_unlock(&tokens->lock);
    return TD_OK;
}

td_code td_tokens_open(const char *path, td_tokens **tokens, td_error *error)
{
    *tokens = malloc(sizeof **tokens);
    if (!*tokens)
        return td_fail_memory(error);
    **tokens = (td_tokens){path, PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP};
    const td_code code = td_tokens_reload(*tokens, error);
    if (code != TD_OK) {
        td_tokens_free(*tokens);
        *tokens = NULL;
    }
    return code;
}

void td_tokens_free(td_tokens *tokens)
{
    if (tokens)
        td_buffer_free(&tokens->list);
    free(tokens);
}

/* Returns the known token's line if the two are equal, and otherwise 0. `volatile` keeps the compiler from
 * stopping at the first difference, which would show in the time taken. */
static size_t line_if_equal(const token *known, const token *given)
{
    const volatile uint64_t *words = known->words;
    uint64_t difference = 0;
    for (size_t i = 0; i < TD_COUNT(known->words); i++)
        difference |= words[i] ^ given->words[i];
    return known->line * (difference == 0);
}

td_code td_tokens_check(td_tokens *tokens, const char *authorization, size_t *line, td_error *error)
{
    if (!authorization || strncasecmp(authorization, SCHEME, strlen(SCHEME)) != 0)
        return td_fail(error, TD_UNAUTHENTICATED,
                       "this server needs the header 'Authorization: Bearer TOKEN'");
    const char *text = authorization + strlen(SCHEME);
    text += strspn(text, " ");
    token given = {0}; /* text that is too long leaves this empty, which matches no token */
    if (strlen(text) <= MAX_TOKEN_BYTES)
        memcpy(given.words, text, strlen(text));

    *line = 0;
    pthread_rwlock_rdlock(&tokens->lock);
    const token *known = (const token *)tokens->list.bytes;
    for (size_t i = 0; i < tokens->list.size / sizeof *known; i++) {
        const size_t matched = line_if_equal(&known[i], &given);
        *line = TD_MAX(*line, matched);
    }
    pthread_rwlock_unlock(&tokens->lock);
    return *line ? TD_OK : td_fail(error, TD_UNAUTHENTICATED, "the token is not one of this server's");
}
