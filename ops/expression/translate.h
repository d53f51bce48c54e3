/* Gives a parsed expression its meaning, as a program. */
#ifndef CLEAVE_OPS_EXPRESSION_TRANSLATE_H
#define CLEAVE_OPS_EXPRESSION_TRANSLATE_H

#include "ops/elementwise/program_builder.h"
#include "ops/expression/syntax.h"

#include <cleave/expression.h>

/* Builds all but a final reduction, in a builder that it begins. */
cleave_status translate(const syntax *parsed, const cleave_variable *variables, int count,
                        program_builder *b, program_value *result);

#endif
