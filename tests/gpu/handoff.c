/* Exchanges on a GPU behind a producer that is held up. Every call must return while it still is,
 * and the double reports any access that events do not order. */
#include "apps/demos/demos.h"
#include "interop/dlpack/abi.h"
#include "tests/gpu/support.h"

#include <cleave/arrow_abi.h>
#include <cleave/dlpack.h>

#include <stdatomic.h>
#include <stdlib.h>

#define COUNT ((int64_t)100)
#define GPU 1

static bool has_old_driver; /* from before 12.5 */
static atomic_int synchronizations;

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names for wrapped functions
bool __real_cuda_find_function(const char *name, unsigned version, void *function);
bool __wrap_cuda_find_function(const char *name, unsigned version, void *function);
cudaError_t __real_cudaDeviceSynchronize(void), __wrap_cudaDeviceSynchronize(void);

bool __wrap_cuda_find_function(const char *name, unsigned version, void *function) {
    return !(has_old_driver && version >= 12050) &&
           __real_cuda_find_function(name, version, function);
}

cudaError_t __wrap_cudaDeviceSynchronize(void) {
    synchronizations++;
    return __real_cudaDeviceSynchronize();
}
// NOLINTEND(bugprone-reserved-identifier)

/* Another library, with a stream and a vector on one GPU. */
typedef struct peer {
    cudaStream_t stream;
    cudaEvent_t event;
    int64_t *values;
    const void *buffers[2];
    atomic_int releases;
} peer;

/* values[i] = i + 1, or values[i] *= factor[0]. */
typedef struct step {
    int64_t *values;
    const int64_t *factor;
} step;

static void run_step(void *closure) {
    const step *s = closure;
    for (int64_t i = 0; i < COUNT; i++)
        s->values[i] = s->factor ? s->values[i] * *s->factor : i + 1;
}

static void enqueue_step(const peer *p, const void *factor) {
    cuda_double_range ranges[] = {{p->values, COUNT * sizeof(int64_t), true},
                                  {factor, sizeof(int64_t)}};
    assert_int_equal(cuda_double_enqueue(p->stream, "peer", ranges, factor ? 2 : 1, run_step,
                                         &(step){p->values, factor}, sizeof(step)),
                     cudaSuccess);
}

static void start_held_producer(peer *p) {
    *p = (peer){0};
    assert_false(cudaSetDevice(GPU) ||
                 cudaStreamCreateWithFlags(&p->stream, cudaStreamNonBlocking) ||
                 cudaEventCreateWithFlags(&p->event, cudaEventDisableTiming) ||
                 cudaMalloc((void **)&p->values, COUNT * sizeof(int64_t)));
    cuda_double_hold(p->stream);
    enqueue_step(p, NULL);
    assert_int_equal(cudaEventRecord(p->event, p->stream), cudaSuccess);
}

/* Returns the last value. */
static int64_t finish_peer(const peer *p) {
    int64_t last = 0;
    assert_false(cudaStreamSynchronize(p->stream) ||
                 cudaMemcpy(&last, p->values + COUNT - 1, sizeof last, cudaMemcpyDeviceToHost) ||
                 cudaFree(p->values) || cudaEventDestroy(p->event) || cudaStreamDestroy(p->stream));
    return last;
}

static void release_array(struct ArrowArray *array) {
    ((peer *)array->private_data)->releases++;
    array->release = NULL;
}

static void release_schema(struct ArrowSchema *schema) {
    schema->release = NULL;
}

static const struct ArrowSchema int64_schema = {.format = "l", .release = release_schema};

static struct ArrowDeviceArray column_of(peer *p) {
    p->buffers[1] = p->values;
    return (struct ArrowDeviceArray){{COUNT, 0, 0, 2, 0, p->buffers, NULL, NULL, release_array, p},
                                     GPU,
                                     ARROW_DEVICE_CUDA,
                                     &p->event};
}

static void the_demo_is_ordered_by_events_alone(void **state) {
    peer p;
    cleave_stream *stream;
    OK(cleave_stream_create(*state, GPU, &stream));
    start_held_producer(&p);
    cuda_double_counts before = cuda_double_count();
    struct ArrowDeviceArray column = column_of(&p), sum;
    struct ArrowSchema schema;
    OK(shared_sum(*state, stream, &int64_schema, &column, &schema, &sum));
    assert_true(sum.device_type == ARROW_DEVICE_CUDA && sum.device_id == GPU && sum.sync_event);
    cudaEvent_t summed = *(cudaEvent_t *)sum.sync_event;
    assert_int_equal(cudaStreamWaitEvent(p.stream, summed, 0), cudaSuccess);
    enqueue_step(&p, sum.array.buffers[1]);
    assert_int_equal(cudaEventQuery(summed), cudaErrorNotReady);
    assert_int_equal(SINCE(before, finished_launches), 0);
    assert_int_equal(SINCE(before, host_waits), 0);
    assert_int_equal(p.releases, 0);

    cuda_double_release(p.stream);
    OK(cleave_wait(*state));
    assert_int_equal(p.releases, 1);
    assert_int_equal(finish_peer(&p), COUNT * (COUNT * (COUNT + 1) / 2));
    sum.array.release(&sum.array);
    schema.release(&schema);
}

