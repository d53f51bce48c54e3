/* The array object behind a view. */
#ifndef CLEAVE_SCHEDULER_GRAPH_ARRAY_H
#define CLEAVE_SCHEDULER_GRAPH_ARRAY_H

#include "scheduler/graph/runtime.h"

/* See access_list.h. */
typedef struct access_table {
    region_tree tree;
    uint64_t version; /* changes whenever a list is added or removed */
    list idle;        /* the unused lists, oldest first */
    int64_t idle_count;
} access_table;

struct cleave_array {
    store store;
    cleave_runtime *runtime;
    list link;
    uint64_t id;
    const cleave_dtype *dtype;
    char name[48];
    int64_t references; /* the user's, and one for each argument of an unretired task */
    access_table access_lists;
    uint64_t last_write; /* the order of the latest submitted task that writes it */
    uint64_t creator;    /* the order of the task whose kernel created it, or 0 */
    int64_t recorded_as; /* its place among the arrays of a recording that is being finished */
    region_map history;  /* see trace.c */
    region_map holders;  /* see ranks/directory.h */
    lender *lender;      /* if the memory is the caller's; the array counts as an instance */
    bool is_bound, is_adopted, has_release_callback, is_destroyed;
    bool is_read_only; /* imported so; set before anything uses the array */
};

static inline cleave_array *array_of_store(store *s) {
    return CONTAINER_OF(s, cleave_array, store);
}

/* Checks a spec, which has been through options_read, and makes an array that is not registered
 * yet and needs no lock. */
cleave_status array_new(cleave_runtime *rt, const cleave_array_spec *spec, cleave_view *whole);

/* These need the lock. */
void array_register(cleave_array *array);
void array_release(cleave_array *array);

/* All of an array, in its own axes. */
cleave_view array_whole_view(cleave_array *array);

#endif
