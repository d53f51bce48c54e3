/* The tags on the directory's pieces. A piece is held by every rank; or by some that are named, and
 * perhaps by each cell's home too. That last tag lets one piece stand for a whole array. */
#ifndef CLEAVE_RANKS_HOLDERS_H
#define CLEAVE_RANKS_HOLDERS_H

#include "core/region_map.h"
#include "ranks/cluster.h"

static inline map_tag *tag_of_everyone(const cluster *c) {
    return &c->holder_tags[c->position.count];
}

static inline map_tag *tag_of_homes(const cluster *c) {
    return &c->holder_tags[c->position.count + 1];
}

/* Tags are in order, so the named ranks come first. This gives -1 after the last of them. */
static inline int named_holder(const cluster *c, const map_piece *piece, int i) {
    return i < piece->tag_count && piece->tags[i] < tag_of_everyone(c)
               ? (int)(piece->tags[i] - c->holder_tags)
               : -1;
}

static inline bool is_held_at_homes(const cluster *c, const map_piece *piece) {
    return piece->tags[piece->tag_count - 1] == tag_of_homes(c);
}

static inline bool holds_all_of(const cluster *c, const map_piece *piece, int rank) {
    return piece_has(piece, tag_of_everyone(c)) || piece_has(piece, &c->holder_tags[rank]);
}

#endif
