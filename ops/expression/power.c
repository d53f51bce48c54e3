/* pow, which lies above the reductions because it checks its exponents. */
#include "ops/expression/submit.h"

#include <cleave/elementwise.h>

cleave_status cleave_pow(cleave_view *out, cleave_view a, cleave_view b,
                         const cleave_options *options) {
    static const cleave_kernel kernel = FORMULA_KERNEL(pow);
    evaluation e;
    e.kernel = &kernel;
    e.text = NULL;
    CLEAVE_TRY(program_of_function(&e.builder, FUNCTION(pow), (cleave_view[]){a, b}, &e.value));
    return evaluation_submit(&e, out, options);
}