static void an_import_holds_up_only_its_readers(void **state) {
    peer p;
    cleave_table table;
    start_held_producer(&p);
    struct ArrowDeviceArray column = column_of(&p);
    OK(cleave_arrow_import(*state, &int64_schema, &column, &table));
    HOLDS(make_filled(*state, 1, 7, GPU), int64_t, 7);
    cleave_view last = cleave_rows(table.columns[0].values, COUNT - 1, COUNT);
    cleave_view elsewhere = make_vector(*state, CLEAVE_INT64, 1, 1, NULL);
    cuda_double_counts before = cuda_double_count();
    OK(submit_affine(elsewhere, last, 2, 0, CLEAVE_ON(GPU + 1)));
    OK(cleave_update_host(last, NULL));
    EVENTUALLY(SINCE(before, launches) == 1);
    cuda_double_release(p.stream);
    HOLDS(elsewhere, int64_t, 2 * COUNT);
    HOLDS(last, int64_t, COUNT);
    cleave_table_destroy(&table);
    OK(cleave_wait(*state));
    finish_peer(&p);
}

static void the_host_waits_for_pinned_memory_to_arrive(void **state) {
    peer p;
    int64_t *pinned;
    assert_int_equal(cudaHostAlloc((void **)&pinned, COUNT * sizeof *pinned, 0), cudaSuccess);
    start_held_producer(&p);
    assert_false(cudaMemcpyAsync(pinned, p.values, COUNT * sizeof *pinned, cudaMemcpyDeviceToHost,
                                 p.stream) ||
                 cudaEventRecord(p.event, p.stream));
    struct ArrowDeviceArray column = column_of(&p);
    column.device_type = ARROW_DEVICE_CUDA_HOST;
    p.buffers[1] = pinned;
    cleave_table table;
    OK(cleave_arrow_import(*state, &int64_schema, &column, &table));
    cleave_stats stats = {.size = sizeof stats};
    OK(cleave_submit(*state,
                     &CLEAVE_TASK(.kernel = &idle_kernel, .on_host = true,
                                  CLEAVE_ARGS(cleave_in(table.columns[0].values))),
                     NULL));
    EVENTUALLY(cleave_runtime_stats(*state, &stats) == CLEAVE_OK && stats.host_waits > 0);
    cuda_double_release(p.stream);
    HOLDS(cleave_at(table.columns[0].values, 0, -1), int64_t, COUNT);
    cleave_table_destroy(&table);
    OK(cleave_wait(*state));
    finish_peer(&p);
    assert_int_equal(cudaFreeHost(pinned), cudaSuccess);
}

/* Even an array that nothing reads keeps the memory until its producer has finished. */
static void an_unused_import_is_released_after_its_event(void **state) {
    peer p;
    cleave_table table;
    start_held_producer(&p);
    struct ArrowDeviceArray column = column_of(&p);
    OK(cleave_arrow_import(*state, &int64_schema, &column, &table));
    cleave_table_destroy(&table);
    assert_int_equal(p.releases, 0);
    cuda_double_release(p.stream);
    OK(cleave_wait(*state));
    assert_int_equal(p.releases, 1);
    finish_peer(&p);
}

static void CUDART_CB delete_in_callback(void *tensor) {
    cuda_double_tell_host();
    ((struct DLManagedTensor *)tensor)->deleter(tensor);
}

