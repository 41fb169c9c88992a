/* The token file, and an Authorization header. */
#include <stdlib.h>
#include <string.h>

#include "server/http/tokens.h"
#include "tests/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    td_tokens *tokens = NULL;
    td_error error = {0};
    if (fuzz_checked(td_tokens_open(fuzz_write_file(data, size, "tokens"), &tokens, &error), &error) != TD_OK)
        return 0;
    const char *comment = memchr(data, '#', size);
    char *header = comment ? strndup(comment + 1, (size_t)((const char *)data + size - comment - 1)) : NULL;
    size_t line = 0;
    fuzz_checked(td_tokens_check(tokens, header, &line, &error), &error);
    free(header);
    td_tokens_free(tokens);
    return 0;
}
