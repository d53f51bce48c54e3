/* Cuts, joins and packs traces. */
#include "scheduler/trace/trace_log.h"

#include "core/clock.h"

int64_t trace_add_text(trace_log *log, const char *text) {
    int64_t size = (int64_t)strlen(text) + 1, position = log->text.count + 1;
    if (VECTOR_RESERVE(&log->text, size) != CLEAVE_OK)
        return 0;
    memcpy(log->text.items + log->text.count, text, (size_t)size);
    log->text.count += size;
    return position;
}

trace_mark trace_mark_now(const trace_log *log) {
    return (trace_mark){monotonic_nanoseconds(), log->events.count, log->arrows.count,
                        log->text.count, log->omitted};
}

/* `count` things that follow the first `skipped` come to follow `before` others. */
typedef struct renumbering {
    int64_t skipped, count, before;
} renumbering;

static int64_t renumber(renumbering r, int64_t number) {
    number -= r.skipped;
    return number > 0 && number <= r.count ? r.before + number : 0;
}

static char *put_bytes(char *to, const void *items, int64_t count, size_t item_size) {
    if (count > 0)
        memcpy(to, items, (size_t)count * item_size);
    return to + (size_t)count * item_size;
}

/* The length of the text that the first `count` events use. */
static int64_t text_used_by(const trace_log *log, int64_t count) {
    int64_t last = 0;
    for (int64_t i = 0; i < count; i++) {
        const trace_event *e = &log->events.items[i];
        last = max64(max64(last, e->name), max64(e->array, e->region));
    }
    return last + (int64_t)strlen(trace_text(log, last));
}

cleave_status trace_log_append(trace_log *log, const trace_log *from, trace_mark since,
                               int64_t limit) {
    int64_t gained = from->events.count - since.events, began = max64(from->began, since.time);
    renumbering events = {since.events, min64(gained, limit), log->events.count};
    int64_t text_end = text_used_by(from, since.events + events.count);
    renumbering text = {since.text, max64(text_end - since.text, 0), log->text.count};
    CLEAVE_TRY(VECTOR_RESERVE(&log->events, events.count));
    CLEAVE_TRY(VECTOR_RESERVE(&log->arrows, from->arrows.count - since.arrows));
    CLEAVE_TRY(VECTOR_RESERVE(&log->devices, from->devices.count));
    CLEAVE_TRY(VECTOR_RESERVE(&log->text, text.count));
    for (int64_t i = 0; i < events.count; i++) {
        trace_event e = from->events.items[since.events + i];
        e.name = renumber(text, e.name);
        e.array = renumber(text, e.array);
        e.region = renumber(text, e.region);
        if (e.kind == TRACE_COPY) {
            e.copy.task = renumber(events, e.copy.task);
            e.copy.writer = renumber(events, e.copy.writer);
        }
        log->events.items[log->events.count++] = e;
    }
    for (int64_t i = since.arrows; i < from->arrows.count; i++) {
        trace_arrow a = {renumber(events, from->arrows.items[i].from),
                         renumber(events, from->arrows.items[i].to)};
        if (a.from > 0 && a.to > 0)
            log->arrows.items[log->arrows.count++] = a;
    }
    for (int64_t i = 0; i < from->devices.count; i++)
        log->devices.items[log->devices.count++] = from->devices.items[i];
    for (int64_t i = 0; i < text.count; i++)
        log->text.items[log->text.count++] = from->text.items[since.text + i];
    log->began = log->began == 0 ? began : min64(log->began, began);
    log->omitted += from->omitted - since.omitted + gained - events.count;
    log->clock_error = max64(log->clock_error, from->clock_error);
    return CLEAVE_OK;
}

cleave_status trace_log_take(trace_log *log, trace_log *from, trace_mark since, int64_t limit) {
    if (since.events > 0 || from->events.count > limit)
        return trace_log_append(log, from, since, limit);
    *log = *from;
    *from = (trace_log){0};
    log->began = since.time;
    return CLEAVE_OK;
}

void trace_log_shift(trace_log *log, int64_t nanoseconds) {
    log->began += nanoseconds;
    TRACE_EACH (e, log) {
        if (e->start == 0)
            continue;
        e->start += nanoseconds;
        e->end += nanoseconds;
    }
}

cleave_status trace_log_pack(const trace_log *log, char **bytes, size_t *size) {
    *size = sizeof *log + (size_t)log->events.count * sizeof(trace_event) +
            (size_t)log->arrows.count * sizeof(trace_arrow) +
            (size_t)log->devices.count * sizeof(trace_device) +
            ((size_t)log->text.count + 7) / 8 * 8;
    char *at = *bytes = calloc(1, *size);
    if (!at)
        return out_of_memory();
    at = put_bytes(at, log, 1, sizeof *log);
    at = put_bytes(at, log->events.items, log->events.count, sizeof(trace_event));
    at = put_bytes(at, log->arrows.items, log->arrows.count, sizeof(trace_arrow));
    at = put_bytes(at, log->devices.items, log->devices.count, sizeof(trace_device));
    put_bytes(at, log->text.items, log->text.count, 1);
    return CLEAVE_OK;
}

trace_log trace_log_borrow(char *bytes) {
    trace_log log;
    memcpy(&log, bytes, sizeof log);
    log.events.items = (void *)(bytes + sizeof log);
    log.arrows.items = (void *)(log.events.items + log.events.count);
    log.devices.items = (void *)(log.arrows.items + log.arrows.count);
    log.text.items = (void *)(log.devices.items + log.devices.count);
    return log;
}

void trace_log_free(trace_log *log) {
    VECTOR_FREE(&log->events);
    VECTOR_FREE(&log->arrows);
    VECTOR_FREE(&log->devices);
    VECTOR_FREE(&log->text);
    *log = (trace_log){0};
}
