/* Carries poison from one rank's store to another's. */
#include "ranks/damage.h"

void damage_throughout(failure *cause, damage *d) {
    *d = (damage){0};
    error_pack(failure_report(cause), &d->error);
    memset(d->pieces, 0xff, sizeof d->pieces);
}

void damage_survey(const task *sender, bool names_same_cells, damage *d) {
    if (sender->failure) {
        damage_throughout(sender->failure, d);
        return;
    }
    *d = (damage){0};
    failure *cause = NULL;
    region hull = {0};
    for (int i = 0; i < sender->arg_count; i++) {
        const region *r = sender->needs[i].slice->region;
        failure *poison = r ? store_poison_in(sender->needs[i].store, r) : NULL;
        if (poison)
            d->pieces[i / 64] |= UINT64_C(1) << i % 64;
        if (poison && names_same_cells)
            region_hull(hull.axes > 0 ? &hull : r, r, &hull);
        failure_keep_earliest(&cause, poison);
        failure_release(poison);
    }
    if (hull.axes > 0)
        d->region_count = store_list_poison(sender->needs[0].store, &hull, d->regions,
                                            DAMAGE_SPANS / (int)hull.axes);
    if (cause)
        error_pack(failure_report(cause), &d->error);
    failure_release(cause);
}

void damage_merge(damage *d, const damage *other, int axes) {
    if (!damage_exists(other))
        return;
    if (!damage_exists(d)) {
        *d = *other;
        return;
    }
    if (other->error.order < d->error.order)
        d->error = other->error;
    int64_t count = d->region_count + other->region_count;
    bool are_listed =
        d->region_count > 0 && other->region_count > 0 && count * axes <= DAMAGE_SPANS;
    if (are_listed)
        memcpy(d->regions + d->region_count * axes, other->regions,
               (size_t)(other->region_count * axes) * sizeof(span));
    d->region_count = are_listed ? count : 0;
}

void damage_add_cells(damage *d, const store *s, const region *cells) {
    failure *cause = store_poison_in(s, cells);
    if (!cause)
        return;
    damage found;
    damage_throughout(cause, &found);
    failure_release(cause);
    found.region_count =
        store_list_poison(s, cells, found.regions, DAMAGE_SPANS / (int)cells->axes);
    damage_merge(d, &found, (int)cells->axes);
}

void damage_apply(const damage *d, int index, store *s, const region *cells) {
    if (!damage_exists(d) || !cells || !(d->pieces[index / 64] >> index % 64 & 1))
        return;
    failure *cause = failure_unpack(&d->error);
    if (d->region_count == 0)
        store_poison(s, cells, cause);
    for (int64_t i = 0; i < d->region_count; i++) {
        region part = {.axes = cells->axes};
        memcpy(part.axis, d->regions + i * part.axes, (size_t)part.axes * sizeof(span));
        if (region_intersect(&part, cells, &part))
            store_poison(s, &part, cause);
    }
    failure_release(cause);
}

void damage_apply_to_arguments(const damage *d, const task *receiver) {
    for (int i = 0; i < receiver->arg_count; i++)
        damage_apply(d, i, receiver->needs[i].store, receiver->needs[i].slice->region);
}
