/* The daemon's configuration file. */
#include <assert.h>

#include "server/options.h"
#include "tests/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *arguments[] = {"trackd", "--config", (char *)fuzz_write_file(data, size, "trackd.json"), NULL};
    td_options options;
    td_error error = {0};
    if (fuzz_checked(td_options_read(3, arguments, &options, &error), &error) == TD_OK)
        assert(options.listen[0] && options.models && options.max_request_mib > 0 &&
               options.http_threads > 0);
    td_options_release(&options);
    return 0;
}
