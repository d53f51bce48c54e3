/* Turns transfers into pieces, and those into loads of the staging buffer. */
#include "device/gpu_pack.h"

#include "device/gpu_copy.h"

/* A link moves about this much in the time of a call. */
#define BYTES_PER_CALL (256 * KIB)
/* A copy engine slows down on shorter runs, which a kernel's threads share. */
#define NARROW_RUN 512
#define LARGEST_PIECE (1024 * MIB)
/* The pieces of a launch get equal shares of its threads, so a larger one goes alone. */
#define LARGEST_IN_BATCH (4 * MIB)
#define PIECE_ALIGNMENT 16
/* As for the chunks of a plain copy (C31). */
#define MOST_LAUNCHES_ON_A_WORKER 32

/* A 2-D copy takes the longest axis. */
static int64_t calls_for(const strided_copy *c) {
    int64_t runs = 1, longest = 1;
    for (int a = 0; a < c->depth; a++) {
        runs *= c->axis[a].count;
        longest = max64(longest, c->axis[a].count);
    }
    return runs / longest;
}

static bool is_small(const strided_copy *c) {
    return strided_bytes(c) / calls_for(c) < BYTES_PER_CALL;
}

static bool is_narrow(const transfer *t) {
    return device_is_gpu(t->to) && device_is_gpu(t->from) && t->copy.depth > 0 &&
           t->copy.width < NARROW_RUN;
}

bool transfer_is_scrappy(const transfer *t) {
    return is_small(&t->copy) || is_narrow(t);
}

static bool are_peers(const device *to, const device *from) {
    return to == from || device_has_peer(to, from);
}

/* Packing must save a few calls, and more if it adds a pass through the staging buffer. */
static int64_t fewest_to_pack(const transfer *t) {
    if (device_is_gpu(t->to) && device_is_gpu(t->from))
        return are_peers(t->to, t->from) ? 4 : 8;
    return t->host_is_pinned ? 8 : 2;
}

bool gpu_pack_is_worthwhile(const transfer *transfers, int64_t count) {
    for (const transfer *t = transfers; t < transfers + count; t++)
        if (is_narrow(t) || (is_small(&t->copy) && calls_for(&t->copy) > 1))
            return true;
    return count >= fewest_to_pack(transfers);
}

/* What goes into the staging buffer at one time, and out of it. Without staging, `in` is all. */
typedef struct load {
    piece_span in, out;
} load;

/* Lists the pieces and their loads, or only counts them while `pieces` is NULL. */
typedef struct packer {
    char *buffer; /* NULL without staging */
    packed_piece *pieces, *unpacked;
    load *loads;
    int64_t piece_count, load_count, filled;
} packer;

static packed_piece piece_of(const strided_copy *c) {
    packed_piece p = {
        .to = c->to, .from = c->from, .count = {1, 1, 1}, .width = (uint32_t)c->width};
    for (int a = 0, at = PIECE_AXES - c->depth; a < c->depth; a++, at++) {
        p.count[at] = (uint32_t)c->axis[a].count;
        p.to_stride[at] = c->axis[a].to_stride;
        p.from_stride[at] = c->axis[a].from_stride;
    }
    return p;
}

static void add_piece(const strided_copy *c, void *context) {
    packer *p = context;
    if (c->depth > PIECE_AXES) {
        for (int64_t i = 0; i < c->axis[0].count; i++) {
            strided_copy part = strided_narrowed(c, 0, i, 1);
            add_piece(&part, p);
        }
        return;
    }
    if (p->load_count == 0 || (p->buffer && p->filled + strided_bytes(c) > STAGING_BYTES)) {
        if (p->pieces)
            p->loads[p->load_count] =
                (load){{p->pieces + p->piece_count}, {p->unpacked + p->piece_count}};
        p->load_count++;
        p->filled = 0;
    }
    if (p->pieces) {
        strided_copy in = *c, out;
        if (p->buffer) {
            strided_through(c, p->buffer + p->filled, &in, &out);
            p->unpacked[p->piece_count] = piece_of(&out);
        }
        p->pieces[p->piece_count] = piece_of(&in);
        load *last = &p->loads[p->load_count - 1];
        last->out.count = ++last->in.count;
    }
    p->piece_count++;
    p->filled += round_up(strided_bytes(c), PIECE_ALIGNMENT);
}

static void add_transfers(packer *p, const transfer *transfers, int64_t count) {
    for (const transfer *t = transfers; t < transfers + count; t++)
        strided_each_chunk(&t->copy, p->buffer ? STAGING_BYTES : LARGEST_PIECE, add_piece, p);
}

