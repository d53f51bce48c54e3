/* Explains a trace's copies in words. */
#include "scheduler/trace/trace_log.h"

#include "core/text_file.h"

#include <inttypes.h>
#include <stdio.h>

void trace_log_free(trace_log *log) {
    if (!log)
        return;
    for (int64_t i = 0; i < log->events.count; i++)
        free(log->events.items[i].copy);
    VECTOR_FREE(&log->events);
    VECTOR_FREE(&log->arrows);
    free(log);
}

phrase trace_name_task(const trace_log *log, int64_t number) {
    const trace_event *e = trace_event_at(log, number);
    phrase p = {"a task from before the trace"};
    if (e)
        snprintf(p.text, sizeof p.text, "task %" PRIu64 " '%.80s'", e->order, e->name);
    return p;
}

const char *trace_name_end(const trace_copy *c, const device *end) {
    if (end)
        return end->name;
    return c->purpose == MOVE_TO_RANK ? "network" : "peers";
}

phrase trace_explain(const trace_log *log, const trace_copy *c) {
    const trace_event *writer = trace_event_at(log, c->writer);
    phrase p;
    if (c->purpose == MOVE_WRITE_BACK)
        snprintf(p.text, sizeof p.text, "its only copy was being evicted");
    else if (c->purpose == MOVE_FOR_OPERATION)
        snprintf(p.text, sizeof p.text, "an operation copied it to or from a temporary array");
    else if (c->purpose == MOVE_AMONG_PEERS)
        snprintf(p.text, sizeof p.text, "the devices exchanged it within a kernel");
    else if (c->purpose == MOVE_TO_RANK)
        snprintf(p.text, sizeof p.text, "another rank lacked it");
    else if (c->purpose == MOVE_REGROUP || c->from == c->to)
        snprintf(p.text, sizeof p.text, "it was there, but in another allocation");
    else if (c->was_evicted)
        snprintf(p.text, sizeof p.text, "it had been evicted from there");
    else if (writer)
        snprintf(p.text, sizeof p.text, "%.120s had written it on %s",
                 trace_name_task(log, c->writer).text, writer->device->name);
    else
        snprintf(p.text, sizeof p.text, "its values were on %s, and no traced task wrote them",
                 c->from->name);
    return p;
}

cleave_status trace_write_copies(const trace_log *log, cleave_file *file) {
    text_file out = {file};
    for (const trace_event *e = log->events.items; e < log->events.items + log->events.count; e++) {
        const trace_copy *c = e->copy;
        if (!c)
            continue;
        char line[900];
        snprintf(line, sizeof line, "%.120s %s %.256s, %" PRId64 " bytes from %s to %s: %s",
                 trace_name_task(log, c->task).text,
                 c->purpose == MOVE_WRITE_BACK ? "displaced" : "needed", c->what, c->bytes,
                 trace_name_end(c, c->from), trace_name_end(c, c->to), trace_explain(log, c).text);
        for (char *at = line; *at; at++)
            *at = (char)((unsigned char)*at < ' ' ? ' ' : *at);
        text_print(&out, "%s\n", line);
    }
    if (log->omitted > 0)
        text_print(&out, "%" PRId64 " tasks and copies did not fit in the trace\n", log->omitted);
    return text_flush(&out);
}
