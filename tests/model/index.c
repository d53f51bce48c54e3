/* Gather, scatter and masks. */
#include "tests/model/model.h"
#include "tests/support/kernels.h"

#include <stdlib.h>
#include <string.h>

#define MOST_INDICES 70

typedef struct indexing {
    cleave_view data, index;
    int axis;
    int64_t count, rows[MOST_INDICES];
} indexing;

static cleave_view upload(model *m, const cleave_dtype *dtype, int ndim, const int64_t *shape,
                          const void *values) {
    cleave_array_spec spec = CLEAVE_ARRAY(.dtype = dtype, .ndim = ndim);
    cleave_share shares[MODEL_MOST_SHARES];
    memcpy(spec.shape, shape, (size_t)ndim * sizeof *shape);
    spec.layout = model_layout(m, ndim, shape, shares);
    cleave_view array;
    OK(cleave_array_create(m->runtime, &spec, &array));
    OK(cleave_write(array, values, (size_t)(cleave_count(array) * cleave_dtype_size(dtype))));
    return array;
}

static void choose_mask(model *m, indexing *x, int64_t length) {
    uint8_t mask[MOST_INDICES];
    for (int64_t i = 0; i < length; i++)
        if ((mask[i] = random_one_in(&m->random, 2)))
            x->rows[x->count++] = i;
    x->index = upload(m, CLEAVE_BOOL, 1, &length, mask);
}

static void choose_integers(model *m, indexing *x, int64_t length) {
    int32_t narrow[MOST_INDICES];
    int64_t wide[MOST_INDICES];
    x->count = length > 0 ? random_between(&m->random, 0, MOST_INDICES) : 0;
    for (int64_t i = 0; i < x->count; i++) {
        wide[i] = narrow[i] = (int32_t)random_between(&m->random, -length, length - 1);
        x->rows[i] = (wide[i] + length) % length;
    }
    x->index = random_one_in(&m->random, 2) ? upload(m, CLEAVE_INT32, 1, &x->count, narrow)
                                            : upload(m, CLEAVE_INT64, 1, &x->count, wide);
}

static bool choose_indexing(model *m, indexing *x) {
    *x = (indexing){.data = model_view(m)};
    if (x->data.ndim == 0 || cleave_count(x->data) > 300)
        return false;
    x->axis = (int)random_between(&m->random, 0, x->data.ndim - 1);
    int64_t length = x->data.shape[x->axis];
    if (length <= MOST_INDICES && random_one_in(&m->random, 5))
        choose_mask(m, x, length);
    else
        choose_integers(m, x, length);
    return true;
}

/* A serial buffer with the shape of data[index], for the caller to free. */
static cleave_buffer selected_buffer(model *m, const indexing *x) {
    cleave_buffer b = model_buffer(m, x->data);
    b.shape[x->axis] = x->count;
    b.count = 1;
    for (int d = 0; d < b.ndim; d++)
        b.count *= b.shape[d];
    b.contiguous = true;
    b.data = malloc((size_t)(b.count * b.item_size) + 1);
    random_fill(&m->random, b.data, (size_t)(b.count * b.item_size));
    return b;
}

/* The element of the data that element `position` of data[index] stands for. */
static uint8_t *selected_element(model *m, const indexing *x, int64_t position) {
    cleave_buffer data = model_buffer(m, x->data);
    uint8_t *address = data.data;
    for (int d = data.ndim - 1; d >= 0; d--) {
        int64_t length = d == x->axis ? x->count : data.shape[d], at = position % length;
        address += (d == x->axis ? x->rows[at] : at) * data.strides[d];
        position /= length;
    }
    return address;
}

static void serial_gather(model *m, const indexing *x, const cleave_buffer *to) {
    for (int64_t i = 0; i < to->count; i++)
        memcpy(cleave_element(to, i), selected_element(m, x, i), (size_t)to->item_size);
}

static void serial_scatter(model *m, const indexing *x, const cleave_buffer *from, bool adds) {
    for (int64_t i = 0; i < from->count; i++) {
        if (adds)
            model_add(selected_element(m, x, i), cleave_element(from, i), from->item_size);
        else
            memcpy(selected_element(m, x, i), cleave_element(from, i), (size_t)from->item_size);
    }
}

/* Twice, with a write to the data in between, so that the second uses the kept plan. */
MODEL_STEP(gather, 5) {
    indexing x;
    if (!choose_indexing(m, &x))
        return;
    cleave_buffer expected = selected_buffer(m, &x);
    cleave_view out = {0};
    for (int round = 0; round < 2; round++) {
        if (!model_accepted(m, cleave_gather(&out, x.data, x.index, x.axis, MODEL_OPTIONS(m))))
            break;
        serial_gather(m, &x, &expected);
        cleave_view overwritten = model_subview(m, x.data);
        char *zeros = calloc((size_t)(cleave_count(overwritten) * expected.item_size) + 1, 1);
        OK(cleave_fill(overwritten, NULL, 0, NULL));
        model_store(m, overwritten, zeros);
        free(zeros);
        check_bytes(out, expected.data, (size_t)(expected.count * expected.item_size), __FILE__,
                    __LINE__);
    }
    free(expected.data);
    OK(cleave_array_destroy(out));
    OK(cleave_array_destroy(x.index));
}

