/* Sees each read and write in the .cu files. They are compiled as if for ThreadSanitizer, and these functions
 * take the place of its library. */
#include "tests/emulator/unset.h"

#pragma GCC visibility push(hidden)
extern "C" {

void __tsan_init()
{
    emulator::unset_byte = TD_UNSET_BYTE;
}

void __tsan_read_range(const void *from, size_t bytes)
{
    emulator::check_words(from, bytes, __builtin_return_address(0));
}

void __tsan_write_range(const void *to, size_t /*bytes*/)
{
    emulator::before_write(to);
}

#define WATCH(bytes)                                                                                         \
    void __tsan_read##bytes(const void *from)                                                                \
    {                                                                                                        \
        emulator::check_words(from, bytes, __builtin_return_address(0));                                     \
    }                                                                                                        \
    void __tsan_write##bytes(const void *to)                                                                 \
    {                                                                                                        \
        emulator::before_write(to);                                                                          \
    }
WATCH(1)
WATCH(2)
WATCH(4)
WATCH(8)
WATCH(16)
}
#pragma GCC visibility pop
