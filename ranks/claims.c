/* Works out which ranks claim which cells of a use, as far as this rank needs to know. */
#include "ranks/claims.h"

#include "core/view.h"
#include "ranks/directory.h"
#include "ranks/homes.h"

static const window_rule same_box;

/* A use, with its defaults filled in. */
typedef struct usage {
    cluster *cluster;
    const section_use *use;
    const window_rule *rule;
    const cleave_view *leader; /* NULL if it goes by rank, or to all */
    bool is_on_host;
    claim all; /* the cells that any rank might claim */
    box_list parts;
    shipment_list *shipments;
    stale_list *stale;
} usage;

static const store *store_of(const cleave_view *view) {
    return &array_of(view)->store;
}

static box whole_box(const cleave_view *view) {
    box b = {0};
    memcpy(b.end, view->shape, sizeof b.end);
    return b;
}

static cleave_status list_parts(const cleave_view *view, const box *within, box_list *parts) {
    return partition_list_boxes(&store_of(view)->partition, &store_of(view)->geometry, view, within,
                                parts);
}

typedef struct own_search {
    const cleave_view *view;
    box_list *parts;
} own_search;

static cleave_status list_parts_around(const region *cells, int rank, void *context) {
    (void)rank;
    const own_search *s = context;
    box around;
    view_box_around(&store_of(s->view)->geometry, s->view, cells, &around);
    return list_parts(s->view, &around, s->parts);
}

cleave_status claims_list_own_parts(const cluster *c, const cleave_view *view, box_list *parts) {
    region cells;
    bool is_exact;
    view_axes axes;
    const box all = whole_box(view);
    if (directory_cells(view, &cells, &is_exact) &&
        view_find_axes(&store_of(view)->geometry, view, &axes))
        CLEAVE_TRY(homes_visit(c, array_of(view), &cells, on_rank(c->position.rank),
                               list_parts_around, &(own_search){view, parts}));
    else
        CLEAVE_TRY(list_parts(view, &all, parts));
    int64_t kept = 0;
    for (int64_t i = 0; i < parts->count; i++)
        if (rank_of_device(c, parts->items[i].device) == c->position.rank)
            parts->items[kept++] = parts->items[i];
    parts->count = kept;
    box_list_sort(parts);
    return CLEAVE_OK;
}

cleave_view claims_window(const section_use *use, const cleave_view *leader, const box *part) {
    box window;
    window_of(use->rule ? use->rule : &same_box, &use->view, leader, part, &window);
    return view_of_box(&use->view, &window);
}

static bool claim_view(const cleave_view *view, int rank, int number, claim *made) {
    bool is_exact;
    made->array = array_of(view);
    made->ranks = on_rank(rank);
    made->device = number;
    return directory_cells(view, &made->cells, &is_exact);
}

static bool claim_part(const usage *u, const numbered_box *part, claim *made) {
    const cleave_view window = claims_window(u->use, u->leader, &part->box);
    return claim_view(&window, rank_of_device(u->cluster, part->device),
                      u->is_on_host ? -1 : part->device, made);
}

static bool claim_rows(const usage *u, int rank, claim *made) {
    cleave_view rows = u->use->view;
    view_narrow(&rows, 0, u->use->rank_rows[rank], u->use->rank_rows[rank + 1]);
    return claim_view(&rows, rank, -1, made);
}

/* False if no rank uses any cell. */
static bool usage_begin(const section *s, const section_use *use, usage *u) {
    *u = (usage){s->cluster, use, use->rule ? use->rule : &same_box,
                 use->is_at_home  ? &use->view
                 : use->rank_rows ? NULL
                                  : s->plan.leader,
                 s->plan.is_on_host};
    if (u->leader && cleave_count(*u->leader) == 0)
        return false;
    box reach = whole_box(&use->view);
    for (int d = 0; d < use->view.ndim; d++) {
        const axis_cut *axis = &u->rule->axes[d];
        reach.begin[d] -= axis->boundary == CLEAVE_CLIPPED ? 0 : axis->before;
        reach.end[d] += axis->boundary == CLEAVE_CLIPPED ? 0 : axis->after;
    }
    const cleave_view reached = view_of_box(&use->view, &reach);
    bool has_cells = claim_view(&reached, 0, -1, &u->all);
    u->all.ranks = all_ranks(s->cluster);
    return has_cells;
}

