/* The directory of which ranks hold which cells. */
#include "ranks/directory.h"

bool directory_cells(const cleave_view *view, region *cells, bool *is_exact) {
    return cleave_count(*view) * cleave_dtype_size(view->dtype) > 0 &&
           geometry_footprint(&array_of(view)->store.geometry, view, cells, is_exact) == CLEAVE_OK;
}

static bool is_tracked(const array_object *array, const region *cells) {
    region bounds;
    region_bounds(cells, &bounds);
    return region_equal(cells, &bounds) ||
           map_update_cost(&array->holders, cells, FRAGMENT_LIMIT) < FRAGMENT_LIMIT;
}

static rank_set holders_of(const cluster *c, const map_piece *piece) {
    rank_set holders = 0;
    for (int i = 0; i < piece->tag_count; i++) {
        ptrdiff_t rank = piece->tags[i] - c->holder_tags;
        holders |= rank == MOST_RANKS ? c->everyone : ON_RANK(rank);
    }
    return holders;
}

/* When all ranks want a region, in order, this makes the senders a binomial tree. */
static int choose_sender(rank_set holders, int to) {
    int best = lowest_bit(holders);
    for (rank_set rest = holders; rest; rest &= rest - 1)
        best = (lowest_bit(rest) ^ to) < (best ^ to) ? lowest_bit(rest) : best;
    return best;
}

cleave_status directory_fetch(cluster *c, array_object *array, const region *cells, rank_set ranks,
                              shipment_list *shipments) {
    for (; ranks; ranks &= ranks - 1) {
        int to = lowest_bit(ranks);
        int64_t planned = shipments->count;
        MAP_EACH (piece, &array->holders, cells) {
            rank_set holders = holders_of(c, piece);
            region missing;
            if (!(holders & ON_RANK(to)) && region_intersect(piece->node.region, cells, &missing))
                CLEAVE_TRY(
                    shipments_add(shipments, array, &missing, choose_sender(holders, to), to, -1));
        }
        shipments_form(shipments, planned);
        if (shipments->count > planned && is_tracked(array, cells))
            CLEAVE_TRY(map_add(&array->holders, cells, &c->holder_tags[to]));
    }
    return CLEAVE_OK;
}

cleave_status directory_write(cluster *c, array_object *array, const region *cells,
                              rank_set writers, shipment_list *shipments) {
    region whole, written;
    geometry_whole(&array->store.geometry, &whole);
    map_tag *everyone = &c->holder_tags[MOST_RANKS];
    if (!array->holders.pieces.root)
        CLEAVE_TRY(map_assign(&array->holders, &whole, everyone));
    int writer = lowest_bit(writers);
    if (is_tracked(array, cells))
        return map_assign(&array->holders, cells,
                          writers == c->everyone ? everyone : &c->holder_tags[writer]);
    int64_t planned = shipments->count;
    MAP_EACH (piece, &array->holders, cells) {
        region_intersect(piece->node.region, cells, &written);
        for (rank_set rest = holders_of(c, piece) & ~writers; rest; rest &= rest - 1)
            CLEAVE_TRY(shipments_add(shipments, array, &written, writer, lowest_bit(rest), -1));
    }
    shipments_form(shipments, planned);
    return CLEAVE_OK;
}

void directory_weigh(const cluster *c, const array_object *array, const region *cells,
                     int64_t *bytes) {
    MAP_EACH (piece, &array->holders, cells) {
        region common;
        region_intersect(piece->node.region, cells, &common);
        for (rank_set rest = holders_of(c, piece); rest; rest &= rest - 1)
            bytes[lowest_bit(rest)] += region_volume(&common) * array->store.geometry.cell_size;
    }
}
