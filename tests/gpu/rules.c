/* The double catches what it claims to. Each program runs in a process of its own, once as it
 * should be written and once with a single mistake. Only the second may be reported. */
#include "tests/gpu/rules.h"

#include "scheduler/graph/runtime.h"
#include "tests/double/double.h"
#include "tests/support/harness.h"

#include <nccl.h>

#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define BYTES 1024
#define RANKS 2

/* Set up for every program: two streams on GPU 0, and a stream and memory on each of two GPUs. */
static cudaStream_t streams[RANKS], other;
static char *memory[RANKS], *pinned;
static cudaEvent_t event;
static ncclComm_t comms[RANKS];

static void set_up(void) {
    for (int gpu = RANKS - 1; gpu >= 0; gpu--) {
        cudaSetDevice(gpu);
        cudaStreamCreateWithFlags(&streams[gpu], cudaStreamNonBlocking);
        cudaMalloc((void **)&memory[gpu], BYTES);
    }
    cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
    cudaEventCreate(&event);
    cudaMallocHost((void **)&pinned, BYTES);
    ncclCommInitAll(comms, RANKS, NULL);
}

static void do_nothing(void *unused) {
    (void)unused;
}

static void touch(cudaStream_t stream, cuda_double_range range) {
    cuda_double_enqueue(stream, "touch", &range, 1, do_nothing, NULL, 0);
}

static void reads(cudaStream_t stream, const char *data) {
    touch(stream, (cuda_double_range){data, BYTES, false});
}

static void writes(cudaStream_t stream, const char *data) {
    touch(stream, (cuda_double_range){data, BYTES, true});
}

static void order(cudaStream_t earlier, cudaStream_t later) {
    cudaEventRecord(event, earlier);
    cudaStreamWaitEvent(later, event, 0);
}

static char *pool_memory(cudaStream_t stream) {
    void *data;
    cudaMallocAsync(&data, BYTES, stream);
    return data;
}

static void read_after_write(bool wrong) {
    writes(streams[0], memory[0]);
    if (!wrong)
        order(streams[0], other);
    reads(other, memory[0]);
}

static void write_after_read(bool wrong) {
    reads(streams[0], memory[0]);
    touch(other, (cuda_double_range){memory[0], BYTES, wrong});
}

static void finishing_unseen_orders_nothing(bool wrong) {
    writes(streams[0], memory[0]);
    while (cuda_double_count().finished_launches == 0)
        usleep(100);
    if (!wrong)
        cudaStreamQuery(streams[0]);
    writes(other, memory[0]);
}

static sem_t was_called;

static void CUDART_CB signal_host(void *tells) {
    if (*(bool *)tells)
        cuda_double_tell_host();
    sem_post(&was_called);
}

static void a_host_function_orders_only_if_it_tells(bool wrong) {
    bool tells = !wrong;
    sem_init(&was_called, 0, 0);
    writes(streams[0], memory[0]);
    cudaLaunchHostFunc(streams[0], signal_host, &tells);
    sem_wait(&was_called);
    writes(other, memory[0]);
}

static void interleaved_rows(bool wrong) {
    touch(streams[0], (cuda_double_range){memory[0], 8, true, 32, 16});
    touch(other, (cuda_double_range){memory[0] + 8, wrong ? 9 : 8, true, 32, 16});
}

static void copies_share_pinned_memory(bool wrong) {
    cudaMemcpyAsync(pinned, memory[0], 8, cudaMemcpyDefault, streams[0]);
    cudaMemcpyAsync(memory[0] + 8, pinned + (wrong ? 7 : 8), 8, cudaMemcpyDefault, other);
}

static void wait_binds_to_the_earlier_record(bool wrong) {
    cudaEventRecord(event, streams[0]);
    writes(streams[0], memory[0]);
    if (wrong)
        cudaStreamWaitEvent(other, event, 0);
    cudaEventRecord(event, streams[0]);
    if (!wrong)
        cudaStreamWaitEvent(other, event, 0);
    reads(other, memory[0]);
}

