/* The directory of which ranks hold which cells. */
#include "ranks/directory.h"

#include "ranks/holders.h"
#include "ranks/homes.h"
#include "ranks/pairs.h"
#include "ranks/route.h"

/* A tree sends cells several times, which pays if there are few of them and many senders. */
#define MOST_BYTES_BY_TREE (256 * KIB)
#define MOST_DIRECT_SENDERS 3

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

typedef struct delivery {
    const cluster *cluster;
    const claim *claim;
    const map_piece *piece;
    bool is_private;
    shipment_list *shipments;
} delivery;

/* When ranks want a region one after another, this makes the senders a binomial tree. */
static int nearest_holder(const delivery *d, int home, int to) {
    int best = home;
    for (int i = 0, rank; (rank = named_holder(d->cluster, d->piece, i)) >= 0; i++)
        best = best < 0 || (rank ^ to) < (best ^ to) ? rank : best;
    return best;
}

/* `home` holds the cells too, unless it is -1. */
static cleave_status deliver(const region *cells, int home, void *context) {
    const delivery *d = context;
    const int to = d->claim->ranks.first, own = d->cluster->position.rank;
    const way w = {nearest_holder(d, home, to), to, d->claim->device};
    if (w.from == to || (w.from != own && to != own))
        return CLEAVE_OK;
    CLEAVE_TRY(pairs_ship_the_rest(d->claim->array, cells, w, d->shipments));
    return d->is_private ? pairs_remember(d->claim->array, cells, w) : CLEAVE_OK;
}

static cleave_status fetch_directly(delivery *d) {
    const cluster *c = d->cluster;
    const claim *wanted = d->claim;
    const int to = wanted->ranks.first, own = c->position.rank;
    const int64_t planned = d->shipments->count;
    MAP_EACH (piece, &wanted->array->holders, &wanted->cells) {
        region missing;
        if (holds_all_of(c, piece, to))
            continue;
        d->piece = piece;
        region_intersect(piece->node.region, &wanted->cells, &missing);
        bool all_concern_it = to == own || holds_all_of(c, piece, own);
        CLEAVE_TRY(is_held_at_homes(c, piece)
                       ? homes_visit(c, wanted->array, &missing,
                                     all_concern_it ? all_ranks(c) : on_rank(own), deliver, d)
                       : deliver(&missing, -1, d));
    }
    shipments_form(d->shipments, planned);
    return CLEAVE_OK;
}

cleave_status directory_fetch_in_private(cluster *c, const claim *wanted,
                                         shipment_list *shipments) {
    return fetch_directly(&(delivery){c, wanted, .is_private = true, .shipments = shipments});
}

typedef struct sender_count {
    int last, count;
} sender_count;

/* It fails in order to stop the search. */
static cleave_status count_sender(const region *cells, int rank, void *context) {
    (void)cells;
    sender_count *senders = context;
    senders->count += rank != senders->last;
    senders->last = rank;
    return senders->count > MOST_DIRECT_SENDERS + 1 ? CLEAVE_ERR_UNSUPPORTED : CLEAVE_OK;
}

static bool suits_a_tree(const cluster *c, const claim *wanted, int64_t lacking_bytes) {
    sender_count senders = {-1, 0};
    return lacking_bytes <= MOST_BYTES_BY_TREE && c->position.count > MOST_DIRECT_SENDERS + 1 &&
           homes_visit(c, wanted->array, &wanted->cells, all_ranks(c), count_sender, &senders) !=
               CLEAVE_OK;
}

static cleave_status fetch_to_one(cluster *c, const claim *wanted, shipment_list *shipments) {
    const int to = wanted->ranks.first;
    int64_t bytes = directory_lacking_bytes(c, wanted->array, &wanted->cells, to);
    if (bytes == 0)
        return CLEAVE_OK;
    CLEAVE_TRY(suits_a_tree(c, wanted, bytes)
                   ? route_to_one(c, wanted->array, &wanted->cells, to, shipments)
                   : fetch_directly(&(delivery){c, wanted, .shipments = shipments}));
    if (!is_tracked(wanted->array, &wanted->cells))
        return CLEAVE_OK;
    return map_add(&wanted->array->holders, &wanted->cells, &c->holder_tags[to]);
}

cleave_status directory_fetch(cluster *c, const claim *wanted, shipment_list *shipments) {
    array_object *array = wanted->array;
    if (directory_is_held(c, array, &wanted->cells, false))
        return CLEAVE_OK;
    if (wanted->ranks.count == c->position.count) {
        int64_t planned = shipments->count;
        CLEAVE_TRY(route_to_all(c, array, &wanted->cells, shipments));
        while (planned < shipments->count)
            shipments->items[planned++].device = wanted->device;
        return is_tracked(array, &wanted->cells)
                   ? map_assign(&array->holders, &wanted->cells, tag_of_everyone(c))
                   : CLEAVE_OK;
    }
    claim one = *wanted;
    for (int i = 0; i < wanted->ranks.count; i++) {
        one.ranks = on_rank(wanted->ranks.first + i);
        CLEAVE_TRY(fetch_to_one(c, &one, shipments));
    }
    return CLEAVE_OK;
}

