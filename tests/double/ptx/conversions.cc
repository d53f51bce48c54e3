/* cvt, between any two types of number. */
#include "tests/double/ptx/operation.h"

#include <cmath>
#include <limits>

namespace cuda_double::ptx {

namespace {

struct half_format {
    explicit half_format(char kind)
        : fraction_bits(kind == 'f' ? 10 : 7), bias(kind == 'f' ? 15 : 127),
          infinity(uint64_t(2 * bias + 1) << fraction_bits) {}

    int fraction_bits, bias;
    uint64_t infinity;
};

constexpr uint64_t half_sign = 0x8000, half_nan = 0x7FFF;

enum rounding_to_whole : uint32_t {
    to_nearest,
    toward_zero,
    downward,
    upward,
    not_to_whole
};

double round_to_whole(double x, uint32_t how) {
    switch (how) {
    case to_nearest:
        return std::nearbyint(x);
    case toward_zero:
        return std::trunc(x);
    case downward:
        return std::floor(x);
    case upward:
        return std::ceil(x);
    default:
        return x;
    }
}

/* A GPU turns a NaN into the top bit alone where either side has 64 bits, and else into 0. */
template <typename To, typename From>
To clamp_to(From x, bool is_wide = false) {
    using limits = std::numeric_limits<To>;
    if (std::isnan(x))
        return is_wide || sizeof(To) == 8 ? To(To(1) << (8 * sizeof(To) - 1)) : To(0);
    if (static_cast<long double>(x) <= limits::min())
        return limits::min();
    return static_cast<long double>(x) >= limits::max() ? limits::max() : To(x);
}

/* The mode is the rounding, with the source's kind and bits above it. */
double source_of(const instruction &i, uint64_t bits) {
    const unsigned source_bits = i.mode >> 16;
    const double x = source_bits == 16   ? widen_half(bits, char(i.mode >> 8))
                     : source_bits == 32 ? from_bits<float>(bits)
                                         : from_bits<double>(bits);
    return round_to_whole(x, i.mode & 0xFF);
}

template <typename To>
void from_any_float(const instruction &i, warp &w, lane_mask active) {
    EACH_LANE (lane, active) {
        double x = source_of(i, w.value(i.inputs[0])[lane]);
        if constexpr (std::is_floating_point_v<To>)
            w.registers[i.outputs[0]][lane] = to_bits(To(x));
        else
            w.registers[i.outputs[0]][lane] = to_bits(clamp_to<To>(x, i.mode >> 16 == 64));
    }
}

/* With two inputs, the first goes into the upper half. */
template <typename From, char Kind>
void to_half(const instruction &i, warp &w, lane_mask active) {
    EACH_LANE (lane, active) {
        uint64_t result = 0;
        for (unsigned n = 0; n < i.input_count; n++) {
            uint64_t bits = w.value(i.inputs[n])[lane];
            double x =
                std::is_integral_v<From> ? double(from_bits<From>(bits)) : source_of(i, bits);
            result = result << 16 | narrow_to_half(x, Kind);
        }
        w.registers[i.outputs[0]][lane] = result;
    }
}

handler choose_to_half(const opcode &op) {
    if (op.which({"rz", "rm", "rp", "sat", "relu"}) < 5)
        return nullptr;
    return for_number(op.last.is_float() ? type{'f', 64} : op.last, [&](auto from) -> handler {
        return op.first.kind == 'f' ? to_half<decltype(from), 'f'> : to_half<decltype(from), 'h'>;
    });
}

template <typename To, typename From>
handler choose_plain(const opcode &op) {
    if constexpr (std::is_integral_v<To>) {
        if constexpr (std::is_integral_v<From>) {
            if (op.has("sat"))
                return lanewise<From>([](From x) { return clamp_to<To>(x); });
            return lanewise<From>([](From x) { return To(x); });
        }
        return nullptr;
    } else {
        return lanewise<From>([](From x) { return To(x); });
    }
}

} // namespace

double widen_half(uint64_t bits, char kind) {
    const half_format f(kind);
    const uint64_t magnitude = bits & (half_sign - 1), one = uint64_t(1) << f.fraction_bits;
    const int exponent = int(magnitude >> f.fraction_bits);
    double x = std::ldexp(double(magnitude % one + (exponent > 0 ? one : 0)),
                          std::max(exponent, 1) - f.bias - f.fraction_bits);
    if (magnitude >= f.infinity)
        x = magnitude == f.infinity ? INFINITY : NAN;
    return bits & half_sign ? -x : x;
}

uint64_t narrow_to_half(double value, char kind) {
    const half_format f(kind);
    if (std::isnan(value))
        return half_nan;
    const uint64_t sign = std::signbit(value) ? half_sign : 0;
    const int exponent = std::max(std::ilogb(value), 1 - f.bias);
    if (exponent > f.bias)
        return sign | f.infinity;
    /* The leading one, and a carry out of the fraction, add themselves to the exponent. */
    auto units = uint64_t(std::nearbyint(std::ldexp(std::fabs(value), f.fraction_bits - exponent)));
    return sign | ((uint64_t(exponent + f.bias - 1) << f.fraction_bits) + units);
}

handler choose_conversion(const opcode &op, instruction &i) {
    if (op.base != "cvt" || op.has("pack"))
        return nullptr;
    const uint32_t rounding = op.which({"rni", "rzi", "rmi", "rpi"});
    i.mode = rounding | uint32_t(op.last.kind) << 8 | op.last.bits << 16;
    if (op.first.is_float() && op.first.bits == 16)
        return choose_to_half(op);
    if (op.last.is_float() && (op.last.bits == 16 || rounding != not_to_whole))
        return for_number(op.first,
                          [](auto to) -> handler { return from_any_float<decltype(to)>; });
    handler plain = for_number(op.first, [&](auto to) {
        return for_number(
            op.last, [&](auto from) { return choose_plain<decltype(to), decltype(from)>(op); });
    });
    return with_float_modifiers(plain, op, i);
}

} // namespace cuda_double::ptx
