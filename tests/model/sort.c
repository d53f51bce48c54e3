/* The model's step for sorting. */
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
