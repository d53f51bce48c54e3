/* The two tasks of a large message. Each stays unissued until the values have travelled, and is set
 * aside whenever it waits for the other. */
#include "ranks/bulk.h"

#include "ranks/bulk_places.h"
#include "ranks/damage.h"
#include "ranks/tags.h"
#include "scheduler/execute/trace.h"

enum {
    CHANNEL_OFFER,
    CHANNEL_ANSWER,
    CHANNEL_DAMAGE,
    CHANNEL_PARCELS
};

_Static_assert(CHANNEL_PARCELS + PIPELINE_CHANNELS <= TAG_CHANNELS, "each lane has a tag");

typedef enum bulk_stage {
    BULK_NEW,
    BULK_OFFERED,  /* the sender has sent its offer, or the receiver has chosen its targets */
    BULK_ACCEPTED, /* the sender knows it */
    BULK_TRAVELLING,
    BULK_OVER
} bulk_stage;

/* Its pieces' sizes and wanted devices follow their places. */
typedef struct bulk {
    conversation conversation;
    message_end end;
    bulk_stage stage;
    bool has_task;
    int open_parts; /* of the parcels and the damage */
    bool sends_damage_last;
    fence *travelled; /* ends the task's accesses */
    memory_block *staging;
    uint64_t offered, answered; /* the stamp; an answer that declines is anything else */
    letter offer, answer, report;
    damage damage;
    pipeline pipeline;
    piece_place places[];
} bulk;

static bulk *bulk_of(const task *t) {
    return *(bulk *const *)t->params;
}

static bulk *bulk_in(const letter *l) {
    return CONTAINER_OF(l->conversation, bulk, conversation);
}

static cleave_runtime *runtime_of(const bulk *b) {
    return b->conversation.cluster->runtime;
}

static staging_pool *pool_of(const bulk *b) {
    transport *t = &b->conversation.cluster->transport;
    return b->end.is_send ? &t->senders_staging : &t->receivers_staging;
}

static void let_go_of_memory(bulk *b) {
    if (b->staging)
        staging_return(pool_of(b), b->staging);
    if (b->travelled) {
        b->travelled->abandoned = b->conversation.is_abandoned;
        fence_complete(&runtime_of(b)->machine, b->travelled);
    }
    fence_release(b->travelled);
    b->staging = NULL;
    b->travelled = NULL;
}

static void close_bulk(conversation *v) {
    bulk *b = CONTAINER_OF(v, bulk, conversation);
    let_go_of_memory(b);
    failure_release(b->pipeline.fault);
    b->pipeline.fault = NULL;
}

static void finish(bulk *b) {
    b->stage = BULK_OVER;
    b->conversation.is_engaged = false;
    let_go_of_memory(b);
    conversation_wake(&b->conversation);
}

static void finish_part(bulk *b) {
    if (--b->open_parts == 0)
        finish(b);
}

static void has_damage_report(letter *l) {
    finish_part(bulk_in(l));
}

/* A copy into a buffer may yet fail, so the damage of a staged message follows its parcels. */
static void has_all_parcels(pipeline *p) {
    bulk *b = CONTAINER_OF(p, bulk, pipeline);
    if (b->sends_damage_last && p->fault)
        damage_throughout(p->fault, &b->damage);
    if (b->sends_damage_last)
        letter_send(&b->report, NULL);
    finish_part(b);
}

static void start_travelling(bulk *b) {
    b->stage = BULK_TRAVELLING;
    b->conversation.is_engaged = true;
    b->open_parts = b->end.is_send ? 1 : 2;
    b->sends_damage_last = b->end.is_send && b->staging;
    if (!b->end.is_send)
        letter_receive(&b->report, has_damage_report);
    else if (!b->sends_damage_last)
        letter_send(&b->report, NULL);
    pipeline_start(&b->pipeline, b->staging ? b->staging->memory : NULL);
}

/* MPI knows no streams, so all earlier work on the pieces must really have finished. */
static cleave_status await_earlier_work(task *t, obstacle *o) {
    fence_set *waits = &t->runtime->waits;
    CLEAVE_TRY(coherence_hazards(t->needs, t->arg_count, waits));
    CLEAVE_TRY(task_precedent_fences(t, waits));
    fence *blocker = fence_set_blocker(waits, false);
    if (blocker)
        obstacle_set_fence(o, blocker);
    return CLEAVE_OK;
}

