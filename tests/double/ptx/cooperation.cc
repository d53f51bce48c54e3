/* What threads do together: barriers, shuffles, votes, matches and reductions across a warp. Their
 * handlers run once all the lanes that take part have come. */
#include "tests/double/ptx/operation.h"

namespace cuda_double::ptx {

namespace {

void do_nothing(const instruction &, warp &, lane_mask) {}

lane_mask partners_of(const instruction &i, const warp &w, lane_mask active, unsigned lane) {
    return lane_mask(w.value(i.inputs[i.input_count - 1])[lane]) & active;
}

enum shuffle_mode {
    shuffle_up,
    shuffle_down,
    shuffle_butterfly,
    shuffle_index
};

/* What a lane that takes no part seems to hold is undefined. */
constexpr uint64_t undefined_value = 0xDEADBEEF;

void shuffle(const instruction &i, warp &w, lane_mask active) {
    const lanes &values = w.value(i.inputs[0]);
    lanes result;
    lane_mask in_range = 0;
    EACH_LANE (lane, active) {
        const auto b = int(w.value(i.inputs[1])[lane] % warp_lanes), own = int(lane);
        const uint64_t limits = w.value(i.inputs[2])[lane];
        const auto segment = int((limits >> 8) % warp_lanes);
        const int bound = (own & segment) | (int(limits % warp_lanes) & ~segment);
        const int sources[] = {own - b, own + b, own ^ b, (own & segment) | (b & ~segment)};
        const bool is_valid =
            i.mode == shuffle_up ? sources[i.mode] >= bound : sources[i.mode] <= bound;
        const auto source = unsigned(is_valid ? sources[i.mode] : own);
        in_range |= lane_mask(is_valid) << lane;
        result[lane] =
            partners_of(i, w, active, lane) >> source & 1 ? values[source] : undefined_value;
    }
    w.set(i.outputs[0], result, active);
    w.set_predicate(i.outputs[1], in_range, active);
    w.home->costs.total.wavefronts++;
}

enum vote_mode {
    vote_all,
    vote_any,
    vote_uniform,
    vote_ballot
};

void vote(const instruction &i, warp &w, lane_mask active) {
    const lane_mask ayes = w.predicate(i.inputs[0], i.predicate_is_negated);
    lanes ballots;
    lane_mask holds = 0;
    EACH_LANE (lane, active) {
        const lane_mask partners = partners_of(i, w, active, lane), ballot = ayes & partners;
        const bool outcomes[] = {ballot == partners, ballot != 0, ballot == partners || !ballot,
                                 false};
        holds |= lane_mask(outcomes[i.mode]) << lane;
        ballots[lane] = ballot;
    }
    if (i.mode == vote_ballot)
        w.set(i.outputs[0], ballots, active);
    else
        w.set_predicate(i.outputs[0], holds, active);
}

/* The mode says whether all must match. */
template <typename T>
void match(const instruction &i, warp &w, lane_mask active) {
    const lanes &values = w.value(i.inputs[0]);
    lanes result;
    lane_mask all_match = 0;
    EACH_LANE (lane, active) {
        lane_mask partners = partners_of(i, w, active, lane), same = 0;
        for (unsigned other = 0; other < warp_lanes; other++)
            same |= lane_mask(T(values[other]) == T(values[lane])) << other;
        same &= partners;
        all_match |= lane_mask(same == partners) << lane;
        result[lane] = i.mode && same != partners ? 0 : same;
    }
    w.set(i.outputs[0], result, active);
    w.set_predicate(i.outputs[1], all_match, active);
}

/* The mode is a position in the list that choose_warp_function names. */
template <typename T>
void reduce(const instruction &i, warp &w, lane_mask active) {
    const lanes &values = w.value(i.inputs[0]);
    lanes result;
    EACH_LANE (lane, active) {
        T a = T(values[lane]);
        EACH_LANE (other, partners_of(i, w, active, lane) & ~(1u << lane)) {
            T b = T(values[other]);
            const T outcomes[] = {T(uint64_t(a) + uint64_t(b)),
                                  std::min(a, b),
                                  std::max(a, b),
                                  T(a & b),
                                  T(a | b),
                                  T(a ^ b)};
            a = outcomes[i.mode];
        }
        result[lane] = to_bits(a);
    }
    w.set(i.outputs[0], result, active);
}

handler choose_warp_function(const opcode &op, instruction &i) {
    i.kind = flow::warp_function;
    if (op.base == "shfl") {
        i.mode = op.which({"up", "down", "bfly"});
        return shuffle;
    }
    if (op.base == "vote") {
        i.mode = op.which({"all", "any", "uni"});
        return vote;
    }
    if (op.base == "match") {
        i.mode = op.has("all");
        return op.last.bits == 64 ? match<uint64_t> : match<uint32_t>;
    }
    if (op.base != "redux" || op.last.is_float())
        return nullptr;
    i.mode = op.which({"add", "min", "max", "and", "or"});
    return op.last.kind == 's' ? reduce<int32_t> : reduce<uint32_t>;
}

void count_votes(const instruction &i, warp &w, lane_mask active) {
    EACH_LANE (lane, active)
        w.registers[i.outputs[0]][lane] = w.home->votes;
}

/* The mode says whether all must have voted. */
void judge_votes(const instruction &i, warp &w, lane_mask active) {
    const block &b = *w.home;
    bool holds = i.mode ? b.votes == b.threads_at_barrier : b.votes > 0;
    w.set_predicate(i.outputs[0], holds ? all_lanes : 0, active);
}

/* Only barriers of the whole block are known, which name no number of threads. */
handler choose_barrier(const opcode &op, instruction &i) {
    i.kind = op.has("warp") ? flow::warp_barrier : flow::block_barrier;
    if (op.has("arrive") || op.has("cluster") || i.input_count != 1 + op.has("red"))
        return nullptr;
    if (!op.has("red"))
        return do_nothing;
    i.mode = op.has("and");
    return op.has("popc") ? count_votes : judge_votes;
}

void active_mask(const instruction &i, warp &w, lane_mask active) {
    EACH_LANE (lane, active)
        w.registers[i.outputs[0]][lane] = active;
}

} // namespace

handler choose_cooperation(const opcode &op, instruction &i) {
    if (op.base == "bar" || op.base == "barrier")
        return choose_barrier(op, i);
    if (op.base == "activemask")
        return active_mask;
    /* One warp runs at a time, so memory is always in order. */
    for (token hint : {"membar", "fence", "nanosleep", "prefetch", "griddepcontrol"})
        if (op.base == hint)
            return do_nothing;
    return op.has("sync") ? choose_warp_function(op, i) : nullptr;
}

} // namespace cuda_double::ptx
