/* How work reaches the GPUs: what the host waits for, what overlaps, and which calls carry it. */
#include "tests/gpu/support.h"

#include <cleave/accumulate.h>
#include <cleave/create.h>
#include <cleave/index.h>
#include <cleave/transfer.h>

#include <semaphore.h>
#include <string.h>

#define CHAIN 1000
#define GATHERED (1 << 18)

static void a_chain_across_gpus_is_issued_without_a_host_wait(void **state) {
    cleave_view x = make_filled(*state, 2, 0, 0);
    int64_t set_aside = settled_stats(*state).host_waits;
    cuda_double_counts before = pause_gpus(*state, CUDA_DOUBLE_EVERYTHING);
    for (int i = 1; i <= CHAIN; i++)
        OK(submit_affine(x, x, 1, 1, CLEAVE_ON(i % GPUS)));
    EVENTUALLY(SINCE(before, launches) == CHAIN);
    assert_int_equal(SINCE(before, finished_launches), 0);
    assert_int_equal(SINCE(before, peer_copies), CHAIN);
    cuda_double_resume();
    assert_int_equal(settled_stats(*state).host_waits, set_aside);
    assert_int_equal(SINCE(before, host_waits), 0);
    HOLDS(x, int64_t, CHAIN, CHAIN);
}

static void a_chain_on_one_gpu_needs_no_events(void **state) {
    cleave_view x = make_filled(*state, 2, 0, 0);
    cuda_double_counts before = pause_gpus(*state, CUDA_DOUBLE_EVERYTHING);
    for (int i = 0; i < 100; i++)
        OK(submit_affine(x, x, 1, 1, CLEAVE_ON(0)));
    EVENTUALLY(SINCE(before, launches) == 100);
    assert_int_equal(SINCE(before, event_waits), 0);
    assert_int_equal(SINCE(before, copies), 0);
}

static bool is_issued(cleave_view view, int device) {
    cleave_location location;
    OK(cleave_locate(view, &location));
    return location.devices == CLEAVE_ON(device) && !location.host;
}

static void check_gathered(cleave_view out, cleave_view index, int64_t offset) {
    const cleave_buffer *values, *positions;
    OK(cleave_acquire(out, CLEAVE_IN, &values));
    OK(cleave_acquire(index, CLEAVE_IN, &positions));
    int64_t wrong = 0;
    for (int64_t i = 0; i < values->count; i++)
        wrong += CLEAVE_AT(int64_t, *values, i) != CLEAVE_AT(int64_t, *positions, i) + offset;
    cleave_release(values);
    cleave_release(positions);
    assert_int_equal(wrong, 0);
}

/* A source this large is not replicated, so the plan is what spares the waits. */
static void a_repeated_gather_is_issued_without_a_host_wait(void **state) {
    restart_with(state, &CLEAVE_CONFIG(.policy = "owner"));
    cleave_view data = make_counting(*state, GATHERED, GPUS), out = {0};
    cleave_view index = make_vector(*state, CLEAVE_INT64, 1000, GPUS, NULL);
    OK(cleave_random_integers(index, 0, GATHERED, 1, NULL));
    OK(cleave_update_device(data, NULL));
    OK(cleave_gather(&out, data, index, 0, NULL));
    check_gathered(out, index, 0);
    assert_in_range(settled_stats(*state).peak_device_bytes, 1, GATHERED * 8 - 1);
    OK(cleave_iota(data, cleave_int(5), cleave_int(1), NULL));

    int64_t set_aside = settled_stats(*state).host_waits;
    cuda_double_counts before = pause_gpus(*state, CUDA_DOUBLE_EVERYTHING);
    OK(cleave_gather(&out, data, index, 0, NULL));
    for (cleave_part part = {0}; cleave_next_part(out, &part);)
        EVENTUALLY(is_issued(part.view, part.device));
    assert_int_equal(SINCE(before, finished_launches), 0);
    cuda_double_resume();
    assert_int_equal(settled_stats(*state).host_waits, set_aside);
    assert_int_equal(SINCE(before, host_waits), 0);
    check_gathered(out, index, 5);
}

