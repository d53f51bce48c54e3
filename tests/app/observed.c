/* A program that knows nothing of being observed, for test_observing.py and the sweeps' tests.
 * Usage: observed HOW [SIZE]. It reverses a vector three times, and HOW says what else it does. */
#include <cleave/cleave.h>

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *how;
static int64_t size = 1000;

static bool is(const char *name) {
    return strcmp(how, name) == 0;
}

static cleave_status copy_values(const cleave_call *call) {
    for (int64_t i = 0; i < call->args[0].count; i++)
        *(double *)cleave_element(&call->args[0], i) =
            call->arg_count > 1 ? *(double *)cleave_element(&call->args[1], i) : (double)i;
    return CLEAVE_OK;
}

static cleave_status refuse(const cleave_call *call) {
    (void)call;
    return cleave_fail(CLEAVE_ERR_TASK, "it was asked to fail");
}

static const cleave_kernel count_up = CLEAVE_KERNEL(.name = "count", .cpu = copy_values);
static const cleave_kernel mirror = CLEAVE_KERNEL(.name = "mirror", .cpu = copy_values);
static const cleave_kernel failing = CLEAVE_KERNEL(.name = "failing", .cpu = refuse);

static cleave_status reverse(cleave_runtime *rt, cleave_view to, cleave_view from) {
    cleave_view backwards = cleave_index(from, "::-1");
    for (cleave_part p = {0}; cleave_next_part(to, &p);)
        CLEAVE_TRY(cleave_submit(
            rt,
            &CLEAVE_TASK(.kernel = &mirror, .home = cleave_home(p.view),
                         CLEAVE_ARGS(cleave_out(p.view),
                                     cleave_in(cleave_rows(backwards, p.begin[0], p.end[0])))),
            NULL));
    return CLEAVE_OK;
}

static cleave_status reverse_traced(cleave_runtime *rt, cleave_view to, cleave_view from) {
    CLEAVE_TRY(cleave_wait(rt));
    CLEAVE_TRY(cleave_trace_begin(rt));
    CLEAVE_TRY(reverse(rt, to, from));
    cleave_file *file = NULL;
    if (cleave_rank(rt) == 0)
        CLEAVE_TRY(cleave_file_begin("own.txt", &file));
    return cleave_file_end(file, cleave_trace_end(rt, NULL, file));
}

static cleave_status set_figures(cleave_runtime *rt) {
    CLEAVE_TRY(cleave_stats_set_number(rt, "seconds", 7));
    CLEAVE_TRY(cleave_stats_set_text(rt, "residual", "not yet"));
    CLEAVE_TRY(cleave_stats_set_number(rt, "residual", 0.1 + 0.2));
    CLEAVE_TRY(cleave_stats_set_number(rt, "tiny", -1.5e-300));
    CLEAVE_TRY(cleave_stats_set_number(rt, "limit", INFINITY));
    CLEAVE_TRY(cleave_stats_set_bool(rt, "converged", true));
    CLEAVE_TRY(cleave_stats_set_text(rt, "a \"key\"", "two\nlines"));
    bool are_refused = cleave_stats_set_number(rt, "tasks", 1) == CLEAVE_ERR_INVALID &&
                       cleave_stats_set_text(rt, "policy", "mine") == CLEAVE_ERR_INVALID &&
                       cleave_stats_set_text(rt, "key", NULL) == CLEAVE_ERR_INVALID &&
                       cleave_stats_set_bool(rt, "", true) == CLEAVE_ERR_INVALID &&
                       cleave_stats_set_bool(NULL, "key", true) == CLEAVE_ERR_INVALID &&
                       cleave_stats_write(NULL, NULL) == CLEAVE_ERR_INVALID &&
                       cleave_trace_end_all(rt, NULL, NULL) == CLEAVE_ERR_INVALID;
    return are_refused ? CLEAVE_OK : cleave_fail(CLEAVE_ERR_INVALID, "a mistake was accepted");
}

static cleave_status work(cleave_runtime *rt) {
    cleave_view a, b;
    CLEAVE_TRY(cleave_array_create(
        rt, &CLEAVE_ARRAY(.name = "a", .dtype = CLEAVE_FLOAT64, CLEAVE_SHAPE(size)), &a));
    CLEAVE_TRY(cleave_array_create(
        rt, &CLEAVE_ARRAY(.name = "b", .dtype = CLEAVE_FLOAT64, CLEAVE_SHAPE(size)), &b));
    for (cleave_part p = {0}; cleave_next_part(a, &p);)
        CLEAVE_TRY(cleave_submit(rt,
                                 &CLEAVE_TASK(.kernel = &count_up, .home = cleave_home(p.view),
                                              CLEAVE_ARGS(cleave_out(p.view))),
                                 NULL));
    CLEAVE_TRY(reverse(rt, b, a));
    CLEAVE_TRY(is("traces") ? reverse_traced(rt, a, b) : reverse(rt, a, b));
    CLEAVE_TRY(reverse(rt, b, a));
    if (is("figures"))
        return set_figures(rt);
    if (is("task-fails"))
        return cleave_submit(rt, &CLEAVE_TASK(.kernel = &failing), NULL);
    return is("exits-busy") ? CLEAVE_OK : cleave_wait(rt);
}

static cleave_status run(void) {
    static cleave_runtime *rt; /* so that one which is left is not a leak */
    cleave_config config = CLEAVE_CONFIG();
    if (is("configures"))
        config = CLEAVE_CONFIG(.devices = "emu:3", .policy = "owner", .device_memory = 1 << 20);
    CLEAVE_TRY(cleave_runtime_create(&config, &rt));
    cleave_device_info device = {.size = sizeof device};
    CLEAVE_TRY(cleave_device_describe(rt, 0, &device));
    printf("budget %lld, workers %d\n", (long long)device.budget, cleave_worker_count(rt));
    CLEAVE_TRY(work(rt));
    if (is("forks") && fflush(stdout) == 0 && fork() == 0)
        exit(0);
    if (is("forks") && (wait(NULL) < 0 || access(getenv("CLEAVE_STATS"), F_OK) == 0))
        return cleave_fail(CLEAVE_ERR_IO, "the child wrote the statistics");
    if (is("killed"))
        raise(SIGKILL);
    if (is("moves") && chdir("/") != 0)
        return cleave_fail(CLEAVE_ERR_IO, "there is no root");
    if (strncmp(how, "exits", strlen("exits")) == 0)
        exit(is("exits-badly") ? 3 : 0);
    return cleave_runtime_destroy(rt);
}

int main(int argc, char **argv) {
    how = argc > 1 ? argv[1] : "";
    size = argc > 2 ? strtoll(argv[2], NULL, 10) : size;
    cleave_status status = run();
    if (status == CLEAVE_OK && is("twice")) {
        size *= 2;
        status = run();
    }
    if (status != CLEAVE_OK)
        fprintf(stderr, "observed: %s\n", cleave_error_message());
    return status != CLEAVE_OK;
}
