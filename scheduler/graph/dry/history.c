/* A tree of accesses for each array and memory. A write drops what it covers, and reads of one
 * region share an entry, so a loop leaves it small. */
#include "scheduler/graph/dry/history.h"

/* Its region follows it in the same block. */
typedef struct entry {
    tree_node node;
    list link;
    bool writes;
    step_number step;
} entry;

static entry *entry_of(tree_node *node) {
    return node ? CONTAINER_OF(node, entry, node) : NULL;
}

static void forget_all(dry_array *a) {
    LIST_EACH (entry, e, &a->access_list, link)
        free(e);
    list_init(&a->access_list);
    memset(a->accesses, 0, sizeof a->accesses);
}

dry_array *dry_array_of(array_object *array) {
    if (array->dry)
        return array->dry;
    array->dry = calloc(1, sizeof *array->dry);
    if (array->dry)
        list_init(&array->dry->access_list);
    else
        array->runtime->dry_run->log.simulation.lacks_memory = true;
    return array->dry;
}

void dry_array_free(dry_array *a) {
    if (!a)
        return;
    forget_all(a);
    map_clear(&a->unknown);
    free(a->allocation);
    free(a);
}

static dry_array *current(const dry_log *log, store *s) {
    dry_array *a = dry_array_of(array_of_store(s));
    if (a && a->accesses_as_of != log->first) {
        forget_all(a);
        a->accesses_as_of = log->first;
    }
    return a;
}

void history_follow(dry_log *log, dry_access access, step_number step) {
    dry_array *a = current(log, access.store);
    if (!a)
        return;
    region_tree *tree = &a->accesses[access.device->place];
    for (entry *e = entry_of(tree_first(tree, access.region)); e;
         e = entry_of(tree_next(&e->node, access.region)))
        if (e->writes || access.writes)
            simulation_order(&log->simulation, e->step, step, AFTER_END);
}

static void join_reader(dry_log *log, entry *e, step_number step) {
    step_number both = simulation_add(&log->simulation, (step_work){0});
    simulation_order(&log->simulation, e->step, both, AFTER_END);
    simulation_order(&log->simulation, step, both, AFTER_END);
    e->step = both;
}

void history_note(dry_log *log, dry_access access, step_number step) {
    dry_array *a = current(log, access.store);
    if (!a)
        return;
    region_tree *tree = &a->accesses[access.device->place];
    for (entry *e = entry_of(tree_first(tree, access.region)), *next; e; e = next) {
        next = entry_of(tree_next(&e->node, access.region));
        if (!access.writes && !e->writes && region_equal(access.region, e->node.region)) {
            join_reader(log, e, step);
            return;
        }
        if (access.writes && region_contains(access.region, e->node.region)) {
            tree_remove(tree, &e->node);
            list_remove(&e->link);
            free(e);
        }
    }
    entry *added = malloc(sizeof *added + region_size(access.region->axes));
    if (!added) {
        log->simulation.lacks_memory = true;
        return;
    }
    *added = (entry){.writes = access.writes, .step = step};
    region *stored = (region *)(void *)(added + 1);
    region_copy(stored, access.region);
    tree_insert(tree, &added->node, stored);
    list_append(&a->access_list, &added->link);
}
