/* Floating-point arithmetic. Approximate instructions give the correctly rounded value here. */
#include "tests/double/ptx/operation.h"

#include <cfenv>
#include <cmath>

namespace cuda_double::ptx {

namespace {

constexpr uint8_t division_slots = 20, float64_slots = 2;

/* A GPU's 32-bit arithmetic knows one NaN, whatever went in. */
template <typename T>
T settled(T x) {
    return sizeof(T) == 4 && std::isnan(x) ? from_bits<T>(0x7FFFFFFF) : x;
}

/* A NaN loses to a number, and -0 is less than 0. */
template <typename T>
T least(T a, T b) {
    return std::isnan(a) || b < a || (a == b && std::signbit(b)) ? b : a;
}

template <typename T>
handler choose_arithmetic(const opcode &op) {
    if (op.base == "add")
        return lanewise<T, T>([](T a, T b) { return settled(a + b); });
    if (op.base == "sub")
        return lanewise<T, T>([](T a, T b) { return settled(a - b); });
    if (op.base == "mul")
        return lanewise<T, T>([](T a, T b) { return settled(a * b); });
    if (op.base == "div")
        return lanewise<T, T>([](T a, T b) { return settled(a / b); });
    if (op.base == "fma" || op.base == "mad")
        return lanewise<T, T, T>([](T a, T b, T c) { return settled(std::fma(a, b, c)); });
    if (op.base == "neg")
        return lanewise<T>([](T a) { return -a; });
    if (op.base == "abs")
        return lanewise<T>([](T a) { return std::fabs(a); });
    if (op.base == "copysign")
        return lanewise<T, T>([](T sign, T a) { return std::copysign(a, sign); });
    if (op.base == "min" && !op.has("NaN"))
        return lanewise<T, T>([](T a, T b) { return settled(least(a, b)); });
    if (op.base == "max" && !op.has("NaN"))
        return lanewise<T, T>([](T a, T b) { return settled(-least(-a, -b)); });
    return nullptr;
}

template <typename T>
handler choose_function(const opcode &op) {
    if (op.base == "rcp")
        return lanewise<T>([](T a) { return settled(1 / a); });
    if (op.base == "sqrt")
        return lanewise<T>([](T a) { return settled(std::sqrt(a)); });
    if (op.base == "rsqrt")
        return lanewise<T>([](T a) { return settled(T(1 / std::sqrt(double(a)))); });
    if (op.base == "sin")
        return lanewise<T>([](T a) { return settled(std::sin(a)); });
    if (op.base == "cos")
        return lanewise<T>([](T a) { return settled(std::cos(a)); });
    if (op.base == "tanh")
        return lanewise<T>([](T a) { return settled(std::tanh(a)); });
    if (op.base == "lg2")
        return lanewise<T>([](T a) { return settled(std::log2(a)); });
    if (op.base == "ex2")
        return lanewise<T>([](T a) { return settled(std::exp2(a)); });
    return nullptr;
}

/* Runs the inner handler on other inputs than the registers hold, and returns its result. */
lanes run_inner(const instruction &i, const warp &w, const lanes *inputs) {
    instruction inner;
    lanes result = {};
    warp apart = {};
    apart.home = w.home;
    apart.constants = inputs;
    apart.registers = &result;
    inner.mode = i.mode;
    for (operand n = 0; n < i.input_count; n++)
        inner.inputs[n] = ~n;
    i.inner(inner, apart, all_lanes);
    return result;
}

/* Computes in 64 bits, which rounds a 16-bit result no differently. */
template <char Kind, unsigned Halves>
void on_halves(const instruction &i, warp &w, lane_mask active) {
    lanes inputs[3], result = {};
    for (unsigned half = 0; half < Halves; half++) {
        for (unsigned n = 0; n < i.input_count; n++)
            for (unsigned lane = 0; lane < warp_lanes; lane++)
                inputs[n][lane] =
                    to_bits(widen_half(w.value(i.inputs[n])[lane] >> 16 * half, Kind));
        lanes wide = run_inner(i, w, inputs);
        for (unsigned lane = 0; lane < warp_lanes; lane++)
            result[lane] |= narrow_to_half(from_bits<double>(wide[lane]), Kind) << 16 * half;
    }
    w.set(i.outputs[0], result, active);
}

handler choose_on_halves(const opcode &op, instruction &i) {
    i.inner = choose_arithmetic<double>(op);
    if (!i.inner || op.has("ftz") || op.has("sat") || op.has("relu"))
        return nullptr;
    if (op.last.kind == 'f')
        return op.last.is_pair ? on_halves<'f', 2> : on_halves<'f', 1>;
    return op.last.is_pair ? on_halves<'h', 2> : on_halves<'h', 1>;
}

enum float_mode : uint32_t {
    rounding_bits = 3,
    flushes_inputs = 4,
    flushes_result = 8,
    saturates = 16
};

void flush(lanes &values) {
    for (uint64_t &bits : values)
        if (std::fpclassify(from_bits<float>(bits)) == FP_SUBNORMAL)
            bits &= 0x80000000;
}

void run_modified(const instruction &i, warp &w, lane_mask active) {
    static const int directions[] = {FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD, FE_TONEAREST};
    lanes inputs[3];
    for (unsigned n = 0; n < i.input_count; n++) {
        inputs[n] = w.value(i.inputs[n]);
        if (i.mode & flushes_inputs)
            flush(inputs[n]);
    }
    fesetround(directions[i.mode & rounding_bits]);
    lanes result = run_inner(i, w, inputs);
    fesetround(FE_TONEAREST);
    if (i.mode & flushes_result)
        flush(result);
    EACH_LANE (lane, i.mode & saturates ? active : 0)
        result[lane] = to_bits(std::fmin(std::fmax(from_bits<float>(result[lane]), 0.0f), 1.0f));
    w.set(i.outputs[0], result, active);
}

bool is_float32(type t) {
    return t.kind == 'f' && t.bits == 32;
}

} // namespace

handler with_float_modifiers(handler plain, const opcode &op, instruction &i) {
    const uint32_t mode = op.which({"rz", "rm", "rp"}) |
                          (op.has("ftz") && is_float32(op.last)) * flushes_inputs |
                          (op.has("ftz") && is_float32(op.first)) * flushes_result |
                          (op.has("sat") && is_float32(op.first)) * saturates;
    if (!plain || mode == rounding_bits)
        return plain;
    i.mode = mode;
    i.inner = plain;
    return run_modified;
}

handler choose_floating(const opcode &op, instruction &i) {
    if (!op.last.is_float() || i.input_count > 3)
        return nullptr;
    if (op.last.bits == 16)
        return choose_on_halves(op, i);
    if ((op.base == "div" || op.base == "rcp" || op.base == "sqrt") && !op.has("approx"))
        i.slots = division_slots;
    else if (op.last.bits == 64)
        i.slots = float64_slots;
    handler plain = for_float(op.last, [&](auto t) {
        handler arithmetic = choose_arithmetic<decltype(t)>(op);
        return arithmetic ? arithmetic : choose_function<decltype(t)>(op);
    });
    return with_float_modifiers(plain, op, i);
}

} // namespace cuda_double::ptx
