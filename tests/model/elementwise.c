/* Arithmetic and generated values. The model's arrays hold uint8, int32 and int64. */
#include "ops/create/random.h"
#include "tests/model/model.h"

#include <cleave/create.h>
#include <cleave/elementwise.h>
#include <cleave/expression.h>

#include <stdlib.h>

static cleave_view integer_view(model *m) {
    cleave_view view = model_view(m);
    return cleave_dtype_kind(view.dtype) == CLEAVE_KIND_RECORD ? cleave_field(view, "b") : view;
}

static int64_t *load_integers(model *m, cleave_view view) {
    cleave_buffer b = model_buffer(m, view);
    int64_t *values = calloc((size_t)b.count + 1, sizeof *values);
    for (int64_t i = 0; i < b.count; i++) {
        memcpy(&values[i], cleave_element(&b, i), (size_t)b.item_size);
        values[i] = b.item_size == 4 ? (int32_t)values[i] : values[i];
    }
    return values;
}

/* Keeps the low bytes of each, and frees them. */
static void store_integers(model *m, cleave_view view, int64_t *values) {
    cleave_buffer b = model_buffer(m, view);
    for (int64_t i = 0; i < b.count; i++)
        memcpy(cleave_element(&b, i), &values[i], (size_t)b.item_size);
    free(values);
}

/* A view that broadcasts to `out`; sometimes, or for want of another, that itself. */
static cleave_view operand_for(model *m, cleave_view out) {
    for (int tries = 0; tries < 6; tries++) {
        cleave_view in = integer_view(m), shape = out;
        while (shape.ndim > in.ndim && shape.shape[0] > 0)
            shape = cleave_at(shape, 0, 0);
        if (shape.ndim > 0 && random_one_in(&m->random, 4))
            shape.shape[shape.ndim - 1] = 1;
        if (model_fit(m, &in, &shape))
            return in;
    }
    return out;
}

MODEL_STEP(arithmetic, 10) {
    cleave_view out = integer_view(m), a = operand_for(m, out), b = operand_for(m, out);
    int64_t size = max64(cleave_dtype_size(a.dtype), cleave_dtype_size(b.dtype));
    int64_t kind = random_between(&m->random, 0, 4);
    if (cleave_dtype_size(out.dtype) == 1 && size > 1) /* no unsigned type receives a signed one */
        kind = 3 + kind % 2;
    const cleave_options *options = MODEL_OPTIONS(m);
    OK(kind == 0   ? cleave_subtract(&out, a, b, options)
       : kind == 1 ? cleave_maximum(&out, a, b, options)
       : kind == 2 ? cleave_where(&out, a, b, cleave_int(9), options)
       : kind == 3 ? cleave_less(&out, a, b, options)
                   : cleave_cast(&out, a, NULL, options));
    int64_t *x = load_integers(m, cleave_broadcast(a, out.ndim, out.shape));
    int64_t *y = load_integers(m, cleave_broadcast(b, out.ndim, out.shape));
    for (int64_t i = 0, count = cleave_count(out); i < count; i++) {
        int64_t difference = (int64_t)((uint64_t)x[i] - (uint64_t)y[i]);
        difference = size == 1 ? (uint8_t)difference : size == 4 ? (int32_t)difference : difference;
        x[i] = (int64_t[]){difference, max64(x[i], y[i]), x[i] ? y[i] : 9, x[i] < y[i], x[i]}[kind];
    }
    store_integers(m, out, x);
    free(y);
}

