/* EP in plain OpenMP. */
#include "peer.h"

static const ep_class *problem;
static double total_x, total_y;
static int64_t accepted;

static void prepare(void) {
    problem = &ep_classes[begin_peer()];
}

static void clear(void) {
    total_x = total_y = 0;
    accepted = 0;
}

static void run(void) {
    const int64_t batches = problem->pairs / EP_BATCH;
    double sum_x = 0, sum_y = 0;
    int64_t rings[EP_RINGS] = {0};
#pragma omp parallel for reduction(+ : sum_x, sum_y, rings)
    for (int64_t batch = 0; batch < batches; batch++) {
        uint64_t state = npb_skip(EP_SEED, 2 * batch * EP_BATCH);
        for (int pair = 0; pair < EP_BATCH; pair++) {
            double x = 2 * npb_draw(&state) - 1;
            double y = 2 * npb_draw(&state) - 1;
            double t = x * x + y * y;
            if (t > 1)
                continue;
            double scale = sqrt(-2 * log(t) / t);
            sum_x += x * scale;
            sum_y += y * scale;
            rings[(int)((fabs(x) > fabs(y) ? fabs(x) : fabs(y)) * scale)]++;
        }
    }
    total_x = sum_x;
    total_y = sum_y;
    for (int ring = 0; ring < EP_RINGS; ring++)
        accepted += rings[ring];
}

static bool is_right(void) {
    return npb_is_close(total_x, problem->sum_x, EP_TOLERANCE) &&
           npb_is_close(total_y, problem->sum_y, EP_TOLERANCE) && accepted == problem->accepted;
}

const contestant npb_ep_contestants[] = {{"openmp-npb-ep", prepare, clear, run, is_right}, {0}};
