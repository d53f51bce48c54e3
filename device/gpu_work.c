/* Takes work from its decision to its streams. */
#include "device/gpu_work.h"

#include <stdalign.h>

void *gpu_work_new(size_t size, int most_turns) {
    size_t turns_at = (size_t)round_up((int64_t)size, alignof(stream_turn));
    gpu_work *w = calloc(1, turns_at + (size_t)most_turns * sizeof(stream_turn));
    if (w)
        w->turns = (stream_turn *)(void *)((char *)w + turns_at);
    return w;
}

static machine *machine_of(const gpu_work *w) {
    return w->turns[0].gpu_stream->device->machine;
}

static cleave_status create_fence(device *d, bool is_sampled, fence **result) {
    fence *f;
    CLEAVE_TRY(fence_create(&f));
    cleave_status status = gpu_event_take(d, is_sampled, &f->event);
    if (status == CLEAVE_OK && is_sampled)
        status = gpu_event_take(d, true, &f->start);
    if (status == CLEAVE_OK) {
        *result = f;
    } else {
        gpu_event_release(f->event);
        fence_release(f);
    }
    return status;
}

cleave_status gpu_work_wait(gpu_work *w, gpu_stream *gs, const fence_set *waits) {
    int64_t unmet = 0;
    for (int64_t i = 0; i < waits->count; i++)
        unmet += gpu_stream_must_wait(gs, waits->items[i]);
    stream_turn *turn = &w->turns[w->count];
    *turn = (stream_turn){.work = w, .gpu_stream = gs};
    turn->follows_first = w->is_joint && w->count > 0 && unmet > 1;
    CLEAVE_TRY(VECTOR_RESERVE(&turn->waits, turn->follows_first ? 0 : unmet));
    cleave_status status = create_fence(gs->device, w->is_sampled && w->count == 0, &turn->done);
    if (status != CLEAVE_OK) {
        VECTOR_FREE(&turn->waits);
        return status;
    }
    for (int64_t i = 0; i < waits->count && !turn->follows_first; i++)
        if (gpu_stream_must_wait(gs, waits->items[i]))
            event_set_add(&turn->waits, waits->items[i]);
    for (int64_t i = 0; i < waits->count; i++)
        if (gpu_stream_must_wait(gs, waits->items[i]))
            gpu_stream_note_wait(gs, waits->items[i]);
    turn->done->gpu_stream = gs;
    turn->done->sequence = ++gs->last_sequence;
    list_append(&gs->turns, &turn->link);
    w->count++;
    return CLEAVE_OK;
}

static cleave_status follow(const stream_turn *later, const stream_turn *earlier) {
    gpu_stream *gs = later->gpu_stream;
    return gs->device->ops->event_wait(gs->device, gs->native, earlier->done->event->native);
}

static cleave_status record(const stream_turn *turn) {
    return gpu_event_record(turn->done->event, turn->gpu_stream->native);
}

cleave_status gpu_work_order_turns(const stream_turn *earlier, const stream_turn *later) {
    CLEAVE_TRY(record(earlier));
    return follow(later, earlier);
}

/* The first turn's event serves twice, since a wait takes the record that precedes it (C4). */
static cleave_status enqueue_waits(const gpu_work *w) {
    const stream_turn *first = w->turns;
    bool has_recorded = false;
    for (const stream_turn *turn = first; turn < first + w->count; turn++) {
        gpu_stream *gs = turn->gpu_stream;
        CLEAVE_TRY(event_set_wait(&turn->waits, gs->device, gs->native));
        if (!turn->follows_first)
            continue;
        if (!has_recorded)
            CLEAVE_TRY(record(first));
        has_recorded = true;
        CLEAVE_TRY(follow(turn, first));
    }
    return w->is_sampled ? gpu_event_record(first->done->start, first->gpu_stream->native)
                         : CLEAVE_OK;
}

static cleave_status enqueue_records(const gpu_work *w) {
    for (const stream_turn *turn = w->turns + 1; turn < w->turns + w->count; turn++) {
        CLEAVE_TRY(record(turn));
        if (w->is_joint)
            CLEAVE_TRY(follow(w->turns, turn));
    }
    return record(w->turns);
}

static bool is_sound(const gpu_work *w) {
    return !w->is_cancelled && !w->fault;
}

static void note_outcome(gpu_work *w, cleave_status status) {
    if (status != CLEAVE_OK)
        w->fault = failure_capture(status, 0);
}

