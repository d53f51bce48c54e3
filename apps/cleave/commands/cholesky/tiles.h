/* The kernels on tiles. Tiles are in C order, so the libraries, which expect Fortran's, see each
 * one transposed and compute the upper factor. */
#ifndef CLEAVE_APP_TILES_H
#define CLEAVE_APP_TILES_H

#include "matrix.h"

#ifdef __cplusplus
extern "C" {
#endif

/* (A, flaw): A becomes its lower factor, with zeros above. The flaw is 0, or the order of the first
 * leading minor that is not positive definite. */
extern const cleave_kernel tile_potrf;
/* (flaw), on the host: fails unless it is 0. The parameter is the tile's first row, as int64_t. */
extern const cleave_kernel tile_verdict;
/* (X, L): X = X / L'. */
extern const cleave_kernel tile_trsm;
/* (C, A): C -= A A', in the lower triangle. */
extern const cleave_kernel tile_syrk;
/* (C, B, A): C -= A B'. */
extern const cleave_kernel tile_gemm;

/* Those that the runtime's devices need. */
cleave_status tiles_load_libraries(const cleave_runtime *runtime);

cleave_status tiles_load_cuda(void);
cleave_status tile_potrf_cuda(const cleave_call *call);
cleave_status tile_trsm_cuda(const cleave_call *call);
cleave_status tile_syrk_cuda(const cleave_call *call);
cleave_status tile_gemm_cuda(const cleave_call *call);

#ifdef __cplusplus
}
#endif

/* A tile as the libraries see it. */
typedef struct transposed {
    int rows, columns, pitch;
} transposed;

static inline transposed transposed_tile(const cleave_buffer *tile) {
    int64_t pitch = tile->shape[0] > 1 ? tile->strides[0] / tile->item_size : tile->shape[1];
    transposed seen = {(int)tile->shape[1], (int)tile->shape[0], (int)pitch};
    return seen;
}

/* Clears the part of row i that potrf leaves alone. Some libraries let a NaN pass for positive. */
static inline CLEAVE_HOST_DEVICE bool finish_row(const cleave_buffer *tile, int64_t i) {
    for (int64_t j = i + 1; j < tile->shape[1]; j++)
        matrix_set(tile, i, j, 0);
    return matrix_get(tile, i, i) > 0;
}

#endif
