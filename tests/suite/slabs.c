/* Slabs, on any number of ranks or in one process. Rank r has 5 + 2r rows, but rank 1 has none, and
 * element (i, j) of the whole is i * WIDTH + j. Every rank makes every assertion. */
#include "interop/dlpack/abi.h"
#include "tests/support/harness.h"
#include "tests/support/kernels.h"

#include <cleave/arrow.h>
#include <cleave/arrow_abi.h>
#include <cleave/dlpack.h>

#include <stdatomic.h>
#include <string.h>

#define WIDTH 3
#define MOST_ROWS 64
#define SLAB(...) CLEAVE_EXPORT(.slab = true, __VA_ARGS__)

static cleave_runtime *rt;
static int rank, ranks;
static int64_t rows, first_row, all_rows;
static int64_t own[MOST_ROWS * WIDTH];
static atomic_int releases;

static int64_t rows_of(int r) {
    return r == 1 ? 0 : 5 + 2 * r;
}

static void count_release(void *unused) {
    (void)unused;
    releases++;
}

static int fill_own(void **state) {
    (void)state;
    for (int64_t i = 0; i < rows * WIDTH; i++)
        own[i] = first_row * WIDTH + i;
    releases = 0;
    return 0;
}

static cleave_array_spec own_spec(void) {
    return CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(rows, WIDTH));
}

static cleave_view bind_own(void) {
    cleave_array_spec spec = own_spec();
    cleave_view whole;
    OK(cleave_slab_bind(rt, &spec, rows > 0 ? own : NULL, &whole));
    return whole;
}

/* Element k is `start` + k * `step`. */
static void check_ramp(const void *values, int64_t count, int64_t start, int64_t step) {
    for (int64_t k = 0; k < count; k++)
        assert_int_equal(((const int64_t *)values)[k], start + k * step);
}

static void check_whole(cleave_view whole, int64_t start, int64_t step) {
    int64_t values[MOST_ROWS * WIDTH];
    assert_int_equal(whole.shape[0], all_rows);
    OK(cleave_read(whole, values, (size_t)(all_rows * WIDTH) * sizeof *values));
    check_ramp(values, all_rows * WIDTH, start, step);
}

static void reverse(cleave_view whole) {
    OK(cleave_assign(whole, cleave_index(whole, "::-1, ::-1"), NULL));
}

static int64_t bytes_between_ranks(void) {
    return settled_stats(rt).bytes_between_ranks;
}

static void host_slabs_are_one_array_and_come_back(void **state) {
    (void)state;
    const int64_t last = all_rows * WIDTH - 1;
    cleave_view whole = bind_own();
    cleave_part slab;
    OK(cleave_slab_find(whole, &slab));
    assert_true(slab.view.shape[0] == rows && slab.view.shape[1] == WIDTH);
    assert_int_equal(slab.begin[0], rows > 0 ? first_row : 0);
    assert_int_equal(slab.device, rows > 0 ? cleave_rank_devices(rt, rank).first : -1);
    check_whole(whole, 0, 1);
    reverse(whole);
    OK(cleave_slab_reclaim(whole));
    check_ramp(own, rows * WIDTH, last - first_row * WIDTH, -1);
    check_whole(whole, last, -1);

    OK(cleave_slab_reclaim(whole)); /* which must make the others forget their copies */
    for (int64_t i = 0; i < rows * WIDTH; i++)
        own[i] *= 2;
    check_whole(whole, 2 * last, -2);
    reverse(whole);
    OK(cleave_array_destroy(whole));
    check_ramp(own, rows * WIDTH, 2 * first_row * WIDTH, 2);
}

