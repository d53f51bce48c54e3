/* top_k. Each range of a line gives k candidates where it lies, and only those go on. */
#include "core/shape.h"
#include "core/view.h"
#include "ops/order/order.h"
#include "ops/sort/lines.h"
#include "ops/sort/plan.h"
#include "ops/sort/ranges.h"

#include <cleave/copy.h>
#include <cleave/sort.h>
#include <inttypes.h>
#include <string.h>

/* Candidates stay in the order of their ranges, so the first of equal ones still wins. */
static cleave_status submit_ranges(operation *op, sorting *s, const ranges *r, cleave_view line,
                                   const int64_t *lengths) {
    cleave_array_spec spec =
        CLEAVE_ARRAY(.name = "candidates", .dtype = s->keys.dtype, .ndim = s->keys.ndim);
    memcpy(spec.shape, s->keys.shape, sizeof spec.shape);
    cleave_view keys, positions;
    CLEAVE_TRY(ranges_temporary(op, r, line, lengths, spec, &keys));
    CLEAVE_TRY(operation_temporary_like(op, keys, CLEAVE_INT64, &positions));
    for (int64_t i = 0, at = 0; i < ranges_count(r); at += lengths[i++]) {
        sorting part = {.keys = range_in(s->keys, r, i),
                        .carried = s->carried.array ? range_in(s->carried, r, i) : s->carried,
                        .sorted = cleave_range(keys, -1, at, at + lengths[i]),
                        .order = cleave_range(positions, -1, at, at + lengths[i]),
                        .descending = s->descending};
        CLEAVE_TRY(lines_submit(op, part, (line_range){r->cuts.items[i], i, r->on_host}));
    }
    s->keys = keys;
    s->carried = positions;
    return CLEAVE_OK;
}

/* Puts candidates in place of the inputs, if that at least halves them. */
static cleave_status find_candidates(operation *op, sorting *s, int64_t k, ranges *r) {
    cleave_view line = s->keys;
    while (line.ndim > 1)
        CLEAVE_TRY(view_at(&line, 0, 0));
    int64_t bytes = lines_selection_bytes(op, line.dtype, k) + (s->carried.array ? 8 : 0);
    int64_t most_parts = max64(SORT_MOST_PARTS, line.shape[0] / max64(8 * k, 256)), total = 0;
    CLEAVE_TRY(ranges_cut_for_pass(r, op, line, bytes, most_parts));
    int64_t *lengths = calloc((size_t)ranges_count(r), sizeof *lengths);
    if (!lengths)
        return out_of_memory();
    for (int64_t i = 0; i < ranges_count(r); i++) {
        lengths[i] = min64(k, range_length(r, i));
        total += lengths[i];
    }
    bool gains = ranges_count(r) > 1 && total <= line.shape[0] / 2;
    cleave_status status = gains ? submit_ranges(op, s, r, line, lengths) : CLEAVE_OK;
    free(lengths);
    return status;
}

static cleave_status sort_and_cut(operation *op, const sorting *s, int64_t k) {
    cleave_view order;
    CLEAVE_TRY(operation_temporary_like(op, s->keys, CLEAVE_INT64, &order));
    CLEAVE_TRY(order_lines(op, order, &s->keys, 1, s->descending));
    order = cleave_range(order, -1, 0, k);
    if (s->sorted.array)
        CLEAVE_TRY(follow_order(op, s->sorted, s->keys, order));
    return s->carried.array ? follow_order(op, s->order, s->carried, order)
                            : cleave_assign(s->order, order, WITHIN(op));
}

static cleave_status select_first(operation *op, sorting s, int64_t k) {
    if (!has_key_format(s.keys.dtype))
        return sort_and_cut(op, &s, k);
    while (!lines_are_whole(&s.keys) || lines_are_too_long(op, &s)) {
        const cleave_array *before = s.keys.array;
        ranges r = {0};
        cleave_status status = find_candidates(op, &s, k, &r);
        ranges_free(&r);
        CLEAVE_TRY(status);
        if (s.keys.array == before)
            break;
    }
    return lines_are_too_long(op, &s) ? sort_and_cut(op, &s, k)
                                      : lines_submit(op, s, (line_range){0});
}

static cleave_status top_k(operation *op, cleave_view *values, cleave_view *positions,
                           cleave_view in, int64_t signed_k, int axis) {
    CLEAVE_TRY(shape_resolve_axis(in.ndim, &axis));
    CLEAVE_TRY(operation_check_view_size(op, &in));
    if (!values && !positions)
        return FAIL(CLEAVE_ERR_INVALID, "both outputs are NULL");
    if (signed_k > in.shape[axis] || signed_k < -in.shape[axis])
        return FAIL(CLEAVE_ERR_INVALID,
                    "k is %" PRId64 ", but axis %d of '%s' has %" PRId64 " elements", signed_k,
                    axis, cleave_name_of(in), in.shape[axis]);
    int64_t k = abs64(signed_k);
    cleave_view like = cleave_range(in, axis, 0, k), order;
    sorting s = {.keys = with_axis_last(in, axis), .descending = signed_k > 0};
    if (values) {
        CLEAVE_TRY(output_like(op, values, in.dtype, like));
        s.sorted = with_axis_last(*values, axis);
    }
    CLEAVE_TRY(positions ? output_like(op, positions, CLEAVE_INT64, like)
                         : operation_temporary_like(op, like, CLEAVE_INT64, &order));
    s.order = with_axis_last(positions ? *positions : order, axis);
    CLEAVE_TRY(outputs_check_apart((cleave_view *[]){values, positions}, 2));
    return cleave_count(like) == 0 ? CLEAVE_OK : select_first(op, s, k);
}

cleave_status cleave_top_k(cleave_view *values, cleave_view *positions, cleave_view in, int64_t k,
                           int axis, const cleave_options *options) {
    operation op;
    CLEAVE_TRY(operation_begin(&op, &in, 1, options));
    return operation_end(&op, top_k(&op, values, positions, in, k, axis));
}
