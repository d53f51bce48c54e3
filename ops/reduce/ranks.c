/* Where partitions cut only kept axes, each rank reduces its own sequences. Otherwise it reduces
 * what it holds in one section, and in a second the values meet along a tree. */
#include "ops/reduce/ranks.h"

#include "core/view.h"
#include "ops/base/rank_tree.h"
#include "ops/base/tiling.h"
#include "ops/reduce/fixed.h"
#include "ops/reduce/partials.h"

#include <cleave/copy.h>
#include <cleave/ranks.h>

typedef struct shared_reduction {
    operation *op;
    const reduction *reduction;
    terms *in;
    cleave_view out;
    holders holders;
    rank_tree tree;
    reduce_step step;  /* of the next level that crosses ranks */
    section_use *uses; /* room for the views and the results */
} shared_reduction;

/* What a rank has of one of the first level's seams: a temporary for each view. */
typedef struct seam_terms {
    tree_seam seam;
    terms terms;
} seam_terms;

static cleave_status reduce_here(operation *op, const reduction *r, terms *in, cleave_view out) {
    return r->order == ORDER_IS_FIXED ? reduce_in_fixed_order(op, r, in, out)
                                      : reduce_by_partials(op, r, in, out);
}

static bool is_whole(const reduction *r) {
    return r->first.axis == CLEAVE_ALL_AXES;
}

/* `written` is NULL, or the results with the reduced axes. */
static cleave_status begin_reading(shared_reduction *x, section *s, const cleave_view *written) {
    section_use *uses = x->uses;
    int count = 0;
    for (; count < x->in->count; count++)
        uses[count] = (section_use){x->in->views[count], CLEAVE_IN};
    if (written)
        CLEAVE_TRY(holders_use_for_results(&x->holders, *written, &uses[count++]));
    return section_begin(s, x->op->runtime,
                         &(section_plan){.name = "reduce",
                                         .group = x->op->group,
                                         .leader = &uses[x->in->leader].view,
                                         .uses = uses,
                                         .use_count = count});
}

/* Gives the results that go with a box of the leader, and their terms. */
static cleave_view narrow_to_results(const shared_reduction *x, const cleave_part *part,
                                     terms *in) {
    const unsigned axes = x->reduction->axes;
    cleave_view results = with_axes(x->out, axes);
    terms_copy(in, x->in);
    for (int d = 0; d < results.ndim; d++)
        if (!(axes >> d & 1)) {
            terms_narrow(in, d, part->begin[d], part->end[d]);
            view_narrow(&results, d, part->begin[d], part->end[d]);
        }
    return without_axes(results, axes);
}

static cleave_status reduce_apart(shared_reduction *x) {
    const cleave_view results = with_axes(x->out, x->reduction->axes);
    section s;
    CLEAVE_TRY(begin_reading(x, &s, &results));
    cleave_status status = CLEAVE_OK;
    for (cleave_part part = {0};
         status == CLEAVE_OK && holders_next_box(&x->holders, &s, leader_of(x->in), &part);) {
        terms own;
        const cleave_view out = narrow_to_results(x, &part, &own);
        status = reduce_here(x->op, x->reduction, &own, out);
    }
    return section_end(&s, status);
}

static cleave_array_spec spec_like(const shared_reduction *x, const char *name,
                                   const cleave_dtype *dtype, const cleave_view *shaped) {
    cleave_array_spec spec =
        CLEAVE_ARRAY(.name = name, .dtype = dtype, .ndim = shaped->ndim, .layout.parts = 1,
                     .device_range = on_device(x->tree.home));
    memcpy(spec.shape, shaped->shape, sizeof spec.shape);
    return spec;
}

/* Whether some rank has elements of a sequence that lie between another's. */
static bool ranks_interleave(const shared_reduction *x) {
    return holders_slab_axis(&x->holders) != lowest_bit(x->reduction->axes);
}

