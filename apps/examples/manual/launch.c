/* The excerpts of docs/launch.md. */
#include "manual.h"

/* The mean of each fine cell 2i and its two neighbours, with the weights 1, 2, 1. */
static cleave_status coarsen_cpu(const cleave_call *call) {
    const cleave_buffer coarse = call->args[0], fine = call->args[1];
    for (int64_t i = call->begin[0]; i < call->end[0]; i++) {
        int64_t at = 2 * i - call->windows[1].begin[0];
        double sides = CLEAVE_AT(double, fine, at - 1) + CLEAVE_AT(double, fine, at + 1);
        CLEAVE_AT(double, coarse, i - call->begin[0]) = sides / 4 + CLEAVE_AT(double, fine, at) / 2;
    }
    return CLEAVE_OK;
}

static const cleave_kernel coarsen = CLEAVE_KERNEL(.name = "coarsen", .cpu = coarsen_cpu);

cleave_status launch_page(cleave_runtime *rt) {
    cleave_view fine = CLEAVE_NEW(rt, CLEAVE_FLOAT64, CLEAVE_SHAPE(8), .padding = 1);
    cleave_view coarse = CLEAVE_NEW(rt, CLEAVE_FLOAT64, CLEAVE_SHAPE(4));
    const double values[] = {0, 1, 2, 3, 4, 5, 6, 7};
    CLEAVE_TRY(cleave_write(fine, values, sizeof values));

    cleave_cut cut = CLEAVE_CUT(.finer = 2, .before = {1}, .boundary = CLEAVE_PERIODIC);
    cleave_task task =
        CLEAVE_TASK(.kernel = &coarsen,
                    CLEAVE_ARGS(cleave_out(coarse), cleave_cut_as(cleave_in(fine), &cut)));
    CLEAVE_TRY(cleave_launch(rt, &task, NULL));
    return show("coarsened", coarse);
}
