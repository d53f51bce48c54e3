/* One test for each wait that joins two streams. The GPUs stand still while the work is issued, so
 * the double reports a race every time that the wait is missing. scripts/mutate relies on this. */
#include "tests/gpu/support.h"

#include <cleave/copy.h>
#include <cleave/stream.h>
#include <cleave/transfer.h>

#define COUNT 2
#define BYTES (COUNT * sizeof(int64_t))

/* An array in the test's own memory on GPU 0, which the test can also reach by streams. */
typedef struct lent {
    int64_t *memory;
    cleave_view view;
} lent;

static lent adopt(cleave_runtime *rt, int64_t *memory) {
    lent l = {memory};
    cleave_share share = {0, COUNT, memory};
    OK(cleave_array_adopt(rt,
                          &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(COUNT),
                                        .layout = {.parts = 1, .shares = &share}),
                          &l.view));
    return l;
}

static lent lend(cleave_runtime *rt) {
    void *memory;
    cudaSetDevice(0);
    assert_int_equal(cudaMalloc(&memory, BYTES), cudaSuccess);
    cudaMemset(memory, 1, BYTES);
    cudaDeviceSynchronize();
    return adopt(rt, memory);
}

static void take_back(lent l) {
    cuda_double_resume();
    OK(cleave_array_destroy(l.view));
    cudaDeviceSynchronize();
    cudaFree(l.memory);
}

static cleave_stream *make_stream(cleave_runtime *rt) {
    cleave_stream *stream;
    OK(cleave_stream_create(rt, 0, &stream));
    return stream;
}

static void clear_on(cleave_stream *stream, lent l) {
    assert_int_equal(cudaMemsetAsync(l.memory, 0, BYTES, cleave_stream_native(stream)),
                     cudaSuccess);
}

static void add_one(lent l, cleave_stream *stream, cleave_group *group) {
    affine_params params = {1, 1};
    OK(cleave_submit(cleave_runtime_of(l.view),
                     &CLEAVE_TASK(.kernel = &affine_kernel, .devices = CLEAVE_ON(0),
                                  .stream = stream, .group = group, CLEAVE_PARAMS(params),
                                  CLEAVE_ARGS(cleave_out(l.view), cleave_in(l.view))),
                     NULL));
}

static void resume_after(cuda_double_counts before, int launches) {
    EVENTUALLY(SINCE(before, launches) == launches);
    cuda_double_resume();
}

static void a_write_waits_for_copies_and_kernels_that_read(void **state) {
    cleave_view x = make_filled(*state, COUNT, 1, 0);
    cleave_view near = make_filled(*state, COUNT, 0, 0), far = make_filled(*state, COUNT, 0, 1);
    cleave_stream *aside = make_stream(*state);
    cuda_double_counts before = pause_gpus(*state, CUDA_DOUBLE_EVERYTHING);
    affine_params same = {1, 0};
    OK(cleave_submit(*state,
                     &CLEAVE_TASK(.kernel = &affine_kernel, .stream = aside, CLEAVE_PARAMS(same),
                                  CLEAVE_ARGS(cleave_out(near), cleave_in(x))),
                     NULL));
    OK(submit_affine(far, x, 1, 0, CLEAVE_ON(1)));
    OK(submit_set(x, 2, CLEAVE_ON(0)));
    resume_after(before, 3);
    HOLDS(near, int64_t, 1, 1);
    HOLDS(far, int64_t, 1, 1);
}

/* The stale half of an instance is refreshed in place, under a kernel that still reads it. */
static void a_copy_waits_for_readers_of_its_target(void **state) {
    cleave_view x = make_filled(*state, COUNT, 1, 0), seen = make_filled(*state, COUNT, 0, 0);
    OK(cleave_prefetch(x, 1, NULL));
    cuda_double_counts before = pause_gpus(*state, CUDA_DOUBLE_EVERYTHING);
    OK(submit_affine(seen, x, 1, 0, CLEAVE_ON(0)));
    OK(submit_set(cleave_rows(x, 0, 1), 2, CLEAVE_ON(1)));
    OK(submit_affine(x, x, 10, 0, CLEAVE_ON(0)));
    resume_after(before, 3);
    HOLDS(seen, int64_t, 1, 1);
    HOLDS(x, int64_t, 20, 10);
}

static void memory_outlives_its_last_use(void **state) {
    cuda_double_counts before = pause_gpus(*state, CUDA_DOUBLE_EVERYTHING);
    cleave_view x = make_filled(*state, COUNT, 1, 0), y = make_filled(*state, COUNT, 0, 1);
    OK(submit_affine(y, x, 3, 0, CLEAVE_ON(1)));
    OK(submit_set(x, 2, CLEAVE_ON(2)));
    OK(cleave_array_destroy(x));
    resume_after(before, 4);
    HOLDS(y, int64_t, 3, 3);
}

