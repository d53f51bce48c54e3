/* Random arrays and views, and their serial counterparts. */
#include "tests/model/model.h"

#include <stdlib.h>
#include <string.h>

/* Packed, so that every field but the first is misaligned. */
static const cleave_dtype *packed_record(void) {
    const cleave_dtype *pair, *record;
    OK(cleave_dtype_subarray(CLEAVE_INT32, 1, (int64_t[]){3}, &pair));
    cleave_member members[] = {{"a", CLEAVE_UINT8, 0}, {"b", CLEAVE_INT64, 1}, {"c", pair, 9}};
    OK(cleave_dtype_record(members, COUNT_OF(members), 22, &record));
    cleave_dtype_release(pair);
    return record;
}

static const cleave_dtype *random_dtype(model *m) {
    const cleave_dtype *numbers[] = {CLEAVE_INT32, CLEAVE_INT32, CLEAVE_INT64, CLEAVE_UINT8};
    if (random_one_in(&m->random, 6))
        return packed_record();
    return numbers[random_between(&m->random, 0, COUNT_OF(numbers) - 1)];
}

static const cleave_view *random_offsets(model *m, int64_t rows) {
    int64_t *values = calloc((size_t)rows + 1, sizeof *values);
    for (int64_t i = 0; i < rows; i++)
        values[i + 1] =
            values[i] + random_between(&m->random, 0, random_one_in(&m->random, 8) ? 40 : 2);
    OK(cleave_array_destroy(m->offsets));
    m->offsets = cleave_detach(make_vector(m->runtime, CLEAVE_INT64, rows + 1, 0, values));
    free(values);
    return &m->offsets;
}

static void choose_grid(model *m, int ndim, const int64_t *shape, cleave_layout *layout) {
    random_source *r = &m->random;
    layout->axis = random_one_in(r, 2) ? 0 : layout->axis;
    layout->grid_axes =
        random_one_in(r, 2) ? ndim - layout->axis : random_between(r, 0, ndim - layout->axis);
    layout->parts = random_one_in(r, 3) ? CLEAVE_PER_WORKER : random_between(r, 0, 12);
    if (layout->grid_axes > 0 && layout->grid_axes <= 3 && random_one_in(r, 3)) {
        for (int a = 0; a < layout->grid_axes; a++)
            m->grid[a] = random_between(r, 0, 3);
        layout->grid = m->grid;
        layout->parts = 0;
    }
    if (random_one_in(r, 4))
        layout->balance = random_offsets(m, shape[layout->axis]);
}

cleave_layout model_layout(model *m, int ndim, const int64_t *shape, cleave_share *shares) {
    random_source *r = &m->random;
    if (ndim == 0)
        return (cleave_layout){0};
    cleave_layout layout = {.axis = (int)random_between(r, 0, ndim - 1)};
    int64_t left = shape[layout.axis], kind = random_between(r, 0, 10);
    if (kind == 0) {
        layout.replicated = true;
    } else if (kind == 1) {
        layout.block = random_between(r, 1, left / 2 + 1) + left / 8;
    } else if (kind == 2 && layout.axis + 1 < ndim) {
        layout.tile[0] = random_between(r, 2, 6);
        layout.tile[1] = random_between(r, 2, 6);
    } else if (kind == 3) {
        layout.parts = random_between(r, 1, MODEL_MOST_SHARES);
        layout.shares = shares;
        for (int64_t i = 0; i < layout.parts; i++) {
            shares[i] = (cleave_share){(int)random_between(r, 0, m->device_count - 1), left};
            if (i + 1 < layout.parts)
                shares[i].length = random_between(r, 0, left);
            left -= shares[i].length;
        }
    } else if (kind >= 8) {
        choose_grid(m, ndim, shape, &layout);
    } else {
        layout.parts = random_between(r, 0, 7);
    }
    return layout;
}

void model_create(model *m, model_array *array) {
    static const int64_t longest[] = {0, 120, 14, 6};
    random_source *r = &m->random;
    cleave_array_spec spec = CLEAVE_ARRAY(.dtype = random_dtype(m));
    spec.ndim = random_one_in(r, 30) ? 0 : (int)random_between(r, 1, 3);
    spec.fortran_order = random_one_in(r, 5);
    for (int d = 0; d < spec.ndim; d++)
        spec.shape[d] = random_one_in(r, 40) ? 0 : random_between(r, 1, longest[spec.ndim]);
    cleave_share shares[MODEL_MOST_SHARES];
    spec.layout = model_layout(m, spec.ndim, spec.shape, shares);
    /* These arrays are too small to reach the later ranks of a large job by themselves. */
    if (m->device_count > CLEAVE_MAX_DEVICES && random_one_in(r, 2)) {
        spec.device_range.first = (int)random_between(r, 0, m->device_count - 1);
        spec.device_range.count =
            (int)random_between(r, 1, m->device_count - spec.device_range.first);
    }
    bool is_bound = random_one_in(r, 4);
    spec.padding = !is_bound && random_one_in(r, 5) ? random_between(r, 1, 2) : 0;

    array->bytes = (size_t)cleave_dtype_size(spec.dtype);
    for (int d = 0; d < spec.ndim; d++)
        array->bytes *= (size_t)(spec.shape[d] + 2 * spec.padding);
    array->expected = malloc(array->bytes + 1);
    array->bound = is_bound ? malloc(array->bytes + 1) : NULL;
    random_fill(r, array->expected, array->bytes);
    if (array->bound) {
        memcpy(array->bound, array->expected, array->bytes);
        OK(cleave_array_bind(m->runtime, &spec, array->bound, &array->whole));
    } else {
        spec.host_memory = (cleave_host_memory)random_between(r, 0, CLEAVE_HOST_MANAGED);
        OK(cleave_array_create(m->runtime, &spec, &array->whole));
        model_write_random(m, array->whole);
    }
    (void)cleave_detach(array->whole);
    cleave_dtype_release(spec.dtype);
}

