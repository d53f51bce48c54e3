/* pow, which lies above the reductions because it checks its exponents. */
#include "ops/expression/submit.h"

#include <cleave/elementwise.h>

#include <stdlib.h>

cleave_status cleave_pow(cleave_view *out, cleave_view a, cleave_view b,
                         const cleave_options *options) {
    static const cleave_kernel kernel = FORMULA_KERNEL(pow);
    evaluation *e = evaluation_create(&kernel, NULL);
    if (!e)
        return out_of_memory();
    cleave_status status =
        program_of_function(&e->builder, FUNCTION(pow), (cleave_view[]){a, b}, &e->value);
    if (status == CLEAVE_OK)
        status = evaluation_submit(e, out, options);
    free(e);
    return status;
}
