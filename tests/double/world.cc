/* Settings, violations, injected failures, and what every call of the API goes through. */
#include "tests/double/world.h"

#include "core/base.h"
#include "tests/double/task_view.h"

#include <atomic>
#include <cinttypes>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <unistd.h>
#include <unordered_map>

namespace cuda_double {

thread_local int current_device;
thread_local bool has_context;

namespace {

thread_local cudaError_t last_error;
uint64_t reported_seed;

int64_t setting(const char *name, int64_t otherwise, int64_t lowest, int64_t highest) {
    const char *text = getenv(name);
    if (!text || !*text)
        return otherwise;
    char *end;
    int64_t value = strtoll(text, &end, 10);
    if (*end || value < lowest || value > highest)
        violation("setting", "%s must be a number from %" PRId64 " to %" PRId64, name, lowest,
                  highest);
    return value;
}

void read_failure_setting(world &w) {
    static const char *const names[CUDA_DOUBLE_FAILURES] = {
        "allocation:",   "launch:", "copy:",           "collective:",
        "communicator:", "call:",   "running-kernel:", "running-collective:"};
    const char *text = getenv("CUDA_DOUBLE_FAIL");
    if (!text || !*text)
        return;
    for (int what = 0; what < CUDA_DOUBLE_FAILURES; what++) {
        size_t length = strlen(names[what]);
        int64_t nth = strncmp(text, names[what], length) ? 0 : strtoll(text + length, nullptr, 10);
        if (nth > 0) {
            w.failures[what] = {nth - 1, INT64_MAX};
            return;
        }
    }
    violation("setting", "CUDA_DOUBLE_FAIL must look like launch:3");
}

void report_leaks(int status, void *) {
    int64_t live = status == 0 ? cuda_double_count().live_objects : 0;
    if (live == 0)
        return;
    fprintf(stderr,
            "cuda double: leak: %" PRId64
            " allocations, streams, events, pools or communicators were never destroyed\n",
            live);
    fflush(nullptr);
    _exit(CUDA_DOUBLE_VIOLATION);
}

struct handle_table {
    uintptr_t last = 0x1000;
    std::unordered_map<const void *, std::pair<char, void *>> objects;
};

handle_table &handles() {
    static auto *table = new handle_table;
    return *table;
}

} // namespace

/* It leaves through exit, so that a test can still print its own seed. */
void violation(const char *rule, const char *format, ...) {
    static std::atomic_flag reported = ATOMIC_FLAG_INIT;
    while (reported.test_and_set())
        pause();
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fprintf(stderr, "cuda double: %s: %s (CUDA_DOUBLE_SEED=%" PRIu64 ")\n", rule, message,
            reported_seed);
    exit(CUDA_DOUBLE_VIOLATION);
}

world::world()
    : gpu_count(int(setting("CUDA_DOUBLE_GPUS", 4, 0, most_gpus))),
      nccl_version(int(setting("CUDA_DOUBLE_NCCL", 22809, 0, 99999))),
      peer_group(int(setting("CUDA_DOUBLE_PEERS", most_gpus, 0, most_gpus))),
      seed(uint64_t(setting("CUDA_DOUBLE_SEED", 1, INT64_MIN, INT64_MAX))),
      random_state(scramble(seed)),
      gpu_bytes(size_t(setting("CUDA_DOUBLE_MEMORY_MIB", 4096, 1, 16384) * MIB)),
      patience_ms(setting("CUDA_DOUBLE_PATIENCE_MS", 20000, 1, INT32_MAX)),
      sm_count(int(setting("CUDA_DOUBLE_SMS", 132, 1, 1024))),
      has_pools(setting("CUDA_DOUBLE_POOLS", 1, 0, 1)),
      loses_peer_writes(setting("CUDA_DOUBLE_LOSSY_PEERS", 0, 0, 1)),
      logs_launches(setting("CUDA_DOUBLE_LOG", 0, 0, 1)),
      has_own_cards(setting("CUDA_DOUBLE_OWN_CARDS", 0, 0, 1)) {
    peer_group = peer_group > 0 ? peer_group : 1;
    reported_seed = seed;
    read_failure_setting(*this);
    on_exit(report_leaks, nullptr);
    if (const char *path = getenv("CUDA_DOUBLE_REPORT"); path && *path)
        start_report(path);
}

/* It is never destroyed, because its threads run until the process ends. */
world &the_world() {
    static auto *w = new world;
    return *w;
}

uint64_t world::random() {
    return scramble(scramble(++random_state));
}

bool world::should_fail(cuda_double_failure what) {
    auto &plan = failures[what];
    if (plan.times == 0 || plan.skip-- > 0)
        return false;
    plan.times--;
    injected++;
    return true;
}

api_call::api_call(const char *function, call_kind kind)
    : name(function), w(the_world()), lock(w.mutex) {
    if (in_stream_work)
        violation("C21", "%s was called from a host function or a kernel", name);
    if (!kind.is_cuda)
        return;
    if (runtime_lock_is_held()) {
        w.counts.calls_under_lock++;
        violation("lock", "%s was called with the runtime's lock", name);
    }
    if (kind.needs_context && w.gpu_count > 0) {
        has_context = true;
        w.counts.contexts |= 1u << current_device;
    }
    if (!kind.is_poll) {
        w.counts.calls++;
        spend_host_time(kind.host_seconds);
    }
    if (kind.needs_context && !kind.is_poll)
        note_host_activity();
    if (w.held_call == name) {
        w.counts.held_calls++;
        w.work_finished.wait(lock, [this] { return w.held_call != name; });
    }
}

cudaError_t api_call::result(cudaError_t error) const {
    const bool is_of_runtime = strncmp(name, "cuda", 4) == 0;
    if (error != cudaSuccess && error != cudaErrorNotReady && is_of_runtime)
        last_error = error;
    return error;
}

cudaError_t api_call::admit(cuda_double_failure what) const {
    if (w.gpu_count == 0)
        return result(cudaErrorNoDevice);
    if (w.sticky != cudaSuccess || what == CUDA_DOUBLE_FAILURES || !w.should_fail(what))
        return result(w.sticky);
    return result(what == CUDA_DOUBLE_FAIL_ALLOCATION ? cudaErrorMemoryAllocation
                  : what == CUDA_DOUBLE_FAIL_LAUNCH   ? cudaErrorLaunchOutOfResources
                                                      : cudaErrorUnknown);
}

cudaError_t api_call::check_device(int device) const {
    return result(device >= 0 && device < w.gpu_count ? cudaSuccess : cudaErrorInvalidDevice);
}

void api_call::require_current(const stream &s) const {
    if (s.device != current_device)
        violation("C2", "%s uses a stream of GPU %d while GPU %d is current", name, s.device,
                  current_device);
}

void api_call::may_block() const {
    w.counts.host_waits++;
    check_no_open_collective(name);
}

cudaError_t api_call::wait_for(point p, vector_clock known) {
    hurry(1);
    w.work_finished.wait(lock, [p] { return is_visible(p); });
    hurry(-1);
    note_seen(p);
    w.host_clock.include(known);
    return result(w.sticky);
}

void *handle_create(char kind, void *object) {
    void *handle = reinterpret_cast<void *>(handles().last += 16);
    handles().objects[handle] = {kind, object};
    the_world().counts.live_objects++;
    return handle;
}

void *handle_object(const api_call &call, char kind, const void *handle) {
    auto found = handles().objects.find(handle);
    if (found == handles().objects.end() || found->second.first != kind)
        violation(kind == 'c' ? "N15" : "C5", "%s got a handle that is destroyed or never existed",
                  call.name);
    return found->second.second;
}

void handle_destroy(const void *handle) {
    handles().objects.erase(handle);
    the_world().counts.live_objects--;
}

} // namespace cuda_double

using namespace cuda_double;

cudaError_t cudaPeekAtLastError() {
    api_call call(__func__, quick_call);
    return call.w.sticky != cudaSuccess ? call.w.sticky : last_error;
}

cudaError_t cudaGetLastError() {
    cudaError_t error = cudaPeekAtLastError();
    last_error = cudaSuccess;
    return error;
}

void cuda_double_hold_calls(const char *name) {
    api_call call(__func__, steering_call);
    call.w.held_call = name ? name : "";
    call.w.work_finished.notify_all();
}

void cuda_double_fail(cuda_double_failure what, int64_t nth, int64_t times) {
    api_call call(__func__, steering_call);
    call.w.failures[what] = {nth - 1, times};
}

int64_t cuda_double_stop_failing() {
    api_call call(__func__, steering_call);
    for (auto &plan : call.w.failures)
        plan = {};
    call.w.sticky = cudaSuccess;
    int64_t injected = call.w.injected;
    call.w.injected = 0;
    return injected;
}

cuda_double_counts cuda_double_count() {
    std::lock_guard<std::mutex> lock(the_world().mutex);
    return the_world().counts;
}
