/* Plans the copies for a fetch or a migration. */
#include "coherence/plan.h"

#include "coherence/freeze.h"
#include "device/link.h"

#include <string.h>

/* How far back in a plan to look for a move to join. */
#define JOIN_DISTANCE 16
#define MANY_PIECES 32
/* A sliver this small takes a longer way if that saves a copy. */
#define SLIVER_BYTES (4 * KIB)
#define SLIVER_SHARE 4
/* Behind so many moves, a need that may share cells with an earlier one waits for the next round.
 */
#define MOST_MOVES_TO_SEARCH 64

static cleave_status add_move(transfer_plan *plan, instance *to, instance *from, const region *r,
                              move_purpose purpose) {
    CLEAVE_TRY(VECTOR_RESERVE(plan, 1));
    move *m = &plan->items[plan->count++];
    m->to = to;
    m->from = from;
    m->purpose = purpose;
    m->fan_out = 0;
    region_copy(&m->region, r);
    return CLEAVE_OK;
}

static bool already_on_its_way(const transfer_plan *plan, int64_t planned, const instance *to,
                               const region *r) {
    for (const move *m = plan->items; m < plan->items + planned; m++)
        if (m->to == to && region_overlaps(&m->region, r))
            return true;
    return false;
}

/* Exact tracking of a strided access may cut the map into very many pieces. Widening is safe
 * whatever other tasks do in the gaps, because instances order accesses physically. */
static bool should_widen(const need *n, region *bounds) {
    const region *r = n->slice->region;
    region_bounds(r, bounds);
    return !region_equal(r, bounds) && region_contains(n->instance->layout.region, bounds) &&
           instance_can_take(n->instance, bounds, true) &&
           map_update_cost(&n->store->valid, r, FRAGMENT_LIMIT) >= FRAGMENT_LIMIT;
}

static bool wants_same(const need *a, const need *b) {
    return a->slice == b->slice && a->reads && b->reads && !a->writes && !b->writes &&
           a->device != b->device;
}

/* The needs that read one slice on different devices, so that it can go to all in one step. */
typedef struct audience {
    instance *members[MOST_PLACES];
    int count;
} audience;

static void gather_audience(const need *first, const need *end, audience *a) {
    a->members[0] = first->instance;
    a->count = 1;
    for (const need *other = first + 1; other < end && first->has_audience; other++) {
        if (wants_same(first, other) && !other->is_repeat)
            a->members[a->count++] = other->instance;
    }
}

/* Only a device can send to several at once, even where the host would be nearer to each. */
static instance *source_for_all(const map_piece *piece, const instance *to) {
    instance *nearest = piece_source(piece, instance_device(to));
    for (int t = 0; t < piece->tag_count && instance_device(nearest)->kind == CLEAVE_DEVICE_HOST;
         t++)
        if (instance_device(to)->kind == instance_device(instance_of_tag(piece->tags[t]))->kind)
            nearest = instance_of_tag(piece->tags[t]);
    return nearest;
}

static cleave_status plan_piece(const map_piece *piece, const region *r, const audience *a,
                                int64_t planned, transfer_plan *plan) {
    region missing;
    region_intersect(piece->node.region, r, &missing);
    instance *source = NULL;
    int64_t first = plan->count;
    for (int i = 0; i < a->count; i++) {
        instance *to = a->members[i];
        if (piece_has(piece, &to->tag) || already_on_its_way(plan, planned, to, &missing))
            continue;
        if (!source)
            source =
                a->count > 1 ? source_for_all(piece, to) : piece_source(piece, instance_device(to));
        CLEAVE_TRY(add_move(plan, to, source, &missing, MOVE_FETCH));
        if (instance_device(source)->kind == CLEAVE_DEVICE_HOST ||
            instance_device(source) == instance_device(to))
            return CLEAVE_OK;
    }
    if (source && a->count > 1)
        plan->items[first].fan_out = (int)(plan->count - first);
    return CLEAVE_OK;
}

/* Whether the source of `with` can bring the cells of `m` too. */
static bool can_take_along(const move *with, const move *m) {
    if (with->from == m->from)
        return true;
    if (!region_contains(with->from->layout.region, &m->region))
        return false;
    const device *to = instance_device(m->to);
    int64_t cells = region_volume(&m->region);
    bool is_sliver = cells * m->to->store->geometry.cell_size <= SLIVER_BYTES &&
                     cells * SLIVER_SHARE <= region_volume(&with->region);
    return (is_sliver || link_nominal_speed(to, instance_device(with->from)) >=
                             link_nominal_speed(to, instance_device(m->from))) &&
           instance_holds(with->from, &m->region);
}

/* Makes `into` both moves, if they lie side by side and one source has them. */
static bool join(move *into, const move *other) {
    region joined;
    if ((into->from != other->from &&
         !region_overlaps(into->from->layout.region, other->from->layout.region)) ||
        !region_join(&into->region, &other->region, &joined))
        return false;
    for (int a = 0; a < joined.axes; a++)
        if (joined.axis[a].step > max64(into->region.axis[a].step, other->region.axis[a].step))
            return false;
    if (!can_take_along(into, other)) {
        if (!can_take_along(other, into))
            return false;
        into->from = other->from;
    }
    region_copy(&into->region, &joined);
    return true;
}

/* Earlier readers cut the map where they stopped, so one neighbour's edge is in several pieces.
 * The moves from `first` on have one target. */
