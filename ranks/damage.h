/* The failure that has poisoned the values of a message, and where, as plain bytes. All of this
 * needs the lock. */
#ifndef CLEAVE_RANKS_DAMAGE_H
#define CLEAVE_RANKS_DAMAGE_H

#include "ranks/shipment.h"
#include "scheduler/graph/task.h"

#define DAMAGE_SPANS 20

typedef struct damage {
    packed_error error;
    uint64_t pieces[MOST_PIECES / 64]; /* a bit for each that is affected */
    int64_t region_count;              /* 0 if those pieces are poisoned throughout */
    span regions[DAMAGE_SPANS];
} damage;

static inline bool damage_exists(const damage *d) {
    return d->error.status != CLEAVE_OK;
}

/* Of what a task sends: its arguments are the pieces. Regions are listed only if the receiver
 * `names_same_cells`, of one array. */
void damage_survey(const task *sender, bool names_same_cells, damage *d);

/* Adds the poison among some cells of piece 0. */
void damage_add_cells(damage *d, const store *s, const region *cells);

/* Of all that a sender with this failure was to send. */
void damage_throughout(failure *cause, damage *d);

/* Adds another sender's damage to the same piece, of an array with so many axes. */
void damage_merge(damage *d, const damage *other, int axes);

/* Poisons what is damaged among the cells that have come for piece `index`. */
void damage_apply(const damage *d, int index, store *s, const region *cells);

/* The same for all the arguments of a task. */
void damage_apply_to_arguments(const damage *d, const task *receiver);

#endif
