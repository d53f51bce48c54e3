/* Cuts a vector into ranges. */
#include "ops/sort/ranges.h"

#include "core/device_range.h"
#include "scheduler/graph/runtime.h"

/* Below these lengths, a task costs more than another core, or than a device, gains. */
#define SHORTEST_SHARED_LENGTH ((int64_t)1 << 16)
#define SHORTEST_DEVICE_LENGTH 256
#define TASKS_PER_CORE 2
/* Kernels number a range's elements in 32 bits. */
#define LONGEST_PASS ((int64_t)1 << 30)

static cleave_status cut_evenly(ranges *r, int64_t begin, int64_t end, int64_t longest) {
    int64_t pieces = ceil_div(end - begin, longest);
    for (int64_t i = 1; i <= pieces; i++)
        CLEAVE_TRY(VECTOR_PUSH(&r->cuts, begin + even_cut(end - begin, pieces, i)));
    return CLEAVE_OK;
}

device_set homes_under(cleave_view view) {
    int lowest = INT32_MAX, highest = NO_HOME;
    uint64_t slots = 0;
    for (cleave_part part = {0}; cleave_next_part(view, &part) && part.device != NO_HOME;) {
        lowest = (int)min64(lowest, part.device);
        highest = (int)max64(highest, part.device);
        slots |= device_bit(part.device);
    }
    if (!slots || highest - lowest >= CLEAVE_MAX_DEVICES)
        return device_set_of_range((cleave_device_range){lowest, slots ? highest - lowest + 1 : 0});
    const int turn = device_slot(lowest);
    return device_set_of_bits(lowest, turn ? slots >> turn | slots << (64 - turn) : slots);
}

cleave_status ranges_cut(ranges *r, cleave_view view, int64_t longest, int64_t most_parts) {
    if (runtime_spans_ranks(cleave_runtime_of(view)))
        most_parts = max64(most_parts, cleave_device_count(cleave_runtime_of(view)));
    int64_t parts = 0;
    for (cleave_part part = {0}; parts <= most_parts && cleave_next_part(view, &part);)
        parts++;
    CLEAVE_TRY(VECTOR_PUSH(&r->cuts, 0));
    if (parts > most_parts) {
        r->dealt = homes_under(view);
        int64_t share = ceil_div(view.shape[0], max64(r->dealt.count, 1));
        return cut_evenly(r, 0, view.shape[0], min64(longest, share));
    }
    for (cleave_part part = {0}; cleave_next_part(view, &part);)
        CLEAVE_TRY(cut_evenly(r, part.begin[0], part.end[0], longest));
    return CLEAVE_OK;
}

cleave_status ranges_cut_for_pass(ranges *r, const operation *op, cleave_view view,
                                  int64_t element_bytes, int64_t most_parts) {
    int64_t count = view.shape[0], longest = operation_task_bytes(op) / element_bytes;
    int64_t share = count / runtime_scope(op->runtime).count * cleave_dtype_size(view.dtype);
    r->on_host = longest < SHORTEST_DEVICE_LENGTH || share > operation_budget(op);
    int64_t cores = operation_concurrency(op, NO_HOME);
    if (r->on_host)
        longest = LONGEST_PASS;
    if (cores > 1 || r->on_host)
        longest =
            min64(longest, max64(ceil_div(count, cores * TASKS_PER_CORE), SHORTEST_SHARED_LENGTH));
    return ranges_cut(r, view, min64(longest, LONGEST_PASS), most_parts);
}

void ranges_free(ranges *r) {
    VECTOR_FREE(&r->cuts);
}

cleave_view range_in(cleave_view view, const ranges *r, int64_t i) {
    return cleave_range(view, -1, r->cuts.items[i], r->cuts.items[i + 1]);
}

int home_of_range(cleave_view range, device_set dealt, int64_t i) {
    return dealt.count > 0 ? device_set_nth(dealt, i % dealt.count) : cleave_home_device(range);
}

cleave_status ranges_temporary(operation *op, const ranges *r, cleave_view vector,
                               const int64_t *lengths, cleave_array_spec spec, cleave_view *array) {
    cleave_share *shares = calloc((size_t)ranges_count(r) + 1, sizeof *shares);
    if (!shares)
        return out_of_memory();
    int64_t parts = 0, total = 0;
    for (int64_t i = 0; i < ranges_count(r); i++) {
        int home = home_of_range(range_in(vector, r, i), r->dealt, i);
        home = home == NO_HOME ? runtime_scope(op->runtime).first : home;
        if (parts == 0 || shares[parts - 1].device != home)
            shares[parts++].device = home;
        shares[parts - 1].length += lengths[i];
        total += lengths[i];
    }
    spec.shape[spec.ndim - 1] = total;
    spec.layout =
        (cleave_layout){.axis = spec.ndim - 1, .parts = max64(parts, 1), .shares = shares};
    cleave_status status = operation_temporary(op, &spec, array);
    free(shares);
    return status;
}
