/* The excerpt of docs/dry-run.md. */
#include "manual.h"

cleave_status dry_run_page(cleave_runtime *rt) {
    cleave_view x = CLEAVE_NEW(rt, CLEAVE_FLOAT64, CLEAVE_SHAPE(4));
    CLEAVE_TRY(cleave_fill(x, NULL, 0, NULL));
    for (int step = 0; step < 3; step++) {
        CLEAVE_TRY(cleave_dry_run_begin_step(rt));
        CLEAVE_TRY(cleave_add(&x, x, cleave_float(1), NULL));
        CLEAVE_TRY(cleave_dry_run_end_step(rt));
    }
    if (cleave_is_dry_run(rt))
        return CLEAVE_OK; /* there are no values to show */
    return show("stepped", x);
}
