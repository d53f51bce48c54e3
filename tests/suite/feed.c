/* Streaming input: its chunks, its overlap, its bound on memory, and streamed reductions. */
#include "tests/support/memory_source.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#define LENGTH 600
#define MOST_POLLS 100000 /* only turns a hang into a failure */

static const int64_t *counting(void) {
    static int64_t values[LENGTH];
    for (int64_t i = 0; i < LENGTH; i++)
        values[i] = i;
    return values;
}

static memory_source counting_in_tens(void) {
    return (memory_source){CLEAVE_SOURCE(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(LENGTH),
                                         .chunk_bytes = 80, .buffers = 3, .sequential = true),
                           counting()};
}

typedef struct collector {
    cleave_view whole;
    int axis;
    int64_t chunks;
    cleave_devices devices;
} collector;

static cleave_status collect(const cleave_chunk *chunk, void *context) {
    collector *c = context;
    c->chunks++;
    c->devices |= CLEAVE_ON(chunk->device);
    assert_int_equal(cleave_home(chunk->view), CLEAVE_ON(chunk->device));
    int64_t end = chunk->first + chunk->view.shape[c->axis];
    return cleave_assign(cleave_range(c->whole, c->axis, chunk->first, end), chunk->view,
                         &CLEAVE_OPTIONS(.group = chunk->group));
}

static void chunks_are_whole_rows_on_every_device(void **state) {
    for (int fortran = 0; fortran <= 1; fortran++) {
        memory_source m = {CLEAVE_SOURCE(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(20, 30),
                                         .fortran_order = fortran, .chunk_bytes = 800),
                           counting()};
        collector c = {.axis = fortran};
        cleave_future *done;
        OK(cleave_array_create(*state, &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(20, 30)),
                               &c.whole));
        OK(cleave_feed(*state, from_memory(&m), collect, &c, &CLEAVE_OPTIONS(.done = &done)));
        OK(cleave_future_wait(done));
        cleave_future_release(done);
        assert_int_equal(c.chunks, fortran ? 6 : 7);
        assert_int_equal(__builtin_popcountll(c.devices),
                         min64(cleave_device_count(*state), c.chunks));
        check_bytes(fortran ? cleave_transpose(c.whole, NULL) : c.whole, counting(),
                    LENGTH * sizeof(int64_t), __FILE__, __LINE__);
    }
}

static void failures_end_the_feed(void **state) {
    memory_source m = counting_in_tens();
    collector c = {make_vector(*state, CLEAVE_INT64, 45, 2, NULL)};
    cleave_view out = {0};
    FAILS(cleave_feed(*state, from_memory(&m), collect, &c, NULL), CLEAVE_ERR_INDEX, "45");
    assert_int_equal(m.next, 50);
    m.fails_past = 25;
    c.chunks = 0;
    FAILS(cleave_feed(*state, from_memory(&m), collect, &c, NULL), CLEAVE_ERR_IO, "tape broke");
    assert_int_equal(c.chunks, 2);
    FAILS(cleave_reduce_source(*state, &out, from_memory(&m), NULL, CLEAVE_SUM, 0, NULL),
          CLEAVE_ERR_IO, "tape broke");
    assert_null(out.array);
    FAILS(cleave_feed(*state, from_memory(&m), NULL, NULL, NULL), CLEAVE_ERR_INVALID, "consumer");
    FAILS(cleave_feed(*state, NULL, collect, &c, NULL), CLEAVE_ERR_INVALID, "read function");
    m.source.buffers = -1;
    FAILS(cleave_feed(*state, from_memory(&m), collect, &c, NULL), CLEAVE_ERR_INVALID, "buffers");
}

static atomic_int_fast64_t started, finished, uploaded;

static cleave_status compute_until_the_next_is_uploaded(const cleave_call *call) {
    int64_t number = CLEAVE_AT(int64_t, call->args[0], 0) / 10;
    started = number + 1;
    for (int polls = 0; uploaded < min64(number + 2, LENGTH / 10); usleep(100))
        if (++polls == MOST_POLLS)
            return cleave_fail(CLEAVE_ERR_TASK, "no upload overlapped the kernel");
    finished++;
    return CLEAVE_OK;
}

