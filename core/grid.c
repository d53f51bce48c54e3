/* Finds grids of least surface. Each block along an axis adds one cross-section to the surface, so
 * the cost is a sum over the axes, and the best factors follow by dynamic programming. */
#include "core/grid.h"

/* Of any number up to GRID_MOST_BLOCKS. */
#define MOST_DIVISORS 240

__extension__ typedef __int128 area;
#define IMPOSSIBLE ((area)1 << 120)

typedef struct factoring {
    int axes;
    area cost[CLEAVE_MAX_DIMS];       /* for each unit of an axis's factor */
    int64_t divides[CLEAVE_MAX_DIMS]; /* what that factor must divide */
} factoring;

/* The cheapest factors whose product is `count`. There must be some. */
static void find_factors(const factoring *f, int64_t count, int64_t *factors) {
    int32_t divisors[MOST_DIVISORS] = {1};
    int n = 1;
    for (int32_t d = 2; d <= count; d++)
        if (count % d == 0)
            divisors[n++] = d;

    /* For the axes from `a` on to make up divisor i: the least cost, and what `a` leaves over. */
    area least[MOST_DIVISORS];
    uint8_t left[CLEAVE_MAX_DIMS][MOST_DIVISORS] = {{0}};
    for (int i = 0; i < n; i++)
        least[i] = i == 0 ? 0 : IMPOSSIBLE;
    for (int a = f->axes - 1; a >= 0; a--) {
        for (int i = n - 1; i >= 0; i--) {
            area best = IMPOSSIBLE;
            for (int rest = 0; rest <= i; rest++) {
                int32_t factor = divisors[i] / divisors[rest];
                area cost = f->cost[a] * factor + least[rest];
                if (divisors[i] % divisors[rest] == 0 && f->divides[a] % factor == 0 &&
                    cost < best) {
                    best = cost;
                    left[a][i] = (uint8_t)rest;
                }
            }
            least[i] = best;
        }
    }
    for (int a = 0, i = n - 1; a < f->axes; i = left[a++][i])
        factors[a] = divisors[i] / divisors[left[a][i]];
}

block_grid grid_choose(const grid_request *r) {
    block_grid grid = {.axes = r->axes};
    factoring boxes = {.axes = r->axes}, rest = {.axes = r->axes};
    int64_t volume = 1, box_count = gcd64(r->blocks, r->devices), left = r->blocks;
    bool is_free = true;
    for (int a = 0; a < r->axes; a++)
        volume *= max64(r->length[a], 1);
    for (int a = 0; a < r->axes; a++) {
        boxes.cost[a] = volume / max64(r->length[a], 1);
        boxes.divides[a] = r->fixed[a] ? 1 : box_count;
        grid.blocks[a] = max64(r->fixed[a], 1);
        is_free &= r->fixed[a] <= 1;
    }
    /* Faces between devices matter most, so the boxes come first unless the caller has cut. */
    if (is_free)
        find_factors(&boxes, box_count, grid.blocks);
    for (int a = 0; a < r->axes; a++) {
        rest.cost[a] = boxes.cost[a] * grid.blocks[a];
        rest.divides[a] = r->fixed[a] ? 1 : r->blocks;
        left /= grid.blocks[a];
    }
    int64_t more[CLEAVE_MAX_DIMS];
    find_factors(&rest, left, more);
    for (int a = 0; a < r->axes; a++)
        boxes.divides[a] = grid.blocks[a] *= more[a];
    find_factors(&boxes, box_count, grid.boxes);
    return grid;
}

int64_t grid_place(const block_grid *grid, int64_t block) {
    int64_t box = 0, within = 0, boxes = 1, box_size = 1;
    for (int a = grid->axes - 1; a >= 0; block /= grid->blocks[a--]) {
        int64_t i = block % grid->blocks[a], side = grid->blocks[a] / grid->boxes[a];
        box += i / side * boxes;
        within += i % side * box_size;
        boxes *= grid->boxes[a];
        box_size *= side;
    }
    return box * box_size + within;
}
