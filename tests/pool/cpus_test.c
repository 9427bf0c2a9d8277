#include "tests/pool/fixtures.h"
#include <stealbench/unstable.h>

#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char folder[32];

static void put(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

static int enter_folder(void **unused) {
    (void)unused;
    snprintf(folder, sizeof folder, "/tmp/cpus-test-XXXXXX");
    return !mkdtemp(folder) || chdir(folder) || mkdir("fs", 0700) || mkdir("fs/pod", 0700) ||
           mkdir("fs/pod/app", 0700);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static int leave_folder(void **unused) {
    (void)unused;
    return chdir("/") || nftw(folder, remove_entry, 8, FTW_DEPTH);
}

static int quota_percent(void) {
    char source[PATH_MAX];
    return (int)(100 * sb_cgroup_cpu_quota("cgroup", "mountinfo", source));
}

TEST(the_tightest_quota_on_the_way_up_counts) {
    assert_int_equal(quota_percent(), 0);
    put("cgroup", "0::/pod/app\n");
    put("mountinfo", "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                     "30 22 0:26 / fs rw,nosuid shared:4 - cgroup2 cgroup2 rw\n");
    put("fs/pod/app/cpu.max", "max 100000\n");
    assert_int_equal(quota_percent(), 0);
    put("fs/pod/cpu.max", "250000 100000\n");
    assert_int_equal(quota_percent(), 250);
    put("fs/pod/app/cpu.max", "400000 100000\n");
    assert_int_equal(quota_percent(), 250);
    put("fs/cpu.max", "25000 50000\n");
    assert_int_equal(quota_percent(), 50);
}

TEST(a_version_1_container_sees_its_group_as_the_root_of_the_mount) {
    put("cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n0::/unified\n");
    put("mountinfo", "29 22 0:25 /docker/abc fs/pod ro - cgroup cgroup rw,cpuset\n"
                     "30 22 0:26 /docker/ab fs/pod ro - cgroup cgroup rw,cpu,cpuacct\n"
                     "31 22 0:26 /docker/abc fs ro - cgroup cgroup rw,cpu,cpuacct\n");
    put("fs/cpu.cfs_period_us", "100000\n");
    put("fs/cpu.cfs_quota_us", "-1\n");
    assert_int_equal(quota_percent(), 0);
    put("fs/cpu.cfs_quota_us", "150000\n");
    assert_int_equal(quota_percent(), 150);
}

TEST(a_default_pool_keeps_to_the_affinity) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(sb_usable_cpus(), 1);
    sb_pool *pool = make_pool((sb_pool_options){0});
    assert_int_equal(stats_of(pool).parallelism, 1);
    sb_pool_destroy(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_tightest_quota_on_the_way_up_counts, enter_folder,
                                        leave_folder),
        cmocka_unit_test_setup_teardown(
            a_version_1_container_sees_its_group_as_the_root_of_the_mount, enter_folder,
            leave_folder),
        cmocka_unit_test(a_default_pool_keeps_to_the_affinity)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
