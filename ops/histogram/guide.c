#include "ops/histogram/guide.h"

#define CELLS_PER_BIN 16
#define VALUES_PER_CELL 16
#define VALUES_PER_BIN 4

static double edge_at(const bin_params *p, const char *finder, int64_t i) {
    const char *edge = finder + FINDER_EDGES + i * number_size(p->domain);
    return number_to_double(number_wide(p->domain), number_load(p->domain, edge));
}

static bool is_even(const bin_params *p, const void *finder) {
    if (p->domain == NUMBER_FLOAT32)
        return ((const bin_range_float32 *)finder)->is_even;
    if (p->domain == NUMBER_FLOAT64)
        return ((const bin_range_float64 *)finder)->is_even;
    return ((const bin_range_int64 *)finder)->is_even;
}

/* Only the inner edges tell bins apart, so the grid spans those. */
static guide_grid grid_from(const bin_params *p, const char *finder, double origin, int64_t cells) {
    const guide_grid all_bits = {isfinite(origin) ? origin : 0, 0, INT32_MAX, 0};
    guide_grid grid = {all_bits.origin, cell_of(all_bits, edge_at(p, finder, 1)),
                       cell_of(all_bits, edge_at(p, finder, p->bins - 1)), 0};
    while ((grid.high - grid.low) >> grid.shift >= cells)
        grid.shift++;
    return grid;
}

/* The most bins that meet one cell. */
static int32_t span_of(const bin_params *p, const char *finder, guide_grid grid) {
    int32_t most = 1, span = 1, previous = 0;
    for (int64_t i = 1; i < p->bins; i++) {
        const int32_t cell = cell_of(grid, edge_at(p, finder, i));
        span = cell == previous ? span + 1 : 2;
        most = span > most ? span : most;
        previous = cell;
    }
    return most;
}

void guide_make(guide *g, const bin_params *p, const char *finder, int64_t values) {
    const int64_t cells =
        min64(min64(CELLS_PER_BIN * p->bins, values / VALUES_PER_CELL), MOST_CELLS);
    g->grid = (guide_grid){0};
    g->span = (int32_t)p->bins;
    g->first_bins[0] = 0;
    if (p->bins < 3 || cells < 2 || values < VALUES_PER_BIN * p->bins || is_even(p, finder))
        return;
    const double low = edge_at(p, finder, 1), high = edge_at(p, finder, p->bins - 1);
    const double origins[] = {low - (high - low), edge_at(p, finder, 0)};
    for (size_t i = 0; i < COUNT_OF(origins); i++) {
        const guide_grid grid = grid_from(p, finder, origins[i], cells);
        const int32_t span = span_of(p, finder, grid);
        if (span < g->span) {
            g->grid = grid;
            g->span = span;
        }
    }
    for (int32_t cell = 0, bin = 0; cell < cells; cell++) {
        while (bin < p->bins - g->span && cell_of(g->grid, edge_at(p, finder, bin + 1)) < cell)
            bin++;
        g->first_bins[cell] = bin;
    }
}
