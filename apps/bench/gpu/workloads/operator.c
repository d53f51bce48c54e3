/* Workloads that reduce with a program's own operator. It adds, so that the peers can follow. */
#include "workload.h"

cleave_status plus_cuda(const cleave_call *call);

static double plus(double left, double right) {
    return left + right;
}

CLEAVE_COMBINE_CPU(plus_cpu, double, plus)

/* Of everything; or, with a `width`, along `axis` of rows that wide. */
static void prepare_sum(trial *t) {
    int64_t width = t->row->width;
    if (width == 0) {
        ADD_ARRAY(t, RANDOM, CLEAVE_SHAPE(t->count));
        ADD_ARRAY(t, ZEROS, .ndim = 0);
    } else {
        cleave_view matrix = ADD_ARRAY(t, RANDOM, CLEAVE_SHAPE(t->count / width, width));
        ADD_ARRAY(t, ZEROS, CLEAVE_SHAPE(matrix.shape[1 - t->row->axis]));
    }
    stream_every_array(t);
}

static void step_sum(trial *t) {
    const cleave_kernel kernel = CLEAVE_KERNEL(.name = "plus", .cpu = plus_cpu, .cuda = plus_cuda);
    cleave_reduction op;
    must(cleave_operator_define(
        t->runtime,
        &CLEAVE_OPERATOR(.dtype = CLEAVE_FLOAT64, .identity = &(double){0}, .combine = &kernel),
        &op));
    int axis = t->row->width > 0 ? t->row->axis : CLEAVE_ALL_AXES;
    must(cleave_reduce(&t->arrays[1], t->arrays[0], op, axis, NULL));
}

static const operation sum = {"sum", prepare_sum, step_sum};

const workload operator_workloads[] = {
    {"own-sum/float64", &sum, "float64", 1.25, .on_eight = {true}},
    {"own-sum-1024-columns/float64", &sum, "float64", 1.25, .width = 1024},
    {0}};
