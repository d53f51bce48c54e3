/* Brings the partial results of all ranks into an accumulating argument, on the rank of the first
 * part. Where their order shows, it stays that of the parts. */
#include "ops/lowering/rank_total.h"
#include "scheduler/graph/dry/message_place.h"

#include <cleave/copy.h>
#include <cleave/ranks.h>

/* Of all the partial results together. Passing the total on takes a hop for each rank, so it pays
 * only for many more bytes than folding does. */
#define MOST_GATHERED_IN_ORDER (4 * MIB)
#define MOST_GATHERED_FREELY (64 * KIB)

static int64_t bytes_of(const cleave_view *view) {
    return cleave_count(*view) * cleave_dtype_size(view->dtype);
}

static bool order_is_free(const rank_total *t) {
    if (t->own)
        return t->own->commutes && t->target.mode == CLEAVE_COMMUTE;
    return t->target.mode == CLEAVE_COMMUTE ||
           number_is_integer(number_type_of(t->target.view.dtype));
}

static total_route choose_route(const rank_total *t) {
    const int64_t most = order_is_free(t) ? MOST_GATHERED_FREELY : MOST_GATHERED_IN_ORDER;
    if (!t->own && bytes_of(&t->target.view) <= most / t->holders->parts)
        return TOTAL_IS_GATHERED;
    return order_is_free(t) ? TOTAL_IS_FOLDED : TOTAL_IS_PASSED_ON;
}

cleave_status rank_total_plan(rank_total *t, operation *op, const cleave_arg *target,
                              const cleave_view *leader, const holders *h) {
    *t = (rank_total){*target, .holders = h};
    CLEAVE_TRY(accumulate_check(op, target, &t->own));
    t->route = choose_route(t);
    return tree_init(&t->tree, op, leader, h,
                     t->route == TOTAL_IS_GATHERED ? ROW_FOR_EACH_PART : ROW_FOR_EACH_RANK);
}

void rank_total_free(rank_total *t) {
    tree_free(&t->tree);
}

/* With a home, a device would make room for all the rows when a task takes one. */
static cleave_status create_stack(rank_total *t, int64_t block) {
    const cleave_view *view = &t->target.view;
    cleave_array_spec spec = CLEAVE_ARRAY(.name = "partial results", .dtype = view->dtype,
                                          .ndim = 1 + view->ndim, .layout.replicated = true);
    memcpy(spec.shape + 1, view->shape, (size_t)view->ndim * sizeof *view->shape);
    return tree_create_rows(&t->tree, &spec, 0, block);
}

/* The argument for combining into another view, which has a value. */
static cleave_arg into(const rank_total *t, cleave_view view) {
    cleave_arg arg = t->target;
    arg.view = view;
    arg.flags &= ~(uint32_t)ARG_OVERWRITES;
    return arg;
}

cleave_status rank_total_begin(rank_total *t, cleave_arg *arg, fresh_total *fresh) {
    fresh->is_only_tried = t->tree.own < 0;
    fresh->is_deferred = t->route != TOTAL_IS_FOLDED || fresh->is_only_tried;
    if (fresh->is_deferred)
        return CLEAVE_OK;
    CLEAVE_TRY(create_stack(t, t->own ? 2 : tree_free_block(&t->tree, bytes_of(&arg->view))));
    *arg = into(t, cleave_at(t->tree.rows, 0, 0));
    return t->own ? operator_fill_with_identity(t->tree.op, t->own, arg->view)
                  : combine_submit_start(t->tree.op, arg->view, t->tree.home, accumulation_of(arg));
}

/* Blocks of more than two rows are small. */
static cleave_status fold_rows(void *context, cleave_view from, cleave_view to, bool is_last) {
    const rank_total *t = context;
    const operation *op = t->tree.op;
    cleave_arg total = is_last ? t->target : into(t, cleave_at(to, 0, 0));
    stack_range rest = {!is_last, from.shape[0] - !is_last};
    if (!is_last)
        CLEAVE_TRY(cleave_assign(total.view, cleave_at(from, 0, 0), WITHIN(op)));
    if (t->tree.block > 2)
        return combine_submit_stack(op, &total, from, &rest, 1);
    for (int64_t i = rest.first; i < from.shape[0]; i++) {
        CLEAVE_TRY(accumulate_combine(op, &total, cleave_at(from, 0, i)));
        total = into(t, total.view);
    }
    return CLEAVE_OK;
}

