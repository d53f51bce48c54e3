/* What exports share: where the data goes, and the copies that some layouts need. */
#ifndef CLEAVE_INTEROP_BASE_OUTGOING_H
#define CLEAVE_INTEROP_BASE_OUTGOING_H

#include "runtime/export.h"
#include "runtime/slab_visit.h"

#include <cleave/exchange.h>

typedef struct outgoing {
    cleave_runtime *runtime;
    int device; /* or EXPORT_ON_HOST */
    bool is_device_given, must_copy, no_negative_strides;
    VECTOR(cleave_array *) temporaries;
} outgoing;

/* Begins the visit in which a rank exports its share of the uses, as slab_visit_begin does. It
 * refuses options that ask for more than a slab across ranks. */
cleave_status outgoing_visit(section *s, const cleave_view *leader, const section_use *uses,
                             int count, const cleave_export_options *given, cleave_part *slab);

/* Reads the options; the default device is the home of `view`. */
cleave_status outgoing_begin(outgoing *out, const cleave_view *view,
                             const cleave_export_options *given);

/* Destroys the temporaries, whose exported memory lives on. Returns `status`. */
cleave_status outgoing_end(outgoing *out, cleave_status status);

bool outgoing_is_on_gpu(const outgoing *out);

/* A temporary in C order, at home where the export is to be. */
cleave_status outgoing_temporary(outgoing *out, const cleave_dtype *dtype, int ndim,
                                 const int64_t *shape, cleave_view *array);

/* Replaces *view by such a temporary with its values. */
cleave_status outgoing_copy(outgoing *out, cleave_view *view);

#endif
