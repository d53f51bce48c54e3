/* The export of rows, which Arrow's arrays and streams share. */
#ifndef CLEAVE_INTEROP_ARROW_EXPORT_H
#define CLEAVE_INTEROP_ARROW_EXPORT_H

#include "interop/arrow/layout.h"
#include "interop/base/outgoing.h"

/* Exports rows [begin, end) of the columns on out->device. */
cleave_status arrow_export_rows(const arrow_layout *layout, outgoing *out, int64_t begin,
                                int64_t end, struct ArrowDeviceArray *array);

#endif
