/* The double's counts and estimates, for programs that are small enough to work out by hand. */
#include "tests/gpu/estimates.h"

#include "tests/double/double.h"
#include "tests/support/harness.h"

#include <math.h>
#include <stdlib.h>

#define COUNT (1 << 16)
#define BYTES (COUNT * sizeof(int64_t))
#define WIDEST_STRIDE 16
#define CALL_SECONDS 4e-6
#define START_SECONDS 1.5e-6

static struct {
    cudaStream_t stream, other;
    int64_t *from, *to;
} gpus[2];
static int64_t *pinned;
static cudaEvent_t event;

static int set_up(void **state) {
    (void)state;
    for (int gpu = 1; gpu >= 0; gpu--) {
        cudaSetDevice(gpu);
        cudaDeviceEnablePeerAccess(1 - gpu, 0);
        cudaStreamCreateWithFlags(&gpus[gpu].stream, cudaStreamNonBlocking);
        cudaStreamCreateWithFlags(&gpus[gpu].other, cudaStreamNonBlocking);
        cudaMalloc((void **)&gpus[gpu].from, WIDEST_STRIDE * BYTES);
        cudaMalloc((void **)&gpus[gpu].to, BYTES);
    }
    cudaEventCreate(&event);
    return cudaMallocHost((void **)&pinned, BYTES);
}

static int tear_down(void **state) {
    (void)state;
    for (int gpu = 0; gpu < 2; gpu++) {
        cudaStreamDestroy(gpus[gpu].stream);
        cudaStreamDestroy(gpus[gpu].other);
        cudaFree(gpus[gpu].from);
        cudaFree(gpus[gpu].to);
    }
    cudaEventDestroy(event);
    return cudaFreeHost(pinned);
}

/* Polls cost nothing, so they leave the figures as they are. */
static void finish(cudaStream_t stream) {
    while (cudaStreamQuery(stream) == cudaErrorNotReady) {
    }
}

static cuda_double_costs finish_and_take_costs(void) {
    for (int gpu = 0; gpu < 2; gpu++) {
        finish(gpus[gpu].stream);
        finish(gpus[gpu].other);
    }
    assert_int_equal(cudaPeekAtLastError(), cudaSuccess);
    return cuda_double_take_costs();
}

static void check_seconds(double actual, double expected) {
    if (fabs(actual / expected - 1) > 0.01)
        fail_msg("%g seconds, and not %g", actual, expected);
}

static void copy_within(int gpu, cudaStream_t stream) {
    cudaSetDevice(gpu);
    launch_strided_copy(stream, gpus[gpu].to, gpus[gpu].from, COUNT, 1);
    cudaSetDevice(0);
}

static double copy_seconds(void) {
    return 2 * BYTES / cuda_double_get_rates().bytes;
}

static cuda_double_costs costs_of_copy(const int64_t *from, int stride) {
    cuda_double_begin_timing();
    launch_strided_copy(gpus[0].stream, gpus[0].to, from, COUNT, stride);
    return finish_and_take_costs();
}

static void a_dense_copy_moves_each_byte_once(void **state) {
    (void)state;
    cuda_double_costs costs = costs_of_copy(gpus[0].from, 1);
    assert_int_equal(costs.launches, 1);
    assert_int_equal(costs.cuda_calls, 2); /* with the look at the last error */
    assert_int_equal(costs.sector_bytes, 2 * BYTES);
    assert_int_equal(costs.peer_bytes, 0);
    assert_int_equal(costs.longest_warp_requests, 1);
    check_seconds(costs.busy_seconds, copy_seconds());
    check_seconds(costs.estimated_seconds, CALL_SECONDS + START_SECONDS + copy_seconds());
}

static void a_stride_wastes_sectors_and_then_scatters_them(void **state) {
    (void)state;
    cuda_double_rates rates = cuda_double_get_rates();
    cuda_double_costs costs = costs_of_copy(gpus[0].from, 4);
    assert_int_equal(costs.sector_bytes, 5 * BYTES);
    check_seconds(costs.busy_seconds, 5 * BYTES / rates.bytes);
    costs = costs_of_copy(gpus[0].from, WIDEST_STRIDE);
    assert_int_equal(costs.sector_bytes, 5 * BYTES);
    check_seconds(costs.busy_seconds, COUNT / rates.scattered_reads + BYTES / rates.bytes);
}

static void a_block_pays_once_for_what_it_reads_again(void **state) {
    (void)state;
    const int64_t blocks = COUNT / 256;
    int64_t reads = (costs_of_copy(gpus[0].from, 0).sector_bytes - (int64_t)BYTES) / 32;
    assert_in_range(reads, blocks, blocks + blocks / 16); /* A store may evict the sector. */
}

