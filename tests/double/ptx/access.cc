/* Loads, stores and atomics. Every address is checked for alignment and range before it is used. */
#include "tests/double/ptx/operation.h"

#include <cinttypes>
#include <cmath>

namespace cuda_double::ptx {

namespace {

constexpr unsigned widest_access = 32;
constexpr uintptr_t nearby_bytes = 256, line_bytes = 128;

/* One instruction's access, and then where each lane's bytes really are. */
struct request {
    const instruction &i;
    warp &w;
    unsigned bytes;
    access_kind kind;
    lanes addresses;
    char *data[warp_lanes];

    const char *name() const {
        return w.home->launched.name;
    }
};

[[noreturn]] void refuse_global(const request &r, uintptr_t address) {
    for (const window &near : r.w.home->windows)
        if (address + r.bytes - near.allocation_end - 1 < nearby_bytes)
            violation("kernel", "%s reached past the end of an allocation of %zu bytes", r.name(),
                      size_t(near.allocation_end - near.allocation_begin));
    violation("kernel", "%s touched %#" PRIxPTR ", which it did not declare, or wrote to an input",
              r.name(), address);
}

bool admits(const window &open, const request &r, uintptr_t address) {
    return address >= open.begin && address < open.end && open.end - address >= r.bytes &&
           (open.writable || r.kind == access_kind::read);
}

const window &window_for(const request &r, uintptr_t address) {
    const std::vector<window> &windows = r.w.home->windows;
    size_t &hint = r.i.window_hint;
    if (hint < windows.size() && admits(windows[hint], r, address))
        return windows[hint];
    for (hint = 0; hint < windows.size(); hint++)
        if (admits(windows[hint], r, address))
            return windows[hint];
    refuse_global(r, address);
}

void resolve_global(request &r, lane_mask active) {
    alignas(widest_access) static char lost[widest_access];
    block &b = *r.w.home;
    while (active) {
        const window open = window_for(r, r.addresses[size_t(__builtin_ctz(active))]);
        const bool is_lost = open.loses_writes && r.kind != access_kind::read;
        const uint64_t origin = open.begin - open.begin % line_bytes - (r.i.window_hint << 40);
        lanes places;
        lane_mask inside = 0;
        EACH_LANE (lane, active) {
            places[lane] = r.addresses[lane] - origin;
            inside |= lane_mask(admits(open, r, r.addresses[lane])) << lane;
            r.data[lane] = is_lost ? lost : open.backing + (r.addresses[lane] - open.begin);
        }
        EACH_LANE (lane, open.is_tracked ? inside : 0)
            b.touched.add(r.addresses[lane], r.bytes, r.kind);
        b.costs.global_request(places, inside, r.kind, open.where);
        r.w.made_request |= open.where != place::module;
        active &= ~inside;
    }
}

/* For memory of `size` bytes, which each lane has `lane_stride` after the one before. */
void resolve_within(request &r, lane_mask active, const char *what, const char *memory, size_t size,
                    size_t lane_stride) {
    EACH_LANE (lane, active) {
        r.addresses[lane] %= space_bytes;
        if (r.addresses[lane] + r.bytes > size)
            violation("kernel", "%s reached byte %" PRIu64 " of %zu bytes of %s", r.name(),
                      r.addresses[lane], size, what);
        r.data[lane] = const_cast<char *>(memory) + lane * lane_stride + r.addresses[lane];
    }
}

void resolve_in(space s, request &r, lane_mask active) {
    block &b = *r.w.home;
    const launch &l = b.launched;
    if (s == space::shared) {
        resolve_within(r, active, "shared memory", b.shared.data(), b.shared.size(), 0);
        b.costs.shared_request(r.addresses, active, r.bytes, r.kind);
    } else if (s == space::local) {
        size_t size = l.entry->local_bytes;
        resolve_within(r, active, "local memory", r.w.local, size, size);
        b.costs.total.wavefronts += (r.bytes + 3) / 4;
    } else if (s == space::parameter) {
        size_t size = r.kind == access_kind::read ? l.parameters.size() : 0;
        resolve_within(r, active, "parameters", l.parameters.data(), size, 0);
    } else {
        resolve_global(r, active);
    }
}

space space_of(uint64_t generic) {
    for (space s : {space::shared, space::local, space::parameter})
        if (generic - generic_base(s) < space_bytes)
            return s;
    return space::global;
}

void resolve(request &r, lane_mask active) {
    const lanes &bases = r.w.value(r.i.inputs[0]);
    for (unsigned lane = 0; lane < warp_lanes; lane++)
        r.addresses[lane] = bases[lane] + uint64_t(r.i.offset);
    EACH_LANE (lane, active)
        if (r.addresses[lane] & (r.bytes - 1))
            violation("kernel", "%s made a misaligned access of %u bytes at %#" PRIx64, r.name(),
                      r.bytes, r.addresses[lane]);
    if (r.kind != access_kind::read)
        r.w.fruitless_polls = 0;
    if (r.i.in_space != space::generic)
        return resolve_in(r.i.in_space, r, active);
    while (active) {
        const space s = space_of(r.addresses[size_t(__builtin_ctz(active))]);
        lane_mask alike = 0;
        EACH_LANE (lane, active)
            alike |= lane_mask(space_of(r.addresses[lane]) == s) << lane;
        resolve_in(s, r, alike);
        active &= ~alike;
    }
}

template <typename T>
T read(const char *data) {
    T value;
    memcpy(&value, data, sizeof value);
    return value;
}

template <typename T>
void load(const instruction &i, warp &w, lane_mask active) {
    request r = {i, w, unsigned(sizeof(T) * i.output_count), access_kind::read, {}, {}};
    resolve(r, active);
    for (size_t n = 0; n < i.output_count; n++)
        EACH_LANE (lane, active)
            w.registers[i.outputs[n]][lane] = to_bits(read<T>(r.data[lane] + n * sizeof(T)));
}

template <typename T>
void store(const instruction &i, warp &w, lane_mask active) {
    const size_t count = i.input_count - 1u;
    request r = {i, w, unsigned(sizeof(T) * count), access_kind::write, {}, {}};
    resolve(r, active);
    for (size_t n = 0; n < count; n++)
        EACH_LANE (lane, active) {
            T value = from_bits<T>(w.value(i.inputs[n + 1])[lane]);
            memcpy(r.data[lane] + n * sizeof(T), &value, sizeof value);
        }
}

enum update {
    update_add,
    update_min,
    update_max,
    update_exchange,
    update_compare_and_swap,
    update_and,
    update_or,
    update_xor,
    update_increment,
    update_decrement
};

template <typename T>
T updated(uint32_t how, T old, T b, T c) {
    if constexpr (std::is_floating_point_v<T>) {
        return old + b;
    } else {
        const T results[] = {T(uint64_t(old) + uint64_t(b)),
                             std::min(old, b),
                             std::max(old, b),
                             b,
                             old == b ? c : old,
                             T(old & b),
                             T(old | b),
                             T(old ^ b),
                             T(old >= b ? 0 : uint64_t(old) + 1),
                             old == 0 || old > b ? b : T(uint64_t(old) - 1)};
        return results[how];
    }
}

/* Nothing promises the order of the lanes, so it depends on the seed. */
template <typename T>
void update_atomically(const instruction &i, warp &w, lane_mask active) {
    request r = {i, w, sizeof(T), access_kind::atomic, {}, {}};
    resolve(r, active);
    const lanes &b = w.value(i.inputs[1]), &c = w.value(i.inputs[i.input_count - 1]);
    const auto shuffle = unsigned(w.home->launched.random >> 2) % warp_lanes;
    for (unsigned turn = 0; turn < warp_lanes; turn++) {
        const unsigned lane = turn ^ shuffle;
        if (!(active >> lane & 1))
            continue;
        T old = read<T>(r.data[lane]);
        T fresh = updated(i.mode, old, from_bits<T>(b[lane]), from_bits<T>(c[lane]));
        memcpy(r.data[lane], &fresh, sizeof fresh);
        w.registers[i.outputs[0]][lane] = to_bits(old);
    }
}

space named_space(const opcode &op) {
    const space spaces[] = {space::global, space::global,    space::shared,
                            space::local,  space::parameter, space::generic};
    return spaces[op.which({"global", "const", "shared", "local", "param"})];
}

void add_offset(const instruction &i, warp &w, lane_mask active) {
    lanes result = w.value(i.inputs[0]);
    for (uint64_t &address : result)
        address += uint64_t(i.offset);
    w.set(i.outputs[0], result, active);
}

void is_in_space(const instruction &i, warp &w, lane_mask active) {
    lane_mask result = 0;
    EACH_LANE (lane, active)
        result |= lane_mask(space_of(w.value(i.inputs[0])[lane]) == i.in_space) << lane;
    w.set_predicate(i.outputs[0], result, active);
}

} // namespace

handler choose_access(const opcode &op, instruction &i) {
    if (op.base == "cvta" || (op.base == "mov" && i.offset != 0)) {
        uint64_t base = generic_base(named_space(op));
        i.offset += int64_t(op.has("to") ? 0 - base : base);
        return add_offset;
    }
    /* A function's parameters are known by their symbols to lie in local memory. */
    if (i.in_space != space::local || !op.has("param"))
        i.in_space = named_space(op);
    const type bits_of = {op.last.kind == 's' ? 's' : 'u', op.last.bits << op.last.is_pair};
    if (op.base == "isspacep")
        return is_in_space;
    if (op.base == "ld" || op.base == "ldu") {
        i.polls = op.has("volatile") || op.has("relaxed") || op.has("acquire");
        return for_number(bits_of, [](auto t) -> handler { return load<decltype(t)>; });
    }
    if (op.base == "st")
        return for_number(bits_of, [](auto t) -> handler { return store<decltype(t)>; });
    if (op.base != "atom" && op.base != "red")
        return nullptr;
    i.mode = op.which({"add", "min", "max", "exch", "cas", "and", "or", "xor", "inc", "dec"});
    if (i.mode > update_decrement || (op.last.is_float() && i.mode != update_add))
        return nullptr;
    return for_number(op.last, [](auto t) -> handler { return update_atomically<decltype(t)>; });
}

} // namespace cuda_double::ptx
