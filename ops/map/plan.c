/* Chooses the widest pack that the operands' alignment allows, then grows a tile along whichever
 * axis saves the most traffic, and stages the operands that threads could not reach well. */
#include "ops/map/plan.h"

/* Of the widest operand. A tile of 16 KiB keeps enough loads in flight; the rest is room to take
 * in the whole of a short axis. */
#define MOST_TILE_BYTES (24 * KIB)

/* What it costs to start reading or writing somewhere else, as if it were so many more bytes. */
#define JUMP_BYTES 64

/* A run with few chunks still gets so many threads, for its edges. */
#define MOST_EDGE_SHARES 8

/* The registers for a batch's inputs. */
#define MOST_BATCH_WORDS 48

static bool is_in_memory(const map_operand_form *operand) {
    return operand->access >= MAP_DIRECT;
}

/* The largest power of two that divides `bits` and is at most `most`, which is one too. */
static int alignment_of(int64_t bits, int most) {
    return 1 << lowest_bit((uint64_t)(bits | most));
}

/* Has a bit set wherever the address of a row might, for rows that span the axes below `first`. */
static int64_t address_bits(const map_plan *plan, int k, int first) {
    int64_t bits = plan->layout.operands[k].origin;
    for (int a = first; a < plan->form.depth; a++)
        bits |= plan->layout.axes[a].stride[k];
    return bits;
}

static bool are_twins(const loop_nest *nest, const map_operand *operands, int j, int k) {
    bool same = operands[j].origin == operands[k].origin && operands[j].size == operands[k].size &&
                !operands[j].is_position;
    for (int a = 0; a < nest->depth; a++)
        same &= nest->axis[a].stride[j] == nest->axis[a].stride[k];
    return same;
}

static void describe_operand(map_plan *plan, const loop_nest *nest, const map_operand *operands,
                             int k) {
    map_operand_form *form = &plan->form.operands[k];
    plan->layout.operands[k].origin = operands[k].origin;
    plan->layout.operands[k].step = plan->layout.axes[0].stride[k];
    form->size = operands[k].size;
    form->access = operands[k].is_position ? MAP_POSITION : form->size ? MAP_DIRECT : MAP_UNUSED;
    for (int j = 1; j < k && form->access == MAP_DIRECT; j++) {
        if (are_twins(nest, operands, j, k)) {
            form->access = MAP_TWIN;
            form->twin = j;
        }
    }
}

static bool can_pack(const map_plan *plan, int pack) {
    const map_axis *inner = &plan->layout.axes[0];
    bool can = plan->form.depth == 1 ? inner->count >= pack : inner->count % pack == 0;
    for (int k = 0; k < plan->form.operand_count; k++) {
        const map_operand_form *operand = &plan->form.operands[k];
        int bytes = pack * operand->size;
        if (is_in_memory(operand) && inner->stride[k] != 0)
            can &= inner->stride[k] == operand->size && bytes <= CHUNK_BYTES &&
                   address_bits(plan, k, 1) % bytes == 0;
    }
    return can;
}

/* From here on the innermost axis counts items. */
static void choose_pack(map_plan *plan) {
    int pack = CHUNK_BYTES;
    while (pack > 1 && !can_pack(plan, pack))
        pack /= 2;
    map_axis *inner = &plan->layout.axes[0];
    plan->form.pack = pack;
    plan->layout.leftover = (int)(inner->count % pack);
    inner->count /= pack;
    for (int k = 0; k < plan->form.operand_count; k++) {
        map_operand_form *operand = &plan->form.operands[k];
        inner->stride[k] *= pack;
        if (!is_in_memory(operand))
            continue;
        operand->item_size = inner->stride[k] != 0 ? pack * operand->size : operand->size;
        operand->alignment = alignment_of(address_bits(plan, k, 0), operand->item_size);
    }
}

/* The largest item among the operands that have no repeats, which make most of the traffic. */
static int widest_item(const map_plan *plan) {
    int widest = plan->form.operands[0].item_size;
    for (int k = 1; k < plan->form.operand_count; k++) {
        bool has_repeats = false;
        for (int a = 0; a < plan->form.depth; a++)
            has_repeats |= plan->layout.axes[a].stride[k] == 0;
        if (!has_repeats && plan->form.operands[k].item_size > widest)
            widest = plan->form.operands[k].item_size;
    }
    return widest;
}

static void sort_axes(map_plan *plan, int k) {
    map_operand_form *operand = &plan->form.operands[k];
    const map_axis *axes = plan->layout.axes;
    operand->depth = 0;
    for (int a = 0; a < plan->form.depth; a++) {
        if (!(plan->form.tile_axes >> a & 1) || axes[a].stride[k] == 0)
            continue;
        int at = operand->depth++;
        for (; at > 0 && abs64(axes[operand->axes[at - 1]].stride[k]) > abs64(axes[a].stride[k]);
             at--)
            operand->axes[at] = operand->axes[at - 1];
        operand->axes[at] = a;
    }
}

