/* Cuts an operation's work into tasks that suit the devices: along partitions, then small enough
 * for every budget, then enough of them to keep the cores busy. */
#ifndef CLEAVE_OPS_BASE_TILING_H
#define CLEAVE_OPS_BASE_TILING_H

#include "ops/base/operation.h"

/* Submits the task for one tile. If it is refused with CLEAVE_ERR_MEMORY, halves are tried. */
typedef cleave_status (*tile_visitor)(const operation *op, const cleave_part *tile, void *context);

/* `bytes_per_element` counts every argument of the task. Axes in `uncut_axes`, a bit set, are cut
 * only by partitions. */
cleave_status tile_each(const operation *op, const cleave_view *leader, int64_t bytes_per_element,
                        unsigned uncut_axes, tile_visitor visit, void *context);

/* The same for tasks on the host, where only the number of elements matters. */
cleave_status tile_each_of_at_most(const operation *op, const cleave_view *leader, int64_t most,
                                   tile_visitor visit, void *context);

/* The same box of another view with the leader's shape. */
cleave_view tile_of(cleave_view view, const cleave_part *tile);

static inline cleave_devices tile_home(const cleave_part *tile) {
    return tile->device < 0 ? 0 : CLEAVE_ON(tile->device);
}

#define MAP_MAX_INPUTS 3

/* out[i] = f(inputs[i]...), as a kernel whose first argument is a tile of `out`. */
typedef struct mapping {
    const cleave_kernel *kernel;
    cleave_view out;
    cleave_view inputs[MAP_MAX_INPUTS];
    int input_count;
    const void *params;
    size_t params_size;
} mapping;

/* Submits the tiles of a mapping whose inputs have the shape of `out` and are safe to read. */
cleave_status tile_mapping(const operation *op, mapping *m);

#endif