/* Every kernel depends on the one before, and ends only once the next chunk has arrived. */
static cleave_status submit_overlapping(const cleave_chunk *chunk, void *total) {
    static const cleave_kernel kernel =
        CLEAVE_KERNEL(.name = "slow", .cpu = compute_until_the_next_is_uploaded);
    cleave_location where = {0};
    for (int polls = 0; !(where.devices & CLEAVE_ON(chunk->device)) || started < chunk->first / 10;
         usleep(100)) {
        OK(cleave_locate(chunk->view, &where));
        assert_true(++polls < MOST_POLLS);
    }
    uploaded++;
    return cleave_submit(
        cleave_runtime_of(chunk->view),
        &CLEAVE_TASK(.kernel = &kernel, .devices = CLEAVE_ON(chunk->device),
                     CLEAVE_ARGS(cleave_in(chunk->view), cleave_inout(*(cleave_view *)total))),
        NULL);
}

static void uploads_overlap_kernels(void **state) {
    cleave_runtime_info info = {.size = sizeof info};
    OK(cleave_runtime_describe(*state, &info));
    if (info.workers < 2 || !cleave_devices_of_kind(*state, CLEAVE_DEVICE_EMU))
        skip();
    memory_source m = counting_in_tens();
    cleave_view total = make_counting(*state, 1, 1);
    finished = 0;
    OK(cleave_feed(*state, from_memory(&m), submit_overlapping, &total, NULL));
    OK(cleave_wait(*state));
    assert_int_equal(finished, LENGTH / 10);
}

static cleave_status compute_slowly(const cleave_call *call) {
    (void)call;
    usleep(500);
    finished++;
    return CLEAVE_OK;
}

static cleave_status submit_slow(const cleave_chunk *chunk, void *context) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "slow", .cpu = compute_slowly);
    const memory_source *m = context;
    assert_true(chunk->first / 10 - finished < m->source.buffers);
    return cleave_launch(cleave_runtime_of(chunk->view),
                         &CLEAVE_TASK(.kernel = &kernel, CLEAVE_ARGS(cleave_in(chunk->view))),
                         NULL);
}

static void reading_stays_within_the_ring(void **state) {
    memory_source m = counting_in_tens();
    finished = 0;
    OK(cleave_feed(*state, from_memory(&m), submit_slow, &m, NULL));
    assert_in_range(settled_stats(*state).peak_device_bytes, 0, 3 * 80);
    assert_int_equal(finished, LENGTH / 10);
}

static void check_like_in_memory(cleave_runtime *rt, memory_source *m, const char *field,
                                 cleave_reduction op, int axis) {
    cleave_array_spec spec = CLEAVE_ARRAY(.dtype = m->source.dtype, .ndim = m->source.ndim,
                                          .fortran_order = m->source.fortran_order);
    memcpy(spec.shape, m->source.shape, sizeof spec.shape);
    cleave_view bound, expected = {0}, streamed = {0};
    OK(cleave_array_bind(rt, &spec, (void *)m->elements, &bound));
    OK(cleave_reduce(&expected, field ? cleave_field(bound, field) : bound, op, axis, NULL));
    OK(cleave_reduce_source(rt, &streamed, from_memory(m), field, op, axis, NULL));
    assert_int_equal(streamed.ndim, expected.ndim);
    assert_memory_equal(streamed.shape, expected.shape, (size_t)expected.ndim * sizeof(int64_t));
    size_t size = (size_t)(cleave_count(expected) * cleave_dtype_size(expected.dtype));
    char *bytes = malloc(size + 1);
    OK(cleave_read(expected, bytes, size));
    check_bytes(streamed, bytes, size, __FILE__, __LINE__);
    free(bytes);
    OK(cleave_array_destroy(bound));
}

