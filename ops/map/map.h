/* Maps on a GPU: each element of an output is a function of the same element of some inputs.
 *
 * A large map gets a kernel of its own from NVRTC, specialised for its function, its types and the
 * way its operands lie. The operation gives the function as source text, which calls the same
 * element code as the CPU does. A small map, and any map without NVRTC, runs the operation's
 * general kernel, which is precompiled. */
#ifndef CLEAVE_OPS_MAP_MAP_H
#define CLEAVE_OPS_MAP_MAP_H

#include "ops/base/loop.h"
#include "ops/map/plan.h"

#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gpu_map gpu_map;

typedef struct map_function {
    /* Declares `params_type` and whatever the statements use. cmake/Library.cmake lists the headers
     * that the library carries for NVRTC. */
    const char *header, *params_type;
    /* Writes statements that set elements[0] from the other `elements`, of type any_element, and
     * from `params`. Each different text is compiled, so values belong in the parameters. */
    void (*write_statements)(FILE *source, const gpu_map *map);
    cleave_status (*launch_general)(const cleave_call *call, const gpu_map *map);
} map_function;

struct gpu_map {
    const map_function *function;
    const void *params;
    int64_t count; /* of the nest's elements */
    loop_nest nest;
    map_operand operands[LOOP_OPERANDS];
};

static inline map_operand map_operand_of(const cleave_buffer *buffer) {
    map_operand operand = {(int64_t)(uintptr_t)buffer->data, (int)buffer->item_size, false};
    return operand;
}

/* Enqueues one kernel on call->stream. It may first block for a compilation. */
cleave_status map_launch(const cleave_call *call, const gpu_map *map);

#ifdef __cplusplus
}
#endif

#endif
