/* Opens and closes a runtime's devices, and accounts for their memory and traffic. */
#include "device/machine.h"

#include "device/gpu_stream.h"

#include <cleave/task.h>

#include <string.h>

#define RESULTS_PER_SLAB 256

static cleave_status open_device(machine *m, int index, cleave_device_kind kind, int ordinal) {
    device *d = &m->devices[index];
    *d = (device){.machine = m, .index = index, .kind = kind, .ordinal = ordinal};
    if (kind != CLEAVE_DEVICE_CUDA) {
        host_device_open(d);
        if (kind == CLEAVE_DEVICE_HOST)
            m->host = d;
        return CLEAVE_OK;
    }
    if (m->gpu_count++ == 0)
        m->gpu = d;
    CLEAVE_TRY(cuda_device_open(d));
    for (int role = 0; role < STREAM_ROLES; role++)
        CLEAVE_TRY(gpu_stream_create(d, &d->streams[role]));
    return CLEAVE_OK;
}

static cleave_status open_devices(machine *m, const device_list *wanted, int first, int count,
                                  int64_t budget) {
    m->devices = calloc((size_t)count + 1, sizeof *m->devices);
    if (!m->devices)
        return out_of_memory();
    m->count = m->total = count;
    for (int i = 0; i < wanted->count; i++)
        CLEAVE_TRY(open_device(m, first + i, wanted->items[i].kind, wanted->items[i].ordinal));
    if (!m->host)
        CLEAVE_TRY(open_device(m, m->total++, CLEAVE_DEVICE_HOST, -1));
    if (m->gpu)
        CLEAVE_TRY(cuda_devices_connect(m));
    for (device *d = m->devices + first; d < m->devices + first + wanted->count; d++) {
        if (device_is_gpu(d) && wanted->gpu_sharers > 1)
            d->budget /= wanted->gpu_sharers;
        if (d != m->host && budget > 0)
            d->budget = device_is_gpu(d) ? min64(budget, d->budget) : budget;
        for (int i = 0; i < m->count && d->kind == CLEAVE_DEVICE_EMU; i++)
            if (m->devices[i].kind == CLEAVE_DEVICE_EMU && i != d->index)
                d->peers |= CLEAVE_ON(i);
    }
    return CLEAVE_OK;
}

cleave_status machine_open_part(machine *m, const device_list *wanted, int first, int count,
                                int64_t budget) {
    *m = (machine){0};
    list_init(&m->streams);
    list_init(&m->launching);
    list_init(&m->due);
    host_pool_init(&m->pool);
    cleave_status status = open_devices(m, wanted, first, count, budget);
    if (status != CLEAVE_OK)
        machine_close(m);
    return status;
}

cleave_status machine_open(machine *m, const char *spec, int64_t budget) {
    device_list wanted;
    CLEAVE_TRY(device_spec_parse(spec, cuda_count_gpus, &wanted));
    return machine_open_part(m, &wanted, 0, wanted.count, budget);
}

void machine_close(machine *m) {
    for (int64_t i = 0; i < m->result_slabs.count; i++)
        m->gpu->ops->free_host(m->gpu, CLEAVE_HOST_MAPPED, m->result_slabs.items[i]);
    VECTOR_FREE(&m->result_slabs);
    VECTOR_FREE(&m->free_results);
    for (device *d = m->devices; m->devices && d < m->devices + m->total; d++)
        if (d->ops && d->ops->close)
            d->ops->close(d);
    LIST_EACH (gpu_stream, gs, &m->streams, link)
        gpu_stream_destroy(gs);
    host_pool_clear(&m->pool);
    failure_release(m->lost);
    free(m->devices);
}

void machine_trim(machine *m) {
    for (device *d = m->devices; d < m->devices + m->total; d++)
        if (d->ops && d->ops->trim)
            d->ops->trim(d);
    host_pool_clear(&m->pool);
}

static bool needs_cuda_allocator(const device *d, cleave_host_memory kind) {
    return d->kind == CLEAVE_DEVICE_HOST && kind != CLEAVE_HOST_PAGEABLE && d->machine->gpu;
}

cleave_status device_allocate(device *d, cleave_host_memory kind, int64_t bytes, void **memory) {
    machine *m = d->machine;
    CLEAVE_TRY(needs_cuda_allocator(d, kind)
                   ? m->gpu->ops->allocate_host(m->gpu, kind, bytes, memory)
                   : d->ops->allocate(d, bytes, memory));
    if (d != m->host) {
        d->used += bytes;
        m->stats.device_bytes += bytes;
        m->stats.peak_device_bytes = max64(m->stats.peak_device_bytes, d->used);
    }
    return CLEAVE_OK;
}

void device_free(device *d, cleave_host_memory kind, void *memory, int64_t bytes) {
    machine *m = d->machine;
    if (needs_cuda_allocator(d, kind))
        m->gpu->ops->free_host(m->gpu, kind, memory);
    else
        d->ops->free(d, memory, bytes);
    if (d != m->host) {
        d->used -= bytes;
        m->stats.device_bytes -= bytes;
    }
}

cleave_status machine_take_result(machine *m, void **slot) {
    if (m->free_results.count == 0) {
        /* The list has room for every slot, so returning one cannot fail. */
        CLEAVE_TRY(VECTOR_RESERVE(&m->result_slabs, 1));
        CLEAVE_TRY(
            VECTOR_RESERVE(&m->free_results, (m->result_slabs.count + 1) * RESULTS_PER_SLAB));
        void *slab;
        CLEAVE_TRY(m->gpu->ops->allocate_host(
            m->gpu, CLEAVE_HOST_MAPPED, (int64_t)RESULTS_PER_SLAB * CLEAVE_MAX_RESULT, &slab));
        m->result_slabs.items[m->result_slabs.count++] = slab;
        for (int64_t i = 0; i < RESULTS_PER_SLAB; i++)
            machine_return_result(m, (char *)slab + i * CLEAVE_MAX_RESULT);
    }
    *slot = memset(m->free_results.items[--m->free_results.count], 0, CLEAVE_MAX_RESULT);
    return CLEAVE_OK;
}

void machine_return_result(machine *m, void *slot) {
    m->free_results.items[m->free_results.count++] = slot;
}

/* Emulated links are slowed in proportion to a core's speed, so that placement weighs moving
 * against computing as it would on GPUs. */
double link_seconds(const device *to, const device *from, int64_t bytes) {
    bool are_peers = from->kind != CLEAVE_DEVICE_HOST && (to->peers & CLEAVE_ON(from->index));
    bool via_host = to->kind != CLEAVE_DEVICE_HOST && from->kind != CLEAVE_DEVICE_HOST;
    double pcie = device_is_gpu(to) || device_is_gpu(from) ? 20e9 : 0.2e9;
    double speed = to == from ? 50 * pcie : are_peers ? 4 * pcie : via_host ? pcie / 2 : pcie;
    return (to == from ? 2e-6 : 10e-6) + (double)bytes / speed;
}

void transfer_count(const transfer *t) {
    machine *m = t->to->machine;
    cleave_stats *stats = &m->stats;
    int64_t bytes = strided_bytes(&t->copy);
    if (t->to == t->from)
        stats->bytes_within_devices += bytes;
    else if (t->to == m->host)
        stats->bytes_to_host += bytes;
    else if (t->from == m->host)
        stats->bytes_to_device += bytes;
    else
        stats->bytes_between_devices += bytes;
}
