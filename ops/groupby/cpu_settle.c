/* The CPU kernel that settles groups, a bucket at a time. Most groups have a few rows, for which a
 * tally would be most of the work, so they are kept in a smaller state that gives the same bits. */
#include "core/error.h"
#include "ops/groupby/cpu.h"

#include <stdlib.h>

/* While a group's floats keep within these limits, `value + error` is their exact sum, of which a
 * tally too would drop no bit, and neither it nor the mean leaves the normal range. */
#define MOST_TERMS 1024
#define WIDEST_SPREAD 32
#define LEAST_EXPONENT 200
#define GREATEST_EXPONENT 1800
#define EXPONENT_LIMIT 2047

/* Zero bytes are an empty one. */
typedef struct group_state {
    uint64_t value;
    double error;
    uint32_t count; /* of entries, up to just over MOST_TERMS */
    uint16_t highest,
        deepest; /* the greatest exponent, and the least as its depth below the limit */
} group_state;

_Static_assert(sizeof(group_state) + sizeof(tally) == SETTLING_BYTES, "the scratch holds both");

typedef struct piece {
    const entry *begin, *end; /* in the bucket at hand */
    const entry *limit;
} piece;

typedef struct settler {
    const group_params *params;
    int64_t first_group; /* of the bucket at hand */
    group_state *states;
    tally *tallies;
    piece *pieces;
    int piece_count;
} settler;

ELEMENT_FUNCTION void add_float(group_state *g, entry e) {
    double sum = double_of_bits(g->value), x = double_of_bits(e.value);
    double total = sum + x, x_taken = total - sum;
    g->error += (sum - (total - x_taken)) + (x - x_taken);
    g->value = bits_of_double(total);
    int64_t exponent =
        entry_kind(e) == ENTRY_OPERAND ? (int64_t)(e.value << 1 >> 53) : EXPONENT_LIMIT;
    g->highest = (uint16_t)max64(g->highest, exponent);
    g->deepest = (uint16_t)max64(g->deepest, e.value << 1 ? EXPONENT_LIMIT - exponent : 0);
}

static bool needs_tally(const group_state *g) {
    int lowest = EXPONENT_LIMIT - g->deepest;
    return (g->count > MOST_TERMS) | (g->highest - lowest > WIDEST_SPREAD) |
           (lowest < LEAST_EXPONENT) | (g->highest > GREATEST_EXPONENT);
}

/* Takes the entries of the bucket from each piece. */
ELEMENT_FUNCTION void take_entries(const settler *s, group_statistic statistic) {
    const int64_t first = s->first_group, end = first + ((int64_t)1 << s->params->bucket_shift);
    for (piece *p = s->pieces; p < s->pieces + s->piece_count; p++) {
        const entry *e = p->begin = p->end, *limit = p->limit;
        for (; e < limit && entry_group(*e) < end; e++) {
            group_state *g = &s->states[entry_group(*e) - first];
            g->count += g->count <= MOST_TERMS;
            if (adds_floats(statistic))
                add_float(g, *e);
            else
                g->value = combine_values(statistic, g->value, e->value);
        }
        p->end = e;
    }
}

static void tally_entries(const settler *s) {
    memset(s->tallies, 0, sizeof *s->tallies << s->params->bucket_shift);
    for (const piece *p = s->pieces; p < s->pieces + s->piece_count; p++)
        for (const entry *e = p->begin; e < p->end; e++)
            if (needs_tally(&s->states[entry_group(*e) - s->first_group]))
                tally_add_entry(&s->tallies[entry_group(*e) - s->first_group], GROUP_SUM, *e);
}

/* Stores the results of places [begin, end) of the bucket. */
ELEMENT_FUNCTION void settle_bucket(const settler *s, group_statistic statistic, number_type type,
                                    int64_t begin, int64_t end, char *to, int64_t stride) {
    const group_params constants = {.statistic = statistic, .result_type = type};
    bool has_tallies = false;
    take_entries(s, statistic);
    for (const group_state *g = s->states + begin; g < s->states + end; g++, to += stride) {
        if (!adds_floats(statistic)) {
            tally t = {statistic == GROUP_COUNT ? g->value : g->count, g->value, 0, {g->value}};
            group_store_result(to, &t, &constants);
        } else if (needs_tally(g)) {
            if (!has_tallies)
                tally_entries(s);
            has_tallies = true;
            group_store_result(to, &s->tallies[g - s->states], s->params);
        } else {
            double result = double_of_bits(g->value) + g->error;
            if (statistic == GROUP_MEAN)
                result = g->count > 0 ? result / g->count : tally_nan();
            group_store_number(to, type, (number){.d = result});
        }
    }
}

cleave_status group_settle_cpu(const cleave_call *call) {
    const group_params *p = call->params;
    const cleave_buffer *results = &call->args[SETTLE_RESULTS];
    const int64_t length = (int64_t)1 << p->bucket_shift, first = p->first_slot - 1;
    const int64_t stride = results->strides[0];
    settler s = {p, first - first % length, .tallies = call->args[SETTLE_SCRATCH].data,
                 .pieces = malloc((size_t)call->arg_count * sizeof *s.pieces)};
    if (!s.pieces)
        return out_of_memory();
    s.states = (group_state *)(s.tallies + length);
    for (const cleave_buffer *list = call->args + SETTLE_PIECES;
         list < call->args + call->arg_count; list++)
        s.pieces[s.piece_count++] =
            (piece){.end = list->data, (const entry *)list->data + list->shape[0]};
    for (; s.first_group < first + results->count; s.first_group += length) {
        int64_t begin = max64(first - s.first_group, 0);
        int64_t end = min64(first + results->count - s.first_group, length);
        char *to = cleave_element(results, s.first_group + begin - first);
        memset(s.states, 0, (size_t)length * sizeof *s.states);
        switch (p->statistic) {
#define SETTLE_CASE(statistic)                                                                     \
    case statistic:                                                                                \
        settle_bucket(&s, statistic, p->result_type, begin, end, to, stride);                      \
        break;
            SETTLE_CASE(GROUP_COUNT)
            SETTLE_CASE(GROUP_INTEGER_SUM)
            SETTLE_CASE(GROUP_SUM)
            SETTLE_CASE(GROUP_MEAN)
            SETTLE_CASE(GROUP_MIN)
            SETTLE_CASE(GROUP_MAX)
        }
    }
    free(s.pieces);
    return CLEAVE_OK;
}
