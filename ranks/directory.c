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

/* A record in 16 dimensions has one axis more than a view may, so it is cut for that too. */
static cleave_status add_shipments(array_object *array, const region *r, int from, int to,
                                   shipment_list *shipments) {
    int outermost = 0, axes = 0;
    for (int a = (int)r->axes - 1; a >= 0; a--)
        if (r->axis[a].count > 1) {
            outermost = a;
            axes++;
        }
    int64_t bytes = region_volume(r) * array->store.geometry.cell_size;
    if (axes == 0 || (bytes <= LARGEST_MESSAGE && axes <= CLEAVE_MAX_DIMS))
        return VECTOR_PUSH(shipments, ((shipment){array_region_view(array, r), from, to}));
    span whole = r->axis[outermost];
    int64_t pieces = min64(max64(ceil_div(bytes, LARGEST_MESSAGE), 2), whole.count);
    region piece;
    region_copy(&piece, r);
    for (int64_t i = 0; i < pieces; i++) {
        int64_t begin = even_cut(whole.count, pieces, i),
                end = even_cut(whole.count, pieces, i + 1);
        piece.axis[outermost] =
            span_make(whole.start + begin * whole.step, whole.step, end - begin);
        CLEAVE_TRY(add_shipments(array, &piece, from, to, shipments));
    }
    return CLEAVE_OK;
}

static int compare_ways(const void *a, const void *b) {
    const shipment *x = a, *y = b;
    if (x->to != y->to || x->from != y->from)
        return x->to != y->to ? x->to - y->to : x->from - y->from;
    return (x->view.offset > y->view.offset) - (x->view.offset < y->view.offset);
}

/* The shipments from `first` on share no cell that goes to one rank, and are of one array. */
static void form_messages(shipment_list *shipments, int64_t first) {
    if (first == shipments->count)
        return;
    shipment *begin = shipments->items + first, *end = shipments->items + shipments->count;
    qsort(begin, (size_t)(end - begin), sizeof *begin, compare_ways);
    int64_t bytes = 0;
    for (shipment *s = begin, *head = begin; s < end; s++) {
        if (s->to != head->to || s->from != head->from || head->pieces == MOST_PIECES ||
            bytes + shipment_bytes(s) > LARGEST_MESSAGE) {
            head = s;
            bytes = 0;
        }
        head->pieces++;
        bytes += shipment_bytes(s);
    }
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
                    add_shipments(array, &missing, choose_sender(holders, to), to, shipments));
        }
        form_messages(shipments, planned);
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
            CLEAVE_TRY(add_shipments(array, &written, writer, lowest_bit(rest), shipments));
    }
    form_messages(shipments, planned);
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
