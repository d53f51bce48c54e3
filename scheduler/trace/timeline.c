/* Writes a trace in Chrome's format: a process for each device, and a thread for each track. */
#include "core/text_file.h"
#include "scheduler/trace/trace_log.h"

#include <inttypes.h>
#include <stdio.h>

static int compare_arrows(const void *a, const void *b) {
    const trace_arrow *x = a, *y = b;
    return x->to != y->to ? (x->to > y->to) - (x->to < y->to)
                          : (x->from > y->from) - (x->from < y->from);
}

static int compare_starts(const void *a, const void *b) {
    const trace_event *x = *(const trace_event *const *)a, *y = *(const trace_event *const *)b;
    return x->start != y->start ? (x->start > y->start) - (x->start < y->start) : (x > y) - (x < y);
}

typedef struct track_end {
    const device *device;
    int track;
    int64_t end;
} track_end;

typedef struct timeline {
    trace_log *log;
    text_file out;
    VECTOR(track_end) tracks;
} timeline;

static void put_name(timeline *t, const char *kind, const trace_event *e, const char *name) {
    text_print(&t->out,
               ",\n{\"ph\":\"M\",\"name\":\"%s\",\"pid\":%d,\"tid\":%d,\"args\":{\"name\":\"%s\"}}",
               kind, e->device->index + 1, e->track + 1, name);
}

static phrase name_track(int track) {
    static const char *const roles[] = {"memory", "upload", "download", "peer", "collective"};
    phrase p = {"the program"};
    if (track < STREAM_COMPUTE)
        snprintf(p.text, sizeof p.text, "%s", roles[track]);
    else if (track < TRACK_WORKERS)
        snprintf(p.text, sizeof p.text, "compute %d", track - STREAM_COMPUTE);
    else if (track < TRACK_CALLER)
        snprintf(p.text, sizeof p.text, "worker %d", track - TRACK_WORKERS);
    else if (track > TRACK_CALLER)
        snprintf(p.text, sizeof p.text, "stream %d", track - TRACK_STREAMS);
    return p;
}

static track_end *find_track(timeline *t, const trace_event *e) {
    for (int64_t i = 0; i < t->tracks.count; i++)
        if (t->tracks.items[i].device == e->device && t->tracks.items[i].track == e->track)
            return &t->tracks.items[i];
    if (VECTOR_PUSH(&t->tracks, ((track_end){e->device, e->track, 0})) != CLEAVE_OK)
        return NULL;
    put_name(t, "process_name", e, e->device->name);
    put_name(t, "thread_name", e, name_track(e->track).text);
    return &t->tracks.items[t->tracks.count - 1];
}

static const trace_arrow *first_arrow_to(const trace_log *log, int64_t number) {
    int64_t low = 0, high = log->arrows.count;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (log->arrows.items[middle].to < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low < log->arrows.count ? &log->arrows.items[low] : NULL;
}

static void put_position(timeline *t, const trace_event *e, int64_t time) {
    time -= t->log->began;
    text_print(&t->out, "\"pid\":%d,\"tid\":%d,\"ts\":%" PRId64 ".%03d", e->device->index + 1,
               e->track + 1, time / 1000, (int)(time % 1000));
}

static void put_event(timeline *t, const trace_event *e) {
    int64_t duration = e->end - e->start;
    text_print(&t->out, ",\n{\"ph\":\"X\",\"cat\":\"%s\",\"name\":", e->copy ? "copy" : "task");
    text_json_string(&t->out, e->copy ? "copy" : e->name);
    text_print(&t->out, ",");
    put_position(t, e, e->start);
    text_print(&t->out, ",\"dur\":%" PRId64 ".%03d,\"args\":{", duration / 1000,
               (int)(duration % 1000));
    if (!e->copy) {
        text_print(&t->out, "\"task\":%" PRIu64 "}}", e->order);
        return;
    }
    text_print(&t->out,
               "\"bytes\":%" PRId64 ",\"from\":\"%s\",\"to\":\"%s\",\"region\":", e->copy->bytes,
               trace_name_end(e->copy, e->copy->from), trace_name_end(e->copy, e->copy->to));
    text_json_string(&t->out, e->copy->what);
    text_print(&t->out, ",\"for\":");
    text_json_string(&t->out, trace_name_task(t->log, e->copy->task).text);
    text_print(&t->out, ",\"why\":");
    text_json_string(&t->out, trace_explain(t->log, e->copy).text);
    text_print(&t->out, "}}");
}

/* Each end binds to the event that is under way at that time. */
static void put_arrow(timeline *t, const trace_arrow *a) {
    for (int side = 0; side < 2; side++) {
        const trace_event *e = trace_event_at(t->log, side == 0 ? a->from : a->to);
        text_print(&t->out, ",\n{\"ph\":%s,\"cat\":\"order\",\"name\":\"after\",\"id\":%td,",
                   side == 0 ? "\"s\"" : "\"f\",\"bp\":\"e\"", a - t->log->arrows.items);
        put_position(t, e, side == 0 ? e->end - 1 : e->start);
        text_print(&t->out, "}");
    }
}

/* Work on a GPU, and copies that a worker does in one go, are only known to have been issued at
 * `start`. They began once their predecessors and their track's earlier work had ended. */
static cleave_status place_and_put(timeline *t, trace_event *e) {
    const trace_log *log = t->log;
    int64_t number = e - log->events.items + 1, issued = e->start;
    track_end *track = find_track(t, e);
    if (!track)
        return CLEAVE_ERR_MEMORY;
    const trace_arrow *first = first_arrow_to(log, number);
    int64_t count = 0;
    while (first && first + count < log->arrows.items + log->arrows.count &&
           first[count].to == number)
        count++;
    e->start = max64(issued, track->end);
    for (int64_t i = 0; i < count; i++)
        e->start = max64(e->start, trace_event_at(log, first[i].from)->end);
    track->end = e->end = max64(e->end, e->start + 2);
    put_event(t, e);
    for (int64_t i = 0; i < count; i++)
        if (trace_event_at(log, first[i].from)->end > 0 &&
            (i == 0 || first[i].from != first[i - 1].from))
            put_arrow(t, &first[i]);
    return CLEAVE_OK;
}

cleave_status trace_write_timeline(trace_log *log, cleave_file *file) {
    trace_event **by_start = malloc((size_t)(log->events.count + 1) * sizeof(trace_event *));
    if (!by_start)
        return out_of_memory();
    size_t count = 0;
    for (int64_t i = 0; i < log->events.count; i++)
        if (log->events.items[i].start > 0)
            by_start[count++] = &log->events.items[i];
    qsort(by_start, count, sizeof(trace_event *), compare_starts);
    if (log->arrows.count > 0)
        qsort(log->arrows.items, (size_t)log->arrows.count, sizeof(trace_arrow), compare_arrows);
    timeline t = {log, {file}};
    text_print(&t.out,
               "{\"displayTimeUnit\":\"ns\",\"otherData\":{\"omitted\":%" PRId64
               "},\"traceEvents\":[\n"
               "{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":0,\"args\":{\"name\":\"Cleave\"}}",
               log->omitted);
    cleave_status status = CLEAVE_OK;
    for (size_t i = 0; i < count && status == CLEAVE_OK; i++)
        status = place_and_put(&t, by_start[i]);
    text_print(&t.out, "\n]}\n");
    VECTOR_FREE(&t.tracks);
    free(by_start);
    return status == CLEAVE_OK ? text_flush(&t.out) : status;
}
