/* Every device adds its own rows to tables of its own. Small tables are then merged in pairs, and
 * larger ones travel as lists. */
#include "ops/groupby/exchange.h"

#include <cleave/copy.h>

#include <stdlib.h>

/* Another table for the same device must have at least this many rows to a slot to pay off. */
#define ROWS_PER_SLOT 4

/* The elements of a task that the plan gives to the host. */
#define HOST_TILE ((int64_t)1 << 18)

static const cleave_kernel add_kernel =
    CLEAVE_KERNEL(.name = "groupby", .cpu = group_add_cpu, .cuda = IF_CUDA(group_add_cuda));
static const cleave_kernel merge_kernel =
    CLEAVE_KERNEL(.name = "groupby merge", .cpu = group_merge_cpu,
                  .cuda = IF_CUDA(group_merge_cuda));
static const cleave_kernel list_kernel =
    CLEAVE_KERNEL(.name = "groupby list", .cpu = group_list_table_cpu,
                  .cuda = IF_CUDA(group_list_table_cuda));
static const cleave_kernel finish_kernel =
    CLEAVE_KERNEL(.name = "groupby finish", .cpu = group_finish_cpu,
                  .cuda = IF_CUDA(group_finish_cuda));
static const cleave_kernel check_kernel = CLEAVE_KERNEL(.name = "groupby", .cpu = group_check_cpu);

typedef struct table {
    cleave_view slots;
    int device, turn;
    int64_t rows; /* that it has been given; until then it holds nothing, not even zeros */
} table;

typedef struct tabler {
    const grouper *grouper;
    int64_t slots;
    VECTOR(table) tables;
    int64_t *tiles_seen; /* by each device in scope */
    cleave_view verdict; /* one byte that results wait for, so that a bad key poisons them */
} tabler;

static cleave_status submit(const grouper *g, cleave_task description) {
    description.on_host = g->plan.on_host;
    description.home_range = description.on_host ? on_device(NO_HOME) : description.home_range;
    return operation_submit(g->op, description);
}

static cleave_status each_tile(tabler *t, const cleave_view *leader, int64_t bytes_per_element,
                               tile_visitor visit) {
    const grouper *g = t->grouper;
    return g->plan.on_host ? tile_each_of_at_most(g->op, leader, HOST_TILE, visit, t)
                           : tile_each(g->op, leader, bytes_per_element, visit, t);
}

/* Tiles take turns over as many tables as their device can work on at once. */
static cleave_status table_for(tabler *t, int wanted, table **result) {
    const grouper *g = t->grouper;
    int place = g->plan.on_host ? 0 : place_in_scope(g, wanted);
    int home = runtime_scope(g->op->runtime).first + place;
    int64_t worthwhile = max64(cleave_count(g->values) / t->slots / ROWS_PER_SLOT, 1);
    int64_t room = g->plan.on_host
                       ? worthwhile
                       : operation_task_bytes(g->op) / t->slots / (int64_t)sizeof(tally);
    int64_t turns = min64(operation_concurrency(g->op, home), min64(worthwhile, room));
    int turn = (int)(t->tiles_seen[place]++ % turns);
    int64_t at = 0;
    while (at < t->tables.count &&
           (t->tables.items[at].device != home || t->tables.items[at].turn != turn))
        at++;
    if (at == t->tables.count) {
        table fresh = {.device = home, .turn = turn};
        CLEAVE_TRY(operation_temporary(
            g->op,
            &CLEAVE_ARRAY(.name = "tallies", .dtype = CLEAVE_UINT64,
                          CLEAVE_SHAPE(t->slots, sizeof(tally) / sizeof(uint64_t)),
                          .device_range = on_device(home)),
            &fresh.slots));
        CLEAVE_TRY(VECTOR_PUSH(&t->tables, fresh));
    }
    *result = &t->tables.items[at];
    return CLEAVE_OK;
}

static cleave_status submit_rows(const operation *op, const cleave_part *tile, void *context) {
    (void)op;
    tabler *t = context;
    const grouper *g = t->grouper;
    table *to;
    CLEAVE_TRY(table_for(t, tile->device, &to));
    group_params params = g->params;
    params.is_fresh = to->rows == 0;
    params.first_position = first_position_of(g, tile);
    int64_t rows = cleave_count(tile->view);
    int64_t scratch =
        g->plan.on_gpus ? sorting_bytes(rows, t->slots) + spare_bytes(rows, t->slots) : 0;
    cleave_arg args[ADD_MASK + 1] = {[ADD_TABLE] = params.is_fresh ? cleave_out(to->slots)
                                                                   : cleave_commute(to->slots),
                                     [ADD_KEYS] = cleave_in(tile_of(g->keys, tile)),
                                     [ADD_VALUES] = cleave_in(tile->view),
                                     [ADD_SCRATCH] = cleave_scratch(scratch)};
    if (g->mask.array)
        args[ADD_MASK] = cleave_in(tile_of(g->mask, tile));
    CLEAVE_TRY(
        submit(g, CLEAVE_TASK(.kernel = &add_kernel, .args = args,
                              .arg_count = ADD_MASK + (g->mask.array != NULL),
                              CLEAVE_PARAMS(params), .home_range = on_device(tile->device))));
    to->rows += rows;
    return CLEAVE_OK;
}

