/* How much host memory the job may have, and how much of it is left. */
#ifndef CLEAVE_CORE_JOB_MEMORY_H
#define CLEAVE_CORE_JOB_MEMORY_H

#include "core/base.h"

/* INT64_MAX stands for no limit. */
typedef struct job_memory {
    int64_t group_limit; /* on resident memory, by the control groups */
    int64_t usable;      /* the least of that, the machine's memory and the address limits */
    int64_t capacity;    /* the same with swap: more data than this cannot exist */
} job_memory;

job_memory job_memory_read(void);

/* What RLIMIT_AS and RLIMIT_DATA leave now, or INT64_MAX. */
int64_t address_room(void);

/* StarPU aborts if malloc fails, so the last of the address room is kept from Cleave's own uses.
 * Data gives way first, which leaves enough for the tasks that report its failure. */
#define ROOM_BEHIND_BLOCKS (8 * MIB)
#define ROOM_BEHIND_SMALL_DATA (4 * MIB)
#define ROOM_BEHIND_TASKS (2 * MIB)

/* Whether malloc may be asked for a few more bytes. It only measures once many have added up. */
bool room_allows_small(int64_t bytes, int64_t room_to_leave);

/* Says that the address room is too small for so many bytes, as this thread's error. */
cleave_status room_refuse(int64_t bytes);

/* The most that this program has had resident, whatever process started it. */
int64_t peak_resident_bytes(void);

#endif