MODEL_STEP(scatter, 5) {
    indexing x;
    if (!choose_indexing(m, &x))
        return;
    cleave_buffer values = selected_buffer(m, &x);
    cleave_view uploaded = upload(m, values.dtype, values.ndim, values.shape, values.data);
    bool adds =
        cleave_dtype_kind(values.dtype) != CLEAVE_KIND_RECORD && random_one_in(&m->random, 2);
    cleave_status status =
        adds ? cleave_scatter_add(x.data, x.index, uploaded, x.axis, MODEL_OPTIONS(m))
             : cleave_scatter(x.data, x.index, uploaded, x.axis, MODEL_OPTIONS(m));
    if (model_accepted(m, status))
        serial_scatter(m, &x, &values, adds);
    free(values.data);
    OK(cleave_array_destroy(uploaded));
    OK(cleave_array_destroy(x.index));
}

MODEL_STEP(task_on_an_index_view, 3) {
    indexing x;
    if (!choose_indexing(m, &x))
        return;
    mix_params params = {random_bits(&m->random), MIX_UPDATE};
    cleave_task description =
        CLEAVE_TASK(.kernel = &mix_kernel, .stream = model_stream(m), CLEAVE_PARAMS(params),
                    CLEAVE_ARGS(cleave_indexed(cleave_inout(x.data), &x.index, x.axis)));
    if (model_accepted(m, cleave_submit(m->runtime, &description, NULL))) {
        mix_buffers b = {.out = selected_buffer(m, &x)};
        serial_gather(m, &x, &b.out);
        for (int64_t i = 0; i < b.out.count; i++)
            mix_element(&b, params, i);
        serial_scatter(m, &x, &b.out, false);
        free(b.out.data);
    }
    OK(cleave_array_destroy(x.index));
}

/* A bad index lies among good ones, which must not be acted on either. */
MODEL_STEP(bad_index_and_recovery, 4) {
    indexing x = {.data = model_view(m)};
    if (x.data.ndim == 0 || cleave_count(x.data) == 0 || cleave_count(x.data) > 300)
        return;
    x.axis = (int)random_between(&m->random, 0, x.data.ndim - 1);
    int64_t length = x.data.shape[x.axis], kind = random_between(&m->random, 0, 3);
    bool permutes = kind == 0 && length <= MOST_INDICES;
    x.count = permutes ? length : random_between(&m->random, 1, MOST_INDICES);
    for (int64_t i = 0; i < x.count; i++)
        x.rows[i] = random_between(&m->random, -length, length - 1);
    x.rows[random_between(&m->random, 0, x.count - 1)] =
        random_one_in(&m->random, 2) ? length : -length - 1;
    x.index = upload(m, CLEAVE_INT64, 1, &x.count, x.rows);
    cleave_buffer values = selected_buffer(m, &x);
    cleave_view uploaded = upload(m, values.dtype, values.ndim, values.shape, values.data);
    free(values.data);
    cleave_future *failed;
    const cleave_options *options = &CLEAVE_OPTIONS(.done = &failed);
    mix_params params = {1, MIX_UPDATE};
    cleave_task on_index_view =
        CLEAVE_TASK(.kernel = &mix_kernel, CLEAVE_PARAMS(params),
                    CLEAVE_ARGS(cleave_indexed(cleave_inout(x.data), &x.index, x.axis)));
    bool adds = kind == 1 && cleave_dtype_kind(values.dtype) != CLEAVE_KIND_RECORD;
    cleave_status status;
    if (permutes)
        status = cleave_permute(x.data, x.index, x.axis, options);
    else if (adds)
        status = cleave_scatter_add(x.data, x.index, uploaded, x.axis, options);
    else if (kind == 2)
        status = cleave_submit(m->runtime, &on_index_view, &failed);
    else
        status = cleave_scatter(x.data, x.index, uploaded, x.axis, options);
    if (model_accepted(m, status)) {
        model_recover(m, x.data, failed, CLEAVE_ERR_INDEX, "is out of range");
    } else { /* What was submitted before the refusal may have met the bad index. */
        OK(cleave_clear_failure(x.data, NULL));
        status = cleave_wait(m->runtime);
        assert_true(status == CLEAVE_OK || status == CLEAVE_ERR_INDEX);
    }
    OK(cleave_array_destroy(uploaded));
    OK(cleave_array_destroy(x.index));
}
