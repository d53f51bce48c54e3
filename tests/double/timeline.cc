/* When each call and operation would end on a node of H100s, and the costs that are reported.
 * Every host thread has a clock, every stream runs in order, and operations share a GPU's engines.
 * docs/cuda.md says where the rates come from and what the estimate leaves out. */
#include "tests/double/world.h"

#include "core/clock.h"

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <map>
#include <unistd.h>

namespace cuda_double {

namespace {

/* In a second, for a GPU of `full_sms` multiprocessors. Latencies do not depend on its size. */
constexpr double full_sms = 132;
constexpr double issue_slot_rate = 30e12 / 32, memory_rate = 3e12, wavefront_rate = 231e9;
constexpr double scattered_read_rate = 32e9, scattered_write_rate = 13e9, one_address_rate = 1.5e9;
constexpr double link_rate = 370e9, host_link_rate = 50e9;
constexpr double request_seconds = 0.35e-6, slot_seconds = 0.6e-9;
constexpr double start_seconds = 1.5e-6, exchange_start_seconds = 10e-6;

using busy_spans = std::map<double, double>; /* from each beginning to its end */

struct timeline_state {
    const int64_t started = monotonic_nanoseconds();
    /* The end of the last work that the host has seen finish. No later call precedes it. */
    double seen = 0;
    double latest = 0;
    busy_spans engines[most_gpus][size_t(engine::count)];

    cuda_double_costs totals = {}, at_begin = {};
    int64_t longest_warp_since_begin = 0;
    bool is_measuring = false;
    std::string report_path;
    pid_t reporter = 0;
};

timeline_state &timeline() {
    static auto *state = new timeline_state;
    return *state;
}

thread_local double thread_time, last_call_seconds;

double size_of_gpu() {
    return the_world().sm_count / full_sms;
}

/* Takes the first gap of that length, since operations do not run here in the order of their
 * estimates. Returns its beginning. */
double reserve(int device, engine which, double ready, double seconds) {
    busy_spans &spans = timeline().engines[device][size_t(which)];
    while (spans.size() > 4096 && spans.begin()->second < timeline().seen)
        spans.erase(spans.begin());
    auto next = spans.upper_bound(ready);
    double begin = next == spans.begin() ? ready : std::max(ready, std::prev(next)->second);
    for (; next != spans.end() && next->first < begin + seconds; ++next)
        begin = next->second;
    if (seconds > 0)
        spans[begin] = begin + seconds;
    return begin;
}

double use(int device, engine which, double ready, size_t bytes, double rate) {
    const double seconds = double(bytes) / (rate * size_of_gpu());
    return bytes > 0 ? reserve(device, which, ready, seconds) + seconds : ready;
}

struct bound {
    const char *name;
    double seconds;

