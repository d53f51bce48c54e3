/* Integer arithmetic. What only the low bits of the inputs decide is computed in 64 bits. */
#include "tests/double/ptx/operation.h"

#include <functional>

namespace cuda_double::ptx {

namespace {

using u64 = uint64_t;

constexpr uint8_t division_slots = 20, wide_division_slots = 60;

template <typename T>
using twice =
    std::conditional_t<sizeof(T) < 8, std::conditional_t<std::is_signed_v<T>, int64_t, u64>,
                       std::conditional_t<std::is_signed_v<T>, __int128_t, __uint128_t>>;

template <typename T>
u64 whole_product(T a, T b) {
    return u64(twice<T>(a) * twice<T>(b));
}

template <typename T>
u64 high_product(T a, T b) {
    return u64(twice<T>(a) * twice<T>(b) >> 8 * sizeof(T));
}

enum carry_mode : uint32_t {
    takes_carry = 1,
    gives_carry = 2,
    subtracts = 4,
    multiplies = 8,
    takes_high_half = 16
};

template <typename T>
void with_carry(const instruction &i, warp &w, lane_mask active) {
    using U = std::make_unsigned_t<T>;
    EACH_LANE (lane, active) {
        u64 a = w.value(i.inputs[0])[lane], b = w.value(i.inputs[1])[lane];
        if (i.mode & multiplies) {
            a = i.mode & takes_high_half ? high_product(T(a), T(b)) : a * b;
            b = w.value(i.inputs[2])[lane];
        }
        u64 &carry = w.registers[reg_carry][lane];
        __uint128_t term = __uint128_t(U(b)) + (i.mode & takes_carry ? carry : 0);
        __uint128_t result = i.mode & subtracts ? U(a) - term : U(a) + term;
        if (i.mode & gives_carry)
            carry = u64(result >> 8 * sizeof(T)) & 1;
        w.registers[i.outputs[0]][lane] = u64(result);
    }
}

handler choose_with_carry(const opcode &op, instruction &i) {
    token root = op.base.substr(0, 3);
    i.mode = (op.base != root) * takes_carry | op.has("cc") * gives_carry |
             (root == "sub") * subtracts | (root == "mad") * multiplies |
             op.has("hi") * takes_high_half;
    return for_integer(op.last, [](auto t) -> handler { return with_carry<decltype(t)>; });
}

handler choose_for_any_type(const opcode &op) {
    if (op.base == "add")
        return lanewise<u64, u64>(std::plus<>());
    if (op.base == "sub")
        return lanewise<u64, u64>(std::minus<>());
    if (op.base == "neg")
        return lanewise<u64>(std::negate<>());
    if (op.base == "mul" && op.has("lo"))
        return lanewise<u64, u64>(std::multiplies<>());
    if (op.base == "mad" && op.has("lo"))
        return lanewise<u64, u64, u64>([](u64 a, u64 b, u64 c) { return a * b + c; });
    return nullptr;
}

/* A GPU does not trap: a division by zero gives all ones, and the least integer over -1 wraps. */
template <typename T>
handler choose_division(const opcode &op) {
    constexpr bool is_signed = std::is_signed_v<T>;
    if (op.base == "div")
        return lanewise<T, T>([](T a, T b) {
            return b == 0 ? T(-1) : is_signed && b == T(-1) ? T(0 - u64(a)) : T(a / b);
        });
    return lanewise<T, T>([](T a, T b) {
        return b == 0 ? T(-1) : is_signed && b == T(-1) ? T(0) : T(a % b);
    });
}

template <typename T>
handler choose_for(const opcode &op) {
    if (op.base == "mul" && op.has("wide"))
        return lanewise<T, T>([](T a, T b) { return whole_product(a, b); });
    if (op.base == "mul")
        return lanewise<T, T>([](T a, T b) { return high_product(a, b); });
    if (op.base == "mad" && op.has("wide"))
        return lanewise<T, T, u64>([](T a, T b, u64 c) { return whole_product(a, b) + c; });
    if (op.base == "mad")
        return lanewise<T, T, u64>([](T a, T b, u64 c) { return high_product(a, b) + c; });
    if (op.base == "min")
        return lanewise<T, T>([](T a, T b) { return std::min(a, b); });
    if (op.base == "max")
        return lanewise<T, T>([](T a, T b) { return std::max(a, b); });
    if (op.base == "abs")
        return lanewise<T>([](T a) { return a > 0 ? u64(a) : 0 - u64(a); });
    return op.base == "div" || op.base == "rem" ? choose_division<T>(op) : nullptr;
}

/* The mode has a bit for each input whose bytes are signed. */
void dot_of_bytes(const instruction &i, warp &w, lane_mask active) {
    EACH_LANE (lane, active) {
        auto byte = [&](unsigned input, unsigned n) -> int64_t {
            u64 bits = w.value(i.inputs[input])[lane] >> 8 * n;
            return i.mode >> input & 1 ? int64_t(int8_t(bits)) : int64_t(uint8_t(bits));
        };
        u64 sum = w.value(i.inputs[2])[lane];
        for (unsigned n = 0; n < 4; n++)
            sum += u64(byte(0, n) * byte(1, n));
        w.registers[i.outputs[0]][lane] = sum;
    }
}

} // namespace

handler choose_integer(const opcode &op, instruction &i) {
    if (op.last.is_float() || op.has("sat") || op.has("relu") || !op.last.kind)
        return nullptr;
    if (op.base == "dp4a") {
        i.mode = (op.first.kind == 's') | (op.last.kind == 's') << 1;
        return dot_of_bytes;
    }
    if (op.has("cc") || op.base == "addc" || op.base == "subc" || op.base == "madc")
        return choose_with_carry(op, i);
    if (op.base == "div" || op.base == "rem")
        i.slots = op.last.bits == 64 ? wide_division_slots : division_slots;
    if (handler h = choose_for_any_type(op))
        return h;
    return for_integer(op.last, [&](auto t) { return choose_for<decltype(t)>(op); });
}

} // namespace cuda_double::ptx
