/* Looks through the instances that meet a view. */
#include "runtime/lent_memory.h"

bool lent_memory_covers(const cleave_view *view, const device *d) {
    array_object *array = array_of(view);
    region cells;
    bool is_exact, is_lent = false;
    if (!array->lender || cleave_count(*view) * cleave_dtype_size(view->dtype) == 0 ||
        geometry_footprint(&array->store.geometry, view, &cells, &is_exact) != CLEAVE_OK)
        return false;
    runtime_lock(array->runtime);
    for (tree_node *n = tree_first(&array->store.instances, &cells); n; n = tree_next(n, &cells)) {
        const instance *i = instance_of_node(n);
        is_lent |= i->lender && instance_device(i) == d && region_contains(n->region, &cells);
    }
    runtime_unlock(array->runtime);
    return is_lent;
}
