/* Bruck's all-gather. Each cell has one source. In the round of distance d, a rank passes on what
 * comes from itself and the d - 1 ranks after it, to the rank that is d before it. With one source
 * that is a binomial broadcast, and the messages that lead to one rank are a binomial gather. */
#include "ranks/route.h"

#include "ranks/holders.h"
#include "ranks/homes.h"
#include "ranks/pairs.h"

#define EVERY_RANK (-1)

typedef struct hop {
    const cluster *cluster;
    array_object *array;
    const region *cells;
    int root; /* or EVERY_RANK */
    way way;
    shipment_list *shipments;
    bool has_many_sources;
} hop;

static cleave_status ship(const region *cells, int source, void *context) {
    (void)source;
    const hop *h = context;
    return pairs_ship_the_rest(h->array, cells, h->way, h->shipments);
}

static cleave_status ship_from_sources(hop *h, rank_range sources) {
    const cluster *c = h->cluster;
    MAP_EACH (piece, &h->array->holders, h->cells) {
        region common;
        if (holds_all_of(c, piece, h->way.to) ||
            (h->root != EVERY_RANK && holds_all_of(c, piece, h->root)))
            continue;
        region_intersect(piece->node.region, h->cells, &common);
        h->has_many_sources |= is_held_at_homes(c, piece) &&
                               partition_count_under(&h->array->store.partition, &common) > 1;
        if (is_held_at_homes(c, piece))
            CLEAVE_TRY(homes_visit_together(c, h->array, &common, sources, ship, h));
        else if (ranks_have(sources, named_holder(c, piece, 0)))
            CLEAVE_TRY(ship(&common, sources.first, h));
    }
    return CLEAVE_OK;
}

static int rounds_among(int ranks) {
    int rounds = 0;
    while (1 << rounds < ranks)
        rounds++;
    return rounds;
}

static message_place place_in_tree(const hop *h, int distance, int sources) {
    const int before = rounds_among(sources);
    if (h->root == EVERY_RANK)
        return (message_place){h->has_many_sources ? PATTERN_OTHER : PATTERN_BROADCAST, before};
    return (message_place){PATTERN_GATHER, before,
                           rounds_among(h->cluster->position.count) - rounds_among(2 * distance)};
}

static cleave_status plan_hop(hop *h, int to, int distance) {
    const int count = h->cluster->position.count, from = (to + distance) % count;
    const int place = h->root == EVERY_RANK ? 0 : (to - h->root + count) % count;
    if (place % (2 * distance) != 0 || place + distance >= count)
        return CLEAVE_OK;
    const int sources = (int)min64(distance, count - distance - place);
    const int before_the_end = (int)min64(sources, count - from);
    const int64_t planned = h->shipments->count;
    h->way = (way){from, to, -1};
    CLEAVE_TRY(ship_from_sources(h, (rank_range){from, before_the_end}));
    CLEAVE_TRY(ship_from_sources(h, (rank_range){0, sources - before_the_end}));
    shipments_form(h->shipments, planned);
    for (int64_t i = planned; i < h->shipments->count; i++)
        h->shipments->items[i].place = place_in_tree(h, distance, sources);
    return CLEAVE_OK;
}

static cleave_status plan_rounds(hop *h) {
    const int count = h->cluster->position.count, own = h->cluster->position.rank;
    for (int distance = 1; distance < count; distance *= 2) {
        CLEAVE_TRY(plan_hop(h, (own - distance + count) % count, distance));
        CLEAVE_TRY(plan_hop(h, own, distance));
    }
    return CLEAVE_OK;
}

cleave_status route_to_all(const cluster *c, array_object *array, const region *cells,
                           shipment_list *shipments) {
    return plan_rounds(&(hop){c, array, cells, EVERY_RANK, .shipments = shipments});
}

cleave_status route_to_one(const cluster *c, array_object *array, const region *cells, int root,
                           shipment_list *shipments) {
    return plan_rounds(&(hop){c, array, cells, root, .shipments = shipments});
}
