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

static inline const void *arrow_run_start(const arrow_run *run, int64_t item_size) {
    return run->buffer ? (const char *)run->buffer + run->first * item_size : NULL;
}

typedef VECTOR(struct arrow_leaf) arrow_leaves;

typedef struct arrow_leaf {
    char *name; /* NULL outside any struct */
    const cleave_dtype *dtype;
    int ndim;
    int64_t shape[CLEAVE_MAX_DIMS];
    arrow_run values;
    bool is_narrow_time; /* the values are stored as int32 */
    bool is_strings;     /* the values, of `dtype`, are offsets into `characters` */
    const void *characters;
    arrow_leaves *dictionary; /* if the values are codes, what they stand for */
    /* Its own validity, and that of the lists and structs around it, where they may have nulls. */
    int bitmap_count;
    arrow_run bitmaps[CLEAVE_MAX_NESTING + 1];
} arrow_leaf;

/* `wanted` is as in cleave_import_options. Freeing is due even after a failure. */
cleave_status arrow_survey(const struct ArrowSchema *schema, const struct ArrowArray *array,
                           const char *const *wanted, arrow_leaves *leaves);
void arrow_leaves_free(arrow_leaves *leaves);

/* These add where a failure lies to its message. A column without a name adds nothing. */
cleave_status arrow_fail_in_field(cleave_status status, const char *name);
cleave_status arrow_fail_in_dictionary(cleave_status status);

#endif
