/* Plants bugs for the emulator to catch. Each program runs in a child process, with its bug and without. */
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
int *device, *host; /* COUNT of each */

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

/* Runs one warp, with a word of shared memory for each lane, and fetches `device`. */
template <typename Body> void run_warp(Body body)
{
    expect(td_launch_grid(kernel<Body>, 1, TD_LANES, TD_LANES * sizeof(int), stream, body) == cudaSuccess);
    cudaMemcpyAsync(host, device, COUNT * sizeof *host, cudaMemcpyDeviceToHost, stream);
    cudaStreamSynchronize(stream);
}

void global_overrun(bool bug)
{
    run_warp([=](int lane) { device[TD_LANES + lane + bug] = 1; });
}

void shared_overrun(bool bug)
{
    run_warp([=](int lane) { ((int *)td_shared_memory())[lane + bug] = 1; });
}

void unset_shared_memory(bool bug)
{
    run_warp([=](int lane) {
        int *shared = (int *)td_shared_memory();
        if (!bug)
            shared[lane] = 0;
        device[lane] = shared[lane] + 1;
    });
    expect(host[0] == 1);
}

void unset_device_memory(bool bug)
{
    if (!bug)
        cudaMemsetAsync(device, 0, sizeof *device, stream);
    run_warp([](int) { atomicAdd(device, 1); });
    expect(host[0] == TD_LANES);
}

void misaligned_load(bool bug)
{
    run_warp([=](int) { td_load_once((const float4 *)(device + (bug ? 2 : 4))); });
}

void host_reads_device_memory(bool bug)
{
    run_warp([](int lane) { device[lane] = 7; });
    expect((bug ? device : host)[0] == 7);
}

void host_pointer_in_arguments(bool bug)
{
    int local[TD_LANES];
    const struct {
        int value, *to;
    } args = {7, bug ? local : device};
    run_warp([args](int lane) { args.to[lane] = args.value; });
}

void memory_of_another_gpu(bool bug)
{
    cudaSetDevice(bug);
    cudaMalloc((void **)&device, COUNT * sizeof *device);
    cudaSetDevice(0);
    run_warp([](int lane) { device[lane] = 7; });
}

void another_gpu_is_current(bool bug)
{
    cudaSetDevice(bug);
    run_warp([](int) {});
}

void divergent_ballot(bool bug)
{
    run_warp([=](int lane) {
        if (!bug || lane < 8)
            td_mask_bits(true);
    });
}

void missing_warp_sync(bool bug)
{
    run_warp([=](int lane) {
        int *shared = (int *)td_shared_memory();
        if (td_is_leader())
            shared[0] = 7;
        if (!bug)
            td_sync_lanes();
        device[lane] = shared[0];
    });
    for (int lane = 0; lane < TD_LANES; lane++)
        expect(host[lane] == 7);
}

void place_by_arrival(int *counter, int *places, bool bug)
{
    const int place = td_is_leader() ? atomicAdd(counter, 1) : 0;
    if (td_is_leader())
        places[blockIdx.x] = bug ? place : (int)blockIdx.x;
}

void order_of_atomics(bool bug)
{
    cudaMemsetAsync(device, 0, sizeof *device, stream);
    td_launch_grid(place_by_arrival, COUNT - 1, TD_LANES, 0, stream, device, device + 1, bug);
    run_warp([](int) {});
    for (int block = 0; block < COUNT - 1; block++)
        expect(host[1 + block] == block);
}

void missing_wait(bool bug)
{
    cudaMemsetAsync(device, 0, sizeof *device, stream);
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
    expect(td_launch_grid(place_by_arrival, !bug, TD_LANES, 0, stream, device, device, false) == cudaSuccess);
}

struct planted_bug {
    const char *name;
    void (*program)(bool bug);
    const char *order;
    const char *symptom; /* in what the child prints; or NULL, for a segmentation fault */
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
        cudaMalloc((void **)&device, COUNT * sizeof *device);
        cudaMallocHost((void **)&host, COUNT * sizeof *host);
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

#define PLANT(program, order, symptom)                                                                       \
    {                                                                                                        \
#program ", " order, program, order, symptom                                                         \
    }

planted_bug bugs[] = {
    PLANT(global_overrun, "forward", nullptr),
    PLANT(shared_overrun, "forward", "AddressSanitizer"),
    PLANT(unset_shared_memory, "forward", "wrong answer"),
    PLANT(unset_device_memory, "forward", "wrong answer"),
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
    PLANT(missing_wait, "forward", "wrong answer"),
    PLANT(pageable_copy, "forward", "pageable"),
    PLANT(empty_grid, "forward", "wrong answer"),
};

} // namespace

int main()
{
    CMUnitTest tests[TD_COUNT(bugs)];
    for (size_t i = 0; i < TD_COUNT(bugs); i++)
        tests[i] = {bugs[i].name, is_caught, nullptr, nullptr, &bugs[i]};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
