/* A contestant is one way to do one piece of work. main.c runs one of them, on request. */
#ifndef CLEAVE_BENCH_CONTESTANT_H
#define CLEAVE_BENCH_CONTESTANT_H

#include <stdbool.h>
#include <stdint.h>

typedef struct contestant {
    const char *name;
    void (*prepare)(void); /* makes the inputs, once; optional */
    void (*clear)(void);   /* wipes out the result before each run, untimed */
    void (*run)(void);
    bool (*is_right)(void);
} contestant;

/* Each list ends with a nameless entry. */
extern const contestant cleave_contestants[], openmp_contestants[], limit_contestants[],
    starpu_contestants[], partial_contestants[], piece_contestants[], sparse_contestants[];
extern const contestant scan_contestants[];
extern const contestant npb_is_contestants[], npb_cg_contestants[], npb_ep_contestants[],
    npb_mg_contestants[], npb_ft_contestants[];

/* The command line's NAME=VALUE. A number must not be negative. */
const char *setting_text(const char *name, const char *fallback);
int64_t setting(const char *name, int64_t fallback);

/* For a run of which only a part counts. Either may be left out. */
void restart_clock(void);
void stop_clock(void);

/* Adds a figure to the answer that is being written. */
void report(const char *name, double value);

/* Prints one line, and exits with status 1. */
_Noreturn void give_up(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
