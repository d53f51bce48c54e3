/* Logic, shifts, and the instructions on fields of bits. */
#include "tests/double/ptx/operation.h"

#include <functional>

namespace cuda_double::ptx {

namespace {

using u32 = uint32_t;
using u64 = uint64_t;

template <typename T>
constexpr u32 width = 8 * sizeof(T);

u64 low_bits(u32 count) {
    return count >= 64 ? ~u64(0) : (u64(1) << count) - 1;
}

u64 shift_left(u64 a, u32 by) {
    return by >= 64 ? 0 : a << by;
}

template <typename T>
T shift_right(T a, u32 by) {
    if (by < width<T>)
        return T(a >> by);
    return std::is_signed_v<T> ? T(a >> (width<T> - 1)) : T(0);
}

/* How many bits it takes. */
u32 length_of(u64 a) {
    return a ? u32(64 - __builtin_clzll(a)) : 0;
}

template <typename T>
u32 length_without_sign(T a) {
    return length_of(std::is_signed_v<T> && int64_t(a) < 0 ? ~u64(a) : u64(a));
}

template <typename T>
u64 extract_field(T a, uint8_t from, uint8_t length) {
    u64 field = u64(shift_right(a, from)), kept = low_bits(length);
    bool is_negative = std::is_signed_v<T> && (field & kept & ~(kept >> 1));
    return is_negative ? field | ~kept : field & kept;
}

u64 insert_field(u64 field, u64 into, uint8_t from, uint8_t length) {
    u64 replaced = shift_left(low_bits(length), from);
    return (into & ~replaced) | (shift_left(field, from) & replaced);
}

template <typename T>
u64 reverse(T a) {
    u64 result = 0;
    for (u32 bit = 0; bit < width<T>; bit++)
        result = result << 1 | (u64(a) >> bit & 1);
    return result;
}

u32 permute_bytes(u32 a, u32 b, u32 selectors) {
    u32 result = 0;
    for (u32 n = 0; n < 4; n++, selectors >>= 4) {
        auto byte = uint8_t((u64(b) << 32 | a) >> 8 * (selectors & 7));
        result |= u32(selectors & 8 ? uint8_t(int8_t(byte) >> 7) : byte) << 8 * n;
    }
    return result;
}

u32 look_up_logic(u32 a, u32 b, u32 c, u32 table) {
    u32 result = 0;
    for (u32 row = 0; row < 8; row++)
        if (table >> row & 1)
            result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return result;
}

template <bool Left, bool Clamps>
handler funnel_shift() {
    return lanewise<u32, u32, u32>([](u32 low, u32 high, u32 by) {
        u64 both = u64(high) << 32 | low;
        by = Clamps ? std::min(by, 32u) : by % 32;
        return Left ? both << by >> 32 : both >> by;
    });
}

handler choose_for_any_type(const opcode &op) {
    if (op.base == "and")
        return lanewise<u64, u64>(std::bit_and<>());
    if (op.base == "or")
        return lanewise<u64, u64>(std::bit_or<>());
    if (op.base == "xor")
        return lanewise<u64, u64>(std::bit_xor<>());
    if (op.base == "not")
        return lanewise<u64>(std::bit_not<>());
    if (op.base == "shl")
        return lanewise<u64, u32>([](auto... in) { return shift_left(in...); });
    if (op.base == "bfi")
        return lanewise<u64, u64, uint8_t, uint8_t>([](auto... in) { return insert_field(in...); });
    if (op.base == "prmt" && op.modifiers.empty())
        return lanewise<u32, u32, u32>([](auto... in) { return permute_bytes(in...); });
    if (op.base == "lop3")
        return lanewise<u32, u32, u32, u32>([](auto... in) { return look_up_logic(in...); });
    if (op.base == "bmsk" && op.has("clamp"))
        return lanewise<u32, u32>([](u32 from, u32 n) { return shift_left(low_bits(n), from); });
    if (op.base == "shf" && op.has("l"))
        return op.has("clamp") ? funnel_shift<true, true>() : funnel_shift<true, false>();
    if (op.base == "shf")
        return op.has("clamp") ? funnel_shift<false, true>() : funnel_shift<false, false>();
    return nullptr;
}

template <typename T>
handler choose_for(const opcode &op) {
    if (op.base == "shr")
        return lanewise<T, u32>([](T a, u32 by) { return shift_right(a, by); });
    if (op.base == "bfe")
        return lanewise<T, uint8_t, uint8_t>([](auto... in) { return extract_field(in...); });
    if (op.base == "popc")
        return lanewise<T>([](T a) { return __builtin_popcountll(u64(a)); });
    if (op.base == "clz")
        return lanewise<T>([](T a) { return width<T> - length_of(u64(a)); });
    if (op.base == "brev")
        return lanewise<T>([](T a) { return reverse(a); });
    if (op.base == "cnot")
        return lanewise<T>([](T a) { return a == 0; });
    if (op.base == "bfind" && !op.has("shiftamt"))
        return lanewise<T>([](T a) { return length_without_sign(a) - 1; });
    if (op.base == "bfind")
        return lanewise<T>([](T a) {
            u32 length = length_without_sign(a);
            return length ? width<T> - length : ~0u;
        });
    return nullptr;
}

} // namespace

handler choose_bits(const opcode &op, instruction &) {
    if (op.last.kind == 'p' || !op.last.kind)
        return nullptr;
    if (handler h = choose_for_any_type(op))
        return h;
    return for_integer(op.last, [&](auto t) { return choose_for<decltype(t)>(op); });
}

} // namespace cuda_double::ptx
