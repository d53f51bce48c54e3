/* Finds a task's predecessors from the slices that it declares. */
#include "scheduler/graph/tracker.h"

#include "scheduler/graph/array.h"

typedef struct track {
    const task *parent;
    slice *slice;
    int64_t users;
    /* No sibling's track overlaps it, or none has been used since a write through this one. Then
     * following its accesses is enough. Examining an overlapping slice takes that away. */
    bool suffices;
    list accesses[ACCESS_CLASSES];
    /* The latest argument of the task being examined that names this slice. */
    uint64_t examining;
    int examined_index;
    bool examined_writes;
    tree_node node;
} track;

static track *track_of(tree_node *node) {
    return node ? CONTAINER_OF(node, track, node) : NULL;
}

static region_tree *tracks_of(const need *n) {
    return &array_of_store(n->store)->tracks;
}

/* This spares a repeated slice the search, however many tracks there are. */
static track *sufficient_track(const task *t, const need *n) {
    track *own = t->parent ? NULL : n->slice->track;
    return own && own->suffices ? own : NULL;
}

static track *first_track(const task *t, const need *n) {
    return sufficient_track(t, n) ? sufficient_track(t, n)
                                  : track_of(tree_first(tracks_of(n), n->slice->region));
}

static track *next_track(track *current, const task *t, const need *n) {
    return sufficient_track(t, n) ? NULL : track_of(tree_next(&current->node, n->slice->region));
}

/* The tracks that overlap a task's argument, its siblings' among them. */
#define TRACK_EACH(each, t, n)                                                                     \
    for (track * (each) = first_track(t, n); (each); (each) = next_track(each, t, n))

static const argument *latest_in(const list *link) {
    return CONTAINER_OF(link->previous, const argument, track_link);
}

cleave_status tracker_follow(task *t, task *predecessor) {
    if (predecessor->has_ended || predecessor->last_successor == t->item.order)
        return CLEAVE_OK;
    predecessor->last_successor = t->item.order;
    return VECTOR_PUSH(&t->runtime->predecessors, predecessor);
}

/* A receive changes no value, so earlier readers, which are of other ranks, do not hold it up. */
static bool conflict(access_class later, access_class earlier) {
    if (later == ACCESS_RECEIVE)
        return earlier != ACCESS_READ;
    return later != earlier || later == ACCESS_WRITE;
}

/* Follows the conflicting accesses that came after `cutoff`, and says if there are any. */
static cleave_status follow_conflicts(task *t, const track *other, access_class access,
                                      uint64_t cutoff, bool *has_followed) {
    for (access_class theirs = 0; theirs < ACCESS_CLASSES; theirs++) {
        const list *head = &other->accesses[theirs];
        for (const list *link = head; conflict(access, theirs) && link->previous != head;
             link = link->previous) {
            task *earlier = latest_in(link)->task;
            if (earlier->item.order <= cutoff)
                break;
            CLEAVE_TRY(tracker_follow(t, earlier));
            *has_followed = true;
        }
    }
    return CLEAVE_OK;
}

static cleave_status check_against_own(task *t, int index, const track *other) {
    need *n = &t->needs[index], *earlier = &t->needs[other->examined_index];
    bool same_view = other->slice == n->slice;
    if ((t->args[index].access != ACCESS_READ || other->examined_writes) &&
        (!same_view || earlier->device != n->device))
        return FAIL(CLEAVE_ERR_INVALID,
                    "arguments %d and %d overlap in array '%s', at %s and %s, and one is written",
                    other->examined_index, index, array_of_store(n->store)->name,
                    region_format(other->slice->region).text, region_format(n->slice->region).text);
    for (earlier = t->needs; same_view && earlier < n; earlier++) {
        if (earlier->slice != n->slice || !(earlier->reads || earlier->writes))
            continue;
        if (n->writes || earlier->writes)
            n->is_overwritten = earlier->is_overwritten = true;
        if (earlier->device == n->device)
            n->is_repeat = true;
        else
            n->has_audience = earlier->has_audience = true;
    }
    return CLEAVE_OK;
}