/* A sender has not chosen its instances as a kernel would, so it leaves no hints. */
static cleave_status note_accesses(task *t, bulk *b) {
    CLEAVE_TRY(fence_create(&t->done));
    b->travelled = fence_retain(t->done);
    if (!b->end.is_send)
        return coherence_commit(t->needs, t->arg_count, t->done);
    for (const need *n = t->needs; n < t->needs + t->arg_count; n++)
        if (n->instance)
            CLEAVE_TRY(instance_note_access(n->instance, n->slice->region, false, t->done));
    return CLEAVE_OK;
}

/* For a task that has its instances. */
static cleave_status try_to_start(task *t, bulk *b, obstacle *o) {
    CLEAVE_TRY(await_earlier_work(t, o));
    if (obstacle_exists(o))
        return CLEAVE_OK;
    for (int i = 0; i < t->arg_count; i++)
        b->places[i] = bulk_place_of(t, i);
    staging_demand demand = pipeline_demand(&b->pipeline);
    if (demand.buffer_bytes > 0)
        CLEAVE_TRY(
            staging_take(pool_of(b), &t->runtime->machine, demand.buffer_bytes, o, &b->staging));
    if (obstacle_exists(o))
        return CLEAVE_OK;
    CLEAVE_TRY(note_accesses(t, b));
    if (t->event)
        trace_started(t, NULL);
    message_count(t, &(message_facts){b->end.peer, b->end.is_send,
                                      b->staging ? MESSAGE_STAGED : MESSAGE_DIRECT, b->end.bytes,
                                      demand.staged_bytes});
    if (b->end.is_send)
        damage_survey(t, b->end.names_same_cells, &b->damage);
    if (t->runtime->dry_run)
        finish(b);
    else
        start_travelling(b);
    return CLEAVE_OK;
}

static void await_news(bulk *b, obstacle *o) {
    if (b->stage != BULK_OVER && !obstacle_exists(o))
        o->waiters = &b->conversation.waiters;
}

static void has_answer(letter *l) {
    bulk *b = bulk_in(l);
    b->stage = b->answered == b->end.stamp ? BULK_ACCEPTED : BULK_OVER;
    if (b->has_task)
        conversation_wake(&b->conversation);
    else if (b->stage == BULK_ACCEPTED)
        start_travelling(b);
}

static void make_offer(bulk *b) {
    b->stage = runtime_of(b)->dry_run ? BULK_ACCEPTED : BULK_OFFERED;
    if (b->stage == BULK_ACCEPTED)
        return;
    b->offered = b->end.stamp;
    letter_receive(&b->answer, has_answer);
    letter_send(&b->offer, NULL);
}

/* Whatever must be gathered first is gathered before the receiver sets memory aside. */
static cleave_status prepare_to_send(task *t, obstacle *o) {
    bulk *b = bulk_of(t);
    if (b->stage == BULK_NEW) {
        CLEAVE_TRY(bulk_pin_sources(t, o));
        if (obstacle_exists(o))
            return CLEAVE_OK;
        coherence_unpin(t->needs, t->arg_count);
        make_offer(b);
    }
    if (b->stage == BULK_ACCEPTED) {
        CLEAVE_TRY(bulk_pin_sources(t, o));
        if (!obstacle_exists(o))
            CLEAVE_TRY(try_to_start(t, b, o));
    }
    await_news(b, o);
    return CLEAVE_OK;
}

/* A sender that has failed or been skipped still sends something, and says that it is poison. */
static void after_sending(task *t) {
    bulk *b = bulk_of(t);
    b->has_task = false;
    if (b->stage < BULK_TRAVELLING) {
        let_go_of_memory(b);
        damage_throughout(t->failure, &b->damage);
        b->pipeline.places = NULL;
    }
    if (b->stage == BULK_NEW)
        make_offer(b);
    else if (b->stage == BULK_ACCEPTED)
        start_travelling(b);
    conversation_leave(&b->conversation);
}

static void give_answer(bulk *b, bool accepts) {
    b->answered = accepts ? b->offered : ~b->offered;
    if (!runtime_of(b)->dry_run)
        letter_send(&b->answer, NULL);
}

static void has_offer(letter *l) {
    bulk *b = bulk_in(l);
    fence_complete(&runtime_of(b)->machine, b->conversation.awaited);
    if (!b->has_task)
        give_answer(b, false);
}

