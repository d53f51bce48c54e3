/* Imports of structs that are made by hand: odd layouts, and malformed ones. */
#include "interop/dlpack/abi.h"
#include "tests/support/harness.h"
#include "tests/support/kernels.h"

#include <cleave/arrow.h>
#include <cleave/arrow_abi.h>
#include <cleave/dlpack.h>

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static atomic_int releases;

static void delete_tensor(struct DLManagedTensorVersioned *tensor) {
    (void)tensor;
    releases++;
}

static struct DLManagedTensorVersioned int64_tensor(void *data, int ndim, int64_t *shape,
                                                    int64_t *strides) {
    releases = 0;
    return (struct DLManagedTensorVersioned){
        .major = 1,
        .minor = 99,
        .deleter = delete_tensor,
        .dl_tensor = {data, ARROW_DEVICE_CPU, 0, ndim, 0, 64, 1, shape, strides}};
}

static void destroy_and_expect_one_release(cleave_runtime *rt, cleave_view view) {
    OK(cleave_array_destroy(view));
    OK(cleave_wait(rt));
    assert_int_equal(releases, 1);
}

/* The memory is no larger than the elements need, so a sanitizer sees any step past them. */
static void strided_elements_are_read_and_written_alone(void **state) {
    random_source random = {3};
    for (int round = 0; round < 150; round++) {
        int ndim = (int)random_between(&random, 0, 3);
        int turn = (int)random_between(&random, 0, 2);
        int64_t shape[3], strides[3], span = 1, first = 0, count = 1;
        for (int i = 0; i < ndim; i++) {
            int d = (i + turn) % ndim;
            int64_t stride = span + random_between(&random, 0, 1) * random_between(&random, 0, 5);
            count *= shape[d] = random_between(&random, 1, 4);
            strides[d] = random_one_in(&random, 3) ? -stride : stride;
            first += strides[d] < 0 ? stride * (shape[d] - 1) : 0;
            span += stride * (shape[d] - 1);
        }
        int64_t *memory = calloc((size_t)span, sizeof *memory), expected[64];
        cleave_buffer elements = {.data = memory + first, .ndim = ndim};
        for (int d = 0; d < ndim; d++) {
            elements.shape[d] = shape[d];
            elements.strides[d] = 8 * strides[d];
        }
        for (int64_t i = 0; i < count; i++)
            *(int64_t *)cleave_element(&elements, i) = expected[i] = i + 1;

        struct DLManagedTensorVersioned tensor = int64_tensor(memory, ndim, shape, strides);
        tensor.dl_tensor.byte_offset = (uint64_t)first * 8;
        cleave_view view;
        OK(cleave_dlpack_import(*state, &tensor, NULL, &view));
        check_bytes(view, expected, (size_t)count * 8, __FILE__, __LINE__);
        OK(submit_affine(view, view, 2, 0, 0));
        destroy_and_expect_one_release(*state, view);
        for (int64_t i = 0; i < count; i++) {
            assert_int_equal(*(int64_t *)cleave_element(&elements, i), 2 * expected[i]);
            *(int64_t *)cleave_element(&elements, i) = 0;
        }
        for (int64_t i = 0; i < span; i++)
            assert_int_equal(memory[i], 0);
        free(memory);
    }
}

static void two_halves_of_each_row_are_independent(void **state) {
    int64_t memory[8] = {0}, shape[] = {2, 2}, strides[] = {4, 1};
    struct DLManagedTensorVersioned halves[] = {int64_tensor(memory, 2, shape, strides),
                                                int64_tensor(memory + 2, 2, shape, strides)};
    cleave_view views[2];
    for (int i = 0; i < 2; i++) {
        OK(cleave_dlpack_import(*state, &halves[i], NULL, &views[i]));
        OK(submit_affine(views[i], views[i], 1, i + 1, 0));
    }
    OK(cleave_wait(*state));
    OK(cleave_array_destroy(views[0]));
    OK(cleave_array_destroy(views[1]));
    OK(cleave_wait(*state));
    assert_memory_equal(memory, ((int64_t[]){1, 1, 2, 2, 1, 1, 2, 2}), sizeof memory);
}

