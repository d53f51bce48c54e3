/* Keeps what the host has written, and lends memory in place of instances. */
#include "scheduler/graph/dry/values.h"

#include "scheduler/graph/dry/history.h"
#include "scheduler/graph/dry_run.h"

#include <inttypes.h>
#include <stdio.h>

static bool has_values(const array_object *array) {
    return array->dry->values || array->is_bound;
}

/* Without memory, or with too many pieces, all of the array counts as unknown. */
static void mark(array_object *array, const region *r, bool is_unknown) {
    dry_array *a = array->dry;
    if (map_update_cost(&a->unknown, r, FRAGMENT_LIMIT) < FRAGMENT_LIMIT &&
        map_assign(&a->unknown, r, is_unknown ? &a->unknown_tag : NULL) == CLEAVE_OK)
        return;
    region whole;
    geometry_whole(&array->store.geometry, &whole);
    if (map_assign(&a->unknown, &whole, &a->unknown_tag) != CLEAVE_OK)
        array->runtime->dry_run->log.simulation.lacks_memory = true;
}

void dry_values_forget(const cleave_runtime *rt, const need *needs, int count) {
    for (const need *n = needs; n < needs + count; n++) {
        array_object *array = array_of_store(n->store);
        if (!n->writes || !dry_array_of(array))
            continue;
        if (array->lender && !array->dry->has_unknown)
            dry_run_assume(rt, "Arrays in the program's own memory keep their values, "
                               "whatever kernels write to them.");
        array->dry->has_unknown = true;
        if (has_values(array))
            mark(array, n->slice->region, true);
    }
}

bool dry_values_are_unknown(const array_object *array) {
    return array->dry && array->dry->has_unknown &&
           (!has_values(array) || array->dry->unknown_tag.pieces > 0);
}

static void point_at(const need *n, const region *stored, char *memory, cleave_buffer *buffer) {
    dense_layout layout;
    layout_init(&layout, stored, n->store->geometry.cell_size);
    slice_map(n->slice, &n->store->geometry, &layout, (uintptr_t)memory, 0);
    buffer->data = memory + n->slice->local.offset;
    buffer->contiguous = n->slice->local.contiguous;
    for (int d = 0; d < buffer->ndim; d++)
        buffer->strides[d] = n->slice->local.strides[d];
}

/* Pages that are only read cost nothing. */
static cleave_status take_zeros(const need *n, int64_t bytes, void **to_free, char **aligned) {
    array_object *array = array_of_store(n->store);
    int64_t most =
        min64(array->runtime->machine.host_memory.usable / 2, address_room() - ROOM_BEHIND_BLOCKS);
    if (bytes <= max64(most, LARGEST_REAL_BLOCK)) {
        *to_free = calloc((size_t)bytes + CACHE_LINE, 1);
        if (!*to_free)
            return out_of_memory();
        *aligned = (char *)*to_free + -(uintptr_t)*to_free % CACHE_LINE;
        return CLEAVE_OK;
    }
    char what[200];
    snprintf(what, sizeof what,
             "host access to %" PRId64
             " bytes of array '%s', which is more than this machine holds",
             bytes, array->name);
    return dry_run_refuse(array->runtime, what);
}

cleave_status dry_values_lend_zeros(const task *t, int index, cleave_buffer *buffer,
                                    void **to_free) {
    const need *n = &t->needs[index];
    char *memory = NULL;
    if (!n->reads && !n->writes)
        return CLEAVE_OK;
    CLEAVE_TRY(take_zeros(n, region_volume(n->slice->region) * n->store->geometry.cell_size,
                          to_free, &memory));
    point_at(n, n->slice->region, memory, buffer);
    return CLEAVE_OK;
}

static void zero_cells(const geometry *g, char *values, const region *r) {
    static const char zeros[CACHE_LINE];
    for (int64_t at = 0; at < g->cell_size; at += CACHE_LINE) {
        strided_copy fill = {.to = values + at,
                             .from = zeros,
                             .width = min64(g->cell_size - at, CACHE_LINE),
                             .depth = (int)r->axes};
        for (int a = 0; a < r->axes; a++) {
            fill.to += r->axis[a].start * g->pitch[a];
            fill.axis[a] = (struct strided_axis){r->axis[a].count, r->axis[a].step * g->pitch[a]};
        }
        strided_simplify(&fill);
        strided_run(&fill);
    }
}

static cleave_status begin_keeping(const need *n, const region *whole) {
    array_object *array = array_of_store(n->store);
    dry_array *a = array->dry;
    CLEAVE_TRY(take_zeros(n, geometry_bytes(&n->store->geometry), &a->allocation, &a->values));
    if (a->has_unknown)
        mark(array, whole, true);
    return CLEAVE_OK;
}

/* The program's own memory is left as it is: it may be a file. */
static bool clear_unknown(array_object *array, const region *r) {
    bool has_found = false;
    MAP_EACH (piece, &array->dry->unknown, r) {
        region common;
        has_found = true;
        if (!array->is_bound && region_intersect(piece->node.region, r, &common))
            zero_cells(&array->store.geometry, array->dry->values, &common);
    }
    return has_found;
}

cleave_status dry_values_lend(task *t, bool is_private, cleave_buffer *buffer, void **to_free,
                              bool *are_unknown) {
    const need *n = t->needs;
    array_object *array = array_of_store(n->store);
    *are_unknown = false;
    if (!n->slice->region)
        return CLEAVE_OK;
    dry_array *a = dry_array_of(array);
    if (!a)
        return out_of_memory();
    bool is_small = geometry_bytes(&n->store->geometry) <= LARGEST_KEPT_ARRAY;
    if (is_private || (!is_small && !array->is_bound)) {
        *are_unknown = t->args->is_declared_read && a->has_unknown;
        a->has_unknown |= n->writes;
        return dry_values_lend_zeros(t, 0, buffer, to_free);
    }
    region whole;
    geometry_whole(&n->store->geometry, &whole);
    if (!has_values(array))
        CLEAVE_TRY(begin_keeping(n, &whole));
    *are_unknown = t->args->is_declared_read && clear_unknown(array, n->slice->region);
    if (n->writes && n->slice->exact)
        mark(array, n->slice->region, false);
    point_at(n, &whole, array->is_bound ? array->bound_memory : a->values, buffer);
    return CLEAVE_OK;
}
