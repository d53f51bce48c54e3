/* Cuts an array into parts, and finds the parts under a view. */
#include "core/partition.h"

#include "core/error.h"
#include "core/options.h"
#include "core/shape.h"
#include "core/view.h"

#include <inttypes.h>
#include <stdlib.h>

static cleave_status choose_devices(partition *p, cleave_devices set, int device_count) {
    for (int d = 0; d < CLEAVE_MAX_DEVICES; d++) {
        if (set ? !(set & CLEAVE_ON(d)) : d >= device_count)
            continue;
        if (d >= device_count)
            return FAIL(CLEAVE_ERR_INVALID, "the layout names device %d of %d", d, device_count);
        p->devices[p->device_count++] = (uint8_t)d;
    }
    return CLEAVE_OK;
}

static axis_split *add_split(partition *p, const geometry *g, int array_axis) {
    axis_split *split = &p->split[p->split_count++];
    split->axis = g->ndim > 0 ? geometry_axis(g, array_axis) : 0;
    split->length = g->extent[split->axis];
    return split;
}

static void split_into_blocks(axis_split *split, int64_t block) {
    split->block = min64(block, max64(split->length, 1));
    split->parts = max64(ceil_div(split->length, block), 1);
}

static cleave_status split_into_shares(partition *p, axis_split *split, const cleave_layout *layout,
                                       int device_count) {
    int64_t total = 0;
    for (int64_t i = 0; i < layout->parts; i++) {
        const cleave_share *share = &layout->shares[i];
        if (share->device < 0 || share->device >= device_count)
            return FAIL(CLEAVE_ERR_INVALID, "share %" PRId64 " names device %d of %d", i,
                        share->device, device_count);
        if (share->length < 0 || __builtin_add_overflow(total, share->length, &total))
            return FAIL(CLEAVE_ERR_INVALID, "share %" PRId64 " has length %" PRId64, i,
                        share->length);
    }
    if (total != split->length || layout->parts == 0)
        return FAIL(CLEAVE_ERR_INVALID,
                    "%" PRId64 " shares add up to %" PRId64 ", but the axis has length %" PRId64,
                    layout->parts, total, split->length);
    split->parts = layout->parts;
    split->cuts = calloc((size_t)split->parts + 1, sizeof *split->cuts);
    p->homes = calloc((size_t)split->parts, sizeof *p->homes);
    if (!split->cuts || !p->homes) {
        partition_free(p);
        return out_of_memory();
    }
    for (int64_t i = 0; i < split->parts; i++) {
        split->cuts[i + 1] = split->cuts[i] + layout->shares[i].length;
        p->homes[i] = layout->shares[i].device;
    }
    return CLEAVE_OK;
}

static cleave_status split_into_tiles(partition *p, const geometry *g, int axis,
                                      const int64_t *tile) {
    if (tile[0] < 1 || tile[1] < 1 || axis + 1 >= g->ndim)
        return FAIL(CLEAVE_ERR_INVALID, "tiles of %s do not fit axes %d and %d of %d dimensions",
                    shape_format(2, tile).text, axis, axis + 1, g->ndim);
    split_into_blocks(add_split(p, g, axis), tile[0]);
    split_into_blocks(add_split(p, g, axis + 1), tile[1]);
    /* The squarest grid of devices keeps the fewest of them in each row and column of tiles. */
    for (int columns = 1; columns * columns <= p->device_count; columns++)
        if (p->device_count % columns == 0)
            p->grid_columns = columns;
    return CLEAVE_OK;
}