static void enter(task *t) {
    bulk *b = bulk_of(t);
    conversation_start(&b->conversation, t, b->end.peer, true);
    trace_message_end(t, b->end.is_send, b->end.peer, b->end.tag);
}

static void expect_offer(task *t) {
    bulk *b = bulk_of(t);
    enter(t);
    if (t->runtime->dry_run) {
        b->offered = b->end.stamp;
        has_offer(&b->offer);
    } else {
        letter_receive(&b->offer, has_offer);
    }
}

static cleave_status prepare_to_receive(task *t, obstacle *o) {
    bulk *b = bulk_of(t);
    if (b->conversation.awaited->state != FENCE_COMPLETE) {
        obstacle_set_fence(o, b->conversation.awaited);
        return CLEAVE_OK;
    }
    if (b->offered != b->end.stamp)
        return message_mismatch();
    if (b->stage == BULK_NEW) {
        bulk_choose_targets(t, b->end.devices);
        b->stage = BULK_OFFERED;
    }
    if (b->stage == BULK_OFFERED) {
        CLEAVE_TRY(bulk_reserve_targets(t, o));
        if (!obstacle_exists(o))
            CLEAVE_TRY(try_to_start(t, b, o));
        if (b->stage >= BULK_TRAVELLING)
            give_answer(b, true);
    }
    await_news(b, o);
    return CLEAVE_OK;
}

/* Poison is for the readers to report; a receive that has only brought some has not failed. */
static void after_receiving(task *t) {
    bulk *b = bulk_of(t);
    b->has_task = false;
    if (b->stage < BULK_TRAVELLING) {
        let_go_of_memory(b);
        if (b->conversation.awaited->state == FENCE_COMPLETE)
            give_answer(b, false);
    } else if (b->pipeline.fault) {
        task_fail(t, b->pipeline.fault);
    } else if (!t->is_doomed) {
        damage_apply_to_arguments(&b->damage, t);
    }
    conversation_leave(&b->conversation);
}

static bulk *bulk_new(cluster *c, const message_end *end, const cleave_task *t) {
    size_t count = (size_t)t->arg_count;
    bulk *b = malloc(sizeof *b + count * (sizeof(piece_place) + sizeof(int64_t) + sizeof(int)));
    if (!b)
        return NULL;
    int64_t *sizes = (int64_t *)(void *)(b->places + count);
    int *devices = (int *)(void *)(sizes + count);
    for (size_t i = 0; i < count; i++) {
        sizes[i] = message_piece_bytes(&t->args[i].view);
        devices[i] = end->devices[i];
    }
    *b = (bulk){.end = *end, .has_task = true, .offered = ~end->stamp, .answered = ~end->stamp};
    b->end.devices = devices;
    conversation *v = &b->conversation;
    conversation_init(v, c, end->tag);
    v->close = close_bulk;
    letter_address(&b->offer, v, end->peer, CHANNEL_OFFER, &b->offered, sizeof b->offered);
    letter_address(&b->answer, v, end->peer, CHANNEL_ANSWER, &b->answered, sizeof b->answered);
    letter_address(&b->report, v, end->peer, CHANNEL_DAMAGE, &b->damage, sizeof b->damage);
    b->pipeline = (pipeline){.conversation = v,
                             .peer = end->peer,
                             .first_channel = CHANNEL_PARCELS,
                             .is_send = end->is_send,
                             .plan = parcel_plan_for(sizes, t->arg_count),
                             .places = b->places,
                             .finished = has_all_parcels};
    return b;
}

cleave_status bulk_submit(cluster *c, const message_end *end, submission s) {
    bulk *b = bulk_new(c, end, &s.task);
    if (!b)
        return out_of_memory();
    s.action = TASK_MOVE;
    s.task.params = &b;
    s.task.params_size = sizeof(bulk *);
    s.hooks = end->is_send ? (task_hooks){prepare_to_send, after_sending}
                           : (task_hooks){prepare_to_receive, after_receiving};
    s.entered = end->is_send ? enter : expect_offer;
    cleave_status status = end->is_send ? CLEAVE_OK : fence_create(&b->conversation.awaited);
    s.received = b->conversation.awaited;
    if (status == CLEAVE_OK)
        status = submit_here(c->runtime, &s, NULL);
    if (status != CLEAVE_OK)
        conversation_discard(&b->conversation);
    return status;
}
