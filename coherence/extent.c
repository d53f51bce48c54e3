/* Chooses the extent of a new instance. */
#include "coherence/extent.h"

/* An instance this small is always worth taking in. */
#define SMALL_INSTANCE MIB

static int64_t overlap_volume(const region *a, const region *b) {
    region common;
    return region_intersect(a, b, &common) ? region_volume(&common) : 0;
}

/* Grows `chosen` over `other` unless that wastes space or exceeds the limit. */
static bool take_in(region *chosen, const region *other, int64_t most_cells) {
    region hull;
    region_hull(chosen, other, &hull);
    int64_t cells = region_volume(&hull);
    if (cells > most_cells || cells / 2 > region_volume(chosen) + region_volume(other))
        return false;
    region_copy(chosen, &hull);
    return true;
}

/* A region that keeps growing one way gets twice the slack each time, so that the copying adds up
 * to a constant per step. The first two growths get none: a halo fits exactly. */
static void add_slack(const geometry *g, const region *outgrown, int growths, int64_t most_cells,
                      region *chosen) {
    if (growths <= 2)
        return;
    region roomy;
    region_copy(&roomy, chosen);
    for (int a = 0; a < roomy.axes; a++) {
        span s = roomy.axis[a];
        int64_t slack = min64((int64_t)1 << min64(growths, 60), s.count);
        int64_t before = min64(slack, s.start / s.step);
        int64_t after = min64(slack, (g->extent[a] - 1 - span_last(s)) / s.step);
        before *= s.start < outgrown->axis[a].start;
        after *= span_last(s) > span_last(outgrown->axis[a]);
        roomy.axis[a] = span_make(s.start - before * s.step, s.step, s.count + before + after);
    }
    if (region_volume(&roomy) <= most_cells)
        region_copy(chosen, &roomy);
}

static bool home_part_of(const store *s, const heap *h, const region *wanted, region *part) {
    int64_t number = partition_find_centre(&s->partition, wanted);
    return partition_home(&s->partition, number) == h->device->index &&
           partition_region(&s->partition, &s->geometry, number, part) &&
           overlap_volume(part, wanted) * 2 >= region_volume(wanted);
}

int extent_choose(const store *s, const heap *h, const region *wanted, int64_t most_bytes,
                  region *chosen) {
    int64_t most_cells = most_bytes / s->geometry.cell_size;
    const instance *most_grown = NULL;
    bool leaves_one_alone = false;
    region_copy(chosen, wanted);
    for (tree_node *n = tree_first(&s->instances, wanted); n; n = tree_next(n, wanted)) {
        const instance *i = instance_of_node(n);
        if (i->heap != h)
            continue;
        bool worthwhile = i->bytes <= SMALL_INSTANCE || i->growths > 2 ||
                          overlap_volume(n->region, wanted) * 2 >= region_volume(n->region);
        if (i->lender || !worthwhile || !take_in(chosen, n->region, most_cells))
            leaves_one_alone = true;
        else if (!most_grown || i->growths > most_grown->growths)
            most_grown = i;
    }
    region part;
    if (!leaves_one_alone && home_part_of(s, h, wanted, &part))
        take_in(chosen, &part, most_cells);
    if (!most_grown)
        return 0;
    add_slack(&s->geometry, most_grown->layout.region, most_grown->growths + 1, most_cells, chosen);
    return most_grown->growths + 1;
}

cleave_status extent_create_on_host(store *s, heap *host, const region *wanted,
                                    memory_block **orders, instance **result) {
    region whole;
    geometry_whole(&s->geometry, &whole);
    bool too_large = geometry_bytes(&s->geometry) > host->device->memory;
    return instance_create(s, host, too_large ? wanted : &whole, orders, result);
}
