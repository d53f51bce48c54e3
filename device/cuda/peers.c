/* Lets GPUs reach each other's memory, where the hardware says that it can and then really does. */
#include "device/cuda/backend.h"

#include <string.h>

/* Each GPU has a word for every device, and sends its own to its peers. */
#define PROBE_BYTES ((int64_t)(CLEAVE_MAX_DEVICES * sizeof(uint64_t)))

/* Its sets and tables go by the devices' places. */
typedef struct probe {
    machine *machine;
    cleave_devices gpus;
    cleave_devices sources[CLEAVE_MAX_DEVICES]; /* the other cards that may write to each GPU */
    void *on_gpu[CLEAVE_MAX_DEVICES];
    void *on_host; /* pinned, with PROBE_BYTES for each device */
} probe;

static cleave_status grant_pool(const device *d, const device *owner,
                                enum cudaMemAccessFlags flags) {
    struct cudaMemAccessDesc access = {cuda_location_of(d), flags};
    cudaMemPool_t pool = cuda_of(owner)->pool;
    return pool ? cuda_check(d, cudaMemPoolSetAccess(pool, &access, 1), "sharing a memory pool")
                : CLEAVE_OK;
}

/* `d` is current. Ordinary memory and pools are granted separately (C14, C15). Copies work either
 * way (C16). */
static cleave_status link_peer(device *d, const device *owner, probe *p) {
    if (d->ordinal != owner->ordinal) {
        int capable = 0;
        CUDA_TRY(d, cudaDeviceCanAccessPeer(&capable, d->ordinal, owner->ordinal),
                 "querying peer access");
        if (!capable)
            return CLEAVE_OK;
        cudaError_t error = cudaDeviceEnablePeerAccess(owner->ordinal, 0);
        cuda_ignore(error);
        if (error == cudaErrorTooManyPeers)
            return CLEAVE_OK;
        if (error != cudaErrorPeerAccessAlreadyEnabled) {
            CUDA_TRY(d, error, "enabling peer access");
            cuda_of(d)->enabled_peers |= CLEAVE_ON(owner->place);
        }
        CLEAVE_TRY(grant_pool(d, owner, cudaMemAccessFlagsProtReadWrite));
        p->sources[owner->place] |= CLEAVE_ON(d->place);
    }
    d->peers |= device_bit(owner->index);
    return CLEAVE_OK;
}

static cleave_status unlink_peer(device *d, const device *owner, probe *p) {
    (void)p;
    if (d->ordinal == owner->ordinal || !device_has_peer(d, owner))
        return CLEAVE_OK;
    d->peers &= ~device_bit(owner->index);
    if (cuda_of(d)->enabled_peers & CLEAVE_ON(owner->place))
        CUDA_TRY(d, cudaDeviceDisablePeerAccess(owner->ordinal), "disabling peer access");
    return grant_pool(d, owner, cudaMemAccessFlagsProtNone);
}

static cleave_status for_each_pair(probe *p,
                                   cleave_status (*function)(device *, const device *, probe *)) {
    device *const *here = p->machine->here;
    cleave_status status = CLEAVE_OK;
    cuda_begin_blocking();
    for (cleave_devices rest = p->gpus; rest; rest &= rest - 1) {
        device *d = here[lowest_bit(rest)];
        for (cleave_devices owners = p->gpus & ~CLEAVE_ON(d->place); owners && status == CLEAVE_OK;
             owners &= owners - 1)
            CUDA_ON(d, status, function(d, here[lowest_bit(owners)], p));
    }
    cuda_end_exclusion();
    return status;
}

static uint64_t *words_of(const probe *p, const device *d) {
    return (uint64_t *)p->on_host + (int64_t)d->place * CLEAVE_MAX_DEVICES;
}

static uint64_t mark_of(int place) {
    return scramble((uint64_t)place + 1);
}

static cleave_status allocate_words(probe *p, device *d) {
    return cuda_allocate(d, PROBE_BYTES, &p->on_gpu[d->place]);
}

static cleave_status upload_mark(probe *p, device *d) {
    uint64_t *words = memset(words_of(p, d), 0, PROBE_BYTES);
    words[d->place] = mark_of(d->place);
    strided_copy up = {.to = p->on_gpu[d->place], .from = (char *)words, .width = PROBE_BYTES};
    return cuda_copy(&(transfer){up, d, p->machine->host, true});
}

