/* A seam's members are numbered from 0. The parent of a number is that with its lowest digit
 * cleared, so each subtree has consecutive members, and its rows are one message. */
#include "ops/base/rank_tree.h"

#include "core/view.h"
#include "scheduler/graph/dry/message_place.h"

#include <cleave/ranks.h>

/* The base of those digits. A larger one takes fewer hops, but leaves the root more messages. */
#define RADIX 4

/* Up to here, passing rows on costs less than a task that folds them on the way. */
#define MOST_GATHERED_BYTES (64 * KIB)

static int64_t begin_of(const rank_tree *t, int64_t member) {
    return member < t->members.count ? t->members.items[member].begin : t->length;
}

void tree_find_own(rank_tree *t) {
    t->own = t->members.count - 1;
    while (t->own >= 0 && t->members.items[t->own].rank != t->rank)
        t->own--;
    t->begin = t->own < 0 ? 0 : begin_of(t, t->own);
    t->end = t->own < 0 ? 0 : begin_of(t, t->own + 1);
}

/* Ranks come in the order of their first parts. Each `begin` is a count until all are known. */
static cleave_status list_ranks(rank_tree *t, const holders *h, bool counts_parts) {
    int *places = calloc((size_t)cleave_rank_count(t->op->runtime), sizeof *places);
    if (!places)
        return out_of_memory();
    for (int64_t i = 0; i < h->runs.count; i++) {
        int *place = &places[h->runs.items[i].rank];
        if (*place == 0) {
            t->members.items[t->members.count++] = (tree_member){h->runs.items[i].rank};
            *place = (int)t->members.count;
        }
        t->members.items[*place - 1].begin += holders_run_parts(h, i);
    }
    free(places);
    for (tree_member *m = t->members.items; m < t->members.items + t->members.count; m++) {
        const int64_t count = counts_parts ? m->begin : 1;
        m->begin = t->length;
        t->length += count;
    }
    return CLEAVE_OK;
}

static void list_slabs(rank_tree *t, const holders *h, int64_t length, int64_t rows_each) {
    for (const holding *run = h->runs.items; run < h->runs.items + h->runs.count; run++)
        t->members.items[t->members.count++] = (tree_member){run->rank, run->begin * rows_each};
    t->length = length * rows_each;
}

cleave_status tree_init(rank_tree *t, operation *op, const cleave_view *view, const holders *h,
                        tree_rows rows) {
    *t = (rank_tree){op, cleave_rank(op->runtime), .home = NO_HOME, .corner = *view};
    for (int d = 0; d < view->ndim; d++)
        t->corner.shape[d] = 1;
    for (int64_t i = 0; i < h->runs.count && t->home < 0; i++)
        t->home = h->runs.items[i].rank == t->rank ? h->runs.items[i].device : NO_HOME;
    CLEAVE_TRY(VECTOR_RESERVE(&t->members, h->runs.count));
    if (rows == ROWS_OF_SLABS)
        list_slabs(t, h, view->shape[holders_slab_axis(h)], 1);
    else if (rows == ROW_FOR_EACH_ELEMENT)
        list_slabs(t, h, view->shape[0], cleave_count(*view) / view->shape[0]);
    else
        CLEAVE_TRY(list_ranks(t, h, rows == ROW_FOR_EACH_PART));
    tree_find_own(t);
    return CLEAVE_OK;
}

void tree_free(rank_tree *t) {
    VECTOR_FREE(&t->members);
}

