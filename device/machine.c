/* Opens and closes a runtime's devices, and accounts for their memory and traffic. */
#include "device/machine.h"

#include "device/block.h"
#include "device/gpu_stream.h"
#include "device/phantom.h"

#include <cleave/task.h>

#include <string.h>

#define RESULTS_PER_SLAB 256

static cleave_status open_device(machine *m, int index, cleave_device_kind kind, int ordinal) {
    device *d = &m->devices[index];
    *d = (device){.machine = m, .index = index, .kind = kind, .ordinal = ordinal};
    d->place = m->here_count++;
    m->here[d->place] = d;
    d->links_from = m->links + (ptrdiff_t)d->place * (m->own.range.count + 1);
    list_init(&d->idle_events);
    list_init(&d->idle_timed_events);
    list_init(&d->pool.idle);
    if (kind != CLEAVE_DEVICE_CUDA) {
        host_device_open(d);
        if (m->phantom)
            phantom_device_open(d);
        if (kind == CLEAVE_DEVICE_HOST)
            m->host = d;
        return CLEAVE_OK;
    }
    if (m->gpu_count++ == 0)
        m->gpu = d;
    if (m->phantom)
        phantom_device_open(d);
    else
        CLEAVE_TRY(cuda_device_open(d));
    for (int role = 0; role < STREAM_ROLES; role++) {
        CLEAVE_TRY(gpu_stream_create(d, &d->streams[role]));
        d->streams[role]->has_role = true;
    }
    return CLEAVE_OK;
}

static const device *find_tightest(const machine *m, device_set set) {
    const device *tightest = &m->devices[set.first];
    FOR_EACH_DEVICE (d, set)
        tightest = m->devices[d].budget < tightest->budget ? &m->devices[d] : tightest;
    return tightest;
}

const device *machine_tightest(const machine *m, device_set set) {
    return set.count == m->count ? m->job.tightest : find_tightest(m, set);
}

static device_census census_of(const machine *m, cleave_device_range range) {
    device_census census = {range, find_tightest(m, device_set_of_range(range))};
    for (const device *d = m->devices + range.first; d < m->devices + range.first + range.count;
         d++) {
        census.of_kind[d->kind]++;
        census.gpu_memory += device_is_gpu(d) ? d->memory : 0;
    }
    return census;
}

void machine_take_census(machine *m) {
    m->job = census_of(m, (cleave_device_range){0, m->count});
    m->own = census_of(m, m->own.range);
}

static cleave_status open_devices(machine *m, const device_list *wanted, int first, int count,
                                  int64_t budget) {
    const size_t places = (size_t)wanted->count + 1;
    m->devices = calloc((size_t)count + 1, sizeof *m->devices);
    m->links = calloc(places * places, sizeof *m->links);
    if (!m->devices || !m->links)
        return out_of_memory();
    m->count = count;
    m->own.range = (cleave_device_range){first, wanted->count};
    for (int i = 0; i < wanted->count; i++)
        CLEAVE_TRY(open_device(m, first + i, wanted->items[i].kind, wanted->items[i].ordinal));
    if (!m->host)
        CLEAVE_TRY(open_device(m, count, CLEAVE_DEVICE_HOST, -1));
    if (m->gpu && !m->phantom)
        CLEAVE_TRY(cuda_devices_connect(m));
    for (device *d = m->devices + first; d < m->devices + first + wanted->count; d++) {
        if (device_is_gpu(d) && wanted->gpu_sharers > 1)
            d->budget /= wanted->gpu_sharers;
        if (d != m->host && budget > 0)
            d->budget = device_is_gpu(d) ? min64(budget, d->budget) : budget;
        bool reaches_its_kind = d->kind == CLEAVE_DEVICE_EMU || (m->phantom && device_is_gpu(d));
        for (int i = first; i < first + wanted->count && reaches_its_kind; i++)
            if (m->devices[i].kind == d->kind && i != d->index)
                d->peers |= device_bit(i);
    }
    machine_take_census(m);
    return CLEAVE_OK;
}

