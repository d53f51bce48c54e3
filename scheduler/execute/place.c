/* Under Cleave's policies a task is placed when it becomes ready. Under a stock policy it is
 * offered to StarPU with its cost on each device, and placed by the worker that gets it. */
#include "scheduler/execute/place.h"

static placement_request describe_task(task *t) {
    timing_table *timings = &t->runtime->placement.timings;
    placement_request request = {.kernel = &t->kernel,
                                 .needs = t->needs,
                                 .count = t->arg_count,
                                 .preferred = t->preferred,
                                 .bytes = placement_bytes(t->needs, t->arg_count)};
    if (t->traits.is_untimed)
        return request;
    request.timing = timings_find(timings, &t->kernel, request.bytes);
    if (!request.timing && !timings_are_full(timings)) {
        runtime_unlock(t->runtime);
        model *loaded = timings_load_model(timings, &t->kernel);
        runtime_lock(t->runtime);
        request.timing = timings_add(timings, &t->kernel, request.bytes, loaded);
    }
    return request;
}

static device *choose_device(task *t, placement_request *request) {
    placement *p = &t->runtime->placement;
    device_set accepted = device_set_common(
        t->allowed, device_set_of_bits(p->machine->own.range.first, engine_offer_accepted()));
    request->allowed =
        placement_choices(p, accepted.count > 0 ? accepted : t->allowed, t->preferred);
    device *chosen = &p->machine->devices[request->allowed.first];
    if (request->allowed.count == 1)
        return chosen;
    cleave_candidate candidates[CLEAVE_MAX_DEVICES];
    int count = placement_describe(p, request, candidates);
    if (p->has_users_placer)
        runtime_unlock(t->runtime);
    cleave_status status = placement_choose(p, task_name(t), candidates, count, &chosen);
    if (p->has_users_placer) {
        thread_context = NULL; /* it may have made another current */
        runtime_lock(t->runtime);
    }
    if (status != CLEAVE_OK)
        task_fail_here(t, status);
    return chosen;
}

static void place_task(task *t) {
    if (t->action != TASK_KERNEL) {
        task_assign(t, t->device);
        return;
    }
    placement_request request = describe_task(t);
    task_assign(t, t->device ? t->device : choose_device(t, &request));
    placement_enqueue(&t->runtime->placement, &request, t->device, &t->ticket);
}

/* GPU work may be waiting for what only marks a point, plans or moves data, so where there are GPUs
 * that does not queue behind CPU kernels. A move may be long, so it has a queue apart. */
static engine_queue *queue_on(const task *t, const device *d) {
    const placement *p = &t->runtime->placement;
    if (d != p->machine->host || !p->machine->gpu ||
        (t->action == TASK_KERNEL && !t->traits.only_plans))
        return device_is_here(d) ? p->queues[d->place] : NULL;
    bool is_brief = t->action == TASK_KERNEL || t->arg_count == 0;
    return is_brief ? p->brief_work : p->moves_to_host;
}

engine_queue *place_queue(const task *t) {
    return queue_on(t, t->device);
}

bool place_on_this_worker(task *t) {
    place_task(t);
    t->item.queue = place_queue(t);
    if (t->item.queue == engine_current_queue())
        return true;
    engine_push(&t->item);
    return false;
}

static void offer_to_stock_policy(task *t) {
    if (!t->device) {
        placement_request request = describe_task(t);
        request.allowed = t->allowed;
        t->item.offer = placement_offer(&t->runtime->placement, &request);
    }
    if (t->item.offer)
        return;
    place_task(t);
    engine_bid bid = {t->device->place, place_queue(t), t->ticket.seconds};
    t->item.offer = engine_offer_create(task_name(t), &bid, 1);
}

void execute_place(engine_item *item) {
    task *t = task_of_item(item);
    cleave_runtime *rt = t->runtime;
    bool is_offered = t->action == TASK_KERNEL && engine_has_stock_policy();
    /* With one device there is no choice and no backlog, so the lock can be spared. */
    if (!t->is_placed && t->action == TASK_KERNEL &&
        (is_offered || rt->machine.own.range.count > 1)) {
        runtime_lock(rt);
        if (is_offered)
            offer_to_stock_policy(t);
        else
            place_task(t);
        runtime_unlock(rt);
    }
    item->queue = queue_on(t, t->device ? t->device : &rt->machine.devices[t->allowed.first]);
}
