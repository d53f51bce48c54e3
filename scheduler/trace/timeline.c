/* Writes a trace in Chrome's format: a process for each device, and a thread for each track. */
#include "core/text_file.h"
#include "scheduler/trace/wording.h"
#include "scheduler/trace/writers.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct timeline {
    const trace_log *log;
    text_file out;
} timeline;

static void put_name(timeline *t, const char *kind, const trace_event *e, const char *name) {
    text_print(&t->out,
               ",\n{\"ph\":\"M\",\"name\":\"%s\",\"pid\":%d,\"tid\":%d,\"args\":{\"name\":\"%s\"}}",
               kind, e->device, e->track + 1, name);
}

static phrase name_track(int track) {
    static const char *const roles[] = {"memory", "upload", "download", "peer", "collective"};
    phrase p = {"the program"};
    if (track < STREAM_COMPUTE)
        snprintf(p.text, sizeof p.text, "%s", roles[track]);
    else if (track < TRACK_WORKERS)
        snprintf(p.text, sizeof p.text, "compute %d", track - STREAM_COMPUTE);
    else if (track < TRACK_MESSAGES)
        snprintf(p.text, sizeof p.text, "worker %d", track - TRACK_WORKERS);
    else if (track < TRACK_CALLER)
        snprintf(p.text, sizeof p.text, "messages %d", track - TRACK_MESSAGES);
    else if (track > TRACK_CALLER)
        snprintf(p.text, sizeof p.text, "stream %d", track - TRACK_STREAMS);
    return p;
}

static void put_position(timeline *t, const trace_event *e, int64_t time) {
    time -= t->log->began;
    text_print(&t->out, "\"pid\":%d,\"tid\":%d,\"ts\":%" PRId64 ".%03d", e->device, e->track + 1,
               time / 1000, (int)(time % 1000));
}

static void put_detail(timeline *t, const char *key, const char *text) {
    text_print(&t->out, ",\"%s\":", key);
    text_json_string(&t->out, text);
}

static void put_data(timeline *t, const trace_event *e) {
    text_print(&t->out, "\"bytes\":%" PRId64, e->bytes);
    if (!e->region)
        return;
    put_detail(t, "array", trace_text(t->log, e->array));
    put_detail(t, "region", trace_name_region(t->log, e).text);
}

static void put_details(timeline *t, const trace_event *e) {
    if (e->kind == TRACE_COPY) {
        put_data(t, e);
        put_detail(t, "from", trace_name_source(t->log, e));
        put_detail(t, "to", trace_name_target(t->log, e).text);
        put_detail(t, "for", trace_name_task(t->log, e->copy.task).text);
        put_detail(t, "why", trace_explain(t->log, e).text);
        return;
    }
    text_print(&t->out, "\"task\":%" PRIu64, e->order);
    if (!trace_is_message(e))
        return;
    text_print(&t->out, ",\"rank\":%d,\"peer\":%d,\"pieces\":%d,", e->rank, e->message.peer,
               e->message.pieces);
    put_data(t, e);
}

static void put_event(timeline *t, const trace_event *e, const event_facts *facts) {
    bool is_copy = e->kind == TRACE_COPY;
    int64_t duration = e->end - e->start;
    text_print(&t->out, ",\n{\"ph\":\"X\",\"cat\":\"%s\"", is_copy ? "copy" : "task");
    put_detail(t, "name", is_copy ? "copy" : trace_text(t->log, e->name));
    text_print(&t->out, ",");
    put_position(t, e, e->start);
    text_print(&t->out, ",\"dur\":%" PRId64 ".%03d,\"args\":{", duration / 1000,
               (int)(duration % 1000));
    put_details(t, e);
    text_print(&t->out, "%s}}", facts->is_critical ? ",\"on\":\"critical path\"" : "");
}

/* Each end binds to the event that is under way at that time. */
static void put_arrow(timeline *t, int64_t id) {
    const trace_event *from = trace_event_at(t->log, t->log->arrows.items[id].from);
    const trace_event *to = trace_event_at(t->log, t->log->arrows.items[id].to);
    const char *sort = from->rank == to->rank ? "\"cat\":\"order\",\"name\":\"after\""
                                              : "\"cat\":\"message\",\"name\":\"message\"";
    if (from->start == 0)
        return;
    text_print(&t->out, ",\n{\"ph\":\"s\",%s,\"id\":%" PRId64 ",", sort, id);
    put_position(t, from, from->end - 1);
    text_print(&t->out, "},\n{\"ph\":\"f\",\"bp\":\"e\",%s,\"id\":%" PRId64 ",", sort, id);
    put_position(t, to, to->start);
    text_print(&t->out, "}");
}

cleave_status trace_write_timeline(const trace_analysis *a, cleave_file *file) {
    timeline t = {a->log, {file}};
    text_print(&t.out,
               "{\"displayTimeUnit\":\"ns\",\"otherData\":{\"omitted\":%" PRId64
               ",\"clock_error_ns\":%" PRId64 "},\"traceEvents\":[\n"
               "{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":0,\"args\":{\"name\":\"Cleave\"}}",
               t.log->omitted, t.log->clock_error);
    for (int64_t i = 0; i < a->in_order.count; i++) {
        const trace_event *e = trace_event_at(t.log, a->in_order.items[i]);
        const event_facts *facts = &a->facts[a->in_order.items[i]];
        if (facts->opens_track) {
            put_name(&t, "process_name", e, trace_name_device(t.log, e->device));
            put_name(&t, "thread_name", e, name_track(e->track).text);
        }
        put_event(&t, e, facts);
        for (int64_t arrow = 0; arrow < facts->arrow_count; arrow++)
            put_arrow(&t, facts->first_arrow + arrow);
    }
    text_print(&t.out, "\n]}\n");
    return text_flush(&t.out);
}
