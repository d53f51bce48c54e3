/* Small and strided pieces go between two memories as one packed copy. The GPUs stand still while
 * it is issued, so a missing wait is a race. $CUDA_DOUBLE_PEERS says whether they are peers. */
#include "tests/gpu/support.h"

#include <stdlib.h>

#define ITEM ((int64_t)sizeof(int64_t))

/* A kernel on each side, if they are no peers. */
static int64_t kernels_between(cleave_runtime *rt, int to, int from) {
    cleave_device_info info = {.size = sizeof info};
    OK(cleave_device_describe(rt, to, &info));
    return info.peers & CLEAVE_ON(from) ? 1 : 2;
}

static bool is_on(cleave_view view, int gpu) {
    cleave_location location;
    OK(cleave_locate(view, &location));
    return location.devices & CLEAVE_ON(gpu);
}

/* 0, 1, 2, ... on the host, and then on each part's home alone. */
static cleave_view make_at_homes(cleave_runtime *rt, cleave_array_spec spec) {
    cleave_view array;
    const cleave_buffer *values;
    spec.dtype = CLEAVE_INT64;
    OK(cleave_array_create(rt, &spec, &array));
    OK(cleave_acquire(array, CLEAVE_OUT, &values));
    for (int64_t i = 0; i < values->count; i++)
        *(int64_t *)cleave_element(values, i) = i;
    cleave_release(values);
    OK(cleave_launch(rt, &CLEAVE_TASK(.kernel = &idle_kernel, CLEAVE_ARGS(cleave_inout(array))),
                     NULL));
    return array;
}

/* Takes the view from that GPU alone. Each element holds its place in the array. */
static void check_on(cleave_view view, int gpu) {
    const cleave_buffer *values;
    cuda_double_resume();
    OK(cleave_submit(cleave_runtime_of(view),
                     &CLEAVE_TASK(.kernel = &idle_kernel, .devices = CLEAVE_ON(gpu),
                                  CLEAVE_ARGS(cleave_inout(view))),
                     NULL));
    OK(cleave_acquire(view, CLEAVE_IN, &values));
    for (int64_t i = 0; i < values->count; i++) {
        int64_t offset = view.offset;
        for (int64_t d = view.ndim - 1, rest = i; d >= 0; rest /= view.shape[d--])
            offset += rest % view.shape[d] * view.strides[d];
        assert_int_equal(*(int64_t *)cleave_element(values, i), offset / ITEM);
    }
    cleave_release(values);
}

static cuda_double_counts fetch_while_paused(cleave_view view, int gpu) {
    cleave_runtime *rt = cleave_runtime_of(view);
    cuda_double_counts before = pause_gpus(rt, CUDA_DOUBLE_COPIES);
    OK(cleave_prefetch(view, gpu, NULL));
    EVENTUALLY(is_on(view, gpu));
    cuda_double_resume();
    OK(cleave_wait(rt));
    return before;
}

static void many_pieces_are_one_copy_from_each_gpu(void **state) {
    cleave_view a = make_at_homes(*state, CLEAVE_ARRAY(CLEAVE_SHAPE(120, 6), .layout.block = 1));
    cleave_view columns = cleave_index(a, ":, 1:4");
    cuda_double_counts before = fetch_while_paused(columns, 0);
    int64_t expected = 1 + (GPUS - 1) * kernels_between(*state, 0, 1);
    assert_int_equal(SINCE(before, copies), expected);
    assert_int_equal(SINCE(before, packed_copies), expected);
    check_on(columns, 0);
}

/* A GPU remembers that it has gathered them, but only until one is written. */
static void pieces_come_again_after_a_write(void **state) {
    cleave_view a = make_at_homes(*state, CLEAVE_ARRAY(CLEAVE_SHAPE(120, 2), .layout.block = 1));
    cleave_view copy = make_filled(*state, 2, 0, 0), row = cleave_at(a, 0, 5);
    fetch_while_paused(a, 0);
    OK(submit_set(row, 7, CLEAVE_ON(1)));
    OK(submit_affine(copy, row, 1, 0, CLEAVE_ON(0)));
    HOLDS(copy, int64_t, 7, 7);
}

