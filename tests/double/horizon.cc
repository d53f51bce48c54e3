/* While costs are taken, the host sees only work that ends before a horizon in estimated time. The
 * horizon moves to the next end that the host waits for, and only when the host has nothing else to
 * do. So an estimate shows the waits that a program needs, and none that this machine adds. */
#include "tests/double/world.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <thread>
#include <unistd.h>
#include <utility>

namespace cuda_double {

namespace {

/* A thread that has been refused so often in a row is spinning, and has asked for all it wants. */
constexpr int refusals_of_a_spinner = 128;
/* For a thread that is busy with something else for good. */
constexpr auto longest_wait_for_rest = std::chrono::milliseconds(250);
constexpr auto watch_period = std::chrono::microseconds(100);

struct horizon_state {
    double time = 0;
    std::map<size_t, uint64_t> wanted; /* the earliest ticket of each stream's slot */
    std::map<pid_t, int> refusals;     /* of each thread, since anything last happened */
    uint64_t changes = 0;
    bool has_stalled = false, is_watched = false;
    std::condition_variable asked;
};

horizon_state &horizon() {
    static auto *state = new horizon_state;
    return *state;
}

thread_local const pid_t this_thread = gettid();

bool is_running(const std::filesystem::path &thread) {
    std::string status;
    std::getline(std::ifstream(thread / "stat"), status);
    const size_t name_end = status.rfind(") ");
    return name_end != std::string::npos && strchr("RD", status[name_end + 2]);
}

bool other_threads_rest(const std::map<pid_t, int> &refusals) {
    for (const auto &thread : std::filesystem::directory_iterator("/proc/self/task")) {
        const pid_t id = std::stoi(thread.path().filename());
        const auto refused = refusals.find(id);
        const bool spins = refused != refusals.end() && refused->second >= refusals_of_a_spinner;
        if (id != this_thread && !spins && is_running(thread.path()))
            return false;
    }
    return true;
}

void move_horizon(world &w) {
    horizon_state &h = horizon();
    double next = -1;
    for (auto [slot, ticket] : h.wanted)
        if (has_passed({slot, ticket}) && (next < 0 || end_time({slot, ticket}) < next))
            next = end_time({slot, ticket});
    if (next < 0)
        return;
    h.has_stalled |= next > h.time;
    h.time = std::max(h.time, next);
    h.wanted.clear();
    note_host_activity();
    w.work_finished.notify_all();
}

/* One look at the threads could miss one that woke another and fell asleep, so it takes two. */
[[noreturn]] void watch_host() {
    world &w = the_world();
    horizon_state &h = horizon();
    std::unique_lock<std::mutex> lock(w.mutex);
    uint64_t changes = 0;
    auto changed_at = std::chrono::steady_clock::now();
    for (;;) {
        h.asked.wait(lock, [&] { return !h.wanted.empty(); });
        if (changes != h.changes || has_pending_work()) {
            changes = h.changes;
            changed_at = std::chrono::steady_clock::now();
        }
        const bool has_work = has_pending_work();
        const std::map<pid_t, int> refusals = h.refusals;
        lock.unlock();
        std::this_thread::sleep_for(watch_period);
        bool rests = !has_work;
        for (int look = 0; look < 2; look++)
            rests = rests && other_threads_rest(refusals);
        rests |= !has_work && std::chrono::steady_clock::now() - changed_at > longest_wait_for_rest;
        lock.lock();
        if (rests && changes == h.changes)
            move_horizon(w);
    }
}

} // namespace

bool is_visible(point p) {
    horizon_state &h = horizon();
    if (has_passed(p) && (!is_timing() || end_time(p) <= h.time)) {
        h.refusals.erase(this_thread);
        return true;
    }
    h.refusals[this_thread]++;
    if (!is_timing())
        return false;
    uint64_t &earliest = h.wanted.emplace(p.slot, p.ticket).first->second;
    earliest = std::min(earliest, p.ticket);
    if (!std::exchange(h.is_watched, true))
        std::thread(watch_host).detach();
    h.asked.notify_one();
    return false;
}

bool is_spinning() {
    return horizon().refusals[this_thread] >= refusals_of_a_spinner;
}

void note_host_activity() {
    horizon().changes++;
    horizon().refusals.clear();
}

void reset_horizon(double time) {
    horizon().time = time;
    horizon().has_stalled = false;
    horizon().wanted.clear();
}

bool take_host_stall() {
    return std::exchange(horizon().has_stalled, false);
}

} // namespace cuda_double
