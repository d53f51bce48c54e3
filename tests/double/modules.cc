/* The kernels that nvcc's objects register when a program starts, and the API that launches them.
 */
#include "tests/double/world.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>

namespace cuda_double {

namespace {

/* A fat binary is a header and then entries, each a header and a payload. */
struct fatbin_wrapper {
    int32_t magic, version;
    const char *data;
};

struct fatbin_header {
    uint32_t magic;
    uint16_t version, header_bytes;
    uint64_t bytes;
};

struct fatbin_entry {
    uint16_t kind, version;
    uint32_t header_bytes;
    uint64_t bytes;
};

constexpr uint16_t ptx_entry = 1;

struct registered_module {
    const char *fatbin;
    std::shared_ptr<ptx::module> read = {};
};

struct registered_function {
    registered_module *home;
    const char *name;
    function decoded = {};
};

/* By the address of the host's stub. Only start-up adds to it. */
std::unordered_map<const void *, registered_function> &registered_functions() {
    static auto *all = new std::unordered_map<const void *, registered_function>;
    return *all;
}

std::deque<registered_module> &registered_modules() {
    static auto *all = new std::deque<registered_module>;
    return *all;
}

thread_local std::vector<cudaLaunchConfig_t> pushed_configurations;

template <typename T>
T read_as(const char *data) {
    T value;
    memcpy(&value, data, sizeof value);
    return value;
}

std::string ptx_in(const char *fatbin, const char *kernel) {
    const auto header = read_as<fatbin_header>(fatbin);
    const char *at = fatbin + header.header_bytes, *end = at + header.bytes;
    while (at < end) {
        const auto entry = read_as<fatbin_entry>(at);
        const char *payload = at + entry.header_bytes;
        std::string text(payload, entry.kind == ptx_entry ? strnlen(payload, entry.bytes) : 0);
        if (text.find(".entry") != std::string::npos)
            return text;
        at = payload + entry.bytes;
    }
    violation("unsupported",
              "%s has no readable PTX: compile it for a virtual architecture, and with "
              "-Xfatbin=-compress=false",
              kernel);
}

/* Decodes it at its first use. NULL if nothing of that address is registered. */
function *function_at(const void *stub) {
    auto found = registered_functions().find(stub);
    if (found == registered_functions().end())
        return nullptr;
    registered_function &f = found->second;
    if (!f.home->read)
        f.home->read = ptx::read_module(ptx_in(f.home->fatbin, f.name));
    if (!f.decoded.code)
        f.decoded.code = ptx::find_kernel(f.home->read, f.name);
    f.decoded.copies_pieces = strstr(f.name, "copy_pieces") != nullptr;
    return f.decoded.code ? &f.decoded : nullptr;
}

} // namespace

} // namespace cuda_double

using namespace cuda_double;

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *stub,
                                void **arguments) {
    api_call call("cudaLaunchKernel", work_call);
    const function *f = function_at(stub);
    return f ? launch_function(call, *f, *config, arguments)
             : call.result(cudaErrorInvalidDeviceFunction);
}

cudaError_t cudaLaunchKernel(const void *stub, dim3 grid, dim3 block, void **arguments,
                             size_t shared_bytes, cudaStream_t handle) {
    const cudaLaunchConfig_t config = {grid, block, shared_bytes, handle, nullptr, 0};
    return cudaLaunchKernelExC(&config, stub, arguments);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *stub) {
    api_call call(__func__);
    const function *f = function_at(stub);
    if (!f)
        return call.result(cudaErrorInvalidDeviceFunction);
    *attributes = {};
    attributes->sharedSizeBytes = f->code->shared_bytes;
    attributes->localSizeBytes = f->code->local_bytes;
    attributes->maxThreadsPerBlock = int(f->code->most_threads);
    attributes->ptxVersion = f->code->architecture;
    attributes->binaryVersion = 90;
    return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void *stub, cudaFuncAttribute attribute, int value) {
    api_call call(__func__);
    function *f = function_at(stub);
    if (!f)
        return call.result(cudaErrorInvalidDeviceFunction);
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize)
        return cudaSuccess;
    if (size_t(value) + f->code->shared_bytes > most_shared_bytes)
        return call.result(cudaErrorInvalidValue);
    f->most_dynamic_shared_bytes[current_device] = size_t(value);
    return cudaSuccess;
}

/* PTX does not say how many registers a kernel needs, so they are no limit here. */
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, const void *stub,
                                                                   int threads, size_t shared_bytes,
                                                                   unsigned) {
    api_call call(__func__);
    const function *f = function_at(stub);
    if (!f || threads < 1)
        return call.result(f ? cudaErrorInvalidValue : cudaErrorInvalidDeviceFunction);
    const size_t shared = std::max<size_t>(f->code->shared_bytes + shared_bytes, 1);
    *blocks = std::min({32, threads_of_an_sm / threads, int(most_shared_bytes / shared)});
    return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *stub,
                                                          int threads, size_t shared_bytes) {
    return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, stub, threads,
                                                                  shared_bytes, 0);
}

/* What nvcc's host code calls. */
extern "C" {

void **__cudaRegisterFatBinary(void *wrapper) {
    registered_modules().push_back({static_cast<fatbin_wrapper *>(wrapper)->data});
    return reinterpret_cast<void **>(&registered_modules().back());
}

void __cudaRegisterFunction(void **home, const char *stub, char *, const char *name, int, uint3 *,
                            uint3 *, dim3 *, dim3 *, int *) {
    registered_functions().insert({stub, {reinterpret_cast<registered_module *>(home), name}});
}

void __cudaRegisterVar(void **, char *, char *, const char *, int, size_t, int, int) {}
void __cudaRegisterFatBinaryEnd(void **) {}
void __cudaUnregisterFatBinary(void **) {}

/* Only for managed variables, but an unoptimised object refers to it regardless. */
char __cudaInitModule(void **) {
    return 1;
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                     cudaStream_t handle) {
    pushed_configurations.push_back({grid, block, shared_bytes, handle, nullptr, 0});
    return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes,
                                       cudaStream_t *handle) {
    const cudaLaunchConfig_t config = pushed_configurations.back();
    pushed_configurations.pop_back();
    *grid = config.gridDim;
    *block = config.blockDim;
    *shared_bytes = config.dynamicSmemBytes;
    *handle = config.stream;
    return cudaSuccess;
}

cudaError_t __cudaGetKernel(const void **kernel, const void *stub) {
    *kernel = stub;
    return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                               size_t shared_bytes, cudaStream_t handle) {
    return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, handle);
}
}
