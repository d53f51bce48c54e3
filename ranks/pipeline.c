/* A sender's lane copies a parcel and then sends it; a receiver's does the reverse. */
#include "ranks/pipeline.h"

#include "device/gpu_pack.h"

_Static_assert(LARGEST_PARCEL <= MOST_ZEROS, "a sender that has failed sends zeros");

static machine *machine_of(const pipeline *p) {
    return &p->conversation->cluster->runtime->machine;
}

static bool is_staged(const pipeline *p, const parcel_cut *cut) {
    if (!p->places)
        return false;
    const piece_place *place = &p->places[cut->first];
    return cut->count > 1 || place->cells.depth > 0 ||
           (device_is_gpu(place->device) && !p->conversation->cluster->transport.takes_gpu_memory);
}

static char *address_of(const pipeline_lane *lane) {
    const pipeline *p = lane->pipeline;
    if (is_staged(p, &lane->cut))
        return lane->buffer;
    return p->places ? p->places[lane->cut.first].cells.to + lane->cut.offset : NULL;
}

staging_demand pipeline_demand(const pipeline *p) {
    staging_demand demand = {0};
    int64_t parcels = 0;
    for (parcel_cut cut = {0}; parcel_next(&p->plan, &cut); parcels++) {
        int64_t staged = is_staged(p, &cut) ? cut.bytes : 0;
        demand.staged_bytes += staged;
        demand.lane_bytes = max64(demand.lane_bytes, round_up(staged, CACHE_LINE));
    }
    demand.buffer_bytes = demand.lane_bytes * min64(parcels, LANES);
    return demand;
}

/* The copies between a lane's buffer and one memory. */
typedef struct copier {
    bool is_send;
    char *dense;
    gpu_batch *batch; /* NULL on the CPU */
    cleave_status status;
} copier;

/* A copy engine takes a long run, and leaves the GPU's multiprocessors to the program. */
static void copy_part(const strided_copy *cells, void *context) {
    copier *c = context;
    strided_copy in, out, *copy = c->is_send ? &in : &out;
    strided_through(cells, c->dense, &in, &out);
    c->dense += strided_bytes(cells);
    if (!c->batch) {
        strided_run(copy);
    } else if (copy->depth > 0 || copy->width < SMALL_PIECE) {
        gpu_batch_add(c->batch, copy);
    } else if (c->status == CLEAVE_OK) {
        device *gpu = c->batch->stream->device, *host = gpu->machine->host;
        c->status = gpu->ops->copy(
            &(transfer){*copy, c->is_send ? host : gpu, c->is_send ? gpu : host, true});
    }
}

/* Without the lock. Copies the parcel's pieces that are on the batch's GPU, or else on no GPU. */
static cleave_status copy_pieces(const pipeline_lane *lane, gpu_batch *batch) {
    const pipeline *p = lane->pipeline;
    const parcel_cut *cut = &lane->cut;
    copier c = {p->is_send, lane->buffer, batch};
    for (int i = cut->first; i < cut->first + cut->count; i++) {
        const piece_place *place = &p->places[i];
        int64_t bytes = cut->count == 1 ? cut->bytes : p->plan.piece_bytes[i];
        bool is_own =
            batch ? place->device == batch->stream->device : !device_is_gpu(place->device);
        if (is_own && bytes > 0)
            strided_each_between(&place->cells, cut->offset, cut->offset + bytes, copy_part, &c);
        else
            c.dense += bytes;
    }
    return c.status == CLEAVE_OK && batch ? gpu_batch_flush(batch) : c.status;
}

typedef struct lane_work {
    gpu_work work;
    const pipeline_lane *lane;
} lane_work;

static cleave_status enqueue_copies(gpu_work *self) {
    const pipeline_lane *lane = CONTAINER_OF(self, lane_work, work)->lane;
    for (int i = 0; i < self->count; i++)
        CLEAVE_TRY(copy_pieces(lane, &(gpu_batch){.stream = self->turns[i].gpu_stream}));
    return CLEAVE_OK;
}

static cleave_status take_turn(gpu_work *w, gpu_stream *gs) {
    for (int i = 0; i < w->count; i++)
        if (w->turns[i].gpu_stream == gs)
            return CLEAVE_OK;
    return gpu_work_wait(w, gs, &(fence_set){0});
}

