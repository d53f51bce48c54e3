/* Runs the excerpts of docs/cxx.md: a whole program in one .cu file. */
#define CLEAVE_GPU_VARIANTS
#include <cleave/cleave.hpp>
#include <cleave/cuda.cuh>
#include <cleave/kernel.h>

#include <cstdio>

CLEAVE_DEFINE_KERNEL(slope, (i), out(double, v),
                     in(double, u, .halo = 1, .boundary = CLEAVE_PERIODIC)) {
    CLEAVE_REF(v, i) = (CLEAVE_REF(u, i + 1) - CLEAVE_REF(u, i - 1)) / 2;
}

static cleave_status run(cleave_runtime *rt) {
    cleave::array u(rt, cleave::array_spec(CLEAVE_FLOAT64).shape(8).padding(1));
    cleave::array v(cleave_new_like(u, nullptr)), steepest;
    CLEAVE_TRY(cleave_iota(u, cleave_int(0), cleave_int(1), nullptr));
    CLEAVE_TRY(slope(v, u, cleave::options().priority(1)));
    CLEAVE_TRY(cleave_eval(steepest.out(), "max(abs(v))", CLEAVE_VARIABLES({"v", v}), nullptr));

    double value;
    CLEAVE_TRY(cleave_read(steepest, &value, sizeof value));
    std::printf("steepest: %g\n", value);
    return CLEAVE_OK;
}

static cleave_status count_above_cpu(const cleave_call *call) {
    const double limit = *static_cast<const double *>(call->params);
    for (int64_t i = 0; i < call->args[0].count; i++)
        *static_cast<int64_t *>(call->result) += CLEAVE_AT(double, call->args[0], i) > limit;
    return CLEAVE_OK;
}

static __global__ void count_above_gpu(cleave_buffer x, double limit, unsigned long long *count) {
    CLEAVE_CUDA_EACH (i, x.count)
        if (CLEAVE_AT(double, x, i) > limit)
            atomicAdd(count, 1ULL);
}

static cleave_status count_above_cuda(const cleave_call *call) {
    return cleave_cuda_each(call, count_above_gpu, call->args[0].count, call->args[0],
                            *static_cast<const double *>(call->params),
                            static_cast<unsigned long long *>(call->result));
}

static constexpr cleave_kernel count_above =
    cleave::kernel("count above", count_above_cpu, count_above_cuda);

static cleave_status submit_by_hand(cleave_runtime *rt, cleave_view x) {
    cleave::task task(count_above);
    task.args(cleave::in(x)).params(4.5).result_size(sizeof(int64_t));
    cleave::future counted;
    int64_t count;
    CLEAVE_TRY(cleave_submit(rt, task, counted.out()));
    CLEAVE_TRY(counted.get(count));
    std::printf("above: %d\n", int(count));
    return CLEAVE_OK;
}

static cleave_status launch_by_hand(cleave_runtime *rt, cleave_view v, cleave_view u) {
    auto ring = cleave::cut().halo(1).boundary(CLEAVE_PERIODIC);
    auto task = cleave::task(slope_kernel).args(cleave::out(v), cleave::in(u).cut(ring));
    CLEAVE_TRY(cleave_launch(rt, task, nullptr));
    return CLEAVE_OK;
}

static void with_exceptions(cleave_runtime *rt) {
    auto blocks = cleave::layout().parts(2);
    cleave::array x(rt, cleave::array_spec(CLEAVE_FLOAT64).shape(10).layout(blocks)), y;
    cleave::check(cleave_iota(x, cleave_int(0), cleave_int(1), nullptr));
    cleave::check(submit_by_hand(rt, x));
    cleave::check(cleave_array_create_like(x, nullptr, y.out()));
    cleave::check(launch_by_hand(rt, y, x));

    cleave::acquired host;
    cleave::check(cleave_acquire(y, CLEAVE_IN, host.out()));
    std::printf("slopes: %g %g\n", CLEAVE_AT(double, *host, 0), CLEAVE_AT(double, *host, 1));
}

int main() {
    try {
        cleave::runtime rt;
        cleave::check(cleave_runtime_create(cleave::config().policy("owner"), rt.out()));
        cleave::check(run(rt));
        with_exceptions(rt);
        cleave::check(rt.reset()); /* waits, and reports the failures of tasks */
    } catch (const cleave::error &error) {
        std::fprintf(stderr, "%s: %s\n", cleave_status_name(error.status()), error.what());
        return 1;
    }
}
