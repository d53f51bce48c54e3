/* Each device makes a list straight from its own rows. */
#include "ops/groupby/exchange.h"

#include <stdlib.h>

/* A list counts its rows in 32 bits. */
#define MOST_LIST_ROWS ((int64_t)1 << 30)
#define SMALLEST_SHARED_ROWS 32768

typedef struct box {
    cleave_part tile;
    int64_t list;
} box;

typedef struct dealer {
    const grouper *grouper;
    bool is_in_one_memory;
    int64_t most_rows;
    VECTOR(box) boxes;
    VECTOR(cleave_share) lists;
    struct open_list {
        int64_t number;
        int boxes; /* 0 if the device has none */
    } * open;      /* for each device in scope */
} dealer;

/* A device's tiles share a list, so that it sends each group once. */
static cleave_status deal_tile(const operation *op, const cleave_part *tile, void *context) {
    dealer *d = context;
    int place = d->is_in_one_memory ? 0 : place_in_scope(d->grouper, tile->device);
    struct open_list *open = &d->open[place];
    if (open->boxes % MOST_BOXES == 0 || d->lists.items[open->number].length >= d->most_rows) {
        *open = (struct open_list){d->lists.count};
        CLEAVE_TRY(
            VECTOR_PUSH(&d->lists, ((cleave_share){runtime_scope(op->runtime).first + place})));
    }
    open->boxes++;
    d->lists.items[open->number].length += cleave_count(tile->view);
    return VECTOR_PUSH(&d->boxes, ((box){*tile, open->number}));
}

static int by_list(const void *a, const void *b) {
    const box *first = a, *second = b;
    return (first->list > second->list) - (first->list < second->list);
}

static cleave_status submit_lists(const dealer *d, const list_set *lists, cleave_arg *args) {
    static const cleave_kernel kernel =
        CLEAVE_KERNEL(.name = "groupby", .cpu = group_list_rows_cpu);
    const grouper *g = d->grouper;
    listing_params params = {g->params, g->mask.array ? 3 : 2, !d->is_in_one_memory};
    const box *b = d->boxes.items;
    for (int64_t which = 0, start = 0; which < lists->count;
         start += lists->shares[which++].length) {
        const cleave_share *share = &lists->shares[which];
        int count = LIST_BOXES;
        args[LIST_ENTRIES] = cleave_out(cleave_rows(lists->entries, start, start + share->length));
        args[LIST_INDEX] = cleave_out(cleave_at(lists->indices, 0, which));
        args[LIST_SCRATCH] = cleave_scratch(LISTING_BYTES << g->params.bucket_shift);
        for (int i = 0; b < d->boxes.items + d->boxes.count && b->list == which; b++, i++) {
            params.first_positions[i] = first_position_of(g, &b->tile);
            args[count++] = cleave_in(tile_of(g->keys, &b->tile));
            args[count++] = cleave_in(b->tile.view);
            if (g->mask.array)
                args[count++] = cleave_in(tile_of(g->mask, &b->tile));
        }
        CLEAVE_TRY(submit_as_planned(
            g->op->runtime, &g->plan,
            CLEAVE_TASK(.kernel = &kernel, .args = args, .arg_count = count, CLEAVE_PARAMS(params),
                        .group = g->op->group, .home_range = on_device(share->device))));
    }
    return CLEAVE_OK;
}

static cleave_status list_and_settle(dealer *d, cleave_arg *args) {
    const grouper *g = d->grouper;
    CLEAVE_TRY(tile_each_of_at_most(g->op, &g->values, d->most_rows, deal_tile, d));
    if (d->boxes.count > 0)
        qsort(d->boxes.items, (size_t)d->boxes.count, sizeof *d->boxes.items, by_list);
    list_set lists = {.count = d->lists.count, .shares = d->lists.items};
    CLEAVE_TRY(lists_create(g, &lists));
    CLEAVE_TRY(submit_lists(d, &lists, args));
    return lists_settle(g, &lists);
}

cleave_status group_in_lists(const grouper *g) {
    dealer d = {g, g->plan.on_host || operation_has_one_memory(g->op)};
    /* In one memory nothing travels, so there is a list for each core. */
    if (d.is_in_one_memory)
        d.most_rows =
            max64(ceil_div(cleave_count(g->values), operation_concurrency(g->op, NO_HOME)),
                  SMALLEST_SHARED_ROWS);
    else
        d.most_rows = operation_task_bytes(g->op) / (g->row_bytes + (int64_t)sizeof(entry));
    d.most_rows = min64(max64(d.most_rows, 1), MOST_LIST_ROWS);
    cleave_arg *args = malloc((LIST_BOXES + 3 * MOST_BOXES) * sizeof *args);
    d.open = calloc((size_t)runtime_scope(g->op->runtime).count, sizeof *d.open);
    cleave_status status = args && d.open ? list_and_settle(&d, args) : out_of_memory();
    free(d.open);
    free(args);
    VECTOR_FREE(&d.boxes);
    VECTOR_FREE(&d.lists);
    return status;
}
