/* The public calls about ranks, and their part in starting and stopping a runtime. */
#include "runtime/ranks.h"

#include "core/fork.h"
#include "device/gpu_work.h"
#include "ranks/agreement.h"
#include "ranks/membership.h"
#include "ranks/network.h"
#include "runtime/wait.h"

#include <cleave/ranks.h>

#include <unistd.h>

static job_position position_of(const cleave_runtime *rt) {
    bool is_wanted = false;
    if (rt && rt->cluster)
        return rt->cluster->position;
    if (!rt && network_is_wanted(NULL, &is_wanted) == CLEAVE_OK && is_wanted)
        return network_launched();
    return (job_position){.count = 1};
}

int cleave_rank(const cleave_runtime *rt) {
    return position_of(rt).rank;
}

int cleave_rank_count(const cleave_runtime *rt) {
    return position_of(rt).count;
}

cleave_device_range cleave_rank_devices(const cleave_runtime *rt, int rank) {
    if (!rt || rank < 0 || rank >= cleave_rank_count(rt))
        return (cleave_device_range){0};
    return rt->cluster ? rt->cluster->devices[rank] : runtime_scope(rt);
}

cleave_status cleave_agree(cleave_runtime *rt, cleave_status status) {
    CLEAVE_TRY(fork_check());
    if (!rt)
        return FAIL(CLEAVE_ERR_INVALID, "the runtime is NULL");
    return agreement_on_status(rt, status);
}

/* MPI must be ended, which takes every message. So the queued kernels are skipped, as they would be
 * in a single process, and the messages go out with that failure. After a failed exit the launcher
 * ends the other ranks, which might never come to an agreement check. */
static void leave_at_exit(int exit_status, void *joined_process) {
    list *clusters = agreement_clusters();
    if (getpid() != *(const pid_t *)joined_process || !runtime_may_wait())
        return;
    if (exit_status != 0) {
        network_leave_after_failure();
        return;
    }
    if (!list_is_empty(clusters) &&
        agreement_check(LIST_FIRST(clusters, cluster, link)->runtime, "exit") != CLEAVE_OK &&
        network_is_broken()) {
        /* MPICH's launcher would end the job with this success, so the others' failures go first.
         */
        network_leave_after_failure();
        sleep(1);
        return;
    }
    agreement_close(cleave_fail(CLEAVE_ERR_UNSUPPORTED, "the program is exiting"));
    for (int waits = 0; waits <= 1; waits++) {
        LIST_EACH (cluster, c, clusters, link) {
            runtime_lock(c->runtime);
            machine_lose(&c->runtime->machine, failure_capture(CLEAVE_ERR_UNSUPPORTED, 0));
            if (waits)
                runtime_end_holds_and_wait(c->runtime);
            runtime_unlock(c->runtime);
        }
    }
    network_leave();
}

static pid_t joined_process;

cleave_status ranks_join(cleave_config *config, job_position *position) {
    const void *communicator = config->communicator;
    bool is_wanted = true;
    *position = (job_position){0};
    if (!communicator || config->ranks)
        CLEAVE_TRY(network_is_wanted(config->ranks, &is_wanted));
    if (communicator && config->ranks && strcmp(config->ranks, "alone") == 0)
        return FAIL(CLEAVE_ERR_INVALID, "a runtime that is alone cannot have a communicator");
    if (!is_wanted && !communicator)
        return CLEAVE_OK;
    if (joined_process && joined_process != getpid())
        return FAIL(CLEAVE_ERR_UNSUPPORTED,
                    "this process was forked from a rank, and cannot use its MPI; set ranks to "
                    "'alone'");
    if (!list_is_empty(agreement_clusters()))
        CLEAVE_TRY(agreement_thread_may_join("creating a runtime"));
    CLEAVE_TRY(network_join(communicator, position));
    if (config->workers == 0)
        config->workers = cluster_default_workers(position);
    return CLEAVE_OK;
}

/* The handler is added after the engine's, so that it runs before that stops the workers. */
cleave_status ranks_open_devices(cleave_runtime *rt, const cleave_config *config,
                                 const job_position *position) {
    if (position->count > 0) {
        if (!joined_process && on_exit(leave_at_exit, &joined_process) != 0)
            return out_of_memory();
        joined_process = getpid();
    }
    if (position->count == 1)
        return cluster_open_lone_rank(rt, position, config->devices, config->device_memory);
    return position->count > 1 ? cluster_open(rt, position, config->devices, config->device_memory)
                               : machine_open(&rt->machine, config->devices, config->device_memory);
}

void ranks_close(cleave_runtime *rt) {
    if (rt->cluster)
        cluster_close(rt->cluster);
    rt->cluster = NULL;
}

int ranks_launched_as(const cleave_runtime *rt) {
    job_position launched = network_launched();
    return rt->dry_run || cleave_rank_count(rt) >= launched.count ? 0 : launched.rank;
}

bool ranks_are_cut_off(void) {
    return network_is_broken();
}
