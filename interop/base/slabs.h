/* Importing slabs: each rank imports its own by itself, and the results are joined. */
#ifndef CLEAVE_INTEROP_BASE_SLABS_H
#define CLEAVE_INTEROP_BASE_SLABS_H

#include "interop/base/foreign.h"

#define IMPORTING_SLABS "importing slabs"

/* Collective. Makes one array, joined along axis 0, in the very memory of each rank's `own`. That
 * is a view of a local array, which stays the caller's to destroy. `name` may be NULL. */
cleave_status slabs_join_imported(const foreign *f, const char *name, cleave_view own,
                                  cleave_view *joined);

#endif