static void null_overlapping_and_misaligned_layouts(void **state) {
    int64_t memory[5] = {1, 2, 3, 4}, shape[] = {2, 2};
    cleave_view view;
    struct DLManagedTensorVersioned tensor = int64_tensor(memory, 2, shape, NULL);
    OK(cleave_dlpack_import(*state, &tensor, NULL, &view));
    HOLDS(cleave_transpose(view, NULL), int64_t, 1, 3, 2, 4);
    assert_int_equal(releases, 0);
    destroy_and_expect_one_release(*state, view);

    tensor = int64_tensor(memory, 2, shape, (int64_t[]){1, 1});
    OK(cleave_dlpack_import(*state, &tensor, NULL, &view));
    HOLDS(view, int64_t, 1, 2, 2, 3);
    FAILS(submit_set(view, 0, 0), CLEAVE_ERR_INVALID, "read-only");
    OK(cleave_evict(cleave_at(view, 0, 0), 0, NULL));
    destroy_and_expect_one_release(*state, view);

    tensor = int64_tensor(memmove((char *)memory + 3, memory, 32), 1, shape, (int64_t[]){3});
    OK(cleave_dlpack_import(*state, &tensor, NULL, &view));
    OK(submit_affine(view, view, 1, 1, 0));
    HOLDS(view, int64_t, 2, 5);
    destroy_and_expect_one_release(*state, view);
}

#define TENSOR_REFUSED(change, status, cause)                                                      \
    do {                                                                                           \
        struct DLManagedTensorVersioned t = int64_tensor(memory, 1, (int64_t[]){2}, NULL);         \
        (change);                                                                                  \
        FAILS(cleave_dlpack_import(*state, &t, NULL, &view), status, cause);                       \
        assert_int_equal(releases, 1);                                                             \
    } while (0)

static void a_refused_tensor_is_deleted(void **state) {
    int64_t memory[2];
    cleave_view view;
    TENSOR_REFUSED(t.major = 2, CLEAVE_ERR_UNSUPPORTED, "major version is 2");
    TENSOR_REFUSED(t.dl_tensor.code = 3, CLEAVE_ERR_UNSUPPORTED, "type code 3");
    TENSOR_REFUSED(t.dl_tensor.bits = 12, CLEAVE_ERR_UNSUPPORTED, "12 bits");
    TENSOR_REFUSED(t.dl_tensor.lanes = 4, CLEAVE_ERR_UNSUPPORTED, "4 lanes");
    TENSOR_REFUSED(t.dl_tensor.ndim = 17, CLEAVE_ERR_UNSUPPORTED, "17 dimensions");
    TENSOR_REFUSED(t.dl_tensor.device_type = 10, CLEAVE_ERR_UNSUPPORTED, "device type 10");
    TENSOR_REFUSED((t.dl_tensor.device_type = 2, t.dl_tensor.device_id = 77),
                   CLEAVE_ERR_UNSUPPORTED, "CUDA device 77");
    TENSOR_REFUSED(t.dl_tensor.ndim = -1, CLEAVE_ERR_FORMAT, "dimensions");
    TENSOR_REFUSED(t.dl_tensor.shape = NULL, CLEAVE_ERR_FORMAT, "shape is NULL");
    TENSOR_REFUSED(t.dl_tensor.shape[0] = -2, CLEAVE_ERR_FORMAT, "-2");
    TENSOR_REFUSED(t.dl_tensor.data = NULL, CLEAVE_ERR_FORMAT, "data is NULL");
    TENSOR_REFUSED(t.dl_tensor.strides = (int64_t[]){INT64_MIN}, CLEAVE_ERR_FORMAT, "overflows");
}

static void release_array(struct ArrowArray *array) {
    array->release = NULL;
    releases++;
}

static void release_schema(struct ArrowSchema *schema) {
    schema->release = NULL;
}

