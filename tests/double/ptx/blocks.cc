/* Runs a grid, block after block. Each warp goes as far as it can before the next one starts, in
 * a seeded order, so that a missing barrier gives wrong values. */
#include "tests/double/ptx/program.h"

#include <algorithm>
#include <cstring>

namespace cuda_double::ptx {

namespace {

/* Kept between launches, since most are small. Times only rise, so stale ones do no harm. */
struct warp_storage {
    std::vector<lanes> registers;
    std::vector<uint64_t> ready;
    std::vector<char> local;
};

std::vector<warp_storage> &storage = *new std::vector<warp_storage>(1024 / warp_lanes);
uint64_t latest_time;

template <typename T>
T *at_least(std::vector<T> &items, size_t count) {
    if (items.size() < count)
        items.resize(count);
    return items.data();
}

void set_extent(warp &w, operand first, extent e) {
    w.registers[first].fill(e.x);
    w.registers[first + 1].fill(e.y);
    w.registers[first + 2].fill(e.z);
}

extent position_in(extent whole, uint64_t number) {
    return {unsigned(number % whole.x), unsigned(number / whole.x % whole.y),
            unsigned(number / whole.x / whole.y)};
}

warp make_warp(block &b, unsigned number) {
    const launch &l = b.launched;
    const program &p = *l.entry->code;
    warp w = {};
    w.home = &b;
    w.registers = at_least(storage[number].registers, size_t(p.register_count));
    w.ready = at_least(storage[number].ready, size_t(p.register_count));
    w.local = at_least(storage[number].local, l.entry->local_bytes * warp_lanes);
    w.constants = p.constants.data();
    for (unsigned lane = 0; lane < warp_lanes; lane++) {
        extent thread = position_in(l.block, number * warp_lanes + lane);
        w.registers[reg_tid][lane] = thread.x;
        w.registers[reg_tid + 1][lane] = thread.y;
        w.registers[reg_tid + 2][lane] = thread.z;
    }
    set_extent(w, reg_ntid, l.block);
    set_extent(w, reg_nctaid, l.grid);
    w.registers[reg_warpid].fill(number);
    w.registers[reg_dynamic_shared_bytes].fill(l.dynamic_shared_bytes);
    return w;
}

void start_warp(warp &w, extent position, unsigned threads) {
    auto before = unsigned(w.registers[reg_warpid][0] * warp_lanes);
    set_extent(w, reg_ctaid, position);
    w.live = threads - before < warp_lanes ? ~(all_lanes << (threads - before)) : all_lanes;
    w.stack = {{0, nowhere, w.live}};
    w.floor = w.stalled = latest_time;
    w.slots = w.fruitless_polls = 0;
}

/* Threads that have ended no longer count, as on a GPU. */
void pass_barrier(std::vector<warp> &warps, block &b, const program &p) {
    uint64_t time = 0;
    b.threads_at_barrier = b.votes = 0;
    for (const warp &w : warps) {
        for (const path &waiter : w.waiting) {
            const instruction &i = p.instructions[waiter.next];
            lane_mask votes = w.predicate(i.inputs[i.input_count - 1], i.predicate_is_negated);
            b.threads_at_barrier += unsigned(__builtin_popcount(waiter.active));
            b.votes += unsigned(__builtin_popcount(votes & waiter.active));
            time = std::max(time, w.stalled);
        }
    }
    for (warp &w : warps) {
        for (const path &waiter : w.waiting) {
            const instruction &i = p.instructions[waiter.next];
            i.run(i, w, waiter.active);
            w.stack.push_back({waiter.next + 1, nowhere, waiter.active});
            w.floor = w.stalled = time;
        }
        w.waiting.clear();
    }
}

void run_block(std::vector<warp> &warps, block &b, const program &p) {
    for (bool is_finished = false; !is_finished;) {
        bool is_polling = false;
        is_finished = true;
        for (warp &w : warps) {
            warp_state state = advance(w, p);
            is_polling |= state == warp_state::polling;
            is_finished &= state == warp_state::finished;
        }
        if (!is_polling)
            pass_barrier(warps, b, p);
    }
}

void end_block(const std::vector<warp> &warps, counts &total) {
    const uint64_t began = latest_time;
    for (const warp &w : warps) {
        total.issue_slots += w.slots;
        total.longest_warp_slots = std::max(total.longest_warp_slots, w.slots);
        total.longest_warp_requests =
            std::max(total.longest_warp_requests, int64_t(w.stalled - began));
        latest_time = std::max(latest_time, w.stalled + 1); /* past requests never waited for */
    }
}

} // namespace

counts run(const launch &l, footprint &touched) {
    const program &p = *l.entry->code;
    block b = {l, l.windows, touched};
    b.windows.insert(b.windows.end(), p.variables.begin(), p.variables.end());
    b.shared.resize(l.dynamic_shared_bytes ? p.dynamic_shared_offset + l.dynamic_shared_bytes
                                           : l.entry->shared_bytes);
    const unsigned threads = l.block.x * l.block.y * l.block.z;
    std::vector<warp> warps;
    for (unsigned number = 0; number * warp_lanes < threads; number++)
        warps.push_back(make_warp(b, number));
    if (l.random & 1)
        std::reverse(warps.begin(), warps.end());

    /* GPUs start blocks in order, and CUB's scans count on it. */
    const bool backwards = (l.random & 2) && !p.polls;
    const uint64_t blocks = uint64_t(l.grid.x) * l.grid.y * l.grid.z;
    for (uint64_t n = 0; n < blocks; n++) {
        std::fill(b.shared.begin(), b.shared.end(), char((l.random >> 8) + n) | 0x41);
        b.costs.begin_block();
        for (warp &w : warps)
            start_warp(w, position_in(l.grid, backwards ? blocks - 1 - n : n), threads);
        run_block(warps, b, p);
        end_block(warps, b.costs.total);
    }
    return b.costs.total;
}

} // namespace cuda_double::ptx
