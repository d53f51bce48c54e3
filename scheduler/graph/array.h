/* The array object behind a view. */
#ifndef CLEAVE_SCHEDULER_GRAPH_ARRAY_H
#define CLEAVE_SCHEDULER_GRAPH_ARRAY_H

#include "core/handle.h"
#include "scheduler/graph/runtime.h"

/* See access_list.h. */
typedef struct access_table {
    region_tree tree;
    uint64_t version; /* changes whenever a list is added or removed */
    list idle;        /* the unused lists, oldest first */
    int64_t idle_count;
} access_table;

/* How much of the padding holds the cells of the opposite sides, while `last_write` stays. */
typedef struct filled_padding {
    uint64_t last_write;
    int32_t before[CLEAVE_MAX_DIMS], after[CLEAVE_MAX_DIMS];
} filled_padding;

/* The cells that have gone one way between this rank and another; see ranks/pairs.h. */
typedef struct pair_memory {
    list link;
    int from, to;
    map_tag tag;
    region_map cells;
} pair_memory;

void pair_memory_free(pair_memory *pair);

typedef struct array_object {
    cleave_array *handle; /* closed once the user has destroyed it */
    store store;
    cleave_runtime *runtime;
    list link;
    uint64_t id;
    uint64_t layout_hash; /* 0 until ranks compare it */
    const cleave_dtype *dtype;
    char name[48];
    int64_t references; /* the user's, and one for each argument of an unretired task */
    access_table access_lists;
    uint64_t last_write;   /* the order of the latest submitted task that writes it */
    uint64_t creator;      /* the order of the task whose kernel created it, or 0 */
    int64_t recorded_as;   /* its place among the arrays of a recording that is being finished */
    region_map history;    /* see trace.c */
    region_map holders;    /* see ranks/directory.h */
    struct dry_array *dry; /* see dry/state.h; NULL until a dry run has used it */
    list pairs;            /* of pair_memory */
    lender *lender;        /* if the memory is the caller's; the array counts as an instance */
    void *bound_memory;
    filled_padding filled;
    bool is_bound, is_adopted, has_release_callback;
    bool is_local;     /* made in a section or a kernel, so no other rank knows of it */
    bool is_read_only; /* imported so; set before anything uses the array */
} array_object;

/* For a view that has passed view_check, or whose array the caller knows to live. */
static inline array_object *array_of(const cleave_view *view) {
    return handle_object(view->array);
}

/* The cells on each side of every axis. The geometry includes them. */
static inline int64_t array_padding(const array_object *array) {
    return array->store.partition.padding;
}

static inline bool array_is_destroyed(const array_object *array) {
    return !handle_find(array->handle);
}

static inline array_object *array_of_store(store *s) {
    return CONTAINER_OF(s, array_object, store);
}

/* Checks a spec, which has been through options_read, and makes an array that is not registered
 * yet and needs no lock. Until then its partition may be changed, which is how it gets balanced. */
cleave_status array_new(cleave_runtime *rt, const cleave_array_spec *spec, cleave_view *whole);

/* Has a spec name the devices of a partition. */
static inline void spec_set_devices(cleave_array_spec *spec, device_set devices) {
    if (devices.bits && device_set_end(devices) <= CLEAVE_MAX_DEVICES)
        spec->layout.devices = devices.bits << devices.first;
    else
        spec->device_range = device_set_range_around(devices);
}

/* These need the lock. */
void array_register(array_object *array);
void array_release(array_object *array);

/* Whether the task whose kernel this thread is in has that array among its arguments. */
bool array_is_given_to_kernel(const cleave_array *handle);

/* All of an array with its padding, in its own axes. */
cleave_view array_whole_view(array_object *array);

/* The same without its padding, as the program knows it. */
cleave_view array_inside_view(array_object *array);

/* The cells of a region, which for a record are its bytes. Axes without a second position are left
 * out, and no more than CLEAVE_MAX_DIMS may remain. */
cleave_view array_region_view(array_object *array, const region *r);

#endif
