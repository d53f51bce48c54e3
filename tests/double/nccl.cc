/* NCCL. Calls that belong together form an exchange, which moves its bytes once every party is at
 * the head of its stream. An exchange orders nothing between ranks: it is no barrier (N9). */
#include "tests/double/job.h"
#include "tests/double/world.h"

#pragma GCC visibility push(default) /* Cleave finds these with dlsym. */
#include <nccl.h>
#pragma GCC visibility pop

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <thread>
#include <unistd.h>
#include <utility>

namespace cuda_double {

namespace {

struct exchange {
    size_t bytes;
    ncclDataType_t type;
    int root, parties, posted = 0, arrived = 0;
    const char *source = nullptr;
    std::vector<char *> targets = {};
    bool done = false;
    std::vector<const char *> terms = {}; /* of an all-reduce, whose operator stands as its root */
    double last_arrival = 0;              /* estimated */
    uint64_t number_in_job = 0;
};

/* Sender and receiver, or both -1 for collectives, and the position in that sequence. */
using channel = std::pair<int, int>;

struct clique {
    int size;
    bool among_peers = true;
    bool aborted = false;
    ncclResult_t async_error = ncclSuccess;
    std::map<std::pair<channel, uint64_t>, std::shared_ptr<exchange>> incomplete = {};
    std::map<std::thread::id, int> ungrouped_callers = {};
    std::unique_ptr<job_rank> job = {}; /* from ncclCommInitRank: the clique is one rank's own */
};

struct rank {
    std::shared_ptr<clique> all;
    int number, device;
    std::map<channel, uint64_t> sent = {}, joined = {};
    point last = {0, 0};
};

struct nccl_call {
    const char *name;
    ncclComm_t comm;
    cudaStream_t stream;
    channel between;
    const void *source;
    void *target;
    size_t count;
    ncclDataType_t type;
    int root;
};

constexpr channel collectives = {-1, -1};
constexpr double group_seconds_for_a_rank = 150e-6 / 8;
constexpr uintptr_t fast_alignment = 16;

constexpr int root_for(ncclRedOp_t op) {
    return -1 - int(op);
}

thread_local int group_depth;
thread_local ncclResult_t group_error;
thread_local std::vector<nccl_call> group_calls;
thread_local std::vector<const stream *> group_streams;
thread_local std::vector<ncclComm_t *> group_newcomers;
int64_t incomplete_exchanges;

rank &rank_of(const api_call &call, ncclComm_t comm) {
    return *static_cast<rank *>(handle_object(call, 'c', comm));
}

size_t size_of(ncclDataType_t type) {
    switch (type) {
    case ncclInt8:
    case ncclUint8:
        return 1;
    case ncclInt32:
    case ncclUint32:
    case ncclFloat32:
        return 4;
    case ncclInt64:
    case ncclUint64:
    case ncclFloat64:
        return 8;
    default:
        violation("unsupported", "the double does not know NCCL's type %d", int(type));
    }
}

std::shared_ptr<exchange> join_in_job(rank &r, const nccl_call &c) {
    if (c.between != collectives || c.root < 0)
        violation("unsupported", "between processes the double only broadcasts");
    auto m = std::make_shared<exchange>(exchange{c.count * size_of(c.type), c.type, c.root, 1});
    m->source = backing_of(c.source);
    m->targets.push_back(backing_of(c.target));
    m->number_in_job = r.all->job->post(m->bytes, c.root);
    the_world().counts.job_broadcasts++;
    return m;
}

/* The gate of an operation between processes. */
bool has_run_in_job(clique &all, const std::vector<std::shared_ptr<exchange>> &exchanges) {
    if (all.job->has_failed())
        all.async_error = ncclRemoteError;
    bool has_run = true;
    for (const auto &m : exchanges) {
        if (all.aborted || all.async_error != ncclSuccess)
            return all.aborted;
        if (m->arrived++ == 0)
            all.job->arrive(m->number_in_job, m->source);
        m->done = m->done || all.job->finish(m->number_in_job, m->targets[0]);
        has_run &= m->done;
    }
    return has_run;
}

std::shared_ptr<exchange> join_exchange(rank &r, const nccl_call &c) {
    if (r.all->job)
        return join_in_job(r, c);
    std::map<channel, uint64_t> &positions = c.target ? r.joined : r.sent;
    auto key = std::make_pair(c.between, positions[c.between]++);
    size_t bytes = c.count * size_of(c.type);
    std::shared_ptr<exchange> &slot = r.all->incomplete[key];
    if (!slot) {
        int parties = c.between == collectives ? r.all->size : 2;
        slot = std::make_shared<exchange>(exchange{bytes, c.type, c.root, parties});
        incomplete_exchanges++;
        the_world().counts.broadcasts += c.between == collectives && c.root >= 0;
        the_world().counts.all_reduces += c.root < 0;
        the_world().counts.sends += c.between != collectives;
    }
    std::shared_ptr<exchange> m = slot;
    if (m->bytes != bytes || m->type != c.type || m->root != c.root)
        violation(c.between == collectives ? "N3" : "N12",
                  "%s of rank %d differs from its peers' in count, type or root", c.name, r.number);
    if (c.source)
        m->source = backing_of(c.source);
    if (c.root < 0)
        m->terms.push_back(m->source);
    if (c.target)
        m->targets.push_back(backing_of(c.target));
    if (++m->posted == m->parties) {
        r.all->incomplete.erase(key);
        incomplete_exchanges--;
    }
    return m;
}

/* Sums and products wrap, so they are computed in `Unsigned`. */
template <typename T, typename Unsigned = T>
void combine_terms(exchange &m) {
    T *total = reinterpret_cast<T *>(m.targets[0]);
    for (size_t i = 0; i < m.bytes / sizeof(T); i++) {
        T x = reinterpret_cast<const T *>(m.terms[0])[i];
        for (size_t term = 1; term < m.terms.size(); term++) {
            T y = reinterpret_cast<const T *>(m.terms[term])[i];
            x = m.root == root_for(ncclSum)    ? T(Unsigned(x) + Unsigned(y))
                : m.root == root_for(ncclProd) ? T(Unsigned(x) * Unsigned(y))
                : m.root == root_for(ncclMin)  ? std::min(x, y)
                                               : std::max(x, y);
        }
        total[i] = x;
    }
    m.source = m.targets[0];
}

void combine(exchange &m) {
    if (size_of(m.type) == 1)
        violation("unsupported", "the double does not reduce bytes");
    switch (m.type) {
    case ncclFloat32:
        return combine_terms<float>(m);
    case ncclFloat64:
        return combine_terms<double>(m);
    case ncclInt32:
        return combine_terms<int32_t, uint32_t>(m);
    case ncclInt64:
        return combine_terms<int64_t, uint64_t>(m);
    case ncclUint32:
        return combine_terms<uint32_t>(m);
    default:
        return combine_terms<uint64_t>(m);
    }
}

void run_exchange(clique &all, exchange &m) {
    if (all.async_error == ncclSuccess &&
        the_world().should_fail(CUDA_DOUBLE_FAIL_RUNNING_COLLECTIVE))
        all.async_error = ncclSystemError;
    if (all.async_error != ncclSuccess)
        return;
    if (!m.terms.empty())
        combine(m);
    for (char *target : m.targets)
        memmove(target, m.source, m.bytes);
    m.done = true;
}

void add_range(const rank &r, const nccl_call &c, bool written, std::vector<byte_range> &ranges) {
    const void *data = written ? c.target : c.source;
    if (!data)
        return;
    byte_range range(data, c.count * size_of(c.type), written);
    const allocation *a = allocation_of(range, c.name);
    if (!a || (a->on_device() && a->device != r.device))
        violation("N8", "a buffer of %s is not on the GPU of rank %d", c.name, r.number);
    for (const byte_range &other : ranges)
        if ((written || other.written) && range.overlaps(other))
            violation("race", "buffers of rank %d overlap within one NCCL group", r.number);
    ranges.push_back(range);
}

/* A collective runs as a ring, on which an all-reduce passes nearly everything twice. */
void add_traffic(const rank &r, const nccl_call &c, size_t &sent, size_t &received) {
    const size_t bytes = c.count * size_of(c.type), ranks = size_t(r.all->size);
    if (c.root < 0) {
        sent += 2 * bytes * (ranks - 1) / ranks;
        received += 2 * bytes * (ranks - 1) / ranks;
    } else if (c.between == collectives || c.between.first != c.between.second) {
        sent += c.source ? bytes : 0;
        received += c.source ? 0 : bytes;
    }
}

/* All of a rank's calls in a group are one operation. */
void launch_rank(const api_call &call, const nccl_call *first, const nccl_call *end) {
    rank &r = rank_of(call, first->comm);
    stream &s = call.stream_of(first->stream);
    if (s.device != r.device)
        violation("N8", "the stream of %s is not on the GPU of rank %d", first->name, r.number);
    std::vector<std::shared_ptr<exchange>> exchanges;
    std::vector<byte_range> ranges;
    size_t sent = 0, received = 0;
    for (const nccl_call *c = first; c < end; c++) {
        if (c->stream != first->stream)
            violation("unsupported", "the double takes one stream for each rank of a group");
        add_range(r, *c, false, ranges);
        if (c->root < 0 && c->target == c->source)
            ranges.back().written = true;
        if (c->target != c->source)
            add_range(r, *c, true, ranges);
        exchanges.push_back(join_exchange(r, *c));
        add_traffic(r, *c, sent, received);
    }
    spend_host_time(group_seconds_for_a_rank);
    operation op;
    op.kind = CUDA_DOUBLE_COLLECTIVES;
    op.after.push_back(r.last); /* N11 */
    op.estimate = [all = r.all, gpu = r.device, exchanges, sent, received](double ready) {
        for (const auto &m : exchanges)
            ready = std::max(ready, m->last_arrival);
        return estimate_exchange(gpu, all->among_peers, sent, received, ready);
    };
    op.gate = [all = r.all, exchanges, &s, has_arrived = false]() mutable {
        if (all->job)
            return has_run_in_job(*all, exchanges);
        for (const auto &m : exchanges) {
            if (has_arrived || all->aborted)
                break;
            m->last_arrival = std::max(m->last_arrival, ready_time(s, s.queue.front().second));
            if (++m->arrived == m->parties)
                run_exchange(*all, *m);
        }
        has_arrived = true;
        return all->aborted ||
               std::all_of(exchanges.begin(), exchanges.end(), [](auto &m) { return m->done; });
    };
    enqueue(s, std::move(op));
    r.last = s.end();
    note_accesses(s, first->name, ranges);
}

/* After a failure inside it, the whole group is discarded (N13). */
ncclResult_t launch_group(const api_call &call) {
    std::vector<nccl_call> calls = std::move(group_calls);
    ncclResult_t error = group_error;
    group_calls.clear();
    group_streams.clear();
    group_error = ncclSuccess;
    if (error != ncclSuccess || calls.empty())
        return error;
    call.w.counts.groups++;
    std::stable_sort(calls.begin(), calls.end(),
                     [](const nccl_call &a, const nccl_call &b) { return a.comm < b.comm; });
    for (const nccl_call *first = calls.data(), *end = first + calls.size(), *next; first < end;
         first = next) {
        next = std::find_if(first, end, [&](auto &c) { return c.comm != first->comm; });
        launch_rank(call, first, next);
    }
    return ncclSuccess;
}

ncclResult_t post(const api_call &call, const nccl_call &c, int peer) {
    rank &r = rank_of(call, c.comm);
    ncclResult_t error = peer < 0 || peer >= r.all->size ? ncclInvalidArgument
                         : call.admit(CUDA_DOUBLE_FAIL_COLLECTIVE) != cudaSuccess
                             ? ncclUnhandledCudaError
                             : ncclSuccess;
    if (error != ncclSuccess) {
        group_error = group_depth > 0 ? error : ncclSuccess;
        return error;
    }
    if (c.count > 0 && c.between != collectives && !c.source && !c.target)
        violation("N8", "%s has no buffer", c.name);
    if (c.count > 0 && c.between != collectives)
        call.w.counts.unaligned_sends +=
            uintptr_t(c.source ? c.source : c.target) % fast_alignment != 0;
    if (c.count > 0) {
        group_calls.push_back(c);
        group_streams.push_back(&call.stream_of(c.stream));
    }
    if (group_depth > 0)
        return ncclSuccess;
    if (r.all->ungrouped_callers.emplace(std::this_thread::get_id(), r.number).first->second !=
        r.number)
        violation("N4", "one thread calls %s for several ranks outside a group", c.name);
    return launch_group(call);
}

ncclResult_t end_rank(const char *name, ncclComm_t comm, bool aborts) {
    api_call call(name, quick_call);
    rank *r = &rank_of(call, comm);
    if (aborts) {
        r->all->aborted = true;
        if (r->all->job)
            r->all->job->fail();
        incomplete_exchanges -= int64_t(r->all->incomplete.size());
        r->all->incomplete.clear();
    }
    handle_destroy(comm);
    (void)call.wait_for(r->last, {});
    delete r;
    return ncclSuccess;
}

bool may_share_gpus(const world &w) {
    const char *setting = getenv("NCCL_MULTI_RANK_GPU_ENABLE");
    return setting && strcmp(setting, "1") == 0 && w.nccl_version >= 23003;
}

/* Waits for the other processes. If a communicator cannot be formed, no rank gets one. */
ncclResult_t admit_newcomers(const api_call &call) {
    ncclResult_t result = ncclSuccess;
    for (ncclComm_t *comm : std::exchange(group_newcomers, {})) {
        rank *r = &rank_of(call, *comm);
        const job_rank &job = *r->all->job;
        call.lock.unlock();
        job.await_others(call.w.patience_ms);
        call.lock.lock();
        if (!job.has_failed() && (!job.shares_a_card() || may_share_gpus(call.w)))
            continue;
        result = job.has_failed() ? ncclUnhandledCudaError : ncclInvalidUsage;
        handle_destroy(std::exchange(*comm, nullptr));
        delete r;
    }
    return result;
}

} // namespace

void check_no_open_collective(const char *name) {
    if (incomplete_exchanges > 0)
        violation("N10", "%s may wait for a collective that only some ranks have launched", name);
}

void check_not_in_group(const stream &s) {
    if (std::find(group_streams.begin(), group_streams.end(), &s) != group_streams.end())
        violation("N5", "an event recorded inside a group misses the group's work");
}

} // namespace cuda_double

