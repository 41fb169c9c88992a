/* The only file that includes CUB, which is slow to compile. */
#include "kernels/cuda_sort.h"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "kernels/cuda_dialect.h"

cudaError_t td_cuda_scan(cudaStream_t stream, void *workspace, size_t *bytes, int32_t *values, int32_t count)
{
    return cub::DeviceScan::ExclusiveSum(workspace, *bytes, values, values, count, stream);
}

static __global__ void number_rows(int32_t *rows, int32_t count)
{
    const int64_t row = td_thread_number();
    if (row < count)
        rows[row] = (int32_t)row;
}

/* A search for each key takes the same time however many keys have no rows. */
static __global__ void find_offsets(const uint32_t *sorted, int32_t count, int32_t key_count,
                                    int32_t *offsets)
{
    const int64_t key = td_thread_number();
    if (key > key_count)
        return;
    int32_t low = 0, high = count;
    while (low < high) {
        const int32_t middle = low + (high - low) / 2;
        if (sorted[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    offsets[key] = low;
}

cudaError_t td_cuda_group(cudaStream_t stream, void *workspace, size_t *bytes, const int32_t *keys,
                          int32_t count, int32_t key_count, int32_t *offsets, int32_t *order)
{
    int key_bits = 1;
    while ((int64_t)1 << key_bits < key_count)
        key_bits++;
    const auto sort = [&](void *space, size_t &size, uint32_t *sorted, const int32_t *rows) {
        return cub::DeviceRadixSort::SortPairs(space, size, (const uint32_t *)keys, sorted, rows, order,
                                               count, 0, key_bits, stream);
    };
    const size_t column_bytes = TD_ROUND_UP((size_t)count * sizeof(int32_t), 256);
    if (!workspace) {
        TD_CUDA_TRY(sort(nullptr, *bytes, nullptr, nullptr));
        *bytes += 2 * column_bytes;
        return cudaSuccess;
    }

    int32_t *rows = (int32_t *)workspace;
    uint32_t *sorted = (uint32_t *)((char *)workspace + column_bytes);
    size_t sort_bytes = *bytes - 2 * column_bytes;
    TD_CUDA_TRY(td_launch(number_rows, count, stream, rows, count));
    TD_CUDA_TRY(sort((char *)workspace + 2 * column_bytes, sort_bytes, sorted, rows));
    return td_launch(find_offsets, (int64_t)key_count + 1, stream, sorted, count, key_count, offsets);
}
