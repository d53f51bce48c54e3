/* Drives NCCL through the device layer, so that even a machine with one GPU runs the real library:
 * as one rank, as two ranks on the card where its version allows that (N2), and on all GPUs. */
#include "device/poll.h"
#include "tests/support/harness.h"

#include <string.h>

#define BYTES 70001
#define MOST_RANKS 8

/* Each rank has a block to send, and one to receive into for every sender. */
typedef struct ranks {
    machine machine;
    int count;
    void *host, *memory[MOST_RANKS];
} ranks;

static int64_t memory_bytes(const ranks *r) {
    return (int64_t)(r->count + 1) * BYTES;
}

static char *inbox(const ranks *r, int receiver, int sender) {
    return (char *)r->memory[receiver] + (int64_t)(sender + 1) * BYTES;
}

static void finish_streams(machine *m, stream_role role) {
    for (device *d = m->devices; d < m->devices + m->count; d++) {
        fence *end;
        OK(gpu_stream_mark(d->streams[role], NULL, &end));
        fence_release(end);
    }
    LIST_EACH (errand, e, &m->errands, link) {
        list_remove(&e->link);
        e->run(e);
        e->finish(e);
    }
    while (machine_wants_poll(m)) {
        gpu_poll p;
        poll_begin(m, &p);
        poll_ask(&p);
        poll_end(&p);
    }
    OK(failure_report(m->lost));
}

static void copy_block(ranks *r, device *to, void *target, device *from, const void *source) {
    transfer t = {{.to = target, .from = source, .width = BYTES}, to, from, true};
    OK(r->machine.gpu->ops->copy(&t));
    finish_streams(&r->machine, device_is_gpu(to) ? STREAM_UPLOAD : STREAM_DOWNLOAD);
}

static void fill_as_rank(void *block, int rank) {
    random_fill(&(random_source){(uint64_t)rank}, block, BYTES);
}

static void check_block(ranks *r, int holder, const void *block, int sender) {
    static char expected[BYTES];
    fill_as_rank(expected, sender);
    copy_block(r, r->machine.host, r->host, &r->machine.devices[holder], block);
    assert_memory_equal(r->host, expected, BYTES);
}

static void open_ranks(ranks *r, const char *spec) {
    machine *m = &r->machine;
    OK(machine_open(m, spec, 0));
    r->count = m->count;
    OK(m->gpu->ops->allocate_host(m->gpu, CLEAVE_HOST_PINNED, BYTES, &r->host));
    for (int rank = 0; rank < r->count; rank++) {
        OK(m->gpu->ops->allocate(&m->devices[rank], memory_bytes(r), &r->memory[rank]));
        finish_streams(m, STREAM_MEMORY);
        fill_as_rank(r->host, rank);
        copy_block(r, &m->devices[rank], r->memory[rank], m->host, r->host);
    }
}

static void close_ranks(ranks *r) {
    device *gpu = r->machine.gpu;
    for (int rank = 0; rank < r->count; rank++)
        gpu->ops->free(&r->machine.devices[rank], r->memory[rank], memory_bytes(r));
    gpu->ops->free_host(gpu, CLEAVE_HOST_PINNED, r->host);
    machine_close(&r->machine);
}

/* Senders from `first` on reach every other rank. A lone rank reaches itself. */
static void send_and_check(ranks *r, int first, bool is_broadcast) {
    machine *m = &r->machine;
    transfer transfers[MOST_RANKS * MOST_RANKS];
    const transfer *pointers[COUNT_OF(transfers)];
    int count = 0;
    for (int from = first; from < r->count; from++)
        for (int to = 0; to < r->count; to++) {
            if (to == from && r->count > 1)
                continue;
            memset(r->host, 0, BYTES);
            copy_block(r, &m->devices[to], inbox(r, to, from), m->host, r->host);
            strided_copy copy = {.to = inbox(r, to, from), .from = r->memory[from], .width = BYTES};
            transfers[count] = (transfer){copy, &m->devices[to], &m->devices[from], false};
            pointers[count] = &transfers[count];
            count++;
        }
    OK(is_broadcast ? m->gpu->ops->broadcast(m, pointers, count)
                    : m->gpu->ops->exchange(m, pointers, count));
    finish_streams(m, STREAM_COLLECTIVE);
    for (const transfer *t = transfers; t < transfers + count; t++) {
        check_block(r, t->to->index, t->copy.to, t->from->index);
        check_block(r, t->from->index, t->copy.from, t->from->index);
    }
}

/* The version of NCCL. Skips the test without it, or off GPUs. */
static int require_nccl(cleave_runtime *rt) {
    cleave_runtime_info info = {.size = sizeof info};
    if (!cleave_devices_of_kind(rt, CLEAVE_DEVICE_CUDA))
        skip();
    OK(cleave_runtime_describe(rt, &info));
    if (info.nccl_version == 0)
        skip();
    return info.nccl_version;
}

static void collect_on(const char *spec, bool is_possible) {
    ranks r;
    open_ranks(&r, spec);
    assert_int_equal(r.machine.gpu->ops->start_collectives(&r.machine), is_possible);
    if (is_possible) {
        send_and_check(&r, r.count - 1, true);
        send_and_check(&r, 0, false);
    }
    close_ranks(&r);
}

static void one_rank_sends_to_itself(void **state) {
    require_nccl(*state);
    collect_on("cuda:0", true);
}

static void two_ranks_share_a_card_only_where_nccl_allows(void **state) {
    collect_on("cuda:0,0", require_nccl(*state) >= 23003);
}

static void every_gpu_is_a_rank(void **state) {
    int gpus;
    require_nccl(*state);
    OK(cuda_count_gpus(&gpus));
    if (gpus < 2)
        skip();
    collect_on(gpus <= MOST_RANKS ? "cuda" : "cuda:0,1,2,3,4,5,6,7", true);
}

/* NCCL reads its settings once, so this comes before anything can load it. */
__attribute__((constructor)) static void allow_shared_gpus(void) {
    setenv("NCCL_MULTI_RANK_GPU_ENABLE", "1", 1);
}

SUITE_MAIN(SUITE_TEST(one_rank_sends_to_itself),
           SUITE_TEST(two_ranks_share_a_card_only_where_nccl_allows),
           SUITE_TEST(every_gpu_is_a_rank))
