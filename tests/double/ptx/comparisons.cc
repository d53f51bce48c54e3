/* setp, set and testp. A comparison is the set of the outcomes for which it holds. */
#include "tests/double/ptx/operation.h"

#include <cmath>

namespace cuda_double::ptx {

namespace {

enum comparison_mode : uint32_t {
    if_less = 1,
    if_equal = 2,
    if_greater = 4,
    if_unordered = 8,
    and_third = 16,
    or_third = 32,
    xor_third = 64,
    sets_all_bits = 128,
    sets_float_one = 256
};

uint32_t outcomes_of(const opcode &op) {
    static const std::map<token, uint32_t> outcomes = {
        {"lt", if_less},    {"le", if_less | if_equal},    {"eq", if_equal},
        {"lo", if_less},    {"ls", if_less | if_equal},    {"ne", if_less | if_greater},
        {"gt", if_greater}, {"ge", if_greater | if_equal}, {"nan", if_unordered},
        {"hi", if_greater}, {"hs", if_greater | if_equal}, {"num", if_unordered - 1}};
    token name = op.modifiers.empty() ? "" : op.modifiers[0];
    bool or_unordered = name.size() == 3 && name[2] == 'u';
    auto found = outcomes.find(or_unordered ? name.substr(0, 2) : name);
    return found == outcomes.end() ? 0 : found->second | or_unordered * if_unordered;
}

lane_mask with_third(const instruction &i, const warp &w, lane_mask holds) {
    const lane_mask third = w.predicate(i.inputs[2], i.predicate_is_negated);
    if (i.mode & and_third)
        return holds & third;
    if (i.mode & or_third)
        return holds | third;
    return i.mode & xor_third ? holds ^ third : holds;
}

void deliver(const instruction &i, warp &w, lane_mask active, lane_mask holds) {
    const lane_mask result = with_third(i, w, holds), opposite = with_third(i, w, ~holds);
    if (!(i.mode & (sets_all_bits | sets_float_one))) {
        w.set_predicate(i.outputs[0], result, active);
        w.set_predicate(i.outputs[1], opposite, active);
        return;
    }
    const uint64_t truth = i.mode & sets_all_bits ? ~uint64_t(0) : to_bits(1.0f);
    EACH_LANE (lane, active)
        w.registers[i.outputs[0]][lane] = result >> lane & 1 ? truth : 0;
}

template <typename Value>
void compare_values(const instruction &i, warp &w, lane_mask active, Value value_of) {
    const lanes &first = w.value(i.inputs[0]), &second = w.value(i.inputs[1]);
    lane_mask less = 0, equal = 0, greater = 0;
    for (unsigned lane = warp_lanes; lane-- > 0;) {
        auto a = value_of(first[lane]), b = value_of(second[lane]);
        less = less * 2 + (a < b);
        equal = equal * 2 + (a == b);
        if constexpr (std::is_floating_point_v<decltype(a)>)
            greater = greater * 2 + (a > b);
        else
            greater = ~(less | equal);
    }
    deliver(i, w, active,
            (i.mode & if_less ? less : 0) | (i.mode & if_equal ? equal : 0) |
                (i.mode & if_greater ? greater : 0) |
                (i.mode & if_unordered ? ~(less | equal | greater) : 0));
}

template <typename T>
void compare(const instruction &i, warp &w, lane_mask active) {
    compare_values(i, w, active, [](uint64_t bits) { return from_bits<T>(bits); });
}

template <char Kind>
void compare_halves(const instruction &i, warp &w, lane_mask active) {
    compare_values(i, w, active, [](uint64_t bits) { return widen_half(bits, Kind); });
}

/* The mode is a position in the list that choose_comparison names. */
template <typename T>
void classify(const instruction &i, warp &w, lane_mask active) {
    lane_mask holds = 0;
    EACH_LANE (lane, active) {
        T x = from_bits<T>(w.value(i.inputs[0])[lane]);
        const bool classes[] = {std::isfinite(x),
                                std::isinf(x),
                                !std::isnan(x),
                                std::isnan(x),
                                std::isnormal(x) || x == 0,
                                std::fpclassify(x) == FP_SUBNORMAL};
        holds |= lane_mask(classes[i.mode]) << lane;
    }
    w.set_predicate(i.outputs[0], holds, active);
}

} // namespace

handler choose_comparison(const opcode &op, instruction &i) {
    if (op.base == "testp") {
        i.mode = op.which({"finite", "infinite", "number", "notanumber", "normal"});
        return for_float(op.last, [](auto t) -> handler { return classify<decltype(t)>; });
    }
    if ((op.base != "setp" && op.base != "set") || !outcomes_of(op) || op.last.is_pair)
        return nullptr;
    i.mode = outcomes_of(op) | op.has("and") * and_third | op.has("or") * or_third |
             op.has("xor") * xor_third;
    if (op.base == "set" && op.first.is_float() && op.first.bits != 32)
        return nullptr;
    if (op.base == "set")
        i.mode |= op.first.is_float() ? sets_float_one : sets_all_bits;
    if (op.last.is_float() && op.last.bits == 16)
        return op.last.kind == 'f' ? compare_halves<'f'> : compare_halves<'h'>;
    return for_number(op.last, [](auto t) -> handler { return compare<decltype(t)>; });
}

} // namespace cuda_double::ptx
