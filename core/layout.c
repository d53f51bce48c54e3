/* Checks a layout, and makes a partition of it. */
#include "core/layout.h"

#include "core/error.h"
#include "core/grid.h"
#include "core/options.h"
#include "core/shape.h"

#include <inttypes.h>
#include <stdlib.h>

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
    CLEAVE_TRY(partition_add_tables(p));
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
    for (int columns = 1; columns * columns <= p->devices.count; columns++)
        if (p->devices.count % columns == 0)
            p->grid_columns = columns;
    return CLEAVE_OK;
}

static cleave_status too_many_blocks(void) {
    return FAIL(CLEAVE_ERR_UNSUPPORTED, "the layout's grid has more than the limit of %d blocks",
                GRID_MOST_BLOCKS);
}

/* Without a number of parts it takes the fewest that give each of `takers` equally many. */
static cleave_status count_blocks(const cleave_layout *layout, int64_t takers, grid_request *r) {
    int64_t fixed = 1;
    bool has_free_axis = false;
    for (int a = 0; a < r->axes; a++) {
        r->fixed[a] = layout->grid ? layout->grid[a] : 0;
        if (r->fixed[a] < 0)
            return FAIL(CLEAVE_ERR_INVALID, "the layout's grid %s has a negative length",
                        shape_format(r->axes, layout->grid).text);
        if (r->fixed[a] > GRID_MOST_BLOCKS / fixed)
            return too_many_blocks();
        fixed *= max64(r->fixed[a], 1);
        has_free_axis |= r->fixed[a] == 0;
    }
    r->blocks = has_free_axis ? fixed / gcd64(fixed, takers) * takers : fixed;
    if (layout->parts > 0 && (has_free_axis ? layout->parts % fixed != 0 : layout->parts != fixed))
        return FAIL(CLEAVE_ERR_INVALID, "%" PRId64 " parts do not make a grid of %s", layout->parts,
                    shape_format(r->axes, r->fixed).text);
    r->blocks = layout->parts > 0 ? layout->parts : r->blocks;
    return r->blocks <= GRID_MOST_BLOCKS ? CLEAVE_OK : too_many_blocks();
}

static int takers_on(const int *workers, int place) {
    return workers ? workers[place] : 1;
}

/* In the order of their places in the grid, the blocks go to the takers in even shares. */
static cleave_status give_homes(partition *p, const block_grid *grid, const int *workers,
                                int64_t takers) {
    const int64_t blocks = partition_count(p);
    int *home_of_place = malloc((size_t)blocks * sizeof *home_of_place);
    if (!home_of_place) {
        partition_free(p);
        return out_of_memory();
    }
    int64_t takers_so_far = takers_on(workers, 0);
    for (int place = 0, i = 0, home = p->devices.first; place < blocks; place++) {
        for (; takers_so_far * blocks <= place * takers; home = device_set_next(p->devices, home))
            takers_so_far += takers_on(workers, ++i);
        home_of_place[place] = home;
    }
    for (int64_t block = 0; block < blocks; block++)
        p->homes[block] = home_of_place[grid_place(grid, block)];
    free(home_of_place);
    return CLEAVE_OK;
}

static cleave_status split_into_grid(partition *p, const cleave_layout *layout, const geometry *g,
                                     int axis, const int *workers) {
    int64_t takers = 0;
    for (int i = 0; i < p->devices.count; i++)
        takers += takers_on(workers, i);

    grid_request request = {.axes = (int)max64(layout->grid_axes, 1), .devices = p->devices.count};
    for (int a = 0; a < request.axes; a++)
        request.length[a] = g->extent[geometry_axis(g, axis + a)];
    CLEAVE_TRY(count_blocks(layout, takers, &request));
    const block_grid grid = grid_choose(&request);
    for (int a = 0; a < grid.axes; a++)
        if (a == 0 || grid.blocks[a] > 1)
            add_split(p, g, axis + a)->parts = grid.blocks[a];
    CLEAVE_TRY(partition_add_tables(p));
    for (axis_split *split = p->split; split < p->split + p->split_count; split++)
        for (int64_t i = 0; i <= split->parts; i++)
            split->cuts[i] = grid_cut(split->length, split->parts, i);
    return give_homes(p, &grid, workers, takers);
}

static bool is_tiled(const cleave_layout *layout) {
    return layout->tile[0] != 0 || layout->tile[1] != 0;
}

static bool is_grid(const cleave_layout *layout) {
    return layout->grid_axes != 0 || layout->balance || layout->parts == CLEAVE_PER_WORKER;
}

static cleave_status check_kind(const cleave_layout *layout) {
    CLEAVE_TRY(reserved_check(&layout->unused, 1, "cleave_layout"));
    if ((layout->parts < 0 && layout->parts != CLEAVE_PER_WORKER) || layout->block < 0)
        return FAIL(CLEAVE_ERR_INVALID, "the layout has a negative number of parts or block");
    int others = (layout->block != 0) + is_tiled(layout) + layout->replicated;
    if ((layout->shares || layout->parts) + others > 1)
        return FAIL(CLEAVE_ERR_INVALID, "the layout mixes parts, blocks, tiles or replication");
    if (is_grid(layout) && (layout->shares || others > 0))
        return FAIL(CLEAVE_ERR_INVALID, "the layout mixes a grid, a balance or a part per worker "
                                        "with shares, blocks, tiles or replication");
    if (layout->grid && layout->grid_axes == 0)
        return FAIL(CLEAVE_ERR_INVALID, "the layout has a grid, but no grid_axes");
    return CLEAVE_OK;
}

cleave_status partition_init(partition *p, const cleave_layout *layout, const geometry *g,
                             const layout_devices *on) {
    *p = (partition){.devices = on->chosen};
    CLEAVE_TRY(check_kind(layout));
    int axis = layout->axis;
    CLEAVE_TRY(shape_resolve_axis((int)max64(g->ndim, 1), &axis));
    if (layout->grid_axes < 0 || layout->grid_axes > g->ndim - axis)
        return FAIL(CLEAVE_ERR_INVALID,
                    "a grid over %" PRId64 " axes from axis %d does not fit %d dimensions",
                    layout->grid_axes, axis, g->ndim);
    if (layout->replicated)
        return CLEAVE_OK;
    if (is_tiled(layout))
        return split_into_tiles(p, g, axis, layout->tile);
    if (is_grid(layout) && g->ndim > 0)
        return split_into_grid(p, layout, g, axis, on->workers);

    axis_split *split = add_split(p, g, axis);
    if (g->ndim == 0)
        split->parts = 1;
    else if (layout->shares)
        return split_into_shares(p, split, layout, on->in_job);
    else if (layout->block)
        split_into_blocks(split, layout->block);
    else /* Parts beyond one per position would be empty. */
        split->parts =
            min64(layout->parts ? layout->parts : p->devices.count, max64(split->length, 1));
    return CLEAVE_OK;
}
