/* Runs a grid. Each element of a warp, which is one CUDA thread, is a fibre. It runs until its next
 * collective operation, leaves its contribution, and hands over to the next element. When its turn comes
 * round again, all have contributed.
 *
 * In the shuffled order, several warps are resident. After a random number of steps an element is pre-empted,
 * and any element that can run takes over. */
#include <cuda_fp16.h>

#include <algorithm>
#include <memory>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "tests/emulator/fibre.h"

uint3 threadIdx, blockIdx, gridDim;

namespace emulator
{

void *shared_memory;

namespace
{

constexpr int RESIDENT_WARPS = 8;
/* A collective operation is one step for each element. So an element is pre-empted at about one write in
 * four. */
constexpr int MOST_STEPS = 128, WRITE_STEPS = 16;

enum class order { forward, reversed, shuffled };
enum operation { EXIT, SYNC, BALLOT, SHUFFLE, MMA };
const char *const operation_names[] = {"the kernel's end", "__syncwarp", "a ballot", "a shuffle", "an mma"};

struct exchange {
    operation reached;
    uint32_t votes, values[WARP];
    float a[16][16], b[16][8], c[16][8];
};

struct warp {
    fibre fibres[WARP];      /* by element */
    unsigned elements[WARP]; /* in the order of their turns */
    int turn;
    /* Early elements fill one in for the next operation while late elements still read the other. */
    exchange exchanges[2], *filling;
    unsigned block, first_thread;
    std::shared_ptr<void> shared; /* its block's memory */
    bool has_ended;
};

fibre scheduler;
warp warps[RESIDENT_WARPS], *running;
const std::function<void()> *thread_body;
size_t block_shared_bytes;
int steps_left;
/* Other threads run the .cu files' launchers meanwhile. Every write reads this, hence the fast model. */
__attribute__((tls_model("initial-exec"))) thread_local bool may_preempt;

std::minstd_rand &randomness()
{
    static std::minstd_rand generator(setting("SEED", 1));
    return generator;
}

int random_below(int count)
{
    return (int)(randomness()() % count);
}

inline unsigned own_element()
{
    return running->elements[running->turn];
}

inline fibre *own_fibre()
{
    return &running->fibres[own_element()];
}

inline __attribute__((always_inline)) void hand_over(fibre *from)
{
    threadIdx.x = running->first_thread + own_element();
    switch_fibres(from, own_fibre());
}

/* Its turn goes to any element that has yet to reach the warp's next collective operation. */
__attribute__((noinline)) void preempt()
{
    fibre *self = own_fibre();
    const int turn = running->turn;
    std::swap(running->elements[turn], running->elements[turn + random_below(WARP - turn)]);
    switch_fibres(self, &scheduler);
}

inline exchange &reach(operation reached, unsigned mask)
{
    if (mask != ~0U)
        fault("only whole warps are emulated, and the mask is %#x", mask);
    if (may_preempt && --steps_left <= 0)
        preempt();
    exchange *&filling = running->filling;
    if (running->turn == 0) {
        filling = running->exchanges + (filling == running->exchanges);
        filling->reached = reached;
        filling->votes = 0;
    } else if (filling->reached != reached) {
        fault("a warp of block %u has diverged: element %u is at %s, and element %u at %s", blockIdx.x,
              running->elements[0], operation_names[filling->reached], own_element(),
              operation_names[reached]);
    }
    return *filling;
}

inline __attribute__((always_inline)) void pass_turn()
{
    fibre *self = own_fibre();
    running->turn = (running->turn + 1) & (WARP - 1);
    hand_over(self);
}

void run_element()
{
    arrive(nullptr);
    for (;;) {
        (*thread_body)();
        reach(EXIT, ~0U);
        running->has_ended = running->turn == WARP - 1;
        if (running->has_ended)
            switch_fibres(own_fibre(), &scheduler);
        else
            pass_turn();
    }
}

template <typename Iterator> void arrange(Iterator begin, Iterator end, order chosen)
{
    std::iota(begin, end, 0);
    if (chosen == order::reversed)
        std::reverse(begin, end);
    else if (chosen == order::shuffled)
        std::shuffle(begin, end, randomness());
}

std::shared_ptr<void> unset_shared_memory(size_t bytes)
{
    void *memory = nullptr;
    if (bytes == 0)
        return nullptr;
    if (posix_memalign(&memory, 64, bytes) != 0)
        fault("no memory for a block");
    return {memset(memory, 0xFF, bytes), free};
}

/* The warps that have started and not ended. */
class residents
{
    warp *places[RESIDENT_WARPS];
    int count = 0;

  public:
    residents()
    {
        std::iota(places, places + RESIDENT_WARPS, warps);
    }

    void admit(unsigned block, unsigned first_thread, const std::shared_ptr<void> &shared, order chosen)
    {
        warp &fresh = *places[count++];
        if (!fresh.fibres[0].stack)
            for (fibre &element : fresh.fibres)
                create(&element, run_element);
        arrange(fresh.elements, fresh.elements + WARP, chosen);
        fresh.turn = 0;
        fresh.block = block;
        fresh.first_thread = first_thread;
        fresh.shared = shared;
        fresh.has_ended = false;
    }

