/* Reductions of any view, into a new array or into another view, even one of the same array. */
#include "tests/model/model.h"
#include "tests/support/memory_source.h"
#include "tests/support/reduce_oracle.h"

#include <stdlib.h>

MODEL_STEP(reduce, 6) {
    cleave_view in = model_view(m), out = {0};
    cleave_reduction op = (cleave_reduction)random_between(&m->random, CLEAVE_SUM, CLEAVE_ARGMAX);
    int axis = (int)random_between(&m->random, -1, in.ndim - 1);
    axis = axis < 0 ? CLEAVE_ALL_AXES : axis;
    bool is_empty = (axis < 0 ? cleave_count(in) : in.shape[axis]) == 0;
    if (cleave_dtype_kind(in.dtype) == CLEAVE_KIND_RECORD ||
        (is_empty && op != CLEAVE_SUM && op != CLEAVE_PROD && op != CLEAVE_MEAN)) {
        FAILS(cleave_reduce(&out, in, op, axis, MODEL_OPTIONS(m)), CLEAVE_ERR_INVALID, "needs");
        return;
    }
    size_t size;
    char *values = model_load(m, in), *expected = oracle_reduce(&in, values, op, axis, &size);
    OK(cleave_reduce(&out, in, op, axis, MODEL_OPTIONS(m)));
    check_bytes(out, expected, size, __FILE__, __LINE__);
    for (int tries = 0; tries < 20; tries++) {
        cleave_view to = model_view(m);
        if (cleave_dtype_equal(to.dtype, out.dtype) && model_fit(m, &to, &out)) {
            OK(cleave_reduce(&to, in, op, axis, MODEL_OPTIONS(m)));
            model_store(m, to, expected);
            break;
        }
    }
    OK(cleave_array_destroy(out));
    free(expected);
    free(values);
}

MODEL_STEP(reduce_along_axes, 3) {
    cleave_view in = model_view(m), out = {0};
    cleave_reduction op = (cleave_reduction)random_between(&m->random, CLEAVE_SUM, CLEAVE_NORM);
    unsigned set = (unsigned)random_between(&m->random, 0, (1 << in.ndim) - 1);
    int axes[CLEAVE_MAX_DIMS], count = 0;
    bool is_empty = false;
    for (int d = 0; d < in.ndim; d++) {
        if (set >> d & 1) {
            axes[count++] = d;
            is_empty |= in.shape[d] == 0;
        }
    }
    cleave_options options = *MODEL_OPTIONS(m);
    options.keep_dims = random_one_in(&m->random, 2);
    options.correction = op == CLEAVE_VAR;
    bool finds_extreme = op >= CLEAVE_MIN && op <= CLEAVE_ARGMAX && op != CLEAVE_MEAN;
    if (cleave_dtype_kind(in.dtype) == CLEAVE_KIND_RECORD || (is_empty && finds_extreme)) {
        FAILS(cleave_reduce_axes(&out, in, op, axes, count, &options), CLEAVE_ERR_INVALID, "needs");
        return;
    }
    size_t size;
    char *values = model_load(m, in);
    char *expected = oracle_reduce_axes(&in, values, op, set, options.correction, &size);
    OK(cleave_reduce_axes(&out, in, op, axes, count, &options));
    check_bytes(out, expected, size, __FILE__, __LINE__);
    for (int tries = 0; tries < 20; tries++) {
        cleave_view to = model_view(m);
        if (cleave_dtype_equal(to.dtype, out.dtype) && model_fit(m, &to, &out)) {
            OK(cleave_reduce_axes(&to, in, op, axes, count, &options));
            model_store(m, to, expected);
            break;
        }
    }
    OK(cleave_array_destroy(out));
    free(expected);
    free(values);
}

