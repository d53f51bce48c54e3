/* Makes the arrays of one imported column. */
#ifndef CLEAVE_INTEROP_ARROW_COLUMN_H
#define CLEAVE_INTEROP_ARROW_COLUMN_H

#include "interop/arrow/survey.h"
#include "interop/base/foreign.h"

#include <cleave/arrow.h>

/* Sets the values and the mask. Even after a failure they may name arrays to destroy. */
cleave_status import_column(foreign *f, const arrow_leaf *leaf, cleave_column *column);

#endif
