/* The model's steps for sorting, selecting and searching. */
#include "tests/model/model.h"
#include "tests/support/sorting.h"

#include <cleave/sort.h>
#include <stdlib.h>

/* A random line through a random view, or false if that has none to sort. */
static bool pick_line(model *m, cleave_view *line) {
    *line = model_view(m);
    while (line->ndim > 1 && cleave_count(*line) > 0) {
        int axis = (int)random_between(&m->random, 0, line->ndim - 1);
        *line = cleave_at(*line, axis, random_between(&m->random, 0, line->shape[axis] - 1));
    }
    return line->ndim == 1 && cleave_dtype_kind(line->dtype) != CLEAVE_KIND_RECORD;
}

/* Into a new array, in place, or into another view, which may overlap the input. */
MODEL_STEP(sort, 5) {
    cleave_view in, out;
    if (!pick_line(m, &in))
        return;
    bool positions = random_one_in(&m->random, 2);
    const cleave_dtype *dtype = positions ? CLEAVE_INT64 : in.dtype;
    if (!pick_line(m, &out) || out.dtype != dtype || !model_fit(m, &out, &in))
        out = dtype == in.dtype && random_one_in(&m->random, 2) ? in : (cleave_view){0};
    bool is_new = !out.array;
    char *values = model_load(m, in);
    char *expected = reference_sort(in.dtype, values, in.shape[0], positions);
    cleave_status status = positions ? cleave_argsort(&out, in, MODEL_OPTIONS(m))
                                     : cleave_sort(&out, in, MODEL_OPTIONS(m));
    if (model_accepted(m, status)) {
        if (is_new) {
            check_bytes(out, expected, (size_t)(in.shape[0] * cleave_dtype_size(dtype)), __FILE__,
                        __LINE__);
            OK(cleave_array_destroy(out));
        } else {
            model_store(m, out, expected);
        }
    }
    free(values);
    free(expected);
}

static void check_and_destroy(cleave_view view, const void *expected) {
    check_bytes(view, expected, (size_t)(cleave_count(view) * cleave_dtype_size(view.dtype)),
                __FILE__, __LINE__);
    OK(cleave_array_destroy(view));
}

static int64_t step_along(cleave_view view, int axis) {
    int64_t step = 1;
    for (int d = axis + 1; d < view.ndim; d++)
        step *= view.shape[d];
    return step;
}

/* By one key or two, which are payloads too; the last is sometimes sorted in place. */
MODEL_STEP(sort_by, 2) {
    cleave_view views[] = {model_view(m), model_view(m)}, outs[2] = {0};
    if (views[0].ndim == 0)
        return;
    int count = model_fit(m, &views[1], &views[0]) ? 2 : 1, last = count - 1;
    int axis = (int)random_between(&m->random, 0, views[0].ndim - 1);
    char *values[] = {model_load(m, views[0]), model_load(m, views[last])};
    reference_keys keys = {(int)random_between(&m->random, 1, count),
                           {views[0].dtype, views[last].dtype},
                           {values[0], values[1]},
                           random_one_in(&m->random, 2)};
    int64_t *order = reference_order(&keys, views[0].ndim, views[0].shape, axis);
    bool is_in_place = m->budget == 0 && random_one_in(&m->random, 2);
    if (is_in_place)
        outs[last] = views[last];
    cleave_options options = *MODEL_OPTIONS(m);
    options.descending = keys.descending;
    bool is_done =
        model_accepted(m, cleave_sort_by(outs, views, count, views, keys.count, axis, &options));
    for (int i = 0; is_done && i < count; i++) {
        char *expected = reference_take(views[i].dtype, values[i], order, cleave_count(views[i]));
        if (is_in_place && i == last)
            model_store(m, outs[i], expected);
        else
            check_and_destroy(outs[i], expected);
        free(expected);
    }
    free(values[0]);
    free(values[1]);
    free(order);
}

MODEL_STEP(top_k, 1) {
    cleave_view in = model_view(m), best = {0}, positions = {0};
    if (in.ndim == 0)
        return;
    int axis = (int)random_between(&m->random, 0, in.ndim - 1);
    int64_t length = in.shape[axis], step = step_along(in, axis), kept = 0;
    int64_t k = random_between(&m->random, -length, length) / random_between(&m->random, 1, 6);
    char *values = model_load(m, in);
    int64_t *order =
        reference_order(&(reference_keys){1, {in.dtype}, {values}, k > 0}, in.ndim, in.shape, axis);
    for (int64_t i = 0; i < cleave_count(in); i++)
        if (i / step % length < abs64(k))
            order[kept++] = order[i];
    char *expected = reference_take(in.dtype, values, order, kept);
    for (int64_t i = 0; i < kept; i++)
        order[i] = order[i] / step % length;
    if (model_accepted(m, cleave_top_k(&best, &positions, in, k, axis, MODEL_OPTIONS(m)))) {
        check_and_destroy(best, expected);
        check_and_destroy(positions, order);
    }
    free(values);
    free(order);
    free(expected);
}

/* Searching for the elements among the distinct ones gives the inverse again. */
MODEL_STEP(unique_and_searchsorted, 1) {
    cleave_view in = model_view(m), outs[4] = {0}, found = {0};
    int64_t count = cleave_count(in), size = cleave_dtype_size(in.dtype), distinct = 0;
    char *values = model_load(m, in);
    int64_t *order = reference_order(&(reference_keys){1, {in.dtype}, {values}}, 1, &count, 0);
    int64_t *counts = calloc(3 * (size_t)count + 1, sizeof *counts);
    int64_t *first = counts + count, *inverse = first + count;
    for (int64_t i = 0; i < count; i++) {
        const char *element = values + order[i] * size;
        if (i == 0 || reference_compare(in.dtype, values + order[i - 1] * size, element) != 0)
            first[distinct++] = order[i];
        counts[distinct - 1]++;
        inverse[order[i]] = distinct - 1;
    }
    char *expected = reference_take(in.dtype, values, first, distinct);
    if (model_accepted(m,
                       cleave_unique(outs, outs + 1, outs + 2, outs + 3, in, MODEL_OPTIONS(m)))) {
        assert_int_equal(outs[0].shape[0], distinct);
        check_and_destroy(outs[1], counts);
        check_and_destroy(outs[2], first);
        check_and_destroy(outs[3], inverse);
        bool right = random_one_in(&m->random, 2);
        for (int64_t i = 0; i < count; i++)
            inverse[i] += right;
        if (model_accepted(
                m, cleave_searchsorted(&found, outs[0], in, &CLEAVE_OPTIONS(.right = right))))
            check_and_destroy(found, inverse);
        check_and_destroy(outs[0], expected);
    }
    free(values);
    free(order);
    free(counts);
    free(expected);
}
