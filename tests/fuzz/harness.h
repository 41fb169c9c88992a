/* What the libFuzzer targets share. */
#ifndef TD_TESTS_FUZZ_HARNESS_H
#define TD_TESTS_FUZZ_HARNESS_H

#include <stddef.h>
#include <stdint.h>

#include "common/error.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Aborts unless a failure has its code and a message. Returns `code`. */
td_code fuzz_checked(td_code code, const td_error *error);
/* Reads every byte, so that ASan checks a range that a parser has handed out. */
void fuzz_touch(const void *bytes, size_t size);

/* Makes a scratch folder hold the input, and nothing else. The input is the file `first_name`, up to any line
 * "==> NAME" or "==> SUBFOLDER NAME", which starts another file. Returns the folder. */
const char *fuzz_write_files(const uint8_t *data, size_t size, const char *first_name);
/* Likewise, and returns the path of the first file. */
const char *fuzz_write_file(const uint8_t *data, size_t size, const char *name);

#endif