static void work_on_ones_own_slab_sends_nothing(void **state) {
    (void)state;
    cleave_stats before = settled_stats(rt);
    cleave_view whole = bind_own();
    const cleave_buffer *held;
    OK(cleave_multiply(&whole, whole, cleave_int(3), NULL));
    OK(cleave_slab_acquire(whole, CLEAVE_INOUT, &held));
    assert_ptr_equal(held->data, rows > 0 ? own : NULL);
    assert_int_equal(held->count, rows * WIDTH);
    for (int64_t i = 0; i < held->count; i++)
        own[i]++;
    cleave_release(held);
    OK(cleave_array_destroy(whole));
    check_ramp(own, rows * WIDTH, 3 * first_row * WIDTH + 1, 3);
    cleave_stats after = settled_stats(rt);
    assert_int_equal(after.bytes_between_ranks, before.bytes_between_ranks);
    assert_int_equal(after.bytes_within_devices, before.bytes_within_devices);
}

static void fortran_slabs_are_joined_along_the_last_axis(void **state) {
    (void)state;
    cleave_view whole;
    OK(cleave_slab_bind(rt,
                        &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(WIDTH, rows),
                                      .fortran_order = true, .layout = {.axis = -1, .parts = 3},
                                      .release = count_release),
                        own, &whole));
    check_whole(cleave_transpose(whole, NULL), 0, 1);
    reverse(whole);
    OK(cleave_array_destroy(whole));
    OK(cleave_wait(rt));
    assert_int_equal(releases, 1);
    check_ramp(own, rows * WIDTH, (all_rows - first_row) * WIDTH - 1, -1);
}

static void any_array_lends_its_slabs(void **state) {
    (void)state;
    cleave_view grid = CLEAVE_NEW(rt, CLEAVE_INT64, CLEAVE_SHAPE(all_rows, WIDTH));
    const cleave_buffer *held;
    int64_t sent = bytes_between_ranks();
    OK(cleave_slab_acquire(grid, CLEAVE_OUT, &held));
    for (int64_t i = 0; i < held->count; i++)
        *(int64_t *)cleave_element(held, i) = held->origin[0] * WIDTH + i;
    cleave_release(held);
    assert_int_equal(bytes_between_ranks(), sent);
    check_whole(grid, 0, 1);

    OK(submit_set(grid, 7, CLEAVE_ON(0))); /* away from its homes */
    OK(cleave_slab_acquire(cleave_index(grid, "::-2, 1"), CLEAVE_IN, &held));
    for (int64_t i = 0; i < held->count; i++)
        assert_int_equal(*(int64_t *)cleave_element(held, i), 7);
    cleave_release(held);
    FAILS(cleave_slab_reclaim(grid), CLEAVE_ERR_INVALID, "Cleave's own memory");
    OK(cleave_array_destroy(grid));
}

static struct DLManagedTensorVersioned *copy_on_last_device(void) {
    cleave_device_range devices = cleave_rank_devices(rt, rank);
    struct DLManagedTensorVersioned *tensor;
    cleave_view whole = bind_own();
    OK(cleave_dlpack_export(
        whole, NULL, &SLAB(.copy = true, .device_range = {devices.first + devices.count - 1, 1}),
        &tensor));
    OK(cleave_array_destroy(whole));
    OK(cleave_wait(rt));
    return tensor;
}

/* The buffers are adopted once as slabs, and once with every rank's in the list. */
static void buffers_on_devices_are_adopted(void **state) {
    (void)state;
    struct DLManagedTensorVersioned *tensor = copy_on_last_device();
    cleave_share shares[MOST_ROWS];
    for (int r = 0; r < ranks; r++) {
        cleave_device_range devices = cleave_rank_devices(rt, r);
        shares[r] = (cleave_share){devices.first + devices.count - 1, rows_of(r),
                                   r == rank ? tensor->dl_tensor.data : NULL};
    }
    cleave_array_spec spec = own_spec();
    cleave_view whole;
    spec.layout = (cleave_layout){.shares = &shares[rank], .parts = rows > 0};
    OK(cleave_slab_adopt(rt, &spec, &whole));
    check_whole(whole, 0, 1);
    reverse(whole);
    OK(cleave_array_destroy(whole));

    spec.shape[0] = all_rows;
    spec.layout = (cleave_layout){.shares = shares, .parts = ranks};
    OK(cleave_array_adopt(rt, &spec, &whole));
    check_whole(whole, all_rows * WIDTH - 1, -1);
    OK(cleave_array_destroy(whole));
    tensor->deleter(tensor);
}

