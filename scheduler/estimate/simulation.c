/* Takes the steps from a heap in the order of readiness. A step is never ready before the one that
 * released it, so each can be given its start as it is taken. */
#include "scheduler/estimate/simulation.h"

#define NO_EDGE (-1)

typedef struct simulated_step {
    step_work work;
    int32_t first_edge;

    /* Of one pass. */
    int32_t unmet, unmet_optional;
    double ready, start;
    step_number cause; /* what it waited for last */
} simulated_step;

typedef struct simulated_edge {
    step_number later;
    int32_t next;
    edge_kind kind;
    bool is_dropped;
} simulated_edge;

typedef struct resource {
    double free_at;
    step_number user;
} resource;

typedef struct pass {
    simulated_step *steps;
    simulated_edge *edges;
    int32_t count;
    resource *resources;
    step_number *heap;
    int32_t heap_size;
    /* The steps that have come to wait for optional edges alone, in that order. */
    step_number *stalled;
    int32_t stalled_count, next_stalled;
    bool has_dropped;
} pass;

step_number simulation_add(simulation *s, step_work work) {
    if (VECTOR_PUSH(&s->steps, ((simulated_step){.work = work, .first_edge = NO_EDGE}))) {
        s->lacks_memory = true;
        return NO_SIMULATED_STEP;
    }
    s->resources = (int)max64(s->resources, work.first + work.servers);
    return (step_number)s->steps.count - 1;
}

void simulation_order(simulation *s, step_number earlier, step_number later, edge_kind kind) {
    if (earlier < 0 || later < 0 || earlier == later || s->lacks_memory)
        return;
    simulated_step *from = &s->steps.items[earlier];
    if (from->first_edge != NO_EDGE && s->edges.items[from->first_edge].later == later &&
        s->edges.items[from->first_edge].kind == kind)
        return;
    if (s->edges.count < INT32_MAX &&
        VECTOR_PUSH(&s->edges, ((simulated_edge){later, from->first_edge, kind})) == CLEAVE_OK)
        from->first_edge = (int32_t)s->edges.count - 1;
    else
        s->lacks_memory = true;
}

static double end_of(const simulated_step *step) {
    return step->start + step->work.seconds + step->work.latency;
}

static bool goes_first(const pass *p, step_number a, step_number b) {
    return p->steps[a].ready < p->steps[b].ready ||
           (p->steps[a].ready == p->steps[b].ready && a < b);
}

static void heap_push(pass *p, step_number step) {
    int32_t at = p->heap_size++;
    for (; at > 0 && goes_first(p, step, p->heap[(at - 1) / 2]); at = (at - 1) / 2)
        p->heap[at] = p->heap[(at - 1) / 2];
    p->heap[at] = step;
}

static step_number heap_pop(pass *p) {
    step_number first = p->heap[0], moved = p->heap[--p->heap_size];
    int32_t at = 0;
    for (int32_t child = 1; child < p->heap_size; at = child, child = 2 * at + 1) {
        child += child + 1 < p->heap_size && goes_first(p, p->heap[child + 1], p->heap[child]);
        if (!goes_first(p, p->heap[child], moved))
            break;
        p->heap[at] = p->heap[child];
    }
    p->heap[at] = moved;
    return first;
}

static void offer(pass *p, step_number step) {
    if (p->steps[step].unmet_optional == 0)
        heap_push(p, step);
    else
        p->stalled[p->stalled_count++] = step;
}

static void begin_pass(pass *p, const simulation *s) {
    p->heap_size = p->stalled_count = p->next_stalled = 0;
    p->has_dropped = false;
    for (int i = 0; i < s->resources; i++)
        p->resources[i] = (resource){0, NO_SIMULATED_STEP};
    for (simulated_step *step = p->steps; step < p->steps + p->count; step++)
        *step = (simulated_step){step->work, step->first_edge, .cause = NO_SIMULATED_STEP};
    for (const simulated_edge *e = p->edges; e < p->edges + s->edges.count; e++) {
        p->steps[e->later].unmet += e->kind != AFTER_START_IF_POSSIBLE;
        p->steps[e->later].unmet_optional += e->kind == AFTER_START_IF_POSSIBLE && !e->is_dropped;
    }
    for (step_number i = 0; i < p->count; i++)
        if (p->steps[i].unmet == 0)
            offer(p, i);
}