/* The double refuses any CUDA call from a stream's callback. */
static void dlpack_follows_the_named_streams(void **state) {
    peer producer, consumer;
    start_held_producer(&producer);
    start_held_producer(&consumer);
    cuda_double_release(consumer.stream);
    struct DLManagedTensor given = {
        {producer.values, ARROW_DEVICE_CUDA, GPU, 1, 0, 64, 1, (int64_t[]){COUNT}}};
    struct DLManagedTensor *result;
    cleave_view x, doubled = make_vector(*state, CLEAVE_INT64, 1, 1, NULL);
    OK(cleave_dlpack_import_legacy(*state, &given, producer.stream, &x));
    OK(submit_affine(doubled, cleave_rows(x, 2, 3), 2, 0, CLEAVE_ON(0)));
    OK(submit_set(x, -1, CLEAVE_ON(GPU + 1)));
    OK(cleave_dlpack_export_legacy(doubled, consumer.stream,
                                   &CLEAVE_EXPORT(.device = CLEAVE_ON(GPU)), &result));
    enqueue_step(&consumer, result->dl_tensor.data);
    assert_int_equal(cudaLaunchHostFunc(consumer.stream, delete_in_callback, result), cudaSuccess);
    OK(cleave_array_destroy(x));
    OK(cleave_array_destroy(doubled));
    assert_int_equal(cudaStreamQuery(consumer.stream), cudaErrorNotReady);

    cuda_double_release(producer.stream);
    /* The callback alone lets the memory go: nothing has waited for the consumer yet. */
    EVENTUALLY(settled_stats(*state).device_bytes == 0);
    assert_int_equal(finish_peer(&consumer), 6 * COUNT);
    assert_int_equal(finish_peer(&producer), -1);
}

/* The consumer's kernel multiplies by the exported 3, and is held up beyond the release. */
static void release_while_reading(cleave_view factor, peer *consumer, cudaStream_t stream) {
    struct DLManagedTensorVersioned *tensor;
    start_held_producer(consumer);
    OK(cleave_dlpack_export(factor, stream, &CLEAVE_EXPORT(.device = CLEAVE_ON(GPU)), &tensor));
    assert_int_equal(cudaStreamWaitEvent(stream, consumer->event, 0), cudaSuccess);
    enqueue_step(&(peer){stream, .values = consumer->values}, tensor->dl_tensor.data);
    assert_int_equal(cudaEventRecord(consumer->event, stream), cudaSuccess);
    tensor->deleter(tensor);
}

static int64_t finish_reading(const peer *consumer) {
    cuda_double_release(consumer->stream);
    assert_int_equal(cudaEventSynchronize(consumer->event), cudaSuccess);
    return finish_peer(consumer);
}

