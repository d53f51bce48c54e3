/* All ranks learn what all have said, along a binary tree, while their threads do other things. All
 * of this needs the lock. */
#ifndef CLEAVE_RANKS_VOTE_H
#define CLEAVE_RANKS_VOTE_H

#include "ranks/conversation.h"
#include "ranks/damage.h"

typedef struct ballot {
    uint64_t stamp; /* what the vote is on; ranks that differ in it veto */
    int64_t axes;   /* of the array that is damaged */
    packed_error veto;
    damage damage;
} ballot;

typedef struct vote {
    ballot ballot; /* this rank's */
    void (*decided)(conversation *v);
    ballot result; /* the earliest veto, or else all the damage */

    int awaited;
    ballot from_children[2];
    letter up, down, from_child[2], to_child[2];
} vote;

/* Without the lock: tells the agreement check of one conversation's votes, as of its messages. */
void vote_note_messages(const cluster *c);

/* For a vote whose first two members are set. It uses one of the conversation's channels. */
void vote_cast(vote *v, conversation *within, int channel);

#endif
