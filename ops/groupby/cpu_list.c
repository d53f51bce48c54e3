/* The CPU kernels that make lists. Rows are dealt to their buckets, and then each bucket's entries
 * are combined in the cache, so no table of all groups is needed. */
#include "ops/groupby/cpu.h"
#include "ops/groupby/cpu_rows.h"

typedef struct lister {
    const cleave_call *call;
    group_params params;
    entry *list;
    list_index *index;
    int64_t length; /* of the list so far */
    /* For each group of a bucket. Between buckets the marks are 0. */
    tally *tallies;
    uint32_t *marks;
} lister;

static group_rows open_box(lister *l, int box) {
    const listing_params *p = l->call->params;
    const cleave_buffer *args = &l->call->args[LIST_BOXES + box * p->box_args];
    l->params.first_position = p->first_positions[box];
    return (group_rows){args[0], args[1], p->box_args > 2 ? args[2] : (cleave_buffer){0},
                        &l->index->bad_keys, 1};
}

/* Every good key gets room, though its row may not count. */
static void deal_rows(lister *l, int64_t *starts, int64_t *ends) {
    const listing_params *p = l->call->params;
    const int boxes = (l->call->arg_count - LIST_BOXES) / p->box_args,
              shift = l->params.bucket_shift;
    const bool counts = l->params.statistic == GROUP_COUNT;
    row_run run;
    for (int box = 0; box < boxes; box++) {
        group_rows rows = open_box(l, box);
        for (int64_t first = 0; first < rows.keys.count; first += RUN_ROWS) {
            read_keys(&rows, &l->params, first, &run);
            for (int64_t i = 0; i < run.count; i++)
                if ((uint64_t)run.keys[i] < (uint64_t)p->shared.groups)
                    ends[run.keys[i] >> shift]++;
        }
    }
    for (int64_t bucket = 0, start = 0; bucket < MOST_BUCKETS; bucket++) {
        starts[bucket] = start;
        start += ends[bucket];
        ends[bucket] = starts[bucket];
    }
    for (int box = 0; box < boxes; box++) {
        group_rows rows = open_box(l, box);
        for (int64_t first = 0; first < rows.keys.count; first += RUN_ROWS) {
            read_rows(&rows, &l->params, first, &run);
            for (int64_t i = 0, count = run.count; i < count; i++) {
                entry *to = &l->list[ends[run.keys[i] >> shift]++];
                __builtin_prefetch((char *)to + 64, 1);
                *to = counts ? entry_of(run.keys[i], ENTRY_COUNT, 1)
                             : entry_of(run.keys[i], ENTRY_OPERAND, run.operands[i]);
            }
        }
    }
}

static int64_t place_in_bucket(int shift, entry e) {
    return entry_group(e) & (((int64_t)1 << shift) - 1);
}

static void keep_bucket(lister *l, const entry *from, int64_t count) {
    if (from != l->list + l->length)
        memmove(l->list + l->length, from, (size_t)count * sizeof *from);
    l->length += count;
}

/* A mark is the number of the group's entry among those kept, from 1. */
static void combine_bucket(lister *l, const entry *from, int64_t count) {
    const group_statistic statistic = l->params.statistic;
    const int shift = l->params.bucket_shift;
    entry *to = l->list + l->length;
    uint32_t kept = 0;
    for (int64_t i = 0; i < count; i++) {
        entry e = from[i];
        uint32_t *mark = &l->marks[place_in_bucket(shift, e)];
        if (*mark == 0) {
            to[kept] = e;
            *mark = ++kept;
        } else {
            to[*mark - 1].value = combine_values(statistic, to[*mark - 1].value, e.value);
        }
    }
    for (uint32_t i = 0; i < kept; i++)
        l->marks[place_in_bucket(shift, to[i])] = 0;
    l->length += kept;
}

/* A mark is the group's number of rows. They are tallied if that is sure to take fewer entries. */
static void tally_bucket(lister *l, int64_t bucket, const entry *from, int64_t count) {
    const int shift = l->params.bucket_shift;
    entry *first = l->list + l->length, *to = first;
    int64_t lowest = INT64_MAX, highest = -1; /* of the places that have a tally */
    for (int64_t i = 0; i < count; i++) {
        int64_t place = place_in_bucket(shift, from[i]);
        if (++l->marks[place] == MOST_TALLY_ENTRIES + 1) {
            l->tallies[place] = (tally){0};
            lowest = min64(lowest, place);
            highest = max64(highest, place);
        }
    }
    for (int64_t i = 0; i < count; i++) {
        int64_t place = place_in_bucket(shift, from[i]);
        if (l->marks[place] > MOST_TALLY_ENTRIES) {
            tally_add_entry(&l->tallies[place], GROUP_SUM, from[i]);
        } else {
            l->marks[place] = 0;
            *to++ = from[i];
        }
    }
    for (int64_t place = lowest; place <= highest; place++) {
        if (l->marks[place] > 0)
            to += entries_of_tally(GROUP_SUM, (bucket << shift) + place, &l->tallies[place], to);
        l->marks[place] = 0;
    }
    l->length += to - first;
}

cleave_status group_list_rows_cpu(const cleave_call *call) {
    lister l = {call, ((const listing_params *)call->params)->shared, call->args[LIST_ENTRIES].data,
                call->args[LIST_INDEX].data, .tallies = call->args[LIST_SCRATCH].data};
    size_t bucket_length = (size_t)1 << l.params.bucket_shift;
    l.marks = memset(l.tallies + bucket_length, 0, bucket_length * sizeof *l.marks);
    l.index->bad_keys = (tally){0};
    int64_t starts[MOST_BUCKETS], ends[MOST_BUCKETS] = {0};
    deal_rows(&l, starts, ends);
    for (int64_t bucket = 0; bucket < MOST_BUCKETS; bucket++) {
        const entry *from = l.list + starts[bucket];
        int64_t count = ends[bucket] - starts[bucket];
        if (!((const listing_params *)call->params)->travels)
            keep_bucket(&l, from, count);
        else if (adds_floats(l.params.statistic))
            tally_bucket(&l, bucket, from, count);
        else
            combine_bucket(&l, from, count);
        l.index->ends[bucket] = (unsigned long long)l.length;
    }
    return CLEAVE_OK;
}

cleave_status group_list_table_cpu(const cleave_call *call) {
    const group_params *p = call->params;
    entry *list = call->args[LIST_ENTRIES].data;
    list_index *index = call->args[LIST_INDEX].data;
    const tally *table = call->args[LIST_TABLE].data;
    index->bad_keys = table[0];
    unsigned long long length = 0;
    for (int64_t bucket = 0, group = 0; bucket < MOST_BUCKETS; index->ends[bucket++] = length)
        for (; group < min64((bucket + 1) << p->bucket_shift, p->groups); group++)
            if (table[group + 1].count > 0)
                length += entries_of_tally(p->statistic, group, &table[group + 1], list + length);
    return CLEAVE_OK;
}
