/* Gather, scatter and masks, several indices, repeat and counting into bins. */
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

static int64_t integer_at(const void *element, int64_t size) {
    int64_t wide = 0;
    memcpy(&wide, element, (size_t)size);
    return size == sizeof(int32_t) ? (int32_t)wide : wide;
}

static void serial_fold(cleave_reduction op, void *to, const void *from, int64_t size) {
    if (op == CLEAVE_ASSIGN) {
        memcpy(to, from, (size_t)size);
        return;
    }
    int64_t a = integer_at(to, size), b = integer_at(from, size);
    const uint64_t results[] = {
        [CLEAVE_SUM] = (uint64_t)a + (uint64_t)b, [CLEAVE_PROD] = (uint64_t)a * (uint64_t)b,
        [CLEAVE_MIN] = (uint64_t)min64(a, b),     [CLEAVE_MAX] = (uint64_t)max64(a, b),
        [CLEAVE_AND] = (uint64_t)(a & b),         [CLEAVE_OR] = (uint64_t)(a | b),
        [CLEAVE_XOR] = (uint64_t)(a ^ b)};
    memcpy(to, &results[op], (size_t)size);
}

static bool holds_numbers(const cleave_view *view) {
    return cleave_dtype_kind(view->dtype) != CLEAVE_KIND_RECORD;
}

static cleave_reduction choose_operator(model *m, const cleave_view *data) {
    const cleave_reduction operators[] = {CLEAVE_SUM, CLEAVE_SUM, CLEAVE_PROD, CLEAVE_MIN,
                                          CLEAVE_MAX, CLEAVE_AND, CLEAVE_OR,   CLEAVE_XOR};
    if (!holds_numbers(data) || random_one_in(&m->random, 3))
        return CLEAVE_ASSIGN;
    return operators[random_between(&m->random, 0, COUNT_OF(operators) - 1)];
}

