/* A walk over several buffers of one shape at once, in as few axes as their strides allow. */
#ifndef CLEAVE_OPS_BASE_LOOP_H
#define CLEAVE_OPS_BASE_LOOP_H

#include "ops/base/kernel.h"
#include "ops/base/loop_nest.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Orders the axes as the output lies in memory, and merges those that continue one another for
 * every operand. NULL strides are zero. */
void loop_init(loop_nest *nest, int ndim, const int64_t *shape,
               const int64_t *const strides[LOOP_OPERANDS]);

int64_t loop_count(const loop_nest *nest);

/* Where each operand has the element that comes `position`th in the walk. On a GPU, the offsets
 * that are not used cost nothing. */
ELEMENT_FUNCTION void loop_locate(const loop_nest *nest, int64_t position,
                                  int64_t offsets[LOOP_OPERANDS]) {
    for (int k = 0; k < LOOP_OPERANDS; k++)
        offsets[k] = 0;
    for (int a = nest->depth - 1; a >= 0; a--) {
        int64_t outer = a > 0 ? position / nest->axis[a].count : 0;
        for (int k = 0; k < LOOP_OPERANDS; k++)
            offsets[k] += (position - outer * nest->axis[a].count) * nest->axis[a].stride[k];
        position = outer;
    }
}

/* The CPU walks in blocks, which are converted and computed while they are in its first cache. */
#define BLOCK_LENGTH 512

typedef struct __attribute__((aligned(64))) block_storage {
    any_element elements[BLOCK_LENGTH];
} block_storage;

/* A rectangle of the two innermost axes. Short rows come several at a time. */
typedef struct loop_block {
    int operands;
    int64_t offset[LOOP_OPERANDS];
    loop_axis rows, columns;
} loop_block;

typedef void (*block_visitor)(const loop_block *block, void *context);

/* Visits blocks of at most `most_elements` that cover the nest. */
void loop_each_block(const loop_nest *nest, int64_t most_elements, block_visitor visit,
                     void *context);

static inline int64_t block_count(const loop_block *block) {
    return block->rows.count * block->columns.count;
}

/* Whether operand `k` has the block's elements one after another. */
bool block_is_dense(const loop_block *block, int k, int64_t item_size);

/* Copy between consecutive elements and operand `k`, whose first element is at `data`. */
void block_gather(const loop_block *block, int k, const void *data, int64_t item_size, void *to);
void block_scatter(const loop_block *block, int k, void *data, int64_t item_size, const void *from);

/* Compiles a hot loop for AVX2 too, and picks when the library loads. The sanitizers are not yet
 * ready at that time. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__) &&                 \
    !defined(__SANITIZE_ADDRESS__)
#define WIDE_VECTORS __attribute__((target_clones("avx2", "default")))
#else
#define WIDE_VECTORS
#endif

/* For AVX-512 as well, where memory is not the limit. That brings fused
 * multiply-adds, so it is kept from floating-point arithmetic. */
#if defined(__x86_64__) && __GNUC__ >= 12 && !defined(__clang__) &&                                \
    !defined(__SANITIZE_THREAD__) && !defined(__SANITIZE_ADDRESS__)
#define WIDEST_VECTORS __attribute__((target_clones("arch=x86-64-v4", "avx2", "default")))
#else
#define WIDEST_VECTORS WIDE_VECTORS
#endif

/* Before a loop whose steps touch no element of another step. It spares the checks for overlap. */
#ifdef __clang__
#define INDEPENDENT_STEPS
#else
#define INDEPENDENT_STEPS _Pragma("GCC ivdep")
#endif

#ifdef __cplusplus
}
#endif

#endif