static void tensors_go_in_and_out_where_they_lie(void **state) {
    (void)state;
    struct DLManagedTensorVersioned *given = copy_on_last_device(), *taken;
    const dlpack_tensor was = given->dl_tensor;
    cleave_view whole, again;
    int64_t sent = bytes_between_ranks();
    OK(cleave_dlpack_import_slab(rt, given, NULL, &whole));
    OK(cleave_multiply(&whole, whole, cleave_int(5), NULL));
    OK(cleave_dlpack_export(whole, NULL, &SLAB(.on_host = was.device_type == ARROW_DEVICE_CPU),
                            &taken));
    assert_int_equal(bytes_between_ranks(), sent);
    assert_ptr_equal(taken->dl_tensor.data, was.data);
    assert_true(taken->dl_tensor.shape[0] == rows && taken->dl_tensor.shape[1] == WIDTH);
    OK(cleave_dlpack_import_slab(rt, taken, NULL, &again));
    check_whole(again, 0, 5);
    FAILS(submit_set(again, 0, 0), CLEAVE_ERR_INVALID, "read-only");
    OK(cleave_array_destroy(again));
    OK(cleave_array_destroy(whole));
}

static void release_arrow(struct ArrowArray *array) {
    array->release = NULL;
    releases++;
}

static void keep_schema(struct ArrowSchema *schema) {
    fail_msg("the schema of '%s' is the caller's", schema->format);
}

/* Only the last rank's column has a bitmap, in which its first value is null. */
static void import_own_column(cleave_table *table) {
    static uint8_t validity[MOST_ROWS];
    static const void *buffers[2];
    memset(validity, 0xff, sizeof validity);
    validity[0] = 0xfe;
    buffers[0] = rank == ranks - 1 ? validity : NULL;
    buffers[1] = own;
    struct ArrowDeviceArray array = {.array = {.length = rows * WIDTH,
                                               .null_count = buffers[0] && rows > 0,
                                               .n_buffers = 2,
                                               .buffers = buffers,
                                               .release = release_arrow},
                                     .device_type = ARROW_DEVICE_CPU};
    struct ArrowSchema schema = {.format = "l", .release = keep_schema};
    OK(cleave_arrow_import_with(rt, &schema, &array, &CLEAVE_IMPORT(.slab = true), table));
}

static void columns_go_in_and_out_with_their_nulls(void **state) {
    (void)state;
    cleave_table table;
    bool is_valid[MOST_ROWS * WIDTH];
    const int64_t count = all_rows * WIDTH, null_at = count - rows_of(ranks - 1) * WIDTH;
    import_own_column(&table);
    check_whole(cleave_reshape(table.columns[0].values, 2, (int64_t[]){all_rows, WIDTH}), 0, 1);
    OK(cleave_read(table.columns[0].mask, is_valid, (size_t)count));
    for (int64_t i = 0; i < count; i++)
        assert_int_equal(is_valid[i], i != null_at);

    struct ArrowSchema schema;
    struct ArrowDeviceArray out;
    OK(cleave_arrow_export(table.columns, 1, &SLAB(.on_host = true), &schema, &out));
    assert_int_equal(out.array.length, rows * WIDTH);
    if (rows > 0) {
        assert_ptr_equal(out.array.buffers[1], own);
        assert_int_equal(*(const uint8_t *)out.array.buffers[0], rank == ranks - 1 ? 0xfe : 0xff);
    }
    schema.release(&schema);
    out.array.release(&out.array);
    cleave_table_destroy(&table);
    OK(cleave_wait(rt));
    OK(cleave_wait(rt));
    assert_int_equal(releases, 1);
}

