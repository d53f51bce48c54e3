/* A runtime with GPUs that is destroyed during exit, as by a static object's destructor. The
 * program's handler must be the older, so this process itself never starts a runtime. */
#include "interop/dlpack/abi.h"
#include "tests/gpu/support.h"
#include "tests/support/child.h"

#include <cleave/dlpack.h>

#include <stdlib.h>

static cleave_runtime *rt;

/* The pause is for the progress thread to notice the exit. */
static void destroy_at_exit(void) {
    usleep(50000);
    cuda_double_resume();
    OK(cleave_runtime_destroy(rt));
}

static void start(void) {
    cuda_double_count(); /* so that the double outlives the handler */
    assert_int_equal(atexit(destroy_at_exit), 0);
    OK(cleave_runtime_create(NULL, &rt));
}

static cleave_status leave_pinned_array(void) {
    start();
    cleave_view x;
    CLEAVE_TRY(cleave_array_create(
        rt,
        &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(2), .host_memory = CLEAVE_HOST_PINNED),
        &x));
    return cleave_write(x, (int64_t[]){1, 2}, 2 * sizeof(int64_t));
}

static void its_pinned_memory_is_freed(void **state) {
    (void)state;
    run_quietly(leave_pinned_array);
}

static cleave_status leave_progress_thread_polling(void) {
    start();
    cleave_view x = make_filled(rt, 2, 0, 0);
    cuda_double_counts before = pause_gpus(rt, CUDA_DOUBLE_KERNELS);
    CLEAVE_TRY(submit_set(x, 1, CLEAVE_ON(0)));
    EVENTUALLY(SINCE(before, launches) == 1);
    return CLEAVE_OK;
}

static void its_progress_thread_ends(void **state) {
    (void)state;
    run_quietly(leave_progress_thread_polling);
}

static cleave_status leave_collector_waiting(void) {
    start();
    struct DLManagedTensorVersioned *tensor;
    CLEAVE_TRY(cleave_dlpack_export(make_filled(rt, 2, 0, 0), NULL, NULL, &tensor));
    tensor->deleter(tensor);
    return cleave_wait(rt);
}

static void its_thread_for_exports_ends(void **state) {
    (void)state;
    run_quietly(leave_collector_waiting);
}

/* The double fails a process that ends with anything of CUDA's left. */
static cleave_status release_an_export_after_its_runtime(void) {
    struct DLManagedTensorVersioned *tensor;
    OK(cleave_runtime_create(NULL, &rt));
    OK(cleave_dlpack_export(make_filled(rt, 2, 0, 0), NULL, NULL, &tensor));
    OK(cleave_runtime_destroy(rt));
    tensor->deleter(tensor);
    return CLEAVE_OK;
}

static void exit_waits_for_the_end_of_the_last_export(void **state) {
    (void)state;
    for (int run = 0; run < 5; run++)
        run_quietly(release_an_export_after_its_runtime);
}

UNIT_MAIN(cmocka_unit_test(its_thread_for_exports_ends),
          cmocka_unit_test(exit_waits_for_the_end_of_the_last_export),
          cmocka_unit_test(its_pinned_memory_is_freed), cmocka_unit_test(its_progress_thread_ends))
