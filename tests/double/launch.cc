/* Enqueuing kernels and stand-ins, with the ranges that they declare. */
#include "device/packed_piece.h"
#include "tests/double/grid.h"
#include "tests/double/task_view.h"
#include "tests/double/world.h"

#include <cstddef>
#include <cstring>
#include <set>
#include <string>

namespace cuda_double {

namespace {

struct kernel_request {
    const char *name;
    std::vector<byte_range> declared;
    /* The arguments of a task's other GPUs, which the kernel may use if it can reach them. */
    std::vector<byte_range> foreign = {};
    bool may_touch_anything = false;
};

/* A name may die with its runtime, and reports come later. */
const char *lasting(const char *name) {
    static auto *names = new std::set<std::string, std::less<>>;
    auto found = names->find(name);
    return (found != names->end() ? found : names->emplace(name).first)->c_str();
}

std::vector<std::max_align_t> copy_of(const void *closure, size_t size) {
    std::vector<std::max_align_t> copy(size / sizeof(std::max_align_t) + 1);
    if (size > 0)
        memcpy(copy.data(), closure, size);
    return copy;
}

/* The declared ranges, and the foreign ones that the GPU can reach. */
std::vector<byte_range> task_ranges(const kernel_request &k, int device) {
    std::vector<byte_range> ranges = k.declared;
    for (const byte_range &range : k.declared) {
        const allocation *a = allocation_of(range, k.name);
        if (!a)
            violation("C12", "%s is given pageable host memory", k.name);
        if (!is_reachable(*a, device))
            violation(a->pool ? "C15" : "C14", "%s on GPU %d is given memory of GPU %d", k.name,
                      device, a->device);
    }
    for (const byte_range &range : k.foreign)
        if (const allocation *a = allocation_of(range, k.name); a && is_reachable(*a, device))
            ranges.push_back(range);
    return ranges;
}

/* Code of this machine, which reaches device memory through the pages that are opened for it. */
cudaError_t enqueue_native(const api_call &call, cudaStream_t handle, const kernel_request &k,
                           std::function<void()> run) {
    stream &s = call.stream_with_room(handle);
    DOUBLE_TRY(call.admit(CUDA_DOUBLE_FAIL_LAUNCH));
    call.require_current(s);
    std::vector<byte_range> ranges = task_ranges(k, s.device);
    add_undeclared(s.device, k.may_touch_anything, ranges);
    operation op;
    op.kind = CUDA_DOUBLE_KERNELS;
    op.body = [name = k.name, ranges = std::move(ranges), run = std::move(run)] {
        arena_open(name, ranges);
        run();
        arena_close();
    };
    call.w.counts.launches++;
    enqueue(s, std::move(op));
    note_accesses(s, k.name, k.declared);
    return cudaSuccess;
}

ptx::window window_of(const byte_range &range, int device, bool is_tracked) {
    const allocation &a = *allocation_of(range, "a kernel");
    const ptx::place where = !a.on_device()       ? ptx::place::host
                             : a.device == device ? ptx::place::own_gpu
                                                  : ptx::place::peer;
    return {
        range.begin, range.end,         backing_of(a.data) + (range.begin - uintptr_t(a.data)),
        where,       range.written,     where == ptx::place::peer && the_world().loses_peer_writes,
        is_tracked,  uintptr_t(a.data), uintptr_t(a.data) + a.bytes};
}

std::vector<char> pack_parameters(const ptx::kernel &code, void **arguments) {
    std::vector<char> packed(code.parameter_bytes);
    for (size_t i = 0; i < code.parameters.size(); i++)
        memcpy(packed.data() + code.parameters[i].offset, arguments[i], code.parameters[i].bytes);
    return packed;
}

byte_range range_of(const cleave_buffer &buffer, bool written) {
    byte_range range(buffer.data, size_t(buffer.item_size), written);
    for (int d = buffer.ndim - 1; d >= 0; d--)
        range.repeat(buffer.shape[d], buffer.strides[d]);
    return range;
}

/* In a task over several GPUs, each stream answers for its own arguments. */
kernel_request request_of(cudaStream_t handle) {
    task_view task = running_task();
    kernel_request k = {lasting(task.name ? task.name : "a kernel"), {}};
    k.may_touch_anything = !task.call;
    if (!task.call)
        return k;
    const cleave_call &call = *task.call;
    for (int i = 0; i < call.arg_count; i++) {
        const cleave_buffer &buffer = call.args[i];
        if (!buffer.data || buffer.count == 0 || buffer.item_size == 0)
            continue;
        bool written = task.arg_count != call.arg_count || running_task_writes(i);
        bool is_foreign = task.spans_devices && call.streams[i] != handle;
        (is_foreign ? k.foreign : k.declared).push_back(range_of(buffer, written));
    }
    if (call.result && task.result_size > 0 && !task.spans_devices)
        k.declared.emplace_back(call.result, task.result_size, true);
    return k;
}

/* A packed copy may touch its pieces and nothing else. */
kernel_request request_of(const piece_table &table, unsigned count) {
    kernel_request k = {"a packed copy", {}};
    for (const packed_piece *p = table.pieces; p < table.pieces + count; p++) {
        byte_range read(p->from, p->width, false), written(p->to, p->width, true);
        for (int a = PIECE_AXES - 1; a >= 0; a--) {
            read.repeat(p->count[a], p->from_stride[a]);
            written.repeat(p->count[a], p->to_stride[a]);
        }
        k.declared.insert(k.declared.end(), {read, written});
    }
    return k;
}

bool is_launchable(dim3 grid, dim3 block) {
    uint64_t threads = uint64_t(block.x) * block.y * block.z;
    return threads >= 1 && threads <= 1024 && block.z <= 64 && grid.x >= 1 && grid.x <= INT32_MAX &&
           grid.y >= 1 && grid.y <= UINT16_MAX && grid.z >= 1 && grid.z <= UINT16_MAX;
}

} // namespace

cudaError_t launch_function(const api_call &call, const function &f,
                            const cudaLaunchConfig_t &config, void **arguments) {
    const dim3 grid = config.gridDim, block = config.blockDim;
    stream &s = call.stream_with_room(config.stream);
    if (!is_launchable(grid, block))
        return call.result(cudaErrorInvalidConfiguration);
    if (block.x * block.y * block.z > f.code->most_threads ||
        config.dynamicSmemBytes > std::max(plain_shared_bytes - f.code->shared_bytes,
                                           f.most_dynamic_shared_bytes[s.device]))
        return call.result(cudaErrorInvalidValue);
    DOUBLE_TRY(call.admit(f.copies_pieces ? CUDA_DOUBLE_FAIL_COPY : CUDA_DOUBLE_FAIL_LAUNCH));
    call.require_current(s);

    const kernel_request k = f.copies_pieces
                                 ? request_of(*static_cast<piece_table *>(arguments[0]), grid.y)
                                 : request_of(config.stream);
    const std::vector<byte_range> ranges = task_ranges(k, s.device);
    const bool is_traced = !k.foreign.empty();
    struct launch_state : launch_trace {
        ptx::launch described;
        ptx::counts did = {};
    };
    auto state = std::make_shared<launch_state>();
    /* Counts depend a little on the order of warps, so while they are taken it is fixed. */
    state->described = {k.name,
                        f.code,
                        {grid.x, grid.y, grid.z},
                        {block.x, block.y, block.z},
                        config.dynamicSmemBytes,
                        pack_parameters(*f.code, arguments),
                        {},
                        is_timing() ? call.w.seed : call.w.random()};
    std::vector<byte_range> undeclared;
    add_undeclared(s.device, k.may_touch_anything, undeclared);
    for (const byte_range &range : ranges)
        state->described.windows.push_back(window_of(range, s.device, is_traced));
    for (const byte_range &range : undeclared)
        state->described.windows.push_back(window_of(range, s.device, false));

    operation op;
    op.kind = f.copies_pieces ? CUDA_DOUBLE_COPIES : CUDA_DOUBLE_KERNELS;
    op.body = [state] { state->did = ptx::run(state->described, state->touched); };
    op.finish = [state] { end_trace(*state); };
    op.estimate = [state, gpu = s.device](double ready) {
        return estimate_kernel(state->described.name, gpu, state->did, ready);
    };
    if (f.copies_pieces) {
        call.w.counts.copies++;
        call.w.counts.packed_copies++;
    } else {
        call.w.counts.launches++;
    }
    enqueue(s, std::move(op));
    note_accesses(s, k.name, ranges, is_traced ? state : nullptr);
    return cudaSuccess;
}

cudaError_t launch(const cudaLaunchConfig_t *config, void (*thread)(void *), const void *closure,
                   size_t closure_size) {
    api_call call("cudaLaunchKernel", work_call);
    if (!is_launchable(config->gridDim, config->blockDim))
        return call.result(cudaErrorInvalidConfiguration);
    kernel_request k = request_of(config->stream);
    return enqueue_native(call, config->stream, k,
                          [name = k.name, grid = config->gridDim, block = config->blockDim,
                           random = call.w.random(), thread,
                           copy = copy_of(closure, closure_size)]() mutable {
                              run_grid(name, grid, block, random, thread, copy.data());
                          });
}

} // namespace cuda_double

using namespace cuda_double;

cudaError_t cuda_double_enqueue(cudaStream_t handle, const char *name,
                                const cuda_double_range *ranges, int count, void (*run)(void *),
                                const void *closure, size_t closure_size) {
    api_call call(name, work_call);
    kernel_request k = {lasting(name), {}};
    for (const cuda_double_range *r = ranges; r < ranges + count; r++)
        if (r->width > 0)
            k.declared.push_back(byte_range(r->data, r->width, r->written)
                                     .repeat(int64_t(r->rows), int64_t(r->pitch)));
    return enqueue_native(call, handle, k, [run, copy = copy_of(closure, closure_size)]() mutable {
        run(copy.data());
    });
}
