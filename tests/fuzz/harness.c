#include "tests/fuzz/harness.h"

#include <assert.h>
#include <ctype.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define NEXT_FILE "\n==> "

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

static char folder[PATH_MAX / 2];

td_code fuzz_checked(td_code code, const td_error *error)
{
    assert(code == TD_OK || (error->code == code && error->message[0]));
    return code;
}

void fuzz_touch(const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        (void)((const volatile char *)bytes)[i];
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type;
    return place->level > 0 ? remove(path) : 0;
}

static void empty_folder(void)
{
    nftw(folder, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
}

static void remove_folder(void)
{
    empty_folder();
    rmdir(folder);
}

static void write_one(const char *name, size_t name_size, const char *bytes, size_t size)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%.*s", folder, (int)name_size, name);
    char *own = path + strlen(folder) + 1, *space = strchr(own, ' ');
    if (strchr(own, '/') || strstr(own, ".."))
        return;
    if (space) {
        *space = '\0';
        mkdir(path, S_IRWXU);
        *space = '/';
    }
    FILE *file = fopen(path, "we");
    if (file) {
        fwrite(bytes, 1, size, file);
        fclose(file);
    }
}

const char *fuzz_write_files(const uint8_t *data, size_t size, const char *first_name)
{
    if (!folder[0]) {
        snprintf(folder, sizeof folder, "%s/trackd-fuzz-XXXXXX",
                 getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
        if (!mkdtemp(folder))
            abort();
        atexit(remove_folder);
    }
    empty_folder();
    const char *at = (const char *)data, *const end = at + size, *name = first_name;
    for (size_t name_size = strlen(name);;) {
        const char *next = memmem(at, (size_t)(end - at), NEXT_FILE, strlen(NEXT_FILE));
        write_one(name, name_size, at, (size_t)((next ? next : end) - at));
        if (!next)
            return folder;
        name = next + strlen(NEXT_FILE);
        at = memchr(name, '\n', (size_t)(end - name));
        if (!at)
            return folder;
        name_size = (size_t)(at++ - name);
    }
}

const char *fuzz_write_file(const uint8_t *data, size_t size, const char *name)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", fuzz_write_files(data, size, name), name);
    return path;
}

/* Most changes of a byte only break the syntax of JSON or CSV, so half of the time this swaps a whole number
 * for one at the edge of some range. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    static const char *const numbers[] = {
        "0",     "1",      "2",     "3",          "17",         "255",
        "4096",  "65536",  "-1",    "2147483647", "4294967296", "1e-9",
        "1e-45", "3.4e38", "1e300", "0.5",        "1e6",        "9223372036854775807"};
    size_t start = size && seed % 2 ? (size_t)rand_r(&seed) % size : size;
    while (start < size && !isdigit(data[start]))
        start++;
    while (start < size && start > 0 && (isdigit(data[start - 1]) || data[start - 1] == '.'))
        start--;
    size_t end = start;
    while (end < size && (isdigit(data[end]) || data[end] == '.' || data[end] == 'e'))
        end++;
    const char *number = numbers[(size_t)rand_r(&seed) % TD_COUNT(numbers)];
    const size_t length = strlen(number), new_size = size - (end - start) + length;
    if (start == end || new_size > max_size)
        return LLVMFuzzerMutate(data, size, max_size);
    memmove(data + start + length, data + end, size - end);
    for (size_t i = 0; i < length; i++)
        data[start + i] = (uint8_t)number[i];
    return new_size;
}