/* The second column is laid out otherwise, so its rows must be fetched. */
static void a_stream_has_the_ranks_own_blocks(void **state) {
    (void)state;
    const int64_t blocks = 2 * (int64_t)cleave_device_count(rt);
    cleave_view dealt = CLEAVE_NEW(rt, CLEAVE_INT64, CLEAVE_SHAPE(2 * blocks), .layout.block = 2);
    cleave_view table = make_counting(rt, 2 * blocks * WIDTH, 0);
    OK(cleave_iota(dealt, cleave_int(0), cleave_int(WIDTH), NULL));
    cleave_column columns[] = {{"first", dealt},
                               {"row", cleave_reshape(table, 2, (int64_t[]){2 * blocks, WIDTH})}};
    struct ArrowDeviceArrayStream stream;
    struct ArrowDeviceArray chunk;
    int chunks = 0;
    OK(cleave_arrow_export_stream(columns, 2, &SLAB(.on_host = true), &stream));
    for (; stream.get_next(&stream, &chunk) == 0 && chunk.array.release; chunks++) {
        int64_t start = *(const int64_t *)chunk.array.children[0]->buffers[1];
        assert_int_equal(rank_of(rt, (int)(start / WIDTH / 2 % (blocks / 2))), rank);
        check_ramp(chunk.array.children[1]->children[0]->buffers[1], INT64_C(2) * WIDTH, start, 1);
        chunk.array.release(&chunk.array);
    }
    stream.release(&stream);
    assert_int_equal(chunks, 2 * cleave_rank_devices(rt, rank).count);

    const cleave_buffer *held;
    if (ranks > 1)
        FAILS(cleave_slab_acquire(dealt, CLEAVE_IN, &held), CLEAVE_ERR_INVALID, "rank 0's parts");
    OK(cleave_array_destroy(dealt));
    OK(cleave_array_destroy(table));
}

static void check_tables_that_do_not_join(void) {
    const void *buffers[] = {NULL, own};
    const struct ArrowArray zero = {
        .length = 1, .n_buffers = 2, .buffers = buffers, .release = release_arrow};
    struct ArrowArray inner = zero, *children[] = {&inner};
    struct ArrowSchema field = {
        .format = "l", .name = rank == 0 ? "x" : "y", .release = keep_schema};
    struct ArrowSchema schema = {.format = "+s",
                                 .n_children = 1,
                                 .children = (struct ArrowSchema *[]){&field},
                                 .release = keep_schema};
    struct ArrowDeviceArray array = {zero, .device_type = ARROW_DEVICE_CPU};
    cleave_table table;
    array.array.n_buffers = array.array.n_children = 1;
    array.array.children = children;
    FAILS(cleave_arrow_import_with(rt, &schema, &array, &CLEAVE_IMPORT(.slab = true), &table),
          CLEAVE_ERR_INVALID, "differ in columns");

    schema = (struct ArrowSchema){.format = "l", .dictionary = &field, .release = keep_schema};
    array.array = zero;
    array.array.dictionary = &inner;
    FAILS(cleave_arrow_import_with(rt, &schema, &array, &CLEAVE_IMPORT(.slab = true), &table),
          CLEAVE_ERR_UNSUPPORTED, "has a dictionary");
}

