/* Freezes and thaws regions of instances. */
#include "coherence/freeze.h"

void instance_freeze(instance *i, const region *r, frozen_region *frozen) {
    frozen->instance = i;
    region_copy(&frozen->region, r);
    list_append(&i->frozen, &frozen->link);
    i->pins++;
}

/* One that later writes have emptied goes even if it is the host's copy: they made another. */
void instance_thaw(frozen_region *frozen) {
    instance *i = frozen->instance;
    list_remove(&frozen->link);
    if (--i->pins > 0)
        return;
    if (!i->store)
        instance_discard(i);
    else if (i->tag.pieces == 0 && !i->lender)
        instance_drop(i);
}

bool instance_can_take(const instance *i, const region *r, bool writes) {
    region common;
    LIST_EACH (const frozen_region, frozen, &i->frozen, link)
        if (!i->lender && region_intersect(&frozen->region, r, &common) &&
            (writes || !instance_holds(i, &common)))
            return false;
    return true;
}

int64_t heap_frozen_bytes(const heap *h) {
    int64_t bytes = 0;
    LIST_EACH (const instance, i, &h->resident, link)
        bytes += instance_has_frozen(i) ? i->bytes : 0;
    return bytes;
}
