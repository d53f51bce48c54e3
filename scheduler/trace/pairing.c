/* Matches one rank's sends with another's receives. */
#include "scheduler/trace/analysis.h"

/* A tag may be used again, so ends that are otherwise alike pair up in order. */
typedef struct message_end {
    int64_t sender, receiver, tag, is_receive, event;
} message_end;

#define ROUTE_WORDS 3
#define END_WORDS 5

static int compare_words(const message_end *a, const message_end *b, int count) {
    int64_t x[END_WORDS], y[END_WORDS];
    memcpy(x, a, sizeof x);
    memcpy(y, b, sizeof y);
    for (int i = 0; i < count; i++)
        if (x[i] != y[i])
            return x[i] < y[i] ? -1 : 1;
    return 0;
}

static int compare_ends(const void *a, const void *b) {
    return compare_words(a, b, END_WORDS);
}

static cleave_status pair_route(trace_log *log, const message_end *ends, int64_t count) {
    int64_t sends = 0;
    while (sends < count && !ends[sends].is_receive)
        sends++;
    for (int64_t i = 0; i < min64(sends, count - sends); i++) {
        trace_arrow a = {ends[i].event, ends[sends + i].event};
        trace_event *send = trace_event_at(log, a.from), *receive = trace_event_at(log, a.to);
        send->message.partner = a.to;
        receive->message.partner = a.from;
        /* A sender may learn late that its message has gone, which must not delay the readers. */
        if (send->start > 0 && receive->end > send->start)
            send->end = min64(send->end, receive->end);
        CLEAVE_TRY(VECTOR_PUSH(&log->arrows, a));
    }
    return CLEAVE_OK;
}

static void find_readers(const trace_log *log) {
    for (int64_t i = 0; i < log->arrows.count; i++) {
        trace_event *from = trace_event_at(log, log->arrows.items[i].from);
        int64_t reader = log->arrows.items[i].to;
        if (trace_event_at(log, reader)->kind == TRACE_COPY)
            reader = trace_event_at(log, reader)->copy.task;
        if (from->kind == TRACE_RECEIVE && reader > 0 &&
            (from->message.reader == 0 || reader < from->message.reader))
            from->message.reader = reader;
    }
}

cleave_status trace_pair_messages(trace_log *log) {
    find_readers(log);
    VECTOR(message_end) ends = {0};
    cleave_status status = CLEAVE_OK;
    TRACE_EACH (e, log) {
        if (!trace_is_message(e) || status != CLEAVE_OK)
            continue;
        bool receives = e->kind == TRACE_RECEIVE;
        message_end end = {receives ? e->message.peer : e->rank,
                           receives ? e->rank : e->message.peer, e->message.tag, receives,
                           trace_number_of(log, e)};
        status = VECTOR_PUSH(&ends, end);
    }
    if (ends.count > 0)
        qsort(ends.items, (size_t)ends.count, sizeof *ends.items, compare_ends);
    for (int64_t first = 0, next = 0; first < ends.count && status == CLEAVE_OK; first = next) {
        while (next < ends.count &&
               compare_words(&ends.items[first], &ends.items[next], ROUTE_WORDS) == 0)
            next++;
        status = pair_route(log, &ends.items[first], next - first);
    }
    VECTOR_FREE(&ends);
    return status;
}