static cleave_status track_new(const task *t, const need *n, track **result) {
    track *fresh = malloc(sizeof *fresh);
    if (!fresh)
        return out_of_memory();
    *fresh = (track){.parent = t->parent, .slice = n->slice};
    for (int access = 0; access < ACCESS_CLASSES; access++)
        list_init(&fresh->accesses[access]);
    tree_insert(tracks_of(n), &fresh->node, n->slice->region);
    if (!t->parent)
        n->slice->track = fresh;
    *result = fresh;
    return CLEAVE_OK;
}

cleave_status tracker_examine(task *t, int index) {
    const need *n = &t->needs[index];
    argument *arg = &t->args[index];
    const region *r = n->slice->region;
    if (!r)
        return CLEAVE_OK;
    track *own = NULL;
    task *cover = NULL; /* the latest that writes all of the slice */
    bool is_alone = true, has_followed = false;
    TRACK_EACH (other, t, n) {
        if (other->parent != t->parent)
            continue;
        if (other->slice == n->slice)
            own = other;
        else
            is_alone = other->suffices = false;
        if (other->examining == t->item.order)
            CLEAVE_TRY(check_against_own(t, index, other));
        const list *writes = &other->accesses[ACCESS_WRITE];
        task *writer = list_is_empty(writes) ? NULL : latest_in(writes)->task;
        if (writer && (!cover || writer->item.order > cover->item.order) &&
            region_contains(other->slice->region, r))
            cover = writer;
    }
    /* Earlier accesses precede the cover and later ones follow it, which saves their edges. */
    if (own || !is_alone)
        TRACK_EACH (other, t, n)
            if (other->parent == t->parent)
                CLEAVE_TRY(follow_conflicts(t, other, arg->access, cover ? cover->item.order : 0,
                                            &has_followed));
    if (cover && !has_followed)
        CLEAVE_TRY(tracker_follow(t, cover));

    if (!own)
        CLEAVE_TRY(track_new(t, n, &own));
    own->suffices = is_alone;
    own->examined_writes =
        arg->access != ACCESS_READ || (own->examining == t->item.order && own->examined_writes);
    own->examining = t->item.order;
    own->examined_index = index;
    own->users++;
    arg->track = own;
    list_init(&arg->track_link);
    return CLEAVE_OK;
}

static void leave_track(argument *arg, region_tree *tracks) {
    track *left = arg->track;
    list_remove(&arg->track_link);
    arg->track = NULL;
    if (--left->users == 0) {
        if (left->slice->track == left)
            left->slice->track = NULL;
        tree_remove(tracks, &left->node);
        free(left);
    }
}

/* Whoever would have followed these accesses now follows the write that covers them. */
static void forget_covered(const task *t, const need *n) {
    const region *r = n->slice->region;
    for (track *other = first_track(t, n), *next; other; other = next) {
        next = next_track(other, t, n);
        if (other->parent != t->parent || !region_contains(r, other->slice->region))
            continue;
        list covered;
        list_init(&covered);
        for (int access = 0; access < ACCESS_CLASSES; access++)
            list_move_all(&covered, &other->accesses[access]);
        LIST_EACH (argument, arg, &covered, track_link)
            leave_track(arg, tracks_of(n));
    }
}

void tracker_enter(task *t) {
    for (int i = 0; i < t->arg_count; i++)
        if (t->args[i].track && t->args[i].access == ACCESS_WRITE)
            forget_covered(t, &t->needs[i]);
    for (argument *arg = t->args; arg < t->args + t->arg_count; arg++)
        if (arg->track) {
            list_append(&arg->track->accesses[arg->access], &arg->track_link);
            arg->track->suffices |= arg->access == ACCESS_WRITE;
        }
}

void tracker_remove(task *t) {
    for (int i = 0; i < t->arg_count; i++)
        if (t->args[i].track)
            leave_track(&t->args[i], tracks_of(&t->needs[i]));
}