static void occupy(pass *p, step_number number) {
    simulated_step *step = &p->steps[number];
    step->start = step->ready;
    if (step->work.servers == 0)
        return;
    resource *first = &p->resources[step->work.first], *best = first;
    for (resource *r = first; r < first + step->work.servers && best->free_at > step->ready; r++)
        best = r->free_at < best->free_at ? r : best;
    if (best->free_at > step->ready) {
        step->start = best->free_at;
        step->cause = best->user;
    }
    *best = (resource){step->start + step->work.seconds, number};
}

static void release_successors(pass *p, step_number number) {
    const simulated_step *step = &p->steps[number];
    for (int32_t at = step->first_edge; at != NO_EDGE; at = p->edges[at].next) {
        simulated_edge *e = &p->edges[at];
        simulated_step *later = &p->steps[e->later];
        bool is_optional = e->kind == AFTER_START_IF_POSSIBLE;
        e->is_dropped |= is_optional && later->unmet_optional == 0;
        if (e->is_dropped)
            continue;
        double time = e->kind == AFTER_END ? end_of(step) : step->start;
        if (time >= later->ready) {
            later->ready = time;
            later->cause = number;
        }
        if (!is_optional && --later->unmet == 0)
            offer(p, e->later);
        else if (is_optional && --later->unmet_optional == 0 && later->unmet == 0)
            heap_push(p, e->later);
    }
}

/* When nothing else can go on, what a stalled step waits for must be waiting for a stalled step. */
static bool break_circle(pass *p) {
    while (p->next_stalled < p->stalled_count) {
        step_number step = p->stalled[p->next_stalled++];
        if (p->steps[step].unmet_optional == 0)
            continue;
        p->steps[step].unmet_optional = 0;
        heap_push(p, step);
        p->has_dropped = true;
        return true;
    }
    return false;
}

/* Returns the step that ends last. */
static step_number run_pass(pass *p, const simulation *s) {
    step_number last = NO_SIMULATED_STEP;
    begin_pass(p, s);
    while (p->heap_size > 0 || break_circle(p)) {
        step_number next = heap_pop(p);
        occupy(p, next);
        release_successors(p, next);
        if (last < 0 || end_of(&p->steps[next]) > end_of(&p->steps[last]))
            last = next;
    }
    return last;
}

/* Each step of the chain accounts for the time from its own start to that of the next. */
static void add_chain(const pass *p, step_number last, double seconds[CLEAVE_RESOURCES]) {
    double until = last < 0 ? 0 : end_of(&p->steps[last]);
    for (step_number at = last; at >= 0; at = p->steps[at].cause) {
        const simulated_step *step = &p->steps[at];
        double span = until - step->start;
        double busy = span < step->work.seconds ? span : step->work.seconds;
        seconds[step->work.kind] += busy;
        seconds[step->work.latency > 0 ? CLEAVE_RESOURCE_LATENCY : step->work.kind] += span - busy;
        until = step->start;
    }
}

void simulation_run(simulation *s, double seconds[CLEAVE_RESOURCES]) {
    size_t count = (size_t)s->steps.count;
    pass p = {.steps = s->steps.items,
              .edges = s->edges.items,
              .count = (int32_t)count,
              .resources = calloc((size_t)s->resources + 1, sizeof(resource)),
              .heap = calloc(count + 1, sizeof(step_number)),
              .stalled = calloc(count + 1, sizeof(step_number))};
    s->lacks_memory |= !p.resources || !p.heap || !p.stalled;
    if (!s->lacks_memory && count > 0) {
        step_number last = run_pass(&p, s);
        /* A step that was freed from a circle has been served out of its turn. */
        add_chain(&p, p.has_dropped ? run_pass(&p, s) : last, seconds);
    }
    free(p.resources);
    free(p.heap);
    free(p.stalled);
    s->steps.count = s->edges.count = 0;
}

void simulation_free(simulation *s) {
    VECTOR_FREE(&s->steps);
    VECTOR_FREE(&s->edges);
}
