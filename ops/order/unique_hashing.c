/* Distinct elements when they are few. Each range gives its own as *candidates*, and the elements
 * never leave their devices. */
#include "core/device_range.h"
#include "ops/order/order.h"
#include "ops/order/unique.h"
#include "ops/order/unique_kernels.h"
#include "ops/sort/plan.h"
#include "ops/sort/ranges.h"
#include "ops/sort/words.h"

#include <cleave/copy.h>
#include <cleave/elementwise.h>
#include <cleave/index.h>
#include <cleave/sort.h>

/* A range may have a distinct key for every few elements, while its table fits the cache. */
#define ELEMENTS_PER_KEY 8
#define FEWEST_KEYS 32
#define MOST_KEYS ((int64_t)1 << 18)
#define SHORTEST_HASHED 256
#define SHORTEST_FOLLOWED_PART 4096

typedef struct hasher {
    operation *op;
    cleave_view in;
    ranges ranges;
    int64_t *found; /* in each range */
    cleave_view firsts,
        counts; /* of the candidates, with room for the most that a range may have */
} hasher;

static int64_t most_keys(const ranges *r, int64_t i) {
    int64_t length = range_length(r, i);
    return min64(min64(length, MOST_KEYS), max64(length / ELEMENTS_PER_KEY, FEWEST_KEYS));
}

static cleave_status create_list(const hasher *h, cleave_view *list) {
    return ranges_temporary(h->op, &h->ranges, h->in, h->found,
                            CLEAVE_ARRAY(.name = "candidates", .dtype = CLEAVE_INT64, .ndim = 1),
                            list);
}

static cleave_status submit_ranges(hasher *h, const comparable *keys, bool with_counts,
                                   cleave_view found) {
    const ranges *r = &h->ranges;
    for (int64_t i = 0; i < ranges_count(r); i++)
        h->found[i] = most_keys(r, i);
    CLEAVE_TRY(create_list(h, &h->firsts));
    CLEAVE_TRY(create_list(h, &h->counts));
    for (int64_t i = 0, at = 0; i < ranges_count(r); at += most_keys(r, i++)) {
        unique_params params = {keys->format, keys->words, r->cuts.items[i],
                                .with_counts = with_counts};
        int64_t end = at + most_keys(r, i);
        CLEAVE_TRY(operation_submit(
            h->op,
            CLEAVE_TASK(.kernel = &unique_hash, CLEAVE_PARAMS(params), .on_host = r->on_host,
                        .home_range = on_device(home_of_range(range_in(h->in, r, i), r->dealt, i)),
                        CLEAVE_ARGS(cleave_in(range_in(keys->view, r, i)),
                                    cleave_out(cleave_at(found, 0, i)),
                                    cleave_out(cleave_rows(h->firsts, at, end)),
                                    cleave_out(cleave_rows(h->counts, at, end)),
                                    cleave_scratch(hash_slots(end - at) * HASH_SLOT_BYTES)))));
    }
    return CLEAVE_OK;
}

static cleave_status find_candidates(hasher *h, unique_outputs out, bool *are_few) {
    const ranges *r = &h->ranges;
    comparable keys;
    CLEAVE_TRY(comparable_make(&keys, h->op, h->in, NULL, false));
    /* Without positions, a sort picks among the zeros and the NaNs by their bits, so all stay. With
     * them it takes the first, and a range lists its candidates in no fixed order. */
    if (!out.first && !out.inverse)
        keys.format.infinity = 0;
    int64_t bytes = comparable_bytes(&keys) + (4 * HASH_SLOT_BYTES + 16) / ELEMENTS_PER_KEY;
    int64_t most_parts = max64(SORT_MOST_PARTS, h->in.shape[0] / SHORTEST_FOLLOWED_PART);
    CLEAVE_TRY(ranges_cut_for_pass(&h->ranges, h->op, h->in, bytes, most_parts));
    h->found = calloc((size_t)ranges_count(r), sizeof *h->found);
    if (!h->found)
        return out_of_memory();
    cleave_view found;
    CLEAVE_TRY(
        operation_temporary(h->op,
                            &CLEAVE_ARRAY(.name = "candidate counts", .dtype = CLEAVE_UINT32,
                                          CLEAVE_SHAPE(ranges_count(r)), .layout.replicated = true),
                            &found));
    CLEAVE_TRY(submit_ranges(h, &keys, out.counts, found));
    const cleave_buffer *numbers;
    CLEAVE_TRY(cleave_acquire(found, CLEAVE_IN, &numbers));
    *are_few = true;
    for (int64_t i = 0; i < ranges_count(r); i++) {
        h->found[i] = CLEAVE_AT(uint32_t, *numbers, i);
        *are_few &= h->found[i] <= most_keys(r, i);
    }
    cleave_release(numbers);
    return CLEAVE_OK;
}