using namespace cuda_double;

ncclResult_t ncclGetVersion(int *version) {
    *version = the_world().nccl_version;
    return *version > 0 ? ncclSuccess : ncclSystemError;
}

const char *ncclGetErrorString(ncclResult_t result) {
    return result == ncclSuccess              ? "no error"
           : result == ncclUnhandledCudaError ? "unhandled cuda error"
           : result == ncclSystemError        ? "unhandled system error"
           : result == ncclRemoteError        ? "remote process exited or there was a network error"
                                              : "invalid usage";
}

ncclResult_t ncclCommInitAll(ncclComm_t *comms, int count, const int *devices) {
    api_call call(__func__, quick_call);
    if (group_depth > 0)
        violation("N5", "a communicator is created inside a group");
    if (call.admit(CUDA_DOUBLE_FAIL_COMMUNICATOR) != cudaSuccess)
        return ncclUnhandledCudaError;
    for (int i = 0; devices && i < count; i++) {
        if (call.check_device(devices[i]) != cudaSuccess)
            return ncclInvalidArgument;
        if (std::count(devices, devices + i, devices[i]) > 0 && !may_share_gpus(call.w))
            return ncclInvalidUsage;
    }
    auto all = std::make_shared<clique>(clique{count});
    for (int i = 0; i < count; i++) {
        const int first = devices ? devices[0] : 0, gpu = devices ? devices[i] : i;
        all->among_peers &= gpu == first || call.w.are_peers(gpu, first);
        call.w.counts.contexts |= 1u << gpu;
        comms[i] = static_cast<ncclComm_t>(handle_create('c', new rank{all, i, gpu}));
    }
    return ncclSuccess;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *id) {
    api_call call(__func__, quick_call);
    job_rank::make_name(id->internal, sizeof id->internal);
    return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int count, ncclUniqueId id, int number) {
    api_call call(__func__);
    if (!group_calls.empty())
        violation("N5", "a communicator is created in a group that communicates");
    if (number < 0 || number >= count)
        return ncclInvalidArgument;
    int64_t card = current_device + (call.w.has_own_cards ? int64_t(getpid()) * most_gpus : 0);
    bool fails = call.admit(CUDA_DOUBLE_FAIL_COMMUNICATOR) != cudaSuccess;
    auto all = std::make_shared<clique>(clique{count, false});
    all->job = std::make_unique<job_rank>(id.internal, number, count, card, fails);
    *comm = static_cast<ncclComm_t>(handle_create('c', new rank{all, number, current_device}));
    group_newcomers.push_back(comm);
    return group_depth > 0 ? ncclSuccess : admit_newcomers(call);
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
    return end_rank(__func__, comm, false);
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
    return end_rank(__func__, comm, true);
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *error) {
    api_call call(__func__, contextless_poll_call);
    *error = rank_of(call, comm).all->async_error;
    return ncclSuccess;
}

