/* Random layouts and views, and the homes of their elements. */
#include "core/shape.h"
#include "tests/bytes/bytes.h"
#include "tests/support/kernels.h"

#include <stdlib.h>

#define MOST_SHARES 7

static cleave_layout random_layout(trial *t, int ndim, const int64_t *shape, cleave_share *shares) {
    random_source *r = &t->random;
    cleave_layout layout = {.axis = (int)random_between(r, 0, ndim - 1)};
    int64_t left = shape[layout.axis], kind = random_between(r, 0, 6);
    if (kind == 0) {
        layout.block = ceil_div(left, random_between(r, 2, 40));
    } else if (kind == 1 && layout.axis + 1 < ndim) {
        for (int i = 0; i < 2; i++)
            layout.tile[i] = ceil_div(shape[layout.axis + i], random_between(r, 2, 8));
    } else if (kind == 2) {
        layout.parts = random_between(r, 2, MOST_SHARES);
        layout.shares = shares;
        for (int64_t i = 0; i < layout.parts; i++) {
            shares[i] = (cleave_share){(int)random_between(r, 0, t->device_count - 1), left};
            if (i + 1 < layout.parts)
                shares[i].length = random_between(r, 0, left / 2);
            left -= shares[i].length;
        }
    } else if (kind == 3) {
        layout.parts = random_between(r, 2, 40);
    } else if (kind == 6) {
        layout =
            (cleave_layout){.grid_axes = ndim, .parts = t->device_count * random_between(r, 1, 4)};
    }
    return layout;
}

/* Which element of the array's storage is `position`th in the view. */
static int64_t stored_at(const cleave_view *view, int64_t item_size, int64_t position) {
    int64_t offset = view->offset;
    for (int d = view->ndim - 1; d >= 0; position /= view->shape[d--])
        offset += position % view->shape[d] * view->strides[d];
    return offset / item_size;
}

static const trial_array_record *record_of(const trial *t, cleave_view view) {
    int i = 0;
    while (i < t->array_count && t->arrays[i].whole.array != view.array)
        i++;
    assert_in_range(i, 0, t->array_count - 1);
    return &t->arrays[i];
}

int8_t *trial_homes(const trial *t, cleave_view view) {
    const trial_array_record *array = record_of(t, view);
    int64_t count = cleave_count(view), item_size = cleave_dtype_size(array->whole.dtype);
    int8_t *homes = malloc((size_t)count + 1);
    for (int64_t i = 0; i < count; i++)
        homes[i] = array->homes[stored_at(&view, item_size, i)];
    return homes;
}

/* A part is touched in slabs that the budget has room for. */
static void touch(trial *t, cleave_view view, int device) {
    int longest = 0;
    for (int d = 1; d < view.ndim; d++)
        if (view.shape[d] > view.shape[longest])
            longest = d;
    int64_t length = view.shape[longest];
    if (t->budget > 0 && length > 1 &&
        cleave_count(view) * cleave_dtype_size(view.dtype) > t->budget / 4) {
        touch(t, cleave_range(view, longest, 0, length / 2), device);
        touch(t, cleave_range(view, longest, length / 2, length), device);
        return;
    }
    OK(cleave_submit(t->runtime,
                     &CLEAVE_TASK(.kernel = &idle_kernel, CLEAVE_ARGS(cleave_inout(view)),
                                  .devices = CLEAVE_ON(device)),
                     NULL));
}

void trial_send_home(trial *t, cleave_view view) {
    for (cleave_part part = {0}; cleave_next_part(record_of(t, view)->whole, &part);)
        touch(t, part.view, part.device);
    OK(cleave_wait(t->runtime));
}

static cleave_view add_zeros(trial *t, const cleave_array_spec *spec) {
    assert_in_range(t->array_count, 0, TRIAL_MOST_ARRAYS - 1);
    trial_array_record *array = &t->arrays[t->array_count++];
    OK(cleave_array_create(t->runtime, spec, &array->whole));
    int64_t count = shape_count(spec->ndim, spec->shape),
            item_size = cleave_dtype_size(spec->dtype);
    array->homes = malloc((size_t)count);
    for (cleave_part part = {0}; cleave_next_part(array->whole, &part);)
        for (int64_t i = cleave_count(part.view) - 1; i >= 0; i--)
            array->homes[stored_at(&part.view, item_size, i)] = (int8_t)part.device;
    void *zeros = calloc((size_t)count, (size_t)item_size);
    OK(cleave_write(array->whole, zeros, (size_t)(count * item_size)));
    free(zeros);
    return array->whole;
}

