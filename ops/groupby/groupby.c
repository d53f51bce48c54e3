/* Every device adds its own rows to tables of its own, which are then merged in pairs. If a table
 * would not fit a budget, the groups are taken a range at a time. */
#include "core/options.h"
#include "core/shape.h"
#include "core/view.h"
#include "ops/base/tiling.h"
#include "ops/copy/copy.h"
#include "ops/groupby/cpu.h"

#include <cleave/copy.h>
#include <cleave/groupby.h>

#include <inttypes.h>

/* Another table for the same device must have at least this many rows to a slot to pay off. */
#define ROWS_PER_SLOT 4

/* A GPU numbers the slots of a range in 32 bits. */
#define MOST_SLOTS ((int64_t)1 << 30)

static const cleave_kernel add_kernel =
    CLEAVE_KERNEL(.name = "groupby", .cpu = group_add_cpu, .cuda = IF_CUDA(group_add_cuda));
static const cleave_kernel merge_kernel =
    CLEAVE_KERNEL(.name = "groupby merge", .cpu = group_merge_cpu,
                  .cuda = IF_CUDA(group_merge_cuda));
static const cleave_kernel finish_kernel =
    CLEAVE_KERNEL(.name = "groupby finish", .cpu = group_finish_cpu,
                  .cuda = IF_CUDA(group_finish_cuda));
static const cleave_kernel check_kernel = CLEAVE_KERNEL(.name = "groupby", .cpu = group_check_cpu);

typedef struct table {
    cleave_view slots;
    int device, turn;
    bool is_fresh;
} table;

typedef struct grouper {
    operation *op;
    cleave_view keys, values, mask, out;
    cleave_view verdict; /* one byte that results wait for, so that a bad key poisons them */
    group_params params;
    bool with_gpus;
    int64_t slots; /* in the range at hand */
    VECTOR(table) tables;
    int64_t tiles_seen[CLEAVE_MAX_DEVICES];
} grouper;

/* Tiles take turns over as many tables as their device can work on at once. */
static cleave_status table_for(grouper *g, int home, table **result) {
    int device = home < 0 ? 0 : home;
    int64_t worthwhile = max64(cleave_count(g->values) / g->slots / ROWS_PER_SLOT, 1);
    int turn =
        (int)(g->tiles_seen[device]++ % min64(operation_concurrency(g->op, device), worthwhile));
    int64_t at = 0;
    while (at < g->tables.count &&
           (g->tables.items[at].device != device || g->tables.items[at].turn != turn))
        at++;
    if (at == g->tables.count) {
        CLEAVE_TRY(VECTOR_RESERVE(&g->tables, 1));
        g->tables.items[at] = (table){.device = device, .turn = turn, .is_fresh = true};
        CLEAVE_TRY(cleave_array_create(
            g->op->runtime,
            &CLEAVE_ARRAY(.name = "tallies", .dtype = CLEAVE_UINT64,
                          CLEAVE_SHAPE(g->slots, sizeof(tally) / sizeof(uint64_t)),
                          .layout.devices = CLEAVE_ON(device)),
            &g->tables.items[at].slots));
        g->tables.count++;
    }
    *result = &g->tables.items[at];
    return CLEAVE_OK;
}

static int64_t scratch_bytes(const grouper *g, int64_t rows) {
    return g->with_gpus ? sorting_bytes(rows, g->slots) + spare_bytes(rows, g->slots) : 0;
}

static cleave_status submit_rows(const operation *op, const cleave_part *tile, void *context) {
    grouper *g = context;
    table *t;
    CLEAVE_TRY(table_for(g, tile->device, &t));
    group_params params = g->params;
    params.is_fresh = t->is_fresh;
    for (int d = 0; d < tile->view.ndim; d++)
        params.first_position += tile->begin[d] * params.steps[d];
    cleave_arg args[ADD_MASK + 1] = {
        [ADD_TABLE] = t->is_fresh ? cleave_out(t->slots) : cleave_commute(t->slots),
        [ADD_KEYS] = cleave_in(tile_of(g->keys, tile)),
        [ADD_VALUES] = cleave_in(tile->view),
        [ADD_SCRATCH] = cleave_scratch(scratch_bytes(g, cleave_count(tile->view)))};
    if (g->mask.array)
        args[ADD_MASK] = cleave_in(tile_of(g->mask, tile));
    CLEAVE_TRY(operation_submit(op, CLEAVE_TASK(.kernel = &add_kernel, .args = args,
                                                .arg_count = ADD_MASK + (g->mask.array != NULL),
                                                CLEAVE_PARAMS(params), .home = tile_home(tile))));
    t->is_fresh = false;
    return CLEAVE_OK;
}