/* Leaves the total in the first. */
static cleave_status merge_tables(const grouper *g, table *tables, int64_t count) {
    for (int64_t gap = 1; gap < count; gap *= 2) {
        for (int64_t i = 0; i + gap < count; i += 2 * gap) {
            tables[i].rows += tables[i + gap].rows;
            CLEAVE_TRY(submit(g, CLEAVE_TASK(.kernel = &merge_kernel,
                                             CLEAVE_ARGS(cleave_inout(tables[i].slots),
                                                         cleave_in(tables[i + gap].slots)))));
        }
    }
    return CLEAVE_OK;
}

static int by_device(const void *a, const void *b) {
    const table *first = a, *second = b;
    return first->device != second->device ? first->device - second->device
                                           : first->turn - second->turn;
}

/* Leaves at least one table, and at most one for each device. A table has no rows if there are
 * none, or if the tile that it was made for had to be cut. */
static cleave_status merge_within_devices(tabler *t) {
    table *tables;
    if (t->tables.count == 0)
        CLEAVE_TRY(table_for(t, NO_HOME, &tables));
    tables = t->tables.items;
    int64_t count = t->tables.count;
    qsort(tables, (size_t)count, sizeof *tables, by_device);
    t->tables.count = 0;
    for (int64_t first = 0, end = 0; first < count; first = end) {
        for (; end < count && tables[end].device == tables[first].device; end++)
            if (tables[end].rows == 0)
                CLEAVE_TRY(cleave_fill(tables[end].slots, NULL, 0, WITHIN(t->grouper->op)));
        CLEAVE_TRY(merge_tables(t->grouper, tables + first, end - first));
        tables[t->tables.count++] = tables[first];
    }
    return CLEAVE_OK;
}

static cleave_status submit_results(const operation *op, const cleave_part *tile, void *context) {
    (void)op;
    const tabler *t = context;
    cleave_view tallies = cleave_rows(t->tables.items[0].slots, 1, t->slots);
    return submit(t->grouper,
                  CLEAVE_TASK(.kernel = &finish_kernel, .home_range = on_device(tile->device),
                              CLEAVE_PARAMS(t->grouper->params),
                              CLEAVE_ARGS(cleave_out(tile->view), cleave_in(tile_of(tallies, tile)),
                                          cleave_in(t->verdict))));
}

static cleave_status send_tables(tabler *t) {
    const grouper *g = t->grouper;
    CLEAVE_TRY(merge_tables(g, t->tables.items, t->tables.count));
    CLEAVE_TRY(operation_temporary(
        g->op, &CLEAVE_ARRAY(.name = "verdict", .dtype = CLEAVE_BOOL, .layout.replicated = true),
        &t->verdict));
    cleave_view bad_keys = cleave_rows(t->tables.items[0].slots, 0, 1);
    CLEAVE_TRY(operation_submit(
        g->op, CLEAVE_TASK(.kernel = &check_kernel, .on_host = true, CLEAVE_PARAMS(g->params),
                           CLEAVE_ARGS(cleave_out(t->verdict), cleave_in(bad_keys)))));
    return each_tile(t, &g->out, sizeof(tally) + sizeof(double), submit_results);
}

static cleave_status send_lists(const tabler *t, cleave_share *shares) {
    const grouper *g = t->grouper;
    const table *tables = t->tables.items;
    list_set lists = {.count = t->tables.count, .shares = shares};
    for (int64_t i = 0; i < lists.count; i++) {
        /* It takes two floats to make a tally of several entries. */
        int64_t rows = max64(tables[i].rows, 1);
        int64_t most = adds_floats(g->params.statistic)
                           ? min64(2 * t->slots, rows) * MOST_TALLY_ENTRIES / 2
                           : min64(t->slots, rows);
        shares[i] = (cleave_share){tables[i].device, most};
    }
    CLEAVE_TRY(lists_create(g, &lists));
    for (int64_t i = 0, start = 0; i < lists.count; start += shares[i++].length)
        CLEAVE_TRY(submit_as_planned(
            g->op->runtime, &g->plan,
            CLEAVE_TASK(.kernel = &list_kernel, .home_range = on_device(tables[i].device),
                        CLEAVE_PARAMS(g->params), .group = g->op->group,
                        CLEAVE_ARGS(
                            cleave_out(cleave_rows(lists.entries, start, start + shares[i].length)),
                            cleave_out(cleave_at(lists.indices, 0, i)),
                            cleave_in(tables[i].slots)))));
    return lists_settle(g, &lists);
}

static cleave_status add_and_send(tabler *t) {
    const grouper *g = t->grouper;
    int64_t row_bytes = g->row_bytes;
    if (g->plan.on_gpus)
        row_bytes +=
            SPARE_BYTES_PER_ROW + (t->slots > SLOTS_NEVER_SORTED ? 2 * SORTED_ROW_BYTES + 1 : 0);
    CLEAVE_TRY(each_tile(t, &g->values, row_bytes, submit_rows));
    CLEAVE_TRY(merge_within_devices(t));
    if (g->plan.sends_tables)
        return send_tables(t);
    cleave_share *shares = malloc((size_t)t->tables.count * sizeof *shares);
    cleave_status status = shares ? send_lists(t, shares) : out_of_memory();
    free(shares);
    return status;
}

cleave_status group_in_tables(const grouper *g) {
    tabler t = {g, g->params.groups + 1};
    t.tiles_seen = calloc((size_t)runtime_scope(g->op->runtime).count, sizeof *t.tiles_seen);
    cleave_status status = t.tiles_seen ? add_and_send(&t) : out_of_memory();
    free(t.tiles_seen);
    VECTOR_FREE(&t.tables);
    return status;
}
