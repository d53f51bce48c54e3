/* Where the bins are few, each device counts its own values into tables, which are then added up.
 * Many bins, and weights, are left to group-by, with each value's slot as its key. */
#include "ops/histogram/count.h"

#include "ops/base/planner.h"
#include "ops/base/tiling.h"

#include <cleave/copy.h>
#include <cleave/elementwise.h>
#include <cleave/groupby.h>

#include <inttypes.h>

#define MOST_TABLE_BINS ((int64_t)1 << 22)
/* A device has several tables so that its cores can work side by side, if it has this many values
 * for each table and for each of its entries. */
#define TABLES_PER_CORE 4
#define VALUES_PER_TABLE 65536
#define VALUES_PER_ENTRY 4

typedef struct counter {
    const counting *c;
    cleave_view tables;
    cleave_devices homes;
    int64_t tables_each, turns[CLEAVE_MAX_DEVICES];
    bool on_host;
} counter;

static cleave_status submit_tile(const operation *op, const counter *k, const cleave_kernel *kernel,
                                 cleave_arg out, cleave_view values, cleave_devices home) {
    cleave_arg args[] = {[BINS_OUT] = out,
                         [BINS_VALUES] = cleave_in(values),
                         [BINS_FINDER] = cleave_in(k->c->finder)};
    return operation_submit(op, CLEAVE_TASK(.kernel = kernel, .args = args,
                                            .arg_count = BINS_FINDER + k->c->params.has_edges,
                                            .home = home, .on_host = k->on_host,
                                            CLEAVE_PARAMS(k->c->params)));
}

static cleave_status count_tile(const operation *op, const frame *tile, int home, void *context) {
    counter *k = context;
    home = home_on(home) & k->homes ? home : lowest_bit(k->homes);
    int64_t table = __builtin_popcountll(k->homes & (CLEAVE_ON(home) - 1)) * k->tables_each +
                    k->turns[home]++ % k->tables_each;
    return submit_tile(op, k, &bins_count_kernel, cleave_inout(cleave_at(k->tables, 0, table)),
                       tile->views[0], CLEAVE_ON(home));
}

static cleave_status refuse_strays(const cleave_call *call) {
    int64_t strays = 0;
    for (int64_t i = 0; i < call->args[0].count; i++)
        strays += CLEAVE_AT(int64_t, call->args[0], i);
    if (strays == 0)
        return CLEAVE_OK;
    return FAIL(CLEAVE_ERR_INDEX, "%" PRId64 " of the values are negative, or not below %" PRId64,
                strays, ((const bin_params *)call->params)->bins);
}

/* It declares the output, so that a failure poisons that before anything can read it. */
static cleave_status submit_verdict(const operation *op, const counter *k, cleave_view out) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "bincount", .cpu = refuse_strays);
    const bin_params *p = &k->c->params;
    return planner_submit(
        op->runtime,
        &(submission){.traits.only_plans = true,
                      .task = CLEAVE_TASK(.kernel = &kernel, .on_host = true, .group = op->group,
                                          CLEAVE_PARAMS(*p),
                                          CLEAVE_ARGS(cleave_in(cleave_at(k->tables, 1, p->bins)),
                                                      cleave_for_children(cleave_inout(out))))});
}

static int64_t table_bytes(const bin_params *p) {
    return (p->bins + 1) * (int64_t)sizeof(int64_t);
}