/* The model's integers wrap, so the lowest bytes of a sum of products are its result. */
MODEL_STEP(vecdot, 2) {
    cleave_view a = model_view(m), b = model_view(m), out = {0};
    if (!cleave_dtype_equal(a.dtype, b.dtype) || !model_fit(m, &b, &a))
        b = a;
    if (cleave_dtype_kind(a.dtype) == CLEAVE_KIND_RECORD)
        return;
    bool whole = a.ndim == 0 || random_one_in(&m->random, 2);
    int64_t results = 1, length = whole ? cleave_count(a) : a.shape[a.ndim - 1];
    for (int d = 0; !whole && d < a.ndim - 1; d++)
        results *= a.shape[d];
    size_t size = (size_t)cleave_dtype_size(a.dtype);
    char *first = model_load(m, a), *second = model_load(m, b);
    char *expected = calloc((size_t)results + 1, size);
    for (int64_t i = 0; i < results * length; i++) {
        uint64_t x = 0, y = 0;
        memcpy(&x, first + (size_t)i * size, size);
        memcpy(&y, second + (size_t)i * size, size);
        model_add(expected + (size_t)(i / length) * size, &(uint64_t){x * y}, (int64_t)size);
    }
    OK(cleave_vecdot(&out, a, b, whole ? CLEAVE_ALL_AXES : -1, MODEL_OPTIONS(m)));
    check_bytes(out, expected, (size_t)results * size, __FILE__, __LINE__);
    OK(cleave_array_destroy(out));
    free(expected);
    free(second);
    free(first);
}

/* Small whole numbers have the same sum in any order. */
MODEL_STEP(reduce_in_any_order, 2) {
    cleave_view like = model_view(m), in, out = {0};
    int64_t count = cleave_count(like);
    float *values = malloc((size_t)count * sizeof *values + 1);
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)random_between(&m->random, -99, 99);
    cleave_share shares[MODEL_MOST_SHARES];
    cleave_array_spec spec = CLEAVE_ARRAY(.dtype = CLEAVE_FLOAT32, .ndim = like.ndim,
                                          .fortran_order = random_one_in(&m->random, 3),
                                          .layout = model_layout(m, like.ndim, like.shape, shares));
    memcpy(spec.shape, like.shape, sizeof spec.shape);
    OK(cleave_array_create(m->runtime, &spec, &in));
    OK(cleave_write(in, values, (size_t)count * sizeof *values));
    cleave_reduction op = random_one_in(&m->random, 2) ? CLEAVE_SUM : CLEAVE_MEAN;
    int axis = (int)random_between(&m->random, -1, in.ndim - 1);
    axis = axis < 0 ? CLEAVE_ALL_AXES : axis;
    size_t size;
    char *expected = oracle_reduce(&in, (char *)values, op, axis, &size);
    OK(cleave_reduce(&out, in, op, axis,
                     &CLEAVE_OPTIONS(.stream = model_stream(m), .any_order = true)));
    OK(cleave_array_destroy(in));
    check_bytes(out, expected, size, __FILE__, __LINE__);
    OK(cleave_array_destroy(out));
    free(expected);
    free(values);
}

static cleave_status assign_chunk(const cleave_chunk *chunk, void *context) {
    cleave_view to =
        cleave_rows(*(cleave_view *)context, chunk->first, chunk->first + chunk->view.shape[0]);
    return cleave_assign(to, chunk->view, &CLEAVE_OPTIONS(.group = chunk->group));
}

MODEL_STEP(feed, 2) {
    cleave_view to = model_view(m);
    if (to.ndim == 0)
        return;
    size_t size = (size_t)(cleave_count(to) * cleave_dtype_size(to.dtype));
    char *values = malloc(size + 1);
    random_fill(&m->random, values, size);
    memory_source from = {CLEAVE_SOURCE(.dtype = to.dtype, .ndim = to.ndim), values};
    memcpy(from.source.shape, to.shape, sizeof to.shape);
    from.source.chunk_bytes = random_between(&m->random, 0, (int64_t)size);
    from.source.buffers = random_between(&m->random, 0, 3);
    OK(cleave_feed(m->runtime, from_memory(&from), assign_chunk, &to, MODEL_OPTIONS(m)));
    model_store(m, to, values);
    free(values);
}
