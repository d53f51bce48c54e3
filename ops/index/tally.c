/* An associative fold into few rows, on the host. Each chunk folds its values into a *tally* as
 * large as the data, with no sort, and one task then takes in the tallies in order. */
#include "ops/index/cpu.h"
#include "ops/index/job.h"

/* A chunk's verdict is the position of its first bad index, or -1, and that index. The last task
 * has the data first, and then the verdicts and tallies of all chunks. */
enum {
    TALLY_INDEX,
    TALLY_VERDICT,
    TALLY_ROWS,
    TALLY_TERMS
};
#define VERDICT_WORDS 2

typedef struct tally_params {
    index_params index;
    ravelled_axes ravelled;
    int64_t first_position;
} tally_params;

static cleave_status tally_chunk(const cleave_call *call) {
    const tally_params *t = call->params;
    const index_params *p = &t->index;
    const cleave_buffer *index = &call->args[TALLY_INDEX], *tally = &call->args[TALLY_ROWS];
    const char *values = call->args[TALLY_TERMS].data;
    int64_t *verdict = call->args[TALLY_VERDICT].data;
    uint64_t rows[BATCH];
    uint32_t narrow[BATCH];
    verdict[0] = verdict[1] = -1;
    fold_start_rows(p->fold, tally->data, tally->count * tally->item_size);
    for (int64_t first = 0; first < index->count; first += BATCH) {
        int64_t count = min64(BATCH, index->count - first);
        int64_t good = resolve_batch(p, index->data, first, count, rows);
        if (good < count) {
            verdict[0] = t->first_position + first + good;
            verdict[1] = index_load(p->index_type, index->data, first + good);
            break;
        }
        for (int64_t i = 0; i < count; i++)
            narrow[i] = (uint32_t)rows[i];
        fold_rows(p->fold, &(row_fold){tally->data, 0, narrow, values + first * p->row_bytes, count,
                                       p->row_bytes});
    }
    return CLEAVE_OK;
}

/* The data and each tally count as one long row. */
static cleave_status take_tallies(const cleave_call *call) {
    const tally_params *t = call->params;
    const cleave_buffer *verdicts = &call->args[TALLY_VERDICT];
    const int64_t bytes = t->index.rows * t->index.row_bytes;
    for (int64_t c = 0; c < verdicts->shape[0]; c++)
        if (CLEAVE_AT2(int64_t, *verdicts, c, 0) >= 0)
            return refuse_index(&t->index, &t->ravelled, CLEAVE_AT2(int64_t, *verdicts, c, 0),
                                CLEAVE_AT2(uint64_t, *verdicts, c, 1));
    for (int64_t c = 0; c < verdicts->shape[0]; c++)
        fold_rows(t->index.fold,
                  &(row_fold){call->args[0].data, 0, &(uint32_t){0},
                              (const char *)call->args[TALLY_ROWS].data + c * bytes, 1, bytes});
    return CLEAVE_OK;
}

cleave_status job_submit_tallies(operation *op, const index_job *work, const routing *r) {
    static const cleave_kernel tally = CLEAVE_KERNEL(.name = "tally values", .cpu = tally_chunk);
    static const cleave_kernel scatter = CLEAVE_KERNEL(.name = "scatter", .cpu = take_tallies);
    tally_params p = {work->params, work->ravelled};
    cleave_view verdicts, tallies;
    CLEAVE_TRY(operation_temporary(op,
                                   &CLEAVE_ARRAY(.name = "verdicts", .dtype = CLEAVE_INT64,
                                                 CLEAVE_SHAPE(r->chunk_count, VERDICT_WORDS),
                                                 .layout.replicated = true),
                                   &verdicts));
    CLEAVE_TRY(
        operation_temporary(op,
                            &CLEAVE_ARRAY(.name = "tallies", .dtype = work->data.dtype,
                                          CLEAVE_SHAPE(r->chunk_count, cleave_count(work->data)),
                                          .layout.replicated = true),
                            &tallies));
    for (int64_t c = 0; c < r->chunk_count; c++) {
        const row_range *chunk = &r->ranges[c];
        p.first_position = chunk->begin;
        CLEAVE_TRY(operation_submit(
            op, CLEAVE_TASK(.kernel = &tally, .on_host = true, CLEAVE_PARAMS(p),
                            CLEAVE_ARGS(cleave_in(rows_in(work->index, chunk)),
                                        cleave_out(cleave_at(verdicts, 0, c)),
                                        cleave_out(cleave_at(tallies, 0, c)),
                                        cleave_in(rows_in(work->values, chunk))))));
    }
    return operation_submit(op, CLEAVE_TASK(.kernel = &scatter, .on_host = true, CLEAVE_PARAMS(p),
                                            CLEAVE_ARGS(cleave_inout(work->data),
                                                        cleave_in(verdicts), cleave_in(tallies))));
}
