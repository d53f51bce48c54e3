/* Checks a producer's structs and lists the columns in them, without touching a buffer. */
#ifndef CLEAVE_INTEROP_ARROW_SURVEY_H
#define CLEAVE_INTEROP_ARROW_SURVEY_H

#include "core/vector.h"

#include <cleave/arrow_abi.h>
#include <cleave/dtype.h>

/* Items [first, first + count) of a buffer of values or bits. */
typedef struct arrow_run {
    const void *buffer;
    int64_t first, count;
} arrow_run;

typedef struct arrow_leaf {
    char *name; /* NULL outside any struct */
    const cleave_dtype *dtype;
    int ndim;
    int64_t shape[CLEAVE_MAX_DIMS];
    arrow_run values;
    /* Its own validity, and that of the lists and structs around it, where they may have nulls. */
    int bitmap_count;
    arrow_run bitmaps[CLEAVE_MAX_NESTING + 1];
} arrow_leaf;

typedef VECTOR(arrow_leaf) arrow_leaves;

/* Freeing is due even after a failure. */
cleave_status arrow_survey(const struct ArrowSchema *schema, const struct ArrowArray *array,
                           arrow_leaves *leaves);
void arrow_leaves_free(arrow_leaves *leaves);

#endif