typedef struct offer_search {
    region_visitor visit;
    void *context;
} offer_search;

static cleave_status visit_offer(const region *cells, int rank, void *context) {
    (void)rank;
    const offer_search *s = context;
    return s->visit(cells, s->context);
}

cleave_status directory_visit_offers(const cluster *c, const array_object *array,
                                     const region *cells, region_visitor visit, void *context) {
    const int own = c->position.rank;
    MAP_EACH (piece, &array->holders, cells) {
        region common;
        region_intersect(piece->node.region, cells, &common);
        if (piece_has(piece, &c->holder_tags[own]))
            CLEAVE_TRY(visit(&common, context));
        else if (is_held_at_homes(c, piece))
            CLEAVE_TRY(homes_visit(c, array, &common, on_rank(own), visit_offer,
                                   &(offer_search){visit, context}));
    }
    return CLEAVE_OK;
}

bool directory_is_held(const cluster *c, const array_object *array, const region *cells,
                       bool at_homes) {
    MAP_EACH (piece, &array->holders, cells)
        if (!piece_has(piece, tag_of_everyone(c)) && !(at_homes && is_held_at_homes(c, piece)))
            return false;
    return true;
}

int64_t directory_lacking_bytes(const cluster *c, const array_object *array, const region *cells,
                                int rank) {
    int64_t lacking = 0;
    MAP_EACH (piece, &array->holders, cells) {
        region common;
        if (holds_all_of(c, piece, rank))
            continue;
        region_intersect(piece->node.region, cells, &common);
        lacking += region_volume(&common) -
                   (is_held_at_homes(c, piece) ? homes_count(c, array, &common, rank) : 0);
    }
    return lacking * array->store.geometry.cell_size;
}

static bool has_only(const array_object *array, const region *cells, const map_tag *tag) {
    MAP_EACH (piece, &array->holders, cells)
        if (piece->tag_count > 1 || piece->tags[0] != tag)
            return false;
    return true;
}

static cleave_status leave_with(cluster *c, array_object *array, const region *cells, map_tag *tag,
                                bool *is_done) {
    region whole;
    geometry_whole(&array->store.geometry, &whole);
    if (!array->holders.pieces.root)
        CLEAVE_TRY(map_assign(&array->holders, &whole, tag_of_everyone(c)));
    CLEAVE_TRY(pairs_forget(array, cells));
    *is_done = has_only(array, cells, tag);
    if (*is_done || !is_tracked(array, cells))
        return CLEAVE_OK;
    *is_done = true;
    return map_assign(&array->holders, cells, tag);
}

cleave_status directory_write_at_homes(cluster *c, array_object *array, const region *cells,
                                       bool *is_done) {
    return leave_with(c, array, cells, tag_of_homes(c), is_done);
}

/* Sends written cells to a rank that the directory takes to hold them. */
static cleave_status update(const region *cells, int holder, void *context) {
    const delivery *d = context;
    const int writer = d->claim->ranks.first, own = d->cluster->position.rank;
    if (holder == writer || (own != writer && own != holder))
        return CLEAVE_OK;
    return shipments_add(d->shipments, d->claim->array, cells, writer, holder, -1);
}

static cleave_status update_home(const region *cells, int home, void *context) {
    const delivery *d = context;
    return holds_all_of(d->cluster, d->piece, home) ? CLEAVE_OK : update(cells, home, context);
}

static cleave_status update_holders(delivery *d) {
    const cluster *c = d->cluster;
    const int64_t planned = d->shipments->count;
    MAP_EACH (piece, &d->claim->array->holders, &d->claim->cells) {
        region written;
        region_intersect(piece->node.region, &d->claim->cells, &written);
        d->piece = piece;
        for (int rank = 0; rank < c->position.count; rank++)
            if (holds_all_of(c, piece, rank))
                CLEAVE_TRY(update(&written, rank, d));
        if (is_held_at_homes(c, piece))
            CLEAVE_TRY(homes_visit(c, d->claim->array, &written, all_ranks(c), update_home, d));
    }
    shipments_form(d->shipments, planned);
    return CLEAVE_OK;
}

cleave_status directory_write(cluster *c, const claim *written, shipment_list *shipments) {
    const int writer = written->ranks.first;
    const bool by_all = written->ranks.count > 1;
    map_tag *tag = by_all ? tag_of_everyone(c) : &c->holder_tags[writer];
    if (!by_all &&
        homes_count(c, written->array, &written->cells, writer) == region_volume(&written->cells))
        tag = tag_of_homes(c);
    bool is_done;
    CLEAVE_TRY(leave_with(c, written->array, &written->cells, tag, &is_done));
    return is_done || by_all ? CLEAVE_OK
                             : update_holders(&(delivery){c, written, .shipments = shipments});
}
