/* The lives of exports. They are read by importing them again, which works in any memory. */
#include "interop/dlpack/abi.h"
#include "tests/support/harness.h"
#include "tests/support/kernels.h"

#include <cleave/arrow.h>
#include <cleave/arrow_abi.h>
#include <cleave/dlpack.h>

#include <pthread.h>
#include <stdatomic.h>

typedef struct DLManagedTensorVersioned tensor;

static tensor *export_on(cleave_view view, cleave_devices device) {
    tensor *exported;
    OK(cleave_dlpack_export(view, NULL, &CLEAVE_EXPORT(.device = device, .on_host = !device),
                            &exported));
    return exported;
}

static cleave_view imported(cleave_runtime *rt, tensor *exported) {
    cleave_view view;
    OK(cleave_dlpack_import(rt, exported, NULL, &view));
    return view;
}

static cleave_status note_address(const cleave_call *call) {
    **(void **const *)call->params = call->args[0].data;
    return CLEAVE_OK;
}

/* Where a kernel on device 0 finds the view. */
static void *address_of(cleave_view view) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.cpu = note_address, .cuda = note_address);
    void *address, **output = &address;
    OK(cleave_submit(cleave_runtime_of(view),
                     &CLEAVE_TASK(.kernel = &kernel, .devices = CLEAVE_ON(0), CLEAVE_PARAMS(output),
                                  CLEAVE_ARGS(cleave_in(view))),
                     NULL));
    OK(cleave_wait(cleave_runtime_of(view)));
    return address;
}

static void nothing_is_copied_until_a_write(void **state) {
    cleave_view x = make_counting(*state, 4, 1);
    void *address = address_of(x);
    cleave_stats before = settled_stats(*state);
    tensor *exported = export_on(x, CLEAVE_ON(0));
    struct ArrowSchema schema;
    struct ArrowDeviceArray array;
    OK(cleave_arrow_export(&(cleave_column){.values = cleave_rows(x, 1, 3)}, 1, NULL, &schema,
                           &array));
    assert_ptr_equal(exported->dl_tensor.data, address);
    assert_int_equal(exported->flags, DLPACK_READ_ONLY);
    assert_ptr_equal(array.array.buffers[1], (int64_t *)address + 1);
    assert_null(array.sync_event);
    array.array.release(&array.array);
    schema.release(&schema);
    assert_true(!array.array.release && !schema.release);

    cleave_view back = imported(*state, exported);
    assert_ptr_equal(address_of(x), address);
    if (!cleave_devices_of_kind(*state,
                                CLEAVE_DEVICE_EMU)) /* whose exports come in as the host's */
        assert_ptr_equal(address_of(back), address);
    assert_int_equal(settled_stats(*state).bytes_within_devices, before.bytes_within_devices);

    OK(submit_affine(x, x, 10, 0, CLEAVE_ON(0)));
    assert_ptr_not_equal(address_of(x), address);
    HOLDS(x, int64_t, 0, 10, 20, 30);
    HOLDS(back, int64_t, 0, 1, 2, 3);
    FAILS(submit_set(back, 1, 0), CLEAVE_ERR_INVALID, "read-only");
}

static void writes_beside_it_or_after_its_release_stay_in_place(void **state) {
    cleave_view x = make_counting(*state, 4, 1);
    void *address = address_of(x);
    tensor *exported = export_on(cleave_rows(x, 0, 2), CLEAVE_ON(0));
    OK(submit_set(cleave_rows(x, 2, 4), 7, CLEAVE_ON(0)));
    assert_ptr_equal(address_of(x), address);
    exported->deleter(exported);
    OK(submit_set(x, 8, CLEAVE_ON(0)));
    assert_ptr_equal(address_of(x), address);
}

/* Neither fetching nor writing back may bring newer values into it. */
static void copies_go_around_it(void **state) {
    cleave_view x = make_counting(*state, 3, 1);
    tensor *on_host = export_on(x, 0), *on_device = export_on(x, CLEAVE_ON(0));
    OK(submit_set(x, 5, CLEAVE_ON(cleave_device_count(*state) - 1)));
    OK(cleave_prefetch(x, 0, NULL));
    OK(cleave_evict(x, 0, NULL));
    HOLDS(x, int64_t, 5, 5, 5);
    HOLDS(imported(*state, on_host), int64_t, 0, 1, 2);
    HOLDS(imported(*state, on_device), int64_t, 0, 1, 2);
}

