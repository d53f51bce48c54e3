/* Each holder reduces the rows that its pieces give to one row. Only those rows travel. Every array
 * between the levels has its rows along its first axis. */
#include "ops/reduce/partials.h"

#include "core/view.h"
#include "ops/base/tiling.h"
#include "ops/reduce/cell.h"

/* Thin pieces give as many values as they have elements, so only so many are held at once. A
 * cell is cut until those make a few rows. */
#define MOST_VALUE_BYTES (16 * MIB)
#define FEWEST_ROWS_IN_HAND 2

/* Shuffled extremes take their indices along, to tell which is the first. */
static bool goes_by_index(const reduction *r, bool is_shuffled) {
    return is_shuffled && r->order == ORDER_BREAKS_TIES;
}

static reduce_step along_rows(reduce_step step, bool by_index, bool is_last) {
    step.is_last = is_last;
    step.axis = 0;
    step.inner_axes = 0;
    step.by_index = by_index && !step.is_first;
    if (by_index && !is_last && !gives_index(step.op))
        step.op = step.op == CLEAVE_MIN ? CLEAVE_ARGMIN : CLEAVE_ARGMAX;
    return step;
}

reduce_step partials_step(const reduction *r, bool is_shuffled, bool is_last) {
    return along_rows(step_after(&r->first), goes_by_index(r, is_shuffled), is_last);
}

static reduce_step step_of(const cell *c, bool is_first, bool is_last) {
    return along_rows(is_first ? c->first : step_after(&c->first),
                      goes_by_index(c->reduction, c->is_shuffled), is_last && !c->stays_partial);
}

const cleave_dtype *partials_dtype(const reduction *r, bool is_shuffled) {
    return goes_by_index(r, is_shuffled) ? r->indexed : r->partial;
}

static cleave_array_spec spec_of_rows(const cell *c, int64_t rows) {
    cleave_array_spec spec =
        CLEAVE_ARRAY(.name = "partial results",
                     .dtype = partials_dtype(c->reduction, c->is_shuffled), .ndim = c->out.ndim);
    memcpy(spec.shape, c->out.shape, sizeof spec.shape);
    spec.shape[0] = rows;
    return spec;
}

static cleave_status create_rows(const cell *c, int64_t rows, int home, cleave_view *values) {
    cleave_array_spec spec = spec_of_rows(c, rows);
    spec.layout = home < 0 ? (cleave_layout){.replicated = true} : (cleave_layout){.parts = 1};
    spec.device_range = on_device(home);
    return operation_temporary(c->op, &spec, values);
}

static cleave_status create_row_for_each_holder(const cell *c, cleave_view *partials) {
    cleave_array_spec spec = spec_of_rows(c, c->holders.count);
    cleave_share *shares = malloc((size_t)c->holders.count * sizeof *shares);
    if (!shares)
        return out_of_memory();
    for (int64_t i = 0; i < c->holders.count; i++)
        shares[i] = (cleave_share){c->holders.items[i].home, 1};
    spec.layout = (cleave_layout){.parts = c->holders.count, .shares = shares};
    cleave_status status = operation_temporary(c->op, &spec, partials);
    free(shares);
    return status;
}

/* Gives rows of values the shape of `like`, by spreading their first axis over a set of its. */
static cleave_view with_rows_spread(cleave_view rows, unsigned axes, cleave_view like) {
    int64_t shape[CLEAVE_MAX_DIMS];
    int places[CLEAVE_MAX_DIMS], spread = 0, kept = __builtin_popcount(axes);
    for (int d = 0; d < like.ndim; d++) {
        places[d] = axes >> d & 1 ? spread++ : kept++;
        shape[places[d]] = like.shape[d];
    }
    return cleave_transpose(cleave_reshape(rows, like.ndim, shape), places);
}

static cleave_status reduce_rows(const cell *c, cleave_view rows, cleave_view to, bool is_last,
                                 int home) {
    reduce_step step = step_of(c, false, false);
    terms in;
    for (terms_of_view(&in, rows); rows.shape[0] > step.block; terms_of_view(&in, rows)) {
        CLEAVE_TRY(create_rows(c, ceil_div(rows.shape[0], step.block), home, &rows));
        CLEAVE_TRY(level_submit_at(c->op, &step, &in, rows, home));
    }
    step = step_of(c, false, is_last);
    return level_submit_at(c->op, &step, &in, to, home);
}

static int64_t rows_in_hand(const cell *c) {
    int64_t row_bytes =
        cleave_count(c->out) * cleave_dtype_size(partials_dtype(c->reduction, c->is_shuffled));
    return min64(MOST_VALUE_BYTES, operation_task_bytes(c->op) / 2) / row_bytes;
}

static cleave_status create_values(const cell *c, holder *h) {
    int64_t rows = min64(h->rows, 1 + max64(rows_in_hand(c), 2 * h->most_rows));
    if (rows < h->rows)
        CLEAVE_TRY(create_rows(c, rows, h->home, &h->spare));
    return create_rows(c, rows, h->home, &h->values);
}

