/* Chooses a grid of blocks over several axes, and which blocks share a device. */
#ifndef CLEAVE_CORE_GRID_H
#define CLEAVE_CORE_GRID_H

#include "core/base.h"

#define GRID_MOST_BLOCKS (1 << 20)

typedef struct grid_request {
    int axes;
    int64_t length[CLEAVE_MAX_DIMS];
    int64_t fixed[CLEAVE_MAX_DIMS]; /* the blocks along an axis, or 0 to choose them */
    int64_t blocks;                 /* in all; a multiple of the product of the fixed ones */
    int devices;
} grid_request;

/* The grid is made of equal boxes of blocks, as many as can be shared evenly among the devices. */
typedef struct block_grid {
    int axes;
    int64_t blocks[CLEAVE_MAX_DIMS], boxes[CLEAVE_MAX_DIMS];
} block_grid;

/* The boxes have the least surface, and then the blocks. Only the ratios of the lengths count, so
 * an axis may get more blocks than it has cells. Ties go to cutting the earlier axes. */
block_grid grid_choose(const grid_request *request);

/* The place of a block, numbered in C order, when the blocks are counted box by box. */
int64_t grid_place(const block_grid *grid, int64_t block);

/* Where block `i` begins. Cell x lies in block x * blocks / length, so the cells that cover it in
 * a finer array begin in the same block. */
static inline int64_t grid_cut(int64_t length, int64_t blocks, int64_t i) {
    return length / blocks * i + ceil_div(length % blocks * i, blocks);
}

#endif
