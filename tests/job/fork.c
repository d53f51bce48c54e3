/* What the child of a fork may do, and that the parent does not notice. */
#include "interop/dlpack/abi.h"
#include "scheduler/graph/runtime.h"
#include "tests/job/support.h"

#include <cleave/dlpack.h>

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define REFUSED(call) FAILS(call, CLEAVE_ERR_UNSUPPORTED, "forked")

static struct {
    cleave_runtime *rt;
    cleave_view array, held_array, index;
    const cleave_buffer *held;
    cleave_future *future;
    cleave_group *group;
    cleave_stream *stream;
    cleave_recording *recording;
    struct DLManagedTensorVersioned *tensor;
    cleave_file *file;
    char path[32];
} parents;

static cleave_status add_one(void *context) {
    (void)context;
    return cleave_add(&parents.array, parents.array, cleave_int(1), NULL);
}

static void try_arrays(cleave_runtime *rt, cleave_view a) {
    cleave_array_spec spec = CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(2));
    cleave_view out = {0};
    int64_t values[2];
    struct DLManagedTensorVersioned *tensor;
    REFUSED(cleave_array_create(rt, &spec, &out));
    REFUSED(cleave_array_bind(rt, &spec, values, &out));
    REFUSED(cleave_zeros(rt, &spec, &out, NULL));
    REFUSED(cleave_add(&out, a, a, NULL));
    REFUSED(cleave_gather(&out, a, parents.index, 0, NULL));
    REFUSED(cleave_read(a, values, sizeof values));
    REFUSED(cleave_update_device(a, NULL));
    REFUSED(cleave_evict(a, 0, NULL));
    REFUSED(cleave_locate(a, &(cleave_location){0}));
    REFUSED(cleave_dlpack_export(a, NULL, NULL, &tensor));
    REFUSED(cleave_npy_save(parents.path, a));
    REFUSED(cleave_array_destroy(a));
    cleave_release(parents.held);
    cleave_drop_plans(rt);
    parents.tensor->deleter(parents.tensor);
}

static void try_tasks(cleave_runtime *rt) {
    cleave_group *group;
    cleave_stream *stream;
    cleave_recording *recording;
    REFUSED(cleave_submit(rt, &CLEAVE_TASK(.kernel = &idle_kernel), NULL));
    REFUSED(cleave_launch(
        rt, &CLEAVE_TASK(.kernel = &idle_kernel, CLEAVE_ARGS(cleave_in(parents.array))), NULL));
    assert_true(cleave_future_ready(parents.future));
    REFUSED(cleave_future_wait(parents.future));
    cleave_future_release(parents.future);
    REFUSED(cleave_group_begin(rt, NULL, &group));
    REFUSED(cleave_group_wait(parents.group));
    REFUSED(cleave_group_end(parents.group, CLEAVE_OK));
    REFUSED(cleave_stream_create(rt, 0, &stream));
    REFUSED(cleave_stream_wait(parents.stream));
    REFUSED(cleave_stream_flush(parents.stream));
    REFUSED(cleave_stream_destroy(parents.stream));
    REFUSED(cleave_record(rt, add_one, NULL, &recording));
    REFUSED(cleave_replay(parents.recording, 1, NULL));
    cleave_recording_destroy(parents.recording);
}

static cleave_status try_everything(void) {
    cleave_runtime *rt = parents.rt, *own;
    cleave_stats stats = {.size = sizeof stats};
    try_arrays(rt, parents.array);
    try_tasks(rt);
    REFUSED(cleave_file_write(parents.file, "child", 5));
    cleave_file_abandon(parents.file);
    REFUSED(cleave_file_end(parents.file, CLEAVE_OK));
    REFUSED(cleave_trace_begin(rt));
    REFUSED(cleave_trace_end(rt, NULL, NULL));
    REFUSED(cleave_runtime_stats(rt, &stats));
    REFUSED(cleave_total_stats(rt, &stats));
    REFUSED(cleave_agree(rt, CLEAVE_OK));
    REFUSED(cleave_wait(rt));
    REFUSED(cleave_runtime_destroy(rt));
    REFUSED(cleave_runtime_create(NULL, &own));
    return end_without_leak_check();
}