static cleave_status fold_partials(void *context, cleave_view from, cleave_view to, bool is_last) {
    const shared_reduction *x = context;
    const reduce_step step = partials_step(x->reduction, ranks_interleave(x), is_last);
    terms rows;
    terms_of_view(&rows, from);
    return level_submit_at(x->op, &step, &rows, to, x->tree.home);
}

static cleave_status find_own_partials(shared_reduction *x, section *s, const cleave_view *row) {
    const cleave_dtype *dtype = partials_dtype(x->reduction, ranks_interleave(x));
    const cleave_array_spec spec = spec_like(x, "partial results", dtype, row);
    const int64_t block = tree_free_block(&x->tree, cleave_count(*row) * cleave_dtype_size(dtype));
    CLEAVE_TRY(tree_create_rows(&x->tree, &spec, 0, min64(block, SHORT_BLOCK)));
    return partials_of_rank(x->op, x->reduction, x->in, s, ranks_interleave(x),
                            cleave_at(x->tree.rows, 0, 0));
}

static cleave_status reduce_freely(shared_reduction *x) {
    const cleave_view row = cleave_new_axis(x->out, 0);
    section s;
    CLEAVE_TRY(tree_init(&x->tree, x->op, leader_of(x->in), &x->holders, ROW_FOR_EACH_RANK));
    CLEAVE_TRY(begin_reading(x, &s, NULL));
    CLEAVE_TRY(section_end(&s, x->tree.own < 0 ? CLEAVE_OK : find_own_partials(x, &s, &row)));
    CLEAVE_TRY(tree_begin_at_root(&x->tree, &s, "reduce", x->out, CLEAVE_OUT));
    return section_end(&s, tree_fold(&x->tree, &s, fold_partials, x, row));
}

/* In the fixed order, the tree's rows are the positions of a whole, or else lie along this axis. */
static int row_axis(const shared_reduction *x) {
    return lowest_bit(x->reduction->axes);
}

/* Copies this rank's part of a seam out of its slab. */
static cleave_status collect_seam(const shared_reduction *x, seam_terms *c) {
    const int axis = row_axis(x);
    const int64_t from = c->seam.begin - x->tree.begin, own = c->seam.own_end - c->seam.begin;
    terms_copy(&c->terms, x->in);
    for (int k = 0; own > 0 && k < x->in->count; k++) {
        const cleave_view *slab = &x->in->views[k];
        cleave_array_spec spec = spec_like(x, "seam", slab->dtype, slab);
        spec.ndim = is_whole(x->reduction) ? 1 : spec.ndim;
        spec.shape[axis] = c->seam.end - c->seam.begin;
        CLEAVE_TRY(operation_temporary(x->op, &spec, &c->terms.views[k]));
        const cleave_view to = cleave_range(c->terms.views[k], axis, 0, own);
        CLEAVE_TRY(
            is_whole(x->reduction)
                ? level_assign_positions(x->op, to, *slab, from)
                : cleave_assign(to, cleave_range(*slab, axis, from, from + own), WITHIN(x->op)));
    }
    return CLEAVE_OK;
}

static cleave_status gather_seam(const shared_reduction *x, section *s, const seam_terms *c) {
    for (int k = 0; k < c->terms.count; k++)
        CLEAVE_TRY(tree_gather(&x->tree, s, &c->seam, c->terms.views[k], row_axis(x)));
    return CLEAVE_OK;
}

/* Narrows the terms to this rank's slab, and takes the levels along later axes, which stay within
 * it. Returns the rows in a block of the first level that does not. */
