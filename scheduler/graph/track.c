/* A track's life, and the search for the tracks that overlap a slice. */
#include "scheduler/graph/track.h"

#include "scheduler/graph/array.h"

/* Unused tracks of an array beyond this many go, oldest first. */
#define MOST_IDLE_TRACKS 256
/* More would not be worth their memory, which could grow with the square of the tracks. */
#define MOST_KEPT_OVERLAPS 64

static track_table *table_of(store *s) {
    return &array_of_store(s)->tracks;
}

static void track_free(track *unused, store *s) {
    track_table *table = table_of(s);
    if (unused->slice->track == unused) {
        unused->slice->track = NULL;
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
    track_table *table = table_of(s);
    while (table->idle_count > idle)
        track_free(LIST_FIRST(&table->idle, track, idle_link), s);
}

void tracks_trim(store *s) {
    keep_at_most(s, MOST_IDLE_TRACKS);
}

void tracks_clear(store *s) {
    keep_at_most(s, 0);
}

static cleave_status track_new(const task *t, const need *n, track **result) {
    track *fresh = malloc(sizeof *fresh);
    if (!fresh)
        return out_of_memory();
    *fresh = (track){.parent = t->parent, .slice = n->slice};
    for (int access = 0; access < ACCESS_CLASSES; access++)
        list_init(&fresh->accesses[access]);
    tree_insert(&table_of(n->store)->tree, &fresh->node, n->slice->region);
    table_of(n->store)->version++;
    n->slice->references++;
    if (!t->parent)
        n->slice->track = fresh;
    *result = fresh;
    return CLEAVE_OK;
}

cleave_status track_join(argument *arg, const need *n, track *own) {
    if (!own) {
        CLEAVE_TRY(track_new(arg->task, n, &own));
    } else if (own->users == 0) {
        list_remove(&own->idle_link);
        table_of(n->store)->idle_count--;
    }
    own->users++;
    arg->track = own;
    list_init(&arg->track_link);
    return CLEAVE_OK;
}

/* A child's track would outlive the parent that it is known by, so it does not linger. */
void track_leave(argument *arg, store *s) {
    track *left = arg->track;
    list_remove(&arg->track_link);
    arg->track = NULL;
    if (--left->users > 0)
        return;
    if (left->parent) {
        track_free(left, s);
    } else {
        list_append(&table_of(s)->idle, &left->idle_link);
        table_of(s)->idle_count++;
    }
}

cleave_status track_reserve(const task *t, const need *n) {
    return VECTOR_RESERVE(&t->runtime->found_tracks, table_of(n->store)->tree.count + 1);
}

/* Returns how many it has put in `found`. */
static int64_t search(const task *t, const need *n, track **found) {
    const region *r = n->slice->region;
    int64_t count = 0;
    for (tree_node *node = tree_first(&table_of(n->store)->tree, r); node;
         node = tree_next(node, r)) {
        track *other = CONTAINER_OF(node, track, node);
        if (other->parent == t->parent)
            found[count++] = other;
    }
    return count;
}

/* A sliding window would otherwise meet all the tracks that it has left behind, every time. */
static int64_t drop_idle(const need *n, track **found, int64_t count) {
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++) {
        if (found[i]->users > 0 || found[i]->slice == n->slice)
            found[kept++] = found[i];
        else
            track_free(found[i], n->store);
    }
    return kept;
}

/* Without memory the tree is simply searched again. */
static void remember_overlaps(track *own, const track_table *table, track **found, int64_t count) {
    own->overlaps.count = 0;
    if (count > MOST_KEPT_OVERLAPS || VECTOR_RESERVE(&own->overlaps, count) != CLEAVE_OK)
        return;
    while (own->overlaps.count < count)
        own->overlaps.items[own->overlaps.count++] = *found++;
    own->overlaps_as_of = table->version;
}

track_span track_overlaps(const task *t, const need *n) {
    const track_table *table = table_of(n->store);
    track *own = t->parent ? NULL : n->slice->track;
    track **found = t->runtime->found_tracks.items;
    if (own && own->suffices) {
        found[0] = own;
        return (track_span){found, found + 1};
    }
    if (own && own->overlaps_as_of == table->version)
        return (track_span){own->overlaps.items, own->overlaps.items + own->overlaps.count};
    int64_t count = search(t, n, found);
    if (count > MOST_KEPT_OVERLAPS)
        count = drop_idle(n, found, count);
    if (own)
        remember_overlaps(own, table, found, count);
    return (track_span){found, found + count};
}
