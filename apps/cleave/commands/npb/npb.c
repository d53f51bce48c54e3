/* Timing and checking, for the five benchmarks. */
#include "npb.h"

#include "app.h"

int64_t npb_steps(const npb *b, int64_t prescribed) {
    return app_given(b->app, "--steps") ? app_integer(b->app, "--steps") : prescribed;
}

typedef struct phases {
    npb_phase start, solve;
    void *state;
} phases;

static cleave_status call_start(app *a, void *context) {
    const phases *p = context;
    (void)a;
    return p->start ? p->start(p->state) : CLEAVE_OK;
}

static cleave_status call_solve(app *a, void *context) {
    const phases *p = context;
    (void)a;
    return p->solve(p->state);
}

cleave_status npb_time(npb *b, npb_phase start, npb_phase solve, void *state) {
    phases p = {start, solve, state};
    CLEAVE_TRY(call_start(b->app, &p));
    return app_time(b->app, call_solve, call_start, &p);
}

cleave_status npb_check(npb *b, const char *what, double found, double published,
                        double relative_tolerance) {
    if (app_given(b->app, "--steps"))
        return CLEAVE_OK;
    if (!npb_is_close(found, published, relative_tolerance))
        return cleave_fail(CLEAVE_ERR_TASK, "the check failed: %s is %.14g, not %.14g", what, found,
                           published);
    b->checks++;
    return CLEAVE_OK;
}