static cleave_status reduce_within_slab(shared_reduction *x, int64_t *block) {
    const reduction *r = x->reduction;
    const int axis = row_axis(x);
    const cleave_view *leader = leader_of(x->in);
    const int64_t rows_each = is_whole(r) ? cleave_count(*leader) / leader->shape[0] : 1;
    terms_narrow(x->in, axis, x->tree.begin / rows_each, x->tree.end / rows_each);
    for (fixed_fit_step(r, &x->step, leader_of(x->in)); !is_whole(r) && x->step.axis != axis;
         fixed_fit_step(r, &x->step, leader_of(x->in)))
        CLEAVE_TRY(fixed_take_level(x->op, r, &x->step, x->in));
    *block =
        is_whole(r) ? x->step.block : step_block_extent(&x->step, leader_of(x->in)->shape, axis);
    x->step.is_last = x->tree.length <= *block;
    return CLEAVE_OK;
}

static cleave_view results_with_axes(const shared_reduction *x) {
    return with_axes(x->out, is_whole(x->reduction) ? 1 : x->reduction->axes);
}

/* Reduces the blocks between the seams. `origin` is the slab's first row. */
static cleave_status reduce_body(const shared_reduction *x, int64_t origin, int64_t begin,
                                 int64_t end, int64_t block) {
    const cleave_view values =
        cleave_range(x->tree.rows, row_axis(x), 0, ceil_div(end - begin, block));
    if (is_whole(x->reduction))
        return level_submit_slab(x->op, &x->step, x->in, origin, values);
    terms_narrow(x->in, row_axis(x), begin - origin, end - origin);
    return level_submit(x->op, &x->step, x->in, values);
}

/* The seams go first, so that they travel while the rest is read. If there is only one block, the
 * first member is left with all of it in `tail`. */
static cleave_status take_first_level(shared_reduction *x, section *s, seam_terms *tail) {
    rank_tree *t = &x->tree;
    int64_t block;
    CLEAVE_TRY(reduce_within_slab(x, &block));
    seam_terms head;
    head.seam = tree_head(t, block);
    tail->seam = tree_tail(t, block);
    CLEAVE_TRY(collect_seam(x, &head));
    CLEAVE_TRY(gather_seam(x, s, &head));
    CLEAVE_TRY(collect_seam(x, tail));
    CLEAVE_TRY(gather_seam(x, s, tail));
    const int64_t origin = t->begin;
    tree_ascend(t, block);
    if (x->step.is_last || t->own < 0)
        return CLEAVE_OK;
    const cleave_view shaped = results_with_axes(x);
    const cleave_array_spec spec = spec_like(x, "block values", x->reduction->partial, &shaped);
    CLEAVE_TRY(tree_create_rows(t, &spec, row_axis(x), SHORT_BLOCK));
    if (head.seam.own_end < tail->seam.begin)
        CLEAVE_TRY(reduce_body(x, origin, head.seam.own_end, tail->seam.begin, block));
    if (tail->seam.begin == tail->seam.end)
        return CLEAVE_OK;
    const int64_t count = t->end - t->begin;
    return level_submit(x->op, &x->step, &tail->terms,
                        cleave_range(t->rows, row_axis(x), count - 1, count));
}

static cleave_status fold_values(void *context, cleave_view from, cleave_view to, bool is_last) {
    const shared_reduction *x = context;
    reduce_step step = step_after(&x->step);
    terms values;
    terms_of_view(&values, from);
    step.is_last = is_last;
    /* The other ranks' few values have come to the host, and an upload would cost more than all. */
    if (is_last && is_whole(x->reduction) && x->tree.members.count > 1)
        return level_submit_on_host(x->op, &step, &values, to);
    return level_submit(x->op, &step, &values, to);
}

static cleave_status take_later_levels(shared_reduction *x, section *s, const seam_terms *tail) {
    if (x->tree.own >= 0 && x->step.is_last)
        return level_submit(x->op, &x->step, &tail->terms, results_with_axes(x));
    return tree_fold(&x->tree, s, fold_values, x, results_with_axes(x));
}

