/* How a specialised GPU kernel walks its operands, as plain data for the host and the GPU.
 *
 * An *item* is a *pack* of an operand's neighbouring elements, of up to 16 bytes. A block of
 * threads takes a *tile*, which is a box of items. A thread takes a *batch* of them at once, evenly
 * spaced along one axis, and loads them all before it needs one. A *run* is as much of an operand's
 * tile as lies together in memory. Axes count items, and come innermost first. */
#ifndef CLEAVE_OPS_MAP_LAYOUT_H
#define CLEAVE_OPS_MAP_LAYOUT_H

#include "ops/base/divider.h"
#include "ops/base/loop_nest.h"

#define MAP_THREADS 256
#define CHUNK_BYTES 16  /* the most that a thread can load at once */
#define SECTOR_BYTES 32 /* the least that memory moves */

typedef enum map_access {
    MAP_UNUSED,
    MAP_POSITION, /* no memory: each element is its own offset, as an int64_t */
    MAP_TWIN,     /* the same elements as an earlier input */
    MAP_DIRECT,   /* threads reach for their own items */
    MAP_STAGED    /* the block moves whole runs, by way of shared memory */
} map_access;

typedef struct map_operand_form {
    map_access access;
    int twin;
    int size, item_size; /* equal if one element serves a whole pack */
    int alignment;       /* of an item, and at most its size */
    /* The axes along which the operand moves within a tile, by rising stride. If it is staged, the
     * first `run_depth` of them make a run. */
    int depth, run_depth;
    int granule;    /* addresses in shared and in global memory are equal modulo this */
    bool has_edges; /* runs may begin or end within a chunk */
    int axes[LOOP_MAX_DEPTH];
} map_operand_form;

/* What a kernel is compiled for. It holds no lengths or strides, so one kernel serves many. */
typedef struct map_form {
    int operand_count, depth;
    unsigned tile_axes; /* a bit for each axis on which a tile is longer than 1 */
    int pack;
    int batch, batch_axis;
    bool has_wide_offsets; /* within a tile, beyond 32 bits */
    map_operand_form operands[LOOP_OPERANDS];
} map_form;

/* A kernel defines these as in its form, and is given a layout that is cut down to match. */
#ifndef MAP_AXES
#define MAP_AXES LOOP_MAX_DEPTH
#define MAP_OPERANDS LOOP_OPERANDS
#endif

typedef struct map_axis {
    int64_t count, stride[MAP_OPERANDS];
    divider tiles;
    divider extent; /* of a tile; the last one may be shorter */
    divider slots;  /* the same for threads: on the batch axis, the distance within a batch */
    __attribute__((aligned(8))) int32_t shared_stride[MAP_OPERANDS]; /* for loads in pairs */
} map_axis;

typedef struct map_operand_layout {
    int64_t origin; /* the first element's address, or its position */
    int64_t step;   /* between the elements of a pack */
    int32_t shared_offset;
    divider shares; /* the threads that move one run, at least one for each chunk */
} map_operand_layout;

/* What a kernel is told at its launch. */
typedef struct map_layout {
    map_operand_layout operands[MAP_OPERANDS];
    int leftover; /* elements after the last whole pack, if there is only one axis */
    map_axis axes[MAP_AXES];
} map_layout;

#endif
