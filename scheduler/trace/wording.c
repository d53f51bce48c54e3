/* Names a trace's tasks and devices, and explains its copies. */
#include "scheduler/trace/wording.h"

#include <inttypes.h>
#include <stdio.h>

static const char written_elsewhere[] = "a task had written it elsewhere";
static const char first_use[] = "no traced task wrote it";

static int compare_id(const void *id, const void *listed) {
    int64_t a = *(const int *)id, b = ((const trace_device *)listed)->id;
    return (a > b) - (a < b);
}

const char *trace_name_device(const trace_log *log, int id) {
    const trace_device *found = NULL;
    if (log->devices.count > 0)
        found =
            bsearch(&id, log->devices.items, (size_t)log->devices.count, sizeof *found, compare_id);
    return found ? found->name : "network";
}

phrase trace_name_task(const trace_log *log, int64_t number) {
    const trace_event *e = trace_event_at(log, number);
    phrase p = {"a task from before the trace"};
    if (e)
        snprintf(p.text, sizeof p.text, "task %" PRIu64 " '%.80s'", e->order,
                 trace_text(log, e->name));
    return p;
}

/* The receive that a piece of a message went to, if that is in the log. */
static const trace_event *receive_of(const trace_log *log, const trace_event *copy) {
    const trace_event *send = trace_event_at(log, copy->copy.task);
    return copy->copy.purpose == MOVE_TO_RANK && send && send->kind == TRACE_SEND
               ? trace_event_at(log, send->message.partner)
               : NULL;
}

static const char *name_end(const trace_log *log, const trace_event *copy, int id) {
    return id != 0 || copy->copy.purpose == MOVE_TO_RANK ? trace_name_device(log, id) : "peers";
}

const char *trace_name_source(const trace_log *log, const trace_event *copy) {
    return name_end(log, copy, copy->copy.from);
}

phrase trace_name_target(const trace_log *log, const trace_event *copy) {
    const trace_event *receive = receive_of(log, copy);
    phrase p;
    if (receive)
        snprintf(p.text, sizeof p.text, "rank%d", receive->rank);
    else
        snprintf(p.text, sizeof p.text, "%s", name_end(log, copy, copy->copy.to));
    return p;
}

phrase trace_name_region(const trace_log *log, const trace_event *e) {
    phrase p;
    snprintf(p.text, sizeof p.text, "%.300s of '%.100s'", trace_text(log, e->region),
             trace_text(log, e->array));
    return p;
}

const char *trace_cause(const trace_event *copy) {
    const trace_copy *c = &copy->copy;
    if (c->purpose == MOVE_WRITE_BACK)
        return "its only copy was being evicted";
    if (c->purpose == MOVE_FOR_OPERATION)
        return "an operation copied it to or from a temporary array";
    if (c->purpose == MOVE_AMONG_PEERS)
        return "the devices exchanged it within a kernel";
    if (c->purpose == MOVE_TO_RANK)
        return "another rank lacked it";
    if (c->purpose == MOVE_REGROUP || c->from == c->to)
        return "it was there, but in another allocation";
    if (c->was_evicted)
        return "it had been evicted from there";
    return c->writer ? written_elsewhere : first_use;
}

static phrase name_writer(const trace_log *log, const char *before, int64_t writer) {
    phrase p = {""};
    if (writer)
        snprintf(p.text, sizeof p.text, "%s%.120s had written it on %s", before,
                 trace_name_task(log, writer).text,
                 trace_name_device(log, trace_event_at(log, writer)->device));
    return p;
}

static phrase name_reader(const trace_log *log, int64_t reader) {
    phrase p = {""};
    if (reader)
        snprintf(p.text, sizeof p.text, ", for its %.120s", trace_name_task(log, reader).text);
    return p;
}

phrase trace_explain(const trace_log *log, const trace_event *copy) {
    const char *cause = trace_cause(copy);
    const trace_event *receive = receive_of(log, copy);
    phrase p;
    if (cause == written_elsewhere)
        p = name_writer(log, "", copy->copy.writer);
    else if (cause == first_use)
        snprintf(p.text, sizeof p.text, "its values were on %s, and no traced task wrote them",
                 trace_name_source(log, copy));
    else if (receive)
        snprintf(p.text, sizeof p.text, "%s%.140s%.200s", cause,
                 name_reader(log, receive->message.reader).text,
                 name_writer(log, "; ", copy->copy.writer).text);
    else
        snprintf(p.text, sizeof p.text, "%s", cause);
    return p;
}