/* Host functions read the loads and the pieces, which follow them, until the work is complete. */
typedef struct gpu_pack {
    gpu_work work;
    device *to, *from;
    bool is_staged;
    int64_t load_count;
    load loads[];
} gpu_pack;

/* Between two GPUs the streams take turns at the buffer. */
static cleave_status enqueue_load(const gpu_pack *p, load *l) {
    const stream_turn *receiver = p->work.turns, *sender = receiver + p->work.count - 1;
    const device_ops *ops = receiver->gpu_stream->device->ops;
    CLEAVE_TRY(ops->copy_pieces(sender->gpu_stream, &l->in, !device_is_gpu(p->from)));
    if (!p->is_staged)
        return CLEAVE_OK;
    if (sender != receiver)
        CLEAVE_TRY(gpu_work_order_turns(sender, receiver));
    CLEAVE_TRY(ops->copy_pieces(receiver->gpu_stream, &l->out, !device_is_gpu(p->to)));
    return sender != receiver ? gpu_work_order_turns(receiver, sender) : CLEAVE_OK;
}

static cleave_status enqueue_pack(gpu_work *self) {
    gpu_pack *p = CONTAINER_OF(self, gpu_pack, work);
    cleave_status status = CLEAVE_OK;
    profiler_range_begin("copy");
    for (int64_t i = 0; i < p->load_count && status == CLEAVE_OK; i++)
        status = enqueue_load(p, &p->loads[i]);
    profiler_range_end();
    return status;
}

cleave_status gpu_pack_create(const transfer *transfers, int64_t count, bool may_reach,
                              memory_block **orders, gpu_stream *streams[2], gpu_work **result) {
    device *to = transfers->to, *from = transfers->from;
    bool joins_gpus = device_is_gpu(to) && device_is_gpu(from);
    bool is_staged = !joins_gpus || !are_peers(to, from) || (to != from && !may_reach);
    streams[0] = transfer_stream(transfers);
    streams[1] = joins_gpus && is_staged ? from->streams[STREAM_DOWNLOAD] : NULL;
    gpu_stream *lender = streams[1] ? streams[1] : streams[0];
    *result = NULL;
    if (is_staged)
        CLEAVE_TRY(gpu_copy_take_staging(lender, orders));
    if (is_staged && !lender->staging)
        return CLEAVE_OK;

    packer counted = {.buffer = is_staged ? lender->staging : NULL};
    add_transfers(&counted, transfers, count);
    gpu_pack *p =
        gpu_work_new(sizeof *p + (size_t)counted.load_count * sizeof(load) +
                         (size_t)(counted.piece_count * (1 + is_staged)) * sizeof(packed_piece),
                     2);
    if (!p)
        return out_of_memory();
    packed_piece *pieces = (packed_piece *)(void *)(p->loads + counted.load_count);
    add_transfers(
        &(packer){counted.buffer, pieces, pieces + is_staged * counted.piece_count, p->loads},
        transfers, count);
    p->to = to;
    p->from = from;
    p->is_staged = is_staged;
    p->load_count = counted.load_count;
    p->work.enqueue = enqueue_pack;
    p->work.errand.is_long =
        counted.load_count + counted.piece_count / PIECES_PER_LAUNCH > MOST_LAUNCHES_ON_A_WORKER;
    for (int64_t i = 0; i < count && is_staged; i++)
        to->machine->stats.bytes_staged += strided_bytes(&transfers[i].copy);
    *result = &p->work;
    return CLEAVE_OK;
}

cleave_status gpu_batch_flush(gpu_batch *b) {
    if (b->count > 0 && b->status == CLEAVE_OK)
        b->status = b->stream->device->ops->copy_pieces(b->stream,
                                                        &(piece_span){b->pieces, b->count}, false);
    b->count = 0;
    return b->status;
}

static void add_to_batch(const strided_copy *c, void *context) {
    gpu_batch *b = context;
    if (c->depth > PIECE_AXES) {
        for (int64_t i = 0; i < c->axis[0].count; i++) {
            strided_copy part = strided_narrowed(c, 0, i, 1);
            add_to_batch(&part, b);
        }
        return;
    }
    bool goes_alone = strided_bytes(c) > LARGEST_IN_BATCH;
    if (goes_alone)
        (void)gpu_batch_flush(b);
    b->pieces[b->count++] = piece_of(c);
    if (goes_alone || b->count == PIECES_PER_LAUNCH)
        (void)gpu_batch_flush(b);
}

void gpu_batch_add(gpu_batch *b, const strided_copy *copy) {
    strided_each_chunk(copy, LARGEST_PIECE, add_to_batch, b);
}
