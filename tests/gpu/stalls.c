/* Nothing slow holds the GPUs up: what runs outside the lock, what goes on while a call is stuck,
 * and how few calls a task makes. The double itself reports a CUDA call under the lock. */
#include "scheduler/graph/runtime.h"
#include "tests/gpu/support.h"

#include <cleave/elementwise.h>
#include <cleave/stream.h>
#include <cleave/transfer.h>

#include <semaphore.h>
#include <sys/mman.h>

#define STEPS 200
#define MOST_CALLS_A_TASK 3

static int64_t tasks_so_far(cleave_runtime *rt) {
    cleave_stats stats = {.size = sizeof stats};
    OK(cleave_runtime_stats(rt, &stats));
    return stats.tasks;
}

/* The GPUs stand still, so the host is as far ahead of them as it can be. Each task enqueues one
 * thing, which `enqueued` counts. */
static void check_calls(cleave_view x, void (*step)(cleave_view), int64_t (*enqueued)(void)) {
    cleave_runtime *rt = cleave_runtime_of(x);
    OK(cleave_wait(rt));
    int64_t calls = 0, tasks = 0;
    for (int is_warm = 0; is_warm <= 1; is_warm++) {
        cuda_double_counts before = pause_gpus(rt, CUDA_DOUBLE_EVERYTHING);
        int64_t tasks_before = tasks_so_far(rt), enqueued_before = enqueued();
        for (int i = 0; i < STEPS; i++)
            step(x);
        tasks = tasks_so_far(rt) - tasks_before;
        EVENTUALLY(enqueued() - enqueued_before == tasks);
        cuda_double_resume();
        OK(cleave_wait(rt));
        calls = SINCE(before, calls);
    }
    print_message("%.3f calls a task\n", (double)calls / (double)tasks);
    assert_in_range(calls, tasks, MOST_CALLS_A_TASK * tasks);
}

static atomic_long clearings;

static cleave_status clear_scratch(const cleave_call *call) {
    const cleave_buffer *scratch = &call->args[call->arg_count - 1];
    if (cudaMemsetAsync(scratch->data, 0, (size_t)scratch->count, call->stream) != cudaSuccess)
        return cleave_fail(CLEAVE_ERR_DEVICE, "cannot clear the scratch");
    clearings++;
    return CLEAVE_OK;
}

static int64_t count_clearings(void) {
    return clearings;
}

static int64_t count_launches(void) {
    return cuda_double_count().launches;
}

static void submit_with_scratch(cleave_arg arg) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "clear", .cuda = clear_scratch);
    OK(cleave_submit(cleave_runtime_of(arg.view),
                     &CLEAVE_TASK(.kernel = &kernel, .devices = CLEAVE_ON(0),
                                  CLEAVE_ARGS(arg, cleave_scratch(4096))),
                     NULL));
}

static void update_with_scratch(cleave_view x) {
    submit_with_scratch(cleave_inout(x));
}

static void read_with_scratch(cleave_view x) {
    submit_with_scratch(cleave_in(x));
}

static void update_through_temporary(cleave_view x) {
    cleave_view twice = {0};
    OK(cleave_add(&twice, x, x, NULL));
    OK(cleave_subtract(&x, twice, x, NULL));
    OK(cleave_array_destroy(twice));
}

static void a_chain_with_scratch_makes_few_calls(void **state) {
    check_calls(make_filled(*state, 8, 1, 0), update_with_scratch, count_clearings);
}

static void independent_tasks_with_scratch_make_few_calls(void **state) {
    check_calls(make_filled(*state, 8, 1, 0), read_with_scratch, count_clearings);
}

static void operations_with_temporaries_make_few_calls(void **state) {
    restart_with(state, &CLEAVE_CONFIG(.policy = "owner"));
    cleave_view x = make_counting(*state, GPUS, GPUS);
    check_calls(x, update_through_temporary, count_launches);
    HOLDS(x, int64_t, 0, 1, 2, 3);
}

/* Gives every GPU an array that it can work on without a copy or an allocation. */
static void make_residents(cleave_runtime *rt, cleave_view *residents) {
    for (int gpu = 0; gpu < GPUS; gpu++)
        residents[gpu] = make_filled(rt, 2, 0, gpu);
    OK(cleave_wait(rt));
}

/* While a call is held, runs a kernel to its end on each GPU from `first` on. */
static void check_gpus_go_on(cuda_double_counts before, const cleave_view *residents, int first) {
    EVENTUALLY(SINCE(before, held_calls) == 1);
    affine_params same = {1, 0};
    for (int gpu = first; gpu < GPUS; gpu++) {
        cleave_future *done;
        OK(cleave_submit(
            cleave_runtime_of(residents[gpu]),
            &CLEAVE_TASK(.kernel = &affine_kernel, .devices = CLEAVE_ON(gpu), CLEAVE_PARAMS(same),
                         CLEAVE_ARGS(cleave_out(residents[gpu]), cleave_in(residents[gpu]))),
            &done));
        EVENTUALLY(cleave_future_ready(done));
        cleave_future_release(done);
    }
    cuda_double_hold_calls(NULL);
}