void model_destroy(model_array *array) {
    OK(cleave_array_destroy(array->whole));
    if (array->bound)
        assert_memory_equal(array->bound, array->expected, array->bytes);
    free(array->bound);
    free(array->expected);
    *array = (model_array){0};
}

static cleave_view random_reshape(model *m, cleave_view view) {
    int64_t rows = random_between(&m->random, 1, 6);
    cleave_view reshaped = random_one_in(&m->random, 2)
                               ? cleave_reshape(view, 1, (int64_t[]){-1})
                               : cleave_reshape(view, 2, (int64_t[]){rows, -1});
    return reshaped.status == CLEAVE_OK ? reshaped : view;
}

static cleave_view random_change(model *m, cleave_view view) {
    random_source *r = &m->random;
    int64_t kind = random_between(r, 0, 11);
    if (cleave_dtype_kind(view.dtype) == CLEAVE_KIND_RECORD && random_one_in(r, 2))
        return cleave_field(view, (const char *[]){"a", "b", "c"}[random_between(r, 0, 2)]);
    if (kind == 0 && view.ndim < 5)
        return cleave_new_axis(view, (int)random_between(r, 0, view.ndim));
    if (kind == 1)
        return cleave_transpose(view, NULL);
    if (kind == 2 || view.ndim == 0)
        return random_reshape(m, view);
    int axis = (int)random_between(r, 0, view.ndim - 1);
    int64_t length = view.shape[axis];
    if (kind == 3 && length > 0)
        return cleave_at(view, axis, random_between(r, -length, length - 1));
    int64_t begin = random_between(r, 0, length * 2 / 3);
    view = cleave_range(view, axis, begin, random_between(r, (begin + length + 1) / 2, length));
    int64_t step = random_one_in(r, 2) ? 1 : random_between(r, 1, 4);
    return cleave_slice(view, axis, CLEAVE_NONE, CLEAVE_NONE, random_one_in(r, 5) ? -step : step);
}

cleave_view model_subview(model *m, cleave_view view) {
    for (int64_t changes = random_between(&m->random, 0, 3); changes > 0; changes--)
        view = random_change(m, view);
    OK(cleave_view_check(view));
    return view;
}

cleave_view model_view(model *m) {
    return model_subview(m, m->arrays[random_between(&m->random, 0, MODEL_ARRAYS - 1)].whole);
}

bool model_fit(model *m, cleave_view *view, const cleave_view *like) {
    if (view->ndim != like->ndim)
        return false;
    for (int d = 0; d < like->ndim; d++) {
        if (view->shape[d] < like->shape[d])
            return false;
        int64_t begin = random_between(&m->random, 0, view->shape[d] - like->shape[d]);
        *view = cleave_range(*view, d, begin, begin + like->shape[d]);
    }
    return true;
}

cleave_buffer model_buffer(model *m, cleave_view view) {
    cleave_buffer buffer = {.dtype = view.dtype,
                            .count = cleave_count(view),
                            .item_size = cleave_dtype_size(view.dtype),
                            .ndim = view.ndim};
    for (int i = 0; i < MODEL_ARRAYS && buffer.count > 0; i++)
        if (m->arrays[i].whole.array == view.array)
            buffer.data = m->arrays[i].expected + view.offset;
    memcpy(buffer.shape, view.shape, sizeof buffer.shape);
    memcpy(buffer.strides, view.strides, sizeof buffer.strides);
    return buffer;
}

char *model_load(model *m, cleave_view view) {
    cleave_buffer b = model_buffer(m, view);
    char *values = malloc((size_t)(b.count * b.item_size) + 1);
    for (int64_t i = 0; i < b.count; i++)
        memcpy(values + i * b.item_size, cleave_element(&b, i), (size_t)b.item_size);
    return values;
}

void model_store(model *m, cleave_view view, const char *values) {
    cleave_buffer b = model_buffer(m, view);
    for (int64_t i = 0; i < b.count; i++)
        memcpy(cleave_element(&b, i), values + i * b.item_size, (size_t)b.item_size);
}

void model_write_random(model *m, cleave_view view) {
    size_t size = (size_t)(cleave_count(view) * cleave_dtype_size(view.dtype));
    char *values = malloc(size + 1);
    random_fill(&m->random, values, size);
    OK(cleave_write(view, values, size));
    model_store(m, view, values);
    free(values);
}

void model_check(model *m, cleave_view view) {
    char *expected = model_load(m, view);
    check_bytes(view, expected, (size_t)(cleave_count(view) * cleave_dtype_size(view.dtype)),
                __FILE__, __LINE__);
    free(expected);
}

void model_add(void *total, const void *term, int64_t size) {
    uint8_t *bytes = total;
    for (int at = 0, carry = 0; at < size; at++, carry >>= 8) {
        carry += bytes[at] + ((const uint8_t *)term)[at];
        bytes[at] = (uint8_t)carry;
    }
}
