/* Regions: sets of cells given by (start, step, count) on each axis, never expanded into lists. */
#ifndef CLEAVE_CORE_REGION_H
#define CLEAVE_CORE_REGION_H

#include "core/base.h"

/* One more than an array has, for the bytes of a record. */
#define REGION_MAX_AXES (CLEAVE_MAX_DIMS + 1)

/* Canonical: step >= 1, count >= 1, and step is 1 when count is. */
typedef struct span {
    int64_t start, step, count;
} span;

/* Never empty. Stored regions are cut short after `axes` axes, so copy one with region_copy. */
typedef struct region {
    int64_t axes;
    span axis[REGION_MAX_AXES];
} region;

static inline span span_make(int64_t start, int64_t step, int64_t count) {
    return (span){start, count == 1 ? 1 : step, count};
}

static inline int64_t span_last(span s) {
    return s.start + s.step * (s.count - 1);
}

static inline size_t region_size(int64_t axes) {
    return offsetof(region, axis) + (size_t)axes * sizeof(span);
}

void region_copy(region *to, const region *from);
int64_t region_volume(const region *r);
bool region_equal(const region *a, const region *b);
bool region_overlaps(const region *a, const region *b);
bool region_contains(const region *outer, const region *inner);

/* Returns false if the intersection is empty. `common` may be one of the operands. */
bool region_intersect(const region *a, const region *b, region *common);

/* The smallest region that holds both. `hull` may be one of the operands. */
void region_hull(const region *a, const region *b, region *hull);

/* The smallest region with unit steps that holds `r`. */
void region_bounds(const region *r, region *bounds);

/* For disjoint regions: whether their union is itself a region, which is then in `joined`. */
bool region_join(const region *a, const region *b, region *joined);

typedef cleave_status (*region_visitor)(const region *piece, void *context);

/* Visits disjoint regions that make up `whole` without `part`, which it must contain. Stops at
 * the visitor's first failure. */
cleave_status region_subtract(const region *whole, const region *part, region_visitor visit,
                              void *context);

/* About how many pieces that subtraction gives. */
int64_t region_subtract_cost(const region *whole, const region *part);

/* "[0:8, 1:9:2]", for messages. */
typedef struct region_text {
    char text[160];
} region_text;
region_text region_format(const region *r);

#endif
