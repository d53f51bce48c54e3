/* Where the bins are few, each device counts its own values into tables, which are then added up.
 * Many bins, and weights, are left to group-by, with each value's slot as its key. */
#include "ops/histogram/count.h"

#include "ops/base/planner.h"
#include "ops/base/rank_tree.h"
#include "ops/base/tiling.h"
#include "ops/copy/copy.h"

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
    int home_count, homes[CLEAVE_MAX_DEVICES]; /* all of one rank */
    int places[CLEAVE_MAX_DEVICES];            /* by device_slot: among those, from 1; or 0 */
    int64_t tables_each, turns[CLEAVE_MAX_DEVICES];
    bool on_host;
} counter;

static cleave_status submit_tile(const operation *op, const counter *k, const cleave_kernel *kernel,
                                 cleave_arg out, cleave_view values, int home) {
    cleave_arg args[] = {[BINS_OUT] = out,
                         [BINS_VALUES] = cleave_in(values),
                         [BINS_FINDER] = cleave_in(k->c->finder)};
    return operation_submit(op, CLEAVE_TASK(.kernel = kernel, .args = args,
                                            .arg_count = BINS_FINDER + k->c->params.has_edges,
                                            .home_range = on_device(home), .on_host = k->on_host,
                                            CLEAVE_PARAMS(k->c->params)));
}

static cleave_status count_tile(const operation *op, const frame *tile, int home, void *context) {
    counter *k = context;
    const int64_t place = home == NO_HOME ? 0 : max64(k->places[device_slot(home)] - 1, 0);
    const int64_t table = place * k->tables_each + k->turns[place]++ % k->tables_each;
    return submit_tile(op, k, &bins_count_kernel, cleave_inout(cleave_at(k->tables, 0, table)),
                       tile->views[0], k->homes[place]);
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
static cleave_status submit_verdict(const operation *op, const bin_params *p, cleave_view tables,
                                    cleave_view out) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "bincount", .cpu = refuse_strays);
    return planner_submit(
        op->runtime,
        &(submission){.traits = {.only_plans = true, .is_called_when_dry = true},
                      .task = CLEAVE_TASK(.kernel = &kernel, .on_host = true, .group = op->group,
                                          CLEAVE_PARAMS(*p),
                                          CLEAVE_ARGS(cleave_in(cleave_at(tables, 1, p->bins)),
                                                      cleave_for_children(cleave_inout(out))))});
}

static int64_t table_bytes(const bin_params *p) {
    return (p->bins + 1) * (int64_t)sizeof(int64_t);
}

static void note_homes(counter *k, cleave_view values) {
    for (cleave_part part = {0}; cleave_next_part(values, &part);) {
        if (part.device != NO_HOME && k->places[device_slot(part.device)] == 0) {
            k->homes[k->home_count++] = part.device;
            k->places[device_slot(part.device)] = k->home_count;
        }
    }
}

/* For so many values at the homes that have been noted. */
static cleave_status create_tables(operation *op, counter *k, int64_t values) {
    const bin_params *p = &k->c->params;
    if (k->home_count == 0)
        k->homes[k->home_count++] = runtime_scope(op->runtime).first;
    int64_t cores = operation_concurrency(op, k->homes[0]);
    int64_t worthwhile =
        values / k->home_count / max64(VALUES_PER_TABLE, VALUES_PER_ENTRY * p->bins);
    worthwhile = min64(worthwhile, operation_task_bytes(op) / table_bytes(p));
    k->tables_each = cores > 1 ? max64(min64(TABLES_PER_CORE * cores, worthwhile), 1) : 1;
    cleave_share shares[CLEAVE_MAX_DEVICES];
    for (int i = 0; i < k->home_count; i++)
        shares[i] = (cleave_share){k->homes[i], k->tables_each};
    CLEAVE_TRY(
        operation_temporary(op,
                            &CLEAVE_ARRAY(.name = "bin counts", .dtype = CLEAVE_INT64,
                                          CLEAVE_SHAPE(k->home_count * k->tables_each, p->bins + 1),
                                          .layout = {.parts = k->home_count, .shares = shares}),
                            &k->tables));
    return cleave_fill(k->tables, NULL, 0, WITHIN(op));
}

static cleave_status add_up(const operation *op, cleave_view tables, cleave_view sum) {
    return tables.shape[0] == 1 ? cleave_assign(sum, tables, WITHIN(op))
                                : cleave_reduce(&sum, tables, CLEAVE_SUM, 0, WITHIN(op));
}

static cleave_status give_counts(const operation *op, const bin_params *p, cleave_view tables,
                                 cleave_view out) {
    CLEAVE_TRY(add_up(op, cleave_range(tables, 1, 0, p->bins), out));
    return p->has_edges ? CLEAVE_OK : submit_verdict(op, p, tables, out);
}

