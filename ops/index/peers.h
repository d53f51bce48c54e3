/* Gather and scatter among GPUs that reach each other's memory, or on a single one: the plan's
 * layout, and the kernels' arguments.
 *
 * Each tile of a chunk is *split*: sorted, stably, by the shards that own its rows. A shard's GPU
 * then goes through every tile, reads where its own entries are, and moves their rows. So no size
 * depends on the indices, and the host can issue everything without waiting for a GPU.
 *
 * Integers that are folded into few rows are not split. Each chunk folds its own into a *tally*,
 * which is as large as the data, and the shards then take in the tallies. */
#ifndef CLEAVE_OPS_INDEX_PEERS_H
#define CLEAVE_OPS_INDEX_PEERS_H

#include "ops/index/ravel.h"
#include "scheduler/graph/kernel_cost.h"

/* What splitting found in a chunk. Both `bad` words hold the complement of the first bad position
 * above one half of its value, so that atomic maxima find both. They are 0 if all is well. */
typedef struct chunk_survey {
    uint64_t bad_low, bad_high;
    uint64_t remote_rows; /* indices whose row is on another device */
} chunk_survey;

/* The offset of an entry that a later duplicate overwrites. */
#define DROPPED UINT32_MAX

/* Where the arrays of a chunk's route start, in bytes, after its survey. With one shard the tiles
 * are in order as they are, and there are only offsets. */
typedef struct route_layout {
    int64_t offsets; /* uint32 for each entry: its row within its shard */
    int64_t origins; /* uint16 for each entry: its position within the tile */
    int64_t starts;  /* uint16 for each tile: where each shard's entries start, and the last end */
    int64_t size;
} route_layout;

static inline route_layout route_layout_of(int64_t count, int64_t shard_count) {
    const int64_t line = 128, split = shard_count > 1;
    route_layout l;
    l.offsets = line;
    l.origins = l.offsets + round_up(4 * count, line);
    l.starts = l.origins + split * round_up(2 * count, line);
    l.size = l.starts + split * round_up(2 * ceil_div(count, PEER_TILE) * (shard_count + 1), line);
    return l;
}

typedef struct peer_params {
    index_params index;
    ravelled_axes ravelled;
    int chunk_count, shard_count;
    int64_t chunk_starts[MOST_PEER_RANGES + 1], shard_starts[MOST_PEER_RANGES + 1];
    int64_t remote_tally_rows;   /* for the statistics */
    int64_t assumed_remote_rows; /* in a dry run */
    uint32_t remote_shards; /* for splitting: a bit for each on another device than the chunk */
    bool gathers, tallies;
} peer_params;

/* Splits one chunk, or tallies it. Then its route is only the survey. */
enum {
    SPLIT_ROUTE,
    SPLIT_INDEX,
    TALLY_TOTALS,
    TALLY_VALUES
};

/* Moves one chunk's values into tile order for a scatter, or back, in place, for a gather. */
enum {
    TILES_ROUTE,
    TILES_TO,
    TILES_FROM
};

/* Tasks that span the GPUs start with each chunk's route. The one that finishes a plan goes on with
 * the table of surveys and, to drop duplicates, each shard's claims. The one that moves rows goes
 * on with each chunk's values or tally, and then each shard's data. */

#ifndef __cplusplus
void peers_cost_of_plan(const cleave_call *call, kernel_cost *cost);
void peers_cost_of_move(const cleave_call *call, kernel_cost *cost);
#endif

CUDA_VARIANT(peers_split_cuda);
CUDA_VARIANT(peers_finish_plan_cuda);
CUDA_VARIANT(peers_reorder_cuda);
CUDA_VARIANT(peers_move_cuda);
CUDA_VARIANT(peers_tally_cuda);
CUDA_VARIANT(peers_fold_cuda);

#endif