static cleave_status clear_each_argument(const cleave_call *call) {
    for (int i = 0; i < call->arg_count; i++)
        if (cudaSetDevice(i) || cudaMemsetAsync(call->args[i].data, 0, BYTES, call->streams[i]))
            return cleave_fail(CLEAVE_ERR_DEVICE, "cannot clear argument %d", i);
    return CLEAVE_OK;
}

static void a_task_over_two_gpus_ends_on_both(void **state) {
    static const cleave_kernel clear = CLEAVE_KERNEL(.name = "clear", .cuda = clear_each_argument);
    cleave_view a = make_filled(*state, COUNT, 1, 0), b = make_filled(*state, COUNT, 1, 1);
    cuda_double_counts before = pause_gpus(*state, CUDA_DOUBLE_EVERYTHING);
    OK(cleave_submit(*state,
                     &CLEAVE_TASK(.kernel = &clear, CLEAVE_ARGS(cleave_on(0, cleave_out(a)),
                                                                cleave_on(1, cleave_out(b)))),
                     NULL));
    OK(submit_affine(b, b, 1, 5, CLEAVE_ON(1)));
    resume_after(before, 1);
    HOLDS(b, int64_t, 5, 5);
}

/* The second GPU has one fence to wait for, or it has two and follows the first GPU instead. */
static void a_task_over_two_gpus_starts_on_both(void **state) {
    static const cleave_kernel clear = CLEAVE_KERNEL(.name = "clear", .cuda = clear_each_argument);
    for (int busy_gpus = 1; busy_gpus <= 2; busy_gpus++) {
        cleave_view a = make_filled(*state, COUNT, 1, 0), b = make_filled(*state, COUNT, 1, 1);
        cleave_stream *aside;
        OK(cleave_stream_create(*state, 1, &aside));
        cuda_double_counts before = pause_gpus(*state, CUDA_DOUBLE_EVERYTHING);
        affine_params same = {1, 0};
        OK(cleave_submit(*state,
                         &CLEAVE_TASK(.kernel = &affine_kernel, .stream = aside,
                                      CLEAVE_PARAMS(same),
                                      CLEAVE_ARGS(cleave_out(b), cleave_in(b))),
                         NULL));
        if (busy_gpus == 2)
            OK(submit_set(a, 2, CLEAVE_ON(0)));
        OK(cleave_submit(*state,
                         &CLEAVE_TASK(.kernel = &clear, CLEAVE_ARGS(cleave_on(0, cleave_out(a)),
                                                                    cleave_on(1, cleave_out(b)))),
                         NULL));
        OK(submit_affine(b, b, 1, 5, CLEAVE_ON(1)));
        resume_after(before, busy_gpus + 1);
        HOLDS(b, int64_t, 5, 5);
    }
}

/* Once enough of them are in flight, an array gets the memory of one that a copy still reads. */
static void memory_is_taken_over_behind_its_last_use(void **state) {
    enum {
        ARRAYS = 24
    };
    cleave_view seen = make_filled(*state, (int64_t)ARRAYS * COUNT, 0, 1);
    cuda_double_counts before = pause_gpus(*state, CUDA_DOUBLE_EVERYTHING);
    for (int64_t i = 0; i < ARRAYS; i++) {
        cleave_view x = make_filled(*state, COUNT, i, 0);
        OK(submit_affine(cleave_rows(seen, i * COUNT, (i + 1) * COUNT), x, 1, 0, CLEAVE_ON(1)));
        OK(submit_set(x, -1, CLEAVE_ON(2)));
        OK(cleave_array_destroy(x));
        EVENTUALLY(SINCE(before, launches) == 3 * (i + 1));
    }
    assert_in_range(bytes_held(*state), 1, (int64_t)BYTES * (4 * ARRAYS - 1));
    cuda_double_resume();
    HOLDS(cleave_index(seen, "::16"), int64_t, 0, 8, 16);
}

/* Two arrays over the same memory, so that only the future can order the tasks. */
static void a_task_waits_for_the_futures_that_it_names(void **state) {
    lent l = lend(*state), alias = adopt(*state, l.memory);
    cleave_stream *aside = make_stream(*state);
    cuda_double_counts before = pause_gpus(*state, CUDA_DOUBLE_EVERYTHING);
    cleave_future *filled;
    cleave_group *later;
    OK(cleave_fill(l.view, NULL, 0, &CLEAVE_OPTIONS(.done = &filled)));
    OK(cleave_group_begin(*state, &CLEAVE_OPTIONS(CLEAVE_AFTER(filled)), &later));
    add_one(alias, aside, later);
    OK(cleave_group_end(later, CLEAVE_OK));
    cleave_future_release(filled);
    resume_after(before, 2);
    HOLDS(alias.view, int64_t, 1, 1);
    OK(cleave_array_destroy(alias.view));
    take_back(l);
}