static int64_t member_with(const rank_tree *t, int64_t row) {
    int64_t low = 0, high = t->members.count - 1;
    while (low < high) {
        const int64_t middle = high - (high - low) / 2;
        if (begin_of(t, middle) <= row)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

/* How many members a subtree has, unless the seam's end first. */
static int64_t subtree_size(const tree_seam *seam, int64_t number) {
    int64_t size = 1;
    while (size < seam->member_count && number % (size * RADIX) == 0)
        size *= RADIX;
    return size;
}

static int64_t seam_row(const rank_tree *t, const tree_seam *seam, int64_t number) {
    return number < seam->member_count ? begin_of(t, seam->first_member + number) : seam->limit;
}

static tree_seam seam_from(const rank_tree *t, int64_t start, int64_t block) {
    tree_seam seam = {max64(start, t->begin), .first_member = member_with(t, start),
                      .limit = min64(start + block, t->length)};
    seam.member_count = member_with(t, seam.limit - 1) + 1 - seam.first_member;
    const int64_t number = t->own - seam.first_member;
    seam.own_end = min64(t->end, seam.limit);
    seam.end = seam_row(t, &seam, number + subtree_size(&seam, number));
    return seam;
}

tree_seam tree_head(const rank_tree *t, int64_t block) {
    if (t->begin % block == 0)
        return (tree_seam){t->begin, t->begin, t->begin};
    return seam_from(t, t->begin / block * block, block);
}

tree_seam tree_tail(const rank_tree *t, int64_t block) {
    const int64_t start = t->end / block * block;
    if (start == t->end || start < t->begin || t->end == t->length)
        return (tree_seam){t->end, t->end, t->end};
    return seam_from(t, start, block);
}

static int depth_of(int64_t members) {
    int depth = 0;
    for (int64_t size = 1; size < members; size *= RADIX)
        depth++;
    return depth;
}

int tree_list_messages(const rank_tree *t, const tree_seam *seam, tree_message *messages) {
    if (seam->begin == seam->end)
        return 0;
    const tree_member *members = t->members.items + seam->first_member;
    const int64_t own = t->own - seam->first_member, size = subtree_size(seam, own);
    int count = 0;
    for (int64_t step = 1; step < size; step *= RADIX)
        for (int64_t child = own + step; child < min64(own + step * RADIX, seam->member_count);
             child += step)
            messages[count++] = (tree_message){members[child].rank, false, seam_row(t, seam, child),
                                               seam_row(t, seam, child + step),
                                               depth_of(min64(step, seam->member_count - child))};
    if (own > 0)
        messages[count++] =
            (tree_message){members[own - own % (size * RADIX)].rank, true, seam->begin, seam->end,
                           .hops_after = depth_of(seam->member_count) - depth_of(size) - 1};
    return count;
}

cleave_status tree_gather(const rank_tree *t, section *s, const tree_seam *seam, cleave_view rows,
                          int axis) {
    tree_message messages[MOST_TREE_MESSAGES];
    const int count = tree_list_messages(t, seam, messages);
    for (const tree_message *m = messages; m < messages + count; m++) {
        const cleave_view piece =
            cleave_range(rows, axis, m->begin - seam->begin, m->end - seam->begin);
        dry_log_place_next_message(t->op->runtime,
                                   (message_place){PATTERN_GATHER, m->hops_before, m->hops_after});
        CLEAVE_TRY(m->is_sent ? section_send(s, &piece, 1, m->peer)
                              : section_receive(s, &piece, 1, m->peer, t->home));
    }
    return CLEAVE_OK;
}

void tree_ascend(rank_tree *t, int64_t block) {
    int64_t kept = 0;
    for (int64_t i = 0, begin = 0, end; i < t->members.count; i++, begin = end) {
        end = ceil_div(begin_of(t, i + 1), block);
        if (begin < end)
            t->members.items[kept++] = (tree_member){t->members.items[i].rank, begin};
    }
    t->members.count = kept;
    t->length = ceil_div(t->length, block);
    tree_find_own(t);
}

static cleave_status create_rows(rank_tree *t) {
    if (t->own < 0)
        return CLEAVE_OK;
    t->spec.shape[t->axis] =
        max64(tree_head(t, t->block).end, tree_tail(t, t->block).end) - t->begin;
    return operation_temporary(t->op, &t->spec, &t->rows);
}

cleave_status tree_create_rows(rank_tree *t, const cleave_array_spec *spec, int axis,
                               int64_t block) {
    t->spec = *spec;
    t->axis = axis;
    t->block = block;
    return create_rows(t);
}

cleave_view tree_own_rows(const rank_tree *t) {
    return cleave_range(t->rows, t->axis, 0, t->end - t->begin);
}

int64_t tree_free_block(const rank_tree *t, int64_t row_bytes) {
    int64_t block = 2;
    while (block < t->length && 2 * block * row_bytes <= MOST_GATHERED_BYTES)
        block *= 2;
    return block;
}

cleave_status tree_begin_at_root(rank_tree *t, section *s, const char *name, cleave_view view,
                                 cleave_mode mode) {
    static const window_rule whole = {CUT_WHOLE};
    t->result = (section_use){view, mode, &whole};
    return section_begin(s, t->op->runtime,
                         &(section_plan){.name = name,
                                         .group = t->op->group,
                                         .leader = &t->corner,
                                         .uses = &t->result,
                                         .use_count = 1});
}

static cleave_status gather_level(const rank_tree *t, section *s) {
    const tree_seam seams[] = {tree_head(t, t->block), tree_tail(t, t->block)};
    for (const tree_seam *seam = seams; seam < seams + COUNT_OF(seams); seam++)
        CLEAVE_TRY(tree_gather(
            t, s, seam,
            cleave_range(t->rows, t->axis, seam->begin - t->begin, seam->end - t->begin), t->axis));
    return CLEAVE_OK;
}

cleave_status tree_fold(rank_tree *t, section *s, tree_folder fold, void *context,
                        cleave_view out) {
    while (t->own >= 0) {
        CLEAVE_TRY(gather_level(t, s));
        const int64_t skipped = round_up(t->begin, t->block) - t->begin;
        if (t->begin + skipped >= t->end)
            break;
        const cleave_view from = cleave_range(t->rows, t->axis, skipped, t->rows.shape[t->axis]);
        if (t->length <= t->block)
            return fold(context, from, out, true);
        tree_ascend(t, t->block);
        CLEAVE_TRY(create_rows(t));
        CLEAVE_TRY(fold(context, from, tree_own_rows(t), false));
    }
    return CLEAVE_OK;
}
