/* The API of allocations and pools. */
#include "tests/double/world.h"

#include <algorithm>
#include <map>
#include <new>

namespace cuda_double {

struct memory_pool {
    int device;
    bool is_default;
    unsigned granted = 0; /* a bit for each other GPU that may reach it */
};

namespace {

constexpr std::align_val_t host_alignment{256};
constexpr size_t most_host_garbage = 16 << 10;

struct memory_state {
    std::map<uintptr_t, allocation> allocations;
    size_t used[most_gpus] = {};
};

memory_state &memories() {
    static auto *state = new memory_state;
    return *state;
}

std::shared_ptr<memory_pool> &pool_of(const api_call &call, cudaMemPool_t handle) {
    return *static_cast<std::shared_ptr<memory_pool> *>(handle_object(call, 'p', handle));
}

allocation &remember(void *data, size_t bytes, memory_kind kind, int device) {
    the_world().counts.live_objects++;
    return memories().allocations[uintptr_t(data)] = {
               static_cast<char *>(data), bytes, kind, device, {}, {0, 0}, {}};
}

/* Takes the allocation that starts at `data` off the books. */
allocation forget(const api_call &call, void *data, std::initializer_list<memory_kind> kinds) {
    auto found = memories().allocations.find(uintptr_t(data));
    if (found == memories().allocations.end() ||
        std::find(kinds.begin(), kinds.end(), found->second.kind) == kinds.end())
        violation("C17", "%s got %p, which is freed already or is not its kind of memory",
                  call.name, data);
    allocation a = std::move(found->second);
    memories().allocations.erase(found);
    call.w.counts.live_objects--;
    return a;
}

void give_back(const allocation &a) {
    if (a.on_device()) {
        memories().used[a.device] -= a.bytes;
        arena_free(a.data, a.bytes);
    } else if (a.kind != memory_kind::registered) {
        operator delete(a.data, host_alignment);
    }
}

cudaError_t allocate_on_device(const api_call &call, void **data, size_t bytes, int device) {
    DOUBLE_TRY(call.admit(CUDA_DOUBLE_FAIL_ALLOCATION));
    *data = nullptr;
    if (bytes == 0)
        return cudaSuccess;
    if (bytes > call.w.gpu_bytes - memories().used[device] || !(*data = arena_allocate(bytes)))
        return call.result(cudaErrorMemoryAllocation);
    memories().used[device] += bytes;
    return cudaSuccess;
}

cudaError_t require_pools(const api_call &call) {
    return call.result(call.w.has_pools ? cudaSuccess : cudaErrorNotSupported);
}

cudaError_t allocate_in_order(const api_call &call, void **data, size_t bytes,
                              const std::shared_ptr<memory_pool> &pool, stream &s) {
    DOUBLE_TRY(require_pools(call));
    DOUBLE_TRY(allocate_on_device(call, data, bytes, pool->device));
    if (bytes == 0)
        return cudaSuccess;
    enqueue(s, {});
    allocation &a = remember(*data, bytes, memory_kind::pooled, pool->device);
    a.pool = pool;
    a.born = s.end();
    return cudaSuccess;
}

cudaError_t allocate_on_host(const char *name, void **data, size_t bytes, memory_kind kind) {
    api_call call(name);
    DOUBLE_TRY(call.admit(CUDA_DOUBLE_FAIL_ALLOCATION));
    call.may_block();
    *data = bytes > 0 ? operator new(bytes, host_alignment, std::nothrow) : nullptr;
    if (!*data)
        return call.result(bytes > 0 ? cudaErrorMemoryAllocation : cudaSuccess);
    fill_with_garbage(static_cast<char *>(*data), std::min(bytes, most_host_garbage));
    remember(*data, bytes, kind, current_device);
    return cudaSuccess;
}

/* Only the legacy stream is waited for. That a free waits for the others is not promised. */
cudaError_t free_now(const char *name, void *data, std::initializer_list<memory_kind> kinds) {
    api_call call(name);
    if (!data)
        return call.admit();
    call.may_block();
    allocation a = forget(call, data, kinds);
    for (int device = 0; device < most_gpus && a.kind != memory_kind::pooled; device++)
        if (const stream *legacy = legacy_stream(device))
            (void)call.wait_for(legacy->end(), legacy->clock);
    check_unused(a, call.w.host_clock, a.kind == memory_kind::pooled ? "C18" : "C9", name);
    give_back(a);
    return call.admit();
}

/* The first allocation that has any of these bytes. */
allocation *first_within(uintptr_t begin, uintptr_t end) {
    auto &all = memories().allocations;
    auto next = all.upper_bound(begin);
    if (next != all.begin() && begin - std::prev(next)->first < std::prev(next)->second.bytes)
        --next;
    return next != all.end() && next->first < end ? &next->second : nullptr;
}

} // namespace

allocation *allocation_of(const byte_range &range, const char *user) {
    allocation *a = first_within(range.begin, range.end);
    if (!a && arena_contains(range.begin))
        violation("C17", "use after free: %s uses device memory that is not allocated", user);
    if (a && (range.begin < uintptr_t(a->data) || range.end > uintptr_t(a->data) + a->bytes))
        violation("C11", "%s reaches outside an allocation of %zu bytes", user, a->bytes);
    return a;
}

bool is_reachable(const allocation &a, int device) {
    if (!a.on_device() || a.device == device)
        return true;
    return a.pool ? a.pool->granted >> device & 1 : the_world().peer_enabled[device][a.device];
}

void add_undeclared(int device, bool all, std::vector<byte_range> &ranges) {
    for (const auto &[address, a] : memories().allocations)
        if ((all || !a.pool || a.pool->is_default) && is_reachable(a, device))
            ranges.emplace_back(a.data, a.bytes, true);
}

} // namespace cuda_double