static cleave_status post_gpu_copies(pipeline_lane *lane) {
    const pipeline *p = lane->pipeline;
    lane_work *w = gpu_work_new(sizeof *w, machine_of(p)->gpu_count);
    if (!w)
        return out_of_memory();
    w->lane = lane;
    w->work.is_joint = true;
    cleave_status status = CLEAVE_OK;
    for (int i = 0; i < lane->cut.count && status == CLEAVE_OK; i++) {
        const device *d = p->places[lane->cut.first + i].device;
        if (device_is_gpu(d))
            status = take_turn(&w->work, d->streams[p->is_send ? STREAM_DOWNLOAD : STREAM_UPLOAD]);
    }
    if (status == CLEAVE_OK && w->work.count > 0) {
        w->work.enqueue = enqueue_copies;
        lane->copied = fence_retain(w->work.turns[0].done);
    }
    gpu_work_post(&w->work);
    return status;
}

static void begin_parcel(pipeline_lane *lane, int steps);
static void after_copying(pipeline_lane *lane);

static void watch_gpus(job *self) {
    pipeline_lane *lane = CONTAINER_OF(self, pipeline_lane, step);
    cleave_runtime *rt = lane->pipeline->conversation->cluster->runtime;
    runtime_lock(rt);
    after_copying(lane);
    runtime_unlock(rt);
}

static void copy_parcel(job *self) {
    pipeline_lane *lane = CONTAINER_OF(self, pipeline_lane, step);
    pipeline *p = lane->pipeline;
    cleave_runtime *rt = p->conversation->cluster->runtime;
    (void)copy_pieces(lane, NULL);
    runtime_lock(rt);
    cleave_status status = CLEAVE_OK;
    if (rt->machine.gpu && !p->conversation->is_abandoned)
        status = post_gpu_copies(lane);
    if (status != CLEAVE_OK && !p->fault)
        p->fault = failure_capture(status, 0);
    after_copying(lane);
    runtime_unlock(rt);
}

static void begin_copying(pipeline_lane *lane) {
    conversation_retain(lane->pipeline->conversation);
    lane->step.run = copy_parcel;
    list_append(&machine_of(lane->pipeline)->due, &lane->step.link);
}

static void has_travelled(letter *l) {
    pipeline_lane *lane = CONTAINER_OF(l, pipeline_lane, letter);
    if (!lane->pipeline->is_send && is_staged(lane->pipeline, &lane->cut))
        begin_copying(lane);
    else
        begin_parcel(lane, LANES);
}

static void after_copying(pipeline_lane *lane) {
    pipeline *p = lane->pipeline;
    if (lane->copied && lane->copied->state != FENCE_COMPLETE) {
        lane->step.run = watch_gpus;
        list_append(&lane->copied->waiters, &lane->step.link);
        return;
    }
    if (lane->copied && lane->copied->abandoned)
        failure_keep_earliest(&p->fault, machine_of(p)->lost);
    fence_release(lane->copied);
    lane->copied = NULL;
    if (p->is_send)
        letter_send(&lane->letter, has_travelled);
    else if (!p->conversation->is_abandoned)
        begin_parcel(lane, LANES);
    conversation_release(p->conversation);
}

/* A lane has one tag: its sends are synchronous, so each is matched before the next is posted.
 * StarPU-MPI mistakes such a send for one that comes the other way with the same tag. */
static int channel_of(const pipeline_lane *lane) {
    const pipeline *p = lane->pipeline;
    bool goes_up = p->is_send == (p->peer > p->conversation->cluster->position.rank);
    return p->first_channel + goes_up * LANES + (int)(lane - p->lanes);
}

static void begin_parcel(pipeline_lane *lane, int steps) {
    pipeline *p = lane->pipeline;
    while (steps-- > 0) {
        if (parcel_next(&p->plan, &lane->cut))
            continue;
        if (--p->busy_lanes == 0)
            p->finished(p);
        return;
    }
    letter_address(&lane->letter, p->conversation, p->peer, channel_of(lane), address_of(lane),
                   (size_t)lane->cut.bytes);
    lane->letter.parcel.is_synchronous = p->is_send;
    if (!p->is_send)
        letter_receive(&lane->letter, has_travelled);
    else if (!is_staged(p, &lane->cut))
        letter_send(&lane->letter, has_travelled);
    else
        begin_copying(lane);
}

void pipeline_start(pipeline *p, char *buffer) {
    staging_demand demand = pipeline_demand(p);
    p->busy_lanes = LANES;
    for (int i = 0; i < LANES; i++) {
        bool has_buffer = i * demand.lane_bytes < demand.buffer_bytes;
        p->lanes[i] = (pipeline_lane){.pipeline = p};
        p->lanes[i].buffer = has_buffer ? buffer + i * demand.lane_bytes : NULL;
        begin_parcel(&p->lanes[i], i + 1);
    }
}