/* The values are at home on one rank. */
static cleave_status count_here(operation *op, const counting *c, cleave_view out) {
    counter k = {c};
    note_homes(&k, c->values);
    CLEAVE_TRY(create_tables(op, &k, cleave_count(c->values)));
    CLEAVE_TRY(tile_frame(op, &FRAME(c->values), 0, count_tile, &k));
    return give_counts(op, &c->params, k.tables, out);
}

/* Each rank's tables become one, and those are added up along a tree. */
typedef struct shared_count {
    counter counter;
    holders holders;
    rank_tree tree;
} shared_count;

static cleave_status count_own_values(shared_count *x, section *s) {
    operation *op = x->tree.op;
    counter *k = &x->counter;
    const bin_params *p = &k->c->params;
    int64_t count = 0;
    for (cleave_part part = {0}; holders_next_box(&x->holders, s, &k->c->values, &part);) {
        note_homes(k, part.view);
        count += cleave_count(part.view);
    }
    CLEAVE_TRY(create_tables(op, k, count));
    for (cleave_part part = {0}; holders_next_box(&x->holders, s, &k->c->values, &part);)
        CLEAVE_TRY(tile_frame(op, &FRAME(part.view), 0, count_tile, k));
    CLEAVE_TRY(tree_create_rows(&x->tree,
                                &CLEAVE_ARRAY(.name = "bin counts", .dtype = CLEAVE_INT64,
                                              CLEAVE_SHAPE(1, p->bins + 1), .layout.parts = 1,
                                              .device_range = on_device(x->tree.home)),
                                0, tree_free_block(&x->tree, table_bytes(p))));
    return add_up(op, k->tables, cleave_at(x->tree.rows, 0, 0));
}

static cleave_status fold_tables(void *context, cleave_view from, cleave_view to, bool is_last) {
    const shared_count *x = context;
    return is_last ? give_counts(x->tree.op, &x->counter.c->params, from, to)
                   : add_up(x->tree.op, from, cleave_at(to, 0, 0));
}

static cleave_status count_on_ranks(operation *op, shared_count *x, cleave_view out) {
    const counting *c = x->counter.c;
    CLEAVE_TRY(holders_find(&x->holders, &c->values));
    if (x->holders.runs.count < 2)
        return count_here(op, c, out);
    CLEAVE_TRY(tree_init(&x->tree, op, &c->values, &x->holders, ROW_FOR_EACH_RANK));
    const section_use uses[] = {{c->values, CLEAVE_IN},
                                {c->finder, CLEAVE_IN, &(window_rule){CUT_WHOLE}}};
    section s;
    CLEAVE_TRY(section_begin(&s, op->runtime,
                             &(section_plan){.name = "count into bins",
                                             .group = op->group,
                                             .leader = &c->values,
                                             .uses = uses,
                                             .use_count = 1 + c->params.has_edges}));
    CLEAVE_TRY(section_end(&s, x->tree.own < 0 ? CLEAVE_OK : count_own_values(x, &s)));
    CLEAVE_TRY(tree_begin_at_root(&x->tree, &s, "add up bins", out, CLEAVE_OUT));
    return section_end(&s, tree_fold(&x->tree, &s, fold_tables, x, out));
}

static cleave_status count_in_tables(operation *op, counting c, cleave_view out) {
    if (!runtime_spans_ranks(op->runtime))
        return count_here(op, &c, out);
    /* A box of a reshaped view may reach into another rank's parts. */
    if (!view_is_regular(&c.values))
        CLEAVE_TRY(operation_snapshot(op, &c.values));
    cleave_view to = out;
    if (!section_can_write(&out))
        CLEAVE_TRY(operation_temporary_like(op, out, NULL, &to));
    shared_count x = {{&c}};
    cleave_status status = count_on_ranks(op, &x, to);
    tree_free(&x.tree);
    holders_free(&x.holders);
    return status == CLEAVE_OK ? cleave_assign(out, to, WITHIN(op)) : status;
}

static bool suits_tables(const operation *op, const counting *c) {
    const bin_params *p = &c->params;
    bool has_gpus = runtime_has_gpus(op->runtime);
    int64_t in_shared_memory = edge_bytes_of(p) + (p->bins + 1) * (int64_t)sizeof(uint32_t);
    /* Group-by sends only the bins that a device has met. */
    int64_t per_device = cleave_count(c->values) / runtime_scope(op->runtime).count;
    bool is_sparse = !operation_has_one_memory(op) && p->bins > max64(per_device, KIB);
    return !c->weights.array && p->bins > 0 && p->bins <= MOST_TABLE_BINS && !is_sparse &&
           table_bytes(p) + FINDER_EDGES + edge_bytes_of(p) <= operation_task_bytes(op) &&
           (!has_gpus || in_shared_memory <= SHARED_BIN_BYTES);
}

static cleave_status find_in_tile(const operation *op, const frame *tile, int home, void *context) {
    return submit_tile(op, context, &bins_find_kernel, cleave_out(tile->views[0]), tile->views[1],
                       home);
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
    return suits_tables(op, c) ? count_in_tables(op, *c, out) : count_by_groups(op, c, out);
}
