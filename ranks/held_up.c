/* Follows holds from rank to rank, along the messages that are behind them. */
#include "ranks/held_up.h"

#include "ranks/agreement.h"
#include "ranks/conversation.h"

/* The same at both ends of a message. Zeroed, it names none. */
typedef struct message_name {
    int64_t tag;
    int from, to;
} message_name;

/* What waits for another rank's hold is put behind `mark`, so the marks end with that. */
typedef struct inquiry {
    const cluster *cluster;
    const char *what;
    hold mark;
    VECTOR(message_name) own; /* the messages whose ends on this rank are held up */
    VECTOR(task *) pending;
} inquiry;

static message_name name_of(const conversation *v) {
    const int own = v->cluster->position.rank;
    if (v->peer == WITH_EVERY_RANK)
        return (message_name){v->tag, v->peer, v->peer};
    return v->task->traits.sends ? (message_name){v->tag, own, v->peer}
                                 : (message_name){v->tag, v->peer, own};
}

static int compare_names(const void *a, const void *b) {
    const message_name *x = a, *y = b;
    if (x->tag != y->tag)
        return x->tag < y->tag ? -1 : 1;
    return x->from != y->from ? x->from - y->from : x->to - y->to;
}

static bool is_held_up(const task *t) {
    return hold_set_blocks_me(&t->runtime->holds, t->behind);
}

static cleave_status mark_one(inquiry *q, task *t) {
    hold_table *holds = &q->cluster->runtime->holds;
    if (!t || q->mark.slot == 0 || is_held_up(t))
        return CLEAVE_OK;
    hold_set_join(holds, &t->behind, (hold_set){q->mark.slot, holds->clock});
    return VECTOR_PUSH(&q->pending, t);
}

static cleave_status mark_with_followers(inquiry *q, task *first) {
    CLEAVE_TRY(mark_one(q, first));
    while (q->pending.count > 0) {
        const task *t = q->pending.items[--q->pending.count];
        CLEAVE_TRY(mark_one(q, t->owner));
        for (const edge *e = t->successors; e; e = e->next)
            CLEAVE_TRY(mark_one(q, e->successor));
    }
    return CLEAVE_OK;
}

/* With the lock. `all` is in order, and has the messages that are held up at some end. */
static cleave_status learn(inquiry *q, const message_name *all, size_t count) {
    const list *conversations = &q->cluster->transport.conversations;
    LIST_EACH (const conversation, v, conversations, link) {
        if (!v->task || !v->waits_for_peer || count == 0)
            continue;
        const message_name name = name_of(v);
        if (bsearch(&name, all, count, sizeof name, compare_names))
            CLEAVE_TRY(mark_with_followers(q, v->task));
    }
    q->own.count = 0;
    LIST_EACH (const conversation, v, conversations, link)
        if (v->task && is_held_up(v->task))
            CLEAVE_TRY(VECTOR_PUSH(&q->own, name_of(v)));
    return CLEAVE_OK;
}

/* No rank has more than `most` names to tell. The outcome may be this rank's alone. */
static cleave_status tell_and_learn(inquiry *q, size_t most) {
    const cluster *c = q->cluster;
    const size_t count = most * (size_t)c->position.count;
    message_name *all = calloc(count + 1, sizeof *all);
    for (int64_t i = 0; all && i < q->own.count; i++)
        all[most * (size_t)c->position.rank + (size_t)i] = q->own.items[i];
    cleave_status status = agreement_all_gather(c, q->what, all ? CLEAVE_OK : out_of_memory(), all,
                                                most * sizeof *all);
    if (all && status == CLEAVE_OK) {
        qsort(all, count, sizeof *all, compare_names);
        runtime_lock(c->runtime);
        status = learn(q, all, count);
        runtime_unlock(c->runtime);
    }
    free(all);
    return status;
}

/* Each round follows one more message. */
static cleave_status mark_all(inquiry *q) {
    for (int64_t most = 0;;) {
        const int64_t told = q->own.count;
        cleave_status status = tell_and_learn(q, (size_t)most);
        int64_t words[] = {q->own.count, q->own.count > told};
        CLEAVE_TRY(
            agreement_reduce(q->cluster, q->what, status, words, COUNT_OF(words), WORDS_MAX));
        if (!words[1])
            return CLEAVE_OK;
        most = words[0];
    }
}

/* Without the lock: refuses a wait that is behind a hold, as far as this rank knows. */
typedef cleave_status (*wait_check)(cleave_runtime *rt, const char *what, const void *awaited);

static cleave_status agree(const cluster *c, const char *what, wait_check check,
                           const void *awaited) {
    cleave_runtime *rt = c->runtime;
    cleave_status status = check(rt, what, awaited);
    runtime_lock(rt);
    int64_t any_is_held_up = hold_set_blocks_me(&rt->holds, hold_set_of_all_tasks(&rt->holds));
    runtime_unlock(rt);
    CLEAVE_TRY(agreement_reduce(c, what, status, &any_is_held_up, 1, WORDS_OR));
    if (!any_is_held_up || rt->dry_run)
        return CLEAVE_OK;
    inquiry q = {c, what};
    runtime_lock(rt);
    hold_begin(&rt->holds, &q.mark);
    runtime_unlock(rt);
    status = mark_all(&q);
    if (status == CLEAVE_OK)
        status = agreement_exchange(c, what, check(rt, what, awaited));
    runtime_lock(rt);
    hold_end(&rt->holds, &q.mark);
    runtime_unlock(rt);
    VECTOR_FREE(&q.own);
    VECTOR_FREE(&q.pending);
    return status;
}

static cleave_status check_task(cleave_runtime *rt, const char *what, const void *awaited) {
    const task *t = awaited;
    runtime_lock(rt);
    cleave_status status =
        t && !t->has_ended ? runtime_check_not_held(rt, task_holds(t), what) : CLEAVE_OK;
    runtime_unlock(rt);
    return status;
}

cleave_status held_up_check_task(cleave_runtime *rt, const task *awaited, const char *what) {
    return runtime_spans_ranks(rt) ? agree(rt->cluster, what, check_task, awaited) : CLEAVE_OK;
}

static cleave_status check_submission(cleave_runtime *rt, const char *what, const void *trial) {
    (void)what;
    runtime_lock(rt);
    const bool has_holds = rt->holds.taken != 0;
    runtime_unlock(rt);
    return has_holds ? submit_here(rt, trial, NULL) : CLEAVE_OK;
}

cleave_status held_up_check_submission(const cluster *c, submission s) {
    s.is_trial = true;
    s.program_order = c->submissions;
    return agree(c, s.waiter, check_submission, &s);
}
