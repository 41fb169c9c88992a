#include "server/schedule/identity.h"

#include <string.h>
#include <xxhash.h>

/* The quick digest reads QUICK_VALUES at the start of each input and at its middle. The full one reads
 * BLOCK_VALUES at a time, which bounds the stack that narrowing needs. */
enum { QUICK_VALUES = 8, BLOCK_VALUES = 4096 };

/* Continues a hash over at most BLOCK_VALUES. Indices may come as INT64 or INT32, so both count as INT32. */
static uint64_t hash_block(const td_tensor *input, int64_t first, int64_t count, uint64_t hash)
{
    const size_t size = td_dtype_size(input->dtype);
    if (input->dtype != TD_INT64)
        return XXH3_64bits_withSeed((const char *)input->data + first * size, count * size, hash);
    int32_t narrowed[BLOCK_VALUES];
    for (int64_t i = 0; i < count; i++)
        narrowed[i] = (int32_t)((const int64_t *)input->data)[first + i];
    return XXH3_64bits_withSeed(narrowed, count * sizeof *narrowed, hash);
}

static uint64_t hash_input(const td_tensor *input, bool whole)
{
    const int64_t values = td_tensor_elements(input), block = whole ? BLOCK_VALUES : QUICK_VALUES;
    const int64_t stride = whole ? block : TD_MAX(values / 2, block);
    uint64_t hash = XXH3_64bits_withSeed(input->name, strlen(input->name), (uint64_t)values);
    for (int64_t first = 0; first < values; first += stride)
        hash = hash_block(input, first, TD_MIN(block, values - first), hash);
    return hash;
}

/* Hashes the optional inputs or the required ones. It sums their hashes, since models list their inputs in
 * different orders. It never returns 0, which stands for a digest that is not yet computed. */
static uint64_t hash_inputs(const td_job *job, bool optional, bool whole)
{
    uint64_t sum = 0;
    for (size_t slot = 0; slot < TD_MAX_TENSORS; slot++)
        if (job->event.bound[slot] && (job->waitlist->optional_inputs >> slot & 1) == optional)
            sum += hash_input(job->event.bound[slot], whole);
    return TD_MAX(sum, 1);
}

uint64_t td_quick_digest(td_job *job)
{
    if (!job->quick_digest)
        job->quick_digest = hash_inputs(job, false, false);
    return job->quick_digest;
}

uint64_t td_event_digest(td_job *job)
{
    if (!job->event_digest) {
        job->event_digest = hash_inputs(job, false, true);
        const uint64_t parts[] = {job->event_digest, hash_inputs(job, true, true),
                                  job->waitlist->model_digest};
        job->request_digest = XXH3_64bits(parts, sizeof parts);
    }
    return job->event_digest;
}

uint64_t td_request_digest(td_job *job)
{
    td_event_digest(job);
    return job->request_digest;
}