    bool operator<(const bound &other) const {
        return seconds < other.seconds;
    }
};

bound throughput_bound(const ptx::counts &did) {
    const int64_t plain = did.sectors - did.scattered_reads - did.scattered_writes;
    bound worst = std::max<bound>({
        {"instructions", double(did.issue_slots) / issue_slot_rate},
        {"memory", double(plain * ptx::sector_bytes) / memory_rate +
                       double(did.scattered_reads) / scattered_read_rate +
                       double(did.scattered_writes) / scattered_write_rate},
        {"the link to peers", double(did.peer_sectors * ptx::sector_bytes) / link_rate},
        {"the link to the host", double(did.host_sectors * ptx::sector_bytes) / host_link_rate},
        {"shared memory and cache", double(did.wavefronts) / wavefront_rate},
        {"atomics on one address", double(did.hottest_atomics) / one_address_rate},
    });
    worst.seconds /= size_of_gpu();
    return worst;
}

void log_launch(const char *name, int device, const ptx::counts &did, double begin, bound worst) {
    fprintf(stderr,
            "cuda double: %s on GPU %d at %.1f us takes %.2f us, bound by %s: %" PRId64
            " instructions in %" PRId64 " slots, %" PRId64 " sectors (%" PRId64 " + %" PRId64
            " scattered, %" PRId64 " of peers), %" PRId64 " wavefronts, %" PRId64
            " atomics on one address, %" PRId64 " requests and %" PRId64
            " slots in the longest warp\n",
            name, device, (begin - timeline().at_begin.estimated_seconds) * 1e6,
            worst.seconds * 1e6, worst.name, did.instructions, did.issue_slots, did.sectors,
            did.scattered_reads, did.scattered_writes, did.peer_sectors, did.wavefronts,
            did.hottest_atomics, did.longest_warp_requests, did.longest_warp_slots);
}

cuda_double_costs current_totals(const world &w) {
    cuda_double_costs totals = timeline().totals;
    totals.launches = w.counts.launches + w.counts.packed_copies;
    totals.cuda_calls = w.counts.calls;
    totals.cuda_calls_under_lock = w.counts.calls_under_lock;
    totals.estimated_seconds = timeline().latest;
    return totals;
}

/* It reads without the lock, which a thread that has reported a violation still holds. */
void write_report() {
    if (timeline().reporter != getpid())
        return;
    const cuda_double_costs c = current_totals(the_world());
    std::string contexts;
    for (int gpu = 0; gpu < most_gpus; gpu++)
        if (the_world().counts.contexts >> gpu & 1)
            contexts += (contexts.empty() ? "" : ", ") + std::to_string(gpu);
    FILE *file = fopen(timeline().report_path.c_str(), "w");
    if (file)
        fprintf(file,
                "{\"launches\": %" PRId64 ", \"cuda_calls\": %" PRId64
                ", \"cuda_calls_under_lock\": %" PRId64 ", \"instructions\": %" PRId64
                ", \"sector_bytes\": %" PRId64 ", \"peer_bytes\": %" PRId64
                ", \"longest_warp_requests\": %" PRId64
                ", \"estimated_seconds\": %.9g, \"contexts\": [%s]}\n",
                c.launches, c.cuda_calls, c.cuda_calls_under_lock, c.instructions, c.sector_bytes,
                c.peer_bytes, c.longest_warp_requests, c.estimated_seconds, contexts.c_str());
    if (!file || fclose(file) != 0) {
        fprintf(stderr, "cuda double: setting: cannot write %s: %s\n",
                timeline().report_path.c_str(), strerror(errno));
        fflush(nullptr);
        _exit(CUDA_DOUBLE_VIOLATION);
    }
}

} // namespace

bool is_timing() {
    return timeline().is_measuring || timeline().reporter != 0;
}

void start_report(const char *path) {
    timeline().report_path = path;
    timeline().reporter = getpid();
    atexit(write_report);
}

/* Outside a measurement the host's clock is the real one, so that traces line up with it. */
void spend_host_time(double seconds) {
    timeline_state &t = timeline();
    if (is_timing())
        thread_time = std::max(thread_time, t.seen) + seconds;
    else
        thread_time = double(monotonic_nanoseconds() - t.started) * 1e-9;
    last_call_seconds = seconds;
    t.latest = std::max(t.latest, thread_time);
}

void follow_call(double issued) {
    if (is_timing())
        thread_time = std::max(thread_time, issued + last_call_seconds);
}

double host_time() {
    return thread_time;
}

void note_issue(stream &s, operation &op) {
    follow_call(s.last_issued);
    op.issued = s.last_issued = thread_time;
    if (op.kind & (CUDA_DOUBLE_KERNELS | CUDA_DOUBLE_COPIES | CUDA_DOUBLE_COLLECTIVES))
        timeline().totals.host_round_trips += take_host_stall();
}

double end_time(point p) {
    return p.ticket == 0 ? 0 : the_world().streams[p.slot]->ends[p.ticket];
}

double ready_time(const stream &s, const operation &op) {
    double ready = std::max(op.issued, s.ends.back());
    for (point p : op.after)
        ready = std::max(ready, end_time(p));
    return ready;
}

void note_end(stream &s, const operation &op) {
    const double ready = ready_time(s, op);
    s.ends.push_back(op.estimate ? op.estimate(ready) : ready);
    timeline().latest = std::max(timeline().latest, s.ends.back());
}

void note_seen(point p) {
    timeline().seen = std::max(timeline().seen, end_time(p));
}

/* Kernels of several streams overlap only while they wait for memory. */
double estimate_kernel(const char *name, int device, const ptx::counts &did, double ready) {
    timeline_state &t = timeline();
    const bound filling = throughput_bound(did);
    const bound worst =
        std::max(filling, {"its longest warp", double(did.longest_warp_requests) * request_seconds +
                                                   double(did.longest_warp_slots) * slot_seconds});
    const double begin =
        reserve(device, engine::multiprocessors, ready + start_seconds, filling.seconds);
    t.totals.instructions += did.instructions;
    t.totals.sector_bytes += did.sectors * ptx::sector_bytes;
    t.totals.peer_bytes += did.peer_sectors * ptx::sector_bytes;
    t.totals.busy_seconds += worst.seconds;
    for (int64_t *longest : {&t.totals.longest_warp_requests, &t.longest_warp_since_begin})
        *longest = std::max(*longest, did.longest_warp_requests);
    if (the_world().logs_launches)
        log_launch(name, device, did, begin, worst);
    return begin + worst.seconds;
}

double estimate_copy(int from, int to, size_t bytes, double ready) {
    cuda_double_costs &totals = timeline().totals;
    totals.sector_bytes += int64_t(bytes) * ((from != host_side) + (to != host_side));
    ready += start_seconds;
    if (from == to)
        return from == host_side
                   ? ready
                   : use(from, engine::multiprocessors, ready, 2 * bytes, memory_rate);
    if (from != host_side && to != host_side) {
        totals.peer_bytes += int64_t(bytes);
        if (the_world().are_peers(from, to))
            return std::max(use(from, engine::link_out, ready, bytes, link_rate),
                            use(to, engine::link_in, ready, bytes, link_rate));
    }
    if (from != host_side)
        ready = use(from, engine::to_host, ready, bytes, host_link_rate);
    return to == host_side ? ready : use(to, engine::from_host, ready, bytes, host_link_rate);
}

double estimate_fill(int device, size_t bytes, double ready) {
    timeline().totals.sector_bytes += int64_t(bytes);
    return use(device, engine::multiprocessors, ready + start_seconds, bytes, memory_rate);
}

double estimate_exchange(int device, bool among_peers, size_t sent, size_t received, double ready) {
    timeline().totals.sector_bytes += int64_t(sent + received);
    timeline().totals.peer_bytes += int64_t(received);
    ready += exchange_start_seconds;
    if (among_peers)
        return std::max(use(device, engine::link_out, ready, sent, link_rate),
                        use(device, engine::link_in, ready, received, link_rate));
    return std::max(use(device, engine::to_host, ready, sent, host_link_rate),
                    use(device, engine::from_host, ready, received, host_link_rate));
}

} // namespace cuda_double

