/* The CPU kernel of a survey. */
#include "ops/scan/survey.h"

#include "ops/base/loop.h"

WIDE_VECTORS static bool has_fault(const int64_t *offsets, int64_t count, int64_t length) {
    int64_t faults = offset_is_bad(0, offsets[0], length);
    for (int64_t i = 1; i < count; i++)
        faults |= offset_is_bad(offsets[i - 1], offsets[i], length);
    return faults;
}

static int64_t first_fault(offset_list offsets, int64_t length) {
    int64_t wide[BLOCK_LENGTH], i = 0;
    for (; offsets.stride == number_size(offsets.type) && i + BLOCK_LENGTH <= offsets.count;
         i += BLOCK_LENGTH - 1) {
        number_convert_run(NUMBER_INT64, wide, offsets.type, offsets.data + i * offsets.stride,
                           BLOCK_LENGTH);
        if (has_fault(wide, BLOCK_LENGTH, length))
            break;
    }
    for (int64_t before = 0; i < offsets.count; before = offset_at(offsets, i++))
        if (offset_is_bad(before, offset_at(offsets, i), length))
            return i;
    return NO_PLACE;
}

cleave_status survey_cpu(const cleave_call *call) {
    const survey_tile *tile = call->params;
    const int64_t *cuts = (const int64_t *)(tile + 1);
    const offset_list offsets = surveyed_offsets(call);
    offset_place *row = call->args[SURVEY_ROW].data;
    row[PLACE_OF_FAULT] = place_at(offsets, tile->first, first_fault(offsets, tile->length));
    for (int64_t i = 0; i < tile->cut_count; i++)
        row[PLACE_OF_FIRST_CUT + i] =
            place_at(offsets, tile->first, first_offset_from(offsets, cuts[i]));
    return CLEAVE_OK;
}
