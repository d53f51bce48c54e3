/* Gathering a chunk in its own order, on a CPU. The data may lie in runs on several emulated
 * devices, which are read as a GPU reads its peers. */
#include "ops/base/loop.h"
#include "ops/index/cpu.h"
#include "scheduler/execute/own_copy.h"

#define GROUP 8

/* Row 0 may lie before the rows that a kernel has, so it is never formed as a pointer. */
ALWAYS_INLINE const char *row_at(uintptr_t row_zero, uint64_t row, int64_t pitch) {
    return (const char *)(row_zero + row * (uint64_t)pitch); // NOLINT(performance-no-int-to-ptr)
}

typedef struct row_batch {
    char *to;
    uintptr_t row_zero;
    const uint64_t *rows; /* numbers, or else addresses; they run MOST_ROWS_AHEAD past `count` */
    int64_t count;
    const char *later_indices; /* as many, which are fetched meanwhile */
    int64_t index_size;
} row_batch;

/* The processor foresees rows that lie close together, and announcing them would only cost time. */
ALWAYS_INLINE void take_rows(row_batch b, bool are_addresses, int64_t size, bool streams) {
    const uint64_t *later = b.rows + rows_ahead(size);
    const int64_t pitch = are_addresses ? 1 : size;
    const int64_t reach = abs64((int64_t)(b.rows[b.count - 1] - b.rows[0])) * pitch;
    int64_t i = 0;
    for (; size <= 16 && reach <= 2 * b.count * size && i + GROUP <= b.count; i += GROUP) {
        prefetch_at(b.later_indices, i * b.index_size);
        prefetch_at(row_at(b.row_zero, later[i], pitch), 0);
#pragma GCC unroll 8
        for (int64_t k = i; k < i + GROUP; k++)
            copy_row(b.to + k * size, row_at(b.row_zero, b.rows[k], pitch), size, streams);
    }
    while (i < b.count) {
        prefetch_at(b.later_indices, i * b.index_size);
#pragma GCC unroll 4
        for (int64_t end = min64(i + GROUP, b.count); i < end; i++)
            copy_row_before(b.to + i * size, row_at(b.row_zero, b.rows[i], pitch),
                            row_at(b.row_zero, later[i], pitch), size, streams);
    }
}

typedef struct row_source {
    int count;
    int64_t begins[MOST_PEER_RANGES];
    uintptr_t row_zero[MOST_PEER_RANGES];       /* where each run would have it */
    int64_t from_here_on[MOST_PEER_RANGES + 1]; /* rows read so far in that run or a later one */
} row_source;

static void open_source(row_source *s, const index_params *p, const cleave_buffer *runs,
                        int count) {
    *s = (row_source){count};
    for (int64_t run = 0, begin = p->first_row; run < count; begin += runs[run++].shape[0]) {
        s->begins[run] = begin;
        s->row_zero[run] = (uintptr_t)runs[run].data - (uintptr_t)(begin * p->row_bytes);
    }
}

/* Mostly a batch lies in one run. The data has under 2^32 rows and bytes in a row, so narrow
 * products do. */
WIDEST_VECTORS static void turn_into_addresses(row_source *s, uint64_t *rows, int64_t count,
                                               int64_t size) {
    int run = s->count - 1;
    while ((int64_t)rows[0] < s->begins[run])
        run--;
    uint64_t low = (uint64_t)s->begins[run], strays = 0;
    uint64_t high = run + 1 < s->count ? (uint64_t)s->begins[run + 1] - 1 : INT64_MAX;
    for (int64_t i = 0; i < count; i++)
        strays |= (rows[i] - low) | (high - rows[i]);
    if (strays >> 63 == 0) {
        for (int k = 0; k <= run; k++)
            s->from_here_on[k] += count;
        for (uint64_t i = 0, row_zero = s->row_zero[run]; i < (uint64_t)count; i++)
            rows[i] = row_zero + (uint64_t)(uint32_t)rows[i] * (uint32_t)size;
        return;
    }
    uint32_t narrow[BATCH];
    for (int64_t i = 0; i < count; i++) {
        narrow[i] = (uint32_t)rows[i];
        rows[i] = (uint64_t)narrow[i] * (uint32_t)size;
    }
    for (int k = 0; k < s->count; k++) {
        uint64_t step = s->row_zero[k] - (k > 0 ? s->row_zero[k - 1] : 0);
        uint32_t begin = (uint32_t)s->begins[k], later = 0;
        for (int64_t i = 0; i < count; i++) {
            rows[i] += narrow[i] >= begin ? step : 0;
            later += narrow[i] >= begin;
        }
        s->from_here_on[k] += later;
    }
}

