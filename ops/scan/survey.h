/* A survey checks the offsets where they lie, and finds the segments at which tasks will cut the
 * elements. It gives a small table, with a row for each tile of the offsets. Tiles overlap by one
 * offset. */
#ifndef CLEAVE_OPS_SCAN_SURVEY_H
#define CLEAVE_OPS_SCAN_SURVEY_H

#include "ops/base/kernel.h"
#include "ops/base/number.h"

/* A place among the offsets, with the offset there and the one before it. */
typedef struct offset_place {
    int64_t position, before, value;
} offset_place;

#define NO_PLACE (-1)

/* A row holds the tile's first bad offset, and then for each cut the first offset that is no less.
 * Where the tile has none, the position is NO_PLACE. */
enum {
    PLACE_OF_FAULT,
    PLACE_OF_FIRST_CUT
};

enum {
    SURVEY_OFFSETS,
    SURVEY_ROW
};

typedef struct survey_tile {
    int64_t first;  /* its position among all the offsets */
    int64_t length; /* of the axis */
    int64_t type;   /* a number_type */
    int64_t cut_count;
} survey_tile; /* a task's parameters go on with the cuts */

cleave_status survey_cpu(const cleave_call *call);
CUDA_VARIANT(survey_cuda);

typedef struct offset_list {
    const char *data;
    int64_t stride, count;
    number_type type;
} offset_list;

static inline offset_list surveyed_offsets(const cleave_call *call) {
    const cleave_buffer *b = &call->args[SURVEY_OFFSETS];
    offset_list offsets = {(const char *)b->data, b->strides[0], b->count,
                           (number_type)((const survey_tile *)call->params)->type};
    return offsets;
}

/* A uint64 that is too large for an int64 turns negative, and is bad either way. */
ELEMENT_FUNCTION int64_t offset_at(offset_list offsets, int64_t i) {
    const char *address = offsets.data + i * offsets.stride;
    return offsets.type == NUMBER_INT32    ? *(const int32_t *)(const void *)address
           : offsets.type >= NUMBER_UINT64 ? *(const int64_t *)(const void *)address
                                           : number_load(offsets.type, address).i;
}

ELEMENT_FUNCTION bool offset_is_bad(int64_t before, int64_t value, int64_t length) {
    return (value < before) | (value < 0) | (value > length);
}

/* The first position whose offset is at least `value`, or the count. */
ELEMENT_FUNCTION int64_t first_offset_from(offset_list offsets, int64_t value) {
    int64_t low = 0, high = offsets.count;
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (offset_at(offsets, middle) < value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* `i` counts within the tile, and may lie outside it. */
ELEMENT_FUNCTION offset_place place_at(offset_list offsets, int64_t first, int64_t i) {
    offset_place place = {NO_PLACE, 0, 0};
    if (i >= 0 && i < offsets.count) {
        place.position = first + i;
        place.before = i > 0 ? offset_at(offsets, i - 1) : 0;
        place.value = offset_at(offsets, i);
    }
    return place;
}

#endif
