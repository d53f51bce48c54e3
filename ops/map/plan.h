/* Decides how a GPU should walk the operands of a map, from their addresses and strides alone. */
#ifndef CLEAVE_OPS_MAP_PLAN_H
#define CLEAVE_OPS_MAP_PLAN_H

#include "ops/map/layout.h"

/* All zero for an operand that is not used. */
typedef struct map_operand {
    int64_t origin; /* the first element's address, or its position */
    int size;       /* 1, 2, 4, 8 or 16 bytes. Elements are aligned to that, or to 4 at least. */
    bool is_position;
} map_operand;

typedef struct map_plan {
    map_form form;
    map_layout layout;
    int64_t blocks, shared_bytes;
} map_plan;

/* Every GPU gives a block 48 KiB without being asked. */
#define MAP_MOST_SHARED_BYTES (40 * KIB)

/* For a nest that is not empty. Operand 0 is the output. */
void map_plan_make(map_plan *plan, const loop_nest *nest,
                   const map_operand operands[LOOP_OPERANDS]);

#endif
