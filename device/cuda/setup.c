/* Finding, opening and closing GPUs. */
#include "device/cuda/backend.h"
#include "device/cuda/pieces.h"

#include <stdio.h>

/* The rest is left for NCCL, libraries' workspaces and the program itself. */
#define BUDGET_PERCENT 90

/* Without a driver the count is left unwritten (C24). */
cleave_status cuda_count_gpus(int *count) {
    *count = 0;
    cudaError_t error = cudaGetDeviceCount(count);
    if (error == cudaSuccess && *count > 0)
        return CLEAVE_OK;
    cuda_ignore(error);
    int driver = 0;
    cuda_ignore(cudaDriverGetVersion(&driver));
    return FAIL(CLEAVE_ERR_DEVICE, "no CUDA device is available: %s",
                driver == 0 ? "no NVIDIA driver is installed"
                            : cudaGetErrorString(error == cudaSuccess ? cudaErrorNoDevice : error));
}

void cuda_versions(int *toolkit, int *nccl) {
    *toolkit = CUDART_VERSION;
    *nccl = nccl_version();
}

static void synchronize(void *unused) {
    (void)unused;
    cuda_ignore(cudaDeviceSynchronize());
}

static void cuda_abandon(machine *m) {
    nccl_abort(m);
    for (int i = 0; i < m->here_count; i++)
        if (device_is_gpu(m->here[i]))
            cuda_clean_up(m->here[i], synchronize, NULL);
}

static void release_resources(void *opened) {
    device *d = opened;
    cuda_device *gpu = cuda_of(d);
    nccl_close(d->machine);
    cuda_staging_close(d);
    if (d->streams[STREAM_MEMORY])
        cuda_ignore(cudaStreamSynchronize(d->streams[STREAM_MEMORY]->native));
    if (gpu->pool)
        cuda_ignore(cudaMemPoolDestroy(gpu->pool));
    jit_close(d);
}

static void cuda_close(device *d) {
    cuda_call_on(d, release_resources, d);
}

static void cuda_forget(device *d) {
    cuda_context_close(d);
    free(d->backend);
    d->backend = NULL;
}

static const device_ops cuda_ops = {
    .allocate = cuda_allocate,
    .free = cuda_free,
    .close = cuda_close,
    .forget = cuda_forget,
    .trim = cuda_trim,
    .allocate_host = cuda_allocate_host,
    .free_host = cuda_free_host,
    .activate = cuda_activate,
    .call_on = cuda_call_on,
    .stream_create = cuda_stream_create,
    .stream_destroy = cuda_stream_destroy,
    .event_create = cuda_event_create,
    .event_destroy = cuda_event_destroy,
    .event_record = cuda_event_record,
    .event_wait = cuda_event_wait,
    .follow_producer = cuda_follow_producer,
    .follow_consumer = cuda_follow_consumer,
    .event_query = cuda_event_query,
    .event_seconds = cuda_event_seconds,
    .copy = cuda_copy,
    .copy_staged = cuda_copy_staged,
    .copy_pieces = cuda_copy_pieces,
    .start_collectives = nccl_start,
    .broadcast = nccl_broadcast,
    .exchange = nccl_exchange,
    .all_reduce = nccl_all_reduce,
    .name_job = nccl_name_job,
    .join_job = nccl_join_job,
    .broadcast_in_job = nccl_broadcast_in_job,
    .check_health = nccl_check_health,
    .abandon = cuda_abandon,
};

/* The pool keeps what it has grown to, and never hides a wait for another stream (C19). */
static cleave_status create_pool(const device *d, cudaMemPool_t *pool) {
    struct cudaMemPoolProps properties = {.allocType = cudaMemAllocationTypePinned,
                                          .location = cuda_location_of(d)};
    uint64_t keep_everything = UINT64_MAX;
    int never = 0;
    CUDA_TRY(d, cudaMemPoolCreate(pool, &properties), "creating a memory pool");
    CUDA_TRY(d, cudaMemPoolSetAttribute(*pool, cudaMemPoolAttrReleaseThreshold, &keep_everything),
             "setting up the memory pool");
    return cuda_check(
        d, cudaMemPoolSetAttribute(*pool, cudaMemPoolReuseAllowInternalDependencies, &never),
        "setting up the memory pool");
}

static cleave_status inspect(device *d) {
    struct cudaDeviceProp properties;
    size_t available, total;
    int max_pitch, has_pools;
    CUDA_TRY(d, cudaGetDeviceProperties(&properties, d->ordinal), "reading properties");
    CUDA_TRY(d, cudaDeviceGetAttribute(&max_pitch, cudaDevAttrMaxPitch, d->ordinal),
             "reading properties");
    CUDA_TRY(d, cudaDeviceGetAttribute(&has_pools, cudaDevAttrMemoryPoolsSupported, d->ordinal),
             "reading properties");
    CUDA_TRY(d, cudaMemGetInfo(&available, &total), "reading free memory");
    snprintf(d->model, sizeof d->model, "%.*s", (int)sizeof d->model - 1, properties.name);
    d->sm_count = properties.multiProcessorCount;
    d->shared_bytes = (int)properties.sharedMemPerBlockOptin;
    d->architecture = 10 * properties.major + properties.minor;
    d->memory = (int64_t)total;
    d->budget = (int64_t)available / 100 * BUDGET_PERCENT;
    cuda_of(d)->max_pitch = max_pitch;
    cuda_begin_blocking();
    cuda_ignore(pieces_load()); /* if it is missing, a launch says so */
    cuda_end_exclusion();
    return has_pools ? create_pool(d, &cuda_of(d)->pool) : CLEAVE_OK;
}

/* How many of the process's first `places` devices are on the same GPU as `d`. */
static int count_on_same_gpu(const device *d, int places) {
    int count = 0;
    for (device *const *other = d->machine->here; other < d->machine->here + places; other++)
        count += device_is_gpu(*other) && (*other)->ordinal == d->ordinal;
    return count;
}

cleave_status cuda_device_open(device *d) {
    int repeat = count_on_same_gpu(d, d->place);
    if (repeat == 0)
        snprintf(d->name, sizeof d->name, "cuda:%d", d->ordinal);
    else
        snprintf(d->name, sizeof d->name, "cuda:%d.%d", d->ordinal % 1000, repeat % 1000);
    d->backend = calloc(1, sizeof(cuda_device));
    if (!d->backend)
        return out_of_memory();
    cleave_status status = cuda_context_open(d);
    if (status != CLEAVE_OK) {
        free(d->backend);
        return status;
    }
    d->ops = &cuda_ops;
    CLEAVE_TRY(jit_open(d));
    CUDA_ON(d, status, inspect(d));
    return status;
}

cleave_status cuda_devices_connect(machine *m) {
    for (int i = 0; i < m->here_count; i++)
        if (device_is_gpu(m->here[i]))
            m->here[i]->budget /= max64(count_on_same_gpu(m->here[i], m->here_count), 1);
    return cuda_link_peers(m);
}
