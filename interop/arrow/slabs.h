/* Joining the tables that the ranks have imported, each by itself. */
#ifndef CLEAVE_INTEROP_ARROW_SLABS_H
#define CLEAVE_INTEROP_ARROW_SLABS_H

#include "interop/base/slabs.h"

#include <cleave/arrow.h>

/* Collective. Replaces each local array of the table by one of all ranks' rows. Even after a
 * failure the table is the caller's to destroy. */
cleave_status arrow_join_tables(const foreign *f, cleave_table *table);

#endif
