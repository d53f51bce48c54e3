/* Arrays, streams, groups and recordings that are used after their end. */
#include "core/handle.h"
#include "tests/support/harness.h"
#include "tests/support/kernels.h"

#include <cleave/arrow.h>
#include <cleave/arrow_abi.h>
#include <cleave/dlpack.h>

#define REFUSED(call) FAILS(call, CLEAVE_ERR_INVALID, "has been destroyed")

static cleave_status submit_idle(cleave_runtime *rt, cleave_arg arg) {
    return cleave_submit(rt, &CLEAVE_TASK(.kernel = &idle_kernel, CLEAVE_ARGS(arg)), NULL);
}

static void refused_by_views_and_transfers(cleave_view dead, cleave_view live) {
    int64_t values[4];
    const cleave_buffer *buffer;
    cleave_view out = {0};
    cleave_location location;
    assert_null(cleave_runtime_of(dead));
    assert_string_equal(cleave_name_of(dead), "");
    assert_false(cleave_next_part(dead, &(cleave_part){0}) || cleave_is_contiguous(dead));
    assert_int_equal(cleave_home(dead), 0);
    const cleave_view derived[] = {dead,
                                   cleave_rows(dead, 0, 0),
                                   cleave_slice(dead, 0, 0, 2, 1),
                                   cleave_at(dead, 0, 0),
                                   cleave_new_axis(dead, 0),
                                   cleave_index(dead, "..."),
                                   cleave_transpose(dead, NULL),
                                   cleave_reshape(dead, 1, live.shape),
                                   cleave_broadcast(dead, 1, live.shape),
                                   cleave_field(dead, "x")};
    for (int i = 0; i < COUNT_OF(derived); i++)
        REFUSED(cleave_view_check(derived[i]));
    REFUSED(cleave_array_destroy(dead));
    REFUSED(cleave_array_create_like(dead, NULL, &out));
    REFUSED(cleave_acquire(dead, CLEAVE_OUT, &buffer));
    REFUSED(cleave_read(dead, values, sizeof values));
    REFUSED(cleave_write(dead, values, sizeof values));
    REFUSED(cleave_replicate(dead, 0, NULL));
    REFUSED(cleave_prefetch(dead, 0, NULL));
    REFUSED(cleave_update_device(dead, NULL));
    REFUSED(cleave_update_host(dead, NULL));
    REFUSED(cleave_evict(dead, 0, NULL));
    REFUSED(cleave_clear_failure(dead, NULL));
    REFUSED(cleave_locate(dead, &location));
    REFUSED(cleave_npy_save("/dev/null", dead));
    struct DLManagedTensorVersioned *tensor;
    struct ArrowSchema schema;
    struct ArrowDeviceArray exported;
    struct ArrowDeviceArrayStream stream;
    REFUSED(cleave_dlpack_export(dead, NULL, NULL, &tensor));
    const cleave_column columns[] = {{.name = "a", .values = dead},
                                     {.name = "b", .values = live, .mask = dead}};
    for (int i = 0; i < COUNT_OF(columns); i++) {
        REFUSED(cleave_arrow_export(&columns[i], 1, NULL, &schema, &exported));
        REFUSED(cleave_arrow_export_stream(&columns[i], 1, NULL, &stream));
    }
}

static void refused_by_tasks(cleave_runtime *rt, cleave_view dead, cleave_view live) {
    const cleave_arg args[] = {
        cleave_out(dead), cleave_for_children(cleave_in(dead)), cleave_accumulate(dead, CLEAVE_SUM),
        cleave_indexed(cleave_inout(dead), &live, 0), cleave_indexed(cleave_inout(live), &dead, 0)};
    for (int i = 0; i < COUNT_OF(args); i++) {
        REFUSED(submit_idle(rt, args[i]));
        REFUSED(
            cleave_launch(rt, &CLEAVE_TASK(.kernel = &idle_kernel, CLEAVE_ARGS(args[i])), NULL));
    }
}

