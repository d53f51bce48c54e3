/* Orders lines by composite keys: a stable sort for each word, the least significant first. */
#include "ops/order/order.h"

#include "core/view.h"
#include "ops/copy/copy.h"
#include "ops/sort/lines.h"
#include "ops/sort/words.h"

#include <cleave/index.h>

cleave_view with_axis_at(cleave_view view, int axis, int place) {
    int axes[CLEAVE_MAX_DIMS];
    for (int d = 0; d < view.ndim; d++)
        axes[d] = d == place ? axis : d + (d >= axis && d < place);
    return cleave_transpose(view, axes);
}

cleave_status output_like(operation *op, cleave_view *out, const cleave_dtype *dtype,
                          cleave_view like) {
    cleave_array_spec spec = CLEAVE_ARRAY(.dtype = dtype, .ndim = like.ndim);
    memcpy(spec.shape, like.shape, sizeof spec.shape);
    return operation_output(op, out, &spec, &like);
}

cleave_status outputs_check_apart(cleave_view *const *outputs, int count) {
    for (int i = 0; i < count; i++)
        for (int j = 0; j < i && outputs[i]; j++)
            if (outputs[i] == outputs[j] ||
                (outputs[j] && view_is_live(outputs[i]) && view_is_live(outputs[j]) &&
                 views_overlap(outputs[i], outputs[j])))
                return FAIL(CLEAVE_ERR_INVALID, "outputs %d and %d overlap", j, i);
    return CLEAVE_OK;
}

static cleave_status gather_each_line(const operation *op, cleave_view out, cleave_view data,
                                      cleave_view order) {
    if (order.ndim == 1)
        return cleave_gather(&out, data, order, 0, WITHIN(op));
    for (int64_t i = 0; i < order.shape[0]; i++)
        CLEAVE_TRY(gather_each_line(op, cleave_at(out, 0, i), cleave_at(data, 0, i),
                                    cleave_at(order, 0, i)));
    return CLEAVE_OK;
}

cleave_status follow_order(operation *op, cleave_view out, cleave_view data, cleave_view order) {
    int axis = order.ndim - 1;
    if (cleave_count(out) == 0 || cleave_dtype_size(out.dtype) == 0)
        return CLEAVE_OK;
    if (cleave_count(order) == order.shape[axis])
        return gather_each_line(op, out, data, order);
    sorting s = {.keys = with_axis_last(data, axis), .sorted = with_axis_last(out, axis)};
    if (lines_are_too_long(op, &s)) {
        if (views_overlap(&out, &data))
            CLEAVE_TRY(operation_snapshot(op, &data));
        return gather_each_line(op, out, data, order);
    }
    while (order.ndim < data.ndim)
        CLEAVE_TRY(view_new_axis(&order, axis));
    return lines_follow(op, s.sorted, s.keys, cleave_broadcast(order, out.ndim, s.sorted.shape));
}

/* Each pass brings a word into the order so far, and carries that order through its sort. */
static cleave_status sort_by_words(operation *op, word_plan *plan, cleave_view order,
                                   bool descending) {
    CLEAVE_TRY(word_plan_make(plan));
    cleave_view word, moved, orders[2];
    CLEAVE_TRY(operation_temporary_like(op, plan->keys[0], CLEAVE_UINT64, &word));
    CLEAVE_TRY(operation_temporary_like(op, word, NULL, &moved));
    for (int i = 0; i < COUNT_OF(orders); i++)
        CLEAVE_TRY(operation_temporary_like(op, word, CLEAVE_INT64, &orders[i]));
    sorting pass = {.keys = word, .descending = descending};
    for (int w = plan->words - 1; w >= 0; w--) {
        CLEAVE_TRY(word_plan_encode(plan, op, w, word));
        if (pass.order.array) {
            CLEAVE_TRY(follow_order(op, moved, word, pass.order));
            pass.keys = moved;
            pass.carried = pass.order;
        }
        pass.order = w == 0 ? order : orders[w % 2];
        CLEAVE_TRY(sort_lines(op, pass));
    }
    return CLEAVE_OK;
}

cleave_status order_lines(operation *op, cleave_view order, const cleave_view *keys, int key_count,
                          bool descending) {
    if (cleave_count(order) == 0)
        return CLEAVE_OK;
    if (key_count == 1 && has_key_format(keys->dtype))
        return sort_lines(op, (sorting){.keys = *keys, .order = order, .descending = descending});
    word_plan plan = {keys, key_count};
    cleave_status status = sort_by_words(op, &plan, order, descending);
    word_plan_free(&plan);
    return status;
}