/* struct<v: fixed_size_list<int16>[2]> of three rows, with an offset and a null at every level. */
typedef struct nest {
    struct ArrowSchema schemas[3], *schema_children[2];
    struct ArrowDeviceArray top;
    struct ArrowArray list, items, *children[2];
    const void *buffers[3][2];
} nest;

static void make_nest(nest *n) {
    static const int16_t values[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
    static const uint8_t rows_valid = 0x0B, lists_valid = 0x17, items_valid[] = {0xDF, 0xFF};
    releases = 0;
    *n = (nest){.schemas = {{"+s", "", NULL, 0, 1, n->schema_children, NULL, release_schema},
                            {"+w:2", "v", NULL, 0, 1, n->schema_children + 1, NULL, release_schema},
                            {"s", "item", NULL, 0, 0, NULL, NULL, release_schema}},
                .schema_children = {&n->schemas[1], &n->schemas[2]},
                .top = {{3, 1, 1, 1, 1, n->buffers[0], n->children, NULL, release_array},
                        -1,
                        ARROW_DEVICE_CPU},
                .list = {4, -1, 1, 1, 1, n->buffers[1], n->children + 1, NULL, release_array},
                .items = {10, 1, 1, 2, 0, n->buffers[2], NULL, NULL, release_array},
                .children = {&n->list, &n->items},
                .buffers = {{&rows_valid}, {&lists_valid}, {items_valid, values}}};
}

static void offsets_and_nulls_add_up_over_the_levels(void **state) {
    nest n;
    cleave_table table;
    make_nest(&n);
    OK(cleave_arrow_import(*state, n.schemas, &n.top, &table));
    assert_true(table.count == 1 && !n.top.array.release && n.schemas[0].release);
    cleave_column column = table.columns[0];
    assert_string_equal(column.name, "v");
    HOLDS(column.values, int16_t, 5, 6, 7, 8, 9, 10);
    HOLDS(column.mask, bool, 0, 1, 0, 0, 1, 1);
    FAILS(cleave_fill(column.values, NULL, 0, NULL), CLEAVE_ERR_INVALID, "read-only");
    table.columns[0].values = (cleave_view){0};
    cleave_table_destroy(&table);
    OK(cleave_wait(*state));
    assert_int_equal(releases, 0);
    destroy_and_expect_one_release(*state, column.values);
}

#define ARRAY_REFUSED(change, status, cause)                                                       \
    do {                                                                                           \
        make_nest(&n);                                                                             \
        (change);                                                                                  \
        FAILS(cleave_arrow_import(*state, n.schemas, &n.top, &table), status, cause);              \
        assert_true(releases == 1 && !n.top.array.release);                                        \
    } while (0)

static void a_refused_array_is_released(void **state) {
    nest n;
    cleave_table table;
    ARRAY_REFUSED(n.schemas[2].format = "u", CLEAVE_ERR_UNSUPPORTED, "field 'v': format 'u'");
    ARRAY_REFUSED(n.items.dictionary = &n.list, CLEAVE_ERR_UNSUPPORTED, "dictionary");
    ARRAY_REFUSED(n.top.device_type = 7, CLEAVE_ERR_UNSUPPORTED, "device type 7");
    ARRAY_REFUSED((n.schema_children[0] = n.schemas, n.children[0] = &n.list, n.list.offset = 0,
                   n.list.children = n.children),
                  CLEAVE_ERR_UNSUPPORTED, "nested");
    ARRAY_REFUSED(n.schemas[1].format = "+w:-2", CLEAVE_ERR_FORMAT, "no valid width");
    ARRAY_REFUSED(n.schemas[1].release = NULL, CLEAVE_ERR_FORMAT, "released");
    ARRAY_REFUSED(n.children[1] = NULL, CLEAVE_ERR_FORMAT, "NULL");
    ARRAY_REFUSED(n.items.length = 9, CLEAVE_ERR_FORMAT, "length is 9, but its parent needs 10");
    ARRAY_REFUSED(n.top.array.length = INT64_MIN, CLEAVE_ERR_FORMAT, "impossible");
    ARRAY_REFUSED(n.list.offset = INT64_MAX, CLEAVE_ERR_FORMAT, "impossible");
    ARRAY_REFUSED(n.items.n_buffers = 3, CLEAVE_ERR_FORMAT, "needs 2 buffers, not 3");
    ARRAY_REFUSED(n.top.array.n_children = 2, CLEAVE_ERR_FORMAT, "children");
    ARRAY_REFUSED(n.buffers[2][0] = NULL, CLEAVE_ERR_FORMAT, "null count of 1");
    ARRAY_REFUSED(n.buffers[2][1] = NULL, CLEAVE_ERR_FORMAT, "values is NULL");
    ARRAY_REFUSED(n.top.sync_event = &n, CLEAVE_ERR_FORMAT, "sync_event");
    FAILS(cleave_arrow_import(*state, n.schemas, &n.top, &table), CLEAVE_ERR_INVALID, "released");
    assert_int_equal(releases, 1);
}

/* Makes the nest's items codes for two strings. */
static void add_dictionary(nest *n, const int32_t *offsets, const char *characters) {
    static const void *buffers[3];
    static struct ArrowSchema schema = {"u", .release = release_schema};
    static struct ArrowArray words = {2, .n_buffers = 3, .buffers = buffers,
                                      .release = release_array};
    buffers[1] = offsets;
    buffers[2] = characters;
    n->schemas[2].dictionary = &schema;
    n->items.dictionary = &words;
}

/* Offsets are checked after tasks have begun to use the memory, so the release may come later. */
static void refuse_strings(cleave_runtime *rt, const int32_t *offsets, const char *characters,
                           const char *cause) {
    nest n;
    cleave_table table;
    make_nest(&n);
    add_dictionary(&n, offsets, characters);
    FAILS(cleave_arrow_import(rt, n.schemas, &n.top, &table), CLEAVE_ERR_FORMAT, cause);
    OK(cleave_wait(rt));
    assert_int_equal(releases, 1);
}

static void a_dictionary_of_strings_is_checked_and_padded(void **state) {
    static const int32_t good[] = {1, 2, 5};
    nest n;
    cleave_table table;
    refuse_strings(*state, (int32_t[]){2, 1, 3}, "abc", "lie from 2 to 1");
    refuse_strings(*state, (int32_t[]){-1, 0, 1}, "abc", "lie from -1 to 0");
    refuse_strings(*state, good, NULL, "field 'v': in its dictionary");
    ARRAY_REFUSED(add_dictionary(&n, NULL, "abc"), CLEAVE_ERR_FORMAT, "values is NULL");
    ARRAY_REFUSED((add_dictionary(&n, good, "abcde"), n.schemas[2].format = "e"), CLEAVE_ERR_FORMAT,
                  "not that of integers");
    ARRAY_REFUSED((n.schemas[2].dictionary = &n.schemas[2], n.items.dictionary = &n.items),
                  CLEAVE_ERR_UNSUPPORTED, "nested");
    make_nest(&n);
    add_dictionary(&n, good, "abcde");
    OK(cleave_arrow_import_with(*state, n.schemas, &n.top,
                                &CLEAVE_IMPORT(.columns = (const char *[]){"v", NULL}), &table));
    HOLDS(cleave_table_dictionary(&table, 0)->columns[0].values, char, 'b', 0, 0, 'c', 'd', 'e');
    cleave_table_destroy(&table);
    OK(cleave_wait(*state));
    assert_int_equal(releases, 1);
}

SUITE_MAIN(SUITE_TEST(a_dictionary_of_strings_is_checked_and_padded),
           SUITE_TEST(strided_elements_are_read_and_written_alone),
           SUITE_TEST(two_halves_of_each_row_are_independent),
           SUITE_TEST(null_overlapping_and_misaligned_layouts),
           SUITE_TEST(a_refused_tensor_is_deleted),
           SUITE_TEST(offsets_and_nulls_add_up_over_the_levels),
           SUITE_TEST(a_refused_array_is_released))
