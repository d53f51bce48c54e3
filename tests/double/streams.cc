/* The API of streams, events and host functions. */
#include "tests/double/world.h"

namespace cuda_double {

namespace {

struct event {
    int device;
    bool timed, recorded = false;
    point at = {0, 0};
    vector_clock clock = {};
    double issued = 0;
};

constexpr size_t stream_capacity = 1024;
constexpr auto spinner_nap = std::chrono::microseconds(50);

stream *legacy_streams[most_gpus];

/* What precedes the host function that this thread is in. */
thread_local const vector_clock *before_host_function;

stream &open_stream(world &w, bool blocking) {
    stream *s = nullptr;
    for (auto &old : w.streams)
        if (!s && !old->alive && old->queue.empty())
            s = old.get();
    if (!s) {
        s = w.streams.emplace_back(new stream).get();
        s->slot = w.streams.size() - 1;
    }
    s->device = current_device;
    s->alive = true;
    s->blocking = blocking;
    return *s;
}

event &event_of(const api_call &call, cudaEvent_t handle) {
    return *static_cast<event *>(handle_object(call, 'e', handle));
}

cudaError_t query(const api_call &call, point p, const vector_clock &known) {
    DOUBLE_TRY(call.admit());
    if (!is_visible(p)) {
        if (is_spinning()) { /* The GPUs need the core. */
            call.w.work_finished.wait_for(call.lock, spinner_nap);
        }
        return cudaErrorNotReady;
    }
    note_seen(p);
    call.w.host_clock.include(known);
    return cudaSuccess;
}

void record(const api_call &call, event &e, stream &s, operation marker) {
    if (e.device != s.device)
        violation("C2", "%s got an event of GPU %d for work of GPU %d", call.name, e.device,
                  s.device);
    enqueue(s, std::move(marker));
    e.recorded = true;
    e.at = s.end();
    e.clock = s.clock;
    e.issued = host_time();
}

} // namespace

cudaError_t query_event(const api_call &call, cudaEvent_t handle) {
    const event &e = event_of(call, handle);
    return query(call, e.at, e.clock);
}

cudaError_t record_after_gpu(const api_call &call, cudaEvent_t handle, int device) {
    event &e = event_of(call, handle);
    DOUBLE_TRY(call.admit(CUDA_DOUBLE_FAIL_CALL));
    stream &joined = open_stream(call.w, false);
    joined.device = device;
    joined.alive = false;
    operation marker;
    for (const auto &s : call.w.streams) {
        if (s->device == device && s.get() != &joined) {
            marker.after.push_back(s->end());
            joined.clock.include(s->clock);
        }
    }
    record(call, e, joined, std::move(marker));
    return cudaSuccess;
}

bool names_default_stream(cudaStream_t handle) {
    return !handle || handle == cudaStreamLegacy || handle == cudaStreamPerThread;
}

stream *legacy_stream(int device) {
    return legacy_streams[device];
}

bool is_legacy(const stream &s) {
    return legacy_streams[s.device] == &s;
}

stream &api_call::stream_of(cudaStream_t handle) const {
    if (!names_default_stream(handle))
        return *static_cast<stream *>(handle_object(*this, 's', handle));
    if (!legacy_streams[current_device])
        legacy_streams[current_device] = &open_stream(w, true);
    return *legacy_streams[current_device];
}

stream &api_call::stream_with_room(cudaStream_t handle) const {
    stream &s = stream_of(handle);
    if (s.entries >= stream_capacity) {
        hurry(1);
        w.work_finished.wait(lock, [&s] { return s.entries < stream_capacity; });
        hurry(-1);
    }
    return s;
}

} // namespace cuda_double

using namespace cuda_double;

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *created, unsigned flags) {
    api_call call(__func__);
    DOUBLE_TRY(call.admit(CUDA_DOUBLE_FAIL_CALL));
    stream &s = open_stream(call.w, !(flags & cudaStreamNonBlocking));
    *created = static_cast<cudaStream_t>(handle_create('s', &s));
    return cudaSuccess;
}

cudaError_t cudaStreamCreate(cudaStream_t *created) {
    return cudaStreamCreateWithFlags(created, cudaStreamDefault);
}

cudaError_t cudaStreamDestroy(cudaStream_t handle) {
    api_call call(__func__);
    if (names_default_stream(handle))
        return call.result(cudaErrorInvalidResourceHandle);
    call.stream_of(handle).alive = false;
    handle_destroy(handle);
    return call.admit();
}

