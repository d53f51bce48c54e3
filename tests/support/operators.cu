/* The GPU variants of the tests' operators. */
#include "tests/support/operators.h"

#include <cleave/operator.cuh>

CUDA_VARIANT(matrix2_product_cuda) {
    return cleave_cuda_combine<matrix2, matrix2_product>(call);
}

CUDA_VARIANT(tangle_cuda) {
    return cleave_cuda_combine<uint64_t, tangle>(call);
}
