/* Instructions that only move bits: mov with its packing, selp, and the logic of predicates. */
#include "tests/double/ptx/operation.h"

#include <functional>

namespace cuda_double::ptx {

namespace {

/* The mode of both is the width of a part. */
void pack(const instruction &i, warp &w, lane_mask active) {
    const uint64_t part_mask = (uint64_t(1) << i.mode) - 1;
    lanes result = {};
    for (unsigned n = 0; n < i.input_count; n++)
        for (unsigned lane = 0; lane < warp_lanes; lane++)
            result[lane] |= (w.value(i.inputs[n])[lane] & part_mask) << (n * i.mode);
    w.set(i.outputs[0], result, active);
}

void unpack(const instruction &i, warp &w, lane_mask active) {
    lanes rest = w.value(i.inputs[0]);
    for (unsigned n = 0; n < i.output_count; n++) {
        w.set(i.outputs[n], rest, active);
        for (uint64_t &bits : rest)
            bits >>= i.mode;
    }
}

void select(const instruction &i, warp &w, lane_mask active) {
    const lanes &chosen = w.value(i.inputs[0]);
    lanes result = w.value(i.inputs[1]);
    EACH_LANE (lane, w.predicate(i.inputs[2], i.predicate_is_negated))
        result[lane] = chosen[lane];
    w.set(i.outputs[0], result, active);
}

template <typename Function>
handler on_predicates(Function function) {
    static const Function f = function;
    return [](const instruction &i, warp &w, lane_mask active) {
        w.set_predicate(i.outputs[0], f(w.predicate(i.inputs[0]), w.predicate(i.inputs[1])),
                        active);
    };
}

handler choose_predicate_logic(token base) {
    if (base == "mov")
        return on_predicates([](lane_mask a, lane_mask) { return a; });
    if (base == "not")
        return on_predicates([](lane_mask a, lane_mask) { return ~a; });
    if (base == "and")
        return on_predicates(std::bit_and<lane_mask>());
    if (base == "or")
        return on_predicates(std::bit_or<lane_mask>());
    return base == "xor" ? on_predicates(std::bit_xor<lane_mask>()) : nullptr;
}

} // namespace

handler choose_move(const opcode &op, instruction &i) {
    if (op.last.kind == 'p')
        return i.predicate_is_negated ? nullptr : choose_predicate_logic(op.base);
    if (op.base == "selp")
        return select;
    if (op.base != "mov" || i.offset != 0 || !op.last.kind)
        return nullptr;
    i.mode = op.last.bits / std::max(i.input_count, i.output_count);
    if (i.input_count > 1)
        return pack;
    return i.output_count > 1 ? unpack : lanewise<uint64_t>([](uint64_t a) { return a; });
}

} // namespace cuda_double::ptx
