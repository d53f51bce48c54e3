/* Scenarios for tasks, transfers, streams and memory. */
#include "tests/gpu/scenario.h"

#include <cleave/copy.h>
#include <cleave/stream.h>
#include <cleave/transfer.h>

static cleave_devices nth_device(const cleave_runtime *rt, int n) {
    return CLEAVE_ON(n % cleave_device_count(rt));
}

SCENARIO(chain_across_devices, 0) {
    cleave_view x;
    CLEAVE_TRY(try_counting(rt, 4, &x));
    for (int i = 0; i < 3; i++)
        CLEAVE_TRY(submit_affine(x, x, 2, 1, nth_device(rt, i)));
    TRY_HOLDS(x, int64_t, 7, 15, 23, 31);
    return cleave_array_destroy(x);
}

SCENARIO(launch_with_a_broadcast, 0) {
    cleave_view shared, out;
    affine_params params = {1, 1};
    CLEAVE_TRY(try_counting(rt, 4, &out));
    CLEAVE_TRY(try_counting(rt, 1, &shared));
    CLEAVE_TRY(submit_set(shared, 10, nth_device(rt, 1)));
    CLEAVE_TRY(cleave_launch(rt,
                             &CLEAVE_TASK(.kernel = &affine_kernel, CLEAVE_PARAMS(params),
                                          CLEAVE_ARGS(cleave_out(out), cleave_in(out),
                                                      cleave_shared(cleave_in(shared)))),
                             NULL));
    TRY_HOLDS(out, int64_t, 11, 12, 13, 14);
    return CLEAVE_OK;
}

SCENARIO(a_grid_on_a_range_of_devices, 0) {
    const cleave_device_range all = {0, cleave_device_count(rt)};
    cleave_view x = CLEAVE_NEW(rt, CLEAVE_INT64, CLEAVE_SHAPE(9), .device_range = all,
                               .layout.parts = CLEAVE_PER_WORKER);
    cleave_view inner = cleave_new_like(cleave_rows(x, 1, 8), NULL);
    CLEAVE_TRY(cleave_view_check(inner));
    CLEAVE_TRY(submit_set(inner, 5, nth_device(rt, 0)));
    CLEAVE_TRY(cleave_replicate_on_range(inner, all, NULL));
    TRY_HOLDS(inner, int64_t, 5, 5, 5, 5, 5, 5, 5);
    return CLEAVE_OK;
}

SCENARIO(all_to_all, 0) {
    cleave_view x;
    cleave_arg args[SCENARIO_PARTS];
    CLEAVE_TRY(try_counting(rt, SCENARIO_PARTS, &x));
    for (int i = 0; i < SCENARIO_PARTS; i++) {
        cleave_view own = cleave_rows(x, i, i + 1);
        CLEAVE_TRY(submit_set(own, 10 + i, nth_device(rt, i)));
        args[i] = cleave_on((i + 1) % cleave_device_count(rt), cleave_inout(own));
    }
    CLEAVE_TRY(cleave_submit(
        rt, &CLEAVE_TASK(.kernel = &idle_kernel, .args = args, .arg_count = SCENARIO_PARTS), NULL));
    TRY_HOLDS(x, int64_t, 10, 11, 12, 13);
    return CLEAVE_OK;
}

SCENARIO(packed_pieces, 0) {
    cleave_view x;
    CLEAVE_TRY(try_counting(rt, 8, &x));
    CLEAVE_TRY(submit_affine(x, x, 2, 0, nth_device(rt, 0)));
    cleave_view odd = cleave_index(x, "1::2");
    CLEAVE_TRY(submit_affine(odd, odd, 1, 1, nth_device(rt, 1)));
    TRY_HOLDS(x, int64_t, 0, 3, 4, 7, 8, 11, 12, 15);
    return CLEAVE_OK;
}

SCENARIO(eviction, 64) {
    cleave_view x;
    CLEAVE_TRY(try_counting(rt, 24, &x));
    for (int64_t at = 0; at < 24; at += 6) {
        cleave_view piece = cleave_rows(x, at, at + 6);
        CLEAVE_TRY(submit_affine(piece, piece, -1, 0, nth_device(rt, 0)));
    }
    CLEAVE_TRY(cleave_evict(x, 0, NULL));
    TRY_HOLDS(cleave_index(x, "1::6"), int64_t, -1, -7, -13, -19);
    return CLEAVE_OK;
}

SCENARIO(overlapping_strided_assignment, 0) {
    cleave_view x;
    CLEAVE_TRY(try_counting(rt, 8, &x));
    CLEAVE_TRY(cleave_update_device(x, NULL));
    CLEAVE_TRY(cleave_assign(cleave_index(x, "::2"), cleave_index(x, ":3:-1"), NULL));
    CLEAVE_TRY(cleave_fill(cleave_index(x, "1:6:4"), NULL, 0, NULL));
    TRY_HOLDS(x, int64_t, 7, 0, 6, 3, 5, 0, 4, 7);
    return CLEAVE_OK;
}

