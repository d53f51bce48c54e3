/* Broadcast, all-to-all and all-reduce. NCCL is loaded at first use, so a program starts without
 * it.
 *
 * One thread drives every rank, in one group, and no other makes a call that may block meanwhile
 * (N3, N4, N10). NCCL puts back the device that it finds current, so one is selected first (C29).
 */
#include "device/cuda/backend.h"
#include "device/cuda/library.h"

#include <nccl.h>
#include <pthread.h>
#include <string.h>

#define NCCL_FUNCTIONS(X)                                                                          \
    X(GetVersion)                                                                                  \
    X(GetErrorString)                                                                              \
    X(CommInitAll)                                                                                 \
    X(GetUniqueId)                                                                                 \
    X(CommInitRank)                                                                                \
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
/* Older versions take 2,048 calls in a group. */
#define MOST_BROADCASTS_IN_GROUP 32

static struct {
    int version;                                    /* 0 if the library is missing */
#define DECLARE(name) __typeof__(nccl##name) *name; // NOLINT(bugprone-macro-parentheses)
    NCCL_FUNCTIONS(DECLARE)
} nccl;

typedef struct communicator {
    pthread_mutex_t lock; /* keeps an abort and a group apart */
    int rank_count;       /* 0 after an abort */
    ncclComm_t ranks[CLEAVE_MAX_DEVICES];
    device *devices[CLEAVE_MAX_DEVICES];
    int rank_of_device[CLEAVE_MAX_DEVICES]; /* by place */
} communicator;

