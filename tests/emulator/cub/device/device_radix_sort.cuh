/* Stands in for CUB, which only nvcc compiles. */
#ifndef TD_TESTS_EMULATOR_DEVICE_RADIX_SORT_CUH
#define TD_TESTS_EMULATOR_DEVICE_RADIX_SORT_CUH

#include <algorithm>
#include <vector>

#include "tests/emulator/emulator.h"

namespace cub::DeviceRadixSort
{

template <typename Key>
cudaError_t SortPairs(void *workspace, size_t &bytes, const Key *keys, Key *sorted_keys,
                      const int32_t *values, int32_t *sorted_values, int count, int begin_bit, int end_bit,
                      cudaStream_t stream)
{
    const size_t column = count * sizeof *keys, needed = 1023 + 2 * column;
    if (!workspace) {
        bytes = needed;
        return cudaSuccess;
    }
    if (bytes < needed || !emulator::is_device_memory(keys, column) ||
        !emulator::is_device_memory(sorted_values, count * sizeof *values))
        return emulator::failed(cudaErrorInvalidValue);
    return emulator::enqueue(stream, [=] {
        memset(workspace, 0xFF, needed);
        const int unsorted = 8 * sizeof(Key) - end_bit;
        std::vector<std::pair<Key, int>> order(count); /* the sorted bits of a key, then its place */
        for (int i = 0; i < count; i++)
            order[i] = {keys[i] << unsorted >> unsorted >> begin_bit, i};
        std::sort(order.begin(), order.end());
        for (int i = 0; i < count; i++) {
            sorted_keys[i] = keys[order[i].second];
            sorted_values[i] = values[order[i].second];
        }
    });
}

} // namespace cub::DeviceRadixSort

#endif
