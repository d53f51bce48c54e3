/* Arithmetic on regions. */
#include "core/region.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

__extension__ typedef __int128 wide;

void region_copy(region *to, const region *from) {
    memcpy(to, from, region_size(from->axes));
}

int64_t region_volume(const region *r) {
    int64_t volume = 1;
    for (int a = 0; a < r->axes; a++)
        volume *= r->axis[a].count;
    return volume;
}

static bool span_equal(span a, span b) {
    return a.start == b.start && a.step == b.step && a.count == b.count;
}

bool region_equal(const region *a, const region *b) {
    return memcmp(a, b, region_size(a->axes)) == 0;
}

/* The x in [0, modulus) with value * x = 1, for coprime arguments. */
static int64_t modular_inverse(int64_t value, int64_t modulus) {
    int64_t remainder = modulus, next_remainder = value % modulus, factor = 0, next_factor = 1;
    while (next_remainder != 0) {
        int64_t quotient = remainder / next_remainder;
        int64_t r = remainder - quotient * next_remainder, f = factor - quotient * next_factor;
        remainder = next_remainder;
        factor = next_factor;
        next_remainder = r;
        next_factor = f;
    }
    return factor < 0 ? factor + modulus : factor;
}

static bool span_intersect(span a, span b, span *common) {
    int64_t low = max64(a.start, b.start), high = min64(span_last(a), span_last(b));
    if (low > high)
        return false;
    if (a.step == 1 && b.step == 1) {
        *common = (span){low, 1, high - low + 1};
        return true;
    }
    int64_t divisor = gcd64(a.step, b.step), distance = b.start - a.start;
    if (distance % divisor != 0)
        return false;
    /* a.start + a.step * k lies on b's lattice for one k in every `period`. */
    int64_t period = b.step / divisor;
    wide k = (wide)(distance / divisor % period + period) *
             modular_inverse(a.step / divisor, period) % period;
    wide step = (wide)a.step * period, first = a.start + a.step * k;
    if (first < low)
        first += (low - first + step - 1) / step * step;
    if (first > high)
        return false;
    int64_t count = (int64_t)((high - first) / step) + 1;
    *common = span_make((int64_t)first, count > 1 ? (int64_t)step : 1, count);
    return true;
}

static bool span_overlaps(span a, span b) {
    span common;
    if (a.step == 1 && b.step == 1)
        return a.start < b.start + b.count && b.start < a.start + a.count;
    return span_intersect(a, b, &common);
}

bool region_overlaps(const region *a, const region *b) {
    for (int i = 0; i < a->axes; i++)
        if (!span_overlaps(a->axis[i], b->axis[i]))
            return false;
    return true;
}

bool region_intersect(const region *a, const region *b, region *common) {
    common->axes = a->axes;
    for (int i = 0; i < a->axes; i++)
        if (!span_intersect(a->axis[i], b->axis[i], &common->axis[i]))
            return false;
    return true;
}

static bool span_contains(span outer, span inner) {
    if (inner.start < outer.start || span_last(inner) > span_last(outer))
        return false;
    return outer.step == 1 || ((inner.start - outer.start) % outer.step == 0 &&
                               (inner.count == 1 || inner.step % outer.step == 0));
}

bool region_contains(const region *outer, const region *inner) {
    for (int i = 0; i < outer->axes; i++)
        if (!span_contains(outer->axis[i], inner->axis[i]))
            return false;
    return true;
}

static span span_hull(span a, span b) {
    int64_t start = min64(a.start, b.start), last = max64(span_last(a), span_last(b));
    int64_t step =
        gcd64(gcd64(a.count > 1 ? a.step : 0, b.count > 1 ? b.step : 0), abs64(a.start - b.start));
    return step == 0 ? a : span_make(start, step, (last - start) / step + 1);
}

void region_hull(const region *a, const region *b, region *hull) {
    hull->axes = a->axes;
    for (int i = 0; i < a->axes; i++)
        hull->axis[i] = span_hull(a->axis[i], b->axis[i]);
}