static void it_counts_against_the_budget(void **state) {
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.device_memory = 100));
    require_private_devices(rt, 1);
    cleave_view x = make_counting(rt, 8, 1), small = make_counting(rt, 4, 1);
    cleave_view large = make_counting(rt, 5, 1);
    tensor *exported = export_on(x, CLEAVE_ON(0));
    OK(submit_affine(small, x, 1, 1, CLEAVE_ON(0)));
    OK(submit_set(make_counting(rt, 4, 1), 0, CLEAVE_ON(0)));
    HOLDS(small, int64_t, 1, 2, 3, 4);
    OK(cleave_array_destroy(x));
    OK(submit_set(large, 9, CLEAVE_ON(0)));
    FAILS(cleave_wait(rt), CLEAVE_ERR_MEMORY, "exports that are not released hold 64");
    exported->deleter(exported);
    OK(submit_set(large, 9, CLEAVE_ON(0)));
    HOLDS(large, int64_t, 9, 9, 9, 9, 9);
    assert_in_range(settled_stats(rt).peak_device_bytes, 0, 100);
    FAILS(cleave_dlpack_export(make_counting(rt, 13, 1), NULL, NULL, &exported), CLEAVE_ERR_MEMORY,
          "budget");
}

static void it_outlives_the_array_and_the_runtime(void **state) {
    cleave_view x = make_counting(*state, 3, 2);
    OK(submit_affine(x, x, 2, 1, 0));
    tensor *first = export_on(x, CLEAVE_ON(0)), *second = export_on(cleave_index(x, "::-1"), 0);
    cleave_runtime *rt = restart_with(state, NULL);
    OK(submit_set(make_counting(rt, 3, 1), -1, CLEAVE_ON(0)));
    HOLDS(imported(rt, first), int64_t, 1, 3, 5);
    HOLDS(imported(rt, second), int64_t, 5, 3, 1);
}

static void count_release(void *count) {
    ++*(atomic_int *)count;
}

static void bound_memory_is_shared_and_kept(void **state) {
    int64_t values[2] = {1, 2};
    atomic_int releases = 0;
    cleave_view x;
    OK(cleave_array_bind(*state,
                         &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(2),
                                       .release = count_release, .release_context = &releases),
                         values, &x));
    tensor *exported = export_on(x, 0);
    assert_ptr_equal(exported->dl_tensor.data, values);
    OK(submit_set(x, 4, 0));
    OK(cleave_array_destroy(x));
    OK(cleave_wait(*state));
    assert_true(values[1] == 4 && releases == 0);
    exported->deleter(exported);
    OK(cleave_wait(*state));
    assert_int_equal(releases, 1);
}

static void *call_deleter(void *exported) {
    ((tensor *)exported)->deleter(exported);
    return NULL;
}

static cleave_status release_in_kernel(const cleave_call *call) {
    call_deleter(*(void *const *)call->params);
    return CLEAVE_OK;
}

static void any_thread_may_release_it(void **state) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.cpu = release_in_kernel);
    cleave_view x = make_counting(*state, 3, 1);
    void *for_kernel = export_on(x, CLEAVE_ON(0));
    OK(cleave_submit(*state, &CLEAVE_TASK(.kernel = &kernel, CLEAVE_PARAMS(for_kernel)), NULL));
    OK(cleave_array_destroy(x));
    assert_int_equal(settled_stats(*state).device_bytes, 0);

    pthread_t threads[4];
    tensor *exports[COUNT_OF(threads)];
    x = make_counting(*state, 3, 1);
    for (int i = 0; i < COUNT_OF(threads); i++)
        exports[i] = export_on(x, CLEAVE_ON(0));
    for (int i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, call_deleter, exports[i]), 0);
    runtime_teardown(state);
    for (int i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
}

static void a_child_may_be_moved_out(void **state) {
    cleave_view x = make_counting(*state, 3, 2);
    cleave_column columns[] = {{"a", x}, {"b", cleave_index(x, "::-1")}};
    struct ArrowSchema schema;
    struct ArrowDeviceArray parent;
    OK(cleave_arrow_export(columns, 2, NULL, &schema, &parent));
    struct ArrowDeviceArray child = parent;
    struct ArrowSchema child_schema = *schema.children[1];
    child.array = *parent.array.children[1];
    parent.array.children[1]->release = NULL;
    schema.children[1]->release = NULL;
    parent.array.release(&parent.array);
    schema.release(&schema);
    OK(cleave_array_destroy(x));

    cleave_table table;
    assert_string_equal(child_schema.name, "b");
    OK(cleave_arrow_import(*state, &child_schema, &child, &table));
    child_schema.release(&child_schema);
    HOLDS(table.columns[0].values, int64_t, 2, 1, 0);
    cleave_table_destroy(&table);
    assert_int_equal(settled_stats(*state).device_bytes, 0);
}