static void refused_by_operations(cleave_runtime *rt, cleave_view dead, cleave_view live) {
    cleave_view out = {0};
    const cleave_view one = cleave_int(1);
    REFUSED(cleave_fill(dead, NULL, 0, NULL));
    REFUSED(cleave_zeros_like(dead, NULL, &out, NULL));
    REFUSED(cleave_full_like(dead, NULL, one, &out, NULL));
    REFUSED(cleave_full_like(live, NULL, dead, &out, NULL));
    REFUSED(cleave_full(rt, &CLEAVE_ARRAY(CLEAVE_SHAPE(4)), dead, &out, NULL));
    REFUSED(cleave_iota(dead, one, one, NULL));
    REFUSED(cleave_random(dead, 1, NULL));
    REFUSED(cleave_random_integers(dead, 0, 2, 1, NULL));
    REFUSED(cleave_random_normal(dead, 1, NULL));
    REFUSED(cleave_random_permutation(dead, 1, NULL));
    REFUSED(cleave_nonzero(&out, dead, NULL));
    REFUSED(cleave_groupby(&out, live, CLEAVE_SUM,
                           &CLEAVE_GROUPING(.keys = live, .groups = 4, .mask = dead), NULL));
    for (int place = 0; place < 3; place++) {
        cleave_view v[] = {live, live, live};
        v[place] = dead;
        REFUSED(cleave_add(&v[0], v[1], v[2], NULL));
        REFUSED(cleave_pow(&v[0], v[1], v[2], NULL));
        REFUSED(cleave_where(&v[0], v[1], v[2], one, NULL));
        REFUSED(cleave_gather(&v[0], v[1], v[2], 0, NULL));
        REFUSED(cleave_scatter(v[0], v[1], v[2], 0, NULL));
        REFUSED(cleave_scatter_add(v[0], v[1], v[2], 0, NULL));
        const cleave_grouping by = CLEAVE_GROUPING(.keys = v[2], .groups = 4);
        REFUSED(cleave_groupby(&v[0], v[1], CLEAVE_SUM, &by, NULL));
        REFUSED(cleave_groupby_count(&v[0], v[1], &by, NULL));
        if (place == 2)
            continue;
        REFUSED(cleave_assign(v[0], v[1], NULL));
        REFUSED(cleave_copy(&v[0], v[1], NULL));
        REFUSED(cleave_cast(&v[0], v[1], NULL, NULL));
        REFUSED(cleave_permute(v[0], v[1], 0, NULL));
        REFUSED(cleave_reduce(&v[0], v[1], CLEAVE_SUM, 0, NULL));
        REFUSED(cleave_sort(&v[0], v[1], NULL));
        REFUSED(cleave_argsort(&v[0], v[1], NULL));
    }
    assert_null(out.array);
}

/* A record's dtype goes with its array, so nothing may look at a dead view's. */
static void every_call_refuses_a_destroyed_array(void **state) {
    for (int is_still_in_use = 0; is_still_in_use <= 1; is_still_in_use++) {
        cleave_view dead = make_counting(*state, 4, 2);
        const cleave_buffer *held = NULL;
        if (is_still_in_use)
            OK(cleave_acquire(dead, CLEAVE_IN, &held));
        else
            OK(cleave_wait(*state));
        OK(cleave_array_destroy(dead));
        dead.dtype = (const cleave_dtype *)dead.array;
        cleave_view live = make_counting(*state, 4, 2);
        refused_by_views_and_transfers(dead, live);
        refused_by_tasks(*state, dead, live);
        refused_by_operations(*state, dead, live);
        cleave_release(held);
        HOLDS(live, int64_t, 0, 1, 2, 3);
    }
}

static cleave_status set_in_child(const cleave_call *call) {
    return cleave_fill(*(const cleave_view *)call->params, NULL, 0, NULL);
}

static void a_kernel_keeps_only_the_destroyed_arrays_that_it_was_given(void **state) {
    static const cleave_kernel parent = CLEAVE_KERNEL(.name = "parent", .cpu = set_in_child);
    cleave_view a = make_counting(*state, 4, 1), gate = make_counting(*state, 1, 1);
    const cleave_buffer *held;
    OK(cleave_acquire(gate, CLEAVE_INOUT, &held));
    cleave_future *with_array, *without;
    cleave_task task =
        CLEAVE_TASK(.kernel = &parent, .on_host = true, CLEAVE_PARAMS(a),
                    CLEAVE_ARGS(cleave_in(gate), cleave_for_children(cleave_inout(a))));
    OK(cleave_submit(*state, &task, &with_array));
    task.arg_count = 1;
    OK(cleave_submit(*state, &task, &without));
    OK(cleave_array_destroy(a));
    cleave_release(held);
    OK(cleave_future_wait(with_array));
    REFUSED(cleave_future_wait(without));
    REFUSED(cleave_wait(*state));
    cleave_future_release(with_array);
    cleave_future_release(without);
}

static void a_destroyed_stream_is_refused(void **state) {
    cleave_stream *dead, *live;
    cleave_view a = make_counting(*state, 4, 2);
    OK(cleave_stream_create(*state, 0, &dead));
    OK(cleave_stream_destroy(dead));
    OK(cleave_stream_create(*state, 0, &live));
    REFUSED(cleave_stream_destroy(dead));
    REFUSED(cleave_stream_wait(dead));
    REFUSED(cleave_stream_flush(dead));
    REFUSED(cleave_stream_wait_event(dead, &a));
    REFUSED(cleave_stream_record_event(dead, &a));
    assert_true(!cleave_stream_native(dead) && cleave_stream_device(dead) == -1);
    cleave_task task =
        CLEAVE_TASK(.kernel = &idle_kernel, .stream = dead, CLEAVE_ARGS(cleave_in(a)));
    REFUSED(cleave_submit(*state, &task, NULL));
    REFUSED(cleave_launch(*state, &task, NULL));
    REFUSED(cleave_fill(a, NULL, 0, &CLEAVE_OPTIONS(.stream = dead)));
    assert_int_equal(cleave_stream_device(live), 0);
    HOLDS(a, int64_t, 0, 1, 2, 3);
}