cleave_status machine_open_part(machine *m, const device_list *wanted, int first, int count,
                                int64_t budget) {
    *m = (machine){.host_memory = job_memory_read(), .phantom = phantom_to_open};
    m->host_capacity = m->phantom ? m->phantom->host_memory : m->host_memory.capacity;
    list_init(&m->due);
    list_init(&m->errands);
    list_init(&m->lasting_blocks);
    list_init(&m->behind_pinning);
    list_init(&m->slow_frees.begun);
    list_init(&m->slow_frees.waiting);
    list_init(&m->next_in_line);
    list_init(&m->behind_collectives);
    list_init(&m->busy_streams);
    list_init(&m->nccl.waiters);
    cleave_status status = open_devices(m, wanted, first, count, budget);
    if (status != CLEAVE_OK)
        machine_close(m);
    return status;
}

cleave_status machine_count_gpus(int *count) {
    if (!phantom_to_open)
        return cuda_count_gpus(count);
    *count = phantom_to_open->gpus;
    return CLEAVE_OK;
}

cleave_status machine_open(machine *m, const char *spec, int64_t budget) {
    device_list wanted;
    CLEAVE_TRY(device_spec_parse(spec, machine_count_gpus, &wanted));
    return machine_open_part(m, &wanted, 0, wanted.count, budget);
}

/* NCCL goes with the first GPU, before any stream that it has used. */
static void close_gpu(device *d) {
    d->ops->close(d);
    for (int role = 0; role < STREAM_ROLES; role++)
        if (d->streams[role])
            gpu_stream_destroy(d->streams[role]);
    gpu_events_close(d);
    d->ops->forget(d);
}

void machine_close(machine *m) {
    if (m->here_count > 0)
        blocks_close(m);
    VECTOR_FREE(&m->free_results);
    for (int i = 0; i < m->here_count; i++)
        if (device_is_gpu(m->here[i]) && device_is_here(m->here[i]))
            close_gpu(m->here[i]);
    failure_release(m->lost);
    free(m->links);
    free(m->devices);
}

void machine_trim(machine *m) {
    for (int i = 0; i < m->here_count; i++)
        if (m->here[i]->ops->trim)
            m->here[i]->ops->trim(m->here[i]);
}

int64_t machine_capacity(const machine *m) {
    return m->host_capacity + m->job.gpu_memory;
}

void device_count_used(device *d, int64_t bytes) {
    machine *m = d->machine;
    if (d == m->host)
        return;
    d->used += bytes;
    m->stats.device_bytes += bytes;
    m->stats.peak_device_bytes = max64(m->stats.peak_device_bytes, d->used);
}

static void start_collectives(errand *self) {
    machine *m = self->machine;
    m->nccl.has_started = m->gpu->ops->start_collectives(m);
}

static void announce_collectives(errand *self) {
    machine *m = self->machine;
    m->nccl.support = m->nccl.has_started ? COLLECTIVES_READY : COLLECTIVES_UNAVAILABLE;
    list_move_all(&m->due, &m->nccl.waiters);
}

collective_support machine_collective_support(machine *m) {
    if (m->nccl.support == COLLECTIVES_UNTRIED) {
        m->nccl.support = COLLECTIVES_STARTING;
        m->nccl.start = (errand){.machine = m,
                                 .run = start_collectives,
                                 .finish = announce_collectives,
                                 .is_long = true};
        list_append(&m->errands, &m->nccl.start.link);
    }
    return m->nccl.support;
}

cleave_status machine_take_result(machine *m, memory_block **orders, void **slot) {
    *slot = NULL;
    if (m->free_results.count == 0) {
        /* The list has room for every slot, so returning one cannot fail. */
        CLEAVE_TRY(VECTOR_RESERVE(&m->free_results, m->result_count + RESULTS_PER_SLAB));
        char *slab;
        CLEAVE_TRY(block_take_lasting(
            m, CLEAVE_HOST_MAPPED, (int64_t)RESULTS_PER_SLAB * CLEAVE_MAX_RESULT, orders, &slab));
        if (!slab)
            return CLEAVE_OK;
        m->result_count += RESULTS_PER_SLAB;
        for (int64_t i = 0; i < RESULTS_PER_SLAB; i++)
            machine_return_result(m, slab + i * CLEAVE_MAX_RESULT);
    }
    *slot = memset(m->free_results.items[--m->free_results.count], 0, CLEAVE_MAX_RESULT);
    return CLEAVE_OK;
}

void machine_return_result(machine *m, void *slot) {
    m->free_results.items[m->free_results.count++] = slot;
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
