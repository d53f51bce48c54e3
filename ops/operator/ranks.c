/* Where partitions cut only kept axes, each rank folds its own sequences. Slabs along the first
 * reduced axis are folded level by level, with their seams, until one rank has all that is left. */
#include "ops/operator/ranks.h"

#include "core/view.h"
#include "ops/base/rank_tree.h"
#include "ops/base/tiling.h"
#include "ops/operator/reduce.h"

#include <cleave/copy.h>

/* Longer blocks take fewer levels, but leave longer seams. */
#define MOST_SEAM_BYTES (32 * KIB)

typedef struct shared_fold {
    operation *op;
    const defined_operator *by;
    cleave_view out, in;
    unsigned axes; /* a bit for each that is reduced */
    holders holders;
    rank_tree tree;
    section_use uses[2];
    cleave_view slab; /* this rank's rows of the level at hand */
} shared_fold;

static cleave_status begin_reading(shared_fold *x, section *s, bool writes) {
    x->uses[0] = (section_use){x->in, CLEAVE_IN};
    if (writes)
        CLEAVE_TRY(holders_use_for_results(&x->holders, x->out, &x->uses[1]));
    return section_begin(s, x->op->runtime,
                         &(section_plan){.name = "reduce",
                                         .group = x->op->group,
                                         .leader = &x->in,
                                         .uses = x->uses,
                                         .use_count = 1 + writes});
}

static cleave_status fold_apart(shared_fold *x) {
    section s;
    CLEAVE_TRY(begin_reading(x, &s, true));
    cleave_status status = CLEAVE_OK;
    for (cleave_part part = {0};
         status == CLEAVE_OK && holders_next_box(&x->holders, &s, &x->in, &part);) {
        cleave_view results = x->out;
        for (int d = 0; d < results.ndim; d++)
            if (!(x->axes >> d & 1))
                view_narrow(&results, d, part.begin[d], part.end[d]);
        status = operator_reduce(x->op, x->by, results, part.view);
    }
    return section_end(&s, status);
}

static cleave_status bring_seam(const shared_fold *x, section *s, const tree_seam *seam,
                                cleave_view *rows) {
    const int axis = lowest_bit(x->axes);
    const int64_t from = seam->begin - x->tree.begin, own = seam->own_end - seam->begin;
    if (own == 0)
        return CLEAVE_OK;
    cleave_array_spec spec = CLEAVE_ARRAY(.name = "seam", .dtype = x->slab.dtype,
                                          .ndim = x->slab.ndim, .layout.replicated = true);
    memcpy(spec.shape, x->slab.shape, sizeof spec.shape);
    spec.shape[axis] = seam->end - seam->begin;
    CLEAVE_TRY(operation_temporary(x->op, &spec, rows));
    CLEAVE_TRY(cleave_assign(cleave_range(*rows, axis, 0, own),
                             cleave_range(x->slab, axis, from, from + own), WITHIN(x->op)));
    return tree_gather(&x->tree, s, seam, *rows, axis);
}

static int64_t choose_block(const shared_fold *x) {
    const int64_t row_bytes = cleave_count(x->out) * cleave_dtype_size(x->out.dtype);
    int64_t block = CLEAVE_LONGEST_RUN;
    while (block * CLEAVE_LONGEST_RUN * row_bytes <= MOST_SEAM_BYTES)
        block *= CLEAVE_LONGEST_RUN;
    return block;
}

/* If there is only one block, it becomes the first member's slab. */
static cleave_status take_level(shared_fold *x, section *s) {
    const int axis = lowest_bit(x->axes);
    const int64_t block = choose_block(x), origin = x->tree.begin;
    const tree_seam head = tree_head(&x->tree, block), tail = tree_tail(&x->tree, block);
    cleave_view sent, seam = {0}, values;
    CLEAVE_TRY(bring_seam(x, s, &head, &sent));
    CLEAVE_TRY(bring_seam(x, s, &tail, &seam));
    tree_ascend(&x->tree, block);
    if (x->tree.own < 0 || x->tree.length == 1) {
        x->slab = seam;
        return CLEAVE_OK;
    }
    const cleave_view body =
        cleave_range(x->slab, axis, head.own_end - origin, tail.begin - origin);
    const int64_t in_body = ceil_div(body.shape[axis], block);
    CLEAVE_TRY(operation_temporary_like(
        x->op, cleave_slice(x->slab, axis, head.own_end - origin, CLEAVE_NONE, block), NULL,
        &values));
    x->slab = values;
    if (in_body > 0)
        CLEAVE_TRY(operator_reduce(x->op, x->by, cleave_range(values, axis, 0, in_body), body));
    return seam.array ? operator_reduce(x->op, x->by,
                                        cleave_range(values, axis, in_body, in_body + 1), seam)
                      : CLEAVE_OK;
}

static cleave_status take_levels(shared_fold *x, section *s) {
    cleave_part own;
    if (holders_own_slab(&x->holders, &x->in, &own) < 0)
        return CLEAVE_OK;
    cleave_view rows = x->slab = own.view;
    for (int d = lowest_bit(x->axes) + 1; d < rows.ndim; d++)
        rows.shape[d] = x->out.shape[d];
    if (cleave_count(rows) < cleave_count(own.view)) {
        CLEAVE_TRY(operation_temporary_like(x->op, rows, NULL, &x->slab));
        CLEAVE_TRY(operator_reduce(x->op, x->by, x->slab, own.view));
    }
    while (x->tree.own >= 0 && x->tree.members.count > 1)
        CLEAVE_TRY(take_level(x, s));
    return CLEAVE_OK;
}

static cleave_status fold_slabs(shared_fold *x) {
    section s;
    CLEAVE_TRY(tree_init(&x->tree, x->op, &x->in, &x->holders, ROWS_OF_SLABS));
    CLEAVE_TRY(begin_reading(x, &s, false));
    CLEAVE_TRY(section_end(&s, take_levels(x, &s)));
    CLEAVE_TRY(tree_begin_at_root(&x->tree, &s, "reduce", x->out, CLEAVE_OUT));
    return section_end(&s, x->tree.own < 0 ? CLEAVE_OK
                                           : operator_reduce(x->op, x->by, x->out, x->slab));
}

static cleave_status choose_way(shared_fold *x) {
    CLEAVE_TRY(holders_find(&x->holders, &x->in));
    if (x->holders.runs.count > 1 && !(x->holders.cut_axes & x->axes))
        return fold_apart(x);
    if (x->holders.runs.count > 1 && holders_slab_axis(&x->holders) == lowest_bit(x->axes))
        return fold_slabs(x);
    return operator_reduce(x->op, x->by, x->out, x->in);
}

cleave_status operator_reduce_on_ranks(operation *op, const defined_operator *o, cleave_view out,
                                       cleave_view in) {
    if (!runtime_spans_ranks(op->runtime) || !view_is_regular(&in) || !section_can_write(&out))
        return operator_reduce(op, o, out, in);
    shared_fold x = {op, o, out, in};
    for (int d = 0; d < in.ndim; d++)
        x.axes |= out.shape[d] < in.shape[d] ? 1u << d : 0;
    cleave_status status = choose_way(&x);
    tree_free(&x.tree);
    holders_free(&x.holders);
    return status;
}