using namespace cuda_double;

cudaError_t cudaMalloc(void **data, size_t bytes) {
    api_call call(__func__);
    call.may_block();
    DOUBLE_TRY(allocate_on_device(call, data, bytes, current_device));
    if (*data)
        remember(*data, bytes, memory_kind::device, current_device);
    return cudaSuccess;
}

cudaError_t cudaMallocAsync(void **data, size_t bytes, cudaStream_t handle) {
    api_call call(__func__);
    stream &s = call.stream_with_room(handle);
    auto pool = std::make_shared<memory_pool>(memory_pool{s.device, true});
    return allocate_in_order(call, data, bytes, pool, s);
}

cudaError_t cudaMallocFromPoolAsync(void **data, size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t handle) {
    api_call call(__func__);
    return allocate_in_order(call, data, bytes, pool_of(call, pool), call.stream_with_room(handle));
}

cudaError_t cudaFreeAsync(void *data, cudaStream_t handle) {
    api_call call(__func__);
    stream &s = call.stream_with_room(handle);
    if (!data)
        return call.admit();
    DOUBLE_TRY(require_pools(call));
    call.require_current(s);
    auto a = std::make_shared<allocation>(
        forget(call, data, {memory_kind::pooled, memory_kind::device}));
    operation op;
    op.finish = [a] { give_back(*a); };
    enqueue(s, std::move(op));
    check_unused(*a, s.clock, "C17", __func__);
    return call.admit();
}

cudaError_t cudaFree(void *data) {
    return free_now(__func__, data,
                    {memory_kind::device, memory_kind::pooled, memory_kind::managed});
}

cudaError_t cudaHostAlloc(void **data, size_t bytes, unsigned) {
    return allocate_on_host(__func__, data, bytes, memory_kind::pinned);
}

cudaError_t cudaMallocHost(void **data, size_t bytes) {
    return allocate_on_host(__func__, data, bytes, memory_kind::pinned);
}

cudaError_t cudaMallocManaged(void **data, size_t bytes, unsigned) {
    return allocate_on_host(__func__, data, bytes, memory_kind::managed);
}

