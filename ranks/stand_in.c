/* Stand-ins for other ranks' tasks. */
#include "ranks/stand_in.h"

#include "scheduler/execute/submit.h"

/* A task's arguments are checked against one another. */
#define MOST_ARGUMENTS 16

static cleave_status forget_what_is_overwritten(task *t, obstacle *o) {
    (void)o;
    for (int i = 0; i < t->arg_count; i++) {
        const need *n = &t->needs[i];
        if (t->args[i].access != ACCESS_READ && n->slice->region)
            CLEAVE_TRY(store_forget(n->store, n->slice->region));
    }
    return CLEAVE_OK;
}

void stand_in_become(task *t) {
    t->action = TASK_MOVE;
    t->device = t->runtime->machine.host;
    t->hooks.prepare = forget_what_is_overwritten;
    for (need *n = t->needs; n < t->needs + t->arg_count; n++)
        n->reads = n->writes = false;
}

cleave_status stand_in_add(stale_list *stale, array_object *array, const region *cells) {
    if (!tree_first(&array->access_lists.tree, cells) && !map_first(&array->store.valid, cells))
        return CLEAVE_OK;
    return VECTOR_PUSH(stale, cleave_out(array_region_view(array, cells)));
}

cleave_status stand_in_submit(cluster *c, stale_list *stale, bool fills_padding) {
    submission s = {.action = TASK_MOVE,
                    .name = "written elsewhere",
                    .traits = {.ignores_poison = true, .fills_padding = fills_padding},
                    .admitted = stand_in_become,
                    .program_order = c->submissions};
    for (int64_t at = 0; at < stale->count; at += MOST_ARGUMENTS) {
        s.task = CLEAVE_TASK(.args = stale->items + at,
                             .arg_count = (int)min64(stale->count - at, MOST_ARGUMENTS));
        CLEAVE_TRY(submit_here(c->runtime, &s, NULL));
    }
    stale->count = 0;
    return CLEAVE_OK;
}