cudaError_t cudaStreamQuery(cudaStream_t handle) {
    api_call call(__func__, poll_call);
    const stream &s = call.stream_of(handle);
    return query(call, s.end(), s.clock);
}

cudaError_t cudaStreamSynchronize(cudaStream_t handle) {
    api_call call(__func__);
    stream &s = call.stream_of(handle);
    call.w.counts.host_waits++;
    if (s.blocking)
        enqueue(s, {});
    return call.wait_for(s.end(), s.clock);
}

cudaError_t cudaDeviceSynchronize() {
    api_call call(__func__);
    call.may_block();
    for (size_t slot = 0; slot < call.w.streams.size(); slot++)
        if (const stream &s = *call.w.streams[slot]; s.device == current_device)
            (void)call.wait_for(s.end(), s.clock);
    return call.admit();
}

cudaError_t cudaStreamWaitEvent(cudaStream_t handle, cudaEvent_t waited, unsigned) {
    api_call call(__func__);
    stream &s = call.stream_with_room(handle);
    const event &e = event_of(call, waited);
    DOUBLE_TRY(call.admit(CUDA_DOUBLE_FAIL_CALL));
    if (!e.recorded)
        violation("C3", "a stream waits for an event that has not been recorded");
    call.w.counts.event_waits++;
    operation op;
    op.after.push_back(e.at);
    s.clock.include(e.clock);
    follow_call(e.issued);
    enqueue(s, std::move(op));
    return cudaSuccess;
}

cudaError_t cudaLaunchHostFunc(cudaStream_t handle, cudaHostFn_t function, void *argument) {
    api_call call(__func__);
    stream &s = call.stream_with_room(handle);
    DOUBLE_TRY(call.admit(CUDA_DOUBLE_FAIL_CALL));
    operation op;
    op.kind = CUDA_DOUBLE_HOST_FUNCTIONS;
    auto before = std::make_shared<vector_clock>();
    op.body = [function, argument, before] {
        before_host_function = before.get();
        function(argument);
        before_host_function = nullptr;
    };
    enqueue(s, std::move(op));
    *before = s.clock;
    return cudaSuccess;
}

void cuda_double_tell_host() {
    if (!before_host_function)
        violation("test", "%s was called outside a host function", __func__);
    std::lock_guard<std::mutex> lock(the_world().mutex);
    the_world().host_clock.include(*before_host_function);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *created, unsigned flags) {
    api_call call(__func__);
    DOUBLE_TRY(call.admit(CUDA_DOUBLE_FAIL_CALL));
    auto *e = new event{current_device, !(flags & cudaEventDisableTiming)};
    *created = static_cast<cudaEvent_t>(handle_create('e', e));
    return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t *created) {
    return cudaEventCreateWithFlags(created, cudaEventDefault);
}

cudaError_t cudaEventDestroy(cudaEvent_t handle) {
    api_call call(__func__);
    delete &event_of(call, handle);
    handle_destroy(handle);
    return call.admit();
}

cudaError_t cudaEventRecord(cudaEvent_t recorded, cudaStream_t handle) {
    api_call call(__func__);
    stream &s = call.stream_with_room(handle);
    event &e = event_of(call, recorded);
    DOUBLE_TRY(call.admit(CUDA_DOUBLE_FAIL_CALL));
    check_not_in_group(s);
    record(call, e, s, {});
    return cudaSuccess;
}

cudaError_t cudaEventQuery(cudaEvent_t handle) {
    return query_event(api_call(__func__, poll_call), handle);
}

cudaError_t cudaEventSynchronize(cudaEvent_t handle) {
    api_call call(__func__);
    const event &e = event_of(call, handle);
    call.w.counts.host_waits++;
    return call.wait_for(e.at, e.clock);
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t first, cudaEvent_t second) {
    api_call call(__func__);
    const event &start = event_of(call, first), &end = event_of(call, second);
    DOUBLE_TRY(call.admit());
    if (start.device != end.device)
        violation("C2", "the time between events of two GPUs is asked for");
    if (!start.timed || !end.timed || !start.recorded || !end.recorded)
        return call.result(cudaErrorInvalidResourceHandle);
    if (!has_passed(start.at) || !has_passed(end.at))
        return cudaErrorNotReady;
    *milliseconds = float((end_time(end.at) - end_time(start.at)) * 1e3);
    return cudaSuccess;
}
