/* Happens-before: two accesses to one byte, one of them a write, must be ordered by streams,
 * events or the host. It is checked when work is enqueued, so the order of running is no matter.
 * Only a launch with a trace is judged later, by the bytes that it touched. */
#include "tests/double/world.h"

#include <algorithm>

namespace cuda_double {

namespace {

std::vector<uintptr_t> run_starts(const byte_range &range) {
    std::vector<uintptr_t> starts = {range.begin};
    for (auto [stride, count] : range.axes) {
        size_t inner = starts.size();
        for (int64_t i = 1; i < count; i++)
            for (size_t j = 0; j < inner; j++)
                starts.push_back(starts[j] + uintptr_t(i * stride));
    }
    if (!std::is_sorted(starts.begin(), starts.end()))
        std::sort(starts.begin(), starts.end());
    return starts;
}

/* Whatever conflicts with the earlier range then conflicts with the later one too. */
bool supersedes(const byte_range &later, const byte_range &earlier) {
    return (later.written || !earlier.written) && later.begin == earlier.begin &&
           later.width == earlier.width && later.axes == earlier.axes;
}

/* Two accesses that nothing orders, and whose ranges overlap. */
struct suspicion {
    access first, second;
    const char *rule;
    std::string message;
};

std::vector<suspicion> &suspicions = *new std::vector<suspicion>;

bool touches(const launch_trace &trace, const byte_range &range) {
    std::vector<uintptr_t> starts = run_starts(range);
    return std::any_of(starts.begin(), starts.end(), [&](uintptr_t start) {
        return trace.touched.conflicts_with(start, start + range.width, range.written);
    });
}

/* Reports it, or returns whether it is cleared. A traced launch must run before that is known. */
bool judge(const suspicion &s) {
    const launch_trace *a = s.first.trace.get(), *b = s.second.trace.get();
    if ((a && !a->has_run) || (b && !b->has_run))
        return false;
    const bool is_true = a && b ? a->touched.conflicts_with(b->touched)
                         : a    ? touches(*a, s.second.range)
                         : b    ? touches(*b, s.first.range)
                                : true;
    if (is_true)
        violation(s.rule, "%s", s.message.c_str());
    return true;
}

void suspect(suspicion s) {
    auto is_same = [&](const suspicion &other) {
        return other.first.trace == s.first.trace && other.second.trace == s.second.trace;
    };
    bool is_known = s.first.trace && s.second.trace &&
                    std::any_of(suspicions.begin(), suspicions.end(), is_same);
    if (!is_known && !judge(s))
        suspicions.push_back(std::move(s));
}

access whole(const allocation &a) {
    return {{a.data, a.bytes, true}, a.born, "", {}};
}

std::string describe(const access &use) {
    return std::string(use.range.written ? " writes" : " reads");
}

void note_access(const stream &s, const access &fresh, allocation &a) {
    const std::string_view name = fresh.name;
    if (!s.clock.covers(a.born))
        suspect(
            {whole(a), fresh, "C17",
             std::string(name) + " is not ordered after the allocation of memory that it uses"});
    auto is_settled = [&](const access &old) {
        if (s.clock.covers(old.at))
            return the_world().host_clock.covers(old.at) ||
                   (!fresh.trace && supersedes(fresh.range, old.range));
        if ((fresh.range.written || old.range.written) && fresh.range.overlaps(old.range))
            suspect({old, fresh, "race",
                     std::string(name) + " on GPU " + std::to_string(s.device) + describe(fresh) +
                         " bytes that " + old.name + describe(old) +
                         ", and nothing orders the two"});
        return false;
    };
    a.accesses.erase(std::remove_if(a.accesses.begin(), a.accesses.end(), is_settled),
                     a.accesses.end());
    a.accesses.push_back(fresh);
}

} // namespace

void vector_clock::include(point p) {
    if (tickets.size() <= p.slot)
        tickets.resize(p.slot + 1);
    tickets[p.slot] = std::max(tickets[p.slot], p.ticket);
}

void vector_clock::include(const vector_clock &other) {
    if (tickets.size() < other.tickets.size())
        tickets.resize(other.tickets.size());
    for (size_t slot = 0; slot < other.tickets.size(); slot++)
        tickets[slot] = std::max(tickets[slot], other.tickets[slot]);
}

byte_range::byte_range(const void *data, size_t run_bytes, bool is_written)
    : begin(uintptr_t(data)), end(begin + run_bytes), width(run_bytes), written(is_written) {}

/* Axes come innermost first. */
byte_range &byte_range::repeat(int64_t count, int64_t stride) {
    if (count <= 1 || stride == 0)
        return *this;
    auto reach = uintptr_t((count - 1) * std::abs(stride));
    if (stride < 0)
        begin -= reach;
    else
        end += reach;
    if (size_t(std::abs(stride)) <= width)
        width += reach;
    else
        axes.emplace_back(std::abs(stride), count);
    return *this;
}

bool byte_range::overlaps(const byte_range &other) const {
    if (end <= other.begin || other.end <= begin)
        return false;
    std::vector<uintptr_t> mine = run_starts(*this), theirs = run_starts(other);
    for (size_t i = 0, j = 0; i < mine.size() && j < theirs.size();) {
        if (mine[i] + width <= theirs[j])
            i++;
        else if (theirs[j] + other.width <= mine[i])
            j++;
        else
            return true;
    }
    return false;
}

void note_accesses(const stream &s, const char *name, const std::vector<byte_range> &ranges,
                   const std::shared_ptr<launch_trace> &trace) {
    for (const byte_range &range : ranges)
        if (allocation *a = allocation_of(range, name))
            note_access(s, {range, s.end(), name, trace}, *a);
}

void end_trace(launch_trace &trace) {
    trace.has_run = true;
    suspicions.erase(std::remove_if(suspicions.begin(), suspicions.end(), judge), suspicions.end());
}

void check_unused(const allocation &a, const vector_clock &clock, const char *rule,
                  const char *name) {
    if (the_world().sticky != cudaSuccess)
        return;
    if (!clock.covers(a.born))
        violation(rule, "%s is not ordered after the allocation", name);
    for (const access &use : a.accesses)
        if (!clock.covers(use.at))
            suspect({use, whole(a), rule,
                     std::string("use after free: ") + name + " is not ordered after " + use.name +
                         ", which uses the memory"});
}

} // namespace cuda_double

using namespace cuda_double;

void *cuda_double_reach(const void *data, size_t bytes, bool written) {
    api_call call(__func__, steering_call);
    const byte_range range(data, bytes, written);
    const allocation *a = bytes > 0 ? allocation_of(range, "another library") : nullptr;
    if (!a || call.w.sticky != cudaSuccess)
        return a && a->on_device() ? backing_of(data) : nullptr;
    if (!call.w.host_clock.covers(a->born))
        violation("C17", "another library uses memory before its allocation is known to be done");
    for (const access &use : a->accesses)
        if (!call.w.host_clock.covers(use.at) && (written || use.range.written) &&
            range.overlaps(use.range))
            suspect({use,
                     {range, {0, 0}, "", {}},
                     "race",
                     std::string("another library uses bytes that ") + use.name + describe(use) +
                         ", and the host has not seen that finish"});
    return a->on_device() ? backing_of(data) : nullptr;
}