/* Leaves the total in the first table. One stays fresh if there are no rows, or if the tile that
 * it was made for had to be cut. */
static cleave_status merge_tables(grouper *g) {
    table *tables;
    if (g->tables.count == 0)
        CLEAVE_TRY(table_for(g, 0, &tables));
    tables = g->tables.items;
    for (int64_t i = 0; i < g->tables.count; i++)
        if (tables[i].is_fresh)
            CLEAVE_TRY(cleave_fill(tables[i].slots, NULL, 0, WITHIN(g->op)));
    for (int64_t gap = 1; gap < g->tables.count; gap *= 2)
        for (int64_t i = 0; i + gap < g->tables.count; i += 2 * gap)
            CLEAVE_TRY(operation_submit(
                g->op, CLEAVE_TASK(.kernel = &merge_kernel,
                                   CLEAVE_ARGS(cleave_inout(tables[i].slots),
                                               cleave_in(tables[i + gap].slots)))));
    return CLEAVE_OK;
}

typedef struct finishing {
    const grouper *grouper;
    cleave_view tallies;
} finishing;

static cleave_status submit_results(const operation *op, const cleave_part *tile, void *context) {
    const finishing *f = context;
    return operation_submit(
        op, CLEAVE_TASK(.kernel = &finish_kernel, .home = tile_home(tile),
                        CLEAVE_PARAMS(f->grouper->params),
                        CLEAVE_ARGS(cleave_out(tile->view), cleave_in(tile_of(f->tallies, tile)),
                                    cleave_in(f->grouper->verdict))));
}

static cleave_status reduce_range(grouper *g) {
    int64_t row_bytes = cleave_dtype_size(g->keys.dtype) + cleave_dtype_size(g->values.dtype) + 1;
    if (g->with_gpus)
        row_bytes +=
            SPARE_BYTES_PER_ROW + (g->slots > SLOTS_NEVER_SORTED ? 2 * SORTED_ROW_BYTES + 1 : 0);
    CLEAVE_TRY(tile_each(g->op, &g->values, row_bytes, 0, submit_rows, g));
    CLEAVE_TRY(merge_tables(g));
    cleave_view total = g->tables.items[0].slots;
    int64_t first = g->params.first_slot, skipped = first == 0;
    if (skipped)
        CLEAVE_TRY(operation_submit(
            g->op,
            CLEAVE_TASK(.kernel = &check_kernel, .on_host = true, CLEAVE_PARAMS(g->params),
                        CLEAVE_ARGS(cleave_out(g->verdict), cleave_in(cleave_rows(total, 0, 1))))));
    cleave_view results = cleave_rows(g->out, first + skipped - 1, first + g->slots - 1);
    return tile_each(g->op, &results, sizeof(tally) + sizeof(double), 0, submit_results,
                     &(finishing){g, cleave_rows(total, skipped, g->slots)});
}

static cleave_status reduce_ranges(grouper *g) {
    int64_t all_slots = g->params.groups + 1;
    int64_t most = max64(operation_task_bytes(g->op) / (int64_t)sizeof(tally), 1);
    most = min64(most, MOST_SLOTS);
    cleave_status status = CLEAVE_OK;
    for (int64_t first = 0; first < all_slots && status == CLEAVE_OK; first += most) {
        g->params.first_slot = first;
        g->slots = min64(most, all_slots - first);
        status = reduce_range(g);
        while (g->tables.count > 0)
            (void)cleave_array_destroy(g->tables.items[--g->tables.count].slots);
    }
    VECTOR_FREE(&g->tables);
    return status;
}

static bool is_integer(const cleave_dtype *dtype) {
    return cleave_dtype_kind(dtype) == CLEAVE_KIND_INT ||
           cleave_dtype_kind(dtype) == CLEAVE_KIND_UINT;
}

