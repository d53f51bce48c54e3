/* Posts letters outside the lock, and reports them under it. */
#include "ranks/conversation.h"

#include "ranks/network.h"
#include "ranks/tags.h"

#include <sched.h>

/* Parcels that both sides have agreed on arrive, unless the other process is gone. */
#define PATIENCE_NS 2000000000

/* Calls from the network that may touch a runtime. */
static atomic_int reports_underway;

static _Thread_local int posts_underway;

void conversation_init(conversation *v, cluster *c, int64_t tag) {
    *v = (conversation){.cluster = c, .references = 1, .tag = tag};
    list_init(&v->link);
    list_init(&v->waiters);
}

void conversation_start(conversation *v, task *t, int peer, bool waits_for_peer) {
    v->task = t;
    v->peer = peer;
    v->waits_for_peer = waits_for_peer;
    list_append(&v->cluster->transport.conversations, &v->link);
    tags_hold(v->tag);
}

void conversation_retain(conversation *v) {
    v->references++;
}

static void free_conversation(job *self) {
    free(CONTAINER_OF(self, conversation, freeing));
}

static void close_once(conversation *v) {
    if (v->close)
        v->close(v);
    v->close = NULL;
}

void conversation_release(conversation *v) {
    if (--v->references > 0)
        return;
    if (!list_is_empty(&v->link))
        tags_release(v->tag);
    list_remove(&v->link);
    close_once(v);
    fence_release(v->awaited);
    v->freeing.run = free_conversation;
    list_append(&v->cluster->runtime->machine.due, &v->freeing.link);
}

void conversation_discard(conversation *v) {
    cleave_runtime *rt = v->cluster->runtime;
    runtime_lock(rt);
    conversation_release(v);
    runtime_unlock(rt);
}

void conversation_leave(conversation *v) {
    v->task = NULL;
    conversation_release(v);
}

void conversation_wake(conversation *v) {
    list_move_all(&v->cluster->runtime->machine.due, &v->waiters);
}

/* An MPI that takes a GPU's memory wants a context on the thread that calls it. That is the one
 * that reports letters, unless they are done as they are posted. */
static void give_thread_a_context(const cluster *c) {
    static _Thread_local bool has_context;
    device *gpu = c->runtime->machine.gpu;
    if (gpu && c->transport.takes_gpu_memory && !posts_underway && !has_context)
        has_context = gpu->ops->activate(gpu) == CLEAVE_OK;
}

/* An abandoned letter keeps its reference for ever, and its runtime may be gone. */
static void report(parcel *p) {
    letter *l = CONTAINER_OF(p, letter, parcel);
    conversation *v = l->conversation;
    reports_underway++;
    if (!v->is_abandoned) {
        cleave_runtime *rt = v->cluster->runtime;
        give_thread_a_context(v->cluster);
        runtime_lock(rt);
        if (l->done && !v->is_abandoned)
            l->done(l);
        conversation_release(v);
        runtime_unlock(rt);
    }
    reports_underway--;
}

void letter_address(letter *l, conversation *v, int peer, int channel, void *bytes, size_t size) {
    *l = (letter){.parcel = {bytes, size, peer, tags_channel(v->tag, channel), report},
                  .conversation = v};
}

static void hand_to_network(job *self) {
    letter *l = CONTAINER_OF(self, letter, posting);
    posts_underway++;
    if (l->is_send)
        network_send(&l->parcel);
    else
        network_receive(&l->parcel);
    posts_underway--;
}

static void post(letter *l, bool is_send, void (*done)(letter *self)) {
    conversation *v = l->conversation;
    if (v->is_abandoned)
        return;
    conversation_retain(v);
    l->is_send = is_send;
    l->done = done;
    l->posting.run = hand_to_network;
    list_append(&v->cluster->runtime->machine.due, &l->posting.link);
}

void letter_send(letter *l, void (*done)(letter *self)) {
    post(l, true, done);
}

void letter_receive(letter *l, void (*done)(letter *self)) {
    post(l, false, done);
}

static bool none_is_engaged(const cleave_runtime *rt, const void *unused) {
    (void)unused;
    LIST_EACH (const conversation, v, &rt->cluster->transport.conversations, link)
        if (v->is_engaged)
            return false;
    return true;
}

void conversations_abandon(cluster *c) {
    cleave_runtime *rt = c->runtime;
    runtime_sleep(rt, none_is_engaged, NULL, PATIENCE_NS);
    LIST_EACH (conversation, v, &c->transport.conversations, link) {
        list_remove(&v->link);
        v->is_abandoned = true;
        close_once(v);
        if (v->awaited && v->awaited->state == FENCE_OPEN) {
            v->awaited->abandoned = true;
            fence_complete(&rt->machine, v->awaited);
        }
        conversation_wake(v);
    }
    runtime_unlock(rt);
    while (reports_underway > 0)
        sched_yield();
    runtime_lock(rt);
}