static cleave_status reduce_slabs(shared_reduction *x) {
    section s;
    seam_terms tail;
    x->step = x->reduction->first;
    CLEAVE_TRY(tree_init(&x->tree, x->op, leader_of(x->in), &x->holders,
                         is_whole(x->reduction) ? ROW_FOR_EACH_ELEMENT : ROWS_OF_SLABS));
    CLEAVE_TRY(begin_reading(x, &s, NULL));
    CLEAVE_TRY(section_end(&s, x->tree.own < 0 ? CLEAVE_OK : take_first_level(x, &s, &tail)));
    CLEAVE_TRY(tree_begin_at_root(&x->tree, &s, "reduce", x->out, CLEAVE_OUT));
    return section_end(&s, take_later_levels(x, &s, &tail));
}

/* Each box of results that partitions leave whole has holders of its own. */
static cleave_status reduce_by_cells(const shared_reduction *x) {
    const unsigned axes = x->reduction->axes;
    cleave_view followed = *leader_of(x->in);
    for (int d = 0; d < followed.ndim; d++)
        followed.shape[d] = axes >> d & 1 ? 1 : followed.shape[d];
    for (cleave_part part = {0}; cleave_next_part(followed, &part);) {
        terms cell;
        const cleave_view results = narrow_to_results(x, &part, &cell);
        CLEAVE_TRY(reduce_on_ranks(x->op, x->reduction, &cell, results));
    }
    return CLEAVE_OK;
}

/* Whether partitions divide the rows of a whole into so many runs that it costs less to move them
 * than for every rank to look at a task for each. */
static bool has_short_runs(const shared_reduction *x) {
    const cleave_view *leader = leader_of(x->in);
    cleave_part first = {0};
    cleave_next_part(*leader, &first);
    return is_whole(x->reduction) && x->holders.cut_axes > 1 &&
           leader->shape[0] >= cleave_device_count(x->op->runtime) &&
           cleave_count(first.view) / first.view.shape[0] <
               SHORTEST_RUN * cleave_rank_count(x->op->runtime);
}

static cleave_status reduce_copy_in_slabs(const shared_reduction *x) {
    cleave_view *leader = &x->in->views[x->in->leader], slabs;
    cleave_array_spec spec =
        CLEAVE_ARRAY(.name = "rows", .dtype = leader->dtype, .ndim = leader->ndim);
    memcpy(spec.shape, leader->shape, sizeof spec.shape);
    CLEAVE_TRY(operation_temporary(x->op, &spec, &slabs));
    CLEAVE_TRY(cleave_assign(slabs, *leader, WITHIN(x->op)));
    *leader = slabs;
    return reduce_on_ranks(x->op, x->reduction, x->in, x->out);
}

/* In the fixed order, a rank's blocks follow one another only in slabs along the first reduced
 * axis. */
static cleave_status choose_way(shared_reduction *x) {
    const reduction *r = x->reduction;
    if (x->holders.runs.count < 2)
        return reduce_here(x->op, r, x->in, x->out);
    if (!(x->holders.cut_axes & r->axes))
        return reduce_apart(x);
    if (x->holders.cut_axes & ~r->axes)
        return reduce_by_cells(x);
    if (r->order != ORDER_IS_FIXED)
        return reduce_freely(x);
    if (!ranks_interleave(x))
        return reduce_slabs(x);
    return has_short_runs(x) ? reduce_copy_in_slabs(x) : reduce_here(x->op, r, x->in, x->out);
}

cleave_status reduce_on_ranks(operation *op, const reduction *r, terms *in, cleave_view out) {
    if (!runtime_spans_ranks(op->runtime) || !view_is_regular(leader_of(in)) ||
        !section_can_write(&out))
        return reduce_here(op, r, in, out);
    section_use uses[in->count + 1];
    shared_reduction x = {op, r, in, out, .uses = uses};
    cleave_status status = holders_find(&x.holders, leader_of(in));
    if (status == CLEAVE_OK)
        status = choose_way(&x);
    tree_free(&x.tree);
    holders_free(&x.holders);
    return status;
}