static void load_library(void) {
    void *library;
    if (!library_open("ncclCommInitAll", (const char *[]){"libnccl.so.2", NULL}, &library))
        return;
    bool complete = true;
#define FIND(name) complete &= library_find(library, "nccl" #name, (void *)&nccl.name);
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

static bool connect_ranks(const machine *m, communicator *c) {
    int ordinals[CLEAVE_MAX_DEVICES], count = 0;
    bool shares_a_gpu = false;
    for (int place = 0; place < m->here_count; place++) {
        device *d = m->here[place];
        if (!device_is_gpu(d))
            continue;
        for (int rank = 0; rank < count; rank++)
            shares_a_gpu |= ordinals[rank] == d->ordinal;
        c->rank_of_device[d->place] = count;
        c->devices[count] = d;
        ordinals[count++] = d->ordinal;
    }
    c->rank_count = count;
    return (!shares_a_gpu || allows_shared_gpus()) && nccl_version() > 0 &&
           nccl.CommInitAll(c->ranks, count, ordinals) == ncclSuccess;
}

/* NCCL itself finds a card that two processes share, and then fails in all of them (N2). */
static bool connect_to_job(const machine *m, const communicator_name *name, communicator *c) {
    ncclUniqueId id;
    memcpy(&id, name, sizeof id);
    if (nccl.GroupStart() != ncclSuccess)
        return false;
    bool is_connected = true;
    for (device *d = m->gpu; d < m->gpu + m->gpu_count; d++) {
        cuda_scope scope;
        is_connected &=
            cuda_enter(d, &scope) == CLEAVE_OK &&
            nccl.CommInitRank(&c->ranks[c->rank_count], m->count, id, d->index) == ncclSuccess;
        cuda_leave(&scope);
        c->devices[c->rank_count++] = d;
    }
    is_connected &= nccl.GroupEnd() == ncclSuccess;
    for (int rank = 0; rank < c->rank_count && !is_connected; rank++)
        if (c->ranks[rank])
            nccl.CommAbort(c->ranks[rank]);
    return is_connected;
}

/* Of the job that has the name, or without one of this process's GPUs. NULL if that fails. */
static communicator *open_communicator(const machine *m, const communicator_name *name) {
    communicator *c = malloc(sizeof *c);
    if (!c)
        return NULL;
    *c = (communicator){.lock = PTHREAD_MUTEX_INITIALIZER};
    cuda_scope scope;
    bool is_connected = cuda_enter(m->gpu, &scope) == CLEAVE_OK &&
                        (name ? connect_to_job(m, name, c) : connect_ranks(m, c));
    cuda_leave(&scope);
    if (is_connected)
        return c;
    free(c);
    return NULL;
}

bool nccl_start(machine *m) {
    m->communicator = open_communicator(m, NULL);
    return m->communicator != NULL;
}

bool nccl_name_job(machine *m, communicator_name *name) {
    _Static_assert(sizeof(ncclUniqueId) == sizeof *name, "the name is NCCL's");
    ncclUniqueId id = {0};
    cuda_scope scope;
    bool is_made = cuda_enter(m->gpu, &scope) == CLEAVE_OK && nccl_version() > 0 &&
                   nccl.GetUniqueId(&id) == ncclSuccess;
    cuda_leave(&scope);
    memcpy(name, &id, sizeof id);
    return is_made;
}

bool nccl_join_job(machine *m, const communicator_name *name) {
    m->job_communicator = nccl_version() > 0 ? open_communicator(m, name) : NULL;
    return m->job_communicator != NULL;
}

static cudaStream_t stream_of(const device *d) {
    return d->streams[STREAM_COLLECTIVE]->native;
}

/* One collective's arguments. */
typedef struct request {
    const char *what;
    ncclResult_t (*enqueue)(const communicator *c, const struct request *r);
    const transfer *const *transfers;
    int count;
    const cleave_buffer *buffers;
    cleave_reduction op;
    char *const *bases;
    const job_broadcast *in_job;
} request;

static ncclResult_t enqueue_broadcast(const communicator *c, const request *r) {
    const transfer *first = r->transfers[0];
    size_t bytes = (size_t)first->copy.width;
    int root = c->rank_of_device[first->from->place];
    void *targets[CLEAVE_MAX_DEVICES] = {0};
    targets[root] = (void *)first->copy.from; /* in place, so the root writes nothing (N7) */
    for (int i = 0; i < r->count; i++)
        targets[c->rank_of_device[r->transfers[i]->to->place]] = r->transfers[i]->copy.to;
    ncclResult_t result = ncclSuccess;
    for (int rank = 0; rank < c->rank_count && result == ncclSuccess; rank++)
        result =
            nccl.Broadcast(rank == root ? first->copy.from : targets[rank], targets[rank], bytes,
                           ncclUint8, root, c->ranks[rank], stream_of(c->devices[rank]));
    return result;
}

static ncclResult_t enqueue_in_job(const communicator *c, const request *r) {
    ncclResult_t result = ncclSuccess;
    for (const job_broadcast *b = r->in_job; b < r->in_job + r->count; b++)
        for (int rank = 0; rank < c->rank_count && result == ncclSuccess; rank++)
            result = nccl.Broadcast(r->bases[rank] + b->offset, r->bases[rank] + b->offset,
                                    (size_t)b->bytes, ncclUint8, b->root, c->ranks[rank],
                                    stream_of(c->devices[rank]));
    return result;
}

static ncclResult_t enqueue_exchange(const communicator *c, const request *r) {
    ncclResult_t result = ncclSuccess;
    for (int i = 0; i < r->count && result == ncclSuccess; i++) {
        const transfer *t = r->transfers[i];
        size_t bytes = (size_t)t->copy.width;
        int sender = c->rank_of_device[t->from->place], receiver = c->rank_of_device[t->to->place];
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

static ncclResult_t enqueue_all_reduce(const communicator *c, const request *r) {
    const cleave_buffer *buffers = r->buffers;
    ncclRedOp_t combine = r->op == CLEAVE_SUM    ? ncclSum
                          : r->op == CLEAVE_PROD ? ncclProd
                          : r->op == CLEAVE_MIN  ? ncclMin
                                                 : ncclMax;
    ncclResult_t result = ncclSuccess;
    for (int rank = 0; rank < c->rank_count && result == ncclSuccess; rank++)
        result = nccl.AllReduce(buffers[rank].data, buffers[rank].data, (size_t)buffers[rank].count,
                                nccl_type(buffers[rank].dtype), combine, c->ranks[rank],
                                stream_of(c->devices[rank]));
    return result;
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
static cleave_status enqueue_group(const communicator *c, const request *r) {
    if (c->rank_count == 0)
        return nccl_check(ncclInvalidUsage, r->what);
    CLEAVE_TRY(nccl_check(nccl.GroupStart(), r->what));
    ncclResult_t inside = r->enqueue(c, r), closing = nccl.GroupEnd();
    ncclResult_t result = inside != ncclSuccess ? inside : closing;
    if (result == ncclUnhandledCudaError)
        CLEAVE_TRY(check_devices(c));
    return nccl_check(result, r->what);
}

static cleave_status launch(machine *m, const request *r) {
    communicator *c = r->in_job ? m->job_communicator : m->communicator;
    cleave_status status;
    cuda_begin_collective();
    pthread_mutex_lock(&c->lock);
    CUDA_ON(m->gpu, status, enqueue_group(c, r));
    pthread_mutex_unlock(&c->lock);
    cuda_end_exclusion();
    return status;
}

cleave_status nccl_broadcast(machine *m, const transfer *const *transfers, int count) {
    return launch(m, &(request){"a broadcast", enqueue_broadcast, transfers, count});
}

cleave_status nccl_exchange(machine *m, const transfer *const *transfers, int count) {
    return launch(m, &(request){"an all-to-all", enqueue_exchange, transfers, count});
}

cleave_status nccl_all_reduce(machine *m, const cleave_buffer *buffers, cleave_reduction op) {
    return launch(m, &(request){"an all-reduce", enqueue_all_reduce, .buffers = buffers, .op = op});
}

cleave_status nccl_broadcast_in_job(machine *m, char *const *buffers, const job_broadcast *each,
                                    int count) {
    for (int at = 0; at < count; at += MOST_BROADCASTS_IN_GROUP)
        CLEAVE_TRY(launch(m, &(request){"a broadcast to other ranks", enqueue_in_job,
                                        .count = (int)min64(count - at, MOST_BROADCASTS_IN_GROUP),
                                        .bases = buffers, .in_job = each + at}));
    return CLEAVE_OK;
}

/* After an asynchronous error a stream may never finish, so its events say nothing (N14). */
static cleave_status check_ranks(const communicator *c) {
    for (int rank = 0; c && rank < c->rank_count; rank++) {
        ncclResult_t state = ncclSuccess;
        CLEAVE_TRY(nccl_check(nccl.CommGetAsyncError(c->ranks[rank], &state), "a query"));
        CLEAVE_TRY(nccl_check(state, "a collective"));
    }
    return CLEAVE_OK;
}

cleave_status nccl_check_health(machine *m) {
    CLEAVE_TRY(check_ranks(m->communicator));
    return check_ranks(m->job_communicator);
}

static void end_ranks(const machine *m, communicator *c, ncclResult_t (*end)(ncclComm_t)) {
    cuda_scope scope;
    (void)cuda_enter(m->gpu, &scope);
    pthread_mutex_lock(&c->lock);
    for (int rank = 0; rank < c->rank_count; rank++)
        end(c->ranks[rank]);
    c->rank_count = 0;
    pthread_mutex_unlock(&c->lock);
    cuda_leave(&scope);
}

void nccl_abort(machine *m) {
    if (m->job_communicator)
        end_ranks(m, m->job_communicator, nccl.CommAbort);
    if (m->communicator)
        end_ranks(m, m->communicator, nccl.CommAbort);
}

static void close_communicator(const machine *m, communicator *c) {
    if (c)
        end_ranks(m, c, nccl.CommDestroy);
    free(c);
}

void nccl_close(machine *m) {
    close_communicator(m, atomic_exchange(&m->job_communicator, NULL));
    close_communicator(m, atomic_exchange(&m->communicator, NULL));
}
