/* Settles when each event ran, and finds the critical path. */
#include "scheduler/trace/analysis.h"

#include "core/hash.h"

typedef struct track_end {
    UT_hash_handle hh;
    int64_t key;
    int64_t last_issued;
    int64_t end; /* of the events that have been settled */
} track_end;

typedef struct visit {
    int64_t event, visited_arrows;
} visit;

typedef struct walk {
    trace_analysis *analysis;
    track_end *tracks;
    VECTOR(visit) stack;
} walk;

static int compare_pairs(int64_t a, int64_t b, int64_t second_a, int64_t second_b) {
    return a != b ? (a > b) - (a < b) : (second_a > second_b) - (second_a < second_b);
}

static int compare_arrows(const void *a, const void *b) {
    const trace_arrow *x = a, *y = b;
    return compare_pairs(x->to, y->to, x->from, y->from);
}

static int compare_devices(const void *a, const void *b) {
    return compare_pairs(((const trace_device *)a)->id, ((const trace_device *)b)->id, 0, 0);
}

static int compare_starts(const void *a, const void *b, void *log) {
    int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return compare_pairs(trace_event_at(log, x)->start, trace_event_at(log, y)->start, x, y);
}

static void index_arrows(trace_analysis *a) {
    trace_arrow *arrows = a->log->arrows.items;
    int64_t kept = 0;
    if (a->log->arrows.count > 0)
        qsort(arrows, (size_t)a->log->arrows.count, sizeof *arrows, compare_arrows);
    for (int64_t i = 0; i < a->log->arrows.count; i++) {
        if (kept > 0 && compare_arrows(&arrows[i], &arrows[kept - 1]) == 0)
            continue;
        event_facts *facts = &a->facts[arrows[i].to];
        if (facts->arrow_count++ == 0)
            facts->first_arrow = kept;
        arrows[kept++] = arrows[i];
    }
    a->log->arrows.count = kept;
}

static track_end *track_of(walk *w, const trace_event *e) {
    int64_t key = (int64_t)e->device << 32 | e->track;
    track_end *track;
    HASH_FIND(hh, w->tracks, &key, sizeof key, track);
    if (track)
        return track;
    track = calloc(1, sizeof *track);
    if (!track)
        return NULL;
    track->key = key;
    HASH_ADD(hh, w->tracks, key, sizeof key, track);
    if (HASH_WAS_ADDED(track))
        return track;
    free(track);
    return NULL;
}

/* Work on a GPU, and copies that a worker does in one go, are only known to have been issued at
 * `start`. They began once their predecessors and their track's earlier work had ended. That also
 * puts a receive after its send, whatever the ranks' clocks say. */
static cleave_status settle(walk *w, int64_t number) {
    trace_analysis *a = w->analysis;
    trace_event *e = trace_event_at(a->log, number);
    event_facts *facts = &a->facts[number];
    int64_t ready = 0;
    for (int64_t i = 0; i < facts->arrow_count; i++) {
        int64_t from = a->log->arrows.items[facts->first_arrow + i].from;
        ready = max64(ready, trace_event_at(a->log, from)->end);
        if (a->facts[from].chain_time > facts->chain_time) {
            facts->chain_time = a->facts[from].chain_time;
            facts->previous = from;
        }
    }
    if (e->start == 0)
        return CLEAVE_OK;
    track_end *track = track_of(w, e);
    if (!track)
        return out_of_memory();
    facts->opens_track = track->end == 0;
    e->start = max64(e->start, max64(ready, track->end));
    track->end = e->end = max64(e->end, e->start + 2);
    facts->chain_time += e->end - e->start;
    a->ended = max64(a->ended, e->end);
    return VECTOR_PUSH(&a->in_order, number);
}

static cleave_status enter(walk *w, int64_t number) {
    event_facts *facts = &w->analysis->facts[number];
    if (facts->is_visited)
        return CLEAVE_OK;
    facts->is_visited = true;
    return VECTOR_PUSH(&w->stack, ((visit){number, 0}));
}

static cleave_status settle_with_predecessors(walk *w, int64_t number) {
    CLEAVE_TRY(enter(w, number));
    while (w->stack.count > 0) {
        visit *top = &w->stack.items[w->stack.count - 1];
        const event_facts *facts = &w->analysis->facts[top->event];
        if (facts->issued_before && !w->analysis->facts[facts->issued_before].is_visited) {
            CLEAVE_TRY(enter(w, facts->issued_before));
        } else if (top->visited_arrows < facts->arrow_count) {
            int64_t arrow = facts->first_arrow + top->visited_arrows++;
            CLEAVE_TRY(enter(w, w->analysis->log->arrows.items[arrow].from));
        } else {
            w->stack.count--;
            CLEAVE_TRY(settle(w, top->event));
        }
    }
    return CLEAVE_OK;
}

static cleave_status line_up(walk *w, int64_t number) {
    track_end *track = track_of(w, trace_event_at(w->analysis->log, number));
    if (!track)
        return out_of_memory();
    w->analysis->facts[number].issued_before = track->last_issued;
    track->last_issued = number;
    return CLEAVE_OK;
}

static cleave_status settle_all(trace_analysis *a) {
    int64_t *by_start = malloc((size_t)(a->log->events.count + 1) * sizeof *by_start);
    if (!by_start)
        return out_of_memory();
    size_t count = 0;
    TRACE_EACH (e, a->log)
        if (e->start > 0)
            by_start[count++] = trace_number_of(a->log, e);
    qsort_r(by_start, count, sizeof *by_start, compare_starts, a->log);
    walk w = {a};
    cleave_status status = CLEAVE_OK;
    for (size_t i = 0; i < count && status == CLEAVE_OK; i++)
        status = line_up(&w, by_start[i]);
    for (size_t i = 0; i < count && status == CLEAVE_OK; i++)
        status = settle_with_predecessors(&w, by_start[i]);
    track_end *track = w.tracks;
    HASH_CLEAR(hh, w.tracks);
    for (track_end *next; track; track = next) {
        next = track->hh.next;
        free(track);
    }
    VECTOR_FREE(&w.stack);
    free(by_start);
    return status;
}

static cleave_status find_critical_path(trace_analysis *a) {
    int64_t last = 0;
    for (int64_t i = 0; i < a->in_order.count; i++)
        if (a->facts[a->in_order.items[i]].chain_time > a->facts[last].chain_time)
            last = a->in_order.items[i];
    for (int64_t number = last; number > 0; number = a->facts[number].previous)
        a->facts[number].is_critical = true;
    for (int64_t i = 0; i < a->in_order.count; i++)
        if (a->facts[a->in_order.items[i]].is_critical)
            CLEAVE_TRY(VECTOR_PUSH(&a->critical_path, a->in_order.items[i]));
    return CLEAVE_OK;
}

cleave_status trace_analyse(trace_log *log, trace_analysis *a) {
    *a = (trace_analysis){.log = log,
                          .facts = calloc((size_t)log->events.count + 1, sizeof *a->facts),
                          .ended = log->began};
    if (!a->facts)
        return out_of_memory();
    if (log->devices.count > 0)
        qsort(log->devices.items, (size_t)log->devices.count, sizeof(trace_device),
              compare_devices);
    CLEAVE_TRY(trace_pair_messages(log));
    index_arrows(a);
    CLEAVE_TRY(settle_all(a));
    return find_critical_path(a);
}

void trace_analysis_free(trace_analysis *a) {
    free(a->facts);
    VECTOR_FREE(&a->in_order);
    VECTOR_FREE(&a->critical_path);
}