static cleave_status submit_child(const cleave_call *call) {
    cleave_view x = *(const cleave_view *)call->params;
    return submit_affine(x, x, 3, 0, 0);
}

static const cleave_kernel parent_kernel =
    CLEAVE_KERNEL(.name = "parent", .cpu = submit_child, .cuda = submit_child);

SCENARIO(children_futures_and_streams, 0) {
    cleave_view x;
    cleave_stream *stream;
    cleave_future *parent;
    int64_t result;
    CLEAVE_TRY(try_counting(rt, 2, &x));
    CLEAVE_TRY(cleave_stream_create(rt, 0, &stream));
    CLEAVE_TRY(cleave_submit(
        rt,
        &CLEAVE_TASK(.kernel = &parent_kernel, .result_size = sizeof result, CLEAVE_PARAMS(x),
                     CLEAVE_ARGS(cleave_for_children(cleave_inout(x)), cleave_scratch(64))),
        &parent));
    cleave_status status = cleave_fill(cleave_rows(x, 0, 1), &(int64_t){9}, sizeof(int64_t),
                                       &CLEAVE_OPTIONS(.stream = stream, CLEAVE_AFTER(parent)));
    if (status == CLEAVE_OK)
        status = cleave_future_get(parent, &result, sizeof result);
    cleave_future_release(parent);
    CLEAVE_TRY(status);
    CLEAVE_TRY(cleave_stream_flush(stream));
    CLEAVE_TRY(cleave_stream_destroy(stream));
    TRY_HOLDS(x, int64_t, 9, 3);
    return CLEAVE_OK;
}

SCENARIO(bound_records_and_pinned_memory, 0) {
    typedef struct pair {
        int64_t key, value;
    } pair;
    static pair pairs[2];
    pairs[0] = (pair){1, 2};
    pairs[1] = (pair){3, 4};
    const cleave_member members[] = {CLEAVE_MEMBER(pair, key, CLEAVE_INT64),
                                     CLEAVE_MEMBER(pair, value, CLEAVE_INT64)};
    const cleave_dtype *dtype;
    cleave_view bound, pinned;
    CLEAVE_TRY(cleave_dtype_record(members, COUNT_OF(members), sizeof(pair), &dtype));
    cleave_status status = cleave_array_bind(
        rt, &CLEAVE_ARRAY(.name = "pairs", .dtype = dtype, CLEAVE_SHAPE(2)), pairs, &bound);
    cleave_dtype_release(dtype);
    CLEAVE_TRY(status);
    CLEAVE_TRY(cleave_array_create(
        rt,
        &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(2), .host_memory = CLEAVE_HOST_PINNED),
        &pinned));
    CLEAVE_TRY(cleave_write(pinned, (int64_t[]){5, 6}, 2 * sizeof(int64_t)));
    CLEAVE_TRY(submit_affine(cleave_field(bound, "value"), pinned, 10, 0, nth_device(rt, 1)));
    CLEAVE_TRY(cleave_array_destroy(bound));
    assert_memory_equal(pairs, ((pair[]){{1, 50}, {3, 60}}), sizeof pairs);
    return CLEAVE_OK;
}

SCENARIO(a_slab_is_reclaimed_and_acquired, 0) {
    static int64_t values[2];
    values[0] = 1;
    values[1] = 2;
    cleave_view slab;
    const cleave_buffer *held;
    CLEAVE_TRY(
        cleave_slab_bind(rt, &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(2)), values, &slab));
    cleave_view first = cleave_rows(slab, 0, 1), second = cleave_rows(slab, 1, 2);
    CLEAVE_TRY(submit_affine(second, first, 10, 0, nth_device(rt, 1)));
    CLEAVE_TRY(cleave_slab_reclaim(slab));
    values[0] = values[1] + 1;
    CLEAVE_TRY(submit_affine(second, first, 10, 0, nth_device(rt, 1)));
    CLEAVE_TRY(cleave_slab_acquire(slab, CLEAVE_IN, &held));
    int64_t seen = values[1];
    cleave_release(held);
    assert_int_equal(seen, 110);
    return cleave_array_destroy(slab);
}

SCENARIO(grids_in_a_scope, 0) {
    CLEAVE_SCOPE();
    cleave_view offsets, corner = {0};
    CLEAVE_TRY(try_counting(rt, 3, &offsets));
    cleave_view x = CLEAVE_NEW(rt, CLEAVE_INT64, CLEAVE_SHAPE(2, 3), .padding = 1,
                               .layout = {CLEAVE_GRID(2, 2), .balance = &offsets});
    cleave_view y = cleave_new_like(x, NULL);
    CLEAVE_TRY(CLEAVE_FILL(x, 7, NULL));
    CLEAVE_TRY(cleave_assign(y, x, NULL));
    CLEAVE_TRY(cleave_copy(&corner, cleave_index(y, ":, 1:"), NULL));
    TRY_HOLDS(corner, int64_t, 7, 7, 7, 7);
    return CLEAVE_OK;
}
