/* Host access, as the library asks for it. */
#ifndef CLEAVE_RUNTIME_ACQUIRE_H
#define CLEAVE_RUNTIME_ACQUIRE_H

#include <cleave/array.h>

/* cleave_acquire with CLEAVE_OUT, which also waits for the GPUs to finish with their own copies.
 * Without that, a loop that refills one buffer would pile up copies ahead of a slow kernel. */
cleave_status acquire_for_refill(cleave_view view, const cleave_buffer **buffer);

/* As cleave_acquire for reading, by an operation that assumes the values in a dry run. It then gets
 * zeros that are its own to overwrite, and the run goes on. */
cleave_status acquire_assuming(cleave_view view, const cleave_buffer **buffer);

#endif