static void join_moves(transfer_plan *plan, int64_t first) {
    move *moves = plan->items;
    int64_t kept = first;
    for (int64_t i = first; i < plan->count; i++) {
        for (int64_t j = kept - 1; j >= max64(first, kept - JOIN_DISTANCE); j--) {
            if (!join(&moves[i], &moves[j]))
                continue;
            kept--;
            memmove(&moves[j], &moves[j + 1], (size_t)(kept - j) * sizeof *moves);
            j = kept;
        }
        if (kept++ < i)
            moves[kept - 1] = moves[i];
    }
    plan->count = kept;
}

static bool may_share_cells(const need *n, const need *needs, const region *r) {
    for (const need *earlier = needs; earlier < n; earlier++)
        if (earlier->store == n->store && earlier->instance &&
            (earlier->instance == n->instance || earlier->has_audience || n->has_audience) &&
            (earlier->widened || region_overlaps(earlier->slice->region, r)))
            return true;
    return false;
}

/* A need waits for the next round if an earlier one in this round has spoken for its slice. */
static bool is_spoken_for(const need *n, const need *needs, const transfer_plan *plan) {
    for (const need *earlier = needs; earlier < n && n->has_audience && plan->count > 0; earlier++)
        if (wants_same(earlier, n))
            return true;
    return false;
}

cleave_status plan_fetch(need *needs, int count, transfer_plan *plan) {
    plan->count = 0;
    for (need *n = needs; n < needs + count; n++) {
        n->widened = n->is_in_many_pieces = false;
        if (!n->instance || is_spoken_for(n, needs, plan) ||
            (need_is_known_valid(n) && (!n->writes || n->slice->hint.exclusive)))
            continue;
        if (!n->writes && !n->has_audience &&
            instance_is_known_to_hold(n->instance, n->slice->region))
            continue;
        region bounds;
        n->widened = should_widen(n, &bounds);
        if (!n->reads && !n->widened)
            continue;
        const region *r = n->widened ? &bounds : n->slice->region;
        audience a;
        gather_audience(n, n->widened ? n + 1 : needs + count, &a);
        int64_t first = plan->count, to_search = may_share_cells(n, needs, r) ? first : 0;
        if (to_search > MOST_MOVES_TO_SEARCH)
            continue;
        int64_t pieces = 0;
        MAP_EACH (piece, &n->store->valid, r) {
            CLEAVE_TRY(plan_piece(piece, r, &a, to_search, plan));
            n->is_in_many_pieces = ++pieces > MANY_PIECES;
        }
        if (a.count == 1)
            join_moves(plan, first);
    }
    return CLEAVE_OK;
}

cleave_status plan_write_back(instance *leaving, instance *heir, transfer_plan *plan) {
    plan->count = 0;
    MAP_EACH (piece, &leaving->store->valid, leaving->layout.region)
        if (piece->tag_count == 1 && piece->tags[0] == &leaving->tag)
            CLEAVE_TRY(add_move(plan, heir, leaving, piece->node.region, MOVE_WRITE_BACK));
    return CLEAVE_OK;
}

bool instance_gives_way(const instance *i, const instance *heir) {
    return i != heir && i->heap == heir->heap && i->pins == 0 && !i->lender &&
           region_contains(heir->layout.region, i->layout.region);
}

cleave_status plan_regrouping(instance *heir, transfer_plan *plan) {
    plan->count = 0;
    MAP_EACH (piece, &heir->store->valid, heir->layout.region) {
        instance *source = NULL;
        for (int t = 0; t < piece->tag_count; t++) {
            instance *i = instance_of_tag(piece->tags[t]);
            if (instance_gives_way(i, heir) && (!source || i->id < source->id))
                source = i;
        }
        if (source)
            CLEAVE_TRY(add_move(plan, heir, source, piece->node.region, MOVE_REGROUP));
    }
    join_moves(plan, 0);
    return CLEAVE_OK;
}

bool instance_adds_to(const instance *i, const instance *other) {
    MAP_EACH (piece, &i->store->valid, i->layout.region)
        if (piece_has(piece, &i->tag) && !piece_has(piece, &other->tag))
            return true;
    return false;
}

bool instance_has_sole_copies(const instance *i) {
    MAP_EACH (piece, &i->store->valid, i->layout.region)
        if (piece->tag_count == 1 && piece->tags[0] == &i->tag)
            return true;
    return false;
}

static int64_t stride_in(const instance *i, int axis, int64_t step) {
    return step / i->layout.region->axis[axis].step * i->layout.pitch[axis];
}

void move_transfer(const move *m, transfer *t) {
    int64_t first_cell[REGION_MAX_AXES];
    t->copy.depth = (int)m->region.axes;
    for (int a = 0; a < t->copy.depth; a++) {
        span s = m->region.axis[a];
        first_cell[a] = s.start;
        t->copy.axis[a] = (struct strided_axis){s.count, stride_in(m->to, a, s.step),
                                                stride_in(m->from, a, s.step)};
    }
    t->copy.to = m->to->data + layout_offset(&m->to->layout, first_cell);
    t->copy.from = m->from->data + layout_offset(&m->from->layout, first_cell);
    t->copy.width = m->to->store->geometry.cell_size;
    strided_simplify(&t->copy);
    t->to = instance_device(m->to);
    t->from = instance_device(m->from);
    t->host_is_pinned =
        m->to->host_memory != CLEAVE_HOST_PAGEABLE || m->from->host_memory != CLEAVE_HOST_PAGEABLE;
}
