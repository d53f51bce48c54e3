/* Constructors for task arguments. Mistakes in them are reported when the task is submitted. */
#include "scheduler/graph/task.h"

#include <cleave/launch.h>

cleave_arg cleave_in(cleave_view view) {
    return (cleave_arg){.view = view, .mode = CLEAVE_IN};
}

cleave_arg cleave_out(cleave_view view) {
    return (cleave_arg){.view = view, .mode = CLEAVE_OUT};
}

cleave_arg cleave_inout(cleave_view view) {
    return (cleave_arg){.view = view, .mode = CLEAVE_INOUT};
}

cleave_arg cleave_commute(cleave_view view) {
    return (cleave_arg){.view = view, .mode = CLEAVE_COMMUTE};
}

cleave_arg cleave_scratch(int64_t bytes) {
    return (cleave_arg){.view = {.ndim = 1, .shape = {bytes}},
                        .mode = CLEAVE_OUT,
                        .flags = ARG_SCRATCH | ARG_SHARED};
}

cleave_arg cleave_for_children(cleave_arg arg) {
    arg.flags |= ARG_FOR_CHILDREN;
    return arg;
}

cleave_arg cleave_on(int index, cleave_arg arg) {
    if (index < 0)
        arg.flags |= ARG_BAD_DEVICE;
    else if (index < CLEAVE_MAX_DEVICES)
        arg.device = CLEAVE_ON(index);
    else
        arg.device = ARG_NUMBERED_DEVICE | (cleave_devices)index;
    return arg;
}

cleave_arg cleave_halo(cleave_arg arg, int64_t width) {
    arg.halo = width;
    return arg;
}

cleave_arg cleave_shared(cleave_arg arg) {
    arg.flags |= ARG_SHARED;
    return arg;
}

cleave_arg cleave_cut_as(cleave_arg arg, const cleave_cut *cut) {
    arg.flags |= ARG_HAS_CUT;
    arg.cut = cut;
    return arg;
}

cleave_arg cleave_over(cleave_view view) {
    return (cleave_arg){.view = view, .mode = CLEAVE_IN, .flags = ARG_OVER};
}
