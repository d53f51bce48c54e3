/* The part of the driver's API that Cleave uses: contexts, and PTX that is made at run time. The
 * driver and the runtime give their errors the same numbers. */
#include "tests/double/world.h"

#pragma GCC visibility push(default) /* Cleave finds these by name. */
#include <cuda.h>
#pragma GCC visibility pop

#include <cstring>
#include <dlfcn.h>
#include <map>

namespace cuda_double {

namespace {

struct library {
    std::shared_ptr<ptx::module> read;
    std::map<std::string, void *> kernels = {}; /* handles, by name */
};

/* A GPU's primary context is the address of its element. */
char primary_contexts[most_gpus];

CUcontext context_of(int device) {
    return reinterpret_cast<CUcontext>(&primary_contexts[device]);
}

int device_of(CUcontext context) {
    return int(reinterpret_cast<char *>(context) - primary_contexts);
}

library &library_of(const api_call &call, CUlibrary handle) {
    return *static_cast<library *>(handle_object(call, 'l', handle));
}

function &function_of(const api_call &call, const void *handle) {
    return *static_cast<function *>(handle_object(call, 'k', handle));
}

} // namespace

} // namespace cuda_double

using namespace cuda_double;

cudaError_t cudaGetDriverEntryPointByVersion(const char *symbol, void **address, unsigned version,
                                             unsigned long long,
                                             cudaDriverEntryPointQueryResult *status) {
    api_call call(__func__, quick_call);
    if (strcmp(symbol, "cuStreamGetCtx") == 0 && version >= 12050)
        violation("unsupported", "from version 12050 on, %s has a third parameter", symbol);
    *address = strcmp(symbol, "cuDevicePrimaryCtxRelease") == 0 /* cuda.h renames it */
                   ? reinterpret_cast<void *>(cuDevicePrimaryCtxRelease)
                   : dlsym(RTLD_DEFAULT, symbol);
    if (status)
        *status = *address ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound;
    return cudaSuccess;
}

CUresult cuGetErrorString(CUresult error, const char **text) {
    *text = cudaGetErrorString(cudaError_t(error));
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    api_call call(__func__, quick_call);
    *device = ordinal;
    return ordinal >= 0 && ordinal < call.w.gpu_count ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active) {
    api_call call(__func__, quick_call);
    if (device < 0 || device >= call.w.gpu_count)
        return CUDA_ERROR_INVALID_DEVICE;
    *flags = 0;
    *active = int(call.w.counts.contexts >> device & 1);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    api_call call(__func__, quick_call);
    if (device < 0 || device >= call.w.gpu_count)
        return CUDA_ERROR_INVALID_DEVICE;
    call.w.counts.contexts |= 1u << device;
    call.w.counts.live_objects++;
    *context = context_of(device);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice) {
    api_call call(__func__, quick_call);
    call.w.counts.live_objects--;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    api_call call(__func__, quick_call);
    *context = has_context ? context_of(current_device) : nullptr;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    api_call call(__func__, quick_call);
    has_context = context != nullptr;
    current_device = context ? device_of(context) : 0;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx(CUstream handle, CUcontext *context) {
    api_call call(__func__, quick_call);
    if (names_default_stream(handle) && !has_context)
        return CUDA_ERROR_INVALID_CONTEXT;
    *context = context_of(call.stream_of(handle).device);
    return CUDA_SUCCESS;
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent handle) {
    return CUresult(
        record_after_gpu(api_call(__func__, contextless_call), handle, device_of(context)));
}

CUresult cuEventQuery(CUevent handle) {
    return CUresult(query_event(api_call(__func__, contextless_poll_call), handle));
}

CUresult cuLibraryLoadData(CUlibrary *loaded, const void *code, CUjit_option *, void **, unsigned,
                           CUlibraryOption *, void **, unsigned) {
    api_call call(__func__, quick_call);
    if (cudaError_t error = call.admit(CUDA_DOUBLE_FAIL_CALL))
        return CUresult(error);
    const char *text = static_cast<const char *>(code);
    if (!strstr(text, ".version"))
        return CUDA_ERROR_INVALID_IMAGE;
    *loaded = static_cast<CUlibrary>(handle_create('l', new library{ptx::read_module(text)}));
    return CUDA_SUCCESS;
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary handle, const char *name) {
    api_call call(__func__, quick_call);
    library &l = library_of(call, handle);
    if (cudaError_t error = call.admit(CUDA_DOUBLE_FAIL_CALL))
        return CUresult(error);
    if (!l.kernels.count(name)) {
        std::shared_ptr<const ptx::kernel> code = ptx::find_kernel(l.read, name);
        if (!code)
            return CUDA_ERROR_NOT_FOUND;
        l.kernels[name] = handle_create('k', new function{code});
    }
    *kernel = static_cast<CUkernel>(l.kernels[name]);
    return CUDA_SUCCESS;
}

CUresult cuLibraryUnload(CUlibrary handle) {
    api_call call(__func__, quick_call);
    library *l = &library_of(call, handle);
    call.may_block();
    for (const auto &[name, kernel] : l->kernels) {
        delete &function_of(call, kernel);
        handle_destroy(kernel);
    }
    delete l;
    handle_destroy(handle);
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream handle, void **arguments, void **extra) {
    api_call call(__func__, work_call);
    if (extra)
        violation("unsupported", "the double takes a kernel's arguments one by one");
    const cudaLaunchConfig_t config = {
        {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, handle, nullptr, 0};
    return CUresult(launch_function(call, function_of(call, kernel), config, arguments));
}
