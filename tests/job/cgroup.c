/* Reading control groups, from folders that are laid out as the kernel's are. */
#include "core/cgroup.h"

#include "tests/support/harness.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char root[32];

static int enter_folder(void **state) {
    (void)state;
    snprintf(root, sizeof root, "/tmp/cleave-groups-XXXXXX");
    return mkdtemp(root) ? chdir(root) : -1;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *walk) {
    (void)about, (void)kind, (void)walk;
    return remove(path);
}

static int remove_folder(void **state) {
    (void)state;
    return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void put(const char *name, const char *text) {
    char path[PATH_MAX];
    for (const char *slash = name; (slash = strchr(slash + 1, '/'));) {
        snprintf(path, sizeof path, "%.*s", (int)(slash - name), name);
        mkdir(path, S_IRWXU);
    }
    FILE *file = fopen(name, "w");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

static void version_2_takes_the_tightest_ancestor(void **state) {
    (void)state;
    put("cgroup", "0::/slurm/job:7/step\n");
    put("mountinfo", "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                     "30 22 0:26 / all\\040groups rw shared:4 master:1 - cgroup2 cgroup2 rw\n");
    put("all groups/slurm/job:7/step/memory.max", "max\n");
    put("all groups/slurm/job:7/step/cpu.max", "max 100000\n");
    assert_int_equal(cgroup_memory("."), INT64_MAX);
    assert_int_equal(cgroup_cores("."), INT64_MAX);
    put("all groups/slurm/job:7/memory.max", "4000\n");
    put("all groups/slurm/memory.max", "9000\n");
    put("all groups/other/memory.max", "10\n");
    put("all groups/slurm/cpu.max", "250000 100000\n");
    assert_int_equal(cgroup_memory("."), 4000);
    assert_int_equal(cgroup_cores("."), 3);
    put("all groups/memory.high", "3000\n");
    put("all groups/slurm/job:7/step/cpu.max", "1000 100000\n");
    assert_int_equal(cgroup_memory("."), 3000);
    assert_int_equal(cgroup_cores("."), 1);
}

static void version_1_has_a_hierarchy_for_each_controller(void **state) {
    (void)state;
    put("cgroup", "0::/unified\n5:cpuset:/set\n4:memory:/job/step\n3:cpuacct,cpu:/time\n");
    put("mountinfo", "30 22 0:26 / two rw - cgroup2 cgroup2 rw\n"
                     "31 22 0:27 / cpuset rw - cgroup cgroup rw,cpuset\n"
                     "32 22 0:28 / memory rw - cgroup cgroup rw,memory\n"
                     "33 22 0:29 / cpu rw - cgroup cgroup rw,cpu,cpuacct\n");
    put("two/unified/memory.max", "10\n");
    put("cpuset/time/cpu.max", "1 1\n");
    put("memory/job/step/memory.limit_in_bytes", "9223372036854771712\n");
    put("cpu/time/cpu.cfs_quota_us", "-1\n");
    put("cpu/time/cpu.cfs_period_us", "50000\n");
    assert_int_equal(cgroup_memory("."), INT64_MAX);
    assert_int_equal(cgroup_cores("."), INT64_MAX);
    put("memory/job/memory.limit_in_bytes", "8589934592\n");
    put("cpu/time/cpu.cfs_quota_us", "200000\n");
    assert_int_equal(cgroup_memory("."), 8192 * MIB);
    assert_int_equal(cgroup_cores("."), 4);
}

static void a_container_sees_only_its_own_part(void **state) {
    (void)state;
    put("cgroup", "4:memory:/docker/abc/inner\n");
    put("mountinfo", "31 22 0:28 /docker/ab other rw - cgroup cgroup rw,memory\n"
                     "32 22 0:28 /docker/abc above/memory rw - cgroup cgroup rw,memory\n");
    put("other/memory.limit_in_bytes", "10\n");
    put("above/memory.limit_in_bytes", "20\n");
    put("above/memory/memory.limit_in_bytes", "5000\n");
    assert_int_equal(cgroup_memory("."), 5000);
    put("above/memory/inner/memory.limit_in_bytes", "700\n");
    assert_int_equal(cgroup_memory("."), 700);
}

static void what_cannot_be_read_is_no_limit(void **state) {
    (void)state;
    assert_int_equal(cgroup_memory("."), INT64_MAX);
    put("cgroup", "\n:\nnonsense\n0::/\n");
    assert_int_equal(cgroup_memory("."), INT64_MAX);
    put("mountinfo",
        "\n - \n1 2 - cgroup2 a b\n1 2 3 / \\ rw - cgroup2\n1 2 3 / m rw - cgroup2 a b\n");
    put("m/memory.max", "");
    put("m/cpu.max", "100000\n");
    assert_int_equal(cgroup_memory("."), INT64_MAX);
    assert_int_equal(cgroup_cores("."), INT64_MAX);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_folder, remove_folder)
UNIT_MAIN(IN_FOLDER(version_2_takes_the_tightest_ancestor),
          IN_FOLDER(version_1_has_a_hierarchy_for_each_controller),
          IN_FOLDER(a_container_sees_only_its_own_part), IN_FOLDER(what_cannot_be_read_is_no_limit))