static bool gives_same_box(const window_rule *rule, int ndim) {
    for (int d = 0; d < ndim; d++) {
        const axis_cut *axis = &rule->axes[d];
        if (axis->before > 0 || axis->after > 0 || axis->finer > 1 || axis->coarser > 1)
            return false;
    }
    return rule->kind == CUT_BOXES;
}

static bool lie_alike(const cleave_view *a, const cleave_view *b) {
    const partition *p = &store_of(a)->partition;
    view_axes x, y;
    if (a->ndim != b->ndim || !view_find_axes(&store_of(a)->geometry, a, &x) ||
        !view_find_axes(&store_of(b)->geometry, b, &y) ||
        !(a->array == b->array || partition_equal(p, &store_of(b)->partition)))
        return false;
    for (int d = 0; d < a->ndim; d++)
        if (a->shape[d] != b->shape[d] || x.step[d] != y.step[d] ||
            (x.step[d] != 0 && x.axis[d] != y.axis[d]))
            return false;
    for (const axis_split *split = p->split; split < p->split + p->split_count; split++)
        if (x.first[split->axis] != y.first[split->axis])
            return false;
    return true;
}

/* Whether each rank uses exactly the cells that are at home on it. */
static bool stays_at_homes(const usage *u) {
    region cells;
    bool is_exact;
    return u->leader && gives_same_box(u->rule, u->use->view.ndim) &&
           lie_alike(&u->use->view, u->leader) &&
           directory_cells(&u->use->view, &cells, &is_exact) && is_exact;
}

static cleave_status list_part_at(usage *u, bool is_last, numbered_box *part) {
    box corner = {0};
    for (int d = 0; d < u->leader->ndim; d++) {
        corner.begin[d] = is_last ? u->leader->shape[d] - 1 : 0;
        corner.end[d] = corner.begin[d] + 1;
    }
    CLEAVE_TRY(list_parts(u->leader, &corner, &u->parts));
    *part = u->parts.items[--u->parts.count];
    return CLEAVE_OK;
}

/* If all parts claim all the cells, and there is one part or there are parts from the first rank to
 * the last, every rank knows enough to go along a tree. *is_shared says whether that is so. */
static cleave_status find_sharers(usage *u, bool *is_shared) {
    numbered_box first, last;
    claim of_first, of_last;
    CLEAVE_TRY(list_part_at(u, false, &first));
    CLEAVE_TRY(list_part_at(u, true, &last));
    *is_shared = claim_part(u, &first, &of_first) && claim_part(u, &last, &of_last) &&
                 region_equal(&of_first.cells, &u->all.cells) &&
                 region_equal(&of_last.cells, &u->all.cells);
    const int count = u->cluster->position.count;
    if (*is_shared && last.number == 1)
        u->all = of_first;
    else if (*is_shared)
        *is_shared =
            last.number >= count && of_first.ranks.first == 0 && of_last.ranks.first == count - 1;
    return CLEAVE_OK;
}

static cleave_status list_parts_that_may_want(const region *offered, void *context) {
    usage *u = context;
    box cells, sources;
    view_box_around(&u->all.array->store.geometry, &u->use->view, offered, &cells);
    window_sources(u->rule, &u->use->view, u->leader, &cells, &sources);
    return list_parts(u->leader, &sources, &u->parts);
}

/* Both ends of a message come to the parts in the order of their numbers. */
static cleave_status fetch_windows(usage *u, const section *s) {
    cluster *c = u->cluster;
    if (u->leader != s->plan.leader)
        CLEAVE_TRY(claims_list_own_parts(c, u->leader, &u->parts));
    for (int64_t i = 0; u->leader == s->plan.leader && i < s->parts.count; i++)
        CLEAVE_TRY(VECTOR_PUSH(&u->parts, s->parts.items[i]));
    CLEAVE_TRY(directory_visit_offers(c, u->all.array, &u->all.cells, list_parts_that_may_want, u));
    box_list_sort(&u->parts);
    claim wanted;
    for (int64_t i = 0; i < u->parts.count; i++)
        if (claim_part(u, &u->parts.items[i], &wanted))
            CLEAVE_TRY(directory_fetch_in_private(c, &wanted, u->shipments));
    return CLEAVE_OK;
}