static void a_fault_on_one_rank_is_refused_on_all(void **state) {
    (void)state;
    const bool is_last = rank == ranks - 1;
    cleave_array_spec spec = own_spec();
    cleave_view whole;
    spec.release = count_release;
    FAILS(cleave_slab_bind(rt, &spec, is_last ? NULL : own, &whole), CLEAVE_ERR_INVALID, "is NULL");
    spec.layout.block = is_last;
    FAILS(cleave_slab_bind(rt, &spec, own, &whole), CLEAVE_ERR_INVALID, "only an axis");
    cleave_share share = {cleave_rank_devices(rt, rank).first, rows + is_last, own};
    spec.layout = (cleave_layout){.shares = &share, .parts = 1};
    FAILS(cleave_slab_adopt(rt, &spec, &whole), CLEAVE_ERR_INVALID, "do not add up");
    assert_int_equal(releases, 0);
    if (ranks == 1)
        return;
    share = (cleave_share){0, rows, own};
    FAILS(cleave_slab_adopt(rt, &spec, &whole), CLEAVE_ERR_INVALID, "not one of rank 1's");
    spec = own_spec();
    spec.shape[1] -= is_last;
    FAILS(cleave_slab_bind(rt, &spec, own, &whole), CLEAVE_ERR_INVALID, "on another axis");

    check_tables_that_do_not_join();

    struct DLManagedTensorVersioned *tensor;
    cleave_view imported;
    whole = bind_own();
    FAILS(cleave_dlpack_export(whole, NULL, &SLAB(.device = CLEAVE_ON(0)), &tensor),
          CLEAVE_ERR_INVALID, "another rank's");
    OK(cleave_dlpack_export(cleave_index(whole, ":, ::2"), NULL, &SLAB(.on_host = true), &tensor));
    FAILS(cleave_dlpack_import_slab(rt, tensor, NULL, &imported), CLEAVE_ERR_UNSUPPORTED,
          "rank 0's slab is not contiguous");
    OK(cleave_array_destroy(whole));
}

static void a_failure_in_one_slab_is_reported_on_all(void **state) {
    (void)state;
    cleave_view whole = bind_own();
    const cleave_buffer *held;
    OK(cleave_submit(rt,
                     &CLEAVE_TASK(.kernel = &failing_kernel, .params = "spoilt", .params_size = 7,
                                  CLEAVE_ARGS(cleave_inout(cleave_index(whole, "-1:")))),
                     NULL));
    FAILS(cleave_slab_acquire(whole, CLEAVE_INOUT, &held), CLEAVE_ERR_TASK, "spoilt");
    FAILS(cleave_slab_reclaim(whole), CLEAVE_ERR_TASK, "spoilt");
    FAILS(cleave_array_destroy(whole), CLEAVE_ERR_TASK, "spoilt");
    FAILS(cleave_wait(rt), CLEAVE_ERR_TASK, "spoilt");
}

static int start(void **state) {
    (void)state;
    OK(cleave_runtime_create(NULL, &rt));
    rank = cleave_rank(rt);
    ranks = cleave_rank_count(rt);
    rows = rows_of(rank);
    for (int r = 0; r < ranks; r++) {
        first_row += r < rank ? rows_of(r) : 0;
        all_rows += rows_of(r);
    }
    return 0;
}

#define SLAB_TEST(test) cmocka_unit_test_setup(test, fill_own)

int main(void) {
    const struct CMUnitTest tests[] = {SLAB_TEST(host_slabs_are_one_array_and_come_back),
                                       SLAB_TEST(work_on_ones_own_slab_sends_nothing),
                                       SLAB_TEST(fortran_slabs_are_joined_along_the_last_axis),
                                       SLAB_TEST(any_array_lends_its_slabs),
                                       SLAB_TEST(buffers_on_devices_are_adopted),
                                       SLAB_TEST(tensors_go_in_and_out_where_they_lie),
                                       SLAB_TEST(columns_go_in_and_out_with_their_nulls),
                                       SLAB_TEST(a_stream_has_the_ranks_own_blocks),
                                       SLAB_TEST(a_fault_on_one_rank_is_refused_on_all),
                                       SLAB_TEST(a_failure_in_one_slab_is_reported_on_all)};
    suite_begin();
    int failures = cmocka_run_group_tests(tests, start, NULL);
    return suite_end(failures + (cleave_runtime_destroy(rt) != CLEAVE_OK));
}
