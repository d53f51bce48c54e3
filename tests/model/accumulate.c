/* Tasks that reduce into a view. */
#include "ops/base/operation.h"
#include "tests/model/model.h"
#include "tests/support/kernels.h"

#include <stdlib.h>

/* The model's numbers are all integers, whose sums are the same in any order. */
MODEL_STEP(launch_that_accumulates, 3) {
    cleave_view total = model_view(m), in = model_view(m);
    if (cleave_dtype_kind(total.dtype) == CLEAVE_KIND_RECORD || views_overlap(&total, &in) ||
        model_skips(m, true))
        return;
    mix_params params = {random_bits(&m->random), MIX_REPLACE};
    cleave_arg arg = random_one_in(&m->random, 2) ? cleave_accumulate(total, CLEAVE_SUM)
                                                  : cleave_accumulate_any_order(total, CLEAVE_SUM);
    OK(cleave_launch(m->runtime,
                     &CLEAVE_TASK(.kernel = &mix_kernel, CLEAVE_PARAMS(params),
                                  .stream = model_stream(m), CLEAVE_ARGS(arg, cleave_in(in))),
                     NULL));

    cleave_buffer sum = model_buffer(m, total);
    mix_buffers b = {.out = sum, .input_count = 1};
    b.out.contiguous = true;
    b.out.data = calloc((size_t)sum.count + 1, (size_t)sum.item_size);
    for (cleave_part part = {0}; cleave_next_part(in, &part);) {
        b.inputs[0] = model_buffer(m, part.view);
        for (int64_t i = 0; i < sum.count; i++) {
            mix_element(&b, params, i);
            model_add(cleave_element(&sum, i), cleave_element(&b.out, i), sum.item_size);
        }
    }
    free(b.out.data);
}
