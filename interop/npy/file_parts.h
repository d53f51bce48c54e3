/* Across ranks: each rank moves its own partitions of a view to or from a file that holds the
 * view's elements in C order. */
#ifndef CLEAVE_INTEROP_NPY_FILE_PARTS_H
#define CLEAVE_INTEROP_NPY_FILE_PARTS_H

#include <cleave/array.h>

/* Reads or writes `count` elements, from the file's `first`. Workers call it, several at a time. */
typedef cleave_status (*run_mover)(void *context, int64_t first, int64_t count, void *values);

/* `mode` is the access to the view: CLEAVE_OUT to load it. Collective, and blocks until all is
 * done. The mover's failure is returned on every rank, but is no task's, so no later wait reports
 * it. */
cleave_status file_parts_move(cleave_view view, cleave_mode mode, run_mover move_run,
                              void *context);

#endif
