/* The daemon's defaults, on hosts with any number of CPUs. */
#include <sched.h>

#include "common/macros.h"
#include "server/options.h"
#include "tests/unit/testing.h"

static int usable_cpus;

/* Takes the place of libc's. */
int sched_getaffinity(pid_t pid, size_t cpusetsize, cpu_set_t *cpuset)
{
    (void)pid;
    CPU_ZERO_S(cpusetsize, cpuset);
    for (int cpu = 0; cpu < usable_cpus; cpu++)
        CPU_SET_S(cpu, cpusetsize, cpuset);
    return 0;
}

static void http_threads_follow_the_usable_cpus(void **state)
{
    (void)state;
    static const struct {
        int cpus, threads;
    } hosts[] = {{1, 4}, {8, 4}, {16, 8}, {96, 48}, {512, 64}};
    for (size_t i = 0; i < TD_COUNT(hosts); i++) {
        usable_cpus = hosts[i].cpus;
        td_options options;
        td_error error;
        assert_int_equal(td_options_read(1, (char *[]){"trackd", NULL}, &options, &error), TD_OK);
        assert_int_equal(options.http_threads, hosts[i].threads);
        td_options_release(&options);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(http_threads_follow_the_usable_cpus)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