ncclResult_t ncclGroupStart() {
    group_depth++;
    return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
    api_call call(__func__, quick_call);
    if (group_depth == 0)
        violation("N5", "a group is ended that was not started");
    if (--group_depth > 0)
        return ncclSuccess;
    return group_newcomers.empty() ? launch_group(call) : admit_newcomers(call);
}

ncclResult_t ncclBroadcast(const void *source, void *target, size_t count, ncclDataType_t type,
                           int root, ncclComm_t comm, cudaStream_t handle) {
    api_call call(__func__, quick_call);
    bool is_root = rank_of(call, comm).number == root;
    if (count > 0 && (!target || (is_root && !source)))
        violation("N7", "ncclBroadcast lacks a buffer");
    return post(call,
                {__func__, comm, handle, collectives, is_root ? source : nullptr, target, count,
                 type, root},
                root);
}

ncclResult_t ncclAllReduce(const void *source, void *target, size_t count, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t handle) {
    api_call call(__func__, quick_call);
    if (count > 0 && (!source || !target))
        violation("N8", "ncclAllReduce lacks a buffer");
    return post(
        call, {__func__, comm, handle, collectives, source, target, count, type, root_for(op)}, 0);
}

ncclResult_t ncclSend(const void *source, size_t count, ncclDataType_t type, int peer,
                      ncclComm_t comm, cudaStream_t handle) {
    api_call call(__func__, quick_call);
    channel between = {rank_of(call, comm).number, peer};
    return post(call, {__func__, comm, handle, between, source, nullptr, count, type, 0}, peer);
}

ncclResult_t ncclRecv(void *target, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t handle) {
    api_call call(__func__, quick_call);
    channel between = {peer, rank_of(call, comm).number};
    return post(call, {__func__, comm, handle, between, nullptr, target, count, type, 0}, peer);
}
