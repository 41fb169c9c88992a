/* Plants bugs for the emulator to catch. Each program runs in a child process, with its bug and without. */
#include "config.h"

#include "tests/emulator/emulator.h"

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernels/cuda_dialect.h"

extern "C" {
#include <cmocka.h>
}

namespace
{

enum { COUNT = 64, WRONG_ANSWER = 42 };

cudaStream_t stream;
int *device, *host; /* COUNT of each; the first starts as zeros */

void expect(bool holds)
{
    if (holds)
        return;
    fputs("wrong answer\n", stderr);
    _exit(WRONG_ANSWER);
}

template <typename Body> void kernel(Body body)
{
    body((int)threadIdx.x);
}

/* Runs one block, with a word of shared memory for each thread, and fetches `device`. */
template <typename Body> void run_block(int warps, Body body)
{
    expect(td_launch_grid(kernel<Body>, 1, warps * TD_ELEMENTS, warps * TD_ELEMENTS * sizeof(int), stream,
                          body) == cudaSuccess);
    cudaMemcpyAsync(host, device, COUNT * sizeof *host, cudaMemcpyDeviceToHost, stream);
    cudaStreamSynchronize(stream);
}

template <typename Body> void run_warp(Body body)
{
    run_block(1, body);
}

void global_overrun(bool bug)
{
    run_warp([=](int element) { device[TD_ELEMENTS + element + bug] = 1; });
}

void shared_overrun(bool bug)
{
    run_warp([=](int element) { ((int *)td_shared_memory())[element + bug] = 1; });
}

void unset_shared_memory(bool bug)
{
    run_warp([=](int element) {
        int *shared = (int *)td_shared_memory();
        if (!bug)
            shared[element] = 0;
        device[element] = shared[element] + 1;
    });
    expect(host[0] == 1);
}

int *unset_memory()
{
    int *memory = nullptr;
    cudaMalloc((void **)&memory, COUNT * sizeof *memory);
    return memory;
}

void unset_device_memory(bool bug)
{
    int *const counter = unset_memory();
    if (!bug)
        cudaMemsetAsync(counter, 0, sizeof *counter, stream);
    run_warp([=](int element) { device[element] = atomicAdd(counter, 1); });
    expect(host[0] == 0);
}

/* The answer is right either way. */
void masked_read_past_a_list(bool bug)
{
    enum { LENGTH = 5 };
    float *const list = (float *)unset_memory();
    cudaMemsetAsync(list, 0, LENGTH * sizeof *list, stream);
    run_warp([=](int element) {
        const float value = bug ? td_load(list) : td_load_padded(list, LENGTH);
        device[element] = td_count_bits(td_mask_bits(td_less(value, 1) & td_first_elements(LENGTH)));
    });
    expect(host[0] == LENGTH);
}

void download_of_unset_memory(bool bug)
{
    cudaMemcpyAsync(host, bug ? unset_memory() : device, sizeof *host, cudaMemcpyDeviceToHost, stream);
    cudaStreamSynchronize(stream);
}

void misaligned_load(bool bug)
{
    run_warp([=](int) { td_load_once((const float4 *)(device + (bug ? 2 : 4))); });
}

void host_reads_device_memory(bool bug)
{
    run_warp([](int element) { device[element] = 7; });
    expect((bug ? device : host)[0] == 7);
}

void host_pointer_in_arguments(bool bug)
{
    int local[TD_ELEMENTS];
    const struct {
        int value, *to;
    } args = {7, bug ? local : device};
    run_warp([args](int element) { args.to[element] = args.value; });
}

void memory_of_another_gpu(bool bug)
{
    cudaSetDevice(bug);
    int *const memory = unset_memory();
    cudaSetDevice(0);
    run_warp([=](int element) { memory[element] = 7; });
}

void another_gpu_is_current(bool bug)
{
    cudaSetDevice(bug);
    run_warp([](int) {});
}

void divergent_ballot(bool bug)
{
    run_warp([=](int element) {
        if (!bug || element < 8)
            td_mask_bits(true);
    });
}

void missing_warp_sync(bool bug)
{
    run_warp([=](int element) {
        int *shared = (int *)td_shared_memory();
        if (td_is_leader())
            shared[0] = 7;
        if (!bug)
            td_sync_elements();
        device[element] = shared[0];
    });
    for (int element = 0; element < TD_ELEMENTS; element++)
        expect(host[element] == 7);
}

void place_by_arrival(int *counter, int *places, bool bug)
{
    const int place = td_is_leader() ? atomicAdd(counter, 1) : 0;
    if (td_is_leader())
        places[blockIdx.x] = bug ? place : (int)blockIdx.x;
}

void expect_each_in_its_place()
{
    for (int item = 0; item < COUNT - 1; item++)
        expect(host[1 + item] == item);
}

void order_of_atomics(bool bug)
{
    td_launch_grid(place_by_arrival, COUNT - 1, TD_ELEMENTS, 0, stream, device, device + 1, bug);
    run_warp([](int) {});
    expect_each_in_its_place();
}

void count_threads(int *counter, bool leaders_only, bool bug)
{
    if (leaders_only && !td_is_leader())
        return;
    if (bug)
        ++*counter;
    else
        atomicAdd(counter, 1);
}

void missing_atomic_in_a_warp(bool bug)
{
    run_warp([=](int) { count_threads(device, false, bug); });
    expect(host[0] == TD_ELEMENTS);
}

void missing_atomic_between_blocks(bool bug)
{
    td_launch_grid(count_threads, COUNT, TD_ELEMENTS, 0, stream, device, true, bug);
    run_warp([](int) {});
    expect(host[0] == COUNT);
}

/* Takes items from a queue, as the seeder's warps do, and passes each through a workspace to `results`. */
void drain_queue(int *workspace, int *next, int *results)
{
    for (int item; (item = td_from_leader(td_is_leader() ? atomicAdd(next, 1) : 0)) < COUNT - 1;) {
        workspace[td_element_index()] = item;
        td_sync_elements();
        if (td_is_leader())
            results[item] = workspace[TD_ELEMENTS - 1];
        td_sync_elements();
    }
}

void blocks_share_a_workspace(bool bug)
{
    int *const workspaces = unset_memory();
    const auto body = [=](int) {
        drain_queue(workspaces + (bug ? 0 : blockIdx.x * TD_ELEMENTS), device, device + 1);
    };
    td_launch_grid(kernel<decltype(body)>, COUNT / TD_ELEMENTS, TD_ELEMENTS, 0, stream, body);
    run_warp([](int) {});
    expect_each_in_its_place();
}

void warps_share_a_workspace(bool bug)
{
    run_block(2, [=](int thread) {
        drain_queue((int *)td_shared_memory() + (bug ? 0 : thread / TD_ELEMENTS * TD_ELEMENTS), device,
                    device + 1);
    });
    expect_each_in_its_place();
}

void missing_wait(bool bug)
{
    cudaMemcpyAsync(host, device, sizeof *host, cudaMemcpyDeviceToHost, stream);
    if (!bug)
        cudaStreamSynchronize(stream);
    expect(host[0] == 0);
}

void pageable_copy(bool bug)
{
    int local = 0;
    cudaMemcpyAsync(device, bug ? &local : host, sizeof local, cudaMemcpyHostToDevice, stream);
}

void empty_grid(bool bug)
{
    expect(td_launch_grid(place_by_arrival, !bug, TD_ELEMENTS, 0, stream, device, device, false) ==
           cudaSuccess);
}

/* Prints the order in which threads came. */
void print_arrivals(bool /*bug*/)
{
    run_block(2, [](int thread) {
        if (thread > 0)
            device[thread] = atomicAdd(device, 1);
    });
    for (int thread = 1; thread < COUNT; thread++)
        fprintf(stderr, "%d ", host[thread]);
}

struct planted_bug {
    const char *name;
    void (*program)(bool bug);
    const char *order;
    const char *symptom; /* in what the child prints; or NULL, for a segmentation fault */
    bool needs_watching; /* of each read and write */
};

/* Returns the child's status. */
int run_child(const planted_bug *planted, bool bug, char (&printed)[4096])
{
    FILE *log = tmpfile();
    assert_non_null(log);
    const pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        const rlimit no_core = {0, 0};
        setrlimit(RLIMIT_CORE, &no_core);
        signal(SIGSEGV, SIG_DFL); /* in place of cmocka's */
        dup2(fileno(log), STDERR_FILENO);
        setenv("TRACKD_EMULATOR_ORDER", planted->order, true);
        setenv("TRACKD_EMULATOR_GPUS", "2", true);
        cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
        cudaMallocHost((void **)&host, COUNT * sizeof *host);
        device = unset_memory();
        cudaMemsetAsync(device, 0, COUNT * sizeof *device, stream);
        planted->program(bug);
        _exit(0);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    rewind(log);
    printed[fread(printed, 1, sizeof printed - 1, log)] = '\0';
    fclose(log);
    return status;
}

void is_caught(void **state)
{
    const planted_bug *planted = (const planted_bug *)*state;
#ifndef __SANITIZE_ADDRESS__
    if (planted->program == shared_overrun)
        skip();
#endif
#ifndef HAVE_WATCHED_EMULATOR
    if (planted->needs_watching)
        skip();
#endif
#if !__has_builtin(__builtin_clear_padding)
    if (planted->program == host_pointer_in_arguments)
        skip();
#endif
    char printed[4096];
    assert_int_equal(run_child(planted, false, printed), 0);
    const int status = run_child(planted, true, printed);
    if (planted->symptom ? status == 0 || !strstr(printed, planted->symptom)
                         : !WIFSIGNALED(status) || WTERMSIG(status) != SIGSEGV)
        fail_msg("status %#x: %s", (unsigned)status, printed);
}

void a_seed_replays_its_order(void ** /*state*/)
{
    const planted_bug arrivals = {"", print_arrivals, "shuffled"};
    const char *const seeds[] = {"7", "7", "8"};
    char orders[TD_COUNT(seeds)][4096];
    for (size_t i = 0; i < TD_COUNT(seeds); i++) {
        setenv("TRACKD_EMULATOR_SEED", seeds[i], true);
        assert_int_equal(run_child(&arrivals, false, orders[i]), 0);
    }
    unsetenv("TRACKD_EMULATOR_SEED");
    assert_string_equal(orders[0], orders[1]);
    assert_string_not_equal(orders[0], orders[2]);
}

#define PLANT(program, order, ...)                                                                           \
    {                                                                                                        \
#program ", " order, program, order, __VA_ARGS__                                                     \
    }

constexpr bool WATCHED = true;
#ifdef HAVE_WATCHED_EMULATOR
const char *const unset_symptom = "unset device memory";
#else
const char *const unset_symptom = "wrong answer";
#endif

planted_bug bugs[] = {
    PLANT(global_overrun, "forward", nullptr),
    PLANT(shared_overrun, "forward", "AddressSanitizer"),
    PLANT(unset_shared_memory, "forward", "wrong answer"),
    PLANT(unset_device_memory, "forward", unset_symptom),
    PLANT(masked_read_past_a_list, "forward", unset_symptom, WATCHED),
    PLANT(download_of_unset_memory, "forward", unset_symptom, WATCHED),
    PLANT(misaligned_load, "forward", "misaligned"),
    PLANT(host_reads_device_memory, "forward", nullptr),
    PLANT(host_pointer_in_arguments, "forward", "host pointer"),
    PLANT(memory_of_another_gpu, "forward", nullptr),
    PLANT(another_gpu_is_current, "forward", "wrong answer"),
    PLANT(divergent_ballot, "forward", "diverged"),
    PLANT(divergent_ballot, "reversed", "diverged"),
    PLANT(missing_warp_sync, "reversed", "wrong answer"),
    PLANT(missing_warp_sync, "shuffled", "wrong answer"),
    PLANT(order_of_atomics, "reversed", "wrong answer"),
    PLANT(order_of_atomics, "shuffled", "wrong answer"),
    PLANT(missing_atomic_in_a_warp, "shuffled", "wrong answer", WATCHED),
    PLANT(missing_atomic_between_blocks, "shuffled", "wrong answer", WATCHED),
    PLANT(blocks_share_a_workspace, "shuffled", "wrong answer"),
    PLANT(warps_share_a_workspace, "shuffled", "wrong answer"),
    PLANT(missing_wait, "forward", "wrong answer"),
    PLANT(pageable_copy, "forward", "pageable"),
    PLANT(empty_grid, "forward", "wrong answer"),
};

} // namespace

int main()
{
    CMUnitTest tests[TD_COUNT(bugs) + 1];
    for (size_t i = 0; i < TD_COUNT(bugs); i++)
        tests[i] = {bugs[i].name, is_caught, nullptr, nullptr, &bugs[i]};
    tests[TD_COUNT(bugs)] = cmocka_unit_test(a_seed_replays_its_order);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
