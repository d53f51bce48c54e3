/* Each program runs for real and then dry, and must give the same counts. Under mpirun every rank
 * plays itself, so no runtime that spans ranks stays alive between them. */
#include "tests/support/harness.h"
#include "tests/support/kernels.h"

#include <stdio.h>
#include <stdlib.h>

static cleave_view grid(cleave_runtime *rt, int64_t rows, int64_t columns, cleave_layout layout) {
    cleave_view made = CLEAVE_NEW(rt, CLEAVE_INT64, CLEAVE_SHAPE(rows, columns), .layout = layout);
    OK(cleave_launch(rt, &CLEAVE_TASK(.kernel = &idle_kernel, CLEAVE_ARGS(cleave_out(made))),
                     NULL));
    OK(cleave_wait(rt));
    return made;
}

static void launch(cleave_view out, cleave_arg in) {
    cleave_runtime *rt = cleave_runtime_of(out);
    OK(cleave_launch(rt, &CLEAVE_TASK(.kernel = &idle_kernel, CLEAVE_ARGS(cleave_out(out), in)),
                     NULL));
    OK(cleave_wait(rt));
}

/* Wide rows make large messages, and the others small ones. */
static void stencils(cleave_runtime *rt) {
    const cleave_view grids[] = {grid(rt, 24, 10000, (cleave_layout){0}),
                                 grid(rt, 48, 48, (cleave_layout){.grid_axes = 2})};
    for (int g = 0; g < COUNT_OF(grids); g++) {
        cleave_view both[] = {grids[g], cleave_new_like(grids[g], NULL)};
        for (int step = 0; step < 3; step++)
            launch(both[(step + 1) % 2], cleave_halo(cleave_in(both[step % 2]), 1));
    }
}

static void transpose(cleave_runtime *rt) {
    cleave_view by_rows = grid(rt, 360, 360, (cleave_layout){0});
    launch(grid(rt, 360, 360, (cleave_layout){.axis = 1}), cleave_in(by_rows));
}

static void shared_input(cleave_runtime *rt) {
    cleave_view table = make_counting(rt, 100, 1), out = grid(rt, 24, 24, (cleave_layout){0});
    launch(out, cleave_shared(cleave_in(table)));
    launch(out, cleave_shared(cleave_in(grid(rt, 24, 24, (cleave_layout){0}))));
}

static void sum(cleave_runtime *rt) {
    const int64_t count = 16384 * (int64_t)cleave_device_count(rt);
    cleave_view data = CLEAVE_NEW(rt, CLEAVE_FLOAT64, CLEAVE_SHAPE(count)), total = {0};
    double value;
    OK(CLEAVE_FILL(data, 1, NULL));
    OK(cleave_wait(rt));
    OK(cleave_reduce(&total, data, CLEAVE_SUM, CLEAVE_ALL_AXES, NULL));
    OK(cleave_read(total, &value, sizeof value));
    assert_true(value == (cleave_is_dry_run(rt) ? 0 : (double)count));
}

/* The budget holds two of the three arrays. */
static void evictions(cleave_runtime *rt) {
    const int64_t rows = 3 * (int64_t)cleave_device_count(rt);
    cleave_view arrays[3];
    for (int i = 0; i < 3; i++)
        arrays[i] = grid(rt, rows, 1000, (cleave_layout){0});
    for (int i = 0; i < 3; i++)
        launch(arrays[(i + 1) % 3], cleave_in(arrays[i]));
}

typedef struct outcome {
    cleave_stats stats;
    int rank, ranks, devices;
    bool reaches_all_peers;
} outcome;

static outcome run(void (*program)(cleave_runtime *), int64_t budget) {
    cleave_runtime *rt;
    cleave_status status =
        cleave_runtime_create(&CLEAVE_CONFIG(.policy = "owner", .device_memory = budget), &rt);
    if (status == CLEAVE_ERR_DEVICE)
        exit(77); /* ctest's code for a skip */
    OK(status);
    program(rt);
    outcome o = {{.size = sizeof o.stats}, cleave_rank(rt), cleave_rank_count(rt)};
    OK(cleave_wait(rt));
    OK(cleave_runtime_stats(rt, &o.stats));
    o.devices = cleave_device_count(rt) / o.ranks;
    cleave_device_info info = {.size = sizeof info};
    OK(cleave_device_describe(rt, 0, &info));
    o.reaches_all_peers = __builtin_popcountll(info.peers) >= o.devices - 1;
    OK(cleave_runtime_destroy(rt));
    return o;
}

#define SAME(member) assert_int_equal(dry.stats.member, real.stats.member)
#define NEAR(member, factor)                                                                       \
    assert_in_range(dry.stats.member, real.stats.member / (factor), real.stats.member * (factor))

/* Where an allocation is replaced by a larger one, what it holds by then and how long it lasts
 * depend on timing, and so differ between real runs too. */
static void compare(void (*program)(cleave_runtime *), int64_t budget, bool regroups) {
    char job[48];
    unsetenv("CLEAVE_DRY_RUN");
    const outcome real = run(program, budget);
    if (!real.reaches_all_peers)
        skip();
    snprintf(job, sizeof job, "%dx%d:%d", real.ranks, real.devices, real.rank);
    setenv("CLEAVE_DRY_RUN", job, 1);
    const outcome dry = run(program, budget);
    assert_true(real.stats.tasks > 0);
    SAME(tasks);
    SAME(messages);
    SAME(bytes_between_ranks);
    SAME(bytes_to_device);
    SAME(bytes_to_host);
    SAME(bytes_between_devices);
    SAME(bytes_staged);
    SAME(broadcasts);
    SAME(evictions);
    if (regroups) {
        NEAR(bytes_within_devices, 3);
        NEAR(peak_device_bytes, 2); /* the old allocation beside the new */
    } else {
        SAME(bytes_within_devices);
        SAME(peak_device_bytes);
    }
}

#define COMPARISON(program, budget, regroups)                                                      \
    static void same_counts_for_##program(void **state) {                                          \
        (void)state;                                                                               \
        compare(program, budget, regroups);                                                        \
    }

COMPARISON(stencils, 64 * MIB, true)
COMPARISON(transpose, 64 * MIB, true)
COMPARISON(shared_input, 64 * MIB, true)
COMPARISON(sum, 64 * MIB, false)
COMPARISON(evictions, 50000, false)

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(same_counts_for_stencils), cmocka_unit_test(same_counts_for_transpose),
        cmocka_unit_test(same_counts_for_shared_input), cmocka_unit_test(same_counts_for_sum),
        cmocka_unit_test(same_counts_for_evictions)};
    /* Otherwise the real runs would ask MPI, and the dry ones the machine's description. */
    setenv("CLEAVE_GPU_AWARE_MPI", "0", 0);
    cleave_runtime *keeps_starpu;
    OK(cleave_runtime_create(&CLEAVE_CONFIG(.devices = "host", .ranks = "alone"), &keeps_starpu));
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    OK(cleave_runtime_destroy(keeps_starpu));
    return failures;
}
