/* A runtime's table of operators. */
#include "ops/operator/operator.h"

#include "scheduler/graph/runtime.h"

#include <cleave/copy.h>

#include <stdlib.h>
#include <string.h>

#define MOST_OPERATORS (CLEAVE_LAST_DEFINED - CLEAVE_FIRST_DEFINED + 1)

/* Slots fill from the first on and are never emptied, so no lock is needed. */
typedef struct operator_table {
    runtime_extension extension;
    _Atomic(defined_operator *) slots[MOST_OPERATORS];
} operator_table;

static void free_operator(defined_operator *o) {
    cleave_dtype_release(o->dtype);
    free(o);
}

static void destroy_table(runtime_extension *self) {
    operator_table *table = CONTAINER_OF(self, operator_table, extension);
    for (int i = 0; i < MOST_OPERATORS && table->slots[i]; i++)
        free_operator(table->slots[i]);
    free(table);
}

static operator_table *table_of(const cleave_runtime *rt) {
    runtime_extension *existing = rt->operators;
    return existing ? CONTAINER_OF(existing, operator_table, extension) : NULL;
}

static cleave_status ensure_table(cleave_runtime *rt) {
    if (table_of(rt))
        return CLEAVE_OK;
    operator_table *fresh = calloc(1, sizeof *fresh);
    if (!fresh)
        return out_of_memory();
    fresh->extension.destroy = destroy_table;
    if (!atomic_compare_exchange_strong(&rt->operators, &(runtime_extension *){NULL},
                                        &fresh->extension))
        free(fresh);
    return CLEAVE_OK;
}

/* The padding of a record holds anything. */
static bool elements_equal(const cleave_dtype *dtype, const char *a, const char *b) {
    int count, ndim;
    const int64_t *shape;
    const cleave_member *members = cleave_dtype_members(dtype, &count);
    const cleave_dtype *inner = cleave_dtype_element(dtype, &ndim, &shape);
    int64_t size = cleave_dtype_size(dtype);
    bool are_equal = count > 0 || ndim > 0 || memcmp(a, b, (size_t)size) == 0;
    for (int i = 0; i < count; i++)
        are_equal &= elements_equal(members[i].dtype, a + members[i].offset, b + members[i].offset);
    for (int64_t at = 0; ndim > 0 && at < size; at += cleave_dtype_size(inner))
        are_equal &= elements_equal(inner, a + at, b + at);
    return are_equal;
}

static bool operators_equal(const defined_operator *a, const defined_operator *b) {
    return a->combine.cpu == b->combine.cpu && a->combine.cuda == b->combine.cuda &&
           strcmp(a->combine.name, b->combine.name) == 0 && a->commutes == b->commutes &&
           cleave_dtype_equal(a->dtype, b->dtype) &&
           elements_equal(a->dtype, a->identity, b->identity);
}

/* Takes `o` over. */
static cleave_status insert(operator_table *table, defined_operator *o, cleave_reduction *op) {
    for (int i = 0; i < MOST_OPERATORS; i++) {
        defined_operator *existing = NULL;
        if (!atomic_compare_exchange_strong(&table->slots[i], &existing, o)) {
            if (!operators_equal(existing, o))
                continue;
            free_operator(o);
        }
        *op = (cleave_reduction)(CLEAVE_FIRST_DEFINED + i);
        return CLEAVE_OK;
    }
    free_operator(o);
    return FAIL(CLEAVE_ERR_UNSUPPORTED, "a runtime holds at most %d operators", MOST_OPERATORS);
}

cleave_status cleave_operator_define(cleave_runtime *rt, const cleave_operator *definition,
                                     cleave_reduction *op) {
    cleave_operator given;
    cleave_kernel combine;
    if (!rt || !definition || !op)
        return FAIL(CLEAVE_ERR_INVALID,
                    "cleave_operator_define needs a runtime, a definition and an output");
    CLEAVE_TRY(options_read(&given, sizeof given, definition, "cleave_operator"));
    CLEAVE_TRY(options_read(&combine, sizeof combine, given.combine, "cleave_kernel"));
    if (!given.dtype || !given.identity || (!combine.cpu && !combine.cuda))
        return FAIL(CLEAVE_ERR_INVALID, "an operator needs a dtype, an identity and a kernel");
    size_t size = (size_t)cleave_dtype_size(given.dtype);
    if (size == 0 || cleave_dtype_kind(given.dtype) == CLEAVE_KIND_SUBARRAY)
        return FAIL(CLEAVE_ERR_INVALID,
                    "an operator's elements cannot be empty, nor a sub-array outside a record");
    CLEAVE_TRY(ensure_table(rt));
    defined_operator *o = malloc(sizeof *o + size);
    if (!o)
        return out_of_memory();
    combine.name = combine.name ? combine.name : "operator";
    *o = (defined_operator){combine, cleave_dtype_retain(given.dtype), given.commutes};
    memcpy(o->identity, given.identity, size);
    return insert(table_of(rt), o, op);
}

cleave_status operator_find(const operation *op, cleave_reduction value, const cleave_view *view,
                            const defined_operator **found) {
    const operator_table *table = table_of(op->runtime);
    const defined_operator *o = table ? table->slots[value - CLEAVE_FIRST_DEFINED] : NULL;
    if (!o)
        return FAIL(CLEAVE_ERR_INVALID, "%d is no operator of this runtime", (int)value);
    if (!cleave_dtype_equal(o->dtype, view->dtype))
        return FAIL(CLEAVE_ERR_INVALID, "operator '%s' takes its own %s, not the %s of array '%s'",
                    o->combine.name, cleave_dtype_name(o->dtype), cleave_dtype_name(view->dtype),
                    cleave_name_of(*view));
    operation_note(op, o->combine.name, strlen(o->combine.name));
    *found = o;
    return CLEAVE_OK;
}

cleave_status operator_fill_with_identity(const operation *op, const defined_operator *o,
                                          cleave_view view) {
    return cleave_fill(view, o->identity, (size_t)cleave_dtype_size(o->dtype), WITHIN(op));
}

cleave_kernel operator_kernel(const defined_operator *o, cleave_kernel_function function) {
    return (cleave_kernel)CLEAVE_KERNEL(.name = o->combine.name,
                                        .cpu = o->combine.cpu ? function : NULL,
                                        .cuda = o->combine.cuda ? function : NULL);
}
