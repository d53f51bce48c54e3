/* The map from cells to sets of tags. */
#include "core/region_map.h"

#include "core/error.h"

#include <stdlib.h>
#include <string.h>

static map_piece *piece_of(tree_node *node) {
    return node ? CONTAINER_OF(node, map_piece, node) : NULL;
}

map_piece *map_first(const region_map *map, const region *query) {
    return piece_of(tree_first(&map->pieces, query));
}

map_piece *map_next(map_piece *piece, const region *query) {
    return piece_of(tree_next(&piece->node, query));
}

bool piece_has(const map_piece *piece, const map_tag *tag) {
    for (int i = 0; i < piece->tag_count; i++)
        if (piece->tags[i] == tag)
            return true;
    return false;
}

/* Appends to `fresh` a piece with the tags of `like`, if any, and `extra`, if any. */
static cleave_status piece_new(list *fresh, const region *r, const map_piece *like,
                               map_tag *extra) {
    int inherited = like ? like->tag_count : 0, count = inherited + (extra != NULL);
    map_piece *piece =
        malloc(sizeof *piece + (size_t)count * sizeof(map_tag *) + region_size(r->axes));
    if (!piece)
        return out_of_memory();
    region *stored = (region *)(void *)(piece->tags + count);
    region_copy(stored, r);
    piece->node.region = stored;
    piece->tag_count = count;
    for (int i = 0; i < inherited; i++)
        piece->tags[i] = like->tags[i];
    if (extra) {
        int at = inherited;
        for (; at > 0 && (uintptr_t)piece->tags[at - 1] > (uintptr_t)extra; at--)
            piece->tags[at] = piece->tags[at - 1];
        piece->tags[at] = extra;
    }
    list_append(fresh, &piece->link);
    return CLEAVE_OK;
}

static void piece_delete(region_map *map, map_piece *piece) {
    tree_remove(&map->pieces, &piece->node);
    for (int i = 0; i < piece->tag_count; i++)
        piece->tags[i]->pieces--;
    free(piece);
}

static bool same_tags(const map_piece *a, const map_piece *b) {
    return a->tag_count == b->tag_count &&
           memcmp(a->tags, b->tags, (size_t)a->tag_count * sizeof(map_tag *)) == 0;
}

/* Grows `piece`, which is not in the tree, over one neighbour. The search is kept short, since
 * a missed merge costs only memory. */
static bool absorb_neighbour(region_map *map, map_piece *piece) {
    region *own = (region *)piece->node.region, around, joined;
    region_bounds(own, &around);
    for (int a = 0; a < around.axes; a++) {
        around.axis[a].start -= own->axis[a].step;
        around.axis[a].count += 2 * own->axis[a].step;
    }
    int looks = 32;
    MAP_EACH (other, map, &around) {
        if (same_tags(piece, other) && region_join(own, other->node.region, &joined)) {
            region_copy(own, &joined);
            piece_delete(map, other);
            return true;
        }
        if (--looks == 0)
            break;
    }
    return false;
}

static void insert_merged(region_map *map, list *pieces) {
    LIST_EACH (map_piece, piece, pieces, link) {
        while (absorb_neighbour(map, piece)) {
        }
        tree_insert(&map->pieces, &piece->node, piece->node.region);
    }
}

/* An update is built in full before the map changes. */
typedef struct update {
    list stale, fresh;
    const map_piece *splitting;
} update;

static cleave_status keep_remainder(const region *remainder, void *context) {
    update *u = context;
    return piece_new(&u->fresh, remainder, u->splitting, NULL);
}

/* Replaces `piece` by what lies outside `r`, and gives what lies inside. */
static cleave_status split_off(update *u, map_piece *piece, const region *r, region *inside) {
    region_intersect(piece->node.region, r, inside);
    list_append(&u->stale, &piece->link);
    u->splitting = piece;
    return region_subtract(piece->node.region, inside, keep_remainder, u);
}

static cleave_status finish_update(region_map *map, update *u, cleave_status status) {
    if (status != CLEAVE_OK) {
        LIST_EACH (map_piece, piece, &u->fresh, link)
            free(piece);
        return status;
    }
    LIST_EACH (map_piece, piece, &u->fresh, link)
        for (int i = 0; i < piece->tag_count; i++)
            piece->tags[i]->pieces++;
    LIST_EACH (map_piece, piece, &u->stale, link)
        piece_delete(map, piece);
    insert_merged(map, &u->fresh);
    return CLEAVE_OK;
}

static void begin_update(update *u) {
    list_init(&u->stale);
    list_init(&u->fresh);
}

cleave_status map_assign(region_map *map, const region *r, map_tag *tag) {
    map_piece *piece = map_first(map, r);
    if (piece && piece->tag_count == 1 && piece->tags[0] == tag &&
        region_contains(piece->node.region, r))
        return CLEAVE_OK;
    update u;
    begin_update(&u);
    cleave_status status = tag ? piece_new(&u.fresh, r, NULL, tag) : CLEAVE_OK;
    for (region inside; piece && status == CLEAVE_OK; piece = map_next(piece, r))
        status = split_off(&u, piece, r, &inside);
    return finish_update(map, &u, status);
}

cleave_status map_add(region_map *map, const region *r, map_tag *tag) {
    update u;
    begin_update(&u);
    cleave_status status = CLEAVE_OK;
    MAP_EACH (piece, map, r) {
        region inside;
        if (piece_has(piece, tag))
            continue;
        status = split_off(&u, piece, r, &inside);
        if (status == CLEAVE_OK)
            status = piece_new(&u.fresh, &inside, piece, tag);
        if (status != CLEAVE_OK)
            break;
    }
    return finish_update(map, &u, status);
}

void map_remove(region_map *map, const region *bounds, map_tag *tag) {
    list changed;
    list_init(&changed);
    for (map_piece *piece = map_first(map, bounds), *next; piece && tag->pieces > 0; piece = next) {
        next = map_next(piece, bounds);
        if (!piece_has(piece, tag))
            continue;
        if (piece->tag_count == 1) {
            piece_delete(map, piece);
            continue;
        }
        int kept = 0;
        for (int i = 0; i < piece->tag_count; i++)
            if (piece->tags[i] != tag)
                piece->tags[kept++] = piece->tags[i];
        piece->tag_count = kept;
        tag->pieces--;
        tree_remove(&map->pieces, &piece->node);
        list_append(&changed, &piece->link);
    }
    insert_merged(map, &changed);
}

int64_t map_update_cost(const region_map *map, const region *r, int64_t limit) {
    int64_t cost = 0;
    for (map_piece *piece = map_first(map, r); piece && cost < limit; piece = map_next(piece, r)) {
        region inside;
        region_intersect(piece->node.region, r, &inside);
        cost += region_subtract_cost(piece->node.region, &inside);
    }
    return cost;
}

void map_clear(region_map *map) {
    while (map->pieces.root)
        piece_delete(map, piece_of(map->pieces.root));
}
