/* Reads the offsets at the edges of a launch's parts, and keeps them as a plan. */
#include "ops/lowering/ragged.h"

#include "ops/base/number.h"
#include "runtime/premise.h"
#include "scheduler/graph/recording.h"

#include <inttypes.h>

/* No other routing starts with this word. */
#define EDGES_ROUTING (-2)

static cleave_status read_offsets(const cleave_view *offsets, const int64_t *rows, int64_t count,
                                  index_plan *plan) {
    plan->values = malloc((size_t)count * sizeof *plan->values);
    if (!plan->values)
        return out_of_memory();
    for (int64_t i = 0; i < count; i++) {
        any_element element;
        CLEAVE_TRY(cleave_read(cleave_at(*offsets, 0, rows[i]), &element,
                               (size_t)cleave_dtype_size(offsets->dtype)));
        plan->values[i] = (int64_t)number_load(number_type_of(offsets->dtype), &element).u;
    }
    return CLEAVE_OK;
}

static cleave_status find_plan(const operation *op, const cleave_view *offsets, const int64_t *rows,
                               int64_t count, index_plan **plan) {
    int64_t *routing = malloc((size_t)(1 + count) * sizeof *routing);
    if (!routing)
        return out_of_memory();
    routing[0] = EDGES_ROUTING;
    memcpy(routing + 1, rows, (size_t)count * sizeof *rows);
    cleave_status status =
        plan_find(op, offsets, routing, (size_t)(1 + count) * sizeof *routing, plan);
    free(routing);
    CLEAVE_TRY(status);
    if ((*plan)->values)
        return CLEAVE_OK;
    CLEAVE_TRY(read_offsets(offsets, rows, count, *plan));
    plan_keep(op, *plan);
    return CLEAVE_OK;
}

static cleave_status check_edges(const argument_cut *c) {
    const ragged_edges *e = &c->rule.edges;
    for (int64_t i = 0; i < e->count; i++) {
        int64_t least = i > 0 ? e->offsets[i - 1] : 0, most = c->arg.view.shape[0];
        if (e->offsets[i] < least || e->offsets[i] > most)
            return FAIL(CLEAVE_ERR_INDEX,
                        "offset %" PRId64 " of array '%s' is %" PRId64
                        ", but must lie between %" PRId64 " and %" PRId64,
                        e->rows[i], cleave_name_of(*c->offsets), e->offsets[i], least, most);
    }
    return CLEAVE_OK;
}

/* The reads are no part of a recorded pass. Its replays check that they would give the same. */
cleave_status ragged_find_edges(const operation *op, argument_cut *c, const int64_t *rows,
                                int64_t count, index_plan **plan) {
    if (!runtime_may_wait())
        return FAIL(CLEAVE_ERR_UNSUPPORTED,
                    "a kernel cannot wait for the offsets of a ragged argument; pass it whole");
    recording_object *recording = current_recording;
    current_recording = NULL;
    cleave_status status = find_plan(op, c->offsets, rows, count, plan);
    current_recording = recording;
    CLEAVE_TRY(status);
    c->rule.edges = (ragged_edges){count, rows, (*plan)->values};
    CLEAVE_TRY(check_edges(c));
    if (!runtime_is_recording(op->runtime))
        return CLEAVE_OK;
    return premise_add(recording, c->offsets, (*plan)->entry.key->version, rows, (*plan)->values,
                       count);
}