static void a_gather_follows_a_rewritten_index(void **state) {
    cleave_view data = make_counting(*state, GATHERED, GPUS), out = {0};
    cleave_view index = make_vector(*state, CLEAVE_INT64, 1000, GPUS, NULL);
    for (uint64_t seed = 1; seed <= 2; seed++) {
        OK(cleave_random_integers(index, 0, GATHERED, seed, NULL));
        OK(cleave_gather(&out, data, index, 0, NULL));
        check_gathered(out, index, 0);
    }
}

static void what_every_gpu_reads_is_one_broadcast(void **state) {
    cleave_view out = make_vector(*state, CLEAVE_INT64, GPUS, GPUS, NULL);
    cuda_double_counts before = pause_gpus(*state, CUDA_DOUBLE_EVERYTHING);
    cleave_view shared = make_filled(*state, 100, 7, 2);
    affine_params twice = {2, 0};
    OK(cleave_launch(*state,
                     &CLEAVE_TASK(.kernel = &affine_kernel, CLEAVE_PARAMS(twice),
                                  CLEAVE_ARGS(cleave_out(out), cleave_shared(cleave_in(shared)))),
                     NULL));
    OK(submit_set(shared, 8, CLEAVE_ON(2)));
    EVENTUALLY(SINCE(before, launches) == GPUS + 2);
    assert_int_equal(SINCE(before, broadcasts), 1);
    assert_int_equal(SINCE(before, groups), 1);
    assert_int_equal(SINCE(before, copies) + SINCE(before, sends), 0);
    cuda_double_resume();
    HOLDS(out, int64_t, 14, 14, 14, 14);
}

static void a_subset_gets_peer_copies(void **state) {
    cleave_view shared = make_filled(*state, 100, 7, 0);
    cuda_double_counts before = pause_gpus(*state, 0);
    OK(cleave_replicate(shared, CLEAVE_ON(1) | CLEAVE_ON(3), NULL));
    OK(cleave_wait(*state));
    assert_int_equal(SINCE(before, peer_copies), 2);
    assert_int_equal(SINCE(before, groups), 0);
}

static void an_all_to_all_is_one_group(void **state) {
    cleave_view spread = make_vector(*state, CLEAVE_INT64, GPUS, GPUS, NULL);
    cleave_arg args[GPUS];
    cuda_double_counts before = pause_gpus(*state, CUDA_DOUBLE_EVERYTHING);
    for (int gpu = 0; gpu < GPUS; gpu++) {
        cleave_view own = cleave_rows(spread, gpu, gpu + 1);
        OK(submit_set(own, gpu, CLEAVE_ON(gpu)));
        args[gpu] = cleave_on((gpu + 1) % GPUS, cleave_in(own));
    }
    OK(cleave_submit(*state, &CLEAVE_TASK(.args = args, .arg_count = GPUS), NULL));
    EVENTUALLY(SINCE(before, sends) == GPUS);
    assert_int_equal(SINCE(before, groups), 1);
    assert_int_equal(SINCE(before, copies), 0);
    cuda_double_resume();
    for (int gpu = 0; gpu < GPUS; gpu++)
        OK(cleave_evict(cleave_rows(spread, gpu, gpu + 1), CLEAVE_ON(gpu), NULL));
    HOLDS(spread, int64_t, 0, 1, 2, 3);
}

/* Part p of 0, 1, ..., 15 adds (2p + 1, 2p + 2), and each GPU has two parts. */
static int64_t all_reduces_with(cleave_runtime *rt,
                                cleave_arg (*accumulate)(cleave_view, cleave_reduction)) {
    cleave_view values = make_counting(rt, 16, 8), total = make_filled(rt, 2, 5, 0);
    affine_params plus_one = {1, 1};
    cuda_double_counts before = pause_gpus(rt, 0);
    OK(cleave_launch(rt,
                     &CLEAVE_TASK(.kernel = &affine_kernel, CLEAVE_PARAMS(plus_one),
                                  CLEAVE_ARGS(accumulate(total, CLEAVE_SUM), cleave_in(values))),
                     NULL));
    HOLDS(total, int64_t, 69, 77);
    OK(cleave_wait(rt));
    return SINCE(before, all_reduces);
}

static void accumulating_in_any_order_is_one_all_reduce(void **state) {
    assert_int_equal(all_reduces_with(*state, cleave_accumulate_any_order), 1);
    /* All totals but one go to be combined, and as many come back. */
    assert_int_equal(settled_stats(*state).bytes_between_devices,
                     sizeof(int64_t[2]) * 2 * (GPUS - 1));
}

