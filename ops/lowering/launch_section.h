/* A launch as one section across ranks. */
#ifndef CLEAVE_OPS_LOWERING_LAUNCH_SECTION_H
#define CLEAVE_OPS_LOWERING_LAUNCH_SECTION_H

#include "ops/base/operation.h"
#include "ops/lowering/launch_plan.h"
#include "ranks/section.h"

/* Whether ranks can each submit their own parts and no others. That takes parts that follow their
 * homes, that write apart, and that surely fit the budgets, since all ranks must refuse the same
 * calls. Periodic halos must come from padding. */
bool launch_is_one_section(const operation *op, const cleave_task *t, const launch_plan *plan);

/* Begins that section. `uses` has room for the arguments, and lasts until it ends. */
cleave_status launch_begin_section(const operation *op, const submission *whole,
                                   const launch_plan *plan, section_use *uses, section *s);

#endif
