/* A formula on a GPU. The general kernel's threads all take the same branches, so one kernel for
 * each wide type serves every operator and every type of operand. */
#include "ops/elementwise/formula.h"
#include "ops/map/map.h"

#include <cleave/cuda.cuh>

namespace {

struct addresses {
    char *of[LOOP_OPERANDS];
};

template <number_type wide>
__global__ void compute_any(formula f, loop_nest nest, addresses at, int64_t count) {
    CLEAVE_CUDA_EACH (i, count) {
        int64_t offsets[LOOP_OPERANDS];
        loop_locate(&nest, i, offsets);
        number in[FORMULA_OPERANDS];
#pragma unroll
        for (int k = 0; k < FORMULA_OPERANDS; k++)
            in[k] = at.of[1 + k] ? formula_load(k == CONDITION ? NUMBER_BOOL : wide,
                                                f.operands[k].stored, at.of[1 + k] + offsets[1 + k])
                                 : f.operands[k].scalar;
        number n = evaluate(f.op, f.outcomes, wide, in[FIRST], in[SECOND], in[CONDITION].i != 0);
        formula_store(f.out, at.of[0] + offsets[0], f.result, made_type(f.op, wide), n);
    }
}

auto general_kernel(number_type wide) {
    switch (wide) {
    case NUMBER_INT64:
        return compute_any<NUMBER_INT64>;
    case NUMBER_UINT64:
        return compute_any<NUMBER_UINT64>;
    case NUMBER_FLOAT32:
        return compute_any<NUMBER_FLOAT32>;
    case NUMBER_FLOAT64:
        return compute_any<NUMBER_FLOAT64>;
    case NUMBER_COMPLEX64:
        return compute_any<NUMBER_COMPLEX64>;
    default:
        return compute_any<NUMBER_COMPLEX128>;
    }
}

cleave_status launch_general(const cleave_call *call, const gpu_map *map) {
    const formula &f = *static_cast<const formula *>(map->params);
    addresses at;
    for (int k = 0; k < LOOP_OPERANDS; k++)
        at.of[k] = reinterpret_cast<char *>(map->operands[k].origin);
    return cleave_cuda_each(call, general_kernel(f.wide), map->count, f, map->nest, at, map->count);
}

/* The general kernel's three steps, with constants for all but the scalars. */
void write_statements(FILE *source, const gpu_map *map) {
    const formula &f = *static_cast<const formula *>(map->params);
    for (int k = 0; k < FORMULA_OPERANDS; k++) {
        const formula_operand &operand = f.operands[k];
        if (operand.arg == 0)
            fprintf(source, "    number in%d = params.operands[%d].scalar;\n", k, k);
        else
            fprintf(source,
                    "    number in%d = formula_load(number_type(%d), number_type(%d), "
                    "&elements[%d]);\n",
                    k, operand.as, operand.stored, 1 + k);
    }
    fprintf(source,
            "    number n = evaluate(opcode(%d), %u, number_type(%d), in0, in1, in2.i != 0);\n"
            "    formula_store(number_type(%d), elements, number_type(%d), number_type(%d), n);\n",
            f.op, f.outcomes, f.wide, f.out, f.result, made_type(f.op, f.wide));
}

} // namespace

CUDA_VARIANT(formula_cuda) {
    static const map_function function = {"ops/elementwise/element.h", "formula", write_statements,
                                          launch_general};
    const formula &f = *static_cast<const formula *>(call->params);
    gpu_map map = {&function, &f, call->args[0].count, {}, {map_operand_of(&call->args[0])}};
    formula_nest(call, &map.nest);
    for (int k = 0; k < FORMULA_OPERANDS; k++)
        if (f.operands[k].arg > 0)
            map.operands[1 + k] = map_operand_of(&call->args[f.operands[k].arg]);
    return map_launch(call, &map);
}
