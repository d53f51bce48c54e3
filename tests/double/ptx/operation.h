/* Choosing the handler that carries out an instruction, and what handlers are built from. */
#ifndef CLEAVE_TESTS_DOUBLE_PTX_OPERATION_H
#define CLEAVE_TESTS_DOUBLE_PTX_OPERATION_H

#include "tests/double/ptx/syntax.h"

#include <algorithm>
#include <cstring>
#include <type_traits>
#include <utility>

namespace cuda_double::ptx {

/* An instruction's name, such as cvt.rn.f32.s64, in its parts. */
struct opcode {
    explicit opcode(token name);

    bool has(token modifier) const {
        return std::find(modifiers.begin(), modifiers.end(), modifier) != modifiers.end();
    }
    /* The position of the first of these that it has, or their number. */
    unsigned which(std::initializer_list<token> choices) const {
        auto found = std::find_if(choices.begin(), choices.end(), [&](token c) { return has(c); });
        return unsigned(found - choices.begin());
    }

    token base;
    std::vector<token> modifiers;
    type first, last; /* of its types */
};

/* Each returns the handler if the opcode is of its family, and may set the instruction's mode. */
handler choose_move(const opcode &op, instruction &i);
handler choose_integer(const opcode &op, instruction &i);
handler choose_bits(const opcode &op, instruction &i);
handler choose_floating(const opcode &op, instruction &i);
handler choose_conversion(const opcode &op, instruction &i);
handler choose_comparison(const opcode &op, instruction &i);
handler choose_access(const opcode &op, instruction &i);
handler choose_cooperation(const opcode &op, instruction &i);

template <typename T>
T from_bits(uint64_t bits) {
    if constexpr (std::is_floating_point_v<T>) {
        auto narrowed = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>(bits);
        T value;
        memcpy(&value, &narrowed, sizeof value);
        return value;
    } else {
        return T(bits);
    }
}

/* Signed integers are extended, since a register may be wider than the instruction's type. */
template <typename T>
uint64_t to_bits(T value) {
    if constexpr (std::is_floating_point_v<T>) {
        std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t> bits;
        memcpy(&bits, &value, sizeof bits);
        return bits;
    } else {
        return uint64_t(value);
    }
}

/* The two formats of 16 bits: `kind` is that of their type. Narrowing rounds to the nearest. */
double widen_half(uint64_t bits, char kind);
uint64_t narrow_to_half(double value, char kind);

/* Wraps a handler of floating-point numbers in its rounding, flushing and saturation. */
handler with_float_modifiers(handler plain, const opcode &op, instruction &i);

template <typename... Inputs, typename Function, size_t... Index>
void map_lanes(const Function &f, const instruction &i, warp &w, lane_mask active,
               std::index_sequence<Index...>) {
    const lanes *inputs[] = {&w.value(i.inputs[Index])...};
    lanes result;
    for (unsigned lane = 0; lane < warp_lanes; lane++)
        result[lane] = to_bits(f(from_bits<Inputs>((*inputs[Index])[lane])...));
    w.set(i.outputs[0], result, active);
}

/* The handler that applies a lambda without captures to each lane. Idle lanes hold anything, and
 * are computed too, so the lambda must not trap. */
template <typename... Inputs, typename Function>
handler lanewise(Function function) {
    static const Function f = function;
    return [](const instruction &i, warp &w, lane_mask active) {
        map_lanes<Inputs...>(f, i, w, active, std::index_sequence_for<Inputs...>());
    };
}

/* Each calls `choose` with a value of the C++ type that stands for `t`, if there is one. */
template <typename Choose>
handler for_integer(type t, Choose choose) {
    bool is_signed = t.kind == 's';
    switch (t.is_float() ? 0 : t.bits) {
    case 16:
        return is_signed ? choose(int16_t(0)) : choose(uint16_t(0));
    case 32:
        return is_signed ? choose(int32_t(0)) : choose(uint32_t(0));
    case 64:
        return is_signed ? choose(int64_t(0)) : choose(uint64_t(0));
    default:
        return nullptr;
    }
}

template <typename Choose>
handler for_float(type t, Choose choose) {
    if (t.kind != 'f' || t.bits < 32)
        return nullptr;
    return t.bits == 32 ? choose(float(0)) : choose(double(0));
}

template <typename Choose>
handler for_number(type t, Choose choose) {
    if (t.bits == 8)
        return t.kind == 's' ? choose(int8_t(0)) : choose(uint8_t(0));
    return t.is_float() ? for_float(t, choose) : for_integer(t, choose);
}

} // namespace cuda_double::ptx

#endif
