/* The values of a dry run's arrays. Instances hold none. What the host writes to a small array is
 * kept beside it, and everything else reads as zero. */
#ifndef CLEAVE_SCHEDULER_GRAPH_DRY_VALUES_H
#define CLEAVE_SCHEDULER_GRAPH_DRY_VALUES_H

#include "scheduler/graph/array.h"
#include "scheduler/graph/task.h"

#define LARGEST_KEPT_ARRAY (16 * MIB)

/* With the lock: what these needs write is unknown from now on. */
void dry_values_forget(const cleave_runtime *rt, const need *needs, int count);

/* With the lock: whether any of the array's values are unknown. */
bool dry_values_are_unknown(const array_object *array);

/* With the lock, for a granted view: points the buffer at real memory, and says whether the values
 * that it reads are unknown. If the view `is_private`, what is written there is never kept. */
cleave_status dry_values_lend(task *t, bool is_private, cleave_buffer *buffer, void **to_free,
                              bool *are_unknown);

/* Points an argument's buffer at zeros. */
cleave_status dry_values_lend_zeros(const task *t, int index, cleave_buffer *buffer,
                                    void **to_free);

#endif
