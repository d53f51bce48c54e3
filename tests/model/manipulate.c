/* Arrays made of pieces of others. Each result is checked by where its elements come from. */
#include "tests/model/model.h"

#include <stdlib.h>
#include <string.h>

/* A view's elements in C order, as `outer` runs of `length` rows of `row` bytes. */
typedef struct rows {
    char *bytes;
    int64_t outer, length, row;
} rows;

static rows rows_along(model *m, cleave_view view, int axis) {
    rows r = {model_load(m, view), 1, cleave_count(view), cleave_dtype_size(view.dtype)};
    if (axis == CLEAVE_ALL_AXES)
        return r;
    r.length = view.shape[axis];
    for (int d = 0; d < view.ndim; d++) {
        r.outer *= d < axis ? view.shape[d] : 1;
        r.row *= d > axis ? view.shape[d] : 1;
    }
    return r;
}

static char *append_row(char *end, const rows *r, int64_t outer, int64_t position) {
    return mempcpy(end, r->bytes + (outer * r->length + position) * r->row, (size_t)r->row);
}

static char *room_for(cleave_view view) {
    return malloc((size_t)(cleave_count(view) * cleave_dtype_size(view.dtype)) + 1);
}

static void check_and_destroy(cleave_view made, char *expected, const char *end) {
    check_bytes(made, expected, (size_t)(end - expected), __FILE__, __LINE__);
    free(expected);
    OK(cleave_array_destroy(made));
}

static int any_axis(model *m, const cleave_view *view) {
    int axis = (int)random_between(&m->random, -1, view->ndim - 1);
    return axis < 0 ? CLEAVE_ALL_AXES : axis;
}

/* Another view of the dtype and shape of `like`, or for want of one that itself. */
static cleave_view view_like(model *m, cleave_view like) {
    for (int tries = 0; tries < 10; tries++) {
        cleave_view view = model_view(m);
        if (cleave_dtype_equal(view.dtype, like.dtype) && model_fit(m, &view, &like))
            return view;
    }
    return like;
}

MODEL_STEP(concat_or_stack, 1) {
    cleave_view a = model_view(m), b = view_like(m, a), made = {0};
    int axis = any_axis(m, &a);
    if (axis >= 0 && random_one_in(&m->random, 2)) {
        OK(cleave_stack(&made, CLEAVE_VIEWS(a, b), axis, MODEL_OPTIONS(m)));
    } else {
        if (axis >= 0)
            b = cleave_range(b, axis, 0, random_between(&m->random, 0, b.shape[axis]));
        OK(cleave_concat(&made, CLEAVE_VIEWS(a, b), axis, MODEL_OPTIONS(m)));
    }
    const rows pieces[] = {rows_along(m, a, axis), rows_along(m, b, axis)};
    char *expected = room_for(made), *end = expected;
    for (int64_t outer = 0; outer < pieces[0].outer; outer++)
        for (const rows *r = pieces; r < pieces + 2; r++)
            for (int64_t i = 0; i < r->length; i++)
                end = append_row(end, r, outer, i);
    free(pieces[0].bytes);
    free(pieces[1].bytes);
    check_and_destroy(made, expected, end);
}

MODEL_STEP(roll, 1) {
    cleave_view out = model_view(m), in = view_like(m, out);
    int axis = any_axis(m, &in);
    int64_t back = random_between(&m->random, 0, 40);
    OK(cleave_roll(&out, in, -back, axis, MODEL_OPTIONS(m)));
    rows r = rows_along(m, in, axis);
    char *expected = room_for(out), *end = expected;
    for (int64_t outer = 0; outer < r.outer; outer++)
        for (int64_t i = 0; i < r.length; i++)
            end = append_row(end, &r, outer, (i + back) % r.length);
    model_store(m, out, expected);
    free(r.bytes);
    free(expected);
}

MODEL_STEP(tile, 1) {
    cleave_view in = model_view(m), made = {0};
    in = in.ndim > 0 ? in : cleave_new_axis(in, 0);
    int axis = (int)random_between(&m->random, 0, in.ndim - 1);
    int64_t times = random_between(&m->random, 0, 3), repeats[CLEAVE_MAX_DIMS];
    for (int d = 0; d < in.ndim; d++)
        repeats[d] = d == axis ? times : 1;
    OK(cleave_tile(&made, in, repeats, in.ndim, MODEL_OPTIONS(m)));
    rows r = rows_along(m, in, axis);
    char *expected = room_for(made), *end = expected;
    for (int64_t outer = 0; outer < r.outer; outer++)
        for (int64_t i = 0; i < times * r.length; i++)
            end = append_row(end, &r, outer, i % r.length);
    free(r.bytes);
    check_and_destroy(made, expected, end);
}

static cleave_view integer_view(model *m, int least_ndim) {
    cleave_view view = model_view(m);
    if (cleave_dtype_kind(view.dtype) == CLEAVE_KIND_RECORD)
        view = cleave_field(view, "b");
    while (view.ndim < least_ndim)
        view = cleave_new_axis(view, 0);
    return view;
}

MODEL_STEP(diff, 1) {
    cleave_view in = integer_view(m, 1), made = {0};
    int axis = (int)random_between(&m->random, 0, in.ndim - 1);
    int64_t n = random_between(&m->random, 1, 3), size = cleave_dtype_size(in.dtype);
    OK(cleave_diff(&made, in, n, axis, MODEL_OPTIONS(m)));
    rows r = rows_along(m, in, axis);
    char *expected = room_for(made), *end = expected;
    for (int64_t outer = 0; outer < r.outer; outer++) {
        char *run = r.bytes + outer * r.length * r.row;
        for (int64_t pass = 1; pass <= n; pass++)
            for (int64_t at = 0; at < (r.length - pass) * r.row; at += size) {
                uint64_t earlier = 0, later = 0;
                memcpy(&earlier, run + at, (size_t)size);
                memcpy(&later, run + at + r.row, (size_t)size);
                memcpy(run + at, &(uint64_t){later - earlier}, (size_t)size);
            }
        for (int64_t i = 0; i < r.length - n; i++)
            end = append_row(end, &r, outer, i);
    }
    free(r.bytes);
    check_and_destroy(made, expected, end);
}

MODEL_STEP(keep_a_triangle_or_set_a_diagonal, 1) {
    cleave_view out = integer_view(m, 2), in = view_like(m, out);
    int64_t k = random_between(&m->random, -3, 3), kind = random_between(&m->random, 0, 2);
    const cleave_options *options = MODEL_OPTIONS(m);
    OK(kind == 0   ? cleave_tril(&out, in, k, options)
       : kind == 1 ? cleave_triu(&out, in, k, options)
                   : cleave_eye(out, k, options));
    rows r = rows_along(m, in, CLEAVE_ALL_AXES);
    int64_t height = in.shape[in.ndim - 2], width = in.shape[in.ndim - 1];
    for (int64_t i = 0; i < r.length; i++) {
        int64_t above = i % width - i / width % height - k;
        if (kind == 2 || (kind == 0 ? above > 0 : above < 0))
            memcpy(r.bytes + i * r.row, &(int64_t){above == 0}, (size_t)r.row);
    }
    model_store(m, out, r.bytes);
    free(r.bytes);
}
