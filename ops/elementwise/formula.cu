/* Neighbouring threads take elements that are neighbours in the output. They all take the same
 * branches, so one kernel can serve every operator and type. Dense floats get leaner ones. */
#include "ops/elementwise/formula.h"

#include <cleave/cuda.cuh>

namespace {

struct addresses {
    char *out;
    const char *in[FORMULA_OPERANDS];
};

__device__ __noinline__ number convert(number_type type, number_type wide, number n) {
    return number_convert(type, wide, n);
}

__device__ __noinline__ number load_as(number_type type, number_type stored, const char *address) {
    number n = number_load(stored, address);
    return type == number_wide(stored) ? n : convert(type, number_wide(stored), n);
}

__global__ void compute_any(formula f, loop_nest nest, addresses at, int64_t count) {
    CLEAVE_CUDA_EACH (i, count) {
        int64_t offsets[LOOP_OPERANDS];
        loop_locate(&nest, i, offsets);
        number in[FORMULA_OPERANDS];
        for (int k = 0; k < FORMULA_OPERANDS; k++)
            in[k] = at.in[k]
                        ? load_as(f.operands[k].as, f.operands[k].stored, at.in[k] + offsets[1 + k])
                        : f.operands[k].scalar;
        number n = evaluate(f.op, f.outcomes, f.wide, in[FIRST], in[SECOND], in[CONDITION].i != 0);
        number_type wide = number_wide(made_type(f.op, f.wide));
        if (f.result != f.out) {
            n = convert(f.result, wide, n);
            wide = number_wide(f.result);
        }
        number_store(f.out, at.out + offsets[0], wide, n);
    }
}

/* A thread loads this many elements before it needs one, to keep enough loads in flight. */
constexpr int PER_THREAD = 4;

template <number_type wide, opcode op>
__global__ void compute_dense(formula f, addresses at, int64_t count) {
    const number_type made = made_type(op, wide);
    const int64_t threads = ceil_div(count, PER_THREAD * 32) * 32;
    CLEAVE_CUDA_EACH (thread, threads) {
        number results[PER_THREAD];
        for (int j = 0; j < PER_THREAD; j++) {
            int64_t i = thread + j * threads;
            number in[FORMULA_OPERANDS];
            for (int k = 0; k < FORMULA_OPERANDS; k++) {
                const number_type type = k == CONDITION ? NUMBER_BOOL : wide;
                in[k] = at.in[k] && i < count ? number_load(type, at.in[k] + i * number_size(type))
                                              : f.operands[k].scalar;
            }
            results[j] =
                evaluate(op, f.outcomes, wide, in[FIRST], in[SECOND], in[CONDITION].i != 0);
        }
        for (int j = 0; j < PER_THREAD; j++)
            if (int64_t i = thread + j * threads; i < count)
                number_store(made, at.out + i * number_size(made), number_wide(made), results[j]);
    }
}

using dense_kernel = void (*)(formula, addresses, int64_t);

template <number_type wide>
dense_kernel dense_kernel_for(opcode op) {
    const struct {
        opcode op;
        dense_kernel kernel;
    } kernels[] = {
#define ENTRY(name) {OP_##name, compute_dense<wide, OP_##name>}
        ENTRY(NEGATIVE), ENTRY(ABS),      ENTRY(SQRT),   ENTRY(ADD),
        ENTRY(SUBTRACT), ENTRY(MULTIPLY), ENTRY(DIVIDE), ENTRY(MINIMUM),
        ENTRY(MAXIMUM),  ENTRY(COMPARE),  ENTRY(WHERE)};
    for (const auto &entry : kernels)
        if (entry.op == op)
            return entry.kernel;
    return nullptr;
}

dense_kernel choose_dense_kernel(const formula &f, const loop_nest &nest) {
    const int64_t *strides = nest.axis[0].stride;
    if (nest.depth > 1 || f.result != f.out || f.out != made_type(f.op, f.wide) ||
        strides[0] != number_size(f.out))
        return nullptr;
    for (int k = 0; k < FORMULA_OPERANDS; k++) {
        const formula_operand &operand = f.operands[k];
        if (operand.arg > 0 &&
            (operand.stored != operand.as || strides[1 + k] != number_size(operand.as)))
            return nullptr;
    }
    return f.wide == NUMBER_FLOAT32   ? dense_kernel_for<NUMBER_FLOAT32>(f.op)
           : f.wide == NUMBER_FLOAT64 ? dense_kernel_for<NUMBER_FLOAT64>(f.op)
                                      : nullptr;
}

} // namespace

CUDA_VARIANT(formula_cuda) {
    const formula &f = *static_cast<const formula *>(call->params);
    const int64_t count = call->args[0].count;
    addresses at = {static_cast<char *>(call->args[0].data), {}};
    for (int k = 0; k < FORMULA_OPERANDS; k++)
        if (f.operands[k].arg > 0)
            at.in[k] = static_cast<const char *>(call->args[f.operands[k].arg].data);
    loop_nest nest;
    formula_nest(call, &nest);
    if (dense_kernel kernel = choose_dense_kernel(f, nest))
        return cleave_cuda_each(call, kernel, ceil_div(count, PER_THREAD), f, at, count);
    return cleave_cuda_each(call, compute_any, count, f, nest, at, count);
}
