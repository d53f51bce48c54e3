/* Columns as a tree of Arrow's types. Laying them out moves no data. */
#ifndef CLEAVE_INTEROP_ARROW_LAYOUT_H
#define CLEAVE_INTEROP_ARROW_LAYOUT_H

#include "core/vector.h"
#include "interop/arrow/format.h"

#include <cleave/arrow.h>
#include <cleave/arrow_abi.h>

typedef struct arrow_node {
    char format[ARROW_FORMAT_SIZE];
    char *name;
    int child_count;
    int64_t per_row;          /* its length, for each row of the whole */
    cleave_view values, mask; /* zeroed where it has no such buffer */
} arrow_node;

typedef struct arrow_layout {
    VECTOR(arrow_node) nodes; /* each is followed by its descendants */
    cleave_view first;        /* the first column, with at least one axis */
} arrow_layout;

/* Freeing is due even after a failure. */
cleave_status arrow_layout_init(arrow_layout *layout, const cleave_column *columns, int count);
void arrow_layout_free(arrow_layout *layout);

/* Needs neither the arrays nor their runtime any more. */
cleave_status arrow_layout_schema(const arrow_layout *layout, struct ArrowSchema *schema);

#endif
