/* Sorting along the last axis of a view with any number of dimensions. */
#ifndef CLEAVE_OPS_SORT_LINES_H
#define CLEAVE_OPS_SORT_LINES_H

#include "ops/sort/sort.h"

/* As sort_vector, for every line. */
cleave_status sort_lines(operation *op, sorting s);

/* The rest is for sortings that are not empty, and whose outputs may be shorter than the lines:
 * they then receive the first elements of each sorted line. */

/* Whether no partition ends within a line. */
bool lines_are_whole(const cleave_view *view);

/* Whether one task should not take a whole line, for the budget's sake or to keep others busy. */
bool lines_are_too_long(const operation *op, const sorting *s);

/* What a task needs for each element of a long line, if it keeps only `kept`. */
int64_t lines_selection_bytes(const operation *op, const cleave_dtype *dtype, int64_t kept);

/* For lines that are ranges of longer ones. */
typedef struct line_range {
    int64_t origin; /* is added to the positions */
    int64_t turn;   /* ranges that span several devices take them in turn */
    bool on_host;
} line_range;

/* Submits tasks that each take whole lines. */
cleave_status lines_submit(operation *op, sorting s, line_range range);

/* out = data[order] within each line, for data of any type and an order that a sort has made. So
 * no position is checked, and a task needs only its own lines. */
cleave_status lines_follow(operation *op, cleave_view out, cleave_view data, cleave_view order);

#endif
