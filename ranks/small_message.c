/* The two tasks of a small message. */
#include "ranks/small_message.h"

#include "ranks/conversation.h"
#include "ranks/damage.h"
#include "ranks/tags.h"
#include "scheduler/execute/trace.h"

enum {
    CHANNEL_VALUES,
    CHANNEL_DAMAGE
};

typedef struct header {
    uint64_t stamp;
    int64_t is_damaged; /* then a second letter says how */
} header;

/* Its memory is taken at submission, since a task that could not get any could not say so. */
typedef struct small_message {
    conversation conversation;
    message_end end;
    letter letter, report;
    damage damage; /* only if the header says that there is some */
    header header; /* this and the values are what is sent */
    char values[];
} small_message;

static small_message *message_in(const void *params) {
    return *(small_message *const *)params;
}

static cleave_status pack(const cleave_call *call) {
    char *values = message_in(call->params)->values;
    for (const cleave_buffer *piece = call->args; piece < call->args + call->arg_count; piece++) {
        strided_pack(values, piece);
        values += piece->count * piece->item_size;
    }
    return CLEAVE_OK;
}

/* No kernel may run on what was meant for another. */
static cleave_status unpack(const cleave_call *call) {
    const small_message *m = message_in(call->params);
    if (m->header.stamp != m->end.stamp)
        return message_mismatch();
    const char *values = m->values;
    for (const cleave_buffer *piece = call->args; piece < call->args + call->arg_count; piece++) {
        strided_unpack(piece, values);
        values += piece->count * piece->item_size;
    }
    return CLEAVE_OK;
}

static void count(task *t, const message_end *end) {
    message_count(t, &(message_facts){end->peer, end->is_send, MESSAGE_EAGER, end->bytes,
                                      end->is_send ? end->bytes : 0});
}

/* A sender that has failed has packed nothing. */
static void after_packing(task *t) {
    small_message *m = message_in(t->params);
    size_t filled = sizeof m->header + (t->is_doomed ? 0 : (size_t)m->end.bytes);
    if (!t->runtime->dry_run)
        memset((char *)&m->header + filled, 0, m->letter.parcel.size - filled);
    damage_survey(t, m->end.names_same_cells, &m->damage);
    m->header = (header){m->end.stamp, damage_exists(&m->damage)};
    count(t, &m->end);
    letter_send(&m->letter, NULL);
    if (m->header.is_damaged)
        letter_send(&m->report, NULL);
    conversation_leave(&m->conversation);
}

static void has_all_come(letter *l) {
    fence_complete(&l->conversation->cluster->runtime->machine, l->conversation->awaited);
}

static void has_come(letter *l) {
    small_message *m = CONTAINER_OF(l, small_message, letter);
    if (m->header.is_damaged)
        letter_receive(&m->report, has_all_come);
    else
        has_all_come(l);
}

/* Poison is for the readers to report; a receive that has only brought some has not failed. One
 * without pieces brings the news of a task, and fails if that has. */
static void after_unpacking(task *t) {
    small_message *m = message_in(t->params);
    if (!t->is_doomed && m->header.is_damaged) {
        failure *cause = t->arg_count == 0 ? failure_unpack(&m->damage.error) : NULL;
        if (cause)
            task_fail(t, cause);
        failure_release(cause);
        damage_apply_to_arguments(&m->damage, t);
    }
    if (!t->is_doomed)
        count(t, &m->end);
    m->conversation.cluster->awaited_bytes -= m->end.bytes;
    conversation_leave(&m->conversation);
}

static void enter(task *t) {
    small_message *m = message_in(t->params);
    conversation_start(&m->conversation, t, m->end.peer, !m->end.is_send);
    trace_message_end(t, m->end.is_send, m->end.peer, m->end.tag);
    if (m->end.is_send)
        return;
    m->conversation.cluster->awaited_bytes += m->end.bytes;
    letter_receive(&m->letter, has_come);
}

cleave_status small_message_submit(cluster *c, const message_end *end, submission s,
                                   task **result) {
    size_t padded = c->runtime->dry_run ? 0 : (size_t)tags_padded_size(end->bytes);
    small_message *m = malloc(sizeof *m + padded);
    if (!m)
        return out_of_memory();
    conversation *v = &m->conversation;
    conversation_init(v, c, end->tag);
    m->end = *end;
    m->header = (header){.stamp = ~end->stamp};
    m->damage.error.status = CLEAVE_OK;
    letter_address(&m->letter, v, end->peer, CHANNEL_VALUES, &m->header, sizeof m->header + padded);
    letter_address(&m->report, v, end->peer, CHANNEL_DAMAGE, &m->damage, sizeof m->damage);
    const cleave_kernel kernel = CLEAVE_KERNEL(.name = s.name, .cpu = end->is_send ? pack : unpack);
    s.action = TASK_KERNEL;
    s.task.kernel = &kernel;
    s.task.params = &m;
    s.task.params_size = sizeof(small_message *);
    s.hooks.issued = end->is_send ? after_packing : after_unpacking;
    s.entered = enter;
    cleave_status status = end->is_send ? CLEAVE_OK : fence_create(&v->awaited);
    s.received = v->awaited;
    if (status == CLEAVE_OK)
        status = submit_here(c->runtime, &s, result);
    if (status != CLEAVE_OK)
        conversation_discard(v);
    return status;
}