static cleave_view create_zeros(trial *t, const cleave_dtype *dtype, int ndim, const int64_t *shape,
                                bool fortran_order) {
    cleave_share shares[MOST_SHARES];
    cleave_array_spec spec =
        CLEAVE_ARRAY(.dtype = dtype, .ndim = ndim, .fortran_order = fortran_order,
                     .layout = random_layout(t, ndim, shape, shares));
    for (int d = 0; d < ndim; d++)
        spec.shape[d] = shape[d];
    return add_zeros(t, &spec);
}

static cleave_view filled(trial *t, cleave_view view, const void *values) {
    OK(cleave_view_check(view));
    if (values)
        OK(cleave_write(view, values,
                        (size_t)(cleave_count(view) * cleave_dtype_size(view.dtype))));
    trial_send_home(t, view);
    return view;
}

cleave_view trial_laid_out(trial *t, const cleave_array_spec *spec, const void *values) {
    return filled(t, add_zeros(t, spec), values);
}

cleave_view trial_array(trial *t, const cleave_dtype *dtype, int ndim, const int64_t *shape,
                        const void *values) {
    return filled(t, create_zeros(t, dtype, ndim, shape, random_one_in(&t->random, 5)), values);
}

/* The array has one axis, or two whose lengths are as near a square as the count allows. */
static cleave_view reshaped(trial *t, const cleave_dtype *dtype, int ndim, const int64_t *shape) {
    int64_t count = shape_count(ndim, shape), columns = 1;
    for (int64_t divisor = 2, most = random_between(&t->random, 4, 400);
         divisor <= most && divisor * divisor <= count; divisor++)
        if (count % divisor == 0)
            columns = divisor;
    int own_ndim = ndim > 1 && random_one_in(&t->random, 2) ? 1 : 2;
    int64_t own[] = {own_ndim == 1 ? count : count / columns, columns};
    return cleave_reshape(create_zeros(t, dtype, own_ndim, own, false), ndim, shape);
}

static cleave_view cut_out(trial *t, const cleave_dtype *dtype, int ndim, const int64_t *shape,
                           bool is_transposed) {
    random_source *r = &t->random;
    int64_t own[CLEAVE_MAX_DIMS] = {0}, begin[CLEAVE_MAX_DIMS], step[CLEAVE_MAX_DIMS];
    for (int d = 0; d < ndim; d++) {
        step[d] = random_one_in(r, 4) ? random_between(r, 2, 3) : 1;
        begin[d] = random_one_in(r, 2) ? random_between(r, 0, shape[d] / 2) : 0;
        own[is_transposed ? ndim - 1 - d : d] =
            begin[d] + shape[d] * step[d] + random_between(r, 0, shape[d] / 4);
    }
    cleave_view view = create_zeros(t, dtype, ndim, own, random_one_in(r, 5));
    if (is_transposed)
        view = cleave_transpose(view, NULL);
    for (int d = 0; d < ndim; d++) {
        view = cleave_slice(view, d, begin[d], begin[d] + shape[d] * step[d], step[d]);
        if (random_one_in(r, 6))
            view = cleave_slice(view, d, CLEAVE_NONE, CLEAVE_NONE, -1);
    }
    return view;
}

cleave_view trial_view(trial *t, const cleave_dtype *dtype, int ndim, const int64_t *shape,
                       const void *values) {
    int64_t kind = random_between(&t->random, 0, 3);
    if (kind == 0)
        return trial_array(t, dtype, ndim, shape, values);
    if (kind == 1)
        return filled(t, reshaped(t, dtype, ndim, shape), values);
    return filled(t, cut_out(t, dtype, ndim, shape, kind == 2), values);
}