static void accumulating_in_order_needs_no_all_reduce(void **state) {
    assert_int_equal(all_reduces_with(*state, cleave_accumulate), 0);
}

static void transfers_finish_while_a_kernel_runs(void **state) {
    cleave_view incoming = make_counting(*state, 100, 1), from_peer = make_filled(*state, 2, 3, 1);
    cleave_view outgoing = make_filled(*state, 2, 5, 0);
    cuda_double_counts before = pause_gpus(*state, CUDA_DOUBLE_KERNELS);
    make_filled(*state, 2, 1, 0);
    EVENTUALLY(SINCE(before, launches) == 1);
    OK(cleave_prefetch(incoming, 0, NULL));
    OK(cleave_prefetch(from_peer, 0, NULL));
    OK(cleave_update_host(outgoing, NULL));
    EVENTUALLY(SINCE(before, finished_copies) == 3);
    HOLDS(outgoing, int64_t, 5, 5);
    assert_int_equal(SINCE(before, finished_launches), 0);
}

static void a_kernel_finishes_while_a_transfer_runs(void **state) {
    cleave_view incoming = make_counting(*state, 100, 1), busy = make_filled(*state, 2, 5, 0);
    cuda_double_counts before = pause_gpus(*state, CUDA_DOUBLE_COPIES);
    OK(submit_affine(incoming, incoming, 1, 1, CLEAVE_ON(0)));
    EVENTUALLY(SINCE(before, launches) == 1);
    OK(submit_affine(busy, busy, 1, 1, CLEAVE_ON(0)));
    EVENTUALLY(SINCE(before, finished_launches) == 1);
    assert_int_equal(SINCE(before, finished_copies), 0);
}

/* Longer than a staging buffer, whole and in strides. */
static void pageable_memory_never_reaches_cuda(void **state) {
    const int64_t count = 9 * MIB / 8 + 3;
    cleave_view x = make_counting(*state, count, 1), last = cleave_rows(x, count - 1, count);
    cuda_double_counts before = pause_gpus(*state, CUDA_DOUBLE_EVERYTHING);
    OK(cleave_prefetch(x, 0, NULL));
    OK(cleave_prefetch(cleave_index(x, "::2"), 1, NULL));
    OK(submit_affine(last, last, 1, 0, CLEAVE_ON(0)));
    EVENTUALLY(SINCE(before, launches) == 1);
    cuda_double_resume();
    OK(cleave_submit(
        *state,
        &CLEAVE_TASK(.kernel = &idle_kernel, .devices = CLEAVE_ON(0), CLEAVE_ARGS(cleave_inout(x))),
        NULL));
    const cleave_buffer *values;
    OK(cleave_acquire(x, CLEAVE_IN, &values));
    int64_t wrong = 0;
    for (int64_t i = 0; i < count; i++)
        wrong += CLEAVE_AT(int64_t, *values, i) != i;
    cleave_release(values);
    assert_int_equal(wrong, 0);
    assert_int_equal(SINCE(before, pageable_copies), 0);
}

static sem_t has_entered, may_return;

static cleave_status linger(const cleave_call *call) {
    (void)call;
    sem_post(&has_entered);
    sem_wait(&may_return);
    return CLEAVE_OK;
}

/* The function might be in cudaMalloc, which would deadlock between two ranks' launches (N10). The
 * tasks that the broadcast is for must not fetch copies of their own meanwhile. */
static void no_collective_starts_during_a_kernel_function(void **state) {
    static const cleave_kernel lingering = CLEAVE_KERNEL(.name = "linger", .cuda = linger);
    cleave_view shared = make_filled(*state, 100, 7, 0);
    cuda_double_counts before = pause_gpus(*state, 0);
    cleave_view out = make_vector(*state, CLEAVE_INT64, GPUS, GPUS, NULL);
    sem_init(&has_entered, 0, 0);
    sem_init(&may_return, 0, 0);
    OK(cleave_submit(*state, &CLEAVE_TASK(.kernel = &lingering, .devices = CLEAVE_ON(1)), NULL));
    sem_wait(&has_entered);
    OK(cleave_launch(*state,
                     &CLEAVE_TASK(.kernel = &idle_kernel,
                                  CLEAVE_ARGS(cleave_out(out), cleave_shared(cleave_in(shared)))),
                     NULL));
    EVENTUALLY(is_everywhere(shared));
    usleep(20000);
    int64_t early = SINCE(before, broadcasts);
    sem_post(&may_return);
    OK(cleave_wait(*state));
    assert_int_equal(early, 0);
    assert_int_equal(SINCE(before, peer_copies), 0);
    assert_int_equal(SINCE(before, broadcasts), 1);
}