/* Neighbouring threads take neighbouring items of the output. An operand is best reached directly
 * if its own items then come in the order of memory, and are not so small that too few bytes
 * would be in flight. */
static bool wants_staging(const map_plan *plan, int k, int widest) {
    const map_operand_form *operand = &plan->form.operands[k];
    if (operand->depth == 0)
        return false;
    for (int i = 1; i < operand->depth; i++)
        if (operand->axes[i] < operand->axes[i - 1])
            return true;
    return widest < 4 && abs64(plan->layout.axes[operand->axes[0]].stride[k]) == operand->item_size;
}

/* Returns the bytes in a run of a whole tile. */
static int64_t find_run(map_plan *plan, int k) {
    map_operand_form *operand = &plan->form.operands[k];
    int64_t bytes = operand->item_size, last_bytes = bytes;
    unsigned run_axes = 0;
    for (bool is_whole = true; is_whole && operand->run_depth < operand->depth;) {
        int a = operand->axes[operand->run_depth];
        map_axis *axis = &plan->layout.axes[a];
        /* A warp that steps by whole sectors would meet the same banks, unless runs are padded. */
        bool needs_padding = a == lowest_bit(plan->form.tile_axes) && bytes % SECTOR_BYTES == 0;
        if (abs64(axis->stride[k]) != bytes || needs_padding)
            break;
        axis->shared_stride[k] = (int32_t)axis->stride[k];
        last_bytes = bytes * (axis->count % axis->extent.divisor);
        bytes *= axis->extent.divisor;
        is_whole = axis->extent.divisor == axis->count;
        run_axes |= 1u << a;
        operand->run_depth++;
    }
    /* A run that goes backwards begins at its last item. */
    int64_t lowest = plan->layout.operands[k].origin, bits = bytes | last_bytes;
    for (int a = 0; a < plan->form.depth; a++) {
        const map_axis *axis = &plan->layout.axes[a];
        if (run_axes >> a & 1)
            lowest += min64(axis->stride[k], 0) * (axis->extent.divisor - 1);
        else
            bits |= axis->stride[k];
    }
    operand->has_edges = (bits | lowest) % CHUNK_BYTES != 0;
    return bytes;
}

static void stage(map_plan *plan, int k) {
    map_operand_form *operand = &plan->form.operands[k];
    map_operand_layout *layout = &plan->layout.operands[k];
    int64_t bytes = find_run(plan, k);
    int64_t edge_shares =
        operand->has_edges ? min64(bytes / operand->alignment, MOST_EDGE_SHARES) : 0;
    layout->shares = divider_of((uint32_t)max64(bytes / CHUNK_BYTES, edge_shares));
    /* Runs that a warp crosses lie an odd number of words apart, and so in different banks. */
    bool is_crossed = operand->axes[0] != lowest_bit(plan->form.tile_axes);
    int granule = is_crossed ? (int)max64(operand->alignment, 4) : CHUNK_BYTES;
    operand->granule = granule = bytes < CHUNK_BYTES ? operand->alignment : granule;
    for (int i = operand->run_depth; i < operand->depth; i++) {
        map_axis *axis = &plan->layout.axes[operand->axes[i]];
        bytes += (axis->stride[k] - bytes) & (granule - 1);
        bytes += bytes / granule % 2 == 0 ? granule : 0;
        axis->shared_stride[k] = (int32_t)bytes;
        bytes *= axis->extent.divisor;
    }
    operand->access = MAP_STAGED;
    layout->shared_offset = (int32_t)plan->shared_bytes;
    plan->shared_bytes += round_up(bytes + granule - 1, CHUNK_BYTES);
}

/* The bytes that a tile of the operand costs. Gaps within a sector cost as much as data. */
static int64_t traffic_of(const map_plan *plan, int k) {
    const map_operand_form *operand = &plan->form.operands[k];
    int64_t span = operand->item_size, jumps = 1;
    for (int i = 0; i < operand->depth; i++) {
        const map_axis *axis = &plan->layout.axes[operand->axes[i]];
        if (abs64(axis->stride[k]) < span + SECTOR_BYTES)
            span += abs64(axis->stride[k]) * (axis->extent.divisor - 1);
        else
            jumps *= axis->extent.divisor;
    }
    return jumps * (span + JUMP_BYTES);
}

/* Lays the operands out for a tile with this extent on axis `a`. Returns the traffic for each
 * item, which is infinite if the tile is too large. */