static void legacy_stream_orders_only_blocking_ones(bool wrong) {
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, wrong ? cudaStreamNonBlocking : cudaStreamDefault);
    cudaMemcpy(memory[0], (char[BYTES]){0}, BYTES, cudaMemcpyHostToDevice);
    reads(stream, memory[0]);
}

static void launch_on_another_gpu(bool wrong) {
    cudaSetDevice(wrong ? 0 : 1);
    writes(streams[1], memory[1]);
}

static void record_on_another_gpu(bool wrong) {
    cudaEventRecord(event, streams[wrong]);
}

static void wait_before_record(bool wrong) {
    if (!wrong)
        cudaEventRecord(event, streams[0]);
    cudaStreamWaitEvent(other, event, 0);
}

static void destroyed_stream(bool wrong) {
    cudaStreamDestroy(other);
    writes(wrong ? other : streams[0], memory[0]);
}

static void free_during_copy(bool wrong) {
    cudaMemcpyAsync(memory[0], pinned, BYTES, cudaMemcpyDefault, other);
    cudaStreamSynchronize(wrong ? streams[0] : other);
    cudaFreeHost(pinned);
}

static void overlapping_copy(bool wrong) {
    cudaMemcpyAsync(memory[0], memory[0] + 8, wrong ? 9 : 8, cudaMemcpyDefault, other);
}

static void contradicting_direction(bool wrong) {
    cudaMemcpyAsync(memory[0], pinned, 8, wrong ? cudaMemcpyDeviceToHost : cudaMemcpyHostToDevice,
                    other);
}

static void copy_past_the_end(bool wrong) {
    cudaMemcpyAsync(memory[0] + wrong, pinned, BYTES, cudaMemcpyDefault, other);
}

static void pageable_memory_in_a_kernel(bool wrong) {
    static char pageable[BYTES];
    if (!wrong)
        cudaHostRegister(pageable, BYTES, 0);
    reads(other, pageable);
}

static void pitch_below_width(bool wrong) {
    cudaMemcpy2DAsync(memory[0], 16, pinned, wrong ? 7 : 8, 8, 4, cudaMemcpyDefault, other);
}

static void peer_access_has_a_direction(bool wrong) {
    cudaSetDevice(wrong);
    cudaDeviceEnablePeerAccess(!wrong, 0);
    cudaSetDevice(0);
    reads(other, memory[1]);
}

static void pools_ignore_peer_access(bool wrong) {
    cudaDeviceEnablePeerAccess(1, 0);
    char *pooled = pool_memory(streams[1]);
    cudaStreamSynchronize(streams[1]);
    reads(other, wrong ? pooled : memory[1]);
}

static void plain_copy_across_pools(bool wrong) {
    char *pooled = pool_memory(streams[1]);
    cudaStreamSynchronize(streams[1]);
    if (wrong)
        cudaMemcpyAsync(memory[0], pooled, BYTES, cudaMemcpyDefault, other);
    else
        cudaMemcpyPeerAsync(memory[0], 0, pooled, 1, BYTES, other);
}

static void use_before_allocation(bool wrong) {
    writes(wrong ? other : streams[0], pool_memory(streams[0]));
}

static void free_before_use(bool wrong) {
    char *pooled = pool_memory(streams[0]);
    order(streams[0], other);
    reads(other, pooled);
    cudaFreeAsync(pooled, wrong ? streams[0] : other);
}

static void use_after_free(bool wrong) {
    char *pooled = pool_memory(other);
    cudaFreeAsync(pooled, other);
    char *fresh = pool_memory(other);
    reads(other, wrong ? pooled : fresh);
}

static void plain_free_of_pool_memory(bool wrong) {
    char *pooled = pool_memory(other);
    if (!wrong)
        cudaStreamSynchronize(other);
    cudaFree(pooled);
}

static void call_cuda(void *unused) {
    (void)unused;
    cudaSetDevice(0);
}

static void cuda_in_a_host_function(bool wrong) {
    cudaLaunchHostFunc(other, wrong ? call_cuda : do_nothing, NULL);
    cudaStreamSynchronize(other);
}