static cleave_status receive_marks(probe *p, device *d) {
    for (cleave_devices rest = p->sources[d->place]; rest; rest &= rest - 1) {
        int source = lowest_bit(rest);
        strided_copy across = {.to = (char *)((uint64_t *)p->on_gpu[d->place] + source),
                               .from = (char *)((uint64_t *)p->on_gpu[source] + source),
                               .width = sizeof(uint64_t)};
        CLEAVE_TRY(cuda_copy(&(transfer){across, d, p->machine->here[source], true}));
    }
    return CLEAVE_OK;
}

static cleave_status download_marks(probe *p, device *d) {
    strided_copy down = {
        .to = (char *)words_of(p, d), .from = p->on_gpu[d->place], .width = PROBE_BYTES};
    return cuda_copy(&(transfer){down, p->machine->host, d, true});
}

/* The streams are drained even after a failure, since the buffers are about to be freed. */
static cleave_status run_step(probe *p, cleave_status (*step)(probe *, device *),
                              stream_role role) {
    cleave_status status = CLEAVE_OK;
    for (cleave_devices rest = p->gpus; rest && status == CLEAVE_OK; rest &= rest - 1)
        status = step(p, p->machine->here[lowest_bit(rest)]);
    for (cleave_devices rest = p->gpus; rest; rest &= rest - 1) {
        const device *d = p->machine->here[lowest_bit(rest)];
        cleave_status drained;
        CUDA_ON(d, drained,
                cuda_check(d, cudaStreamSynchronize(d->streams[role]->native), "checking peers"));
        status = status != CLEAVE_OK ? status : drained;
    }
    return status;
}

/* Sets *deaf to a GPU that has not got what a peer sent it, or to NULL. */
static cleave_status send_marks(probe *p, const device **deaf) {
    CLEAVE_TRY(run_step(p, upload_mark, STREAM_UPLOAD));
    CLEAVE_TRY(run_step(p, receive_marks, STREAM_PEER));
    CLEAVE_TRY(run_step(p, download_marks, STREAM_DOWNLOAD));
    *deaf = NULL;
    for (int i = 0; i < p->machine->own.range.count; i++)
        for (cleave_devices rest = p->sources[i]; rest; rest &= rest - 1)
            if (words_of(p, p->machine->here[i])[lowest_bit(rest)] != mark_of(lowest_bit(rest)))
                *deaf = p->machine->here[i];
    return CLEAVE_OK;
}

/* What loses writes is the host, such as by its IOMMU (C30). So one loss discredits every link,
 * and NCCL, which would use them too. */
static cleave_status check_links(probe *p) {
    machine *m = p->machine;
    const device *deaf;
    CLEAVE_TRY(cuda_allocate_host(m->gpu, CLEAVE_HOST_PINNED, m->own.range.count * PROBE_BYTES,
                                  &p->on_host));
    CLEAVE_TRY(run_step(p, allocate_words, STREAM_MEMORY));
    CLEAVE_TRY(send_marks(p, &deaf));
    if (!deaf)
        return CLEAVE_OK;
    m->nccl.support = COLLECTIVES_UNAVAILABLE;
    CLEAVE_TRY(for_each_pair(p, unlink_peer));
    CLEAVE_TRY(send_marks(p, &deaf));
    if (deaf)
        return FAIL(CLEAVE_ERR_DEVICE,
                    "%s loses what other GPUs copy to it; use one GPU, or do not enable peer "
                    "access before Cleave starts",
                    deaf->name);
    return CLEAVE_OK;
}

cleave_status cuda_link_peers(machine *m) {
    const char *setting = getenv("CLEAVE_PEER_ACCESS");
    if (setting && strcmp(setting, "0") == 0)
        return CLEAVE_OK;
    if (setting && *setting && strcmp(setting, "1") != 0)
        return FAIL(CLEAVE_ERR_INVALID, "CLEAVE_PEER_ACCESS must be 0 or 1, not '%.40s'", setting);
    probe p = {.machine = m};
    for (int i = 0; i < m->own.range.count; i++)
        p.gpus |= device_is_gpu(m->here[i]) ? CLEAVE_ON(i) : 0;
    CLEAVE_TRY(for_each_pair(&p, link_peer));
    cleave_devices linked = 0;
    for (int i = 0; i < m->own.range.count; i++)
        linked |= p.sources[i];
    cleave_status status = linked ? check_links(&p) : CLEAVE_OK;
    for (int i = 0; i < m->own.range.count; i++)
        if (p.on_gpu[i])
            cuda_free(m->here[i], p.on_gpu[i], PROBE_BYTES);
    if (p.on_host)
        cuda_free_host(m->gpu, CLEAVE_HOST_PINNED, p.on_host);
    return status;
}
