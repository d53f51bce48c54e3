/* Groups, as the library opens them. */
#ifndef CLEAVE_RUNTIME_GROUP_H
#define CLEAVE_RUNTIME_GROUP_H

#include "scheduler/graph/task.h"

/* cleave_group_begin, for one of the library's operations or around a user's task, whose result
 * the group then takes. */
cleave_status group_open(cleave_runtime *rt, const cleave_options *options, task_traits traits,
                         size_t result_size, cleave_group **group);

/* Whether the group, or one that it is in, was opened with `any_order`. False for NULL. */
bool group_allows_any_order(cleave_group *group);

#endif
