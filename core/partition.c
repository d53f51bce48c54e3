/* Finds the parts under a view. */
#include "core/partition.h"

#include "core/error.h"
#include "core/shape.h"
#include "core/view.h"

#include <stdlib.h>
#include <string.h>

cleave_status partition_add_tables(partition *p) {
    p->homes = calloc((size_t)partition_count(p), sizeof *p->homes);
    bool has_all = p->homes;
    for (axis_split *split = p->split; split < p->split + p->split_count; split++) {
        split->cuts = calloc((size_t)split->parts + 1, sizeof *split->cuts);
        has_all &= split->cuts != NULL;
    }
    if (has_all)
        return CLEAVE_OK;
    partition_free(p);
    return out_of_memory();
}

void partition_free(partition *p) {
    for (int s = 0; s < p->split_count; s++)
        free(p->split[s].cuts);
    free(p->homes);
    *p = (partition){0};
}

static bool have_same_items(const void *a, const void *b, int64_t count, size_t size) {
    return a && b ? memcmp(a, b, (size_t)count * size) == 0 : a == b;
}

static bool split_equal(const axis_split *a, const axis_split *b) {
    return a->axis == b->axis && a->length == b->length && a->parts == b->parts &&
           a->block == b->block && memcmp(&a->sliced, &b->sliced, sizeof a->sliced) == 0 &&
           have_same_items(a->cuts, b->cuts, a->parts + 1, sizeof *a->cuts);
}

bool partition_equal(const partition *a, const partition *b) {
    if (a->split_count != b->split_count || a->padding != b->padding)
        return false;
    for (int s = 0; s < a->split_count; s++)
        if (!split_equal(&a->split[s], &b->split[s]))
            return false;
    if (a->homes || b->homes)
        return have_same_items(a->homes, b->homes, partition_count(a), sizeof *a->homes);
    return a->grid_columns == b->grid_columns && device_set_equal(a->devices, b->devices);
}

/* The inverse of even_cut, for a position within the length. */
static int64_t even_piece(int64_t length, int64_t pieces, int64_t position) {
    int64_t shorter = length / pieces, longer_ones = length % pieces;
    return position < longer_ones * (shorter + 1) ? position / (shorter + 1)
                                                  : (position - longer_ones) / shorter;
}

static int64_t unsliced_cut(const axis_split *split, int64_t length, int64_t i) {
    if (split->cuts)
        return split->cuts[i];
    if (split->block)
        return min64(i * split->block, length);
    return even_cut(length, split->parts, i);
}

int64_t axis_split_cut(const axis_split *split, int64_t i) {
    if (!split->sliced.step)
        return unsliced_cut(split, split->length, i);
    int64_t cut = max64(unsliced_cut(split, split->sliced.length, i) - split->sliced.start, 0);
    return min64(ceil_div(cut, split->sliced.step), split->length);
}

