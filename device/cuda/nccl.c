/* Broadcast, all-to-all and all-reduce. NCCL is loaded at first use, so a program starts without
 * it.
 *
 * One thread drives every rank, in one group, under the runtime's lock and while no kernel
 * function runs. So all ranks see one order, and no blocking call falls between two ranks'
 * launches (N3, N4, N10). */
#include "device/cuda/backend.h"

#include <dlfcn.h>
#include <nccl.h>
#include <pthread.h>
#include <string.h>

#define NCCL_FUNCTIONS(X)                                                                          \
    X(GetVersion)                                                                                  \
    X(GetErrorString)                                                                              \
    X(CommInitAll)                                                                                 \
    X(CommDestroy)                                                                                 \
    X(CommAbort)                                                                                   \
    X(CommGetAsyncError)                                                                           \
    X(GroupStart)                                                                                  \
    X(GroupEnd)                                                                                    \
    X(Broadcast)                                                                                   \
    X(AllReduce)                                                                                   \
    X(Send)                                                                                        \
    X(Recv)

#define FIRST_VERSION_WITH_SHARED_GPUS 23003

static struct {
    int version;                                    /* 0 if the library is missing */
#define DECLARE(name) __typeof__(nccl##name) *name; // NOLINT(bugprone-macro-parentheses)
    NCCL_FUNCTIONS(DECLARE)
} nccl;

typedef struct communicator {
    int rank_count; /* 0 if the GPUs cannot form one */
    ncclComm_t ranks[CLEAVE_MAX_DEVICES];
    device *devices[CLEAVE_MAX_DEVICES];
    int rank_of_device[CLEAVE_MAX_DEVICES];
} communicator;

static bool find_function(void *library, const char *name, void *function) {
    void *address = dlsym(library, name);
    memcpy(function, &address, sizeof address);
    return address != NULL;
}

/* A copy that the program has already loaded comes first, since two versions do not mix. */
static void load_library(void) {
    void *library = RTLD_DEFAULT;
    if (!dlsym(library, "ncclCommInitAll")) {
        library = dlopen("libnccl.so.2", RTLD_NOW | RTLD_LOCAL);
        if (!library)
            return;
    }
    bool complete = true;
#define FIND(name) complete &= find_function(library, "nccl" #name, (void *)&nccl.name);
    NCCL_FUNCTIONS(FIND)
    if (!complete || nccl.GetVersion(&nccl.version) != ncclSuccess)
        nccl.version = 0;
}

int nccl_version(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_library);
    return nccl.version;
}

static cleave_status nccl_check(ncclResult_t result, const char *what) {
    if (result == ncclSuccess)
        return CLEAVE_OK;
    return FAIL(CLEAVE_ERR_DEVICE, "NCCL: %s failed: %s", what, nccl.GetErrorString(result));
}

/* N2 */
static bool allows_shared_gpus(void) {
    const char *setting = getenv("NCCL_MULTI_RANK_GPU_ENABLE");
    return setting && strcmp(setting, "1") == 0 && nccl_version() >= FIRST_VERSION_WITH_SHARED_GPUS;
}

static void connect_ranks(const machine *m, communicator *c) {
    int ordinals[CLEAVE_MAX_DEVICES], count = 0;
    bool shares_a_gpu = false;
    for (device *d = m->devices; d < m->devices + m->count; d++) {
        if (!device_is_gpu(d) || !device_is_here(d))
            continue;
        for (int rank = 0; rank < count; rank++)
            shares_a_gpu |= ordinals[rank] == d->ordinal;
        c->rank_of_device[d->index] = count;
        c->devices[count] = d;
        ordinals[count++] = d->ordinal;
    }
    if ((!shares_a_gpu || allows_shared_gpus()) && nccl_version() > 0 &&
        nccl.CommInitAll(c->ranks, count, ordinals) == ncclSuccess)
        c->rank_count = count;
}

bool nccl_can_collect(machine *m) {
    if (!m->communicator) {
        m->communicator = calloc(1, sizeof(communicator));
        if (!m->communicator)
            return false;
        connect_ranks(m, m->communicator);
    }
    return ((const communicator *)m->communicator)->rank_count > 0;
}

static cudaStream_t stream_of(const device *d) {
    return d->streams[STREAM_COLLECTIVE]->native;
}

static ncclResult_t enqueue_broadcast(const communicator *c, const transfer *const *transfers,
                                      int count) {
    const transfer *first = transfers[0];
    size_t bytes = (size_t)first->copy.width;
    int root = c->rank_of_device[first->from->index];
    void *targets[CLEAVE_MAX_DEVICES] = {0};
    targets[root] = (void *)first->copy.from; /* in place, so the root writes nothing (N7) */
    for (int i = 0; i < count; i++)
        targets[c->rank_of_device[transfers[i]->to->index]] = transfers[i]->copy.to;
    ncclResult_t result = ncclSuccess;
    for (int rank = 0; rank < c->rank_count && result == ncclSuccess; rank++)
        result =
            nccl.Broadcast(rank == root ? first->copy.from : targets[rank], targets[rank], bytes,
                           ncclUint8, root, c->ranks[rank], stream_of(c->devices[rank]));
    return result;
}

