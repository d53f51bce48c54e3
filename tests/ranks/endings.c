/* Ways for a job to start and end, for tests/app/test_ranks.py. The argument names one. Each rank
 * prints one line, in one write: its first failure, or the sum that it read. */
#include <cleave/cleave.h>

#include <dlfcn.h>
#include <inttypes.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *ending;

static bool is(const char *name) {
    return strcmp(ending, name) == 0;
}

/* These take the place of MPI's own, through its profiling interface. */
#define EXPORTED __attribute__((visibility("default")))
static _Thread_local bool is_the_starter;

EXPORTED int MPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
    is_the_starter = true;
    return is("MPI_Init_thread") ? MPI_ERR_OTHER : PMPI_Init_thread(argc, argv, required, provided);
}

EXPORTED int MPI_Finalize(void) {
    if (!is_the_starter)
        dprintf(STDOUT_FILENO, "finalised on another thread\n");
    return PMPI_Finalize();
}

EXPORTED int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *newcomm) {
    return is("MPI_Comm_dup") ? MPI_ERR_NO_MEM : PMPI_Comm_dup(comm, newcomm);
}

EXPORTED int MPI_Iallreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype,
                            MPI_Op op, MPI_Comm comm, MPI_Request *request) {
    static int calls;
    return is("MPI_Iallreduce") || (is("MPI_Iallreduce-later") && ++calls == 8)
               ? MPI_ERR_INTERN
               : PMPI_Iallreduce(sendbuf, recvbuf, count, datatype, op, comm, request);
}

typedef int send_function(void *data, int peer, int64_t tag, MPI_Comm comm, void (*done)(void *),
                          void *context);
EXPORTED send_function starpu_mpi_isend_detached;

/* The first message with values is refused; the module's own have the highest tags. */
int starpu_mpi_isend_detached(void *data, int peer, int64_t tag, MPI_Comm comm,
                              void (*done)(void *), void *context) {
    send_function *real;
    *(void **)&real = dlsym(RTLD_NEXT, "starpu_mpi_isend_detached");
    bool refuses = is("send-refused") && tag < INT64_C(1) << 62;
    return refuses ? -1 : real(data, peer, tag, comm, done, context);
}

static cleave_status die(const cleave_call *call) {
    (void)call;
    return raise(SIGKILL) == 0 ? CLEAVE_OK : CLEAVE_ERR_TASK;
}

static cleave_status expect_last(const cleave_call *call) {
    if (*(const int64_t *)call->args[0].data != 999)
        dprintf(STDOUT_FILENO, "a kernel got the message of another program\n");
    return CLEAVE_OK;
}

/* The message has the size that rank 0 expects, and time to arrive before the ranks compare. */
static cleave_status send_another_element(cleave_view a, bool is_odd_one) {
    static const cleave_kernel reader = CLEAVE_KERNEL(.cpu = expect_last);
    cleave_view element = cleave_at(a, 0, is_odd_one ? -2 : -1);
    cleave_status status = cleave_submit(
        cleave_runtime_of(a),
        &CLEAVE_TASK(.kernel = &reader, .home = CLEAVE_ON(0), CLEAVE_ARGS(cleave_in(element))),
        NULL);
    usleep(200000);
    return status;
}

static cleave_status work(cleave_runtime *rt) {
    static const cleave_kernel fatal = CLEAVE_KERNEL(.cpu = die);
    bool is_odd_one = cleave_rank(rt) == 1;
    cleave_view a, sum = {0};
    int64_t total;
    CLEAVE_TRY(cleave_arange(rt, NULL, cleave_int(0), cleave_int(1000), cleave_int(1), &a, NULL));
    if (is("killed"))
        CLEAVE_TRY(cleave_submit(
            rt, &CLEAVE_TASK(.kernel = &fatal, CLEAVE_ARGS(cleave_inout(cleave_index(a, "-1:")))),
            NULL));
    if (is("differs-alike"))
        CLEAVE_TRY(send_another_element(a, cleave_rank(rt) == 2));
    pid_t child = is("forks") ? fork() : -1;
    if (child == 0)
        exit(0);
    if (child > 0)
        waitpid(child, NULL, 0);
    if (is("one-fails") && is_odd_one)
        return cleave_fail(CLEAVE_ERR_IO, "its disk is gone");
    if (is("one-exits") && is_odd_one)
        exit(0);
    for (int turn = 0; turn < 40; turn++) {
        bool differs = is("differs") && is_odd_one && turn == 7;
        CLEAVE_TRY(cleave_assign(a, cleave_index(a, differs ? ":1" : "::-1"), NULL));
    }
    if (is("work-queued"))
        exit(0);
    CLEAVE_TRY(cleave_reduce(&sum, a, CLEAVE_SUM, 0, NULL));
    CLEAVE_TRY(cleave_read(sum, &total, sizeof total));
    dprintf(STDOUT_FILENO, "%" PRId64 " on %d\n", total, cleave_rank_count(rt));
    return CLEAVE_OK;
}

static cleave_status run(void) {
    cleave_runtime *rt = NULL;
    cleave_status status = cleave_runtime_create(&CLEAVE_CONFIG(.window = 64), &rt);
    if (status == CLEAVE_OK)
        status = cleave_agree(rt, work(rt));
    if (status != CLEAVE_OK)
        dprintf(STDOUT_FILENO, "%s\n", cleave_error_message());
    return cleave_runtime_destroy(rt) == CLEAVE_OK ? status : CLEAVE_ERR_TASK;
}

static bool own_messages_pass(void) {
    int count, ones = 1;
    MPI_Comm_size(MPI_COMM_WORLD, &count);
    MPI_Allreduce(MPI_IN_PLACE, &ones, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return ones == count;
}

static void *run_on_this_thread(void *succeeds) {
    *(bool *)succeeds = run() == CLEAVE_OK;
    return NULL;
}

static bool a_child_is_refused(void) {
    cleave_runtime *rt;
    int status;
    pid_t child = fork();
    if (child == 0)
        _exit(cleave_runtime_create(NULL, &rt) != CLEAVE_ERR_UNSUPPORTED ||
              !strstr(cleave_error_message(), "forked"));
    return waitpid(child, &status, 0) == child && status == 0;
}

int main(int argc, char **argv) {
    ending = argc > 1 ? argv[1] : "";
    bool starts_mpi = is("own-mpi") || is("own-mpi-without-threads");
    int level;
    if (starts_mpi)
        MPI_Init_thread(&argc, &argv, is("own-mpi") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                        &level);
    bool succeeds = false;
    pthread_t thread;
    if (!is("on-a-thread"))
        run_on_this_thread(&succeeds);
    else if (pthread_create(&thread, NULL, run_on_this_thread, &succeeds) == 0)
        pthread_join(thread, NULL);
    if (starts_mpi)
        succeeds &= own_messages_pass() && MPI_Finalize() == MPI_SUCCESS;
    if (is("one-goes-on") && cleave_rank(NULL) == 1)
        succeeds &= run() == CLEAVE_OK;
    if (is("forks"))
        succeeds &= a_child_is_refused(); /* although no runtime is left */
    return !succeeds;
}