static cudaStream_t new_stream(void) {
    cudaStream_t stream = NULL;
    assert_false(cudaSetDevice(GPU) || cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

static void a_released_export_is_written_after_its_last_read(void **state) {
    cudaStream_t streams[] = {new_stream(), NULL, cudaStreamLegacy, cudaStreamPerThread};
    for (int i = 0; i < COUNT_OF(streams); i++) {
        peer consumer;
        cleave_view factor = make_filled(*state, 1, 3, GPU);
        OK(cleave_wait(*state));
        release_while_reading(factor, &consumer, streams[i]);
        if (i == 0)
            assert_int_equal(cudaStreamDestroy(streams[i]), cudaSuccess);
        cuda_double_counts before = cuda_double_count();
        OK(submit_set(factor, 5, CLEAVE_ON(GPU)));
        EVENTUALLY(SINCE(before, launches) == 1);
        assert_int_equal(finish_reading(&consumer), 3 * COUNT);
        HOLDS(factor, int64_t, 5);
    }
}

static void a_released_export_is_freed_after_its_last_read(void **state) {
    peer consumer;
    cudaStream_t stream = new_stream();
    cleave_view factor = make_filled(*state, 1, 3, GPU);
    OK(cleave_wait(*state));
    release_while_reading(factor, &consumer, stream);
    OK(cleave_array_destroy(factor));
    cuda_double_counts before = cuda_double_count();
    cleave_view successor = make_filled(*state, 1, 5, GPU);
    EVENTUALLY(SINCE(before, launches) == 1);
    assert_int_equal(finish_reading(&consumer), 3 * COUNT);
    HOLDS(successor, int64_t, 5);
    assert_int_equal(cudaStreamDestroy(stream), cudaSuccess);
}

static void with_an_old_driver_the_host_waits_for_the_last_read(void **state) {
    peer consumer;
    cudaStream_t stream = new_stream();
    cleave_view factor = make_filled(*state, 1, 3, GPU);
    OK(cleave_wait(*state));
    release_while_reading(factor, &consumer, stream);
    OK(submit_set(factor, 5, CLEAVE_ON(GPU)));
    EVENTUALLY(synchronizations == 1);
    assert_int_equal(finish_reading(&consumer), 3 * COUNT);
    HOLDS(factor, int64_t, 5);
    assert_int_equal(cudaStreamDestroy(stream), cudaSuccess);
}

static void a_consumer_may_still_read_when_the_gpus_close(void **state) {
    int64_t objects = cuda_double_count().live_objects;
    peer consumer;
    cleave_runtime *rt;
    struct DLManagedTensorVersioned *tensor;
    (void)state;
    OK(cleave_runtime_create(NULL, &rt));
    start_held_producer(&consumer);
    OK(cleave_dlpack_export(make_filled(rt, 1, 3, GPU), consumer.stream,
                            &CLEAVE_EXPORT(.device = CLEAVE_ON(GPU)), &tensor));
    OK(cleave_runtime_destroy(rt));
    enqueue_step(&consumer, tensor->dl_tensor.data);
    cuda_double_counts before = cuda_double_count();
    tensor->deleter(tensor);
    EVENTUALLY(SINCE(before, event_waits) == 1);
    cuda_double_release(consumer.stream);
    assert_int_equal(finish_peer(&consumer), 3 * COUNT);
    EVENTUALLY(cuda_double_count().live_objects == objects);
}

/* The tensor says device 0, and the stream is another GPU's, which a runtime may not even list. */
static void host_memory_waits_for_the_gpu_of_its_stream(void **state) {
    for (int variant = 0; variant < 8; variant++) {
        bool is_managed = variant & 1, uses_default_stream = variant & 2, is_listed = variant & 4;
        cleave_runtime *rt =
            restart_with(state, &CLEAVE_CONFIG(.devices = is_listed ? "cuda" : "cuda:0"));
        peer p;
        void *memory;
        size_t bytes = COUNT * sizeof(int64_t);
        start_held_producer(&p);
        cudaStream_t stream = uses_default_stream ? NULL : p.stream;
        assert_false(is_managed ? cudaMallocManaged(&memory, bytes, cudaMemAttachGlobal)
                                : cudaHostAlloc(&memory, bytes, cudaHostAllocPortable));
        assert_false(cudaStreamWaitEvent(stream, p.event, 0) ||
                     cudaMemcpyAsync(memory, p.values, bytes, cudaMemcpyDefault, stream));
        struct DLManagedTensor given = {
            {memory, is_managed ? ARROW_DEVICE_CUDA_MANAGED : ARROW_DEVICE_CUDA_HOST, 0, 1, 0, 64,
             1, (int64_t[]){COUNT}}};
        cleave_view x, last = make_vector(rt, CLEAVE_INT64, 1, 1, NULL);
        OK(cleave_dlpack_import_legacy(rt, &given, stream, &x));
        int current = -1;
        assert_true(cudaGetDevice(&current) == cudaSuccess && current == GPU);
        cuda_double_counts before = cuda_double_count();
        OK(submit_affine(last, cleave_rows(x, COUNT - 1, COUNT), 1, 0, CLEAVE_ON(0)));
        EVENTUALLY(SINCE(before, launches) == 1);
        cuda_double_release(p.stream);
        HOLDS(last, int64_t, COUNT);
        OK(cleave_array_destroy(x));
        OK(cleave_wait(rt));
        finish_peer(&p);
        assert_false(is_managed ? cudaFree(memory) : cudaFreeHost(memory));
    }
}

static void the_last_export_closes_the_gpus(void **state) {
    int64_t objects = cuda_double_count().live_objects;
    cleave_runtime *rt;
    struct DLManagedTensorVersioned *tensor;
    (void)state;
    OK(cleave_runtime_create(NULL, &rt));
    OK(cleave_dlpack_export(make_filled(rt, 2, 5, 0), NULL, NULL, &tensor));
    OK(cleave_runtime_destroy(rt));
    int64_t value = 0;
    assert_false(cudaSetDevice(0) ||
                 cudaMemcpy(&value, tensor->dl_tensor.data, sizeof value, cudaMemcpyDeviceToHost));
    assert_int_equal(value, 5);
    tensor->deleter(tensor);
    EVENTUALLY(cuda_double_count().live_objects == objects);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GPU_TEST(the_demo_is_ordered_by_events_alone),
        GPU_TEST(an_import_holds_up_only_its_readers),
        GPU_TEST(the_host_waits_for_pinned_memory_to_arrive),
        GPU_TEST(an_unused_import_is_released_after_its_event),
        GPU_TEST(dlpack_follows_the_named_streams),
        GPU_TEST(a_released_export_is_written_after_its_last_read),
        GPU_TEST(a_released_export_is_freed_after_its_last_read),
        GPU_TEST(host_memory_waits_for_the_gpu_of_its_stream),
        cmocka_unit_test(a_consumer_may_still_read_when_the_gpus_close),
        cmocka_unit_test(the_last_export_closes_the_gpus)};
    const struct CMUnitTest old_driver_tests[] = {
        GPU_TEST(with_an_old_driver_the_host_waits_for_the_last_read)};
    has_old_driver = getenv("OLD_DRIVER") != NULL;
    suite_begin();
    return suite_end(has_old_driver ? cmocka_run_group_tests(old_driver_tests, NULL, NULL)
                                    : cmocka_run_group_tests(tests, NULL, NULL));
}
