/* Steps one warp. Lanes that part at a branch run as paths on a stack, until they join. Lanes that
 * must wait for others leave the stack, so that the rest can come to meet them. */
#include "tests/double/ptx/program.h"

#include <algorithm>

namespace cuda_double::ptx {

namespace {

constexpr int64_t polls_in_a_turn = 64, most_fruitless_polls = 1 << 20;

void leave_stack(warp &w, lane_mask leaving) {
    for (path &p : w.stack)
        p.active &= ~leaving;
}

void wait_at(warp &w, int at, lane_mask active) {
    leave_stack(w, active);
    for (path &other : w.waiting) {
        if (other.next == at) {
            other.active |= active;
            return;
        }
    }
    w.waiting.push_back({at, nowhere, active});
}

/* The lanes that those at a warp's function or barrier expect there. */
lane_mask expected_by(const instruction &i, const warp &w, lane_mask active) {
    const lanes &masks = w.value(i.inputs[i.input_count - 1]);
    lane_mask expected = 0;
    EACH_LANE (lane, active) {
        if (!(masks[lane] >> lane & 1))
            violation("kernel", "lane %u of %s is not in its own mask", lane,
                      w.home->launched.name);
        expected |= lane_mask(masks[lane]);
    }
    return expected & w.live;
}

void count(const instruction &i, warp &w, lane_mask active) {
    w.home->costs.total.instructions += __builtin_popcount(active);
    w.slots += i.slots;
}

uint64_t inputs_ready(const instruction &i, warp &w) {
    uint64_t ready = i.guard == reg_sink ? 0 : w.ready[i.guard];
    for (int n = 0; n < i.input_count; n++)
        if (i.inputs[n] >= 0)
            ready = std::max(ready, w.ready[i.inputs[n]]);
    w.stalled = std::max(w.stalled, ready);
    return ready;
}

void execute(const instruction &i, warp &w, lane_mask active) {
    uint64_t ready = inputs_ready(i, w);
    w.made_request = false;
    i.run(i, w, active);
    if (w.made_request)
        ready = std::max(ready, w.floor) + 1;
    for (int n = 0; n < i.output_count; n++)
        w.ready[i.outputs[n]] = ready;
}

int target_of(const instruction &i, const warp &w, unsigned lane) {
    size_t choice = i.input_count > 0 ? uint32_t(w.value(i.inputs[0])[lane]) : 0;
    if (choice >= i.targets.size())
        violation("kernel", "%s branches outside its table", w.home->launched.name);
    return i.targets[choice];
}

/* The top path is at the instruction after the branch. */
void branch(const instruction &i, warp &w, lane_mask taken) {
    inputs_ready(i, w);
    w.floor = w.stalled;
    const path whole = w.stack.back();
    if (taken == 0)
        return;
    if (taken == whole.active && i.input_count == 0) {
        w.stack.back().next = i.targets[0];
        return;
    }
    const int join = i.join == nowhere ? whole.join : i.join;
    if (join == whole.join)
        w.stack.pop_back();
    else
        w.stack.back().next = join;
    for (lane_mask rest = taken; rest;) {
        path part = {target_of(i, w, unsigned(__builtin_ctz(rest))), join, 0};
        EACH_LANE (lane, rest)
            part.active |= lane_mask(target_of(i, w, lane) == part.next) << lane;
        rest &= ~part.active;
        if (part.next != join)
            w.stack.push_back(part);
    }
    w.stack.push_back({whole.next, join, whole.active & ~taken});
}

/* Returns whether other warps should get a turn. */
bool step(warp &w, const program &p) {
    path &top = w.stack.back();
    const int at = top.next++;
    const instruction &i = p.instructions[at];
    lane_mask active = top.active;
    count(i, w, active);
    if (i.guard != reg_sink)
        active &= w.predicate(i.guard, i.guard_is_negated);
    if (i.kind == flow::branch) {
        branch(i, w, active);
    } else if (active == 0) {
        return false;
    } else if (i.kind == flow::finish || i.kind == flow::exit) {
        w.live &= ~active;
        leave_stack(w, active);
    } else if (i.kind == flow::next ||
               (i.kind != flow::block_barrier && expected_by(i, w, active) == active)) {
        execute(i, w, active);
    } else {
        wait_at(w, at, active);
    }
    return i.polls && ++w.fruitless_polls % polls_in_a_turn == 0;
}

/* With an empty stack: lets go the paths whose partners have all come. */
bool release_waiting(warp &w, const program &p) {
    lane_mask at_warp_barriers = 0;
    for (const path &waiter : w.waiting)
        if (p.instructions[waiter.next].kind == flow::warp_barrier)
            at_warp_barriers |= waiter.active;
    auto goes_on = [&](const path &waiter) {
        const instruction &i = p.instructions[waiter.next];
        lane_mask present = i.kind == flow::warp_barrier ? at_warp_barriers : waiter.active;
        if (i.kind == flow::block_barrier || (expected_by(i, w, waiter.active) & ~present))
            return false;
        execute(i, w, waiter.active);
        w.stack.push_back({waiter.next + 1, nowhere, waiter.active});
        return true;
    };
    w.waiting.erase(std::remove_if(w.waiting.begin(), w.waiting.end(), goes_on), w.waiting.end());
    return !w.stack.empty();
}

} // namespace

warp_state advance(warp &w, const program &p) {
    const char *name = w.home->launched.name;
    while (!w.stack.empty() || release_waiting(w, p)) {
        const path &top = w.stack.back();
        if (top.active == 0 || top.next == top.join) {
            w.stack.pop_back();
        } else if (step(w, p)) {
            if (w.fruitless_polls > most_fruitless_polls)
                violation("kernel", "deadlock: %s polls memory that nothing writes", name);
            return warp_state::polling;
        }
    }
    for (const path &waiter : w.waiting)
        if (p.instructions[waiter.next].kind != flow::block_barrier)
            violation("kernel", "deadlock: threads of %s wait at different barriers", name);
    return w.waiting.empty() ? warp_state::finished : warp_state::at_barrier;
}

} // namespace cuda_double::ptx
