/* The API of copies and fills. */
#include "tests/double/world.h"

#include <cstring>

namespace cuda_double {

namespace {

constexpr int not_a_peer_copy = -1;

struct copy_side {
    const void *data;
    size_t pitch;
    int device = not_a_peer_copy;
};

struct copy_request {
    copy_side to, from;
    size_t width, rows;
    cudaMemcpyKind kind;
};

byte_range range_of(const copy_request &c, bool written) {
    const copy_side &side = written ? c.to : c.from;
    return byte_range(side.data, c.width, written).repeat(int64_t(c.rows), int64_t(side.pitch));
}

bool is_on_device(const allocation *a) {
    return a && a->on_device();
}

int gpu_of(const allocation *a) {
    return is_on_device(a) ? a->device : host_side;
}

/* Without peer access a copy goes through the host, and arrives (C30). */
bool is_lost(const world &w, const allocation *from, const allocation *to) {
    return w.loses_peer_writes && is_on_device(from) && is_on_device(to) &&
           from->device != to->device && is_reachable(*to, from->device);
}

void check_side(const api_call &call, const copy_request &c, const stream &s, bool written,
                const allocation *a) {
    const copy_side &side = written ? c.to : c.from;
    if (c.rows > 1 && (side.pitch < c.width || side.pitch > INT32_MAX))
        violation("C13", "%s has a pitch of %zu for a width of %zu", call.name, side.pitch,
                  c.width);
    if (side.device != not_a_peer_copy) {
        if (!is_on_device(a) || a->device != side.device)
            violation("C16", "%s names GPU %d for memory that is not there", call.name,
                      side.device);
        return;
    }
    bool said_device = c.kind == cudaMemcpyDeviceToDevice ||
                       c.kind == (written ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost);
    if (c.kind != cudaMemcpyDefault && said_device != is_on_device(a) &&
        !(a && a->kind == memory_kind::managed))
        violation("C11", "the direction of %s contradicts its pointers", call.name);
    if (a && a->pool) {
        call.require_current(s);
        if (a->device != s.device && !is_legacy(s))
            violation("C16", "%s on GPU %d touches pool memory of GPU %d", call.name, s.device,
                      a->device);
    }
}

void copy_rows(const copy_request &c, const char *from) {
    for (size_t row = 0; row < c.rows; row++)
        memcpy(backing_of(c.to.data) + row * c.to.pitch, from + row * c.from.pitch, c.width);
}

/* A plain cudaMemcpy waits only if the host is to get the bytes, or must keep them still (C10). */
cudaError_t copy(const char *name, const copy_request &c, cudaStream_t handle, bool plain = false) {
    api_call call(name, work_call);
    stream &s = call.stream_with_room(handle);
    DOUBLE_TRY(call.admit(CUDA_DOUBLE_FAIL_COPY));
    if (c.width == 0 || c.rows == 0)
        return cudaSuccess;
    byte_range read = range_of(c, false), written = range_of(c, true);
    const allocation *from = allocation_of(read, name), *to = allocation_of(written, name);
    check_side(call, c, s, false, from);
    check_side(call, c, s, true, to);
    if (read.overlaps(written))
        violation("C11", "the two sides of %s overlap", name);

    call.w.counts.copies++;
    call.w.counts.pageable_copies += !from || !to;
    call.w.counts.peer_copies +=
        is_on_device(from) && is_on_device(to) && from->device != to->device;
    if (plain || !from || !to)
        call.may_block();
    bool stages = plain && !from && is_on_device(to);
    bool waits =
        !is_on_device(to) ? plain || !is_on_device(from) : plain && !stages && !is_on_device(from);
    operation op;
    op.kind = CUDA_DOUBLE_COPIES;
    const char *source = backing_of(c.from.data);
    if (stages)
        op.body = [c, staged = std::vector<char>(source, source + (read.end - read.begin))] {
            copy_rows(c, staged.data());
        };
    else if (!is_lost(call.w, from, to))
        op.body = [c, source] { copy_rows(c, source); };
    op.estimate = [here = gpu_of(from), there = gpu_of(to), bytes = c.width * c.rows](
                      double ready) { return estimate_copy(here, there, bytes, ready); };
    enqueue(s, std::move(op));
    note_accesses(s, name, {read, written});
    return waits ? call.wait_for(s.end(), s.clock) : cudaSuccess;
}

copy_side side_of(const cudaPitchedPtr &memory, const cudaPos &at, int device) {
    return {static_cast<char *>(memory.ptr) + at.y * memory.pitch + at.x, memory.pitch, device};
}

} // namespace

} // namespace cuda_double

using namespace cuda_double;

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
    return copy(__func__, {{to, 0}, {from, 0}, bytes, 1, kind}, nullptr, true);
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t handle) {
    return copy(__func__, {{to, 0}, {from, 0}, bytes, 1, kind}, handle);
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                              size_t width, size_t rows, cudaMemcpyKind kind, cudaStream_t handle) {
    return copy(__func__, {{to, to_pitch}, {from, from_pitch}, width, rows, kind}, handle);
}

cudaError_t cudaMemcpyPeerAsync(void *to, int to_device, const void *from, int from_device,
                                size_t bytes, cudaStream_t handle) {
    return copy(__func__, {{to, 0, to_device}, {from, 0, from_device}, bytes, 1, cudaMemcpyDefault},
                handle);
}

cudaError_t cudaMemcpy3DPeerAsync(const cudaMemcpy3DPeerParms *p, cudaStream_t handle) {
    if (p->srcArray || p->dstArray || p->extent.depth > 1 || p->srcPos.z || p->dstPos.z)
        violation("unsupported", "the double copies only one slice of linear memory at a time");
    if (p->srcPos.y + p->extent.height > p->srcPtr.ysize ||
        p->dstPos.y + p->extent.height > p->dstPtr.ysize)
        violation("C13", "%s copies more rows than a slice has", __func__);
    return copy(__func__,
                {side_of(p->dstPtr, p->dstPos, p->dstDevice),
                 side_of(p->srcPtr, p->srcPos, p->srcDevice), p->extent.width,
                 p->extent.height * p->extent.depth, cudaMemcpyDefault},
                handle);
}

cudaError_t cudaMemsetAsync(void *data, int value, size_t bytes, cudaStream_t handle) {
    api_call call(__func__, work_call);
    stream &s = call.stream_with_room(handle);
    DOUBLE_TRY(call.admit(CUDA_DOUBLE_FAIL_COPY));
    if (bytes == 0)
        return cudaSuccess;
    call.require_current(s);
    byte_range written(data, bytes, true);
    const allocation *a = allocation_of(written, __func__);
    if (!a || !is_reachable(*a, s.device))
        return call.result(cudaErrorInvalidValue);
    operation op;
    op.kind = CUDA_DOUBLE_COPIES;
    op.body = [target = backing_of(data), value, bytes] { memset(target, value, bytes); };
    op.estimate = [gpu = s.device, bytes](double ready) {
        return estimate_fill(gpu, bytes, ready);
    };
    call.w.counts.copies++;
    enqueue(s, std::move(op));
    note_accesses(s, __func__, {written});
    return cudaSuccess;
}

cudaError_t cudaMemset(void *data, int value, size_t bytes) {
    return cudaMemsetAsync(data, value, bytes, nullptr);
}