int64_t axis_split_find(const axis_split *split, int64_t position) {
    int64_t low = 0, high = split->parts - 1, length = split->length;
    if (split->sliced.step) {
        position = split->sliced.start + position * split->sliced.step;
        length = split->sliced.length;
    }
    if (split->block)
        return min64(position / split->block, high);
    if (!split->cuts)
        return high > 0 && position < length ? even_piece(length, split->parts, position) : high;
    while (low < high) {
        int64_t middle = low + (high - low + 1) / 2;
        if (split->cuts[middle] <= position)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

/* These two count the padding, which belongs to the outermost parts that have cells. */
static int64_t padded_cut(const partition *p, const axis_split *split, int64_t i) {
    int64_t cut = axis_split_cut(split, i);
    if (i == split->parts || (cut == split->length && cut > 0))
        return cut + 2 * p->padding;
    return cut > 0 ? cut + p->padding : 0;
}

static int64_t padded_find(const partition *p, const axis_split *split, int64_t position) {
    return axis_split_find(split, max64(min64(position - p->padding, split->length - 1), 0));
}

int64_t partition_find(const partition *p, const int64_t *cell) {
    int64_t part = 0;
    for (const axis_split *split = p->split; split < p->split + p->split_count; split++)
        part = part * split->parts + padded_find(p, split, cell[split->axis]);
    return part;
}

int64_t partition_count(const partition *p) {
    int64_t count = 1;
    for (const axis_split *split = p->split; split < p->split + p->split_count; split++)
        count *= split->parts;
    return count;
}

int64_t partition_count_under(const partition *p, const region *r) {
    int64_t count = 1;
    for (const axis_split *split = p->split; split < p->split + p->split_count; split++) {
        span s = r->axis[split->axis];
        count *= min64(padded_find(p, split, span_last(s)) - padded_find(p, split, s.start) + 1,
                       s.count);
    }
    return count;
}

int64_t partition_find_centre(const partition *p, const region *r) {
    int64_t cell[REGION_MAX_AXES];
    for (int a = 0; a < r->axes; a++)
        cell[a] = r->axis[a].start + (r->axis[a].count - 1) / 2 * r->axis[a].step;
    return partition_find(p, cell);
}

int partition_home(const partition *p, int64_t part) {
    if (p->split_count == 0)
        return NO_HOME;
    if (p->homes)
        return p->homes[part];
    if (p->split_count == 2) {
        int columns = p->grid_columns, rows = p->devices.count / columns;
        int64_t row = part / p->split[1].parts, column = part % p->split[1].parts;
        return device_set_nth(p->devices, row % rows * columns + column % columns);
    }
    if (p->split[0].block)
        return device_set_nth(p->devices, part % p->devices.count);
    return device_set_nth(p->devices, even_piece(p->split[0].parts, p->devices.count, part));
}

bool partition_region(const partition *p, const geometry *g, int64_t part, region *box) {
    geometry_whole(g, box);
    for (int s = p->split_count - 1; s >= 0; s--) {
        const axis_split *split = &p->split[s];
        int64_t i = part % split->parts, start = padded_cut(p, split, i);
        box->axis[split->axis] = (span){start, 1, padded_cut(p, split, i + 1) - start};
        part /= split->parts;
    }
    return region_volume(box) > 0;
}

int64_t partition_find_offset(const partition *p, const geometry *g, int64_t offset) {
    int64_t cell[REGION_MAX_AXES];
    geometry_locate(g, offset, cell);
    return partition_find(p, cell);
}

int partition_axis_of_stride(const geometry *g, const int64_t *cell, int64_t stride,
                             int64_t count) {
    int a = 0;
    while (a < g->axes && g->pitch[a] > stride)
        a++;
    if (a == g->axes || g->pitch[a] == 0 || stride % g->pitch[a] != 0)
        return -1;
    return stride / g->pitch[a] * (count - 1) < g->extent[a] - cell[a] ? a : -1;
}

/* How many of `count` cells, a stride apart, lie in the part of the first. It is 0 unless they go
 * forward along one axis of the array. */
static int64_t run_along_axis(const partition *p, const geometry *g, const int64_t *cell,
                              int64_t stride, int64_t count) {
    int a = partition_axis_of_stride(g, cell, stride, count);
    if (a < 0)
        return 0;
    int64_t step = stride / g->pitch[a];
    for (const axis_split *split = p->split; split < p->split + p->split_count; split++) {
        if (split->axis != a)
            continue;
        int64_t cut = padded_cut(p, split, padded_find(p, split, cell[a]) + 1);
        return min64(ceil_div(cut - cell[a], step), count);
    }
    return count;
}

/* Where arithmetic will not do, the search gallops, so that it finds the nearest boundary even
 * where a reshaped axis comes back to the same part. */
int64_t partition_end_of_run(const partition *p, const geometry *g, const cleave_view *view,
                             int axis, int64_t begin) {
    int64_t stride = view->strides[axis], inside = begin, outside = view->shape[axis];
    int64_t cell[REGION_MAX_AXES];
    geometry_locate(g, view->offset + begin * stride, cell);
    int64_t run = run_along_axis(p, g, cell, stride, outside - begin);
    if (run > 0)
        return begin + run;
    int64_t part = partition_find(p, cell);
    for (int64_t leap = 1; outside - inside > 1; leap = min64(leap * 2, outside)) {
        int64_t probe = inside + min64(leap, (outside - inside) / 2);
        if (partition_find_offset(p, g, view->offset + probe * stride) == part)
            inside = probe;
        else
            outside = probe;
    }
    return outside;
}

bool partition_next_box(const partition *p, const geometry *g, const cleave_view *view,
                        cleave_part *part) {
    if (shape_count(view->ndim, view->shape) == 0)
        return false;
    int moved = -1;
    if (part->number > 0) {
        for (moved = view->ndim - 1; moved >= 0 && part->end[moved] == view->shape[moved];)
            moved--;
        if (moved < 0)
            return false;
    }
    part->number++;
    part->view = *view;
    for (int d = 0; d < view->ndim; d++) {
        if (d >= moved) {
            part->begin[d] = d == moved ? part->end[d] : 0;
            part->end[d] = partition_end_of_run(p, g, view, d, part->begin[d]);
        }
        view_narrow(&part->view, d, part->begin[d], part->end[d]);
    }
    part->device = partition_home(p, partition_find_offset(p, g, part->view.offset));
    return true;
}
