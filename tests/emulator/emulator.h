/* Lets a C++ compiler build the .cu files, and run them on the host. docs/reference/cuda.md says what that
 * can and cannot show. This is included before each of them, and stands in for nvcc and
 * kernels/cuda_dialect.h. */
#ifndef TD_TESTS_EMULATOR_EMULATOR_H
#define TD_TESTS_EMULATOR_EMULATOR_H

#include <cuda_runtime.h>

#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>

#undef __grid_constant__
#define __grid_constant__
#undef __launch_bounds__
#define __launch_bounds__(...)

#pragma GCC visibility push(hidden)

namespace emulator
{

constexpr int WARP = 32;

/* Reports what a GPU would have got wrong or refused, and ends the process. */
[[noreturn]] __attribute__((format(printf, 1, 2))) void fault(const char *format, ...);
/* The number in the variable TRACKD_EMULATOR_<name>. */
long setting(const char *name, long fallback);
/* The emulated GPUs' compute capability, such as 80, and their memory. */
int capability();
size_t memory_bytes();

/* Queues work on a stream. It runs when someone waits for that stream, one piece at a time in the whole
 * process. */
cudaError_t enqueue(cudaStream_t stream, std::function<void()> work);
/* Sets the thread's last error, as the runtime does, and returns it. */
cudaError_t failed(cudaError_t status);
int current_device();

/* Whether all of these bytes are in one allocation on the current device. */
bool is_device_memory(const void *start, size_t bytes);
bool is_pinned_memory(const void *start, size_t bytes);
/* Faults if a kernel's argument holds a pointer to host memory. Only words that are all ones in `mask` are
 * checked. */
void refuse_host_pointers(const void *argument, const void *mask, size_t bytes);
/* A device's memory can be touched only while its work runs. */
void set_accessible(int device, bool accessible);

/* Faults and delays that tests ask for. `check_health` returns a failed GPU's error, and blocks on a hung
 * one. */
cudaError_t check_health(int device);
void notice_upload(int device, const void *bytes, size_t size);
void tamper_with_download(int device, void *bytes, size_t size);
void spend_time(int device, size_t uploaded_bytes);
size_t allocated_bytes(int device);

/* Where reads are watched, faults if the code at `reader` takes device memory that nothing has written. */
void refuse_unset(const void *from, size_t bytes, const void *reader);
/* Called before a kernel's write. It may let other threads of the grid run first, to expose races. */
void before_write(const void *to);

/* Queues a grid, which calls `thread` once for each of its threads. */
cudaError_t launch(unsigned blocks, unsigned threads, size_t shared_bytes, cudaStream_t stream,
                   std::function<void()> thread);

/* A warp's collective operations. Each returns once every element has reached it. */
void sync_warp(unsigned mask);
uint32_t ballot(unsigned mask, bool vote);
uint32_t shuffle(unsigned mask, uint32_t value, unsigned from_element);
void mma(bool bf16, uint4 a, uint2 b, float *const c[4]);

/* The running block's shared memory. */
extern void *shared_memory;

template <typename To, typename From> To bit_cast(From from)
{
    static_assert(sizeof(To) == sizeof(From));
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

/* Checks a kernel's argument for host pointers. Its padding may hold part of an old pointer, so this needs a
 * compiler that can find the padding. A word with any padding is skipped whole, because GCC 12 misplaces that
 * of some arrays. */
template <typename Argument> void check_argument([[maybe_unused]] const Argument &argument)
{
#if __has_builtin(__builtin_clear_padding)
    Argument filled = argument;
    memset((void *)&filled, 0xFF, sizeof filled);
    __builtin_clear_padding(&filled);
    refuse_host_pointers(&argument, &filled, sizeof argument);
#endif
}

} // namespace emulator

extern uint3 threadIdx, blockIdx, gridDim;

#pragma GCC visibility pop

template <typename... Parameters, typename... Arguments>
static cudaError_t td_launch_grid(void (*kernel)(Parameters...), unsigned blocks, unsigned threads,
                                  size_t shared_bytes, cudaStream_t stream, const Arguments &...arguments)
{
    static_assert((sizeof(Parameters) + ... + 0) <= 4096, "a kernel's arguments are limited to 4 KB");
    (emulator::check_argument(arguments), ...);
    const cudaError_t status =
        emulator::launch(blocks, threads, shared_bytes, stream, [=] { kernel(arguments...); });
    const cudaError_t last = cudaGetLastError();
    return status ? status : last;
}

template <typename Value> static inline Value __ldg(const Value *from)
{
    if ((uintptr_t)from % sizeof(Value) != 0)
        emulator::fault("a misaligned load of %zu bytes", sizeof(Value));
    return *from;
}

template <typename Value> static inline Value __shfl_sync(unsigned mask, Value value, int element)
{
    return emulator::bit_cast<Value>(emulator::shuffle(mask, emulator::bit_cast<uint32_t>(value), element));
}

template <typename Value> static inline Value __shfl_xor_sync(unsigned mask, Value value, int distance)
{
    return __shfl_sync(mask, value, (int)threadIdx.x ^ distance);
}

/* Not instrumented, so that nothing comes between its read and its write. */
template <typename Value, typename Change>
__attribute__((noinline, no_sanitize("thread"))) static Value update_atomically(Value *to, Change change)
{
    if ((uintptr_t)to % sizeof(Value) != 0)
        emulator::fault("a misaligned atomic of %zu bytes", sizeof(Value));
    emulator::before_write(to);
    emulator::refuse_unset(to, sizeof *to, __builtin_return_address(0));
    const Value old = *to;
    *to = change(old);
    return old;
}

// clang-format off
template <typename Value> static inline Value atomicExch(Value *to, std::common_type_t<Value> value) { return update_atomically(to, [=](Value) { return value; }); }
template <typename Value> static inline Value atomicAdd(Value *to, std::common_type_t<Value> value) { return update_atomically(to, [=](Value old) { return old + value; }); }
template <typename Value> static inline Value atomicMin(Value *to, std::common_type_t<Value> value) { return update_atomically(to, [=](Value old) { return std::min(old, value); }); }
template <typename Value> static inline Value atomicMax(Value *to, std::common_type_t<Value> value) { return update_atomically(to, [=](Value old) { return std::max(old, value); }); }
template <typename Value> static inline Value atomicOr(Value *to, std::common_type_t<Value> value) { return update_atomically(to, [=](Value old) { return old | value; }); }

static inline void __syncwarp(unsigned mask = ~0U) { emulator::sync_warp(mask); }
static inline uint32_t __ballot_sync(unsigned mask, bool vote) { return emulator::ballot(mask, vote); }
static inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
static inline int __ffs(int bits) { return __builtin_ffs(bits); }
static inline int __float_as_int(float value) { return emulator::bit_cast<int>(value); }
static inline float __int_as_float(int bits) { return emulator::bit_cast<float>(bits); }

static inline void *td_shared_memory() { return emulator::shared_memory; }
static inline float4 td_load_once(const float4 *from) { return __ldg(from); }
static inline float4 td_load_ahead(const float4 *from) { return __ldg(from); }
static inline void td_store_once(uint4 *to, uint4 value) { *to = value; }
// clang-format on

static inline void td_mma_fp16(float &c0, float &c1, float &c2, float &c3, uint4 a, uint2 b)
{
    float *const c[] = {&c0, &c1, &c2, &c3};
    emulator::mma(false, a, b, c);
}

static inline void td_mma_bf16(float &c0, float &c1, float &c2, float &c3, uint4 a, uint2 b)
{
    float *const c[] = {&c0, &c1, &c2, &c3};
    emulator::mma(true, a, b, c);
}

/* Warps cannot wait for each other here, so each writes it all. */
template <typename Write> static inline void td_fill_shared(int count, Write write)
{
    for (int i = (int)threadIdx.x % emulator::WARP; i < count; i += emulator::WARP)
        write(i);
    __syncwarp();
}

// clang-format off
static inline void td_wgmma_begin(float4 (&/*c*/)[2][8]) {}
static inline void td_wgmma_end(float4 (&/*c*/)[2][8]) {}
// clang-format on

template <bool bf16> static inline void td_wgmma(float4 (&c)[2][8], uint4 a, const uint32_t *b)
{
    using emulator::WARP;
    constexpr auto mma = bf16 ? td_mma_bf16 : td_mma_fp16;
    const uint32_t *own = b + threadIdx.x % WARP;
    for (int group = 0; group < 8; group++, own += (ptrdiff_t)4 * WARP) {
        float4 &upper = c[0][group], &lower = c[1][group];
        mma(upper.x, upper.y, lower.x, lower.y, a, {own[0], own[WARP]});
        mma(upper.z, upper.w, lower.z, lower.w, a, {own[(ptrdiff_t)2 * WARP], own[(ptrdiff_t)3 * WARP]});
    }
}

#endif