MODEL_STEP(clip_shift_and_test, 2) {
    cleave_view out = integer_view(m), a = operand_for(m, out), b = operand_for(m, out);
    int64_t size = max64(cleave_dtype_size(a.dtype), cleave_dtype_size(b.dtype));
    int64_t kind =
        cleave_dtype_size(out.dtype) == 1 && size > 1 ? 0 : random_between(&m->random, 0, 2);
    const cleave_options *options = MODEL_OPTIONS(m);
    OK(kind == 0   ? cleave_logical_xor(&out, a, b, options)
       : kind == 1 ? cleave_clip(&out, a, cleave_int(5), b, options)
                   : cleave_bitwise_right_shift(&out, a, b, options));
    int64_t *x = load_integers(m, cleave_broadcast(a, out.ndim, out.shape));
    int64_t *y = load_integers(m, cleave_broadcast(b, out.ndim, out.shape));
    for (int64_t i = 0, count = cleave_count(out); i < count; i++) {
        int64_t shifted = x[i] >> ((uint64_t)y[i] < 63 ? y[i] : 63);
        x[i] = (int64_t[]){!x[i] != !y[i], min64(max64(x[i], 5), y[i]), shifted}[kind];
    }
    store_integers(m, out, x);
    free(y);
}

/* Five views are more than any single function has. */
MODEL_STEP(fused_expression, 2) {
    static const char *const names[] = {"a", "b", "c", "d", "e"};
    cleave_view out = integer_view(m), total = {0};
    cleave_variable variables[COUNT_OF(names)];
    int64_t *in[COUNT_OF(names)], sum = 0;
    for (int k = 0; k < COUNT_OF(names); k++) {
        variables[k] = (cleave_variable){names[k], k == 0 ? out : operand_for(m, out)};
        in[k] = load_integers(m, cleave_broadcast(variables[k].view, out.ndim, out.shape));
    }
    for (int64_t i = 0, count = cleave_count(out); i < count; i++) {
        const uint64_t chosen = in[1][i] < in[2][i] ? (uint64_t)in[3][i] * 3 : (uint64_t)in[4][i];
        sum += in[0][i] = (uint8_t)(chosen ^ (uint64_t)in[0][i]);
    }
    const bool reduces = random_one_in(&m->random, 3);
    OK(cleave_eval(reduces ? &total : &out,
                   reduces ? "sum(uint8(where(b < c, d * 3, e) ^ a))"
                           : "uint8(where(b < c, d * 3, e) ^ a)",
                   variables, COUNT_OF(names), MODEL_OPTIONS(m)));
    if (reduces) {
        HOLDS(total, int64_t, sum);
        OK(cleave_array_destroy(total));
    } else {
        store_integers(m, out, in[0]);
    }
    for (int k = !reduces; k < COUNT_OF(names); k++)
        free(in[k]);
}

MODEL_STEP(generate_by_position, 3) {
    cleave_view out = integer_view(m);
    int64_t step = random_between(&m->random, -5, 5), *values = load_integers(m, out);
    uint64_t seed = random_bits(&m->random);
    bool counts = random_one_in(&m->random, 2);
    const cleave_options *options = MODEL_OPTIONS(m);
    OK(counts ? cleave_iota(out, cleave_int(7), cleave_int(step), options)
              : cleave_random(out, seed, options));
    for (int64_t i = 0, count = cleave_count(out); i < count; i++)
        values[i] = counts ? 7 + i * step : (int64_t)random_word(random_key_of(seed), i, 0);
    store_integers(m, out, values);
}

MODEL_STEP(draw_from_a_seed_array, 1) {
    cleave_view out = integer_view(m), seed = integer_view(m);
    if (cleave_count(seed) == 0)
        return;
    while (seed.ndim > 0)
        seed = cleave_at(seed, 0, -1);
    OK(cleave_random(out, 3, &CLEAVE_OPTIONS(.stream = model_stream(m), .seed_array = &seed)));
    int64_t *added = load_integers(m, seed), *values = load_integers(m, out);
    for (int64_t i = 0, count = cleave_count(out); i < count; i++)
        values[i] = (int64_t)random_word(random_key_of(3 + (uint64_t)*added), i, 0);
    store_integers(m, out, values);
    free(added);
}

MODEL_STEP(space_evenly, 1) {
    cleave_view out = integer_view(m);
    int64_t count = cleave_count(out), *values = load_integers(m, out);
    OK(cleave_linspace(out, cleave_int(5), cleave_float(5 + (double)count / 4),
                       &CLEAVE_OPTIONS(.stream = model_stream(m), .exclusive = true)));
    for (int64_t i = 0; i < count; i++)
        values[i] = 5 + i / 4;
    store_integers(m, out, values);
}