static cuda_double_counts hold_calls(const char *name) {
    cuda_double_hold_calls(name);
    return cuda_double_count();
}

static void a_long_upload_holds_up_no_gpu(void **state) {
    const int64_t count = 40 * MIB / 8;
    cleave_view residents[GPUS], x = make_counting(*state, count, 1);
    make_residents(*state, residents);
    cuda_double_counts before = hold_calls("cudaLaunchHostFunc");
    OK(cleave_prefetch(x, 0, NULL));
    check_gpus_go_on(before, residents, 0);
    cleave_view last = cleave_rows(x, count - 1, count);
    OK(cleave_wait(*state));
    OK(submit_affine(last, last, 1, 1, CLEAVE_ON(0)));
    HOLDS(last, int64_t, count);
}

static void a_pinned_allocation_holds_up_no_other_gpu(void **state) {
    cleave_view residents[GPUS], x = make_counting(*state, 2, 1);
    make_residents(*state, residents);
    cuda_double_counts before = hold_calls("cudaHostAlloc");
    OK(cleave_prefetch(x, 0, NULL));
    check_gpus_go_on(before, residents, 1);
}

static cleave_status do_nothing(const cleave_call *call) {
    (void)call;
    return CLEAVE_OK;
}

static void tasks_that_first_touch_an_array_together_pin_it_once(void **state) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "touch", .cpu = do_nothing);
    cleave_view x;
    OK(cleave_array_create(
        *state,
        &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(8), .host_memory = CLEAVE_HOST_PINNED),
        &x));
    cuda_double_counts before = hold_calls("cudaHostAlloc");
    for (int i = 0; i < 8; i++)
        OK(cleave_submit(*state,
                         &CLEAVE_TASK(.kernel = &kernel, .on_host = true,
                                      CLEAVE_ARGS(cleave_out(cleave_rows(x, i, i + 1)))),
                         NULL));
    EVENTUALLY(SINCE(before, held_calls) > 0);
    usleep(20000);
    cuda_double_hold_calls(NULL);
    OK(cleave_wait(*state));
    assert_int_equal(SINCE(before, live_objects), 1);
}

static void a_pinned_free_holds_up_no_gpu(void **state) {
    cleave_view residents[GPUS], x;
    make_residents(*state, residents);
    OK(cleave_array_create(
        *state,
        &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(2), .host_memory = CLEAVE_HOST_PINNED),
        &x));
    OK(cleave_write(x, (int64_t[]){1, 2}, 2 * sizeof(int64_t)));
    cuda_double_counts before = hold_calls("cudaFreeHost");
    OK(submit_affine(residents[0], x, 1, 0, CLEAVE_ON(0)));
    OK(cleave_array_destroy(x));
    check_gpus_go_on(before, residents, 0);
}

static void nccls_start_holds_up_no_gpu(void **state) {
    cleave_view residents[GPUS], shared = make_filled(*state, 2, 7, 0);
    make_residents(*state, residents);
    cuda_double_counts before = hold_calls("ncclCommInitAll");
    OK(cleave_replicate(shared, 0, NULL));
    check_gpus_go_on(before, residents, 0);
    OK(cleave_wait(*state));
    assert_int_equal(SINCE(before, broadcasts), 1);
}

static sem_t has_entered, may_return;

static cleave_status linger(const cleave_call *call) {
    (void)call;
    sem_post(&has_entered);
    sem_wait(&may_return);
    return CLEAVE_OK;
}

static cleave_status note_broadcasts(const cleave_call *call) {
    **(int64_t *const *)call->params = cuda_double_count().broadcasts;
    return CLEAVE_OK;
}

/* Kernel functions that kept overlapping would never leave it the gap that it needs (N10). */
static void no_kernel_function_overtakes_a_collective(void **state) {
    static const cleave_kernel lingering = CLEAVE_KERNEL(.name = "linger", .cuda = linger),
                               noting = CLEAVE_KERNEL(.name = "note", .cuda = note_broadcasts);
    cleave_view shared = make_filled(*state, 2, 7, 0);
    cuda_double_counts before = pause_gpus(*state, 0);
    sem_init(&has_entered, 0, 0);
    sem_init(&may_return, 0, 0);
    OK(cleave_submit(*state, &CLEAVE_TASK(.kernel = &lingering, .devices = CLEAVE_ON(1)), NULL));
    sem_wait(&has_entered);
    OK(cleave_replicate(shared, 0, NULL));
    EVENTUALLY(is_everywhere(shared));
    int64_t seen = -1, *note = &seen;
    OK(cleave_submit(*state,
                     &CLEAVE_TASK(.kernel = &noting, .devices = CLEAVE_ON(2), CLEAVE_PARAMS(note)),
                     NULL));
    usleep(20000);
    sem_post(&may_return);
    OK(cleave_wait(*state));
    assert_int_equal(seen, before.broadcasts + 1);
}

static bool has_poller(cleave_runtime *rt) {
    runtime_lock(rt);
    bool has_one = rt->poller != NULL;
    runtime_unlock(rt);
    return has_one;
}