static void serial_scatter(model *m, const indexing *x, const cleave_buffer *from,
                           cleave_reduction op) {
    for (int64_t i = 0; i < from->count; i++)
        serial_fold(op, selected_element(m, x, i), cleave_element(from, i), from->item_size);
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
    cleave_reduction op = choose_operator(m, &x.data);
    if (model_accepted(
            m, cleave_scatter_reduce(x.data, x.index, uploaded, op, x.axis, MODEL_OPTIONS(m))))
        serial_scatter(m, &x, &values, op);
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
        serial_scatter(m, &x, &b.out, CLEAVE_ASSIGN);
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

#define MOST_PICKED 300

/* Single elements of a view, chosen by an index for each of its axes or by one along an axis. */
typedef struct picking {
    cleave_view data, indices[CLEAVE_MAX_DIMS];
    int index_count, axis;
    bool is_along_axis;
    int64_t count;
    char *elements[MOST_PICKED]; /* in the serial run */
} picking;

static void pick(model *m, picking *p) {
    cleave_buffer data = model_buffer(m, p->data);
    int64_t values[MOST_PICKED];
    p->count = p->is_along_axis ? data.count : random_between(&m->random, 0, MOST_INDICES);
    for (int64_t i = 0; i < p->count; i++)
        p->elements[i] = data.data;
    for (int64_t d = 0, inner = data.count; d < data.ndim; d++) {
        int64_t length = data.shape[d];
        bool is_indexed = !p->is_along_axis || d == p->axis;
        inner /= length;
        for (int64_t i = 0; i < p->count; i++) {
            values[i] = is_indexed ? random_between(&m->random, -length, length - 1) : i / inner;
            p->elements[i] += (values[i] + length) % length * data.strides[d];
        }
        if (is_indexed)
            p->indices[p->index_count++] =
                p->is_along_axis ? upload(m, CLEAVE_INT64, data.ndim, data.shape, values)
                                 : upload(m, CLEAVE_INT64, 1, &p->count, values);
    }
}

/* What was gathered goes back in the reverse order. */
MODEL_STEP(several_indices_or_along_an_axis, 2) {
    picking p = {.data = model_view(m), .is_along_axis = random_one_in(&m->random, 2)};
    if (p.data.ndim == 0 || cleave_count(p.data) == 0 || cleave_count(p.data) > MOST_PICKED)
        return;
    p.axis = (int)random_between(&m->random, 0, p.data.ndim - 1);
    pick(m, &p);
    int64_t size = cleave_dtype_size(p.data.dtype);
    char *taken = malloc((size_t)(p.count * size) + 1);
    for (int64_t i = 0; i < p.count; i++)
        memcpy(taken + i * size, p.elements[i], (size_t)size);
    cleave_view out = {0};
    const cleave_options *options = MODEL_OPTIONS(m);
    if (model_accepted(
            m, p.is_along_axis
                   ? cleave_take_along_axis(&out, p.data, p.indices[0], p.axis, options)
                   : cleave_gather_nd(&out, p.data, p.indices, p.index_count, 0, options))) {
        cleave_view back = out;
        for (int d = 0; d < out.ndim; d++)
            back = cleave_slice(back, d, CLEAVE_NONE, CLEAVE_NONE, -1);
        cleave_reduction op = choose_operator(m, &p.data);
        bool is_accepted = model_accepted(
            m, p.is_along_axis
                   ? cleave_put_along_axis(p.data, p.indices[0], back, op, p.axis, options)
                   : cleave_scatter_nd(p.data, p.indices, p.index_count, back, op, 0, options));
        for (int64_t i = 0; i < p.count && is_accepted; i++)
            serial_fold(op, p.elements[i], taken + (p.count - 1 - i) * size, size);
        check_bytes(out, taken, (size_t)(p.count * size), __FILE__, __LINE__);
    }
    free(taken);
    OK(cleave_array_destroy(out));
    for (int i = 0; i < p.index_count; i++)
        OK(cleave_array_destroy(p.indices[i]));
}

/* Into a new array, or into a view of the model's, which may overlap the input. */
MODEL_STEP(repeat, 2) {
    indexing x = {.data = model_view(m)};
    if (x.data.ndim == 0 || cleave_count(x.data) > 300)
        return;
    x.axis = (int)random_between(&m->random, 0, x.data.ndim - 1);
    int64_t length = x.data.shape[x.axis], times = random_between(&m->random, 0, 3);
    int32_t counts[MOST_INDICES];
    bool is_even = random_one_in(&m->random, 3);
    if (3 * length > MOST_INDICES)
        return;
    for (int64_t i = 0; i < length; i++) {
        counts[i] = (int32_t)(is_even ? times : random_between(&m->random, 0, 3));
        for (int copy = 0; copy < counts[i]; copy++)
            x.rows[x.count++] = i;
    }
    x.index = upload(m, CLEAVE_INT32, 1, &length, counts);
    cleave_buffer expected = selected_buffer(m, &x);
    serial_gather(m, &x, &expected);
    cleave_view out = model_view(m), like = x.data;
    like.shape[x.axis] = x.count;
    bool is_new = !cleave_dtype_equal(out.dtype, like.dtype) || !model_fit(m, &out, &like);
    out = is_new ? (cleave_view){0} : out;
    if (model_accepted(m, cleave_repeat(&out, x.data, is_even ? cleave_int(times) : x.index, x.axis,
                                        MODEL_OPTIONS(m)))) {
        if (!is_new)
            model_store(m, out, expected.data);
        check_bytes(out, expected.data, (size_t)(expected.count * expected.item_size), __FILE__,
                    __LINE__);
    }
    free(expected.data);
    OK(cleave_array_destroy(is_new ? out : (cleave_view){0}));
    OK(cleave_array_destroy(x.index));
}

/* Bytes are counted by value. Wider integers meet edges that they are exactly compared with. */
MODEL_STEP(count_into_bins, 1) {
    static const int64_t edges[] = {-((int64_t)1 << 62), -(1 << 30), 0, 100, 1 << 29, INT64_MAX};
    cleave_view in = model_view(m), out = {0};
    if (!holds_numbers(&in))
        return;
    cleave_buffer values = model_buffer(m, in);
    bool is_by_value = values.item_size == 1;
    int64_t expected[UINT8_MAX + 1] = {0}, bins = is_by_value ? 1 : COUNT_OF(edges) - 1;
    for (int64_t i = 0; i < values.count; i++) {
        int64_t value = integer_at(cleave_element(&values, i), values.item_size), bin = -1;
        while (bin + 2 < COUNT_OF(edges) && value >= edges[bin + 1])
            bin++;
        bin = is_by_value ? value : bin;
        bins = max64(bins, bin + 1);
        expected[max64(bin, 0)] += bin >= 0;
    }
    cleave_view given = upload(m, CLEAVE_INT64, 1, (int64_t[]){COUNT_OF(edges)}, edges);
    if (model_accepted(
            m, is_by_value ? cleave_bincount(&out, in, NULL, 1, MODEL_OPTIONS(m))
                           : cleave_histogram(&out, NULL, in, NULL, given, NULL, MODEL_OPTIONS(m))))
        check_bytes(out, expected, (size_t)bins * sizeof *expected, __FILE__, __LINE__);
    OK(cleave_array_destroy(out));
    OK(cleave_array_destroy(given));
}