static cleave_status fetch(usage *u, const section *s) {
    cluster *c = u->cluster;
    if (directory_is_held(c, u->all.array, &u->all.cells, stays_at_homes(u)))
        return CLEAVE_OK;
    claim wanted;
    for (int rank = 0; u->use->rank_rows && rank < c->position.count; rank++)
        if (claim_rows(u, rank, &wanted))
            CLEAVE_TRY(directory_fetch_in_private(c, &wanted, u->shipments));
    if (u->use->rank_rows)
        return CLEAVE_OK;
    bool is_shared = !u->leader;
    if (u->leader)
        CLEAVE_TRY(find_sharers(u, &is_shared));
    if (is_shared && u->all.ranks.count > 1 && s->parts.count > 0 && !s->plan.is_on_host)
        u->all.device = s->parts.items->device;
    return is_shared ? directory_fetch(c, &u->all, u->shipments) : fetch_windows(u, s);
}

cleave_status claims_fetch(const section *s, const section_use *use, shipment_list *shipments) {
    usage u;
    if (!usage_begin(s, use, &u))
        return CLEAVE_OK;
    u.shipments = shipments;
    cleave_status status = fetch(&u, s);
    VECTOR_FREE(&u.parts);
    return status;
}

static cleave_status leave_out(const region *cells, int rank, void *others) {
    (void)rank;
    return map_assign(others, cells, NULL);
}

static cleave_status list_others_cells(const usage *u) {
    const cluster *c = u->cluster;
    region_map others = {0};
    map_tag tag = {0};
    cleave_status status = map_assign(&others, &u->all.cells, &tag);
    if (status == CLEAVE_OK)
        status = homes_visit(c, u->all.array, &u->all.cells, on_rank(c->position.rank), leave_out,
                             &others);
    MAP_EACH (piece, &others, &u->all.cells)
        if (status == CLEAVE_OK)
            status = stand_in_add(u->stale, u->all.array, piece->node.region);
    map_clear(&others);
    return status;
}

static cleave_status write_claim(const usage *u, const claim *written) {
    if (!ranks_have(written->ranks, u->cluster->position.rank))
        CLEAVE_TRY(stand_in_add(u->stale, written->array, &written->cells));
    return directory_write(u->cluster, written, u->shipments);
}

static cleave_status write_cells(usage *u, bool is_padding) {
    bool is_done = false;
    if (is_padding || stays_at_homes(u))
        CLEAVE_TRY(directory_write_at_homes(u->cluster, u->all.array, &u->all.cells, &is_done));
    if (is_done)
        return list_others_cells(u);
    claim written;
    for (int rank = 0; u->use->rank_rows && rank < u->cluster->position.count; rank++)
        if (claim_rows(u, rank, &written))
            CLEAVE_TRY(write_claim(u, &written));
    if (!u->leader)
        return u->use->rank_rows ? CLEAVE_OK : write_claim(u, &u->all);
    const box all = whole_box(u->leader);
    CLEAVE_TRY(list_parts(u->leader, &all, &u->parts));
    for (int64_t i = 0; i < u->parts.count; i++)
        if (claim_part(u, &u->parts.items[i], &written))
            CLEAVE_TRY(write_claim(u, &written));
    return CLEAVE_OK;
}

cleave_status claims_write(const section *s, const section_use *use, stale_list *stale,
                           shipment_list *shipments) {
    usage u;
    if (!usage_begin(s, use, &u))
        return CLEAVE_OK;
    u.shipments = shipments;
    u.stale = stale;
    cleave_status status = write_cells(&u, s->plan.fills_padding);
    VECTOR_FREE(&u.parts);
    return status;
}
