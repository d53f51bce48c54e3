/* cleave-bench CONTESTANT [NAME=VALUE...] prepares a contestant, and then obeys the lines of its
 * input, so that scripts/bench can have several take turns. It answers each with a line of JSON:
 *   clear  wipes out the result
 *   run    clears, and does the work once; the answer has its seconds
 *   check  exits with status 1 unless the result is right */
#include "contestant.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static char **settings;
static double started, stopped;
static int figures;

void give_up(const char *format, ...) {
    va_list values;
    va_start(values, format);
    fputs("cleave-bench: ", stderr);
    vfprintf(stderr, format, values);
    fputc('\n', stderr);
    va_end(values);
    _Exit(1);
}

const char *setting_text(const char *name, const char *fallback) {
    size_t length = strlen(name);
    for (char **word = settings; *word; word++)
        if (strncmp(*word, name, length) == 0 && (*word)[length] == '=')
            return *word + length + 1;
    return fallback;
}

int64_t setting(const char *name, int64_t fallback) {
    const char *text = setting_text(name, NULL);
    if (!text)
        return fallback;
    char *rest;
    int64_t value = strtoll(text, &rest, 10);
    if (rest == text || *rest != '\0' || value < 0)
        give_up("%s takes a whole number, not '%s'", name, text);
    return value;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

void restart_clock(void) {
    stopped = 0;
    started = now();
}

void stop_clock(void) {
    stopped = stopped > 0 ? stopped : now();
}

void report(const char *name, double value) {
    printf("%s\"%s\": %.17g", figures++ > 0 ? ", " : "{", name, value);
}

static void end_answer(void) {
    puts(figures > 0 ? "}" : "{}");
    fflush(stdout);
    figures = 0;
}

static const contestant *find_contestant(const char *name) {
    const contestant *lists[] = {cleave_contestants, openmp_contestants,  limit_contestants,
                                 starpu_contestants, partial_contestants, piece_contestants,
                                 sparse_contestants, scan_contestants,    npb_is_contestants,
                                 npb_cg_contestants, npb_ep_contestants,  npb_mg_contestants,
                                 npb_ft_contestants};
    for (size_t i = 0; i < sizeof lists / sizeof(void *); i++)
        for (const contestant *c = lists[i]; c->name; c++)
            if (strcmp(c->name, name) == 0)
                return c;
    give_up("there is no contestant named '%s'", name);
}

static void obey(const contestant *c, const char *order) {
    if (strcmp(order, "clear") == 0) {
        c->clear();
    } else if (strcmp(order, "run") == 0) {
        c->clear();
        restart_clock();
        c->run();
        stop_clock();
        report("seconds", stopped - started);
    } else if (strcmp(order, "check") != 0) {
        give_up("'%s' is not clear, run or check", order);
    } else if (!c->is_right()) {
        give_up("the result of %s is wrong", c->name);
    }
}

int main(int argc, char **argv) {
    if (argc < 2) {
        fputs("usage: cleave-bench CONTESTANT [NAME=VALUE...]; scripts/bench drives it\n", stderr);
        return 2;
    }
    settings = argv + 2;
    const contestant *c = find_contestant(argv[1]);
    if (c->prepare)
        c->prepare();
    end_answer();
    for (char order[16]; scanf("%15s", order) == 1; end_answer())
        obey(c, order);
    _Exit(0); /* the runtimes' threads are still there */
}