cleave_status partition_init(partition *p, const cleave_layout *layout, const geometry *g,
                             int device_count) {
    *p = (partition){0};
    CLEAVE_TRY(reserved_check(layout->reserved, COUNT_OF(layout->reserved), "cleave_layout"));
    bool tiled = layout->tile[0] != 0 || layout->tile[1] != 0;
    if (layout->parts < 0 || layout->block < 0)
        return FAIL(CLEAVE_ERR_INVALID, "the layout has a negative number of parts or block");
    if ((layout->shares || layout->parts) + (layout->block != 0) + tiled + layout->replicated > 1)
        return FAIL(CLEAVE_ERR_INVALID, "the layout mixes parts, blocks, tiles or replication");
    CLEAVE_TRY(choose_devices(p, layout->devices, device_count));
    int axis = layout->axis;
    CLEAVE_TRY(shape_resolve_axis((int)max64(g->ndim, 1), &axis));
    if (layout->replicated)
        return CLEAVE_OK;
    if (tiled)
        return split_into_tiles(p, g, axis, layout->tile);

    axis_split *split = add_split(p, g, axis);
    if (g->ndim == 0)
        split->parts = 1;
    else if (layout->shares)
        return split_into_shares(p, split, layout, device_count);
    else if (layout->block)
        split_into_blocks(split, layout->block);
    else /* Parts beyond one per position would be empty. */
        split->parts =
            min64(layout->parts ? layout->parts : p->device_count, max64(split->length, 1));
    return CLEAVE_OK;
}

void partition_free(partition *p) {
    free(p->split[0].cuts);
    free(p->homes);
    *p = (partition){0};
}

static int64_t split_cut(const axis_split *split, int64_t i) {
    if (split->cuts)
        return split->cuts[i];
    if (split->block)
        return min64(i * split->block, split->length);
    return even_cut(split->length, split->parts, i);
}

/* The last part that starts at or before `position`. */
static int64_t split_find(const axis_split *split, int64_t position) {
    int64_t low = 0, high = split->parts - 1;
    if (split->block)
        return min64(position / split->block, high);
    while (low < high) {
        int64_t middle = low + (high - low + 1) / 2;
        if (split_cut(split, middle) <= position)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

int64_t partition_find(const partition *p, const int64_t *cell) {
    int64_t part = 0;
    for (const axis_split *split = p->split; split < p->split + p->split_count; split++)
        part = part * split->parts + split_find(split, cell[split->axis]);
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
        count *= min64(split_find(split, span_last(s)) - split_find(split, s.start) + 1, s.count);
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
        int columns = p->grid_columns, rows = p->device_count / columns;
        int64_t row = part / p->split[1].parts, column = part % p->split[1].parts;
        return p->devices[row % rows * columns + column % columns];
    }
    if (p->split[0].block)
        return p->devices[part % p->device_count];
    axis_split among_devices = {.length = p->split[0].parts, .parts = p->device_count};
    return p->devices[split_find(&among_devices, part)];
}

bool partition_region(const partition *p, const geometry *g, int64_t part, region *box) {
    geometry_whole(g, box);
    for (int s = p->split_count - 1; s >= 0; s--) {
        const axis_split *split = &p->split[s];
        int64_t i = part % split->parts, start = split_cut(split, i);
        box->axis[split->axis] = (span){start, 1, split_cut(split, i + 1) - start};
        part /= split->parts;
    }
    return region_volume(box) > 0;
}

static int64_t part_at(const partition *p, const geometry *g, int64_t offset) {
    int64_t cell[REGION_MAX_AXES];
    geometry_locate(g, offset, cell);
    return partition_find(p, cell);
}

/* Where the view, followed along one axis from `begin`, enters another part. The search gallops,
 * so that it finds the nearest boundary even where a reshaped axis comes back to the same part. */
static int64_t end_of_run(const partition *p, const geometry *g, const cleave_view *view, int axis,
                          int64_t begin) {
    int64_t stride = view->strides[axis], inside = begin, outside = view->shape[axis];
    int64_t part = part_at(p, g, view->offset + begin * stride);
    for (int64_t leap = 1; outside - inside > 1; leap = min64(leap * 2, outside)) {
        int64_t probe = inside + min64(leap, (outside - inside) / 2);
        if (part_at(p, g, view->offset + probe * stride) == part)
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
            part->end[d] = end_of_run(p, g, view, d, part->begin[d]);
        }
        view_narrow(&part->view, d, part->begin[d], part->end[d]);
    }
    part->device = partition_home(p, part_at(p, g, part->view.offset));
    return true;
}
