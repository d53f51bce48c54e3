/* Ballots go up the tree, merged on the way, and the result comes down. */
#include "ranks/vote.h"

#include "ranks/agreement.h"

static int child_count(const job_position *p) {
    return (int)min64(max64(p->count - (2 * (int64_t)p->rank + 1), 0), 2);
}

static void count_out(vote *v) {
    if (--v->awaited == 0)
        v->decided(v->up.conversation);
}

static void has_told_left(letter *l) {
    count_out(CONTAINER_OF(l, vote, to_child[0]));
}

static void has_told_right(letter *l) {
    count_out(CONTAINER_OF(l, vote, to_child[1]));
}

/* The result is passed on before it is acted on. Once this rank's GPUs wait for the children's, an
 * MPI that calls CUDA for some other message may block until they have come (N10). */
static void announce(vote *v) {
    const int children = child_count(&v->up.conversation->cluster->position);
    v->awaited = children + 1;
    for (int i = 0; i < children; i++)
        letter_send(&v->to_child[i], i == 0 ? has_told_left : has_told_right);
    count_out(v);
}

static void check_stamp(ballot *own, const ballot *other) {
    if (other->stamp != own->stamp)
        error_pack(FAIL(CLEAVE_ERR_INVALID, "the ranks do not broadcast the same cells"),
                   &own->veto);
}

static void has_result(letter *l) {
    vote *v = CONTAINER_OF(l, vote, down);
    check_stamp(&v->result, &v->ballot);
    announce(v);
}

static void merge(ballot *own, const ballot *other) {
    if (other->veto.status != CLEAVE_OK &&
        (own->veto.status == CLEAVE_OK || other->veto.order < own->veto.order))
        own->veto = other->veto;
    check_stamp(own, other);
    if (own->veto.status == CLEAVE_OK)
        damage_merge(&own->damage, &other->damage, (int)own->axes);
}

static void count_in(vote *v) {
    const job_position *p = &v->up.conversation->cluster->position;
    if (--v->awaited > 0)
        return;
    for (int i = 0; i < child_count(p); i++)
        merge(&v->ballot, &v->from_children[i]);
    if (p->rank == 0) {
        v->result = v->ballot;
        announce(v);
    } else {
        letter_receive(&v->down, has_result);
        letter_send(&v->up, NULL);
    }
}

static void has_left_ballot(letter *l) {
    count_in(CONTAINER_OF(l, vote, from_child[0]));
}

static void has_right_ballot(letter *l) {
    count_in(CONTAINER_OF(l, vote, from_child[1]));
}

void vote_note_messages(const cluster *c) {
    const int own = c->position.rank, no_size = -1;
    if (own > 0)
        agreement_note_message(own, (own - 1) / 2, no_size, true);
    for (int i = 0; i < child_count(&c->position); i++)
        agreement_note_message(2 * own + 1 + i, own, no_size, false);
}

void vote_cast(vote *v, conversation *within, int channel) {
    const job_position *p = &within->cluster->position;
    int parent = (p->rank - 1) / 2;
    if (within->cluster->runtime->dry_run) {
        v->result = v->ballot;
        v->decided(within);
        return;
    }
    letter_address(&v->up, within, parent, channel, &v->ballot, sizeof(ballot));
    letter_address(&v->down, within, parent, channel, &v->result, sizeof(ballot));
    v->awaited = child_count(p) + 1;
    for (int i = 0; i < child_count(p); i++) {
        int child = 2 * p->rank + 1 + i;
        letter_address(&v->from_child[i], within, child, channel, &v->from_children[i],
                       sizeof(ballot));
        letter_address(&v->to_child[i], within, child, channel, &v->result, sizeof(ballot));
        letter_receive(&v->from_child[i], i == 0 ? has_left_ballot : has_right_ballot);
    }
    count_in(v);
}
