/* Stands in for CUB, which only nvcc compiles. */
#ifndef TD_TESTS_EMULATOR_DEVICE_RADIX_SORT_CUH
#define TD_TESTS_EMULATOR_DEVICE_RADIX_SORT_CUH

#include <algorithm>
#include <vector>

#include "tests/emulator/emulator.h"

namespace cub::DeviceRadixSort
{

inline cudaError_t SortPairs(void *workspace, size_t &bytes, const uint32_t *keys, uint32_t *sorted_keys,
                             const int32_t *values, int32_t *sorted_values, int count, int begin_bit,
                             int end_bit, cudaStream_t stream)
{
    const size_t column = count * sizeof *keys, needed = 1023 + 2 * column;
    if (!workspace) {
        bytes = needed;
        return cudaSuccess;
    }
    if (bytes < needed || !emulator::is_device_memory(keys, column) ||
        !emulator::is_device_memory(sorted_values, column))
        return emulator::failed(cudaErrorInvalidValue);
    return emulator::enqueue(stream, [=] {
        memset(workspace, 0xFF, needed);
        std::vector<uint64_t> order(count); /* the sorted bits of a key, then its place */
        for (int i = 0; i < count; i++)
            order[i] = (keys[i] & ((1ULL << end_bit) - 1)) >> begin_bit << 32 | i;
        std::sort(order.begin(), order.end());
        for (int i = 0; i < count; i++) {
            sorted_keys[i] = keys[(uint32_t)order[i]];
            sorted_values[i] = values[(uint32_t)order[i]];
        }
    });
}

} // namespace cub::DeviceRadixSort

#endif
