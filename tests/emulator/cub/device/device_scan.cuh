/* Stands in for CUB, which only nvcc compiles. */
#ifndef TD_TESTS_EMULATOR_DEVICE_SCAN_CUH
#define TD_TESTS_EMULATOR_DEVICE_SCAN_CUH

#include <utility>

#include "tests/emulator/emulator.h"

namespace cub::DeviceScan
{

inline cudaError_t ExclusiveSum(void *workspace, size_t &bytes, const int32_t *values, int32_t *sums,
                                int count, cudaStream_t stream)
{
    const size_t needed = 1023 + (size_t)count / 100;
    if (!workspace) {
        bytes = needed;
        return cudaSuccess;
    }
    const size_t column = count * sizeof *values;
    if (bytes < needed || !emulator::is_device_memory(values, column) ||
        !emulator::is_device_memory(sums, column))
        return emulator::failed(cudaErrorInvalidValue);
    return emulator::enqueue(stream, [=] {
        memset(workspace, 0xFF, needed);
        for (int32_t i = 0, sum = 0; i < count; i++) {
            const int32_t value = values[i];
            sums[i] = std::exchange(sum, (int32_t)((int64_t)sum + value));
        }
    });
}

} // namespace cub::DeviceScan

#endif