static void a_stream_has_a_chunk_at_each_home(void **state) {
    const bool present[10] = {1, 0, 1, 1, 1, 1, 0, 0, 1, 1};
    cleave_view x = make_counting(*state, 10, 3);
    cleave_column column = {"x", x, make_vector(*state, CLEAVE_BOOL, 10, 2, present)};
    struct ArrowDeviceArrayStream stream;
    struct ArrowDeviceArray chunk;
    struct ArrowSchema schema;
    OK(cleave_arrow_export_stream(&column, 1, NULL, &stream));
    OK(submit_set(x, -1, 0));
    assert_int_equal(stream.get_schema(&stream, &schema), 0);
    for (cleave_part part = {0}; cleave_next_part(x, &part);) {
        cleave_device_info home = {.size = sizeof home};
        cleave_table table;
        OK(cleave_device_describe(*state, part.device, &home));
        assert_int_equal(stream.get_next(&stream, &chunk), 0);
        assert_true(chunk.device_id == home.ordinal && chunk.device_type == stream.device_type);
        OK(cleave_arrow_import(*state, &schema, &chunk, &table));
        HOLDS(cleave_at(table.columns[0].values, 0, -1), int64_t, part.end[0] - 1);
        check_bytes(table.columns[0].mask, present + part.begin[0], (size_t)part.view.shape[0],
                    __FILE__, __LINE__);
        cleave_table_destroy(&table);
    }
    assert_int_equal(stream.get_next(&stream, &chunk), 0);
    assert_null(chunk.array.release);
    stream.release(&stream);
    schema.release(&schema);

    OK(cleave_arrow_export_stream(&column, 1, NULL, &stream));
    stream.release(&stream);
    OK(cleave_array_destroy(column.values));
    OK(cleave_array_destroy(column.mask));
    assert_int_equal(settled_stats(*state).device_bytes, 0);
}

static void a_reversed_view_is_copied_only_for_those_who_ask(void **state) {
    cleave_view matrix = cleave_reshape(make_counting(*state, 6, 1), 2, (int64_t[]){2, 3});
    const struct {
        const char *expression;
        bool runs_backwards;
        int64_t first;
    } cases[] = {{"::-1", true, 3}, {":, ::-2", true, 2}, {":, 1:", false, 1}, {":0:-1", false, 3}};
    for (int i = 0; i < 2 * COUNT_OF(cases); i++) {
        bool asks = i % 2, runs_backwards = cases[i / 2].runs_backwards;
        tensor *t;
        OK(cleave_dlpack_export(cleave_index(matrix, cases[i / 2].expression), NULL,
                                &CLEAVE_EXPORT(.no_negative_strides = asks), &t));
        assert_int_equal(t->flags, asks && runs_backwards ? DLPACK_COPIED : DLPACK_READ_ONLY);
        assert_int_equal(min64(t->dl_tensor.strides[0], t->dl_tensor.strides[1]) < 0,
                         runs_backwards && !asks);
        HOLDS(cleave_index(imported(*state, t), "0, 0"), int64_t, cases[i / 2].first);
    }
}

static void refusals_name_their_cause(void **state) {
    cleave_view x = make_counting(*state, 3, 1);
    tensor *exported;
    struct ArrowSchema schema;
    struct ArrowDeviceArray array;
    const struct {
        cleave_column columns[2];
        cleave_status status;
        const char *cause;
    } cases[] = {{{{"a", x}, {NULL, x}}, CLEAVE_ERR_INVALID, "column 1 of 2 has no name"},
                 {{{"a", x}, {"b", cleave_rows(x, 0, 2)}}, CLEAVE_ERR_INVALID, "'b' has 2 rows"},
                 {{{"a", x}, {"b", x, x}}, CLEAVE_ERR_INVALID, "not bool"},
                 {{{"a", x}, {"b", make_vector(*state, CLEAVE_COMPLEX64, 3, 1, NULL)}},
                  CLEAVE_ERR_UNSUPPORTED,
                  "complex64"}};
    for (int i = 0; i < COUNT_OF(cases); i++)
        FAILS(cleave_arrow_export(cases[i].columns, 2, NULL, &schema, &array), cases[i].status,
              cases[i].cause);
    FAILS(cleave_dlpack_export(x, NULL, &CLEAVE_EXPORT(.device = 1, .on_host = true), &exported),
          CLEAVE_ERR_INVALID, "one memory");

    const cleave_buffer *held;
    OK(cleave_acquire(x, CLEAVE_INOUT, &held));
    FAILS(cleave_dlpack_export(x, NULL, NULL, &exported), CLEAVE_ERR_DEADLOCK, "for ever");
    cleave_release(held);
    OK(cleave_submit(*state,
                     &CLEAVE_TASK(.kernel = &failing_kernel, .params = "broken", .params_size = 7,
                                  CLEAVE_ARGS(cleave_out(x))),
                     NULL));
    FAILS(cleave_dlpack_export(x, NULL, NULL, &exported), CLEAVE_ERR_TASK, "broken");
    FAILS(cleave_wait(*state), CLEAVE_ERR_TASK, "broken");
}

SUITE_MAIN(SUITE_TEST(nothing_is_copied_until_a_write),
           SUITE_TEST(writes_beside_it_or_after_its_release_stay_in_place),
           SUITE_TEST(copies_go_around_it), SUITE_TEST(it_counts_against_the_budget),
           SUITE_TEST(it_outlives_the_array_and_the_runtime),
           SUITE_TEST(bound_memory_is_shared_and_kept), SUITE_TEST(any_thread_may_release_it),
           SUITE_TEST(a_child_may_be_moved_out), SUITE_TEST(a_stream_has_a_chunk_at_each_home),
           SUITE_TEST(a_reversed_view_is_copied_only_for_those_who_ask),
           SUITE_TEST(refusals_name_their_cause))
