/* A section is a launch or a step of an operation as one object, of which a rank expands only what
 * concerns it. All ranks are given the same plan. Each gets the cells that it needs, and then,
 * until the section ends, submits for itself as if it were a single process.
 *
 * So in a section tasks may differ from rank to rank, new arrays exist on this rank alone, and
 * waits are local. Tasks may touch local arrays and this rank's cells of the plan's uses. A wait
 * for cells from another rank must follow section_check_not_held, or it might never end.
 *
 * In a single process, a kernel or another section, a section does nothing. */
#ifndef CLEAVE_RANKS_SECTION_H
#define CLEAVE_RANKS_SECTION_H

#include "core/part_walk.h"
#include "scheduler/execute/submit.h"

/* Which cells of a view a rank uses: by default, the windows of the leader's parts that are at
 * home on it. No two ranks write one cell, and none reads what another writes. */
typedef struct section_use {
    cleave_view view;
    cleave_mode mode;
    const window_rule *rule;  /* NULL for the leader's boxes; CUT_WHOLE needs no leader */
    bool is_at_home;          /* instead, the view's own parts that are at home on the rank */
    const int64_t *rank_rows; /* instead, from rank_rows[rank] to the next along axis 0 */
} section_use;

/* It and what it points to last until the section ends. Rank 0 takes parts that have no home. */
typedef struct section_plan {
    const char *name;
    cleave_group *group;       /* which its tasks join; may be NULL */
    const cleave_view *leader; /* may be NULL */
    const section_use *uses;
    int use_count;
    bool is_on_host;    /* its tasks are, so cells are not brought to the parts' homes */
    bool fills_padding; /* what it writes does not count as a write to the arrays */
    /* Its tasks are alike, and nothing is kept of them but the tasks themselves. A rank without
     * parts then tries one, without running it, and so is refused what the others are. */
    bool is_uniform;
} section_plan;

typedef struct section {
    cleave_runtime *runtime;
    cluster *cluster; /* NULL if it does nothing */
    section_plan plan;
    box_list parts;     /* this rank's */
    int64_t part_count; /* of all ranks */
    uint64_t order;     /* in the program, before its first part */
} section;

/* Whether ranks can write boxes of a view side by side. After a reshape they may not: the regions
 * around two boxes can overlap. Whoever gives `rank_rows` answers for that itself. */
bool section_can_write(const cleave_view *view);

/* Collective, but does not wait for the other ranks. After a failure there is nothing to end. */
cleave_status section_begin(section *s, cleave_runtime *rt, const section_plan *plan);

/* One that does nothing, and so gives all of a leader's parts. Every rank then sees every task. */
static inline section section_of_all(const cleave_view *leader) {
    return (section){.plan.leader = leader};
}

/* As cleave_next_part on the leader, for this rank's parts alone. They keep their numbers. */
bool section_next_part(const section *s, cleave_part *part);

/* For a replay, which has the tasks already: those that follow are the part's of that number. */
void section_resume_part(const section *s, int64_t number);

/* `status` is the outcome of submitting its tasks, and is returned. */
cleave_status section_end(section *s, cleave_status status);

/* Tasks that carry views of one array to another rank, with their poison. The calls at the two ends
 * pair up in order, and their views in size. `wanted_on` is the device where the values are wanted,
 * or -1, or WANTED_AT_HOME for each view's own. */
#define WANTED_AT_HOME (-2)
cleave_status section_send(section *s, const cleave_view *views, int count, int peer);
cleave_status section_receive(section *s, const cleave_view *views, int count, int peer,
                              int wanted_on);

/* Collective and blocking, before tasks that must be waited for: an agreement check on `status`,
 * which also refuses on all ranks if the plan's uses are behind a hold on any. */
cleave_status section_check_not_held(const section *s, cleave_status status);

/* For messages from all to all. In each turn, from 0 to below ranks - 1, a rank sends to the one
 * that lies this far ahead of it. Consecutive turns lie far apart, so that their messages use
 * different devices at both ends. */
int section_peer_distance(int ranks, int turn);

/* Collective and blocking: `size` bytes of `out` go to each rank, and as many of `in` come from
 * each. It is an agreement check too, and gives every rank the earliest failure. */
cleave_status section_exchange(section *s, cleave_status status, const void *out, void *in,
                               size_t size);

#endif
