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
            in[k] = at.of[1 + k] ? formula_load(formula_takes(f.op, wide, k), f.operands[k].stored,
                                                at.of[1 + k] + offsets[1 + k])
                                 : f.operands[k].scalar;
        number n =
            formula_evaluate(f.op, f.outcomes, wide, f.result, in[FIRST], in[SECOND], in[THIRD]);
        formula_store(f.out, at.of[0] + offsets[0], f.result, made_type(f.op, wide), n);
    }
}

/* A thread loads this many elements before it needs one, to keep enough loads in flight. */
constexpr int PER_THREAD = 4;

/* For the commonest case, which should be fast even without NVRTC. */
template <number_type wide>
__global__ void compute_dense(formula f, addresses at, int64_t count, int64_t threads) {
    CLEAVE_CUDA_EACH (thread, threads) {
        number in[PER_THREAD][FORMULA_OPERANDS];
        for (int j = 0; j < PER_THREAD; j++) {
            const int64_t i = thread + j * threads;
            for (int k = 0; k < FORMULA_OPERANDS; k++) {
                if (!at.of[1 + k] || i >= count)
                    in[j][k] = f.operands[k].scalar;
                else if (formula_takes(f.op, wide, k) == NUMBER_BOOL)
                    in[j][k] = number_load(NUMBER_BOOL, at.of[1 + k] + i);
                else
                    in[j][k] = number_load(wide, at.of[1 + k] + i * number_size(wide));
            }
        }
#pragma unroll
        for (int j = 0; j < PER_THREAD; j++) {
            const int64_t i = thread + j * threads;
            if (i >= count)
                break;
            number n = formula_evaluate(f.op, f.outcomes, wide, wide, in[j][FIRST], in[j][SECOND],
                                        in[j][THIRD]);
            if (f.out == NUMBER_BOOL)
                number_store(NUMBER_BOOL, at.of[0] + i, NUMBER_INT64, n);
            else
                number_store(wide, at.of[0] + i * number_size(wide), wide, n);
        }
    }
}

bool is_dense_float(const formula &f, const loop_nest &nest) {
    const int64_t *strides = nest.axis[0].stride;
    bool is = (f.wide == NUMBER_FLOAT32 || f.wide == NUMBER_FLOAT64) && nest.depth == 1 &&
              f.result == f.out && f.out == made_type(f.op, f.wide) &&
              strides[0] == number_size(f.out);
    for (int k = 0; k < FORMULA_OPERANDS; k++) {
        const formula_operand &operand = f.operands[k];
        is &= operand.arg == 0 ||
              (operand.stored == operand.as && strides[1 + k] == number_size(operand.as));
    }
    return is;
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
    if (is_dense_float(f, map->nest)) {
        const int64_t threads = ceil_div(map->count, PER_THREAD * 32) * 32;
        const auto kernel = f.wide == NUMBER_FLOAT32 ? compute_dense<NUMBER_FLOAT32>
                                                     : compute_dense<NUMBER_FLOAT64>;
        return cleave_cuda_each(call, kernel, threads, f, at, map->count, threads);
    }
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
            "    constexpr auto wide = number_type(%d), result = number_type(%d),\n"
            "        made = number_type(%d), out = number_type(%d);\n"
            "    number n = formula_evaluate(opcode(%d), %u, wide, result, in0, in1, in2);\n"
            "    formula_store(out, elements, result, made, n);\n",
            f.wide, f.result, made_type(f.op, f.wide), f.out, f.op, f.outcomes);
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
