/* Runs a grid one warp at a time. Each lane is a fibre that runs until its next collective operation, leaves
 * its contribution, and hands over to the next lane. When the turn comes round again, all have contributed.
 */
#include <cuda_fp16.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "tests/emulator/fibre.h"

uint3 threadIdx, blockIdx;

namespace emulator
{

void *shared_memory;

namespace
{

enum class order { forward, reversed, shuffled };
enum operation { EXIT, SYNC, BALLOT, SHUFFLE, MMA };
const char *const operation_names[] = {"the kernel's end", "__syncwarp", "a ballot", "a shuffle", "an mma"};

struct exchange {
    operation reached;
    uint32_t votes, values[WARP];
    float a[16][16], b[16][8];
};

fibre scheduler, fibres[WARP];
const std::function<void()> *thread_body;
unsigned first_thread, lanes[WARP]; /* in the order of their turns */
int turn;
/* Early lanes fill one in for the next operation while late lanes still read the other. */
exchange exchanges[2], *filling = exchanges;

inline exchange &reach(operation reached, unsigned mask)
{
    if (mask != ~0U)
        fault("only whole warps are emulated, and the mask is %#x", mask);
    if (turn == 0) {
        filling = exchanges + (filling == exchanges);
        filling->reached = reached;
        filling->votes = 0;
    } else if (filling->reached != reached) {
        fault("a warp of block %u has diverged: lane %u is at %s, and lane %u at %s", blockIdx.x, lanes[0],
              operation_names[filling->reached], lanes[turn], operation_names[reached]);
    }
    return *filling;
}

inline __attribute__((always_inline)) void pass_turn()
{
    fibre *self = &fibres[turn];
    turn = (turn + 1) & (WARP - 1);
    threadIdx.x = first_thread + lanes[turn];
    switch_fibres(self, &fibres[turn]);
}

void run_lane()
{
    arrive(nullptr);
    for (;;) {
        (*thread_body)();
        reach(EXIT, ~0U);
        if (turn == WARP - 1)
            switch_fibres(&fibres[turn], &scheduler);
        else
            pass_turn();
    }
}

template <typename Iterator> void arrange(Iterator begin, Iterator end, order chosen)
{
    static std::minstd_rand random; // NOLINT(cert-msc32-c,cert-msc51-cpp): failures must replay
    std::iota(begin, end, 0);
    if (chosen == order::reversed)
        std::reverse(begin, end);
    else if (chosen == order::shuffled)
        std::shuffle(begin, end, random);
}

void run_grid(unsigned blocks, unsigned threads, size_t shared_bytes, order chosen,
              const std::function<void()> &thread)
{
    if (!fibres[0].stack)
        for (fibre &lane : fibres)
            create(&lane, run_lane);
    const unsigned block_warps = threads / WARP;
    std::vector<size_t> warps((size_t)blocks * block_warps);
    arrange(warps.begin(), warps.end(), chosen);
    if (posix_memalign(&shared_memory, 64, std::max<size_t>(shared_bytes, 1)) != 0)
        fault("no memory for a block");
    thread_body = &thread;
    for (const size_t warp : warps) {
        memset(shared_memory, 0xFF, shared_bytes);
        arrange(lanes, lanes + WARP, chosen);
        blockIdx.x = (unsigned)(warp / block_warps);
        first_thread = (unsigned)(warp % block_warps) * WARP;
        turn = 0;
        threadIdx.x = first_thread + lanes[0];
        switch_fibres(&scheduler, &fibres[0]);
    }
    thread_body = nullptr;
    free(shared_memory);
}

order chosen_order()
{
    const char *value = getenv("TRACKD_EMULATOR_ORDER");
    const std::string name = value ? value : "forward";
    if (name != "forward" && name != "reversed" && name != "shuffled")
        fault("TRACKD_EMULATOR_ORDER must be forward, reversed or shuffled");
    return name == "forward" ? order::forward : name == "reversed" ? order::reversed : order::shuffled;
}

/* Element `index` of registers that hold two each. */
float element(bool bf16, const uint32_t *registers, int index)
{
    static const std::vector<float> halves = [] {
        std::vector<float> values(1 << 16);
        for (size_t bits = 0; bits < values.size(); bits++)
            values[bits] = __half2float(__half_raw{(unsigned short)bits});
        return values;
    }();
    const uint32_t bits = registers[index / 2] >> 16 * (index % 2) & 0xFFFF;
    return bf16 ? bit_cast<float>(bits << 16) : halves[bits];
}

} // namespace

cudaError_t launch(unsigned blocks, unsigned threads, size_t shared_bytes, cudaStream_t stream,
                   std::function<void()> thread)
{
    if (blocks == 0 || blocks > INT32_MAX || threads == 0 || threads > 1024 || shared_bytes > 48 << 10)
        return failed(cudaErrorInvalidConfiguration);
    if (threads % WARP != 0)
        fault("only whole warps are emulated, and a block has %u threads", threads);
    return enqueue(stream, [=, chosen = chosen_order(), thread = std::move(thread)] {
        run_grid(blocks, threads, shared_bytes, chosen, thread);
    });
}

void sync_warp(unsigned mask)
{
    reach(SYNC, mask);
    pass_turn();
}

uint32_t ballot(unsigned mask, bool vote)
{
    exchange &shared = reach(BALLOT, mask);
    shared.votes |= (uint32_t)vote << lanes[turn];
    pass_turn();
    return shared.votes;
}

uint32_t shuffle(unsigned mask, uint32_t value, unsigned from_lane)
{
    exchange &shared = reach(SHUFFLE, mask);
    shared.values[lanes[turn]] = value;
    pass_turn();
    return shared.values[from_lane % WARP];
}

/* The layouts are those of CUTLASS's MMA_Traits<SM80_16x8x16_F16F16F16F16_TN>. */
void mma(bool bf16, uint4 a, uint2 b, float *const c[4])
{
    exchange &shared = reach(MMA, ~0U);
    if (bf16 && turn == 0 && capability() < 80)
        fault("BF16 tensor cores need sm_80");
    const unsigned quad = lanes[turn] / 4, pair = 2 * (lanes[turn] % 4);
    const uint32_t a_registers[] = {a.x, a.y, a.z, a.w}, b_registers[] = {b.x, b.y};
    for (int i = 0; i < 8; i++)
        shared.a[quad + 4 * (i & 2)][pair + (i & 1) + 2 * (i & 4)] = element(bf16, a_registers, i);
    for (int i = 0; i < 4; i++)
        shared.b[pair + (i & 1) + 4 * (i & 2)][quad] = element(bf16, b_registers, i);
    pass_turn();
    float sums[4] = {*c[0], *c[1], *c[2], *c[3]};
    for (int k = 0; k < 16; k++)
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++)
            sums[i] += shared.a[quad + 4 * (i & 2)][k] * shared.b[k][pair + (i & 1)];
    for (int i = 0; i < 4; i++)
        *c[i] = sums[i];
}

} // namespace emulator
