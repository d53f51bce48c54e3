/* A hash table of rows. */
#include "ops/index/row_set.h"

#include "core/base.h"

/* Misses mostly end at the first slot, which spares them a look at `rows`. */
#define SLOTS_PER_ROW 3
#define ROWS_AHEAD 16

static uint64_t first_slot(uint64_t row, int bits) {
    return scramble(row) >> (64 - bits);
}

static uint32_t *slot_for(const row_set *set, uint64_t row) {
    uint64_t at = first_slot(row, set->bits), mask = ((uint64_t)1 << set->bits) - 1;
    while (set->slots[at] != 0 && set->rows.items[set->slots[at] - 1] != row)
        at = (at + 1) & mask;
    return &set->slots[at];
}

static cleave_status make_room(row_set *set, int64_t more) {
    CLEAVE_TRY(VECTOR_RESERVE(&set->rows, more));
    int64_t wanted = SLOTS_PER_ROW * (set->rows.count + more);
    if (set->slots && wanted <= (int64_t)1 << set->bits)
        return CLEAVE_OK;
    int bits = 65 - __builtin_clzll((uint64_t)wanted | 1);
    uint32_t *slots = calloc((size_t)1 << bits, sizeof *slots);
    if (!slots)
        return out_of_memory();
    free(set->slots);
    set->slots = slots;
    set->bits = bits;
    for (int64_t i = 0; i < set->rows.count; i++)
        *slot_for(set, set->rows.items[i]) = (uint32_t)i + 1;
    return CLEAVE_OK;
}

cleave_status row_set_number(row_set *set, const uint64_t *rows, int64_t count, uint32_t *numbers) {
    CLEAVE_TRY(make_room(set, count));
    for (int64_t i = 0; i < count; i++) {
        __builtin_prefetch(
            &set->slots[first_slot(rows[min64(i + ROWS_AHEAD, count - 1)], set->bits)]);
        uint32_t *slot = slot_for(set, rows[i]);
        if (*slot == 0) {
            set->rows.items[set->rows.count++] = rows[i];
            *slot = (uint32_t)set->rows.count;
        }
        numbers[i] = *slot - 1;
    }
    return CLEAVE_OK;
}

void row_set_free(row_set *set) {
    VECTOR_FREE(&set->rows);
    free(set->slots);
    set->slots = NULL;
}