static int current_gpu(void) {
    int current = -1;
    cudaGetDevice(&current);
    return current;
}

/* Any one GPU might be the last that Cleave happens to select. */
static void the_callers_current_gpu_stays(void **state) {
    for (int gpu = 0; gpu < GPUS; gpu++) {
        cudaSetDevice(gpu);
        cleave_runtime *rt = restart_with(state, NULL);
        assert_int_equal(current_gpu(), gpu);
        cleave_stream *stream;
        OK(cleave_stream_create(rt, 1, &stream));
        assert_int_equal(current_gpu(), gpu);
        cleave_view x = make_filled(rt, 2, 4, 2);
        HOLDS(x, int64_t, 4, 4);
        OK(cleave_stream_destroy(stream));
        OK(cleave_array_destroy(x));
        assert_int_equal(current_gpu(), gpu);
        restart_with(state, NULL);
        assert_int_equal(current_gpu(), gpu);
    }
    assert_int_equal(cudaGetLastError(), cudaSuccess);
}

static cleave_status check_gpu_and_leave_it(const cleave_call *call) {
    if (current_gpu() != call->device)
        return cleave_fail(CLEAVE_ERR_TASK, "GPU %d is current", current_gpu());
    cudaSetDevice((call->device + 1) % GPUS);
    return CLEAVE_OK;
}

static void a_kernel_function_may_leave_another_gpu_current(void **state) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.cuda = check_gpu_and_leave_it);
    for (int i = 0; i < 20; i++)
        OK(cleave_submit(*state, &CLEAVE_TASK(.kernel = &kernel, .devices = CLEAVE_ON(1)), NULL));
    OK(cleave_wait(*state));
}

static void a_full_pool_is_trimmed_and_tried_again(void **state) {
    cuda_double_fail(CUDA_DOUBLE_FAIL_ALLOCATION, 1, 1);
    HOLDS(make_filled(*state, 2, 4, 0), int64_t, 4, 4);
    assert_int_equal(cuda_double_stop_failing(), 1);
}

static void peer_copies_stand_in_when_nccl_cannot_start(void **state) {
    cleave_view shared = make_filled(*state, 2, 7, 0);
    cuda_double_counts before = pause_gpus(*state, 0);
    cuda_double_fail(CUDA_DOUBLE_FAIL_COMMUNICATOR, 1, 1);
    OK(cleave_replicate(shared, 0, NULL));
    OK(cleave_wait(*state));
    assert_int_equal(cuda_double_stop_failing(), 1);
    assert_int_equal(SINCE(before, peer_copies), GPUS - 1);
    assert_int_equal(SINCE(before, broadcasts), 0);
}

SUITE_MAIN(GPU_TEST(a_chain_across_gpus_is_issued_without_a_host_wait),
           GPU_TEST(a_repeated_gather_is_issued_without_a_host_wait),
           GPU_TEST(a_gather_follows_a_rewritten_index),
           GPU_TEST(a_chain_on_one_gpu_needs_no_events),
           GPU_TEST(what_every_gpu_reads_is_one_broadcast), GPU_TEST(a_subset_gets_peer_copies),
           GPU_TEST(an_all_to_all_is_one_group),
           GPU_TEST(accumulating_in_any_order_is_one_all_reduce),
           GPU_TEST(accumulating_in_order_needs_no_all_reduce),
           GPU_TEST(transfers_finish_while_a_kernel_runs),
           GPU_TEST(a_kernel_finishes_while_a_transfer_runs),
           GPU_TEST(pageable_memory_never_reaches_cuda),
           GPU_TEST(no_collective_starts_during_a_kernel_function),
           GPU_TEST(the_callers_current_gpu_stays),
           GPU_TEST(a_kernel_function_may_leave_another_gpu_current),
           GPU_TEST(a_full_pool_is_trimmed_and_tried_again),
           GPU_TEST(peer_copies_stand_in_when_nccl_cannot_start))
