/* What this rank sends to others and receives from them for one task. A conversation outlives a
 * task that fails or is skipped, because the other side counts on every letter.
 *
 * All of this needs the lock, unless noted. */
#ifndef CLEAVE_RANKS_CONVERSATION_H
#define CLEAVE_RANKS_CONVERSATION_H

#include "ranks/cluster.h"

#define WITH_EVERY_RANK (-1)

typedef struct conversation {
    list link; /* in its cluster's, from its start until it is over */
    cluster *cluster;
    int references;
    int64_t tag;         /* the first of its own; see tags.h */
    task *task;          /* until it is issued */
    int peer;            /* or WITH_EVERY_RANK */
    bool waits_for_peer; /* its task does, for the peer's task */
    bool is_engaged;     /* the network may be using the memory of arrays for it */
    atomic_bool is_abandoned;
    fence *awaited; /* what its task waits for, or NULL; completed if it is abandoned */
    list waiters;   /* jobs that fall due when there is news for its task */
    /* Lets go of what it holds, when it is over or abandoned. May be NULL. */
    void (*close)(struct conversation *self);
    job freeing;
} conversation;

typedef struct letter {
    parcel parcel;
    conversation *conversation;
    bool is_send;
    void (*done)(struct letter *self); /* with the lock; may be NULL */
    job posting;
} letter;

/* For the start of a block from malloc, with one reference: its task's. Needs no lock. */
void conversation_init(conversation *v, cluster *c, int64_t tag);
void conversation_start(conversation *v, task *t, int peer, bool waits_for_peer);

/* Without the lock: for one whose task was refused. */
void conversation_discard(conversation *v);

/* Each letter on its way holds a reference too. After the last it is over, and is freed. */
void conversation_retain(conversation *v);
void conversation_release(conversation *v);

/* Gives up the task's reference. */
void conversation_leave(conversation *v);

void conversation_wake(conversation *v);

/* Fills in a letter, on one of the conversation's TAG_CHANNELS. Needs no lock. */
void letter_address(letter *l, conversation *v, int peer, int channel, void *bytes, size_t size);

/* They are posted when the lock is dropped. */
void letter_send(letter *l, void (*done)(letter *self));
void letter_receive(letter *l, void (*done)(letter *self));

/* For a machine that is lost, when some letters may never come: lets the tasks go on, and fail.
 * Drops the lock meanwhile. */
void conversations_abandon(cluster *c);

#endif
