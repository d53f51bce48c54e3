/* Giving a sorted chunk's indices their slots among those of the whole rank: the kernel's
 * arguments, and the logic that CPU and GPU share. */
#ifndef CLEAVE_OPS_INDEX_SLOTS_H
#define CLEAVE_OPS_INDEX_SLOTS_H

#include "ops/index/kernels.h"

enum {
    SLOTS_OUT,     /* for each index */
    SLOTS_OFFSETS, /* for each index, or each slot: its row within the owner's slab */
    SLOTS_OWN,     /* the same for each slot that this rank serves itself */
    SLOTS_INDEX,
    SLOTS_ROUTE,  /* each index's slot within the chunk */
    SLOTS_ENDS,   /* of each rank's slab */
    SLOTS_SHIFTS, /* for each rank: what its slots within the chunk have added */
    SLOTS_ARGUMENTS
};

typedef struct slot_params {
    int64_t wrap;
    number_type index_type;
    uint32_t own_rank, own_start; /* the chunk's first slot for that rank */
    bool has_offsets_by_slot;
} slot_params;

typedef struct slot_work {
    slot_params params;
    void *slots, *offsets, *own;
    const void *index;
    const uint32_t *route;
    const int64_t *ends, *shifts;
    uint32_t ranks, slot_size, offset_size;
} slot_work;

static inline slot_work slot_work_of(const cleave_call *call) {
    const cleave_buffer *args = call->args;
    const slot_work w = {*(const slot_params *)call->params,
                         args[SLOTS_OUT].data,
                         args[SLOTS_OFFSETS].data,
                         args[SLOTS_OWN].data,
                         args[SLOTS_INDEX].data,
                         (const uint32_t *)args[SLOTS_ROUTE].data,
                         (const int64_t *)args[SLOTS_ENDS].data,
                         (const int64_t *)args[SLOTS_SHIFTS].data,
                         (uint32_t)args[SLOTS_ENDS].count,
                         (uint32_t)args[SLOTS_OUT].item_size,
                         (uint32_t)args[SLOTS_OFFSETS].item_size};
    return w;
}

ELEMENT_FUNCTION void store_unsigned(void *array, uint32_t size, int64_t at, int64_t value) {
    if (size == 4)
        ((uint32_t *)array)[at] = (uint32_t)value;
    else if (size == 2)
        ((uint16_t *)array)[at] = (uint16_t)value;
    else
        ((int64_t *)array)[at] = value;
}

/* For the index at `position`, which names `row`. */
ELEMENT_FUNCTION void assign_slot(const slot_work *w, int64_t position, int64_t row) {
    uint32_t owner = 0;
    int64_t first_row = 0;
    for (uint32_t left = w->ranks; left > 1; left -= left / 2) {
        const int64_t end = w->ends[owner + left / 2 - 1];
        const int64_t passes = -(int64_t)(row >= end);
        first_row += (end - first_row) & passes;
        owner += left / 2 & (uint32_t)passes;
    }
    const uint32_t slot = w->route[position];
    const int64_t shifted = slot + w->shifts[owner];
    store_unsigned(w->slots, w->slot_size, position, shifted);
    store_unsigned(w->offsets, w->offset_size, w->params.has_offsets_by_slot ? shifted : position,
                   row - first_row);
    if (owner == w->params.own_rank)
        store_unsigned(w->own, w->offset_size, slot - w->params.own_start, row - first_row);
}

CUDA_VARIANT(index_slots_cuda);

#ifndef __cplusplus
extern const cleave_kernel index_slots_kernel;
#endif

#endif
