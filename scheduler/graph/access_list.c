/* An access list's life, and the search for the lists that overlap a slice. */
#include "scheduler/graph/access_list.h"

#include "scheduler/graph/array.h"

/* Unused lists of an array beyond this many go, oldest first. */
#define MOST_IDLE_LISTS 256
/* More would not be worth their memory, which could grow with the square of the lists. */
#define MOST_KEPT_OVERLAPS 64

static access_table *table_of(store *s) {
    return &array_of_store(s)->access_lists;
}

static void access_list_free(access_list *unused, store *s) {
    access_table *table = table_of(s);
    if (unused->slice->access_list == unused) {
        unused->slice->access_list = NULL;
        list_remove(&unused->idle_link);
        table->idle_count--;
    }
    tree_remove(&table->tree, &unused->node);
    table->version++;
    slice_release(&s->slices, unused->slice);
    VECTOR_FREE(&unused->overlaps);
    free(unused);
}

static void keep_at_most(store *s, int64_t idle) {
    access_table *table = table_of(s);
    while (table->idle_count > idle)
        access_list_free(LIST_FIRST(&table->idle, access_list, idle_link), s);
}

void access_lists_trim(store *s) {
    keep_at_most(s, MOST_IDLE_LISTS);
}

void access_lists_clear(store *s) {
    keep_at_most(s, 0);
}

static cleave_status access_list_new(const task *t, const need *n, access_list **result) {
    access_list *fresh = malloc(sizeof *fresh);
    if (!fresh)
        return out_of_memory();
    *fresh = (access_list){.parent = t->parent, .slice = n->slice};
    for (int access = 0; access < ACCESS_CLASSES; access++)
        list_init(&fresh->accesses[access]);
    tree_insert(&table_of(n->store)->tree, &fresh->node, n->slice->region);
    table_of(n->store)->version++;
    n->slice->references++;
    if (!t->parent)
        n->slice->access_list = fresh;
    *result = fresh;
    return CLEAVE_OK;
}

cleave_status access_list_join(argument *arg, const need *n, access_list *own) {
    if (!own) {
        CLEAVE_TRY(access_list_new(arg->task, n, &own));
    } else if (own->users == 0) {
        list_remove(&own->idle_link);
        table_of(n->store)->idle_count--;
    }
    own->users++;
    arg->access_list = own;
    list_init(&arg->access_link);
    return CLEAVE_OK;
}

/* A child's list would outlive the parent that it is known by, so it does not linger. */
void access_list_leave(argument *arg, store *s) {
    access_list *left = arg->access_list;
    list_remove(&arg->access_link);
    arg->access_list = NULL;
    if (--left->users > 0)
        return;
    if (left->parent) {
        access_list_free(left, s);
    } else {
        list_append(&table_of(s)->idle, &left->idle_link);
        table_of(s)->idle_count++;
    }
}

cleave_status access_list_reserve(const task *t, const need *n) {
    return VECTOR_RESERVE(&t->runtime->found_lists, table_of(n->store)->tree.count + 1);
}

/* Returns how many it has put in `found`. */
static int64_t search(const task *t, const need *n, access_list **found) {
    const region *r = n->slice->region;
    int64_t count = 0;
    for (tree_node *node = tree_first(&table_of(n->store)->tree, r); node;
         node = tree_next(node, r)) {
        access_list *other = CONTAINER_OF(node, access_list, node);
        if (other->parent == t->parent)
            found[count++] = other;
    }
    return count;
}

/* A sliding window would otherwise meet all the lists that it has left behind, every time. */
static int64_t drop_idle(const need *n, access_list **found, int64_t count) {
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++) {
        if (found[i]->users > 0 || found[i]->slice == n->slice)
            found[kept++] = found[i];
        else
            access_list_free(found[i], n->store);
    }
    return kept;
}

/* Without memory the tree is simply searched again. */
static void remember_overlaps(access_list *own, const access_table *table, access_list **found,
                              int64_t count) {
    own->overlaps.count = 0;
    if (count > MOST_KEPT_OVERLAPS || VECTOR_RESERVE(&own->overlaps, count) != CLEAVE_OK)
        return;
    while (own->overlaps.count < count)
        own->overlaps.items[own->overlaps.count++] = *found++;
    own->overlaps_as_of = table->version;
}

access_list_span access_list_overlaps(const task *t, const need *n) {
    const access_table *table = table_of(n->store);
    access_list *own = t->parent ? NULL : n->slice->access_list;
    access_list **found = t->runtime->found_lists.items;
    if (own && own->suffices) {
        found[0] = own;
        return (access_list_span){found, found + 1};
    }
    if (own && own->overlaps_as_of == table->version)
        return (access_list_span){own->overlaps.items, own->overlaps.items + own->overlaps.count};
    int64_t count = search(t, n, found);
    if (count > MOST_KEPT_OVERLAPS)
        count = drop_idle(n, found, count);
    if (own)
        remember_overlaps(own, table, found, count);
    return (access_list_span){found, found + count};
}

static bool is_for_device(const argument *arg) {
    const task *t = arg->task;
    const need *n = &t->needs[arg - t->args];
    return (n->reads || n->writes) && n->device != t->runtime->machine.host;
}

bool access_lists_lead_to_device(store *s, const region *r) {
    for (tree_node *n = tree_first(&table_of(s)->tree, r); n; n = tree_next(n, r)) {
        const access_list *each = CONTAINER_OF(n, access_list, node);
        for (int access = 0; access < ACCESS_CLASSES && !each->parent; access++)
            LIST_EACH (const argument, arg, &each->accesses[access], access_link)
                if (is_for_device(arg))
                    return true;
    }
    return false;
}