static void a_peer_is_read_over_the_link(void **state) {
    (void)state;
    cuda_double_costs costs = costs_of_copy(gpus[1].from, 1);
    assert_int_equal(costs.peer_bytes, BYTES);
    check_seconds(costs.busy_seconds, BYTES / cuda_double_get_rates().peer_bytes);
}

static void dependent_loads_add_up(void **state) {
    (void)state;
    for (int i = 0; i < COUNT; i++)
        pinned[i] = (i + 64) % COUNT;
    cudaMemcpyAsync(gpus[0].to, pinned, BYTES, cudaMemcpyDefault, gpus[0].stream);
    finish(gpus[0].stream);
    cuda_double_begin_timing();
    launch_chase(gpus[0].stream, gpus[0].to, 1000);
    cuda_double_costs costs = finish_and_take_costs();
    assert_int_equal(costs.longest_warp_requests, 1000);
    assert_true(costs.busy_seconds >= 1000 * cuda_double_get_rates().request_seconds);
}

static int64_t instructions_for(int rounds) {
    cuda_double_begin_timing();
    launch_additions(gpus[0].stream, gpus[0].to, rounds);
    return finish_and_take_costs().instructions;
}

/* The loop itself counts, compares and branches. */
static void instructions_are_counted_for_each_thread(void **state) {
    (void)state;
    assert_int_equal(instructions_for(200) - instructions_for(100), 100 * 32 * (10 + 3));
}

static void gpus_overlap_unless_an_event_orders_them(void **state) {
    (void)state;
    for (int ordered = 0; ordered < 2; ordered++) {
        cuda_double_begin_timing();
        copy_within(0, gpus[0].stream);
        cudaEventRecord(event, gpus[0].stream);
        if (ordered)
            cudaStreamWaitEvent(gpus[1].stream, event, 0);
        copy_within(1, gpus[1].stream);
        cuda_double_costs costs = finish_and_take_costs();
        check_seconds(costs.busy_seconds, 2 * copy_seconds());
        assert_int_equal(costs.host_round_trips, 0);
        if (ordered)
            check_seconds(costs.estimated_seconds,
                          CALL_SECONDS + 2 * (START_SECONDS + copy_seconds()));
        else
            assert_true(costs.estimated_seconds < 1.3 * copy_seconds());
    }
}

static void streams_of_one_gpu_share_its_memory(void **state) {
    (void)state;
    cuda_double_begin_timing();
    launch_strided_copy(gpus[0].stream, gpus[0].to, gpus[0].from, COUNT, 1);
    launch_strided_copy(gpus[0].other, gpus[0].from + COUNT, gpus[0].from, COUNT, 1);
    assert_true(finish_and_take_costs().estimated_seconds > 2 * copy_seconds());
}

static void small_launches_wait_for_the_host(void **state) {
    (void)state;
    cuda_double_begin_timing();
    for (int i = 0; i < 100; i++)
        launch_additions(gpus[0].stream, gpus[0].to, 1);
    check_seconds(finish_and_take_costs().estimated_seconds, 100 * CALL_SECONDS);
}

static void waiting_before_a_launch_is_a_round_trip(void **state) {
    (void)state;
    cuda_double_begin_timing();
    for (int i = 0; i < 3; i++) {
        copy_within(0, gpus[0].stream);
        cudaStreamSynchronize(gpus[0].stream);
    }
    cuda_double_costs costs = finish_and_take_costs();
    assert_int_equal(costs.host_round_trips, 2);
    check_seconds(costs.estimated_seconds, 3 * (CALL_SECONDS + START_SECONDS + copy_seconds()));
}

static void only_gpus_that_were_used_have_a_context(void **state) {
    (void)state;
    struct cudaDeviceProp properties;
    cudaGetDeviceProperties(&properties, 2);
    assert_int_equal(cuda_double_count().contexts, 0x3);
    cudaSetDevice(3);
    cudaSetDevice(0);
    assert_int_equal(cuda_double_count().contexts, 0xB);
}

int main(void) {
    setenv("CUDA_DOUBLE_SMS", "1", 1); /* so that small kernels outlast the host's calls */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dense_copy_moves_each_byte_once),
        cmocka_unit_test(a_stride_wastes_sectors_and_then_scatters_them),
        cmocka_unit_test(a_block_pays_once_for_what_it_reads_again),
        cmocka_unit_test(a_peer_is_read_over_the_link),
        cmocka_unit_test(dependent_loads_add_up),
        cmocka_unit_test(instructions_are_counted_for_each_thread),
        cmocka_unit_test(gpus_overlap_unless_an_event_orders_them),
        cmocka_unit_test(streams_of_one_gpu_share_its_memory),
        cmocka_unit_test(small_launches_wait_for_the_host),
        cmocka_unit_test(waiting_before_a_launch_is_a_round_trip),
        cmocka_unit_test(only_gpus_that_were_used_have_a_context),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
