/* Children stay on their parent's rank. The parent's arguments have been brought there, and what it
 * declares as written counts as that rank's, so no other rank needs to know of them. */
#ifndef CLEAVE_RANKS_CHILDREN_H
#define CLEAVE_RANKS_CHILDREN_H

#include "scheduler/execute/submit.h"

/* As dispatch_submit, from a kernel. */
cleave_status children_submit(cleave_runtime *rt, const submission *s, task **result);

/* Refuses, for work that all ranks share, an array that a kernel or a section has created. */
cleave_status children_check_is_shared(const cleave_view *view);

#endif
