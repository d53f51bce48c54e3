/* Holds, and the sets of them that tasks are behind. */
#include "scheduler/graph/holds.h"

#include "core/handle.h"

void hold_begin(hold_table *table, hold *h) {
    list_append(&table->live, &h->link);
    table->live_count++;
    h->is_live = true;
    h->slot = ~table->taken & (table->taken + 1);
    if (h->slot == 0)
        return;
    table->taken |= h->slot;
    table->slots[lowest_bit(h->slot)].begun = ++table->clock;
    table->slots[lowest_bit(h->slot)].thread = pthread_self();
}

void hold_end(hold_table *table, hold *h) {
    list_remove(&h->link);
    table->live_count--;
    handle_free(h->group);
    h->is_live = false;
    table->taken &= ~h->slot;
    table->with_dependents &= ~h->slot;
    h->slot = 0;
}

static uint64_t live_slots(const hold_table *table, hold_set set) {
    uint64_t live = 0;
    for (uint64_t rest = set.slots & table->taken; rest; rest &= rest - 1)
        if (table->slots[lowest_bit(rest)].begun <= set.as_of)
            live |= rest & -rest;
    return live;
}

void hold_set_join(const hold_table *table, hold_set *set, hold_set other) {
    *set = (hold_set){live_slots(table, *set) | live_slots(table, other), table->clock};
}

bool hold_set_blocks_me(const hold_table *table, hold_set set) {
    for (uint64_t rest = live_slots(table, set); rest; rest &= rest - 1)
        if (pthread_equal(table->slots[lowest_bit(rest)].thread, pthread_self()))
            return true;
    return false;
}