/* The stack has each rank's rows together, and `next` says where each rank's begin. */
static int64_t list_in_order_of_parts(const rank_total *t, int64_t *next, stack_range *ranges) {
    int64_t count = 0;
    for (int64_t i = 0; i < t->tree.members.count; i++)
        next[t->tree.members.items[i].rank] = t->tree.members.items[i].begin;
    for (int64_t i = 0; i < t->holders->runs.count; i++) {
        int64_t *first = &next[t->holders->runs.items[i].rank];
        if (count == 0 || ranges[count - 1].first + ranges[count - 1].count != *first)
            ranges[count++] = (stack_range){*first, 0};
        ranges[count - 1].count += holders_run_parts(t->holders, i);
        *first += holders_run_parts(t->holders, i);
    }
    return count;
}

static cleave_status combine_gathered(void *context, cleave_view from, cleave_view to,
                                      bool is_last) {
    const rank_total *t = context;
    (void)to;
    (void)is_last;
    int64_t *next = calloc((size_t)cleave_rank_count(t->tree.op->runtime), sizeof *next);
    stack_range *ranges = calloc((size_t)t->holders->runs.count, sizeof *ranges);
    cleave_status status = next && ranges
                               ? combine_submit_stack(t->tree.op, &t->target, from, ranges,
                                                      list_in_order_of_parts(t, next, ranges))
                               : out_of_memory();
    free(next);
    free(ranges);
    return status;
}

static cleave_status gather(rank_total *t, section *s, const fresh_total *fresh) {
    CLEAVE_TRY(create_stack(t, t->tree.length));
    CLEAVE_TRY(combine_submit_stacking(t->tree.op, tree_own_rows(&t->tree), fresh->partials.items));
    return tree_fold(&t->tree, s, combine_gathered, t, t->target.view);
}

/* The first rank works on the target itself, and gets the total back from the last. */
static cleave_status pass_on(rank_total *t, section *s, const fresh_total *fresh) {
    const holding *runs = t->holders->runs.items;
    const int64_t last = t->holders->runs.count - 1;
    const int rank = t->tree.rank, root = runs[0].rank;
    cleave_arg total = t->target;
    if (rank != root) {
        CLEAVE_TRY(create_stack(t, 1));
        total = into(t, cleave_at(t->tree.rows, 0, 0));
    }
    const cleave_view *partial = fresh->partials.items;
    for (int64_t i = 0; i <= last; i++) {
        if (runs[i].rank != rank)
            continue;
        if (i > 0) {
            dry_log_place_next_message(s->runtime,
                                       (message_place){PATTERN_CHAIN, .hops_before = (int)i - 1});
            CLEAVE_TRY(section_receive(s, &total.view, 1, runs[i - 1].rank, t->tree.home));
        }
        for (int64_t k = holders_run_parts(t->holders, i); k > 0; k--) {
            CLEAVE_TRY(accumulate_combine(t->tree.op, &total, *partial++));
            total = into(t, total.view);
        }
        if (i < last || rank != root) {
            dry_log_place_next_message(
                s->runtime, (message_place){PATTERN_CHAIN, .hops_after = (int)(last - i)});
            CLEAVE_TRY(section_send(s, &total.view, 1, i < last ? runs[i + 1].rank : root));
        }
    }
    return rank == root && runs[last].rank != root
               ? section_receive(s, &total.view, 1, runs[last].rank, t->tree.home)
               : CLEAVE_OK;
}

static cleave_status take_route(rank_total *t, section *s, const fresh_total *fresh) {
    if (t->route == TOTAL_IS_FOLDED)
        return tree_fold(&t->tree, s, fold_rows, t, t->target.view);
    return t->route == TOTAL_IS_GATHERED ? gather(t, s, fresh) : pass_on(t, s, fresh);
}

/* Even a target that is overwritten keeps its values if the launch is skipped. */
cleave_status rank_total_end(rank_total *t, const fresh_total *fresh) {
    section s;
    CLEAVE_TRY(tree_begin_at_root(&t->tree, &s, "combine", t->target.view, CLEAVE_INOUT));
    return section_end(&s, t->tree.own < 0 ? CLEAVE_OK : take_route(t, &s, fresh));
}
