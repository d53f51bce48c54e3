/* Asks the GPUs what has finished, and completes those fences. */
#include "device/poll.h"

void poll_begin(machine *m, gpu_poll *p) {
    *p = (gpu_poll){.machine = m, .abandons = m->lost != NULL};
    m->is_polled = true;
    m->poll_is_outdated = false;
    LIST_EACH (gpu_stream, gs, &m->busy_streams, link) {
        gs->poll = (stream_poll){.next = p->streams, .count = gs->outstanding_count};
        p->streams = gs;
        p->has_collectives |= gs == gs->device->streams[STREAM_COLLECTIVE];
    }
}

/* Only the poller takes fences off a stream, and others touch only the link after the last. */
static cleave_status ask_stream(gpu_stream *gs) {
    device *d = gs->device;
    for (list *link = &gs->outstanding; gs->poll.finished < gs->poll.count; gs->poll.finished++) {
        link = link->next;
        fence *f = CONTAINER_OF(link, fence, link);
        bool complete;
        CLEAVE_TRY(d->ops->event_query(d, f->event->native, &complete));
        if (!complete)
            break;
        if (f->start)
            f->seconds = d->ops->event_seconds(d, f->start->native, f->event->native);
    }
    return CLEAVE_OK;
}

static cleave_status ask_streams(const gpu_poll *p, bool *has_news) {
    if (p->has_collectives)
        CLEAVE_TRY(p->machine->gpu->ops->check_health(p->machine));
    for (gpu_stream *gs = p->streams; gs; gs = gs->poll.next) {
        CLEAVE_TRY(ask_stream(gs));
        *has_news |= gs->poll.finished > 0;
    }
    return CLEAVE_OK;
}

bool poll_ask(gpu_poll *p) {
    if (p->abandons) {
        p->machine->gpu->ops->abandon(p->machine);
        return true;
    }
    bool has_news = false;
    cleave_status status = ask_streams(p, &has_news);
    if (status != CLEAVE_OK)
        p->fault = failure_capture(status, 0);
    return has_news || p->fault;
}

static void complete_oldest(machine *m, gpu_stream *gs, bool abandoned) {
    fence *f = LIST_FIRST(&gs->outstanding, fence, link);
    list_remove(&f->link);
    if (--gs->outstanding_count == 0)
        list_remove(&gs->link);
    m->events_outstanding--;
    if (f->work && f->work->measured && f->seconds > 0)
        f->work->measured(f->work, f->seconds);
    free(f->work);
    gpu_event_release(f->event);
    gpu_event_release(f->start);
    f->gpu_stream = NULL;
    f->abandoned = abandoned;
    fence_complete(m, f);
    fence_release(f);
}

void poll_end(gpu_poll *p) {
    machine *m = p->machine;
    if (p->fault)
        machine_lose(m, p->fault);
    for (gpu_stream *gs = p->streams; gs; gs = gs->poll.next) {
        for (int64_t left = p->abandons ? gs->poll.count : gs->poll.finished; left > 0; left--)
            complete_oldest(m, gs, p->abandons);
        if (gs->is_discarded)
            gpu_stream_discard(gs);
    }
    m->is_polled = false;
}