static void *resume_for_poller(void *rt) {
    for (int polls = 0; polls < 60000 && !has_poller(rt); polls++)
        usleep(100);
    cuda_double_resume();
    return NULL;
}

typedef struct witness {
    atomic_int calls;
    pthread_t thread;
    bool had_lock;
} witness;

static void bear_witness(void *context) {
    witness *w = context;
    w->thread = pthread_self();
    w->had_lock |= thread_holds_lock;
    w->calls++;
}

/* The memory goes back on the thread that sees its last use end, so no other had to wake this one.
 */
static void a_waiting_thread_sees_the_gpu_finish_for_itself(void **state) {
    int64_t values[] = {1, 2};
    witness w = {0};
    cleave_view lent, out = make_filled(*state, 2, 0, 0);
    OK(cleave_array_bind(*state,
                         &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(2),
                                       .release = bear_witness, .release_context = &w),
                         values, &lent));
    cuda_double_counts before = pause_gpus(*state, CUDA_DOUBLE_EVERYTHING);
    OK(submit_affine(out, lent, 2, 0, CLEAVE_ON(0)));
    OK(cleave_array_destroy(lent));
    EVENTUALLY(SINCE(before, launches) == 1);
    usleep(20000);
    pthread_t resumer;
    assert_int_equal(pthread_create(&resumer, NULL, resume_for_poller, *state), 0);
    OK(cleave_wait(*state));
    pthread_join(resumer, NULL);
    assert_int_equal(w.calls, 1);
    assert_true(pthread_equal(w.thread, pthread_self()));
    assert_false(w.had_lock);
    HOLDS(out, int64_t, 2, 4);
}

static witness handle_witness;

static cleave_status create_handle(void *stream, void **handle) {
    (void)stream;
    bear_witness(*handle = &handle_witness);
    return CLEAVE_OK;
}

static cleave_status use_handle(const cleave_call *call) {
    static const cleave_handle_type type = {create_handle, bear_witness};
    void *handle;
    return cleave_handle(call, &type, &handle);
}

static void a_handles_functions_run_without_the_lock(void **state) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "use", .cuda = use_handle);
    cleave_stream *stream;
    OK(cleave_stream_create(*state, 0, &stream));
    OK(cleave_submit(*state, &CLEAVE_TASK(.kernel = &kernel, .stream = stream), NULL));
    OK(cleave_stream_destroy(stream));
    assert_int_equal(handle_witness.calls, 2);
    assert_false(handle_witness.had_lock);
}

/* The linker sends the library's calls here. */
// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)
__typeof__(mmap) __real_mmap, __wrap_mmap;
__typeof__(munmap) __real_munmap, __wrap_munmap;
__typeof__(aligned_alloc) __real_aligned_alloc, __wrap_aligned_alloc;

static atomic_long large_calls, large_calls_under_lock;

static void note_size(size_t bytes) {
    large_calls += bytes >= 256 * KIB;
    large_calls_under_lock += bytes >= 256 * KIB && thread_holds_lock;
}

void *__wrap_mmap(void *address, size_t bytes, int protection, int flags, int file, off_t offset) {
    note_size(bytes);
    return __real_mmap(address, bytes, protection, flags, file, offset);
}

int __wrap_munmap(void *address, size_t bytes) {
    note_size(bytes);
    return __real_munmap(address, bytes);
}

void *__wrap_aligned_alloc(size_t alignment, size_t bytes) {
    note_size(bytes);
    return __real_aligned_alloc(alignment, bytes);
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)

/* Each size is new, so the pool also lets go of the earlier ones. */
static void large_host_blocks_come_and_go_without_the_lock(void **state) {
#ifdef __SANITIZE_ADDRESS__ /* It gets nearly all host memory straight from malloc. */
    skip();
#endif
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.devices = "emu:2"));
    large_calls = 0;
    for (int64_t bytes = 8 * MIB; bytes >= 256 * KIB; bytes /= 2) {
        cleave_view x = make_counting(rt, bytes / 8, 1);
        OK(cleave_prefetch(x, 1, NULL));
        OK(cleave_array_destroy(x));
        OK(cleave_wait(rt));
    }
    assert_true(large_calls > 12);
    assert_int_equal(large_calls_under_lock, 0);
}

SUITE_MAIN(GPU_TEST(a_chain_with_scratch_makes_few_calls),
           GPU_TEST(independent_tasks_with_scratch_make_few_calls),
           GPU_TEST(operations_with_temporaries_make_few_calls),
           GPU_TEST(a_long_upload_holds_up_no_gpu),
           GPU_TEST(a_pinned_allocation_holds_up_no_other_gpu),
           GPU_TEST(tasks_that_first_touch_an_array_together_pin_it_once),
           GPU_TEST(a_pinned_free_holds_up_no_gpu), GPU_TEST(nccls_start_holds_up_no_gpu),
           GPU_TEST(no_kernel_function_overtakes_a_collective),
           GPU_TEST(a_waiting_thread_sees_the_gpu_finish_for_itself),
           GPU_TEST(a_handles_functions_run_without_the_lock),
           GPU_TEST(large_host_blocks_come_and_go_without_the_lock))