bool gpu_work_open(gpu_work *w) {
    if (is_sound(w))
        note_outcome(w, enqueue_waits(w));
    return is_sound(w);
}

void gpu_work_close(gpu_work *w) {
    if (is_sound(w))
        note_outcome(w, enqueue_records(w));
}

void machine_lose(machine *m, failure *cause) {
    if (m->lost)
        failure_release(cause);
    else
        m->lost = cause;
    m->poll_is_outdated = true;
}

static bool is_first_in_line(const stream_turn *turn) {
    return turn->gpu_stream->turns.next == &turn->link;
}

static bool may_begin(const machine *m, const gpu_work *w) {
    for (const stream_turn *turn = w->turns; turn < w->turns + w->count; turn++) {
        if (!is_first_in_line(turn))
            return false;
        for (int64_t i = 0; i < turn->waits.count; i++)
            if (!turn->waits.items[i]->is_recorded)
                return false;
    }
    return !w->is_collective || m->kernel_functions == 0;
}

static void begin_what_may(machine *m) {
    LIST_EACH (gpu_work, w, &m->next_in_line, errand.link) {
        if (!may_begin(m, w))
            continue;
        w->is_cancelled = m->lost != NULL;
        list_remove(&w->errand.link);
        list_append(&m->errands, &w->errand.link);
    }
}

/* Work joins the machine's list when it heads its first stream, so that list stays short. */
static void call_next(machine *m, const gpu_stream *gs) {
    stream_turn *next = LIST_FIRST(&gs->turns, stream_turn, link);
    if (next == next->work->turns)
        list_append(&m->next_in_line, &next->work->errand.link);
}

/* On a lost machine the event may not be recorded after all, but nothing waits for it there. */
static void end_turn(machine *m, stream_turn *turn) {
    gpu_stream *gs = turn->gpu_stream;
    fence *f = turn->done;
    event_set_release(&turn->waits);
    list_remove(&turn->link);
    if (!list_is_empty(&gs->turns))
        call_next(m, gs);
    f->state = FENCE_RECORDED;
    f->event->is_recorded = true;
    list_append(&gs->outstanding, &f->link);
    if (gs->outstanding_count++ == 0) {
        list_append(&m->busy_streams, &gs->link);
        m->poll_is_outdated = true;
    }
    m->events_outstanding++;
    list_move_all(&m->due, &f->waiters);
}

static void end_turns(machine *m, gpu_work *w) {
    if (w->fault)
        machine_lose(m, w->fault);
    for (int i = 0; i < w->count; i++)
        end_turn(m, &w->turns[i]);
    begin_what_may(m);
}

static void run_posted(errand *self) {
    gpu_work *w = CONTAINER_OF(self, gpu_work, errand);
    if (gpu_work_open(w) && w->enqueue)
        note_outcome(w, w->enqueue(w));
    gpu_work_close(w);
}

static void finish_posted(errand *self) {
    gpu_work *w = CONTAINER_OF(self, gpu_work, errand);
    machine *m = self->machine;
    w->turns[0].done->work = w;
    if (w->is_collective && --m->collectives == 0)
        list_move_all(&m->due, &m->behind_collectives);
    end_turns(m, w);
}

void gpu_work_post(gpu_work *w) {
    if (w->count == 0) {
        free(w);
        return;
    }
    machine *m = w->errand.machine = machine_of(w);
    w->errand.run = run_posted;
    w->errand.finish = finish_posted;
    m->collectives += w->is_collective;
    if (is_first_in_line(w->turns)) {
        call_next(m, w->turns[0].gpu_stream);
        begin_what_may(m);
    }
}

cleave_status gpu_stream_mark(gpu_stream *gs, const fence_set *waits, fence **marked) {
    gpu_work *w = gpu_work_new(sizeof *w, 1);
    if (!w)
        return out_of_memory();
    cleave_status status = gpu_work_wait(w, gs, waits ? waits : &(fence_set){0});
    if (status == CLEAVE_OK)
        *marked = fence_retain(w->turns[0].done);
    gpu_work_post(w);
    return status;
}

void gpu_work_admit(gpu_work *w) {
    machine_of(w)->kernel_functions++;
}

void gpu_work_dismiss(gpu_work *w) {
    machine *m = machine_of(w);
    m->kernel_functions--;
    end_turns(m, w);
}