cudaError_t cudaFreeHost(void *data) {
    return free_now(__func__, data, {memory_kind::pinned});
}

cudaError_t cudaHostRegister(void *data, size_t bytes, unsigned) {
    api_call call(__func__);
    DOUBLE_TRY(call.admit(CUDA_DOUBLE_FAIL_ALLOCATION));
    call.may_block();
    if (first_within(uintptr_t(data), uintptr_t(data) + bytes))
        return call.result(cudaErrorHostMemoryAlreadyRegistered);
    remember(data, bytes, memory_kind::registered, current_device);
    return cudaSuccess;
}

cudaError_t cudaHostUnregister(void *data) {
    if (api_call call(__func__, steering_call); !memories().allocations.count(uintptr_t(data)))
        return call.result(cudaErrorHostMemoryNotRegistered);
    return free_now(__func__, data, {memory_kind::registered});
}

cudaError_t cudaHostGetDevicePointer(void **on_device, void *on_host, unsigned) {
    api_call call(__func__);
    const allocation *a = allocation_of({on_host, 1, false}, __func__);
    *on_device = on_host;
    return call.result(a && !a->on_device() ? cudaSuccess : cudaErrorInvalidValue);
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *data) {
    api_call call(__func__);
    DOUBLE_TRY(call.admit());
    const allocation *a = allocation_of({data, 1, false}, __func__);
    *attributes = {};
    attributes->type = !a                                ? cudaMemoryTypeUnregistered
                       : a->on_device()                  ? cudaMemoryTypeDevice
                       : a->kind == memory_kind::managed ? cudaMemoryTypeManaged
                                                         : cudaMemoryTypeHost;
    attributes->device = a ? a->device : cudaInvalidDeviceId;
    attributes->devicePointer = a ? const_cast<void *>(data) : nullptr;
    attributes->hostPointer = a && a->on_device() ? nullptr : const_cast<void *>(data);
    return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t *available, size_t *total) {
    api_call call(__func__);
    DOUBLE_TRY(call.admit(CUDA_DOUBLE_FAIL_CALL));
    *total = call.w.gpu_bytes;
    *available = *total - memories().used[current_device];
    return cudaSuccess;
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t *created, const cudaMemPoolProps *properties) {
    api_call call(__func__);
    DOUBLE_TRY(call.admit(CUDA_DOUBLE_FAIL_CALL));
    DOUBLE_TRY(call.check_device(properties->location.id));
    DOUBLE_TRY(require_pools(call));
    if (properties->allocType != cudaMemAllocationTypePinned ||
        properties->location.type != cudaMemLocationTypeDevice)
        return call.result(cudaErrorInvalidValue);
    auto *pool = new std::shared_ptr<memory_pool>(new memory_pool{properties->location.id, false});
    *created = static_cast<cudaMemPool_t>(handle_create('p', pool));
    return cudaSuccess;
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
    api_call call(__func__);
    delete &pool_of(call, pool);
    handle_destroy(pool);
    return call.admit();
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr, void *) {
    api_call call(__func__);
    pool_of(call, pool);
    return call.admit(CUDA_DOUBLE_FAIL_CALL);
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t) {
    api_call call(__func__);
    pool_of(call, pool);
    return call.admit();
}

cudaError_t cudaMemPoolSetAccess(cudaMemPool_t handle, const cudaMemAccessDesc *grants,
                                 size_t count) {
    api_call call(__func__);
    memory_pool &pool = *pool_of(call, handle);
    DOUBLE_TRY(call.admit(CUDA_DOUBLE_FAIL_CALL));
    for (const cudaMemAccessDesc *grant = grants; grant < grants + count; grant++) {
        int device = grant->location.id;
        if (device != pool.device && !call.w.are_peers(device, pool.device))
            violation("C15", "GPU %d cannot reach the pool of GPU %d", device, pool.device);
        pool.granted &= ~(1u << device);
        pool.granted |= unsigned(grant->flags != cudaMemAccessFlagsProtNone) << device;
    }
    return cudaSuccess;
}