/* No copy carries the rows that cross, so they are counted here. */
static void count_remote_rows(const cleave_call *call, const row_source *s, int first_run) {
    const index_params *p = call->params;
    if (p->remote_runs == 0)
        return;
    const task *t = current_task;
    runtime_lock(call->runtime);
    for (int run = 0; run < s->count; run++)
        if (p->remote_runs >> run & 1)
            own_copy_count(t, first_run + run, MOVE_AMONG_PEERS, t->needs[first_run + run].device,
                           t->device,
                           (s->from_here_on[run] - s->from_here_on[run + 1]) * p->row_bytes);
    runtime_unlock(call->runtime);
}

uint32_t gather_directly(const cleave_call *call, const cleave_buffer *out,
                         const cleave_buffer *index, const cleave_buffer *runs, int run_count) {
    const index_params *p = call->params;
    const int64_t size = p->row_bytes;
    bool streams = should_stream(out, size, index->count * size);
    bool is_split = run_count > 1 || p->remote_runs != 0;
    uint32_t bad_position = NO_BAD_INDEX;
    row_source source;
    open_source(&source, p, runs, run_count);
    /* The last rows of a batch wait for the next, so that the prefetching never pauses. */
    uint64_t rows[MOST_ROWS_AHEAD + BATCH + MOST_ROWS_AHEAD] = {0};
    for (int64_t first = 0, waiting = 0; first < index->count; first += BATCH) {
        int64_t count = min64(BATCH, index->count - first);
        int64_t good = resolve_fetched(p, index->data, first, count, rows + waiting);
        if (good < count) {
            bad_position = (uint32_t)(first + good);
            break;
        }
        int64_t taken = waiting + count - (first + count < index->count ? MOST_ROWS_AHEAD : 0);
        row_batch batch = {
            (char *)out->data + (first - waiting) * size,
            is_split ? 0 : source.row_zero[0],
            rows,
            taken,
            row_at((uintptr_t)index->data, (uint64_t)first + UINT64_C(3) * BATCH, index->item_size),
            index->item_size};
        if (is_split) {
            turn_into_addresses(&source, rows + waiting, count, size);
            WITH_ROW_SIZE(size, streams, take_rows, batch, true);
        } else if (size > 0) {
            WITH_ROW_SIZE(size, streams, take_rows, batch, false);
        }
        waiting = MOST_ROWS_AHEAD;
        memmove(rows, rows + taken, MOST_ROWS_AHEAD * sizeof *rows);
    }
    finish_streaming();
    count_remote_rows(call, &source, (int)(runs - call->args));
    return bad_position;
}

static cleave_status direct_cpu(const cleave_call *call) {
    const index_params *p = call->params;
    const cleave_buffer *args = call->args;
    uint32_t bad =
        gather_directly(call, &args[DIRECT_OUT], &args[DIRECT_INDEX], &args[DIRECT_DATA], 1);
    if (call->arg_count > DIRECT_TABLE) {
        uint32_t *row = memset(args[DIRECT_TABLE].data, 0, (1 + TAIL_WORDS) * sizeof *row);
        row[1 + TAIL_BAD_POSITION] = bad;
        tail_note_value(row + 1, p->index_type, args[DIRECT_INDEX].data);
    }
    return CLEAVE_OK;
}

static cleave_status across_cpu(const cleave_call *call) {
    const cleave_buffer *args = call->args;
    (void)gather_directly(call, &args[ACROSS_OUT], &args[ACROSS_INDEX], &args[ACROSS_RUNS],
                          call->arg_count - ACROSS_RUNS);
    return CLEAVE_OK;
}

const cleave_kernel index_direct_kernel =
    CLEAVE_KERNEL(.name = "gather", .cpu = direct_cpu, .cuda = IF_CUDA(index_direct_cuda));
const cleave_kernel index_across_kernel = CLEAVE_KERNEL(.name = "gather", .cpu = across_cpu);