static void a_strided_piece_of_any_depth_is_one_kernel(void **state) {
    static const char *const pieces[] = {"..., 1", ":, 1:, 1:, 1:", "1:, 1:, 1:, 1:, 1:"};
    for (int i = 0; i < COUNT_OF(pieces); i++) {
        cleave_view a = make_at_homes(
            *state, CLEAVE_ARRAY(CLEAVE_SHAPE(3, 3, 3, 3, 3), .layout.devices = CLEAVE_ON(2)));
        cleave_view piece = cleave_index(a, pieces[i]);
        cuda_double_counts before = fetch_while_paused(piece, 1);
        assert_int_equal(SINCE(before, copies), kernels_between(*state, 1, 2));
        assert_int_equal(SINCE(before, packed_copies), SINCE(before, copies));
        check_on(piece, 1);
    }
}

static void the_host_gets_one_copy_from_each_gpu(void **state) {
    for (int kind = CLEAVE_HOST_PAGEABLE; kind <= CLEAVE_HOST_MANAGED; kind++) {
        cleave_view a =
            make_at_homes(*state, CLEAVE_ARRAY(CLEAVE_SHAPE(100, 3), .layout.block = 1,
                                               .host_memory = (cleave_host_memory)kind));
        int64_t staged = settled_stats(*state).bytes_staged;
        cuda_double_counts before = cuda_double_count();
        OK(cleave_update_host(a, NULL));
        assert_int_equal(settled_stats(*state).bytes_staged - staged, 300 * ITEM);
        assert_int_equal(SINCE(before, copies), GPUS);
        check_on(a, 3);
    }
}

static void a_large_piece_stays_a_plain_copy(void **state) {
    cleave_view a = make_at_homes(*state, CLEAVE_ARRAY(CLEAVE_SHAPE(2, 32 * KIB)));
    cuda_double_counts before = fetch_while_paused(a, 3);
    assert_int_equal(SINCE(before, copies), 2);
    assert_int_equal(SINCE(before, packed_copies), 0);
}

/* The caller's buffer may come from a pool that no peer may read. So it is packed into pinned
 * memory, which the next pack may use only when this one has been unpacked. */
static void lent_memory_is_read_by_its_own_gpu(void **state) {
    int64_t values[32];
    cleave_share share = {0, 8};
    for (int i = 0; i < COUNT_OF(values); i++)
        values[i] = i;
    cudaSetDevice(0);
    assert_int_equal(cudaMalloc(&share.data, sizeof values), cudaSuccess);
    cudaMemcpy(share.data, values, sizeof values, cudaMemcpyHostToDevice);
    cudaDeviceSynchronize();
    cleave_view a;
    OK(cleave_array_adopt(*state,
                          &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(8, 4),
                                        .layout = {.parts = 1, .shares = &share}),
                          &a));
    cuda_double_counts before = pause_gpus(*state, CUDA_DOUBLE_COPIES);
    for (int gpu = 1; gpu <= 2; gpu++)
        OK(cleave_prefetch(cleave_at(a, 1, gpu), gpu, NULL));
    EVENTUALLY(SINCE(before, packed_copies) == 4);
    for (int gpu = 1; gpu <= 2; gpu++)
        check_on(cleave_at(a, 1, gpu), gpu);
    OK(cleave_array_destroy(a));
    cudaFree(share.data);
}

/* Rows just short of a plain copy's, of which more than a buffer's worth. */
static void a_pack_may_fill_the_buffer_several_times(void **state) {
    cleave_view a =
        make_at_homes(*state, CLEAVE_ARRAY(CLEAVE_SHAPE(18, 31 * KIB), .layout.block = 1,
                                           .layout.devices = CLEAVE_ON(1)));
    cuda_double_counts before = cuda_double_count();
    const cleave_buffer *values;
    OK(cleave_acquire(a, CLEAVE_IN, &values));
    for (int64_t i = 0; i < values->count; i++)
        assert_int_equal(*(int64_t *)cleave_element(values, i), i);
    cleave_release(values);
    assert_int_equal(SINCE(before, packed_copies), 2);
}

SUITE_MAIN(GPU_TEST(many_pieces_are_one_copy_from_each_gpu),
           GPU_TEST(pieces_come_again_after_a_write),
           GPU_TEST(a_strided_piece_of_any_depth_is_one_kernel),
           GPU_TEST(the_host_gets_one_copy_from_each_gpu),
           GPU_TEST(a_large_piece_stays_a_plain_copy), GPU_TEST(lent_memory_is_read_by_its_own_gpu),
           GPU_TEST(a_pack_may_fill_the_buffer_several_times))
