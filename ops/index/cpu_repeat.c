/* Adding up counts and repeating elements on a CPU, a strip at a time. */
#include "ops/base/loop.h"
#include "ops/index/repeat.h"

/* This many copies are always stored, and later ones overwrite what was too much. Small counts then
 * leave no branch to mispredict. */
#define BURST 8

typedef struct strip {
    const uint64_t *counts;
    int64_t first, length;
} strip;

static strip read_strip(const cleave_call *call, int64_t index, uint64_t *room) {
    const repeat_params *p = call->params;
    const cleave_buffer *counts = &call->args[REPEAT_COUNTS];
    int64_t first = index * REPEAT_STRIP, length = min64(REPEAT_STRIP, counts->count - first);
    const void *given = cleave_element(counts, first);
    if (counts->item_size == sizeof *room)
        return (strip){given, first, length};
    number_convert_run(NUMBER_INT64, room, p->count_type, given, length);
    return (strip){room, first, length};
}

WIDEST_VECTORS static uint64_t add_up(strip s) {
    uint64_t sum = 0;
    for (int64_t i = 0; i < s.length; i++)
        sum += at_most_too_many(s.counts[i]);
    return sum;
}

static cleave_status add_up_cpu(const cleave_call *call) {
    uint64_t room[REPEAT_STRIP], total = 0, *starts = call->args[REPEAT_STARTS].data;
    for (int64_t i = 0; i < call->args[REPEAT_STARTS].count; i++) {
        starts[i] = total;
        total = at_most_too_many(total + add_up(read_strip(call, i, room)));
    }
    *(uint64_t *)call->args[REPEAT_OUT].data = total;
    return CLEAVE_OK;
}

/* `at` is where the strip starts in the output, maybe before it. Returns where it ends. */
ALWAYS_INLINE int64_t expand_as(const cleave_call *call, strip s, int64_t at, int64_t size) {
    const int64_t length = call->args[REPEAT_OUT].count;
    const int64_t origin = ((const repeat_params *)call->params)->first_position;
    const char *values = call->arg_count > REPEAT_VALUES ? call->args[REPEAT_VALUES].data : NULL;
    char *out = call->args[REPEAT_OUT].data;
    for (int64_t i = 0; i < s.length; i++) {
        int64_t word = origin + s.first + i, end = at + (int64_t)s.counts[i];
        if (values)
            memcpy(&word, values + (s.first + i) * size, (size_t)size);
        if (at >= 0 && at + BURST <= length) {
#pragma GCC unroll 8
            for (int k = 0; k < BURST; k++)
                memcpy(out + (at + k) * size, &word, (size_t)size);
            at += BURST;
        }
        for (at = max64(at, 0); at < min64(end, length); at++)
            memcpy(out + at * size, &word, (size_t)size);
        at = end;
    }
    return at;
}

WIDE_VECTORS static int64_t expand_strip(const cleave_call *call, strip s, int64_t at) {
    switch (call->args[REPEAT_OUT].item_size) {
    case 1:
        return expand_as(call, s, at, 1);
    case 2:
        return expand_as(call, s, at, 2);
    case 4:
        return expand_as(call, s, at, 4);
    default:
        return expand_as(call, s, at, 8);
    }
}

static cleave_status expand_cpu(const cleave_call *call) {
    const repeat_params *p = call->params;
    const int64_t *starts = call->args[REPEAT_STARTS].data;
    int64_t strips = call->args[REPEAT_STARTS].count, i = 0;
    uint64_t room[REPEAT_STRIP];
    while (i + 1 < strips && starts[i + 1] <= p->skipped)
        i++;
    for (int64_t at = starts[i] - p->skipped; at < call->args[REPEAT_OUT].count; i++)
        at = expand_strip(call, read_strip(call, i, room), at);
    return CLEAVE_OK;
}

const cleave_kernel repeat_add_up_kernel =
    CLEAVE_KERNEL(.name = "add up counts", .cpu = add_up_cpu, .cuda = IF_CUDA(repeat_add_up_cuda));
const cleave_kernel repeat_expand_kernel =
    CLEAVE_KERNEL(.name = "repeat", .cpu = expand_cpu, .cuda = IF_CUDA(repeat_expand_cuda));
