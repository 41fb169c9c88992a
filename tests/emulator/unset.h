/* Detects reads of device memory that nothing has written, by the pattern that new memory is filled with. */
#ifndef TD_TESTS_EMULATOR_UNSET_H
#define TD_TESTS_EMULATOR_UNSET_H

#include "tests/emulator/emulator.h"
#include "tests/emulator/unset_byte.h"

#pragma GCC visibility push(hidden)

namespace emulator
{

constexpr uint32_t UNSET_WORD = 0x01010101U * TD_UNSET_BYTE;

/* What new device memory is full of: 0xFF, or TD_UNSET_BYTE where every read is watched. */
extern uint8_t unset_byte;

/* Faults if `word` is in device memory. */
void report_unset(const void *word, const void *reader);

static inline void check_words(const void *from, size_t bytes, const void *reader)
{
    const uint32_t *words = (const uint32_t *)((uintptr_t)from & ~(uintptr_t)3);
    for (size_t i = 0; 4 * i < bytes; i++)
        if (words[i] == UNSET_WORD)
            report_unset(&words[i], reader);
}

} // namespace emulator

#pragma GCC visibility pop

#endif
