/* Interprets a program (program.h) for one element, in a precompiled kernel. All threads take the
 * same branches. It holds every function for every type, so it takes seconds to compile: use it in
 * one place of a source, or let program_cuda fill a buffer instead. */
#ifndef CLEAVE_OPS_ELEMENTWISE_PROGRAM_GPU_CUH
#define CLEAVE_OPS_ELEMENTWISE_PROGRAM_GPU_CUH

#include "ops/elementwise/program.h"

template <number_type wide>
static __device__ __forceinline__ void interpret_step(const program_step &step, number_type out,
                                                      void *to, const void *const *from) {
    const opcode op = opcode(step.op);
    const number_type result = number_type(step.result);
    number in[FORMULA_OPERANDS];
#pragma unroll
    for (int k = 0; k < FORMULA_OPERANDS; k++)
        in[k] = from[k] ? formula_load(formula_takes(op, wide, k),
                                       number_type(step.operands[k].stored), from[k])
                        : number_zero();
    const number n =
        formula_evaluate(op, step.outcomes, wide, result, in[FIRST], in[SECOND], in[THIRD]);
    formula_store(out, to, result, made_type(op, wide), n);
}

/* Stores one element of type p->out at elements[0], from those at elements[k]. The program may lie
 * in a __grid_constant__ parameter. */
static __device__ __forceinline__ void program_element(const program *p, char *const *elements) {
    any_element registers[PROGRAM_REGISTERS];
    EACH_STEP (word, p) {
        const program_step step = word->step;
        const void *from[FORMULA_OPERANDS];
#pragma unroll
        for (int k = 0; k < FORMULA_OPERANDS; k++) {
            const int place = step.operands[k].place;
            from[k] = place == PLACE_NONE      ? nullptr
                      : place_is_input(place)  ? static_cast<const void *>(elements[place])
                      : place_is_scalar(place) ? step_scalar(word, place)
                                               : &registers[place - PLACE_REGISTER];
        }
        void *to = step.to == PLACE_OUTPUT ? static_cast<void *>(elements[0])
                                           : &registers[step.to - PLACE_REGISTER];
        const number_type out = step_out(p, &step);
        switch (step.wide) {
        case NUMBER_INT64:
            interpret_step<NUMBER_INT64>(step, out, to, from);
            break;
        case NUMBER_UINT64:
            interpret_step<NUMBER_UINT64>(step, out, to, from);
            break;
        case NUMBER_FLOAT32:
            interpret_step<NUMBER_FLOAT32>(step, out, to, from);
            break;
        case NUMBER_FLOAT64:
            interpret_step<NUMBER_FLOAT64>(step, out, to, from);
            break;
        case NUMBER_COMPLEX64:
            interpret_step<NUMBER_COMPLEX64>(step, out, to, from);
            break;
        default:
            interpret_step<NUMBER_COMPLEX128>(step, out, to, from);
        }
    }
}

#endif