static double try_extent(map_plan *plan, int a, int64_t extent, int widest) {
    plan->layout.axes[a].extent.divisor = (uint32_t)extent;
    plan->form.tile_axes &= ~(1u << a);
    plan->form.tile_axes |= (unsigned)(extent > 1) << a;
    plan->shared_bytes = 0;
    int64_t items = 1, traffic = 0;
    for (int each = 0; each < plan->form.depth; each++)
        items *= plan->layout.axes[each].extent.divisor;
    for (int k = 0; k < plan->form.operand_count; k++) {
        map_operand_form *operand = &plan->form.operands[k];
        sort_axes(plan, k);
        if (!is_in_memory(operand))
            continue;
        operand->access = MAP_DIRECT;
        operand->run_depth = operand->granule = 0;
        operand->has_edges = false;
        if (wants_staging(plan, k, widest))
            stage(plan, k);
        traffic += traffic_of(plan, k);
    }
    bool fits = items * widest <= MOST_TILE_BYTES && plan->shared_bytes <= MAP_MOST_SHARED_BYTES;
    return fits ? (double)traffic / (double)items : (double)INFINITY;
}

/* Doubles the tile along the best axis, or takes all of one that is little longer than that. */
static bool grow_tile(map_plan *plan, int widest) {
    double least = (double)INFINITY;
    int best_axis = 0;
    int64_t best_extent = plan->layout.axes[0].extent.divisor;
    for (int a = 0; a < plan->form.depth; a++) {
        const int64_t count = plan->layout.axes[a].count, was = plan->layout.axes[a].extent.divisor;
        const unsigned tile_axes = plan->form.tile_axes;
        for (int times = 2; times <= 3 && was < count; times++) {
            int64_t extent = min64(times * was, count);
            if (times == 3 && (extent < count || count <= 2 * was))
                break;
            double traffic = try_extent(plan, a, extent, widest);
            if (traffic < least) {
                least = traffic;
                best_axis = a;
                best_extent = extent;
            }
        }
        plan->layout.axes[a].extent.divisor = (uint32_t)was;
        plan->form.tile_axes = tile_axes;
    }
    try_extent(plan, best_axis, best_extent, widest);
    return least < (double)INFINITY;
}

static void lay_out_grid(map_plan *plan) {
    int64_t spans[LOOP_OPERANDS] = {0};
    plan->blocks = 1;
    for (map_axis *axis = plan->layout.axes; axis < plan->layout.axes + plan->form.depth; axis++) {
        axis->slots = axis->extent = divider_of(axis->extent.divisor);
        axis->tiles = divider_of((uint32_t)ceil_div(axis->count, axis->extent.divisor));
        plan->blocks *= axis->tiles.divisor;
        for (int k = 0; k < plan->form.operand_count; k++) {
            spans[k] += abs64(axis->stride[k]) * (axis->extent.divisor - 1);
            plan->form.has_wide_offsets |= spans[k] > INT32_MAX;
        }
    }
}

/* Many inputs keep enough loads in flight by themselves, and have to share the registers. */
static int batch_length(const map_plan *plan, int widest) {
    int words = 0, batch = widest < 4 ? 8 : 4;
    for (int k = 1; k < plan->form.operand_count; k++)
        words += (int)ceil_div(plan->form.operands[k].item_size, 4);
    while (batch > 1 && batch * words > MOST_BATCH_WORDS)
        batch /= 2;
    return batch;
}

/* The outermost axis that whole batches nearly fill, or else the longest. An operand that is
 * repeated along it is then loaded once for a batch. */
static void choose_batch(map_plan *plan, int widest) {
    const int batch = plan->form.batch = batch_length(plan, widest);
    map_axis *axes = plan->layout.axes;
    int chosen = 0;
    bool is_good = false;
    for (int a = plan->form.depth - 1; a >= 0 && !is_good; a--) {
        const int extent = (int)axes[a].extent.divisor;
        is_good = extent % batch == 0 || extent >= 4 * batch;
        if (is_good || axes[a].extent.divisor > axes[chosen].extent.divisor)
            chosen = a;
    }
    plan->form.batch_axis = chosen;
    axes[chosen].slots = divider_of((uint32_t)ceil_div(axes[chosen].extent.divisor, batch));
}

void map_plan_make(map_plan *plan, const loop_nest *nest,
                   const map_operand operands[LOOP_OPERANDS]) {
    *plan = (map_plan){.form = {nest->operands, nest->depth}};
    for (int a = 0; a < nest->depth; a++) {
        const loop_axis *given = &nest->axis[nest->depth - 1 - a];
        plan->layout.axes[a] = (map_axis){.count = given->count, .extent.divisor = 1};
        memcpy(plan->layout.axes[a].stride, given->stride, sizeof given->stride);
    }
    for (int k = 0; k < plan->form.operand_count; k++)
        describe_operand(plan, nest, operands, k);
    choose_pack(plan);
    const int widest = widest_item(plan);
    while (grow_tile(plan, widest))
        continue;
    lay_out_grid(plan);
    choose_batch(plan, widest);
}
