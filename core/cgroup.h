/* The limits that control groups, of version 1 or 2, put on a process. */
#ifndef CLEAVE_CORE_CGROUP_H
#define CLEAVE_CORE_CGROUP_H

#include <stdint.h>

/* Each gives the tightest limit of the process's group and its ancestors, or INT64_MAX if there is
 * none or it cannot be read. `process` is a folder like /proc/self. */
int64_t cgroup_memory(const char *process);
int64_t cgroup_cores(const char *process); /* the quota of CPU time, rounded up */

#endif
