/* Cuts regions along the homes of their cells. */
#include "ranks/homes.h"

typedef struct search {
    const cluster *cluster;
    const partition *partition;
    const region *cells;
    rank_range ranks;
    cleave_device_range devices;
    bool joins_ranks;
    home_visitor visit;
    void *context;
    int64_t low[CLEAVE_MAX_DIMS], high[CLEAVE_MAX_DIMS]; /* the parts to look at, by split */
    region found;
} search;

/* Whether the homes rise with the parts' numbers. */
static bool is_in_order(const partition *p) {
    return !p->homes && p->split_count == 1 && !p->split[0].block;
}

static int64_t first_part_from(const partition *p, int number) {
    int64_t low = 0, high = p->split[0].parts;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (partition_home(p, middle) < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void bound_by_table(search *s) {
    const partition *p = s->partition;
    for (int i = 0; i < p->split_count; i++) {
        s->low[i] = s->high[i];
        s->high[i] = 0;
    }
    for (int64_t part = 0, count = partition_count(p); part < count; part++) {
        if (!range_has(s->devices, p->homes[part]))
            continue;
        int64_t rest = part;
        for (int i = p->split_count - 1; i >= 0; rest /= p->split[i--].parts) {
            s->low[i] = min64(s->low[i], rest % p->split[i].parts);
            s->high[i] = max64(s->high[i], rest % p->split[i].parts + 1);
        }
    }
}

/* Scanning a table is quick, but not worth it for a region in a few parts. */
#define FEW_PARTS 32

static void bound_parts(search *s) {
    const partition *p = s->partition;
    for (int i = 0; i < p->split_count; i++)
        s->high[i] = p->split[i].parts;
    if (s->ranks.count == s->cluster->position.count)
        return;
    if (is_in_order(p)) {
        s->low[0] = first_part_from(p, s->devices.first);
        s->high[0] = first_part_from(p, s->devices.first + s->devices.count);
    } else if (p->homes && partition_count_under(p, s->cells) > FEW_PARTS) {
        bound_by_table(s);
    }
}

/* The rank to tell the visitor, or -1 for a part that is not wanted. */
static int rank_of_part(const search *s, int64_t part) {
    int home = partition_home(s->partition, part);
    return !range_has(s->devices, home) ? -1
           : s->joins_ranks             ? s->ranks.first
                                        : rank_of_device(s->cluster, home);
}

/* Narrows the region found to parts [from, to) of a split, whose positions start at `origin`. */
static bool take_parts(search *s, const axis_split *split, int64_t origin, int64_t from,
                       int64_t to) {
    const span all = s->cells->axis[split->axis];
    int64_t begin = ceil_div(max64(origin + axis_split_cut(split, from) - all.start, 0), all.step);
    int64_t end = min64(
        ceil_div(max64(origin + axis_split_cut(split, to) - all.start, 0), all.step), all.count);
    s->found.axis[split->axis] = span_make(all.start + begin * all.step, all.step, end - begin);
    return begin < end;
}

/* Along the last split, neighbouring parts of one rank are joined. */
static cleave_status visit_runs(search *s, const axis_split *split, int64_t origin, int64_t before,
                                int64_t from, int64_t to) {
    while (from < to) {
        int rank = rank_of_part(s, before + from);
        int64_t end = rank >= 0 && s->joins_ranks && is_in_order(s->partition) ? to : from + 1;
        while (end < to && rank_of_part(s, before + end) == rank)
            end++;
        if (rank >= 0 && take_parts(s, split, origin, from, end))
            CLEAVE_TRY(s->visit(&s->found, rank, s->context));
        from = end;
    }
    return CLEAVE_OK;
}

/* The padding continues an axis periodically, so its parts are gone through once for each turn. */
static cleave_status search_from(search *s, int level, int64_t outer) {
    const partition *p = s->partition;
    const axis_split *split = &p->split[level];
    const span all = s->cells->axis[split->axis];
    const int64_t length = split->length, before = outer * split->parts;
    int64_t origin = all.start < p->padding
                         ? p->padding - round_up(p->padding - all.start, length)
                         : p->padding + (all.start - p->padding) / length * length;
    for (; origin <= span_last(all); origin += length) {
        int64_t from = max64(axis_split_find(split, max64(all.start - origin, 0)), s->low[level]);
        int64_t to = min64(axis_split_find(split, min64(span_last(all) - origin, length - 1)) + 1,
                           s->high[level]);
        if (level == p->split_count - 1)
            CLEAVE_TRY(visit_runs(s, split, origin, before, from, to));
        for (int64_t i = from; level < p->split_count - 1 && i < to; i++)
            if (take_parts(s, split, origin, i, i + 1))
                CLEAVE_TRY(search_from(s, level + 1, before + i));
    }
    return CLEAVE_OK;
}

static cleave_status run_search(search *s) {
    const partition *p = s->partition;
    bool has_homes = p->split_count > 0;
    for (int i = 0; i < p->split_count; i++)
        has_homes &= p->split[i].length > 0;
    if (s->ranks.count == 0)
        return CLEAVE_OK;
    if (!has_homes)
        return s->ranks.first == 0 ? s->visit(s->cells, 0, s->context) : CLEAVE_OK;
    s->devices = devices_of_ranks(s->cluster, s->ranks);
    bound_parts(s);
    region_copy(&s->found, s->cells);
    return search_from(s, 0, 0);
}

cleave_status homes_visit(const cluster *c, const array_object *array, const region *cells,
                          rank_range ranks, home_visitor visit, void *context) {
    return run_search(
        &(search){c, &array->store.partition, cells, ranks, .visit = visit, .context = context});
}

cleave_status homes_visit_together(const cluster *c, const array_object *array, const region *cells,
                                   rank_range ranks, home_visitor visit, void *context) {
    return run_search(&(search){c, &array->store.partition, cells, ranks, .joins_ranks = true,
                                .visit = visit, .context = context});
}

static cleave_status add_volume(const region *cells, int rank, void *total) {
    (void)rank;
    *(int64_t *)total += region_volume(cells);
    return CLEAVE_OK;
}

int64_t homes_count(const cluster *c, const array_object *array, const region *cells, int rank) {
    int64_t total = 0;
    (void)homes_visit_together(c, array, cells, on_rank(rank), add_volume, &total);
    return total;
}
