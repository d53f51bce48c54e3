/* Which cells of a store were to be written by a task that failed. */
#include "coherence/store.h"

typedef struct poison {
    map_tag tag;
    list link;
    failure *cause;
} poison;

static void forget_unused_poisons(store *s) {
    LIST_EACH (poison, p, &s->poisons, link) {
        if (p->tag.pieces > 0)
            continue;
        list_remove(&p->link);
        failure_release(p->cause);
        free(p);
    }
}

static poison *poison_for(store *s, failure *cause) {
    LIST_EACH (poison, p, &s->poisons, link)
        if (p->cause == cause)
            return p;
    poison *p = calloc(1, sizeof *p);
    if (p) {
        p->cause = failure_retain(cause);
        list_prepend(&s->poisons, &p->link);
    }
    return p;
}

void store_poison(store *s, const region *r, failure *cause) {
    s->writes++;
    poison *p = poison_for(s, cause);
    if (!p || map_assign(&s->poisoned, r, &p->tag) != CLEAVE_OK)
        failure_keep_earliest(&s->wholly_poisoned, cause);
    forget_unused_poisons(s);
}

cleave_status store_cure(store *s, const region *r) {
    if (s->wholly_poisoned &&
        region_volume(r) * s->geometry.cell_size == geometry_bytes(&s->geometry)) {
        failure_release(s->wholly_poisoned);
        s->wholly_poisoned = NULL;
    }
    if (list_is_empty(&s->poisons))
        return CLEAVE_OK;
    CLEAVE_TRY(map_assign(&s->poisoned, r, NULL));
    forget_unused_poisons(s);
    return CLEAVE_OK;
}

failure *store_poison_in(const store *s, const region *r) {
    failure *earliest = failure_retain(s->wholly_poisoned);
    MAP_EACH (piece, &s->poisoned, r)
        failure_keep_earliest(&earliest, CONTAINER_OF(piece->tags[0], poison, tag)->cause);
    return earliest;
}

int store_list_poison(const store *s, const region *r, span *spans, int most) {
    size_t size = (size_t)r->axes * sizeof *spans;
    int count = 0;
    region last, part;
    if (s->wholly_poisoned) {
        memcpy(spans, r->axis, size);
        return 1;
    }
    MAP_EACH (piece, &s->poisoned, r) {
        region_intersect(piece->node.region, r, &part);
        if (count == most)
            region_hull(&last, &part, &part);
        else
            count++;
        region_copy(&last, &part);
        memcpy(spans + (count - 1) * r->axes, part.axis, size);
    }
    return count;
}
