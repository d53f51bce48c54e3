/* What surrounds every call of CUDA: the thread's current device, errors, and keeping calls that
 * may block away from collectives.
 *
 * Devices are selected through the driver's contexts. Only so can a thread that had none be left
 * with none: cudaSetDevice would start one on GPU 0 (C29). */
#include "device/cuda/backend.h"

#include <cuda.h>
#include <pthread.h>
#include <string.h>

/* The driver's errors have the runtime's numbers. */
#define DRIVER_FUNCTIONS(X)                                                                        \
    X(DeviceGet)                                                                                   \
    X(DevicePrimaryCtxRetain)                                                                      \
    X(DevicePrimaryCtxRelease)                                                                     \
    X(CtxGetCurrent)                                                                               \
    X(CtxSetCurrent)                                                                               \
    X(EventQuery)

static struct {
    bool is_complete;
#define DECLARE(name) __typeof__(cu##name) *name; // NOLINT(bugprone-macro-parentheses)
    DRIVER_FUNCTIONS(DECLARE)
} driver;

/* One for the process, since two runtimes may share GPUs. */
static pthread_rwlock_t exclusion = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

void cuda_ignore(cudaError_t error) {
    if (error != cudaSuccess)
        (void)cudaGetLastError();
}

cleave_status cuda_check(const device *d, cudaError_t error, const char *what) {
    if (error == cudaSuccess)
        return CLEAVE_OK;
    cuda_ignore(error);
    return FAIL(error == cudaErrorMemoryAllocation ? CLEAVE_ERR_MEMORY : CLEAVE_ERR_DEVICE,
                "%s: %s failed: %s", d->name, what, cudaGetErrorString(error));
}

bool cuda_find_function(const char *name, unsigned version, void *function) {
    void *address = NULL;
#if CUDART_VERSION >= 12050
    cuda_ignore(cudaGetDriverEntryPointByVersion(name, &address, version, cudaEnableDefault, NULL));
#else /* These give the toolkit's own version, and none of ours changed before 12.5. */
    if (version <= CUDART_VERSION)
        cuda_ignore(cudaGetDriverEntryPoint(name, &address, cudaEnableDefault, NULL));
#endif
    memcpy(function, &address, sizeof address);
    return address != NULL;
}

static void find_functions(void) {
    driver.is_complete = true;
#define FIND(name)                                                                                 \
    driver.is_complete &= cuda_find_function("cu" #name, OLDEST_CUDA, (void *)&driver.name);
    DRIVER_FUNCTIONS(FIND)
}

/* The runtime takes a reference of its own, so the context outlives ours, as do kernels' data. */
cleave_status cuda_context_open(device *d) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    CUDA_TRY(d, cudaInitDevice(d->ordinal, 0, 0), "initialising");
    pthread_once(&once, find_functions);
    if (!driver.is_complete)
        return FAIL(CLEAVE_ERR_DEVICE, "%s: the NVIDIA driver is too old", d->name);
    cuda_device *gpu = cuda_of(d);
    CUcontext context;
    CUDA_TRY(d, (cudaError_t)driver.DeviceGet(&gpu->handle, d->ordinal), "initialising");
    CUDA_TRY(d, (cudaError_t)driver.DevicePrimaryCtxRetain(&context, gpu->handle), "initialising");
    gpu->context = context;
    return CLEAVE_OK;
}

void cuda_context_close(const device *d) {
    (void)driver.DevicePrimaryCtxRelease(cuda_of(d)->handle);
}

static cudaError_t read_context(void **context) {
    CUcontext current = NULL;
    CUresult result = driver.CtxGetCurrent(&current);
    *context = current;
    return (cudaError_t)result;
}

static cudaError_t set_context(void *context) {
    return (cudaError_t)driver.CtxSetCurrent(context);
}

/* Unlike the runtime's query this needs no context, so any thread may poll. */
cleave_status cuda_event_query(device *d, void *event, bool *complete) {
    cudaError_t error = (cudaError_t)driver.EventQuery(event);
    *complete = error == cudaSuccess;
    return error == cudaErrorNotReady ? CLEAVE_OK : cuda_check(d, error, "running enqueued work");
}

cleave_status cuda_enter(const device *d, cuda_scope *scope) {
    return cuda_enter_context(d, cuda_of(d)->context, scope);
}

cleave_status cuda_enter_context(const device *d, void *wanted, cuda_scope *scope) {
    *scope = (cuda_scope){.previous = thread_context, .known = thread_context};
    if (!thread_context)
        CUDA_TRY(d, read_context(&scope->previous), "reading the current device");
    scope->has_switched = scope->previous != wanted;
    if (scope->has_switched)
        CUDA_TRY(d, set_context(wanted), "selecting the device");
    thread_context = wanted;
    return CLEAVE_OK;
}

void cuda_leave(const cuda_scope *scope) {
    if (thread_may_switch_device)
        return;
    if (scope->has_switched)
        cuda_ignore(set_context(scope->previous));
    thread_context = scope->known;
}

/* Within a kernel function nothing is known, since that may select a device itself. */
cleave_status cuda_activate(device *d) {
    if (!thread_may_switch_device)
        return cuda_check(d, set_context(cuda_of(d)->context), "selecting the device");
    cuda_scope scope;
    return cuda_enter(d, &scope);
}

void cuda_clean_up(const device *d, void (*function)(void *), void *argument) {
    cuda_scope scope;
    (void)cuda_enter(d, &scope);
    function(argument);
    cuda_leave(&scope);
}

void cuda_begin_blocking(void) {
    pthread_rwlock_rdlock(&exclusion);
}

void cuda_begin_collective(void) {
    pthread_rwlock_wrlock(&exclusion);
}

void cuda_end_exclusion(void) {
    pthread_rwlock_unlock(&exclusion);
}

void cuda_call_on(device *d, void (*function)(void *), void *argument) {
    cuda_begin_blocking();
    cuda_clean_up(d, function, argument);
    cuda_end_exclusion();
    thread_context = NULL;
}
