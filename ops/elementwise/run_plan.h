/* Which loop the CPU uses for a formula, and in which type. */
#ifndef CLEAVE_OPS_ELEMENTWISE_RUN_PLAN_H
#define CLEAVE_OPS_ELEMENTWISE_RUN_PLAN_H

#include "ops/elementwise/runs.h"

/* The loop's type is the narrowest that gives the same results as the formula's wide type. */
typedef struct run_plan {
    run_function each, by_constant; /* both NULL for a cast */
    unsigned outcomes;
    number_type takes[FORMULA_OPERANDS], makes;
    any_element scalars[FORMULA_OPERANDS]; /* in the types that it takes */
} run_plan;

run_plan run_plan_of(const formula *f);

#endif