static void host_reads_device_memory(bool wrong) {
    writes(other, memory[0]);
    cudaStreamSynchronize(other);
    (void)*(volatile char *)(wrong ? memory[0] : pinned);
}

static void forgotten_release(bool wrong) {
    cuda_double_hold(other);
    if (!wrong)
        cuda_double_release(other);
    cudaStreamSynchronize(other);
}

static void broadcast(int rank, size_t bytes) {
    ncclBroadcast(memory[rank], memory[rank], bytes, ncclUint8, 0, comms[rank], streams[rank]);
}

static void unequal_counts(bool wrong) {
    ncclGroupStart();
    broadcast(0, BYTES);
    broadcast(1, BYTES - wrong);
    ncclGroupEnd();
}

static void ranks_without_a_group(bool wrong) {
    if (!wrong)
        ncclGroupStart();
    broadcast(0, BYTES);
    broadcast(1, BYTES);
    if (!wrong)
        ncclGroupEnd();
}

static void record_inside_a_group(bool wrong) {
    ncclGroupStart();
    broadcast(0, BYTES);
    broadcast(1, BYTES);
    cudaEventRecord(event, wrong ? streams[0] : other);
    ncclGroupEnd();
}

static void buffer_on_another_gpu(bool wrong) {
    ncclGroupStart();
    broadcast(0, BYTES);
    ncclBroadcast(NULL, wrong ? pool_memory(other) : memory[1], BYTES, ncclUint8, 0, comms[1],
                  streams[1]);
    ncclGroupEnd();
}

static void broadcast_alone(int rank) {
    ncclGroupStart();
    broadcast(rank, BYTES);
    ncclGroupEnd();
}

static void rank_waits_behind_its_peer(bool wrong) {
    broadcast_alone(0);
    order(wrong ? streams[0] : other, streams[1]);
    broadcast_alone(1);
    cudaStreamSynchronize(streams[1]);
}

static void broadcast_is_no_barrier(bool wrong) {
    ranks_without_a_group(false);
    cudaStreamSynchronize(streams[!wrong]);
    cudaMemcpyAsync(pinned, memory[1], BYTES, cudaMemcpyDefault, other);
}

static void allocation_between_ranks(bool wrong) {
    broadcast_alone(0);
    if (!wrong)
        broadcast_alone(1);
    cudaMalloc(&(void *){NULL}, BYTES);
}

static void unequal_send_and_receive(bool wrong) {
    ncclGroupStart();
    ncclSend(memory[0], BYTES, ncclUint8, 1, comms[0], streams[0]);
    ncclRecv(memory[1], BYTES - wrong, ncclUint8, 0, comms[1], streams[1]);
    ncclGroupEnd();
}

static void destroyed_communicator(bool wrong) {
    ncclCommDestroy(comms[0]);
    ncclCommDestroy(comms[!wrong]);
}

static void run_task(cleave_kernel_function cuda, cleave_arg (*mode)(cleave_view), int64_t offset) {
    cleave_kernel kernel = CLEAVE_KERNEL(.name = "culprit", .cuda = cuda);
    cleave_runtime *rt;
    OK(cleave_runtime_create(NULL, &rt));
    cleave_view bytes = make_vector(rt, CLEAVE_UINT8, 1000, 1, (char[1000]){0});
    OK(cleave_submit(
        rt, &CLEAVE_TASK(.kernel = &kernel, CLEAVE_ARGS(mode(bytes)), CLEAVE_PARAMS(offset)),
        NULL));
    OK(cleave_runtime_destroy(rt));
}

static void kernel_writes_its_input(bool wrong) {
    run_task(store_past_argument, wrong ? cleave_in : cleave_inout, 0);
}

static void kernel_writes_one_past_the_end(bool wrong) {
    run_task(store_past_argument, cleave_inout, 999 + wrong);
}

static void kernel_writes_far_away(bool wrong) {
    run_task(store_past_argument, cleave_inout, wrong ? 2000 : 0);
}

static void kernel_deadlocks(bool wrong) {
    run_task(wrong ? wait_at_different_barriers : store_past_argument, cleave_inout, 0);
}

