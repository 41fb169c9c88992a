/* Scans and sorts with CUB. No other file includes CUB, because it is slow to compile. */
#include "kernels/cuda_sort.h"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "kernels/cuda_dialect.h"

cudaError_t td_cuda_scan(cudaStream_t stream, void *workspace, size_t *bytes, int32_t *values, int32_t count)
{
    return cub::DeviceScan::ExclusiveSum(workspace, *bytes, values, values, count, stream);
}

/* Joins a row's keys into one integer. */
TD_INLINE uint64_t wide_key_of(const td_sort_args *sort, int32_t row)
{
    uint64_t key = 0;
    TD_UNROLL
    for (int i = 0; i < TD_MAX_SORT_KEYS; i++)
        if (i < sort->column_count)
            key |= (uint64_t)(uint32_t)td_index_at((const float *)sort->columns[i], row) << sort->shifts[i];
    return key;
}

template <typename Key>
static __global__ void make_keys(const __grid_constant__ td_sort_args sort, Key *keys, int32_t *rows)
{
    const int64_t at = td_thread_number();
    if (at >= sort.rows)
        return;
    const int32_t row = rows[at] = sort.given ? sort.given[at] : (int32_t)at;
    keys[at] = (Key)wide_key_of(&sort, row);
}

/* Takes the last, most significant key out of a wide key. */
TD_INLINE int32_t last_key(const td_sort_args *sort, uint64_t wide_key)
{
    return sort->last_bits > 0 ? (int32_t)(wide_key >> (sort->bits - sort->last_bits)) : 0;
}

/* Finds where each value of the last key starts among the sorted rows. A binary search for each value takes
 * the same time however many values have no rows. */
template <typename Key>
static __global__ void find_offsets(const __grid_constant__ td_sort_args sort, const Key *sorted)
{
    const int64_t value = td_thread_number();
    if (value > sort.last_limit)
        return;
    int32_t low = 0, high = sort.rows;
    while (low < high) {
        const int32_t middle = low + (high - low) / 2;
        if (last_key(&sort, sorted[middle]) < value)
            low = middle + 1;
        else
            high = middle;
    }
    sort.offsets[value] = low;
}

template <typename Key>
static cudaError_t sort_as(cudaStream_t stream, char *workspace, size_t *bytes, const td_sort_args &sort)
{
    const auto run = [&](void *space, size_t &size, const Key *keys, Key *sorted, const int32_t *rows) {
        return cub::DeviceRadixSort::SortPairs(space, size, keys, sorted, rows, sort.order, sort.rows, 0,
                                               TD_MAX(sort.bits, 1), stream);
    };
    const size_t padded = TD_ROUND_UP((size_t)sort.rows, 64); /* so that each column starts at 256 bytes */
    const size_t own_bytes = padded * (2 * sizeof(Key) + sizeof(int32_t));
    if (!workspace) {
        TD_CUDA_TRY(run(nullptr, *bytes, nullptr, nullptr, nullptr));
        *bytes += own_bytes;
        return cudaSuccess;
    }

    Key *keys = (Key *)workspace, *sorted = keys + padded;
    int32_t *rows = (int32_t *)(sorted + padded);
    size_t cub_bytes = *bytes - own_bytes;
    TD_CUDA_TRY(td_launch(make_keys<Key>, sort.rows, stream, sort, keys, rows));
    TD_CUDA_TRY(run(workspace + own_bytes, cub_bytes, keys, sorted, rows));
    return sort.offsets
               ? td_launch(find_offsets<Key>, (int64_t)sort.last_limit + 1, stream, sort, (const Key *)sorted)
               : cudaSuccess;
}

cudaError_t td_cuda_sort(cudaStream_t stream, void *workspace, size_t *bytes, const td_sort_args *sort)
{
    return (sort->bits <= 32 ? sort_as<uint32_t> : sort_as<uint64_t>)(stream, (char *)workspace, bytes,
                                                                      *sort);
}
