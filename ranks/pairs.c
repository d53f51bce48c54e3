/* The memory that pairs of ranks keep of an array's cells. */
#include "ranks/pairs.h"

static pair_memory *find_pair(array_object *array, way w) {
    LIST_EACH (pair_memory, pair, &array->pairs, link)
        if (pair->from == w.from && pair->to == w.to)
            return pair;
    return NULL;
}

typedef VECTOR(region) region_stack;

static cleave_status push(const region *cells, void *context) {
    region_stack *rest = context;
    CLEAVE_TRY(VECTOR_RESERVE(rest, 1));
    region_copy(&rest->items[rest->count++], cells);
    return CLEAVE_OK;
}

/* If some of the cells have been sent, it leaves the others in `rest`. */
static cleave_status ship_or_divide(array_object *array, const pair_memory *pair,
                                    const region *cells, way w, region_stack *rest,
                                    shipment_list *shipments) {
    const map_piece *sent = pair ? map_first(&pair->cells, cells) : NULL;
    region common;
    if (sent && region_intersect(sent->node.region, cells, &common) &&
        region_subtract_cost(cells, &common) < FRAGMENT_LIMIT)
        return region_subtract(cells, &common, push, rest);
    return shipments_add(shipments, array, cells, w.from, w.to, w.device);
}

/* A pair may remember far more pieces than a recursion has room for. */
cleave_status pairs_ship_the_rest(array_object *array, const region *cells, way w,
                                  shipment_list *shipments) {
    const pair_memory *pair = find_pair(array, w);
    region_stack rest = {0};
    cleave_status status = ship_or_divide(array, pair, cells, w, &rest, shipments);
    for (region next; status == CLEAVE_OK && rest.count > 0;) {
        region_copy(&next, &rest.items[--rest.count]);
        status = ship_or_divide(array, pair, &next, w, &rest, shipments);
    }
    VECTOR_FREE(&rest);
    return status;
}

cleave_status pairs_remember(array_object *array, const region *cells, way w) {
    pair_memory *pair = find_pair(array, w);
    if (!pair) {
        if (!(pair = malloc(sizeof *pair)))
            return out_of_memory();
        *pair = (pair_memory){.from = w.from, .to = w.to};
        list_append(&array->pairs, &pair->link);
    }
    if (map_update_cost(&pair->cells, cells, FRAGMENT_LIMIT) >= FRAGMENT_LIMIT)
        return CLEAVE_OK;
    return map_assign(&pair->cells, cells, &pair->tag);
}

/* Forgetting too much only sends it again. */
cleave_status pairs_forget(array_object *array, const region *cells) {
    LIST_EACH (pair_memory, pair, &array->pairs, link) {
        if (map_update_cost(&pair->cells, cells, FRAGMENT_LIMIT) < FRAGMENT_LIMIT)
            CLEAVE_TRY(map_assign(&pair->cells, cells, NULL));
        else
            map_remove(&pair->cells, cells, &pair->tag);
        if (!pair->cells.pieces.root)
            pair_memory_free(pair);
    }
    return CLEAVE_OK;
}
