/* Wraps the allocations of trackd's own code, and of jansson. FAILING_COUNTDOWN names a file that holds an
 * int64_t. Each allocation counts it down, and the one that reaches zero fails. */
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static _Atomic int64_t *countdown;

static bool fails(void)
{
    if (!countdown || atomic_fetch_sub(countdown, 1) != 1)
        return false;
    errno = ENOMEM;
    return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses): ld's
 * names */
#define WRAP(name, failure, parameters, arguments)                                                           \
    void *__real_##name parameters, *__wrap_##name parameters;                                               \
    void *__wrap_##name parameters                                                                           \
    {                                                                                                        \
        return fails() ? (failure) : __real_##name arguments;                                                \
    }

WRAP(malloc, NULL, (size_t size), (size))
WRAP(calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(realloc, NULL, (void *old, size_t size), (old, size))
WRAP(aligned_alloc, NULL, (size_t alignment, size_t size), (alignment, size))
WRAP(strdup, NULL, (const char *text), (text))
WRAP(mmap, MAP_FAILED, (void *at, size_t size, int access, int flags, int file, off_t offset),
     (at, size, access, flags, file, offset))
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses) */

__attribute__((constructor)) static void map_countdown(void)
{
    const char *path = getenv("FAILING_COUNTDOWN");
    const int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    void *mapped = mmap(NULL, sizeof *countdown, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (mapped == MAP_FAILED)
        abort();
    countdown = mapped;
    close(file);
}
