/* The export of rows, which Arrow's arrays and streams share. */
#ifndef CLEAVE_INTEROP_ARROW_EXPORT_H
#define CLEAVE_INTEROP_ARROW_EXPORT_H

#include "interop/arrow/layout.h"
#include "interop/base/outgoing.h"

/* The visit in which a rank exports its rows. The leader is the first element of every row, which
 * partitions cut between rows only. */
typedef struct arrow_visit {
    section section;
    cleave_view heads;
    VECTOR(section_use) uses;
} arrow_visit;

/* As outgoing_visit and slab_visit_end. */
cleave_status arrow_visit_begin(arrow_visit *v, const arrow_layout *layout,
                                const cleave_export_options *options, cleave_part *slab);
cleave_status arrow_visit_end(arrow_visit *v, cleave_status status);

/* Exports rows [begin, end) of the columns on out->device. */
cleave_status arrow_export_rows(const arrow_layout *layout, outgoing *out, int64_t begin,
                                int64_t end, struct ArrowDeviceArray *array);

#endif
