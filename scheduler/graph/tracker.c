/* Finds a task's predecessors from the slices that it declares. */
#include "scheduler/graph/tracker.h"

#include "scheduler/graph/access_list.h"
#include "scheduler/graph/array.h"

static const argument *latest_in(const list *link) {
    return CONTAINER_OF(link->previous, const argument, access_link);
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

/* Follows the accesses in a list that came after `cutoff`, and says if there are any. */
static cleave_status follow_later(task *t, const list *accesses, uint64_t cutoff,
                                  bool *has_followed) {
    for (const list *link = accesses; link->previous != accesses; link = link->previous) {
        task *earlier = latest_in(link)->task;
        if (earlier->item.order <= cutoff)
            break;
        CLEAVE_TRY(tracker_follow(t, earlier));
        *has_followed = true;
    }
    return CLEAVE_OK;
}

/* Earlier accesses precede the cover and later ones follow it, which saves their edges. */
static cleave_status follow_conflicts(task *t, access_list_span overlaps, access_class access,
                                      task *cover) {
    uint64_t cutoff = cover ? cover->item.order : 0;
    bool has_followed = false;
    for (access_class theirs = 0; theirs < ACCESS_CLASSES; theirs++)
        if (conflict(access, theirs))
            for (access_list *const *other = overlaps.begin; other < overlaps.end; other++)
                CLEAVE_TRY(follow_later(t, &(*other)->accesses[theirs], cutoff, &has_followed));
    return cover && !has_followed ? tracker_follow(t, cover) : CLEAVE_OK;
}

/* The latest task that writes all of `r`, or NULL. */
static task *find_cover(access_list_span overlaps, const region *r) {
    task *cover = NULL;
    for (access_list *const *other = overlaps.begin; other < overlaps.end; other++) {
        const list *writes = &(*other)->accesses[ACCESS_WRITE];
        if (list_is_empty(writes))
            continue;
        task *writer = latest_in(writes)->task;
        if ((!cover || writer->item.order > cover->item.order) &&
            region_contains((*other)->slice->region, r))
            cover = writer;
    }
    return cover;
}

static cleave_status check_against_own(task *t, int index, const access_list *other) {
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

cleave_status tracker_examine(task *t, int index) {
    const need *n = &t->needs[index];
    argument *arg = &t->args[index];
    if (!n->slice->region)
        return CLEAVE_OK;
    CLEAVE_TRY(access_list_reserve(t, n));
    access_list_span overlaps = access_list_overlaps(t, n);
    access_list *own = NULL;
    bool is_alone = true;
    for (access_list *const *each = overlaps.begin; each < overlaps.end; each++) {
        access_list *other = *each;
        if (other->slice == n->slice) {
            own = other;
        } else {
            other->suffices = false;
            is_alone &= other->users == 0;
        }
        if (other->examining == t->item.order)
            CLEAVE_TRY(check_against_own(t, index, other));
    }
    CLEAVE_TRY(follow_conflicts(t, overlaps, arg->access, find_cover(overlaps, n->slice->region)));

    CLEAVE_TRY(access_list_join(arg, n, own));
    own = arg->access_list;
    own->suffices = is_alone;
    own->examined_writes =
        arg->access != ACCESS_READ || (own->examining == t->item.order && own->examined_writes);
    own->examining = t->item.order;
    own->examined_index = index;
    return CLEAVE_OK;
}

/* Whoever would have followed these accesses now follows the write that covers them. */
static void forget_covered(const task *t, const need *n) {
    access_list_span overlaps = access_list_overlaps(t, n);
    for (access_list *const *each = overlaps.begin; each < overlaps.end; each++) {
        access_list *other = *each;
        if (other->slice != n->slice && !region_contains(n->slice->region, other->slice->region))
            continue;
        list covered;
        list_init(&covered);
        for (int access = 0; access < ACCESS_CLASSES; access++)
            list_move_all(&covered, &other->accesses[access]);
        LIST_EACH (argument, arg, &covered, access_link)
            access_list_leave(arg, n->store);
    }
}

void tracker_enter(task *t) {
    for (int i = 0; i < t->arg_count; i++)
        if (t->args[i].access_list && t->args[i].access == ACCESS_WRITE)
            forget_covered(t, &t->needs[i]);
    for (argument *arg = t->args; arg < t->args + t->arg_count; arg++)
        if (arg->access_list) {
            list_append(&arg->access_list->accesses[arg->access], &arg->access_link);
            arg->access_list->suffices |= arg->access == ACCESS_WRITE;
        }
}

void tracker_remove(task *t) {
    for (int i = 0; i < t->arg_count; i++) {
        if (!t->args[i].access_list)
            continue;
        access_list_leave(&t->args[i], t->needs[i].store);
        access_lists_trim(t->needs[i].store);
    }
}
