/* A kernel's `streamed` arguments, at a size that goes past the caches. */
#include "tests/support/harness.h"

#include <cleave/kernel.h>

/* Its array goes through a tile, while that of narrow elements beside it is too small to. */
typedef struct wide {
    int64_t words[7];
} wide;

CLEAVE_DEFINE_KERNEL(label, (i, j, k), streamed(wide, w), streamed(int16_t, n), in(int16_t, from)) {
    const int64_t position = (i * CLEAVE_LENGTH(w, 1) + j) * CLEAVE_LENGTH(w, 2) + k;
    CLEAVE_REF(n, i, j, k) = (int16_t)(CLEAVE_REF(from, i, j, k) + position % 1000);
    CLEAVE_REF(w, i, j, k) = (wide){{position, [6] = CLEAVE_REF(n, i, j, k)}};
}

CLEAVE_DEFINE_KERNEL(stray, (i), streamed(int64_t, v), value(int64_t, at)) {
    CLEAVE_REF(v, i == at ? 0 : i) = i;
}

CLEAVE_DEFINE_KERNEL(add_previous, (i), inout(int64_t, v), in(int64_t, u, .before = {1})) {
    CLEAVE_REF(v, i) += i > 0 ? CLEAVE_REF(u, i - 1) : -1;
}

static void a_large_stencil_runs_each_point_once(void **state) {
    enum {
        COUNT = (1 << 19) + 77
    };
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.devices = "host"));
    cleave_view v = make_counting(rt, COUNT, 1);
    OK(add_previous(v, make_counting(rt, COUNT, 1), NULL));
    const cleave_buffer *sums;
    OK(cleave_acquire(v, CLEAVE_IN, &sums));
    int64_t wrong = 0;
    for (int64_t i = 0; i < COUNT; i++)
        wrong += CLEAVE_AT(int64_t, *sums, i) != 2 * i - 1;
    cleave_release(sums);
    assert_int_equal(wrong, 0);
}

static void every_element_gets_to_its_place_and_no_other_changes(void **state) {
    enum {
        PLANES = 3,
        ROWS = 170,
        COLUMNS = 601
    };
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.devices = "host"));
    const cleave_dtype *dtype;
    OK(cleave_dtype_parse("V56", &dtype));
    cleave_view w = CLEAVE_NEW(rt, dtype, CLEAVE_SHAPE(PLANES, ROWS, COLUMNS));
    cleave_view framed = CLEAVE_NEW(rt, CLEAVE_INT16, CLEAVE_SHAPE(PLANES, ROWS, COLUMNS + 2));
    cleave_view from = cleave_new_like(w, CLEAVE_INT16);
    cleave_dtype_release(dtype);
    OK(CLEAVE_FILL(framed, -1, NULL));
    OK(CLEAVE_FILL(from, 5, NULL));
    OK(label(w, cleave_index(framed, ":, :, 1:-1"), from, NULL));

    const cleave_buffer *wides, *narrows;
    OK(cleave_acquire(w, CLEAVE_IN, &wides));
    OK(cleave_acquire(framed, CLEAVE_IN, &narrows));
    int64_t wrong = 0;
    for (int64_t row = 0; row < (int64_t)PLANES * ROWS; row++) {
        const int16_t *n = (const int16_t *)narrows->data + row * (COLUMNS + 2) + 1;
        wrong += n[-1] != -1 || n[COLUMNS] != -1;
        for (int64_t k = 0, position = row * COLUMNS; k < COLUMNS; k++, position++) {
            const int64_t *words = ((const wide *)wides->data)[position].words;
            wrong += n[k] != 5 + position % 1000 || words[0] != position || words[6] != n[k];
        }
    }
    cleave_release(wides);
    cleave_release(narrows);
    assert_int_equal(wrong, 0);
}

static void touching_another_element_is_named(void **state) {
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.devices = "host"));
    OK(stray(make_counting(rt, 5, 1), 4, NULL));
    FAILS(cleave_wait(rt), CLEAVE_ERR_INDEX, "argument 'v': it is streamed, so point (4,)");

    rt = restart_with(state, &CLEAVE_CONFIG(.devices = "host", .check = true));
    cleave_view v = make_vector(rt, CLEAVE_INT64, 5, 2, NULL);
    OK(stray(v, -1, NULL));
    HOLDS(v, int64_t, 0, 1, 2, 3, 4);
    OK(stray(v, 1, NULL));
    FAILS(cleave_wait(rt), CLEAVE_ERR_INDEX, "point (1,) may not touch element (0,)");
}

SUITE_MAIN(SUITE_TEST(a_large_stencil_runs_each_point_once),
           SUITE_TEST(every_element_gets_to_its_place_and_no_other_changes),
           SUITE_TEST(touching_another_element_is_named))
