/* Places are the pieces of the validity map, or the partitions where that has none. */
#include "ops/index/places.h"

#include "core/device_range.h"
#include "core/view.h"

static const store *store_of(const place_finder *f) {
    return &array_of(&f->first_row)->store;
}

cleave_status places_begin(place_finder *f, const cleave_view *data, int axes) {
    *f = (place_finder){.data = data, .axes = axes, .first_row = *data};
    for (int d = 0; d < axes; d++)
        CLEAVE_TRY(view_at(&f->first_row, 0, 0));
    for (int d = axes; d < data->ndim; d++)
        f->reach_back -= min64(data->strides[d], 0) * (data->shape[d] - 1);
    cleave_view lowest = f->first_row;
    lowest.offset = f->reach_back;
    bool is_exact;
    CLEAVE_TRY(geometry_footprint(&store_of(f)->geometry, data, &f->reach, &is_exact));
    return geometry_footprint(&store_of(f)->geometry, &lowest, &f->row_shape, &is_exact);
}

void places_end(place_finder *f) {
    for (int64_t i = 0; i < f->found.count; i++)
        free(f->found.items[i]);
    VECTOR_FREE(&f->found);
}

/* A row that runs across the end of no further axis has the same shape wherever it lies. */
static cleave_status find_footprint(const place_finder *f, const geometry *g, int64_t offset,
                                    region *footprint) {
    int64_t lowest[REGION_MAX_AXES];
    bool wraps = false;
    geometry_locate(g, offset - f->reach_back, lowest);
    region_copy(footprint, &f->row_shape);
    for (int a = 0; a < g->axes; a++) {
        footprint->axis[a].start += lowest[a];
        wraps |= span_last(footprint->axis[a]) >= g->extent[a];
    }
    if (!wraps)
        return CLEAVE_OK;
    cleave_view row = f->first_row;
    bool is_exact;
    row.offset = offset;
    return geometry_footprint(g, &row, footprint, &is_exact);
}

static void note_copies(const machine *m, const map_piece *piece, place *p) {
    for (int t = 0; t < piece->tag_count; t++) {
        const device *d = instance_device(instance_of_tag(piece->tags[t]));
        p->is_on_host |= d == m->host;
        p->valid_on |= d->index < m->count ? device_bit(d->index) : 0;
    }
}

/* A row that lies in several pieces is its own place, and is brought together where it starts. */
static void describe(const place_finder *f, const region *footprint, place *p) {
    cleave_runtime *rt = array_of(&f->first_row)->runtime;
    const store *s = store_of(f);
    int64_t part = partition_find_centre(&s->partition, footprint);
    p->home = partition_home(&s->partition, part);
    (void)partition_region(&s->partition, &s->geometry, part, &p->region);
    runtime_lock(rt);
    const map_piece *piece = map_first(&s->valid, footprint);
    if (piece) {
        note_copies(&rt->machine, piece, p);
        /* Beyond its part, a piece may hold copies of another rank's cells. */
        if (!rt->cluster || !region_intersect(&p->region, piece->node.region, &p->region))
            region_copy(&p->region, piece->node.region);
    } else if (map_first(&s->valid, &p->region)) {
        region_copy(&p->region, footprint);
    }
    runtime_unlock(rt);
    if (!region_intersect(&p->region, &f->reach, &p->region) ||
        !region_contains(&p->region, footprint))
        region_copy(&p->region, footprint);
}

static cleave_status add_place(place_finder *f, const region *footprint) {
    CLEAVE_TRY(VECTOR_RESERVE(&f->found, 1));
    place *p = calloc(1, sizeof *p);
    if (!p)
        return out_of_memory();
    describe(f, footprint, p);
    layout_init(&p->layout, &p->region, 1);
    p->overlaps_another = tree_first(&f->tree, &p->region) != NULL;
    p->number = f->found.count;
    tree_insert(&f->tree, &p->node, &p->region);
    f->latest = f->found.items[f->found.count++] = p;
    return CLEAVE_OK;
}

static bool choose_known(place_finder *f, const region *footprint) {
    if (f->latest && region_contains(&f->latest->region, footprint))
        return true;
    for (tree_node *n = tree_first(&f->tree, footprint); n; n = tree_next(n, footprint)) {
        f->latest = CONTAINER_OF(n, place, node);
        if (region_contains(n->region, footprint))
            return true;
    }
    return false;
}

cleave_status places_find(place_finder *f, int64_t row, place **found, int64_t *position) {
    const geometry *g = &store_of(f)->geometry;
    int64_t offset = f->first_row.offset, first[REGION_MAX_AXES];
    for (int d = f->axes - 1; d > 0; row /= f->data->shape[d--])
        offset += row % f->data->shape[d] * f->data->strides[d];
    offset += row * f->data->strides[0];
    region footprint;
    CLEAVE_TRY(find_footprint(f, g, offset, &footprint));
    if (!choose_known(f, &footprint))
        CLEAVE_TRY(add_place(f, &footprint));
    geometry_locate(g, offset, first);
    *found = f->latest;
    *position = layout_offset(&f->latest->layout, first);
    return CLEAVE_OK;
}