static void kernel_is_misaligned(bool wrong) {
    run_task(store_word, cleave_inout, 4 + wrong);
}

static void kernel_leaves_its_shared_memory(bool wrong) {
    run_task(store_in_shared_memory, cleave_inout, 63 + wrong);
}

static void kernel_polls_for_ever(bool wrong) {
    run_task(wrong ? wait_for_a_change : store_word, cleave_inout, 0);
}

static void run_on_two_gpus(cleave_kernel_function cuda, int64_t offset) {
    cleave_kernel kernel = CLEAVE_KERNEL(.name = "culprit", .cuda = cuda);
    cleave_runtime *rt;
    OK(cleave_runtime_create(NULL, &rt));
    cleave_arg first = cleave_out(make_vector(rt, CLEAVE_UINT8, 8, 1, NULL));
    cleave_arg second = cleave_out(make_vector(rt, CLEAVE_UINT8, 8, 1, NULL));
    OK(cleave_submit(rt,
                     &CLEAVE_TASK(.kernel = &kernel, .devices = CLEAVE_ON(0),
                                  CLEAVE_ARGS(cleave_on(0, first), cleave_on(1, second)),
                                  CLEAVE_PARAMS(offset)),
                     NULL));
    OK(cleave_runtime_destroy(rt));
}

static void peers_store_to_one_byte(bool wrong) {
    run_on_two_gpus(store_from_both_gpus, !wrong);
}

static void a_peer_stores_into_a_fill(bool wrong) {
    run_on_two_gpus(store_beside_a_fill, !wrong);
}

static void call_under_the_lock(bool wrong) {
    cleave_runtime *rt;
    OK(cleave_runtime_create(NULL, &rt));
    runtime_lock(rt);
    if (!wrong)
        runtime_unlock(rt);
    cudaStreamQuery(other);
}

static void leak(bool wrong) {
    for (int gpu = 0; gpu < RANKS; gpu++) {
        ncclCommDestroy(comms[gpu]);
        cudaStreamDestroy(streams[gpu]);
        cudaFree(memory[gpu]);
    }
    cudaStreamDestroy(other);
    cudaFreeHost(pinned);
    if (!wrong)
        cudaEventDestroy(event);
    exit(0);
}

/* Not a rule, but what makes a missing wait give wrong values. The mistake is to look too soon. */
static void work_is_deferred_and_memory_is_garbage(bool wrong) {
    static const char zeros[BYTES];
    memset(pinned, 0, BYTES);
    cuda_double_hold(other);
    cudaMemcpyAsync(pinned, memory[0], BYTES, cudaMemcpyDefault, other);
    if (!wrong) {
        cuda_double_release(other);
        cudaStreamSynchronize(other);
    }
    if (memcmp(pinned, zeros, BYTES) == 0) {
        fputs("nothing arrived", stderr);
        _exit(CUDA_DOUBLE_VIOLATION);
    }
}

typedef struct rule {
    const char *name;
    void (*program)(bool wrong);
    const char *report;
} rule;