static cleave_status reduce_piece(const cell *c, const piece *p) {
    holder *h = &c->holders.items[p->holder];
    if (h->rows_given + p->rows > h->values.shape[0]) {
        cleave_view full = h->values;
        h->values = h->spare;
        h->spare = full;
        CLEAVE_TRY(reduce_rows(c, cleave_rows(full, 0, h->rows_given), cleave_rows(h->values, 0, 1),
                               false, h->home));
        h->rows_given = 1;
    }
    cleave_view values = cleave_rows(h->values, h->rows_given, h->rows_given + p->rows);
    h->rows_given += p->rows;
    reduce_step step = step_of(c, true, c->holders.count == 1 && h->rows == 1);
    step.axis = p->axis;
    step.first_index = p->first_index;
    if (c->first.axis != CLEAVE_ALL_AXES) {
        step_choose_blocks(&step, c->reduction->axes, p->in.shape);
        values = with_rows_spread(values, c->reduction->axes, level_block_starts(&step, p->in));
    } else if (p->axis != CLEAVE_ALL_AXES) {
        step.block = SHORT_BLOCK;
        step.has_one_result = true;
        cleave_view starts = level_block_starts(&step, p->in);
        values = cleave_reshape(values, starts.ndim, starts.shape);
    }
    terms in;
    terms_copy(&in, c->terms);
    for (int d = 0; d < p->in.ndim; d++)
        if (!(c->reduction->axes >> d & 1))
            terms_narrow(&in, d, c->results.begin[d], c->results.end[d]);
    terms_narrow_from(&in, c->reduction->axes, p->first_index, &p->in);
    return level_submit_at(c->op, &step, &in, values, h->home);
}

/* Inlined, its terms would take room at every depth of its caller's recursion. */
__attribute__((noinline)) static cleave_status reduce_pieces(cell *c) {
    holder *holders = c->holders.items;
    int64_t count = c->holders.count;
    int final_home = holders[0].home;
    for (int64_t i = 1, wish = cleave_home_device(c->out); i < count; i++)
        final_home = holders[i].home == wish ? holders[i].home : final_home;
    cleave_view partials = c->out;
    if (count > 1)
        CLEAVE_TRY(create_row_for_each_holder(c, &partials));
    for (holder *h = holders; h < holders + count; h++) {
        h->values = h->partial = cleave_rows(partials, h - holders, h - holders + 1);
        if (h->rows > 1)
            CLEAVE_TRY(create_values(c, h));
    }
    for (int64_t i = 0; i < c->pieces.count; i++)
        CLEAVE_TRY(reduce_piece(c, &c->pieces.items[i]));
    for (const holder *h = holders; h < holders + count; h++)
        if (h->rows > 1)
            CLEAVE_TRY(reduce_rows(c, cleave_rows(h->values, 0, h->rows_given), h->partial,
                                   count == 1, h->home));
    return count > 1 ? reduce_rows(c, partials, c->out, true, final_home) : CLEAVE_OK;
}

/* `results` is a box of `out`, which has the reduced axes with length 1. */
static cleave_status reduce_cell(cell *c, cleave_part results, cleave_view out) {
    cleave_view in = c->whole;
    for (int d = 0; d < in.ndim; d++)
        if (!(c->reduction->axes >> d & 1))
            view_narrow(&in, d, results.begin[d], results.end[d]);
    c->results = results;
    c->out = cleave_new_axis(without_axes(tile_of(out, &results), c->reduction->axes), 0);
    c->pieces.count = c->holders.count = 0;
    c->is_shuffled = c->starts_shuffled;
    c->axis_to_cut = -1;
    CLEAVE_TRY(cell_find_pieces(c, in, 0));
    int cut = c->axis_to_cut;
    if (cut < 0 && cleave_count(c->out) > 1 && c->pieces.count > c->holders.count &&
        rows_in_hand(c) < FEWEST_ROWS_IN_HAND) {
        cleave_view row = one_for_each_result(c, in);
        cut = outermost_axis(&row);
    }
    if (cut < 0)
        return reduce_pieces(c);
    cleave_part second = results;
    results.end[cut] = second.begin[cut] = results.begin[cut] + in.shape[cut] / 2;
    CLEAVE_TRY(reduce_cell(c, results, out));
    return reduce_cell(c, second, out);
}

static cleave_status reduce_cells(cell *c, cleave_view out) {
    const unsigned axes = c->reduction->axes;
    c->whole = *leader_of(c->terms);
    for (int64_t d = c->whole.ndim - 1, positions = 1; d >= 0; d--) {
        c->first.index_strides[d] = axes >> d & 1 ? positions : 0;
        positions *= axes >> d & 1 ? c->whole.shape[d] : 1;
    }
    cleave_status status = CLEAVE_OK;
    cleave_view followed = one_for_each_result(c, c->whole);
    for (cleave_part part = {0}; status == CLEAVE_OK && level_next_part(c->op, followed, &part);)
        status = reduce_cell(c, part, with_axes(out, axes));
    VECTOR_FREE(&c->pieces);
    VECTOR_FREE(&c->holders);
    return status;
}

cleave_status reduce_by_partials(operation *op, const reduction *r, const terms *in,
                                 cleave_view out) {
    return reduce_cells(&(cell){op, r, r->first, in}, out);
}

/* A minimum or maximum that needs no index between the ranks is its own partial result. */
cleave_status partials_of_rank(operation *op, const reduction *r, const terms *in, section *s,
                               bool ranks_interleave, cleave_view row) {
    const bool drops_index =
        r->order == ORDER_BREAKS_TIES && !ranks_interleave && !gives_index(r->first.op);
    return reduce_cells(&(cell){op, r, r->first, in, s, ranks_interleave, !drops_index}, row);
}
