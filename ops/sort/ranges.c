/* Cuts a vector into ranges. */
#include "ops/sort/ranges.h"

#include "ops/base/tiling.h"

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

cleave_status ranges_cut(ranges *r, cleave_view view, int64_t longest, int64_t most_parts) {
    int64_t parts = 0;
    for (cleave_part part = {0}; parts <= most_parts && cleave_next_part(view, &part);)
        parts++;
    CLEAVE_TRY(VECTOR_PUSH(&r->cuts, 0));
    if (parts > most_parts) {
        r->dealt = homes_of(&view);
        int64_t share = ceil_div(view.shape[0], max64(__builtin_popcountll(r->dealt), 1));
        return cut_evenly(r, 0, view.shape[0], min64(longest, share));
    }
    for (cleave_part part = {0}; cleave_next_part(view, &part);)
        CLEAVE_TRY(cut_evenly(r, part.begin[0], part.end[0], longest));
    return CLEAVE_OK;
}

cleave_status ranges_cut_for_pass(ranges *r, const operation *op, cleave_view view,
                                  int64_t element_bytes, int64_t most_parts) {
    int64_t count = view.shape[0], longest = operation_task_bytes(op) / element_bytes;
    int64_t share = count / cleave_device_count(op->runtime) * cleave_dtype_size(view.dtype);
    r->on_host = longest < SHORTEST_DEVICE_LENGTH || share > operation_budget(op);
    int64_t cores = operation_concurrency(op, 0);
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

cleave_devices home_of_range(cleave_view range, cleave_devices dealt, int64_t i) {
    if (!dealt)
        return cleave_home(range);
    for (i %= __builtin_popcountll(dealt); i > 0; i--)
        dealt &= dealt - 1;
    return CLEAVE_ON(lowest_bit(dealt));
}

cleave_status ranges_temporary(operation *op, const ranges *r, cleave_view vector,
                               const int64_t *lengths, cleave_array_spec spec, cleave_view *array) {
    cleave_share *shares = calloc((size_t)ranges_count(r) + 1, sizeof *shares);
    if (!shares)
        return out_of_memory();
    int64_t parts = 0, total = 0;
    for (int64_t i = 0; i < ranges_count(r); i++) {
        cleave_devices home = home_of_range(range_in(vector, r, i), r->dealt, i);
        int device = home ? lowest_bit(home) : 0;
        if (parts == 0 || shares[parts - 1].device != device)
            shares[parts++].device = device;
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
