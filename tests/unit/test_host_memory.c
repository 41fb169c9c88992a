/* The limits of cgroups, in mock trees. */
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "src/device/host_memory.h"
#include "tests/unit/testing.h"

#define V1_MOUNTS                                                                                            \
    "36 27 0:32 / /sys/fs/cgroup rw - tmpfs tmpfs rw,mode=755\n"                                             \
    "37 36 0:33 / /sys/fs/cgroup/cpu rw shared:9 - cgroup cgroup rw,cpu\n"                                   \
    "40 36 0:36 / /sys/fs/cgroup/memory rw shared:10 - cgroup cgroup rw,memory\n"                            \
    "46 36 0:42 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n"
#define V2_MOUNT "30 25 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"

static char root[PATH_MAX];

static int make_root(void **state)
{
    (void)state;
    snprintf(root, sizeof root, "%s/cgroups-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    return !mkdtemp(root);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static int remove_root(void **state)
{
    (void)state;
    return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void put(const char *name, const char *text)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void version_2_has_the_least_of_a_group_and_those_above(void **state)
{
    (void)state;
    put("proc/self/cgroup", "0::/slurm/job_7/step:0\n");
    put("proc/self/mountinfo", V2_MOUNT);
    put("sys/fs/cgroup/slurm/job_7/step:0/memory.max", "max\n");
    put("sys/fs/cgroup/slurm/job_8/memory.max", "1\n");
    assert_int_equal(td_cgroup_memory(root), SIZE_MAX);
    put("sys/fs/cgroup/slurm/job_7/step:0/memory.max", "8589934592\n");
    assert_int_equal(td_cgroup_memory(root), 8589934592);
    put("sys/fs/cgroup/slurm/memory.max", "5000\n");
    assert_int_equal(td_cgroup_memory(root), 5000);
    put("sys/fs/cgroup/slurm/job_7/memory.high", "4000\n");
    assert_int_equal(td_cgroup_memory(root), 4000);
}

static void a_namespace_shows_its_group_as_the_root(void **state)
{
    (void)state;
    put("proc/self/cgroup", "0::/\n");
    put("proc/self/mountinfo", V2_MOUNT);
    put("sys/fs/cgroup/memory.max", "3000\n");
    assert_int_equal(td_cgroup_memory(root), 3000);
}

static void version_1_is_read_from_the_memory_controller_alone(void **state)
{
    (void)state;
    put("proc/self/cgroup", "4:memory:/batch/job\n1:cpu:/other\n0::/\n");
    put("proc/self/mountinfo", V1_MOUNTS);
    put("sys/fs/cgroup/memory/other/memory.limit_in_bytes", "1\n");
    put("sys/fs/cgroup/cpu/batch/job/memory.limit_in_bytes", "2\n");
    put("sys/fs/cgroup/memory/batch/job/memory.limit_in_bytes", "9223372036854771712\n");
    put("sys/fs/cgroup/memory/batch/memory.limit_in_bytes", "7000\n");
    assert_int_equal(td_cgroup_memory(root), 7000);
}

static void a_container_has_only_its_own_part_mounted(void **state)
{
    (void)state;
    put("proc/self/cgroup", "3:blkio,memory:/docker/abc/inner\n");
    put("proc/self/mountinfo", "39 36 0:36 /docker/ab /other ro - cgroup cgroup rw,blkio,memory\n"
                               "40 36 0:36 /docker/abc /my\\040groups ro - cgroup cgroup rw,blkio,memory\n");
    put("otherc/inner/memory.limit_in_bytes", "1\n");
    put("my groups/inner/memory.limit_in_bytes", "9000\n");
    assert_int_equal(td_cgroup_memory(root), 9000);
    put("my groups/memory.stat", "cache 5\nhierarchical_memory_limit 6000\nhierarchical_memsw_limit 7\n");
    assert_int_equal(td_cgroup_memory(root), 6000);
}

static void what_is_absent_or_malformed_is_no_limit(void **state)
{
    (void)state;
    assert_int_equal(td_cgroup_memory(root), SIZE_MAX);
    put("proc/self/cgroup", "\n0\n0:\n4:memory:\n0::/a\n");
    put("proc/self/mountinfo", "\n - \n1 2 - cgroup\n1 2 3 / /a rw - cgroup\n" V2_MOUNT);
    put("sys/fs/cgroup/a/memory.max", "\n");
    assert_int_equal(td_cgroup_memory(root), SIZE_MAX);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_root, remove_root)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(version_2_has_the_least_of_a_group_and_those_above),
        TEST(a_namespace_shows_its_group_as_the_root),
        TEST(version_1_is_read_from_the_memory_controller_alone),
        TEST(a_container_has_only_its_own_part_mounted),
        TEST(what_is_absent_or_malformed_is_no_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
