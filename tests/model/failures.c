/* Failures, and the work that is skipped after them. None of it may change a value. */
#include "tests/model/model.h"
#include "tests/support/kernels.h"

static cleave_view first_element(cleave_view view) {
    while (view.ndim > 0)
        view = cleave_at(view, 0, 0);
    return view;
}

static cleave_view number_view(cleave_view view) {
    return cleave_dtype_kind(view.dtype) == CLEAVE_KIND_RECORD ? cleave_field(view, "b") : view;
}

/* Every task of it reads a poisoned element, or comes after the failure. */
static cleave_status submit_skipped(model *m, cleave_view poisoned, cleave_future *failed) {
    cleave_view to = number_view(model_view(m)), element = first_element(number_view(poisoned));
    const cleave_options *after = &CLEAVE_OPTIONS(CLEAVE_AFTER(failed));
    mix_params params = {1, MIX_UPDATE};
    switch (random_between(&m->random, 0, 5)) {
    case 0:
        return cleave_cast(&to, element, NULL, NULL);
    case 1:
        return cleave_assign(to, cleave_int(1), after);
    case 2:
        return cleave_random(to, 1, after);
    case 3:
        return to.ndim == 1 ? cleave_sort(&to, to, after) : cleave_invert(&to, to, after);
    case 4:
        return cleave_reduce(&to, cleave_new_axis(to, 0), CLEAVE_MAX, 0, after);
    default:
        return cleave_submit(m->runtime,
                             &CLEAVE_TASK(.kernel = &mix_kernel, .device_range = model_devices(m),
                                          CLEAVE_PARAMS(params), CLEAVE_AFTER(failed),
                                          CLEAVE_ARGS(cleave_inout(to))),
                             NULL);
    }
}

void model_recover(model *m, cleave_view poisoned, cleave_future *failed, cleave_status status,
                   const char *cause) {
    m->tally->failures++;
    for (int64_t followers = random_between(&m->random, 0, 3); followers > 0; followers--)
        (void)model_accepted(m, submit_skipped(m, poisoned, failed));
    const cleave_buffer *values;
    if (random_one_in(&m->random, 2))
        FAILS(cleave_acquire(poisoned, CLEAVE_IN, &values), status, cause);
    if (random_one_in(&m->random, 2))
        FAILS(cleave_future_wait(failed), status, cause);
    for (int i = 0; i < MODEL_ARRAYS; i++)
        OK(cleave_clear_failure(m->arrays[i].whole, NULL));
    FAILS(cleave_wait(m->runtime), status, cause);
    for (int i = 0; i < MODEL_STREAMS; i++) { /* one that the work was on reports it too */
        cleave_status reported = cleave_stream_wait(m->streams[i]);
        if (reported != CLEAVE_OK)
            FAILS(reported, status, cause);
    }
    cleave_future_release(failed);
}

MODEL_STEP(failing_kernel_and_recovery, 3) {
    cleave_view view = model_view(m);
    cleave_future *failed;
    if (cleave_count(view) == 0)
        return;
    cleave_task description =
        CLEAVE_TASK(.kernel = &failing_kernel, .device_range = model_devices(m),
                    CLEAVE_PARAMS("injected"), CLEAVE_ARGS(cleave_inout(view)));
    if (model_accepted(m, cleave_submit(m->runtime, &description, &failed)))
        model_recover(m, view, failed, CLEAVE_ERR_TASK, "injected");
}
