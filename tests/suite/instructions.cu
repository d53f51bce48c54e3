/* The GPU's side of instructions.c. It tests the interpreter, so it runs only as PTX. */
#include "tests/suite/instructions.h"

#include <cleave/cuda.cuh>

namespace {

__global__ void compute(instruction_results *all, int64_t count) {
    CLEAVE_CUDA_EACH (i, count) {
        INSTRUCTION_INPUTS(&all[i]);
        uint64_t *integer = all[i].integers;
        double *floating = all[i].floats;
#define STORE_INTEGER(intrinsic, plain) *integer++ = uint64_t(intrinsic);
#define STORE_FLOAT(intrinsic, plain) *floating++ = double(intrinsic);
        INTEGER_INSTRUCTIONS(STORE_INTEGER)
        FLOAT_INSTRUCTIONS(STORE_FLOAT)
    }
}

} // namespace

CUDA_VARIANT(run_instructions) {
    const int64_t count = call->args[0].count * 8 / int64_t(sizeof(instruction_results));
    return cleave_cuda_each(call, compute, count,
                            static_cast<instruction_results *>(call->args[0].data), count);
}