static cleave_status count_in_tables(operation *op, const counting *c, cleave_view out) {
    const bin_params *p = &c->params;
    counter k = {c, .homes = homes_of(&c->values)};
    k.homes = k.homes ? k.homes : CLEAVE_ON(0);
    int64_t devices = __builtin_popcountll(k.homes);
    int64_t cores = operation_concurrency(op, lowest_bit(k.homes));
    int64_t worthwhile =
        cleave_count(c->values) / devices / max64(VALUES_PER_TABLE, VALUES_PER_ENTRY * p->bins);
    worthwhile = min64(worthwhile, operation_task_bytes(op) / table_bytes(p));
    k.tables_each = cores > 1 ? max64(min64(TABLES_PER_CORE * cores, worthwhile), 1) : 1;
    int64_t tables = devices * k.tables_each;
    CLEAVE_TRY(operation_temporary(op,
                                   &CLEAVE_ARRAY(.name = "bin counts", .dtype = CLEAVE_INT64,
                                                 CLEAVE_SHAPE(tables, p->bins + 1),
                                                 .layout.devices = k.homes),
                                   &k.tables));
    CLEAVE_TRY(cleave_fill(k.tables, NULL, 0, WITHIN(op)));
    CLEAVE_TRY(tile_frame(op, &FRAME(c->values), 0, count_tile, &k));
    cleave_view counts = cleave_range(k.tables, 1, 0, p->bins);
    CLEAVE_TRY(tables == 1 ? cleave_assign(out, counts, WITHIN(op))
                           : cleave_reduce(&out, counts, CLEAVE_SUM, 0, WITHIN(op)));
    return p->has_edges ? CLEAVE_OK : submit_verdict(op, &k, out);
}

static bool suits_tables(const operation *op, const counting *c) {
    const bin_params *p = &c->params;
    bool has_gpus = cleave_devices_of_kind(op->runtime, CLEAVE_DEVICE_CUDA) != 0;
    int64_t in_shared_memory = edge_bytes_of(p) + (p->bins + 1) * (int64_t)sizeof(uint32_t);
    /* Group-by sends only the bins that a device has met. */
    int64_t per_device = cleave_count(c->values) / cleave_device_count(op->runtime);
    bool is_sparse = !operation_has_one_memory(op) && p->bins > max64(per_device, KIB);
    return !c->weights.array && p->bins > 0 && p->bins <= MOST_TABLE_BINS && !is_sparse &&
           table_bytes(p) + FINDER_EDGES + edge_bytes_of(p) <= operation_task_bytes(op) &&
           (!has_gpus || in_shared_memory <= SHARED_BIN_BYTES);
}

static cleave_status find_in_tile(const operation *op, const frame *tile, int home, void *context) {
    return submit_tile(op, context, &bins_find_kernel, cleave_out(tile->views[0]), tile->views[1],
                       home_on(home));
}

static cleave_status find_keys(operation *op, const counting *c, cleave_view *keys) {
    const bin_params *p = &c->params;
    *keys = c->values;
    if (!p->has_edges && p->type != NUMBER_BOOL)
        return CLEAVE_OK;
    CLEAVE_TRY(operation_temporary_like(op, c->values, CLEAVE_INT32, keys));
    if (!p->has_edges)
        return cleave_cast(keys, c->values, NULL, WITHIN(op));
    counter k = {c, .on_host = FINDER_EDGES + edge_bytes_of(p) > operation_task_bytes(op)};
    return tile_frame(op, &FRAME(*keys, c->values), 0, find_in_tile, &k);
}

static cleave_status count_by_groups(operation *op, const counting *c, cleave_view out) {
    const bin_params *p = &c->params;
    cleave_grouping by = CLEAVE_GROUPING(.groups = p->bins + p->has_edges);
    CLEAVE_TRY(find_keys(op, c, &by.keys));
    cleave_view totals = p->has_edges ? (cleave_view){0} : out;
    CLEAVE_TRY(c->weights.array ? cleave_groupby(&totals, c->weights, CLEAVE_SUM, &by, WITHIN(op))
                                : cleave_groupby_count(&totals, by.keys, &by, WITHIN(op)));
    if (!p->has_edges)
        return CLEAVE_OK;
    CLEAVE_TRY(operation_own(op, totals));
    return cleave_cast(&out, cleave_rows(totals, 0, p->bins), NULL, WITHIN(op));
}

cleave_status count_into_bins(operation *op, const counting *c, cleave_view out) {
    return suits_tables(op, c) ? count_in_tables(op, c, out) : count_by_groups(op, c, out);
}