static ncclResult_t enqueue_exchange(const communicator *c, const transfer *const *transfers,
                                     int count) {
    ncclResult_t result = ncclSuccess;
    for (int i = 0; i < count && result == ncclSuccess; i++) {
        const transfer *t = transfers[i];
        size_t bytes = (size_t)t->copy.width;
        int sender = c->rank_of_device[t->from->index], receiver = c->rank_of_device[t->to->index];
        result = nccl.Send(t->copy.from, bytes, ncclUint8, receiver, c->ranks[sender],
                           stream_of(t->from));
        if (result == ncclSuccess)
            result = nccl.Recv(t->copy.to, bytes, ncclUint8, sender, c->ranks[receiver],
                               stream_of(t->to));
    }
    return result;
}

static ncclDataType_t nccl_type(const cleave_dtype *dtype) {
    bool is_wide = cleave_dtype_size(dtype) == 8;
    if (cleave_dtype_kind(dtype) == CLEAVE_KIND_FLOAT)
        return is_wide ? ncclFloat64 : ncclFloat32;
    if (cleave_dtype_kind(dtype) == CLEAVE_KIND_INT)
        return is_wide ? ncclInt64 : ncclInt32;
    return is_wide ? ncclUint64 : ncclUint32;
}

static ncclResult_t enqueue_all_reduce(const communicator *c, const cleave_buffer *buffers,
                                       cleave_reduction op) {
    ncclRedOp_t combine = op == CLEAVE_SUM    ? ncclSum
                          : op == CLEAVE_PROD ? ncclProd
                          : op == CLEAVE_MIN  ? ncclMin
                                              : ncclMax;
    ncclResult_t result = ncclSuccess;
    for (int rank = 0; rank < c->rank_count && result == ncclSuccess; rank++)
        result = nccl.AllReduce(buffers[rank].data, buffers[rank].data, (size_t)buffers[rank].count,
                                nccl_type(buffers[rank].dtype), combine, c->ranks[rank],
                                stream_of(c->devices[rank]));
    return result;
}

static cleave_status open_group(const char *what) {
    return nccl_check(nccl.GroupStart(), what);
}

/* NCCL does not say which error of CUDA it met. One that sticks is the real cause (C22). */
static cleave_status check_devices(const communicator *c) {
    for (int rank = 0; rank < c->rank_count; rank++) {
        cudaError_t state = cudaStreamQuery(stream_of(c->devices[rank]));
        if (state != cudaErrorNotReady)
            CLEAVE_TRY(cuda_check(c->devices[rank], state, "running enqueued work"));
    }
    return CLEAVE_OK;
}

/* The group is closed whatever happened inside it (N13). */
static cleave_status close_group(const machine *m, ncclResult_t inside, const char *what) {
    ncclResult_t closing = nccl.GroupEnd(), result = inside != ncclSuccess ? inside : closing;
    if (result == ncclUnhandledCudaError)
        CLEAVE_TRY(check_devices(m->communicator));
    return nccl_check(result, what);
}

cleave_status nccl_broadcast(machine *m, const transfer *const *transfers, int count) {
    CLEAVE_TRY(open_group("a broadcast"));
    return close_group(m, enqueue_broadcast(m->communicator, transfers, count), "a broadcast");
}

cleave_status nccl_exchange(machine *m, const transfer *const *transfers, int count) {
    CLEAVE_TRY(open_group("an all-to-all"));
    return close_group(m, enqueue_exchange(m->communicator, transfers, count), "an all-to-all");
}

cleave_status nccl_all_reduce(machine *m, const cleave_buffer *buffers, cleave_reduction op) {
    CLEAVE_TRY(open_group("an all-reduce"));
    return close_group(m, enqueue_all_reduce(m->communicator, buffers, op), "an all-reduce");
}

/* After an asynchronous error a stream may never finish, so its events say nothing (N14). */
cleave_status nccl_check_health(machine *m) {
    const communicator *c = m->communicator;
    for (int rank = 0; c && rank < c->rank_count; rank++) {
        ncclResult_t state = ncclSuccess;
        if (c->devices[rank]->streams[STREAM_COLLECTIVE]->outstanding_count > 0)
            CLEAVE_TRY(nccl_check(nccl.CommGetAsyncError(c->ranks[rank], &state), "a query"));
        CLEAVE_TRY(nccl_check(state, "a collective"));
    }
    return CLEAVE_OK;
}

static void end_ranks(communicator *c, ncclResult_t (*end)(ncclComm_t)) {
    for (int rank = 0; c && rank < c->rank_count; rank++)
        end(c->ranks[rank]);
    if (c)
        c->rank_count = 0;
}

void nccl_abort(machine *m) {
    end_ranks(m->communicator, nccl.CommAbort);
}

void nccl_close(machine *m) {
    end_ranks(m->communicator, nccl.CommDestroy);
    free(m->communicator);
    m->communicator = NULL;
}