static double *random_doubles(int64_t count) {
    random_source r = {1};
    double *values = malloc((size_t)count * sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = (double)random_between(&r, -999999, 999999) / 7;
    return values;
}

static void streamed_reductions_have_the_same_bits(void **state) {
    static const int64_t shapes[][4] = {{0},          {1, 9001}, {2, 1100, 13},
                                        {2, 2, 4200}, {2, 0, 3}, {3, 3, 520, 9}};
    double *values = random_doubles(15000);
    for (int i = 0; i < COUNT_OF(shapes) * 4; i++) {
        const int64_t *shape = shapes[i / 4];
        memory_source m = {CLEAVE_SOURCE(.dtype = CLEAVE_FLOAT64, .ndim = (int)shape[0],
                                         .shape = {shape[1], shape[2], shape[3]},
                                         .fortran_order = i & 1, .sequential = i & 2,
                                         .chunk_bytes = 20000),
                           values};
        cleave_reduction op = i % 3 == 1 && shape[1] > 0 ? CLEAVE_ARGMIN : CLEAVE_MEAN;
        check_like_in_memory(*state, &m, NULL, op, CLEAVE_ALL_AXES);
        for (int axis = 0; axis < m.source.ndim; axis++)
            check_like_in_memory(*state, &m, NULL, op, axis);
    }
    free(values);
}

static void so_have_those_of_three_levels(void **state) {
    const int64_t count = 4096 * 512 + 5000;
    double *values = random_doubles(count);
    values[count - 9] = 1e9;
    memory_source m = {CLEAVE_SOURCE(.dtype = CLEAVE_FLOAT64, CLEAVE_SHAPE(count)), values};
    check_like_in_memory(*state, &m, NULL, CLEAVE_SUM, 0);
    check_like_in_memory(*state, &m, NULL, CLEAVE_ARGMAX, 0);
    m.source = CLEAVE_SOURCE(.dtype = CLEAVE_FLOAT64, CLEAVE_SHAPE(512 * 512 + 600, 2));
    check_like_in_memory(*state, &m, NULL, CLEAVE_SUM, 0);
    free(values);
}

/* A variance takes one pass over short sequences, and otherwise two or a copy. */
static void so_have_those_of_computed_terms(void **state) {
    static const cleave_reduction ops[] = {CLEAVE_VAR, CLEAVE_STD, CLEAVE_NORM, CLEAVE_ALL};
    double *values = random_doubles(3300);
    for (int i = 0; i < 8; i++) {
        memory_source m = {CLEAVE_SOURCE(.dtype = CLEAVE_FLOAT64, CLEAVE_SHAPE(1100, 3),
                                         .fortran_order = i % 2, .sequential = i % 4 >= 2,
                                         .chunk_bytes = 9000),
                           values};
        for (int axis = -1; axis < 2; axis++)
            check_like_in_memory(*state, &m, NULL, ops[i < 4 ? i % 2 : 2 + i % 2],
                                 axis < 0 ? CLEAVE_ALL_AXES : axis);
    }
    memory_source m = counting_in_tens();
    cleave_view variance = {0};
    OK(cleave_reduce_source(*state, &variance, from_memory(&m), NULL, CLEAVE_VAR, 0,
                            &CLEAVE_OPTIONS(.keep_dims = true, .correction = 1)));
    assert_int_equal(variance.ndim, 1);
    HOLDS(variance, double, (double)(m.source.shape[0] * (m.source.shape[0] + 1)) / 12);
    free(values);
}

/* In the order of the source these terms give 1, and in C order 2. */
static void any_order_reads_a_source_as_it_comes(void **state) {
    for (int any_order = 0; any_order <= 1; any_order++) {
        memory_source m = {
            CLEAVE_SOURCE(.dtype = CLEAVE_FLOAT64, CLEAVE_SHAPE(2, 2), .fortran_order = true),
            (double[]){0x1p53, -0x1p53, 1, 1}};
        cleave_view sum = {0};
        OK(cleave_reduce_source(*state, &sum, from_memory(&m), NULL, CLEAVE_SUM, CLEAVE_ALL_AXES,
                                &CLEAVE_OPTIONS(.any_order = any_order)));
        HOLDS(sum, double, any_order ? 1 : 2);
    }
}

static void so_have_those_of_fields(void **state) {
    const cleave_dtype *triple, *record;
    OK(cleave_dtype_subarray(CLEAVE_INT16, 1, (int64_t[]){3}, &triple));
    OK(cleave_dtype_record((cleave_member[]){{"v", triple, 1}, {"x", CLEAVE_INT64, 7}}, 2, 15,
                           &record));
    static char bytes[1000 * 3 * 15];
    random_fill(&(random_source){2}, bytes, sizeof bytes);
    for (int i = 0; i < 4; i++) {
        memory_source m = {CLEAVE_SOURCE(.dtype = record, CLEAVE_SHAPE(1000, 3),
                                         .fortran_order = i & 1, .sequential = i & 2,
                                         .chunk_bytes = 2000),
                           bytes};
        check_like_in_memory(*state, &m, "x", CLEAVE_MEAN, 0);
        check_like_in_memory(*state, &m, "x", CLEAVE_MEAN, CLEAVE_ALL_AXES);
        check_like_in_memory(*state, &m, "v", CLEAVE_ARGMAX, CLEAVE_ALL_AXES);
        check_like_in_memory(*state, &m, "v", CLEAVE_SUM, i < 2 ? 0 : 2);
    }
    cleave_dtype_release(record);
    cleave_dtype_release(triple);
}

static void streamed_reductions_hold_only_chunks(void **state) {
    const int64_t rows = 3000, columns = 200, chunk = 64 * KIB;
    double *values = random_doubles(rows * columns);
    for (int i = 0; i < 4; i++) {
        memory_source m = {CLEAVE_SOURCE(.dtype = CLEAVE_FLOAT64, CLEAVE_SHAPE(rows, columns),
                                         .fortran_order = i & 1, .chunk_bytes = chunk),
                           values};
        cleave_view out = {0};
        OK(cleave_reduce_source(*state, &out, from_memory(&m), NULL, CLEAVE_SUM,
                                i & 2 ? 0 : CLEAVE_ALL_AXES, NULL));
        assert_in_range(m.longest_read, 1, chunk / 8);
    }
    assert_in_range(settled_stats(*state).peak_device_bytes, 0, 12 * chunk);
    free(values);
}

static cleave_status read_one_peak(void *peak, int64_t first, int64_t count, void *values) {
    int64_t at = *(const int64_t *)peak - first;
    memset(values, 0, (size_t)count);
    if (at >= 0 && at < count)
        ((uint8_t *)values)[at] = 3;
    return CLEAVE_OK;
}

static void streamed_positions_go_beyond_32_bits(void **state) {
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
    skip(); /* a sanitizer takes too long over so many bytes */
#endif
    if (!cleave_devices_of_kind(*state, CLEAVE_DEVICE_HOST))
        skip();
    int64_t peak = ((int64_t)1 << 31) + 5;
    cleave_view position = {0};
    OK(cleave_reduce_source(*state, &position,
                            &CLEAVE_SOURCE(.dtype = CLEAVE_UINT8, CLEAVE_SHAPE(peak + 4),
                                           .read = read_one_peak, .context = &peak),
                            NULL, CLEAVE_ARGMAX, 0, NULL));
    HOLDS(position, int64_t, 2147483653);
}

SUITE_MAIN(SUITE_TEST(chunks_are_whole_rows_on_every_device), SUITE_TEST(failures_end_the_feed),
           SUITE_TEST(uploads_overlap_kernels), SUITE_TEST(reading_stays_within_the_ring),
           SUITE_TEST(streamed_reductions_have_the_same_bits),
           SUITE_TEST(so_have_those_of_three_levels),
           SUITE_TEST(any_order_reads_a_source_as_it_comes),
           SUITE_TEST(so_have_those_of_computed_terms), SUITE_TEST(so_have_those_of_fields),
           SUITE_TEST(streamed_reductions_hold_only_chunks),
           SUITE_TEST(streamed_positions_go_beyond_32_bits))