using namespace cuda_double;

void cuda_double_begin_timing() {
    api_call call(__func__, steering_call);
    timeline_state &t = timeline();
    t.is_measuring = true;
    t.seen = t.latest;
    t.at_begin = current_totals(call.w);
    t.longest_warp_since_begin = 0;
    reset_horizon(t.latest);
}

cuda_double_costs cuda_double_take_costs() {
    api_call call(__func__, steering_call);
    timeline_state &t = timeline();
    if (!t.is_measuring)
        violation("test", "%s needs cuda_double_begin_timing first", __func__);
    t.is_measuring = false;
    call.w.work_finished.notify_all();
    const cuda_double_costs now = current_totals(call.w), &then = t.at_begin;
    return {now.launches - then.launches,
            now.cuda_calls - then.cuda_calls,
            now.cuda_calls_under_lock - then.cuda_calls_under_lock,
            now.instructions - then.instructions,
            now.sector_bytes - then.sector_bytes,
            now.peer_bytes - then.peer_bytes,
            t.longest_warp_since_begin,
            now.host_round_trips - then.host_round_trips,
            now.estimated_seconds - then.estimated_seconds,
            now.busy_seconds - then.busy_seconds};
}

cuda_double_rates cuda_double_get_rates() {
    const double size = size_of_gpu();
    return {memory_rate * size, scattered_read_rate * size, scattered_write_rate * size,
            link_rate * size, request_seconds};
}
