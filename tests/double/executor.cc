/* Runs what is enqueued: as late as the program lets it, and in a seeded order that respects only
 * streams and events. Two threads take turns, so that a host function may block. */
#include "tests/double/world.h"

#include <chrono>
#include <thread>

namespace cuda_double {

thread_local bool in_stream_work;

namespace {

using timer = std::chrono::steady_clock;

/* Work starts once nothing has been enqueued for a tick, or after this many ticks. */
constexpr auto tick = std::chrono::microseconds(40);
constexpr uint64_t most_ticks = 32;
constexpr auto relief_period = std::chrono::milliseconds(5);

enum class order {
    newest_first,
    at_random,
    kernels_first,
    kernels_last
};

struct {
    bool started, in_host_function, in_device_work;
    int waiting_threads;
    uint64_t arrivals, pending;
    timer::time_point last_change;
} executor;

bool may_start(const world &w, stream &s) {
    if (s.running || s.queue.empty())
        return false;
    const operation &op = s.queue.front().second;
    for (point p : op.after)
        if (!has_passed(p))
            return false;
    if (w.sticky == cudaSuccess && ((w.paused & op.kind) || (op.gate && !op.gate())))
        return false;
    return !(op.kind == CUDA_DOUBLE_HOST_FUNCTIONS ? executor.in_host_function
                                                   : executor.in_device_work);
}

stream *choose_stream(world &w, order how) {
    stream *best = nullptr;
    uint64_t best_score = 0;
    for (auto &s : w.streams) {
        if (!may_start(w, *s))
            continue;
        const auto &[age, op] = s->queue.front();
        bool is_kernel = op.kind == CUDA_DOUBLE_KERNELS;
        bool favoured = how == (is_kernel ? order::kernels_first : order::kernels_last);
        uint64_t score = how == order::at_random ? w.random() : age | uint64_t(favoured) << 63;
        if (!best || score > best_score) {
            best = s.get();
            best_score = score;
        }
    }
    return best;
}

void run_first(world &w, stream &s, std::unique_lock<std::mutex> &lock) {
    operation op = std::move(s.queue.front().second);
    if (op.kind == CUDA_DOUBLE_KERNELS && w.should_fail(CUDA_DOUBLE_FAIL_RUNNING_KERNEL))
        w.sticky = cudaErrorIllegalAddress;
    if (op.body && w.sticky == cudaSuccess) {
        bool &busy = op.kind == CUDA_DOUBLE_HOST_FUNCTIONS ? executor.in_host_function
                                                           : executor.in_device_work;
        busy = s.running = true;
        lock.unlock();
        op.body();
        lock.lock();
        busy = s.running = false;
    }
    if (op.finish)
        op.finish();
    note_end(s, op);
    s.queue.pop_front();
    s.finished++;
    s.entries -= op.kind != CUDA_DOUBLE_MARKERS;
    executor.pending--;
    executor.last_change = timer::now();
    w.counts.finished_launches += op.kind == CUDA_DOUBLE_KERNELS;
    w.counts.finished_copies += op.kind == CUDA_DOUBLE_COPIES;
    if (executor.waiting_threads > 0)
        w.work_finished.notify_all();
}

/* Returns whether anything ran. Stopping early shows the host a state in between. */
bool run_burst(world &w, std::unique_lock<std::mutex> &lock) {
    auto how = order(w.random() % 4);
    uint64_t length = w.random() % 4 ? executor.pending : 1 + w.random() % (executor.pending + 1);
    uint64_t done = 0;
    for (stream *s; done < length && (s = choose_stream(w, how)); done++)
        run_first(w, *s, lock);
    return done > 0;
}

void linger(world &w, std::unique_lock<std::mutex> &lock) {
    uint64_t ticks = w.random() % most_ticks, seen = 0;
    while (ticks-- > 0 && executor.waiting_threads == 0 && seen != executor.arrivals) {
        seen = executor.arrivals;
        w.work_arrived.wait_for(lock, tick, [] { return executor.waiting_threads > 0; });
    }
}

void check_for_deadlock(const world &w) {
    if (executor.pending == 0 || executor.in_device_work ||
        timer::now() - executor.last_change < std::chrono::milliseconds(w.patience_ms))
        return;
    if (executor.in_host_function)
        violation("C21", "deadlock: a host function has not returned");
    for (const auto &s : w.streams)
        if (w.paused || s->holds > s->releases)
            violation("deadlock", "work that the test holds back was never released");
    violation("N9", "deadlock: a collective waits for a rank that cannot arrive");
}

[[noreturn]] void run_streams() {
    world &w = the_world();
    in_stream_work = true;
    std::unique_lock<std::mutex> lock(w.mutex);
    for (;;) {
        w.work_arrived.wait(lock, [] { return executor.pending > 0; });
        linger(w, lock);
        if (!run_burst(w, lock) && executor.pending > 0) {
            w.work_arrived.wait_for(lock, relief_period);
            check_for_deadlock(w);
        }
    }
}

[[noreturn]] void relieve() {
    world &w = the_world();
    in_stream_work = true;
    for (;;) {
        std::this_thread::sleep_for(relief_period);
        std::unique_lock<std::mutex> lock(w.mutex);
        while (executor.in_host_function && run_burst(w, lock)) {
        }
        if (executor.in_host_function)
            check_for_deadlock(w);
    }
}

/* The legacy stream and its device's blocking streams wait for each other (C7). */
void order_with_legacy(const world &w, stream &s, operation &op) {
    for (const auto &other : w.streams) {
        if (other->blocking && other->device == s.device && is_legacy(*other) != is_legacy(s)) {
            op.after.push_back(other->end());
            s.clock.include(other->clock);
        }
    }
}

} // namespace

void enqueue(stream &s, operation op) {
    world &w = the_world();
    if (!executor.started) {
        executor.started = true;
        std::thread(run_streams).detach();
        std::thread(relieve).detach();
    }
    if (s.blocking)
        order_with_legacy(w, s, op);
    note_issue(s, op);
    s.enqueued++;
    s.entries += op.kind != CUDA_DOUBLE_MARKERS;
    s.clock.include(w.host_clock);
    s.clock.include(s.end());
    s.queue.emplace_back(++executor.arrivals, std::move(op));
    executor.last_change = timer::now();
    if (executor.pending++ == 0)
        w.work_arrived.notify_one();
}

bool has_passed(point p) {
    return p.ticket == 0 || the_world().streams[p.slot]->finished >= p.ticket;
}

bool has_pending_work() {
    world &w = the_world();
    for (auto &s : w.streams)
        if (s->running || may_start(w, *s))
            return true;
    return false;
}

void hurry(int change) {
    executor.waiting_threads += change;
    if (change >= 0)
        the_world().work_arrived.notify_one();
}

} // namespace cuda_double

using namespace cuda_double;

void cuda_double_hold(cudaStream_t handle) {
    api_call call(__func__, steering_call);
    stream &s = call.stream_of(handle);
    operation op;
    op.gate = [&s, number = ++s.holds] { return s.releases >= number; };
    enqueue(s, std::move(op));
}

void cuda_double_release(cudaStream_t handle) {
    api_call call(__func__, steering_call);
    stream &s = call.stream_of(handle);
    s.releases = s.holds;
    hurry(0);
}

void cuda_double_pause(unsigned kinds) {
    api_call call(__func__, steering_call);
    call.w.paused = kinds;
    hurry(0);
}

void cuda_double_resume() {
    cuda_double_pause(0);
}
