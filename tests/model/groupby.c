/* Grouped reductions of a random view, by fresh keys in a layout of their own. */
#include "ops/base/number.h"
#include "tests/model/model.h"

#include <cleave/groupby.h>

#include <stdlib.h>

#define MOST_KEYS 7
#define WIDEST_STEP 300

MODEL_STEP(groupby, 3) {
    static const cleave_reduction reductions[] = {CLEAVE_SUM, CLEAVE_MIN, CLEAVE_MAX};
    cleave_view values = model_view(m), keys, out = {0};
    if (cleave_dtype_kind(values.dtype) == CLEAVE_KIND_RECORD)
        values = cleave_field(values, "b");
    cleave_reduction op = reductions[random_between(&m->random, 0, COUNT_OF(reductions) - 1)];
    /* Keys that lie far apart make enough groups to travel as lists. */
    int64_t distinct = random_between(&m->random, 1, MOST_KEYS);
    int64_t step = random_one_in(&m->random, 2) ? 1 : WIDEST_STEP, groups = distinct * step;
    int64_t expected[MOST_KEYS * WIDEST_STEP] = {0};
    bool seen[MOST_KEYS * WIDEST_STEP] = {false};

    cleave_buffer source = model_buffer(m, values);
    number_type type = number_type_of(values.dtype);
    uint16_t *numbers = malloc((size_t)source.count * sizeof *numbers + 1);
    for (int64_t i = 0; i < source.count; i++) {
        any_element aligned;
        memcpy(&aligned, cleave_element(&source, i), (size_t)source.item_size);
        int64_t value = number_load(type, &aligned).i;
        uint16_t key = numbers[i] = (uint16_t)(random_between(&m->random, 0, distinct - 1) * step);
        expected[key] = !seen[key]         ? value
                        : op == CLEAVE_SUM ? (int64_t)((uint64_t)expected[key] + (uint64_t)value)
                        : op == CLEAVE_MIN ? min64(expected[key], value)
                                           : max64(expected[key], value);
        seen[key] = true;
    }
    cleave_share shares[MODEL_MOST_SHARES];
    cleave_array_spec spec =
        CLEAVE_ARRAY(.dtype = CLEAVE_UINT16, .ndim = values.ndim,
                     .layout = model_layout(m, values.ndim, values.shape, shares));
    memcpy(spec.shape, values.shape, sizeof spec.shape);
    OK(cleave_array_create(m->runtime, &spec, &keys));
    OK(cleave_write(keys, numbers, (size_t)source.count * sizeof *numbers));
    free(numbers);

    OK(cleave_groupby(&out, values, op, &CLEAVE_GROUPING(.keys = keys, .groups = groups),
                      MODEL_OPTIONS(m)));
    OK(cleave_array_destroy(keys));
    const cleave_buffer *results;
    OK(cleave_acquire(out, CLEAVE_IN, &results));
    for (int64_t key = 0; key < groups; key++)
        assert_int_equal(number_load(number_type_of(out.dtype), cleave_element(results, key)).i,
                         expected[key]);
    cleave_release(results);
    OK(cleave_array_destroy(out));
}
