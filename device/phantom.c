/* A table of device functions that do nothing. */
#include "device/phantom.h"

#include "device/machine.h"

#include <stdio.h>

/* As for a real GPU. */
#define BUDGET_PERCENT 90

/* No processor maps this, whether or not it ignores an address's top byte. All blocks share it. */
#define NOWHERE ((uintptr_t)0x4080 << 48)

_Thread_local const phantom_hardware *phantom_to_open;

static bool is_real(const void *memory) {
    return (uintptr_t)memory != NOWHERE;
}

static cleave_status phantom_allocate(device *d, int64_t bytes, void **memory) {
    if (device_is_gpu(d) || bytes > LARGEST_REAL_BLOCK)
        *memory = (void *)NOWHERE; // NOLINT(performance-no-int-to-ptr)
    else
        *memory = aligned_alloc(64, (size_t)round_up(bytes, 64));
    return *memory ? CLEAVE_OK : out_of_memory();
}

static void phantom_free(device *d, void *memory, int64_t bytes) {
    (void)d, (void)bytes;
    if (is_real(memory))
        free(memory);
}

static cleave_status allocate_host(device *d, cleave_host_memory kind, int64_t bytes,
                                   void **memory) {
    (void)kind;
    return phantom_allocate(d->machine->host, bytes, memory);
}

static void free_host(device *d, cleave_host_memory kind, void *memory) {
    (void)kind;
    phantom_free(d, memory, 0);
}

static void leave_device(device *d) {
    (void)d;
}

static cleave_status activate(device *d) {
    (void)d;
    return CLEAVE_OK;
}

static void call_on(device *d, void (*function)(void *), void *argument) {
    (void)d;
    function(argument);
}

/* A program that asks for a stream gets CUDA's default one, which it cannot come to harm with. */
static cleave_status create_stream(device *d, void **stream) {
    (void)d;
    *stream = NULL;
    return CLEAVE_OK;
}

static cleave_status create_event(device *d, bool is_timed, void **event) {
    (void)is_timed;
    *event = d;
    return CLEAVE_OK;
}

static void destroy(device *d, void *stream_or_event) {
    (void)d, (void)stream_or_event;
}

static cleave_status use_event(device *d, void *stream, void *event) {
    (void)d, (void)stream, (void)event;
    return CLEAVE_OK;
}

static cleave_status query_event(device *d, void *event, bool *complete) {
    (void)d, (void)event;
    *complete = true;
    return CLEAVE_OK;
}

static cleave_status follow_producer(device *d, void *ours, void *theirs, bool may_be_elsewhere) {
    (void)may_be_elsewhere;
    return use_event(d, ours, theirs);
}

/* So nothing is added to the models. */
static double event_seconds(device *d, void *start, void *end) {
    (void)d, (void)start, (void)end;
    return 0;
}

static cleave_status copy(const transfer *t) {
    (void)t;
    return CLEAVE_OK;
}

static cleave_status copy_staged(const transfer *t, strided_copy *chunks, int64_t count) {
    (void)t, (void)chunks, (void)count;
    return CLEAVE_OK;
}

static cleave_status copy_pieces(const gpu_stream *gs, piece_span *all, bool on_host) {
    (void)gs, (void)all, (void)on_host;
    return CLEAVE_OK;
}

static bool start_collectives(machine *m) {
    (void)m;
    return true;
}

static cleave_status collect(machine *m, const transfer *const *transfers, int count) {
    (void)m, (void)transfers, (void)count;
    return CLEAVE_OK;
}

static cleave_status all_reduce(machine *m, const cleave_buffer *buffers, cleave_reduction op) {
    (void)m, (void)buffers, (void)op;
    return CLEAVE_OK;
}

static bool name_job(machine *m, communicator_name *name) {
    (void)m;
    *name = (communicator_name){0};
    return true;
}

static bool join_job(machine *m, const communicator_name *name) {
    (void)m, (void)name;
    return true;
}

static cleave_status broadcast_in_job(machine *m, char *const *buffers, const job_broadcast *each,
                                      int count) {
    (void)m, (void)buffers, (void)each, (void)count;
    return CLEAVE_OK;
}

static cleave_status check_health(machine *m) {
    (void)m;
    return CLEAVE_OK;
}

static void abandon(machine *m) {
    (void)m;
}

static const device_ops phantom_gpu_ops = {
    .allocate = phantom_allocate,
    .free = phantom_free,
    .close = leave_device,
    .forget = leave_device,
    .trim = leave_device,
    .allocate_host = allocate_host,
    .free_host = free_host,
    .activate = activate,
    .call_on = call_on,
    .stream_create = create_stream,
    .stream_destroy = destroy,
    .event_create = create_event,
    .event_destroy = destroy,
    .event_record = use_event,
    .event_wait = use_event,
    .follow_producer = follow_producer,
    .follow_consumer = use_event,
    .event_query = query_event,
    .event_seconds = event_seconds,
    .copy = copy,
    .copy_staged = copy_staged,
    .copy_pieces = copy_pieces,
    .start_collectives = start_collectives,
    .broadcast = collect,
    .exchange = collect,
    .all_reduce = all_reduce,
    .name_job = name_job,
    .join_job = join_job,
    .broadcast_in_job = broadcast_in_job,
    .check_health = check_health,
    .abandon = abandon,
};

static const device_ops phantom_cpu_ops = {.allocate = phantom_allocate, .free = phantom_free};

void phantom_device_open(device *d) {
    const phantom_hardware *hardware = d->machine->phantom;
    d->ops = device_is_gpu(d) ? &phantom_gpu_ops : &phantom_cpu_ops;
    if (d->kind == CLEAVE_DEVICE_HOST) {
        d->memory = hardware->host_memory;
        return;
    }
    d->memory = d->budget = hardware->gpu_memory;
    if (!device_is_gpu(d))
        return;
    d->budget = d->memory / 100 * BUDGET_PERCENT;
    snprintf(d->name, sizeof d->name, "cuda:%d", d->ordinal);
    snprintf(d->model, sizeof d->model, "%.70s, in a dry run", hardware->gpu_name);
}
