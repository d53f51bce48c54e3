/* Transfer plans: which bytes must go from which instance to which. Planning changes nothing. */
#ifndef CLEAVE_COHERENCE_PLAN_H
#define CLEAVE_COHERENCE_PLAN_H

#include "coherence/store.h"

/* One slice that a task needs on one device. */
typedef struct need {
    store *store;
    slice *slice;
    device *device;
    bool reads, writes;     /* neither, if there is nothing to bring */
    bool in_lent_memory;    /* only the caller's own buffer will do */
    bool is_repeat;         /* an earlier need names the same slice on the same device */
    bool is_overwritten;    /* by such a need, earlier or later, so they must share an instance */
    bool has_audience;      /* other needs read the same slice on other devices */
    bool widened;           /* set by planning: validity changes over the bounding box */
    bool is_in_many_pieces; /* set by planning, if it went through them */
    instance *instance;     /* pinned, once reserved */
} need;

typedef enum move_purpose {
    MOVE_FETCH,      /* a task needs it */
    MOVE_WRITE_BACK, /* its only copy is being evicted */
    MOVE_REGROUP,    /* into a larger instance on the same device */
    /* These are made by kernels, and are in no plan. */
    MOVE_FOR_OPERATION, /* to or from a temporary array */
    MOVE_AMONG_PEERS,   /* by loads and stores, or in an all-reduce */
    MOVE_TO_RANK
} move_purpose;

typedef struct move {
    instance *to, *from;
    move_purpose purpose;
    /* Set on the first of several consecutive moves of one region from one source to devices that
     * all asked for it: how many there are. */
    int fan_out;
    region region;
} move;

typedef VECTOR(move) transfer_plan;

/* Whether the slice's hint shows that the need's instance has all that it reads. */
static inline bool need_is_known_valid(const need *n) {
    return n->slice->hint.version == n->store->version && n->slice->hint.instance == n->instance;
}

/* Plans one round of copies for reserved needs. No cell is sent to one instance twice, and what
 * several devices need from the host goes to just one, which passes it on in the next round. So
 * carry out the plan and plan again, until the plan is empty. What lies side by side in one source
 * is one move. */
cleave_status plan_fetch(need *needs, int count, transfer_plan *plan);

/* Plans to give `heir` what is valid in `leaving` and nowhere else. */
cleave_status plan_write_back(instance *leaving, instance *heir, transfer_plan *plan);

/* Whether `i` is idle, and a new instance in the same memory contains it. */
bool instance_gives_way(const instance *i, const instance *heir);

/* Plans to give a new instance what is valid in all those that give way to it. */
cleave_status plan_regrouping(instance *heir, transfer_plan *plan);

/* Whether any cell is valid in `i` and not in `other`. */
bool instance_adds_to(const instance *i, const instance *other);

/* Whether dropping the instance would lose values. */
bool instance_has_sole_copies(const instance *i);

/* The addresses and strides of a move. */
void move_transfer(const move *m, transfer *t);

#endif
