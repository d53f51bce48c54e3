/* Lists a view's holders: from the numbers of its array's parts where those come in the view's
 * order, and otherwise by visiting its boxes. */
#include "ops/base/holders.h"

#include "core/view.h"
#include "ops/base/frame.h"
#include "scheduler/graph/array.h"

#include <cleave/ranks.h>

/* The parts under a view, as a box in the grid of all parts. */
typedef struct part_box {
    const store *store;
    const machine *machine;
    int64_t first[CLEAVE_MAX_DIMS], last[CLEAVE_MAX_DIMS]; /* along each split */
    int cut_axis;                                          /* the array's, of the last cut split */
    int64_t origin;                                        /* of the view, along that axis */
} part_box;

static bool continues_run(const holders *h, int rank) {
    return h->runs.count > 0 && h->runs.items[h->runs.count - 1].rank == rank;
}

static cleave_status add_run(holders *h, holding run) {
    h->ranks_rise &= h->runs.count == 0 || h->runs.items[h->runs.count - 1].rank < run.rank;
    return VECTOR_PUSH(&h->runs, run);
}

static cleave_status visit_boxes(holders *h, const cleave_view *view) {
    const machine *m = &array_of(view)->runtime->machine;
    h->cut_axes = 0;
    for (cleave_part part = {0}; cleave_next_part(*view, &part); h->parts++) {
        holding run = {m->devices[part.device].rank, part.device, h->parts};
        for (int d = 0; d < view->ndim; d++) {
            h->cut_axes |= part.begin[d] > 0 ? 1u << d : 0;
            run.begin += part.begin[d];
        }
        if (!continues_run(h, run.rank))
            CLEAVE_TRY(add_run(h, run));
    }
    return CLEAVE_OK;
}

/* Whether some of the parts between two that have cells may have none. */
static bool split_has_gaps(const axis_split *split, int64_t first, int64_t last) {
    for (int64_t i = first; split->cuts && i < last; i++)
        if (split->cuts[i] == split->cuts[i + 1])
            return true;
    return split->sliced.step > 1;
}

/* False unless the view goes through the parts in their own order, and skips none. */
static bool find_part_box(holders *h, const cleave_view *view, part_box *b) {
    const partition *p = &b->store->partition;
    const geometry *g = &b->store->geometry;
    region cells;
    bool is_exact;
    if (!view_is_regular(view) || geometry_footprint(g, view, &cells, &is_exact) != CLEAVE_OK)
        return false;
    int64_t low[REGION_MAX_AXES], high[REGION_MAX_AXES];
    for (int a = 0; a < cells.axes; a++) {
        low[a] = cells.axis[a].start;
        high[a] = span_last(cells.axis[a]);
    }
    int64_t first = partition_find(p, low), last = partition_find(p, high);
    for (int s = p->split_count - 1, d = view->ndim; s >= 0; s--) {
        const axis_split *split = &p->split[s];
        b->first[s] = first % split->parts;
        b->last[s] = last % split->parts;
        first /= split->parts;
        last /= split->parts;
        if (b->first[s] == b->last[s])
            continue;
        for (d--; d >= 0 && (view->shape[d] == 1 || view->strides[d] != g->pitch[split->axis]);)
            d--;
        if (d < 0 || split_has_gaps(split, b->first[s], b->last[s]))
            return false;
        h->cut_axes |= 1u << d;
        b->cut_axis = split->axis;
        b->origin = low[split->axis];
    }
    return true;
}

static int rank_of_part(const part_box *b, int64_t part) {
    return b->machine->devices[partition_home(&b->store->partition, part)].rank;
}

static cleave_status begin_run(holders *h, const part_box *b, int64_t part) {
    const partition *p = &b->store->partition;
    const int home = partition_home(p, part);
    holding run = {b->machine->devices[home].rank, home, h->parts};
    if (h->parts > 0 && (h->cut_axes & (h->cut_axes - 1)) == 0) {
        region cells;
        partition_region(p, &b->store->geometry, part, &cells);
        run.begin = cells.axis[b->cut_axis].start - b->origin;
    }
    return add_run(h, run);
}