    void run_until_at_most(int left)
    {
        while (count > left) {
            const int place = may_preempt ? random_below(count) : 0;
            steps_left = may_preempt ? 1 + random_below(MOST_STEPS) : 0;
            running = places[place];
            blockIdx.x = running->block;
            shared_memory = running->shared.get();
            hand_over(&scheduler);
            if (running->has_ended) {
                running->shared.reset();
                std::swap(places[place], places[--count]);
            }
        }
    }
};

void run_grid(unsigned block_count, unsigned threads, size_t shared_bytes, order chosen,
              const std::function<void()> &thread)
{
    std::vector<unsigned> blocks(block_count), block_warps(threads / WARP);
    arrange(blocks.begin(), blocks.end(), chosen);
    gridDim.x = block_count;
    thread_body = &thread;
    block_shared_bytes = shared_bytes;
    may_preempt = chosen == order::shuffled;
    residents resident;
    for (const unsigned block : blocks) {
        const std::shared_ptr<void> shared = unset_shared_memory(shared_bytes);
        arrange(block_warps.begin(), block_warps.end(), chosen);
        for (const unsigned number : block_warps) {
            resident.admit(block, number * WARP, shared, chosen);
            resident.run_until_at_most(may_preempt ? RESIDENT_WARPS - 1 : 0);
        }
    }
    resident.run_until_at_most(0);
    may_preempt = false;
    thread_body = nullptr;
}

order chosen_order()
{
    const char *value = getenv("TRACKD_EMULATOR_ORDER");
    const std::string name = value ? value : "forward";
    if (name != "forward" && name != "reversed" && name != "shuffled")
        fault("TRACKD_EMULATOR_ORDER must be forward, reversed or shuffled");
    return name == "forward" ? order::forward : name == "reversed" ? order::reversed : order::shuffled;
}

const std::vector<float> halves = [] {
    std::vector<float> values(1 << 16);
    for (size_t bits = 0; bits < values.size(); bits++)
        values[bits] = __half2float(__half_raw{(unsigned short)bits});
    return values;
}();

/* The two 16-bit numbers in a register. */
inline void unpack(bool bf16, uint32_t pair, float *to)
{
    to[0] = bf16 ? bit_cast<float>(pair << 16) : halves[pair & 0xFFFF];
    to[1] = bf16 ? bit_cast<float>(pair & 0xFFFF0000) : halves[pair >> 16];
}

/* For the whole warp at once, in loops that the compiler vectorises. */
void multiply(exchange &shared)
{
    for (int k = 0; k < 16; k++)
        for (int row = 0; row < 16; row++)
            for (int column = 0; column < 8; column++)
                shared.c[row][column] += shared.a[row][k] * shared.b[k][column];
}

} // namespace

void before_write(const void *to)
{
    if (!may_preempt || (uintptr_t)to - (uintptr_t)own_fibre()->stack < own_fibre()->stack_bytes)
        return;
    steps_left -= WRITE_STEPS;
    /* The emulator's own code may share an instrumented template with the kernels. */
    if (steps_left <= 0 &&
        ((uintptr_t)to - (uintptr_t)shared_memory < block_shared_bytes || is_device_memory(to, 1)))
        preempt();
}

cudaError_t launch(unsigned blocks, unsigned threads, size_t shared_bytes, cudaStream_t stream,
                   std::function<void()> thread)
{
    const size_t most_shared_bytes = (capability() == 90 ? 227 : 48) << 10;
    if (blocks == 0 || blocks > INT32_MAX || threads == 0 || threads > 1024 ||
        shared_bytes > most_shared_bytes)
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
    shared.votes |= (uint32_t)vote << own_element();
    pass_turn();
    return shared.votes;
}

uint32_t shuffle(unsigned mask, uint32_t value, unsigned from_element)
{
    exchange &shared = reach(SHUFFLE, mask);
    shared.values[own_element()] = value;
    pass_turn();
    return shared.values[from_element % WARP];
}

/* The layouts are those of CUTLASS's MMA_Traits<SM80_16x8x16_F16F16F16F16_TN>. */
void mma(bool bf16, uint4 a, uint2 b, float *const c[4])
{
    exchange &shared = reach(MMA, ~0U);
    if (bf16 && running->turn == 0 && capability() < 80)
        fault("BF16 tensor cores need sm_80");
    const unsigned quad = own_element() / 4, pair = 2 * (own_element() % 4);
    unpack(bf16, a.x, &shared.a[quad][pair]);
    unpack(bf16, a.y, &shared.a[quad + 8][pair]);
    unpack(bf16, a.z, &shared.a[quad][pair + 8]);
    unpack(bf16, a.w, &shared.a[quad + 8][pair + 8]);
    float column[4];
    unpack(bf16, b.x, column);
    unpack(bf16, b.y, column + 2);
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        shared.b[pair + (i & 1) + 4 * (i & 2)][quad] = column[i];
        shared.c[quad + 4 * (i & 2)][pair + (i & 1)] = *c[i];
    }
    if (running->turn == WARP - 1)
        multiply(shared);
    pass_turn();
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
        *c[i] = shared.c[quad + 4 * (i & 2)][pair + (i & 1)];
}

} // namespace emulator