/* Replaces a list by one without the unused room. */
static cleave_status close_gaps(const hasher *h, cleave_view *list) {
    cleave_view roomy = *list;
    CLEAVE_TRY(create_list(h, list));
    for (int64_t i = 0, from = 0, to = 0; i < ranges_count(&h->ranges); i++) {
        CLEAVE_TRY(cleave_assign(cleave_rows(*list, to, to + h->found[i]),
                                 cleave_rows(roomy, from, from + h->found[i]), WITHIN(h->op)));
        from += most_keys(&h->ranges, i);
        to += h->found[i];
    }
    return CLEAVE_OK;
}

/* One complex NaN stands for all, and the others would be found past it. */
static cleave_status look_up(const operation *op, cleave_view out, cleave_view values,
                             cleave_view elements) {
    CLEAVE_TRY(cleave_searchsorted(&out, values, elements, WITHIN(op)));
    if (cleave_dtype_kind(values.dtype) != CLEAVE_KIND_COMPLEX)
        return CLEAVE_OK;
    return cleave_minimum(&out, out, cleave_int(values.shape[0] - 1), WITHIN(op));
}

/* Makes temporaries of the distinct candidates and, if `chosen` is given, of their positions. */
static cleave_status sort_candidates(operation *op, cleave_view candidates, cleave_view *values,
                                     cleave_view *chosen) {
    operation inner;
    CLEAVE_TRY(operation_begin(&inner, &candidates, 1, WITHIN(op)));
    CLEAVE_TRY(operation_end(
        &inner, unique_by_sorting(&inner, (unique_outputs){.values = values, .first = chosen},
                                  candidates)));
    cleave_status status = operation_own(op, *values);
    cleave_status other = chosen ? operation_own(op, *chosen) : CLEAVE_OK;
    return status == CLEAVE_OK ? other : status;
}

static cleave_status add_counts(hasher *h, cleave_view counts, cleave_view values,
                                cleave_view candidates) {
    cleave_view groups;
    CLEAVE_TRY(close_gaps(h, &h->counts));
    CLEAVE_TRY(create_list(h, &groups));
    CLEAVE_TRY(look_up(h->op, groups, values, candidates));
    CLEAVE_TRY(cleave_fill(counts, NULL, 0, WITHIN(h->op)));
    return cleave_scatter_add(counts, groups, h->counts, 0, WITHIN(h->op));
}

/* Candidates are in the order of their ranges, so the first of equal ones is the first of all. */
static cleave_status merge_candidates(hasher *h, unique_outputs out) {
    operation *op = h->op;
    cleave_view candidates, values = {0}, chosen = {0};
    CLEAVE_TRY(close_gaps(h, &h->firsts));
    CLEAVE_TRY(operation_temporary_like(op, h->firsts, h->in.dtype, &candidates));
    CLEAVE_TRY(follow_order(op, candidates, h->in, h->firsts));
    CLEAVE_TRY(sort_candidates(op, candidates, &values, out.first || out.inverse ? &chosen : NULL));
    CLEAVE_TRY(unique_make_outputs(op, out, values.dtype, values));
    if (out.values)
        CLEAVE_TRY(cleave_assign(*out.values, values, WITHIN(op)));
    if (out.counts)
        CLEAVE_TRY(add_counts(h, *out.counts, values, candidates));
    if (out.first)
        CLEAVE_TRY(follow_order(op, *out.first, h->firsts, chosen));
    return out.inverse ? look_up(op, *out.inverse, values, h->in) : CLEAVE_OK;
}

cleave_status unique_by_hashing(operation *op, unique_outputs out, cleave_view in, bool *is_done) {
    *is_done = false;
    if (in.shape[0] < SHORTEST_HASHED)
        return CLEAVE_OK;
    hasher h = {op, in};
    cleave_status status = find_candidates(&h, out, is_done);
    if (status == CLEAVE_OK && *is_done)
        status = merge_candidates(&h, out);
    ranges_free(&h.ranges);
    free(h.found);
    return status;
}