/* Even parts have their homes in order, so a run is first guessed to be as long as the last. */
static cleave_status list_even_parts(holders *h, const part_box *b) {
    for (int64_t part = b->first[0], length = 1; part <= b->last[0]; part += length) {
        CLEAVE_TRY(begin_run(h, b, part));
        const int rank = h->runs.items[h->runs.count - 1].rank;
        length = min64(length, b->last[0] + 1 - part);
        while (rank_of_part(b, part + length - 1) != rank)
            length--;
        while (part + length <= b->last[0] && rank_of_part(b, part + length) == rank)
            length++;
        h->parts += length;
    }
    return CLEAVE_OK;
}

/* `outer` numbers the parts of the splits before `s`. */
static cleave_status list_parts(holders *h, const part_box *b, int s, int64_t outer) {
    const partition *p = &b->store->partition;
    for (int64_t i = b->first[s]; i <= b->last[s]; i++) {
        const int64_t part = outer * p->split[s].parts + i;
        if (s + 1 < p->split_count) {
            CLEAVE_TRY(list_parts(h, b, s + 1, part));
            continue;
        }
        if (!continues_run(h, rank_of_part(b, part)))
            CLEAVE_TRY(begin_run(h, b, part));
        h->parts++;
    }
    return CLEAVE_OK;
}

cleave_status holders_find(holders *h, const cleave_view *view) {
    *h = (holders){.ranks_rise = true};
    const array_object *array = array_of(view);
    const partition *p = &array->store.partition;
    part_box b = {&array->store, &array->runtime->machine};
    if (p->split_count == 0 || cleave_count(*view) * cleave_dtype_size(view->dtype) == 0)
        return CLEAVE_OK;
    if (!find_part_box(h, view, &b))
        return visit_boxes(h, view);
    bool is_even = p->split_count == 1 && !p->homes && !p->split[0].block;
    return is_even ? list_even_parts(h, &b) : list_parts(h, &b, 0, 0);
}

void holders_free(holders *h) {
    VECTOR_FREE(&h->runs);
}

int holders_slab_axis(const holders *h) {
    return h->ranks_rise && __builtin_popcount(h->cut_axes) == 1 ? lowest_bit(h->cut_axes) : -1;
}

int64_t holders_own_slab(const holders *h, const cleave_view *view, cleave_part *slab) {
    const int axis = holders_slab_axis(h), rank = cleave_rank(array_of(view)->runtime);
    int64_t run = h->runs.count - 1;
    while (run >= 0 && h->runs.items[run].rank != rank)
        run--;
    if (run < 0)
        return -1;
    *slab = (cleave_part){.number = 1, .device = h->runs.items[run].device, .view = *view};
    memcpy(slab->end, view->shape, sizeof slab->end);
    slab->begin[axis] = h->runs.items[run].begin;
    if (run + 1 < h->runs.count)
        slab->end[axis] = h->runs.items[run + 1].begin;
    view_narrow(&slab->view, axis, slab->begin[axis], slab->end[axis]);
    return run;
}

bool holders_next_box(const holders *h, const section *s, const cleave_view *leader,
                      cleave_part *part) {
    if (holders_slab_axis(h) < 0)
        return section_next_part(s, part);
    return part->number == 0 && holders_own_slab(h, leader, part) >= 0;
}

static bool have_same_slabs(const holders *a, const holders *b) {
    if (holders_slab_axis(a) < 0 || holders_slab_axis(a) != holders_slab_axis(b) ||
        a->runs.count != b->runs.count)
        return false;
    for (int64_t i = 0; i < a->runs.count; i++)
        if (a->runs.items[i].rank != b->runs.items[i].rank ||
            a->runs.items[i].begin != b->runs.items[i].begin)
            return false;
    return true;
}

cleave_status holders_use_for_results(const holders *h, cleave_view results, section_use *use) {
    holders own;
    cleave_status status = holders_find(&own, &results);
    *use = (section_use){results, CLEAVE_OUT, .is_at_home = have_same_slabs(h, &own)};
    holders_free(&own);
    return status;
}
