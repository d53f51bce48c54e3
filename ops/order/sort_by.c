/* The sorts along any axis and by any keys. */
#include "core/shape.h"
#include "core/view.h"
#include "ops/copy/copy.h"
#include "ops/order/order.h"
#include "ops/sort/key.h"
#include "ops/sort/lines.h"

#include <cleave/sort.h>

#define MOST_VIEWS MOST_OUTPUTS

/* Once resolved, its views have the sorted axis where the keys have their last. */
typedef struct keyed_sort {
    operation *op;
    int axis, key_count, count;
    cleave_view *keys, *payloads, *outs;
} keyed_sort;

static cleave_status check_shape(const cleave_view *view, const cleave_view *key, bool is_payload) {
    int ndim = is_payload && view->ndim > key->ndim ? key->ndim : view->ndim;
    if (shape_equal(ndim, view->shape, key->ndim, key->shape))
        return CLEAVE_OK;
    return FAIL(CLEAVE_ERR_INVALID, "%s '%s' has shape %s, but key '%s' has %s",
                is_payload ? "payload" : "key", cleave_name_of(*view),
                shape_format(view->ndim, view->shape).text, cleave_name_of(*key),
                shape_format(key->ndim, key->shape).text);
}

static cleave_status resolve(keyed_sort *s) {
    cleave_view first = s->keys[0];
    if (first.ndim == 0)
        return FAIL(CLEAVE_ERR_INVALID, "sorting needs an axis, but '%s' has shape ()",
                    cleave_name_of(first));
    CLEAVE_TRY(shape_resolve_axis(first.ndim, &s->axis));
    for (int i = 0; i < s->count; i++)
        CLEAVE_TRY(check_shape(&s->payloads[i], &first, true));
    for (int i = 0; i < s->key_count; i++) {
        CLEAVE_TRY(check_shape(&s->keys[i], &first, false));
        s->keys[i] = with_axis_last(s->keys[i], s->axis);
    }
    return CLEAVE_OK;
}

typedef cleave_status (*sort_body)(keyed_sort *s, cleave_view *outs);

static cleave_status run(sort_body body, keyed_sort s, cleave_view *outs,
                         const cleave_view *payloads, const cleave_view *keys,
                         const cleave_options *options) {
    if (!keys || s.key_count < 1 || s.count < 0 || (s.count > 0 && !payloads))
        return FAIL(CLEAVE_ERR_INVALID, "a sort needs a list of one key or more, and of payloads");
    if (s.key_count > MOST_VIEWS || s.count > MOST_VIEWS)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "a sort takes at most %d keys and as many payloads",
                    MOST_VIEWS);
    cleave_view *views = malloc((size_t)(s.key_count + 2 * s.count) * sizeof *views);
    if (!views)
        return out_of_memory();
    operation op;
    s.op = &op;
    s.keys = views;
    s.payloads = s.keys + s.key_count;
    s.outs = s.payloads + s.count;
    for (int i = 0; i < s.key_count; i++)
        s.keys[i] = keys[i];
    for (int i = 0; i < s.count; i++)
        s.payloads[i] = payloads[i];
    cleave_status status =
        operation_begin_taking(&op, views, s.key_count + s.count, options, TAKES_DESCENDING);
    if (status == CLEAVE_OK)
        status = operation_end(&op, body(&s, outs));
    free(views);
    return status;
}

static cleave_status make_outputs(keyed_sort *s, cleave_view *outs) {
    CLEAVE_TRY(resolve(s));
    if (!outs && s->count > 0)
        return FAIL(CLEAVE_ERR_INVALID, "the output is NULL");
    cleave_view *given[MOST_VIEWS];
    for (int i = 0; i < s->count; i++) {
        given[i] = &outs[i];
        CLEAVE_TRY(output_like(s->op, given[i], s->payloads[i].dtype, s->payloads[i]));
        s->outs[i] = with_axis_at(*given[i], s->axis, s->keys->ndim - 1);
        s->payloads[i] = with_axis_at(s->payloads[i], s->axis, s->keys->ndim - 1);
    }
    return outputs_check_apart(given, s->count);
}

/* Whether one sort can give every output: the key itself, if that tells its bits, and one payload
 * that goes in place of the positions. */
static bool plan_carrying(const keyed_sort *s, sorting *plan) {
    const cleave_view *key = s->keys;
    *plan = (sorting){.keys = *key, .descending = s->op->options.descending};
    if (s->key_count > 1 || !has_key_format(key->dtype))
        return false;
    for (int i = 0; i < s->count; i++) {
        const cleave_view *payload = &s->payloads[i];
        if (!plan->sorted.array && view_equal(payload, key) && !has_equal_patterns(key->dtype)) {
            plan->sorted = s->outs[i];
            continue;
        }
        if (plan->order.array || payload->ndim > key->ndim || !has_key_format(payload->dtype))
            return false;
        plan->carried = *payload;
        plan->order = s->outs[i];
    }
    return true;
}

static cleave_status sort_payloads(keyed_sort *s, cleave_view *outs) {
    CLEAVE_TRY(make_outputs(s, outs));
    operation *op = s->op;
    sorting plan;
    if (s->count == 0)
        return CLEAVE_OK;
    if (plan_carrying(s, &plan))
        return sort_lines(op, plan);
    cleave_view order;
    CLEAVE_TRY(operation_temporary_like(op, *s->keys, CLEAVE_INT64, &order));
    CLEAVE_TRY(order_lines(op, order, s->keys, s->key_count, op->options.descending));
    for (int i = 0; i < s->count; i++)
        for (int earlier = 0; earlier < i; earlier++)
            if (views_overlap(&s->outs[earlier], &s->payloads[i]))
                CLEAVE_TRY(operation_snapshot(op, &s->payloads[i]));
    for (int i = 0; i < s->count; i++)
        CLEAVE_TRY(follow_order(op, s->outs[i], s->payloads[i], order));
    return CLEAVE_OK;
}

cleave_status cleave_sort_by(cleave_view *outs, const cleave_view *payloads, int count,
                             const cleave_view *keys, int key_count, int axis,
                             const cleave_options *options) {
    keyed_sort s = {.axis = axis, .key_count = key_count, .count = count};
    return run(sort_payloads, s, outs, payloads, keys, options);
}

static cleave_status sort_values(keyed_sort *s, cleave_view *out) {
    if (!has_key_format(s->keys->dtype))
        return sort_payloads(s, out);
    CLEAVE_TRY(make_outputs(s, out));
    return sort_lines(
        s->op,
        (sorting){.keys = *s->keys, .sorted = *s->outs, .descending = s->op->options.descending});
}

cleave_status cleave_sort_axis(cleave_view *out, cleave_view values, int axis,
                               const cleave_options *options) {
    keyed_sort s = {.axis = axis, .key_count = 1, .count = 1};
    return run(sort_values, s, out, &values, &values, options);
}

static cleave_status sort_positions(keyed_sort *s, cleave_view *out) {
    cleave_view first = s->keys[0];
    CLEAVE_TRY(resolve(s));
    CLEAVE_TRY(output_like(s->op, out, CLEAVE_INT64, first));
    return order_lines(s->op, with_axis_last(*out, s->axis), s->keys, s->key_count,
                       s->op->options.descending);
}

cleave_status cleave_argsort_by(cleave_view *out, const cleave_view *keys, int key_count, int axis,
                                const cleave_options *options) {
    keyed_sort s = {.axis = axis, .key_count = key_count};
    return run(sort_positions, s, out, NULL, keys, options);
}