void region_bounds(const region *r, region *bounds) {
    bounds->axes = r->axes;
    for (int i = 0; i < r->axes; i++)
        bounds->axis[i] = (span){r->axis[i].start, 1, span_last(r->axis[i]) - r->axis[i].start + 1};
}

bool region_join(const region *a, const region *b, region *joined) {
    int differing = 0;
    for (int i = 0; i < a->axes; i++)
        differing += !span_equal(a->axis[i], b->axis[i]);
    if (differing != 1)
        return false;
    region_hull(a, b, joined);
    return region_volume(joined) == region_volume(a) + region_volume(b);
}

/* One axis of a subtraction. Positions count along `whole`, of which `part` takes every
 * `period`th from `first`. */
typedef struct axis_cut {
    region *piece;
    int axis;
    span whole;
    region_visitor visit;
    void *context;
} axis_cut;

static cleave_status visit_positions(const axis_cut *cut, int64_t begin, int64_t end,
                                     int64_t period) {
    if (begin >= end)
        return CLEAVE_OK;
    cut->piece->axis[cut->axis] =
        span_make(cut->whole.start + begin * cut->whole.step, period * cut->whole.step,
                  ceil_div(end - begin, period));
    return cut->visit(cut->piece, cut->context);
}

static int64_t period_within(span whole, span part) {
    return part.count > 1 ? part.step / whole.step : 1;
}

/* What lies between the part's cells is either a few other residues or a few gaps. */
static cleave_status subtract_axis(const axis_cut *cut, span part) {
    int64_t period = period_within(cut->whole, part);
    int64_t first = (part.start - cut->whole.start) / cut->whole.step;
    int64_t begin = first, end = first + (part.count - 1) * period + 1;
    if (period <= part.count) {
        /* The residues take in short margins too, so that [::2] leaves just [1::2]. */
        begin = first < period ? 0 : first;
        end = cut->whole.count - end < period ? cut->whole.count : end;
        for (int64_t at = begin; at < begin + period; at++)
            if (at != first)
                CLEAVE_TRY(visit_positions(cut, at, end, period));
    } else {
        for (int64_t at = first; at + 1 < end; at += period)
            CLEAVE_TRY(visit_positions(cut, at + 1, at + period, 1));
    }
    CLEAVE_TRY(visit_positions(cut, 0, begin, 1));
    return visit_positions(cut, end, cut->whole.count, 1);
}

cleave_status region_subtract(const region *whole, const region *part, region_visitor visit,
                              void *context) {
    region piece;
    region_copy(&piece, whole);
    for (int a = 0; a < whole->axes; a++) {
        if (span_equal(whole->axis[a], part->axis[a]))
            continue;
        CLEAVE_TRY(
            subtract_axis(&(axis_cut){&piece, a, whole->axis[a], visit, context}, part->axis[a]));
        piece.axis[a] = part->axis[a];
    }
    return CLEAVE_OK;
}

int64_t region_subtract_cost(const region *whole, const region *part) {
    int64_t cost = 0;
    for (int a = 0; a < whole->axes; a++)
        cost += min64(period_within(whole->axis[a], part->axis[a]), part->axis[a].count) - 1;
    return cost + 1;
}

region_text region_format(const region *r) {
    region_text result = {"["};
    size_t used = 1, room = sizeof result.text;
    for (int a = 0; a < r->axes && used + 72 < room; a++) {
        span s = r->axis[a];
        used += (size_t)snprintf(result.text + used, room - used, "%s%" PRId64 ":%" PRId64,
                                 a > 0 ? ", " : "", s.start, span_last(s) + 1);
        if (s.step > 1)
            used += (size_t)snprintf(result.text + used, room - used, ":%" PRId64, s.step);
    }
    snprintf(result.text + used, room - used, "]");
    return result;
}
