/* The memory that pairs of ranks keep of an array's cells. */
#include "ranks/pairs.h"

static pair_memory *find_pair(array_object *array, way w) {
    LIST_EACH (pair_memory, pair, &array->pairs, link)
        if (pair->from == w.from && pair->to == w.to)
            return pair;
    return NULL;
}

typedef struct remainder_search {
    array_object *array;
    const pair_memory *pair;
    way way;
    shipment_list *shipments;
} remainder_search;

static cleave_status ship_remainder(const region *cells, void *context) {
    const remainder_search *s = context;
    const map_piece *sent = s->pair ? map_first(&s->pair->cells, cells) : NULL;
    region common;
    if (sent && region_intersect(sent->node.region, cells, &common) &&
        region_subtract_cost(cells, &common) < FRAGMENT_LIMIT)
        return region_subtract(cells, &common, ship_remainder, context);
    return shipments_add(s->shipments, s->array, cells, s->way.from, s->way.to, s->way.device);
}

cleave_status pairs_ship_the_rest(array_object *array, const region *cells, way w,
                                  shipment_list *shipments) {
    return ship_remainder(cells, &(remainder_search){array, find_pair(array, w), w, shipments});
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
