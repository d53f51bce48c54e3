/* A section in which each rank waits for its own parts of some views, to lend them to the program.
 * In a single process it does nothing. */
#ifndef CLEAVE_RUNTIME_SLAB_VISIT_H
#define CLEAVE_RUNTIME_SLAB_VISIT_H

#include "ranks/section.h"

/* Collective and blocking. Afterwards a local wait is safe. `slab` is set as by cleave_slab_find on
 * the plan's leader; or it is NULL, and section_next_part gives the parts. After a failure there is
 * nothing to end. */
cleave_status slab_visit_begin(section *s, cleave_runtime *rt, const section_plan *plan,
                               cleave_part *slab);

/* Both give every rank the earliest failure that any brings as `status`. */
cleave_status slab_visit_agree(const section *s, cleave_status status);
cleave_status slab_visit_end(section *s, cleave_status status);

#endif