static void make_one_of_everything(cleave_runtime *rt) {
    cleave_view gathered = {0};
    parents.rt = rt;
    parents.array = make_counting(rt, 2, 0);
    parents.index = make_counting(rt, 2, 0);
    parents.held_array = make_counting(rt, 2, 0);
    OK(cleave_gather(&gathered, parents.array, parents.index, 0, NULL));
    OK(cleave_record(rt, add_one, NULL, &parents.recording));
    OK(cleave_stream_create(rt, 0, &parents.stream));
    OK(cleave_dlpack_export(cleave_rows(gathered, 0, 1), NULL, NULL, &parents.tensor));
    OK(cleave_acquire(parents.held_array, CLEAVE_INOUT, &parents.held));
    OK(cleave_negative(&parents.held_array, parents.held_array,
                       &CLEAVE_OPTIONS(.done = &parents.future)));
    OK(cleave_group_begin(rt, NULL, &parents.group));
    snprintf(parents.path, sizeof parents.path, "/tmp/cleave-fork-%d", (int)getpid());
    OK(cleave_file_begin(parents.path, &parents.file));
}

/* The lock is held across the fork, so a call that got as far as taking it would hang. */
static void a_child_is_refused_and_its_parent_goes_on(void **state) {
    (void)state;
    cleave_runtime *rt = start_on("emu:2", 2);
    make_one_of_everything(rt);
    pthread_mutex_lock(&rt->lock);
    run_quietly(try_everything);
    pthread_mutex_unlock(&rt->lock);

    assert_int_equal(access(parents.path, F_OK), -1);
    OK(cleave_file_write(parents.file, "parent", 6));
    OK(cleave_file_end(parents.file, CLEAVE_OK));
    char text[16] = "";
    FILE *file = fopen(parents.path, "r");
    assert_non_null(fgets(text, sizeof text, file));
    assert_int_equal(fclose(file) | remove(parents.path), 0);
    assert_string_equal(text, "parent");

    cleave_release(parents.held);
    OK(cleave_group_wait(parents.group));
    OK(cleave_future_wait(parents.future));
    cleave_future_release(parents.future);
    HOLDS(parents.held_array, int64_t, 0, -1);
    HOLDS(parents.array, int64_t, 1, 2);
    parents.tensor->deleter(parents.tensor);
    OK(cleave_runtime_destroy(rt));
}

static cleave_status use_a_runtime(void) {
    cleave_runtime *rt = start_on("emu:2", 2);
    check_it_computes(rt);
    return cleave_runtime_destroy(rt);
}

static cleave_status release_and_use_a_runtime(void) {
    parents.tensor->deleter(parents.tensor);
    return use_a_runtime();
}

static void a_child_may_start_once_the_last_runtime_is_gone(void **state) {
    (void)state;
    cleave_runtime *rt = start_on("host", 2);
    OK(cleave_dlpack_export(make_counting(rt, 2, 0), NULL, NULL, &parents.tensor));
    OK(cleave_runtime_destroy(rt));
    run_quietly(release_and_use_a_runtime);
    parents.tensor->deleter(parents.tensor);
    run_quietly(use_a_runtime);
}

// NOLINTBEGIN(cert-env33-c): running a command is what is tested
static cleave_status run_commands(const cleave_call *call) {
    (void)call;
    FILE *pipe = popen("echo 7", "r");
    bool has_answer = pipe && getc(pipe) == '7';
    return pipe && pclose(pipe) == 0 && has_answer && system("exit 0") == 0 ? CLEAVE_OK
                                                                            : CLEAVE_ERR_TASK;
}
// NOLINTEND(cert-env33-c)

static cleave_status replace_the_program(void) {
    execlp("true", "true", (char *)NULL);
    return CLEAVE_ERR_IO;
}

static void other_programs_can_be_run_at_any_time(void **state) {
    (void)state;
    cleave_runtime *rt = start_on("emu:2", 2);
    OK(cleave_submit(rt, &CLEAVE_TASK(.kernel = &(cleave_kernel)CLEAVE_KERNEL(.cpu = run_commands)),
                     NULL));
    OK(run_commands(NULL));
    OK(cleave_wait(rt));
    run_quietly(replace_the_program);
    check_it_computes(rt);
    OK(cleave_runtime_destroy(rt));
}

UNIT_MAIN(cmocka_unit_test(a_child_is_refused_and_its_parent_goes_on),
          cmocka_unit_test(a_child_may_start_once_the_last_runtime_is_gone),
          cmocka_unit_test(other_programs_can_be_run_at_any_time))