static cleave_status choose_types(grouper *g) {
    group_params *p = &g->params;
    cleave_kind kind = cleave_dtype_kind(g->values.dtype);
    p->key_type = number_type_of(g->keys.dtype);
    p->result_type = p->value_type = number_type_of(g->values.dtype);
    if (!is_integer(g->keys.dtype))
        return FAIL(CLEAVE_ERR_INVALID, "the keys in array '%s' are %s, not integers",
                    cleave_name_of(g->keys), cleave_dtype_name(g->keys.dtype));
    if (p->value_type == NUMBER_NONE || kind == CLEAVE_KIND_COMPLEX)
        return FAIL(CLEAVE_ERR_INVALID, "the values in array '%s' are %s, not real numbers",
                    cleave_name_of(g->values), cleave_dtype_name(g->values.dtype));
    if (g->mask.array && cleave_dtype_kind(g->mask.dtype) != CLEAVE_KIND_BOOL)
        return FAIL(CLEAVE_ERR_INVALID, "mask '%s' is %s, not bool", cleave_name_of(g->mask),
                    cleave_dtype_name(g->mask.dtype));
    if (p->statistic == GROUP_COUNT) {
        p->result_type = NUMBER_INT64;
    } else if (p->statistic == GROUP_SUM && kind != CLEAVE_KIND_FLOAT) {
        p->statistic = GROUP_INTEGER_SUM;
        p->result_type = kind == CLEAVE_KIND_UINT ? NUMBER_UINT64 : NUMBER_INT64;
    } else if (p->statistic == GROUP_MEAN && kind != CLEAVE_KIND_FLOAT) {
        p->result_type = NUMBER_FLOAT64;
    }
    return CLEAVE_OK;
}

/* Later ranges read the inputs after earlier ones have written results. */
static cleave_status prepare_input(grouper *g, cleave_view *input) {
    if (!input->array)
        return CLEAVE_OK;
    if (views_overlap(input, &g->out))
        CLEAVE_TRY(operation_snapshot(g->op, input));
    *input = cleave_broadcast(*input, g->values.ndim, g->values.shape);
    return view_check(input);
}

static cleave_status group(grouper *g, cleave_view *out) {
    group_params *p = &g->params;
    CLEAVE_TRY(choose_types(g));
    if (p->groups < 0)
        return FAIL(CLEAVE_ERR_INVALID, "there cannot be %" PRId64 " groups", p->groups);
    if (cleave_count(g->values) > TALLY_MOST_TERMS)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "array '%s' has more than %" PRId64 " values to group",
                    cleave_name_of(g->values), TALLY_MOST_TERMS);
    shape_dense_strides(g->values.ndim, g->values.shape, 1, p->steps);
    CLEAVE_TRY(operation_output(
        g->op, out, &CLEAVE_ARRAY(.dtype = number_dtype(p->result_type), CLEAVE_SHAPE(p->groups)),
        NULL));
    g->out = *out;
    CLEAVE_TRY(prepare_input(g, &g->keys));
    CLEAVE_TRY(prepare_input(g, &g->mask));
    CLEAVE_TRY(prepare_input(g, &g->values));
    CLEAVE_TRY(operation_temporary(
        g->op, &CLEAVE_ARRAY(.name = "verdict", .dtype = CLEAVE_BOOL, .layout.replicated = true),
        &g->verdict));
    return reduce_ranges(g);
}

static cleave_status run(cleave_view *out, cleave_view values, group_statistic statistic,
                         const cleave_grouping *given, const cleave_options *options) {
    cleave_grouping by;
    CLEAVE_TRY(options_read(&by, sizeof by, given, "cleave_grouping"));
    bool has_mask = by.mask.array || by.mask.status != CLEAVE_OK;
    operation op;
    CLEAVE_TRY(
        operation_begin(&op, (cleave_view[]){values, by.keys, by.mask}, has_mask ? 3 : 2, options));
    operation_note(&op, &statistic, sizeof statistic);
    grouper g = {.op = &op,
                 .keys = by.keys,
                 .values = values,
                 .mask = by.mask,
                 .with_gpus = cleave_devices_of_kind(op.runtime, CLEAVE_DEVICE_CUDA) != 0,
                 .params = {.statistic = statistic, .skip_nan = by.skip_nan, .groups = by.groups}};
    return operation_end(&op, group(&g, out));
}

cleave_status cleave_groupby(cleave_view *out, cleave_view values, cleave_reduction op,
                             const cleave_grouping *by, const cleave_options *options) {
    if (op != CLEAVE_SUM && op != CLEAVE_MEAN && op != CLEAVE_MIN && op != CLEAVE_MAX)
        return FAIL(CLEAVE_ERR_INVALID, "a grouped reduction is a sum, mean, min or max");
    group_statistic statistic = op == CLEAVE_SUM    ? GROUP_SUM
                                : op == CLEAVE_MEAN ? GROUP_MEAN
                                : op == CLEAVE_MIN  ? GROUP_MIN
                                                    : GROUP_MAX;
    return run(out, values, statistic, by, options);
}

cleave_status cleave_groupby_count(cleave_view *out, cleave_view values, const cleave_grouping *by,
                                   const cleave_options *options) {
    return run(out, values, GROUP_COUNT, by, options);
}