static cleave_status leave_group_open(const cleave_call *call) {
    return cleave_group_begin(call->runtime, NULL, *(cleave_group * *const *)call->params);
}

static void an_ended_group_is_refused(void **state) {
    static const cleave_kernel careless = CLEAVE_KERNEL(.cpu = leave_group_open);
    cleave_group *dead[2], *live, **from_kernel = &dead[1];
    cleave_view a = make_counting(*state, 4, 2);
    OK(cleave_group_begin(*state, NULL, &dead[0]));
    OK(cleave_group_wait(dead[0]));
    OK(cleave_submit(*state,
                     &CLEAVE_TASK(.kernel = &careless, .on_host = true, CLEAVE_PARAMS(from_kernel)),
                     NULL));
    OK(cleave_wait(*state));
    OK(cleave_group_begin(*state, NULL, &live));
    for (int i = 0; i < COUNT_OF(dead); i++) {
        FAILS(cleave_group_end(dead[i], CLEAVE_OK), CLEAVE_ERR_INVALID, "has been ended");
        FAILS(cleave_group_wait(dead[i]), CLEAVE_ERR_INVALID, "has been ended");
        FAILS(cleave_fill(a, NULL, 0, &CLEAVE_OPTIONS(.group = dead[i])), CLEAVE_ERR_INVALID,
              "has been ended");
    }
    OK(cleave_group_wait(live));
    HOLDS(a, int64_t, 0, 1, 2, 3);
}

static cleave_status add_one(void *context) {
    cleave_view *a = context;
    return cleave_add(a, *a, cleave_int(1), NULL);
}

static void a_destroyed_recording_is_refused(void **state) {
    cleave_recording *dead, *live;
    cleave_view a = make_counting(*state, 2, 2);
    OK(cleave_record(*state, add_one, &a, &dead));
    OK(cleave_replay(dead, 10, NULL));
    cleave_recording_destroy(dead);
    REFUSED(cleave_replay(dead, 1, NULL));
    cleave_recording_destroy(dead);
    OK(cleave_wait(*state));
    OK(cleave_record(*state, add_one, &a, &live));
    cleave_recording_destroy(dead);
    REFUSED(cleave_replay(dead, 1, NULL));
    OK(cleave_replay(live, 1, NULL));
    HOLDS(a, int64_t, 13, 14);
}

static void handles_end_with_their_runtime(void **state) {
    cleave_view a = make_counting(*state, 2, 2);
    cleave_stream *stream;
    cleave_group *group;
    cleave_recording *recording;
    OK(cleave_stream_create(*state, 0, &stream));
    OK(cleave_record(*state, add_one, &a, &recording));
    OK(cleave_group_begin(*state, NULL, &group));
    cleave_view b = make_counting(restart_with(state, NULL), 2, 2);
    REFUSED(cleave_array_destroy(a));
    REFUSED(cleave_stream_destroy(stream));
    REFUSED(cleave_replay(recording, 1, NULL));
    cleave_recording_destroy(recording);
    FAILS(cleave_group_end(group, CLEAVE_OK), CLEAVE_ERR_INVALID, "has been ended");
    HOLDS(b, int64_t, 0, 1);
}

static void the_table_grows_and_reuses_slots_but_no_handle(void **state) {
    (void)state;
    enum {
        COUNT = 3000
    };
    static void *first[COUNT], *second[COUNT];
    for (int i = 0; i < COUNT; i++)
        first[i] = handle_open(&first[i]);
    for (int i = 0; i < COUNT; i++) {
        assert_ptr_equal(handle_find(first[i]), &first[i]);
        handle_free(first[i]);
        second[i] = handle_open(&second[i]);
        assert_ptr_equal(handle_slot_of(first[i]), handle_slot_of(second[i]));
        assert_true(!handle_object(first[i]) && !handle_close(first[i]));
        assert_true(handle_close(second[i]) && !handle_close(second[i]));
        assert_true(!handle_find(second[i]) && handle_object(second[i]) == &second[i]);
        handle_free(second[i]);
        assert_null(handle_find(&first[i]));
    }
}

SUITE_MAIN(SUITE_TEST(every_call_refuses_a_destroyed_array),
           SUITE_TEST(a_kernel_keeps_only_the_destroyed_arrays_that_it_was_given),
           SUITE_TEST(a_destroyed_stream_is_refused), SUITE_TEST(an_ended_group_is_refused),
           SUITE_TEST(a_destroyed_recording_is_refused), SUITE_TEST(handles_end_with_their_runtime),
           cmocka_unit_test(the_table_grows_and_reuses_slots_but_no_handle))
