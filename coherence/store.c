/* A store's life, and the record of where its cells are valid. */
#include "coherence/store.h"

#include "device/link.h"

void store_init(store *s) {
    *s = (store){.version = 1, .overwrites = 1};
    slice_table_init(&s->slices);
    list_init(&s->poisons);
}

void store_clear(store *s) {
    map_clear(&s->valid);
    while (s->instances.root)
        instance_drop(instance_of_node(s->instances.root));
    if (geometry_bytes(&s->geometry) > 0) {
        region whole;
        geometry_whole(&s->geometry, &whole);
        (void)store_cure(s, &whole); /* It leaves no remainder, so it allocates nothing. */
    }
    slice_table_clear(&s->slices);
    partition_free(&s->partition);
}

cleave_status store_borrow(store *s, heap *h, const region *r, lender *from, void *memory) {
    instance *i;
    CLEAVE_TRY(instance_borrow(s, h, r, from, memory, &i));
    return store_claim(s, i, r);
}

static cleave_status invalidate_others(store *s, const region *r, map_tag *sole) {
    s->overwrites++;
    CLEAVE_TRY(map_assign(&s->valid, r, sole));
    s->version++;
    for (tree_node *node = tree_first(&s->instances, r), *next; node; node = next) {
        next = tree_next(node, r);
        instance_drop_if_useless(instance_of_node(node));
    }
    return CLEAVE_OK;
}

cleave_status store_claim(store *s, instance *i, const region *r) {
    const map_piece *piece = map_first(&s->valid, r);
    if (piece && piece->tag_count == 1 && piece->tags[0] == &i->tag &&
        region_contains(piece->node.region, r))
        return CLEAVE_OK;
    return invalidate_others(s, r, &i->tag);
}

cleave_status store_forget(store *s, const region *r) {
    if (!map_first(&s->valid, r) || map_update_cost(&s->valid, r, FRAGMENT_LIMIT) >= FRAGMENT_LIMIT)
        return CLEAVE_OK;
    return invalidate_others(s, r, NULL);
}

cleave_status store_share(store *s, instance *i, const region *r) {
    s->version++;
    return map_add(&s->valid, r, &i->tag);
}

instance *piece_source(const map_piece *piece, const device *to) {
    instance *best = NULL;
    double best_speed = 0;
    for (int t = 0; t < piece->tag_count; t++) {
        instance *i = instance_of_tag(piece->tags[t]);
        double speed = link_nominal_speed(to, instance_device(i));
        if (!best || speed > best_speed || (speed == best_speed && i->id < best->id)) {
            best = i;
            best_speed = speed;
        }
    }
    return best;
}

static int64_t shared_cells(const map_piece *piece, const region *r) {
    region common;
    region_intersect(piece->node.region, r, &common);
    return region_volume(&common);
}

static bool piece_is_on(const map_piece *piece, const device *d) {
    for (int t = 0; t < piece->tag_count; t++)
        if (instance_device(instance_of_tag(piece->tags[t])) == d)
            return true;
    return false;
}

void store_estimate(const store *s, const region *r, const device *to, int64_t *bytes,
                    double *seconds) {
    MAP_EACH (piece, &s->valid, r) {
        if (piece_is_on(piece, to))
            continue;
        int64_t missing = shared_cells(piece, r) * s->geometry.cell_size;
        *bytes += missing;
        *seconds += link_seconds(to, instance_device(piece_source(piece, to)), missing);
    }
}

bool store_is_valid_on(const store *s, const region *r, const device *d) {
    int64_t cells = 0;
    MAP_EACH (piece, &s->valid, r)
        cells += piece_is_on(piece, d) ? shared_cells(piece, r) : 0;
    return cells == region_volume(r);
}

bool instance_holds(const instance *i, const region *r) {
    MAP_EACH (piece, &i->store->valid, r)
        if (!piece_has(piece, &i->tag))
            return false;
    return true;
}

cleave_status store_hazards(store *s, const region *r, bool writes, fence_set *fences) {
    for (tree_node *node = tree_first(&s->instances, r); node; node = tree_next(node, r))
        CLEAVE_TRY(instance_hazards(instance_of_node(node), r, writes, fences));
    return CLEAVE_OK;
}