#define RULE(program, report)                                                                      \
    { #program, program, report }

static rule rules[] = {
    RULE(read_after_write, "race: touch on GPU 0 reads bytes that touch writes"),
    RULE(write_after_read, "race: touch on GPU 0 writes bytes that touch reads"),
    RULE(finishing_unseen_orders_nothing, "race:"),
    RULE(a_host_function_orders_only_if_it_tells, "race:"),
    RULE(interleaved_rows, "race:"),
    RULE(copies_share_pinned_memory, "race:"),
    RULE(wait_binds_to_the_earlier_record, "race:"),
    RULE(legacy_stream_orders_only_blocking_ones, "race:"),
    RULE(launch_on_another_gpu, "C2:"),
    RULE(record_on_another_gpu, "C2:"),
    RULE(wait_before_record, "C3:"),
    RULE(destroyed_stream, "C5:"),
    RULE(free_during_copy, "C9: use after free"),
    RULE(overlapping_copy, "C11: the two sides"),
    RULE(contradicting_direction, "C11: the direction"),
    RULE(copy_past_the_end, "C11: cudaMemcpyAsync reaches outside"),
    RULE(pageable_memory_in_a_kernel, "C12:"),
    RULE(pitch_below_width, "C13:"),
    RULE(peer_access_has_a_direction, "C14:"),
    RULE(pools_ignore_peer_access, "C15:"),
    RULE(plain_copy_across_pools, "C16:"),
    RULE(use_before_allocation, "C17: touch is not ordered after the allocation"),
    RULE(free_before_use, "C17: use after free: cudaFreeAsync"),
    RULE(use_after_free, "C17: use after free: touch"),
    RULE(plain_free_of_pool_memory, "C18:"),
    RULE(cuda_in_a_host_function, "C21:"),
    RULE(host_reads_device_memory, "host code touched device memory"),
    RULE(forgotten_release, "deadlock:"),
    RULE(unequal_counts, "N3:"),
    RULE(ranks_without_a_group, "N4:"),
    RULE(record_inside_a_group, "N5:"),
    RULE(buffer_on_another_gpu, "N8:"),
    RULE(rank_waits_behind_its_peer, "N9: deadlock"),
    RULE(broadcast_is_no_barrier, "race:"),
    RULE(allocation_between_ranks, "N10:"),
    RULE(unequal_send_and_receive, "N12:"),
    RULE(destroyed_communicator, "N15:"),
    RULE(kernel_writes_its_input, "kernel: culprit touched"),
    RULE(kernel_writes_one_past_the_end, "past the end of an allocation of 1000 bytes"),
    RULE(kernel_writes_far_away, "kernel: culprit touched"),
    RULE(kernel_deadlocks, "threads of culprit wait at different barriers"),
    RULE(kernel_is_misaligned, "culprit made a misaligned access of 4 bytes"),
    RULE(kernel_leaves_its_shared_memory, "reached byte 64 of 64 bytes of shared memory"),
    RULE(kernel_polls_for_ever, "culprit polls memory that nothing writes"),
    RULE(peers_store_to_one_byte, "race: culprit on GPU 1 writes bytes that culprit writes"),
    RULE(a_peer_stores_into_a_fill, "race: culprit on GPU 1 writes bytes that cudaMemsetAsync"),
    RULE(call_under_the_lock, "lock: cudaStreamQuery was called with the runtime's lock"),
    RULE(leak, "leak: 1 "),
    RULE(work_is_deferred_and_memory_is_garbage, "nothing arrived"),
};

/* Returns the exit status. This process never uses the double itself, so each child starts anew. */
static int run_apart(const rule *r, bool wrong, char *output, size_t capacity) {
    int ends[2], status;
    assert_int_equal(pipe(ends), 0);
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDERR_FILENO);
        signal(SIGSEGV, SIG_DFL);
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        if (wrong && strstr(r->report, "deadlock"))
            setenv("CUDA_DOUBLE_PATIENCE_MS", "100", 1);
        set_up();
        r->program(wrong);
        _exit(cudaGetLastError() == cudaSuccess ? 0 : 1);
    }
    close(ends[1]);
    size_t length = 0;
    for (ssize_t got; (got = read(ends[0], output + length, capacity - 1 - length)) > 0;)
        length += (size_t)got;
    output[length] = '\0';
    close(ends[0]);
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static void only_the_mistake_is_reported(void **state) {
    const rule *r = *state;
    static char output[1 << 16];
    int status = run_apart(r, false, output, sizeof output);
    assert_string_equal(output, "");
    assert_int_equal(status, 0);
    status = run_apart(r, true, output, sizeof output);
    if (!strstr(output, r->report))
        fail_msg("expected \"%s\", got \"%s\"", r->report, output);
    assert_int_not_equal(status, 0);
}

int main(void) {
    struct CMUnitTest tests[COUNT_OF(rules)];
    for (int i = 0; i < COUNT_OF(rules); i++)
        tests[i] = (struct CMUnitTest){.name = rules[i].name,
                                       .test_func = only_the_mistake_is_reported,
                                       .initial_state = &rules[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
