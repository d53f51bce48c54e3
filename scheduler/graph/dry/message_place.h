/* Where a message is in a tree or a chain of ranks, of which a dry run sees only its own hops. */
#ifndef CLEAVE_SCHEDULER_GRAPH_DRY_MESSAGE_PLACE_H
#define CLEAVE_SCHEDULER_GRAPH_DRY_MESSAGE_PLACE_H

#include <cleave/runtime.h>

typedef enum message_pattern {
    PATTERN_OTHER,
    PATTERN_GATHER,    /* to one rank */
    PATTERN_BROADCAST, /* from one rank, so every hop carries all of the bytes */
    PATTERN_CHAIN      /* each rank works on the values before it passes them on */
} message_pattern;

/* Zeroed for a message that goes straight from its source to its user. */
typedef struct message_place {
    message_pattern pattern;
    int hops_before, hops_after; /* the most that its values have made, and have still to make */
} message_place;

/* Without the lock: describes the message that is about to be submitted. Outside a dry run it does
 * nothing. */
void dry_log_place_next_message(cleave_runtime *rt, message_place place);

#endif
