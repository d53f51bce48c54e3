/* What the GPU variants of kernel.h cost, on one GPU that is small enough for them to fill. */
#include "tests/gpu/one_source.h"
#include "tests/gpu/support.h"

#include <math.h>

#define POINTS 65536

static cleave_view drawn(cleave_view array) {
    static double values[POINTS];
    random_source source = {1};
    for (int i = 0; i < POINTS; i++)
        values[i] = (double)random_between(&source, 0, 999999) / 1e6;
    OK(cleave_write(array, values, sizeof values));
    OK(cleave_prefetch(array, 0, NULL));
    return array;
}

#define DRAWN(...) drawn(CLEAVE_NEW(*state, CLEAVE_FLOAT64, CLEAVE_SHAPE(__VA_ARGS__)))

/* The instructions and bytes are for one point. */
static void check_costs(cleave_runtime *rt, double instructions, double bytes, int launches) {
    OK(cleave_wait(rt));
    cuda_double_costs costs = cuda_double_take_costs();
    assert_in_range(costs.instructions, POINTS, instructions * POINTS);
    assert_in_range(costs.sector_bytes, POINTS, bytes * POINTS);
    assert_in_range(costs.launches, 1, launches);
    assert_int_equal(costs.host_round_trips, 0);
}

#define COSTS(call, ...)                                                                           \
    do {                                                                                           \
        OK(cleave_wait(*state));                                                                   \
        cuda_double_begin_timing();                                                                \
        OK(call);                                                                                  \
        check_costs(*state, __VA_ARGS__);                                                          \
    } while (0)

static void a_stencil_reads_each_cell_about_once(void **state) {
    cleave_view u = DRAWN(64, 1024), v = cleave_new_like(u, NULL);
    COSTS(relax(v, u, NULL), 34, 16.5, 1);
}

static void accesses_coalesce_whatever_the_shape(void **state) {
    const int64_t shapes[][3] = {{32, 32, 64}, {2, 1, 32768}, {8192, 4, 2}};
    const double instructions[] = {12, 70, 12}; /* a thread takes few steps down a short axis */
    for (int s = 0; s < COUNT_OF(shapes); s++) {
        cleave_view u = DRAWN(shapes[s][0], shapes[s][1], shapes[s][2]),
                    v = cleave_new_like(u, NULL);
        COSTS(scale_cells(v, u, 2, NULL), instructions[s], 16, 1);
    }
}

static void a_sum_stays_in_registers_and_repeats(void **state) {
    cleave_view x = DRAWN(POINTS), y = DRAWN(POINTS), total = CLEAVE_NEW(*state, CLEAVE_FLOAT64);
    double sums[2];
    for (int i = 0; i < 2; i++) {
        COSTS(dot(x, y, total, NULL), 11.5, 16.1, 5);
        OK(cleave_read(total, &sums[i], sizeof(double)));
    }
    assert_memory_equal(&sums[0], &sums[1], sizeof(double));
    assert_true(fabs(sums[0] / POINTS - 1.0 / 3) < 0.01);
}

static void a_small_table_stays_in_shared_memory(void **state) {
    cleave_view x = DRAWN(POINTS), bins = CLEAVE_NEW(*state, CLEAVE_INT32, CLEAVE_SHAPE(256));
    COSTS(count_bins(x, bins, NULL), 14.5, 8.3, 4);
    int32_t counts[256], total = 0;
    OK(cleave_read(bins, counts, sizeof counts));
    for (int i = 0; i < COUNT_OF(counts); i++)
        total += counts[i];
    assert_int_equal(total, POINTS);
}

static void a_cuda_file_has_the_cpu_variants_too(void **state) {
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.devices = "host"));
    cleave_view x = make_vector(rt, CLEAVE_FLOAT64, 3, 1, (double[]){1, 2, 3});
    cleave_view total = CLEAVE_NEW(rt, CLEAVE_FLOAT64);
    OK(dot(x, x, total, NULL));
    HOLDS(total, double, 14);
}

static cleave_status run_with_shared_memory(cleave_view result, shared_request request) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "shared", .cuda = use_shared_memory);
    cleave_runtime *rt = cleave_runtime_of(result);
    OK(cleave_submit(
        rt,
        &CLEAVE_TASK(.kernel = &kernel, CLEAVE_PARAMS(request), CLEAVE_ARGS(cleave_out(result))),
        NULL));
    return cleave_wait(rt);
}

static void shared_memory_above_48_kib_must_be_asked_for(void **state) {
    cleave_view result = INTEGERS(*state, 1, 0);
    OK(run_with_shared_memory(result, (shared_request){48 << 10}));
    HOLDS(result, int64_t, (6 << 10) - 1);
    FAILS(run_with_shared_memory(result, (shared_request){100 << 10}), CLEAVE_ERR_DEVICE,
          "kernel launch");
    FAILS(run_with_shared_memory(result, (shared_request){1 << 20, true}), CLEAVE_ERR_DEVICE,
          "asking for shared memory");
    OK(run_with_shared_memory(result, (shared_request){100 << 10, true}));
    HOLDS(result, int64_t, (100 << 7) - 1);
}

SUITE_MAIN(GPU_TEST(a_stencil_reads_each_cell_about_once),
           GPU_TEST(accesses_coalesce_whatever_the_shape),
           GPU_TEST(a_sum_stays_in_registers_and_repeats),
           GPU_TEST(a_small_table_stays_in_shared_memory),
           GPU_TEST(a_cuda_file_has_the_cpu_variants_too),
           GPU_TEST(shared_memory_above_48_kib_must_be_asked_for))
