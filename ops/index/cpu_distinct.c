/* Giving each distinct row of a chunk one slot, on a CPU: with a bit for every row of the data, or
 * by hashing where that would cost more than the indices do. */
#include "ops/base/loop.h"
#include "ops/index/cpu.h"
#include "ops/index/row_set.h"

#define MOST_BITS_PER_INDEX 64

static void write_offset(const sorter *s, uint32_t slot, uint64_t row) {
    uint64_t offset = row & (((uint64_t)1 << s->params->shift) - 1);
    if (s->params->offset_size == 2)
        ((uint16_t *)s->args[SORT_OFFSETS].data)[slot] = (uint16_t)offset;
    else
        ((uint32_t *)s->args[SORT_OFFSETS].data)[slot] = (uint32_t)offset;
}

/* The route holds each index's number among the rows, which become their slots. */
static void assign_distinct_slots(const sorter *s, uint64_t *rows, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        s->starts[bucket_of_row(s, rows[i]) + 1]++;
    uint32_t *cursors = turn_counts_into_cursors(s), *route = s->args[SORT_ROUTE].data;
    for (int64_t i = 0; i < count; i++) {
        uint32_t slot = cursors[bucket_of_row(s, rows[i])]++;
        write_offset(s, slot, rows[i]);
        rows[i] = slot;
    }
    for (int64_t i = 0; i < s->args[SORT_INDEX].count; i++)
        route[i] = (uint32_t)rows[route[i]];
}

/* It gives up once over half the indices have proved distinct. */
static cleave_status sort_by_hashing(const sorter *s, bool *is_done) {
    const cleave_buffer *index = &s->args[SORT_INDEX];
    uint32_t *route = s->args[SORT_ROUTE].data;
    uint64_t rows[BATCH];
    row_set set = {0};
    cleave_status status = CLEAVE_OK;
    int64_t first = 0;
    while (first < index->count && status == CLEAVE_OK && set.rows.count <= index->count / 2) {
        int64_t count = min64(BATCH, index->count - first);
        if (resolve_batch(s->params, index->data, first, count, rows) < count)
            break;
        status = row_set_number(&set, rows, count, route + first);
        first += count;
    }
    *is_done = first == index->count && status == CLEAVE_OK;
    if (*is_done)
        assign_distinct_slots(s, set.rows.items, set.rows.count);
    row_set_free(&set);
    return status;
}

/* 32 consecutive rows. */
typedef struct row_marks {
    uint32_t named, first_slot;
} row_marks;

/* The route is left with each index's row. */
static bool mark_rows(const sorter *s, row_marks *marks) {
    const cleave_buffer *index = &s->args[SORT_INDEX];
    uint32_t *route = s->args[SORT_ROUTE].data;
    uint64_t rows[BATCH];
    for (int64_t first = 0; first < index->count; first += BATCH) {
        int64_t count = min64(BATCH, index->count - first);
        if (resolve_batch(s->params, index->data, first, count, rows) < count)
            return false;
        for (int64_t i = 0; i < count; i++) {
            marks[rows[i] / 32].named |= 1U << rows[i] % 32;
            route[first + i] = (uint32_t)rows[i];
        }
    }
    return true;
}

/* Slots are in order of row, and so of bucket. */
WIDE_VECTORS static void number_marked_rows(const sorter *s, row_marks *marks, int64_t words) {
    uint32_t slot = 0, bucket = 0, *route = s->args[SORT_ROUTE].data;
    for (int64_t word = 0; word < words; word++) {
        if (marks[word].named == 0)
            continue;
        marks[word].first_slot = slot;
        for (uint32_t rest = marks[word].named; rest; rest &= rest - 1) {
            int64_t row = word * 32 + lowest_bit(rest);
            while (row >= s->ends[bucket])
                s->starts[++bucket] = slot;
            write_offset(s, slot++, (uint64_t)row);
        }
    }
    while (bucket < s->params->bucket_count)
        s->starts[++bucket] = slot;
    for (int64_t i = 0, count = s->args[SORT_INDEX].count; i < count; i++) {
        row_marks m = marks[route[i] / 32];
        route[i] =
            m.first_slot + (uint32_t)__builtin_popcount(m.named & ((1U << route[i] % 32) - 1));
    }
}

cleave_status sort_distinct(const sorter *s, bool *is_done) {
    int64_t rows = s->params->rows, words = ceil_div(rows, 32);
    if (rows > min64(MOST_BITS_PER_INDEX * s->args[SORT_INDEX].count, UINT32_MAX))
        return sort_by_hashing(s, is_done);
    row_marks *marks = calloc((size_t)words, sizeof *marks);
    if (!marks)
        return out_of_memory();
    *is_done = mark_rows(s, marks);
    if (*is_done)
        number_marked_rows(s, marks, words);
    free(marks);
    return CLEAVE_OK;
}