static void a_flushed_stream_follows_its_operations(void **state) {
    lent l = lend(*state);
    cleave_stream *stream = make_stream(*state);
    cleave_group *group;
    pause_gpus(*state, CUDA_DOUBLE_EVERYTHING);
    OK(cleave_group_begin(*state, &CLEAVE_OPTIONS(.stream = stream), &group));
    add_one(l, make_stream(*state), group);
    OK(cleave_group_end(group, CLEAVE_OK));
    OK(cleave_stream_flush(stream));
    clear_on(stream, l);
    cuda_double_resume();
    OK(cleave_stream_wait(stream));
    HOLDS(l.view, int64_t, 0, 0);
    take_back(l);
}

static void a_stream_waits_for_the_callers_event(void **state) {
    lent l = lend(*state);
    cleave_stream *producer = make_stream(*state), *consumer = make_stream(*state);
    cudaEvent_t produced;
    cudaEventCreate(&produced);
    cuda_double_counts before = pause_gpus(*state, CUDA_DOUBLE_EVERYTHING);
    clear_on(producer, l);
    OK(cleave_stream_record_event(producer, produced));
    OK(cleave_stream_wait_event(consumer, produced));
    cudaEventDestroy(produced);
    add_one(l, consumer, NULL);
    resume_after(before, 1);
    HOLDS(l.view, int64_t, 1, 1);
    take_back(l);
}

static void nested_groups_follow_the_callers_work_on_both_streams(void **state) {
    cleave_stream *streams[] = {make_stream(*state), make_stream(*state)};
    lent arrays[] = {lend(*state), lend(*state)};
    cleave_group *groups[2] = {NULL};
    cuda_double_counts before = pause_gpus(*state, CUDA_DOUBLE_EVERYTHING);
    for (int i = 0; i < 2; i++) {
        clear_on(streams[i], arrays[i]);
        OK(cleave_group_begin(*state, &CLEAVE_OPTIONS(.stream = streams[i], .group = groups[0]),
                              &groups[i]));
    }
    for (int i = 0; i < 2; i++)
        add_one(arrays[i], make_stream(*state), groups[1]);
    OK(cleave_group_end(groups[1], CLEAVE_OK));
    OK(cleave_group_end(groups[0], CLEAVE_OK));
    resume_after(before, 2);
    for (int i = 0; i < 2; i++) {
        HOLDS(arrays[i].view, int64_t, 1, 1);
        take_back(arrays[i]);
    }
}

/* Every other chunk goes by a second stream. */
static void a_kernel_waits_for_all_of_a_long_upload(void **state) {
    const int64_t count = 5 * MIB / 8;
    cleave_view x = make_counting(*state, count, 1), last = cleave_rows(x, count - 1, count);
    cuda_double_counts before = pause_gpus(*state, CUDA_DOUBLE_EVERYTHING);
    OK(cleave_prefetch(x, 0, NULL));
    OK(submit_affine(last, last, 1, 1, CLEAVE_ON(0)));
    resume_after(before, 1);
    HOLDS(last, int64_t, count);
}

static void a_broadcast_waits_for_every_ranks_own_work(void **state) {
    cleave_view x = make_filled(*state, COUNT, 1, 0), seen = make_filled(*state, COUNT, 0, 3);
    cleave_view first = cleave_rows(x, 0, 1);
    OK(cleave_replicate(x, 0, NULL));
    cuda_double_counts before = pause_gpus(*state, CUDA_DOUBLE_EVERYTHING);
    OK(submit_affine(seen, x, 1, 0, CLEAVE_ON(3)));
    OK(submit_set(first, 2, CLEAVE_ON(1)));
    OK(cleave_replicate(x, 0, NULL));
    OK(submit_affine(x, x, 10, 0, CLEAVE_ON(1)));
    resume_after(before, 3);
    assert_int_equal(SINCE(before, broadcasts), 1);
    HOLDS(seen, int64_t, 1, 1);
    HOLDS(x, int64_t, 20, 10);
}

SUITE_MAIN(GPU_TEST(a_write_waits_for_copies_and_kernels_that_read),
           GPU_TEST(a_copy_waits_for_readers_of_its_target), GPU_TEST(memory_outlives_its_last_use),
           GPU_TEST(a_task_over_two_gpus_ends_on_both),
           GPU_TEST(a_task_over_two_gpus_starts_on_both),
           GPU_TEST(memory_is_taken_over_behind_its_last_use),
           GPU_TEST(a_task_waits_for_the_futures_that_it_names),
           GPU_TEST(a_flushed_stream_follows_its_operations),
           GPU_TEST(a_stream_waits_for_the_callers_event),
           GPU_TEST(nested_groups_follow_the_callers_work_on_both_streams),
           GPU_TEST(a_kernel_waits_for_all_of_a_long_upload),
           GPU_TEST(a_broadcast_waits_for_every_ranks_own_work))
