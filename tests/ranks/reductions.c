/* Reductions, scans, histograms and accumulation across ranks, against one process. */
#include "tests/support/harness.h"

#include <stdlib.h>
#include <string.h>

#define MOST_SHARES 12

static int trial_count(int usual) {
    const char *rounds = getenv("REDUCTION_ROUNDS");
    return usual * (rounds ? (int)strtol(rounds, NULL, 10) : 1);
}

static int64_t bytes_of(cleave_view view) {
    return cleave_count(view) * cleave_dtype_size(view.dtype);
}

static uint64_t hash_of(cleave_view view) {
    const size_t size = (size_t)bytes_of(view);
    unsigned char *bytes = malloc(size + 1);
    OK(cleave_read(view, bytes, size));
    uint64_t hash = size;
    for (size_t i = 0; i < size; i++)
        hash = scramble(hash + bytes[i]);
    free(bytes);
    return hash;
}

/* The layout has a source of its own, so that the rest is the same on any devices. */
static cleave_view make_array(cleave_runtime *rt, cleave_array_spec spec, uint64_t seed) {
    random_source source = {seed};
    cleave_share shares[MOST_SHARES];
    const int devices = cleave_device_count(rt);
    const int kind = (int)random_between(&source, 0, 7);
    spec.layout.axis =
        random_one_in(&source, 3) ? (int)random_between(&source, 0, spec.ndim - 1) : 0;
    const int64_t length = spec.shape[spec.layout.axis];
    if (kind == 0)
        spec.layout.parts = random_between(&source, 2, 3 * (int64_t)devices);
    if (kind == 1)
        spec.layout.block = ceil_div(length, random_between(&source, 2, 11));
    if (kind == 2)
        spec.layout = (cleave_layout){.grid_axes = spec.ndim};
    if (kind == 3) {
        spec.layout.shares = shares;
        spec.layout.parts = MOST_SHARES;
        for (int64_t i = 0, left = length; i < MOST_SHARES; left -= shares[i++].length)
            shares[i] =
                (cleave_share){(int)(i * devices / MOST_SHARES),
                               i + 1 < MOST_SHARES ? random_between(&source, 0, left / 3) : left};
    }
    cleave_view array;
    OK(cleave_array_create(rt, &spec, &array));
    return array;
}

static cleave_view make_input(cleave_runtime *rt, random_source *source,
                              const cleave_dtype *dtype) {
    cleave_array_spec spec =
        CLEAVE_ARRAY(.dtype = dtype, .ndim = (int)random_between(source, 1, 3));
    int64_t room = (int64_t)1 << random_between(source, 6, 16);
    for (int d = 0; d < spec.ndim; d++) {
        spec.shape[d] = random_between(source, 2, max64(room >> 2 * (spec.ndim - 1 - d), 3));
        room /= spec.shape[d];
    }
    cleave_view in = make_array(rt, spec, random_bits(source));
    OK(dtype == CLEAVE_INT32 ? cleave_random_integers(in, 0, 50, random_bits(source), NULL)
                             : cleave_random_normal(in, random_bits(source), NULL));
    if (random_one_in(source, 4))
        in = cleave_slice(in, 0, in.shape[0] / 3, CLEAVE_NONE, random_between(source, 1, 2));
    if (random_one_in(source, 8))
        in = cleave_slice(in, 0, CLEAVE_NONE, CLEAVE_NONE, -1);
    return random_one_in(source, 8) ? cleave_transpose(in, NULL) : in;
}

static int random_axis(random_source *source, cleave_view in) {
    return random_one_in(source, 3) ? CLEAVE_ALL_AXES : (int)random_between(source, 0, in.ndim - 1);
}

/* It is not associative, so any other grouping shows. */
static int32_t mingle(int32_t left, int32_t right) {
    return (int32_t)scramble((uint64_t)left * 3 + (uint64_t)right);
}

static int32_t append(int32_t left, int32_t right) {
    return left == 0 ? right : mingle(left, right);
}

CLEAVE_COMBINE_CPU(append_cpu, int32_t, append)

static cleave_reduction own_operator(cleave_runtime *rt) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "append", .cpu = append_cpu);
    cleave_reduction op;
    OK(cleave_operator_define(
        rt, &CLEAVE_OPERATOR(.dtype = CLEAVE_INT32, .identity = &(int32_t){0}, .combine = &kernel),
        &op));
    return op;
}

typedef cleave_view (*problem)(cleave_runtime *rt, random_source *source);

static cleave_view reduce_by(cleave_reduction op, cleave_view in, random_source *source) {
    int axes[3] = {CLEAVE_ALL_AXES}, count = 0;
    for (int d = 0; d < in.ndim; d++)
        if (!random_one_in(source, 3))
            axes[count++] = d;
    cleave_view out = {0};
    OK(cleave_reduce_axes(&out, in, op, axes, count > 0 ? count : 1, NULL));
    return out;
}

static cleave_view fixed_order(cleave_runtime *rt, random_source *source) {
    static const cleave_reduction ops[] = {CLEAVE_SUM, CLEAVE_SUM, CLEAVE_VAR, CLEAVE_NORM};
    cleave_view in = make_input(rt, source, CLEAVE_FLOAT64), out = {0};
    if (!random_one_in(source, 5))
        return reduce_by(ops[random_between(source, 0, COUNT_OF(ops) - 1)], in, source);
    cleave_array_spec spec = CLEAVE_ARRAY(.dtype = CLEAVE_FLOAT64, .ndim = in.ndim);
    memcpy(spec.shape, in.shape, sizeof spec.shape);
    cleave_view other = make_array(rt, spec, random_bits(source));
    OK(cleave_random(other, 5, NULL));
    OK(cleave_vecdot(&out, in, other, random_axis(source, in), NULL));
    return out;
}

/* Zeros of both signs tell which of the equal extremes was chosen. */
static cleave_view free_order(cleave_runtime *rt, random_source *source) {
    static const cleave_reduction ops[] = {CLEAVE_SUM,  CLEAVE_MAX, CLEAVE_ARGMIN, CLEAVE_ALL,
                                           CLEAVE_MEAN, CLEAVE_XOR, CLEAVE_ARGMAX};
    if (!random_one_in(source, 4)) {
        cleave_view in = make_input(rt, source, CLEAVE_INT32);
        return reduce_by(ops[random_between(source, 0, COUNT_OF(ops) - 1)], in, source);
    }
    cleave_view in = make_input(rt, source, CLEAVE_FLOAT32);
    OK(cleave_multiply(&in, in, cleave_int(0), NULL));
    return reduce_by(CLEAVE_MIN, in, source);
}

static cleave_view by_own_operator(cleave_runtime *rt, random_source *source) {
    return reduce_by(own_operator(rt), make_input(rt, source, CLEAVE_INT32), source);
}

static cleave_view scan(cleave_runtime *rt, random_source *source) {
    cleave_view in = make_input(rt, source, CLEAVE_FLOAT64), out = {0};
    const int axis = random_axis(source, in);
    OK(cleave_scan(&out, in, CLEAVE_SUM, axis,
                   &CLEAVE_OPTIONS(.exclusive = random_one_in(source, 2))));
    return out;
}

static cleave_view histogram(cleave_runtime *rt, random_source *source) {
    cleave_view in = make_input(rt, source, CLEAVE_INT32), out = {0};
    OK(random_one_in(source, 2)
           ? cleave_bincount(&out, in, NULL, 0, NULL)
           : cleave_histogram(&out, NULL, in, NULL, cleave_int(7), (double[]){0, 40}, NULL));
    return out;
}

/* Seams at two levels, and a scan whose carry passes whole spans. */
static cleave_view long_vector(cleave_runtime *rt, random_source *source) {
    cleave_view in = CLEAVE_NEW(rt, CLEAVE_FLOAT32, CLEAVE_SHAPE(3000017)), sums = {0}, out = {0};
    OK(cleave_random(in, random_bits(source), NULL));
    OK(cleave_scan(&sums, in, CLEAVE_SUM, 0, NULL));
    OK(cleave_cast(&out, sums, CLEAVE_FLOAT64, NULL));
    return reduce_by(CLEAVE_NORM, out, source);
}

static uint64_t solve(cleave_runtime *rt, problem p, uint64_t seed) {
    CLEAVE_SCOPE();
    return hash_of(p(rt, &(random_source){seed}));
}

static void the_bits_are_those_of_one_process(void **state) {
    static const problem problems[] = {fixed_order,     fixed_order, free_order, free_order,
                                       by_own_operator, scan,        histogram};
    const bool is_interpreted = cleave_devices_of_kind(*state, CLEAVE_DEVICE_CUDA) != 0;
    const int first = is_interpreted, count = trial_count(is_interpreted ? 15 : 105);
    uint64_t *expected = calloc((size_t)count, sizeof *expected);
    cleave_runtime *alone;
    OK(cleave_runtime_create(&CLEAVE_CONFIG(.devices = "host", .ranks = "alone"), &alone));
    for (int i = first; i < count; i++)
        expected[i] = solve(alone, i ? problems[i % COUNT_OF(problems)] : long_vector, (uint64_t)i);
    OK(cleave_runtime_destroy(alone));
    for (int i = first; i < count; i++)
        if (solve(*state, i ? problems[i % COUNT_OF(problems)] : long_vector, (uint64_t)i) !=
            expected[i])
            fail_msg("problem %d has another result", i);
    free(expected);
}

static int32_t term_of(int64_t part, int64_t position) {
    return (int32_t)(scramble((uint64_t)(part * 1000003 + position)) >> 34) + 1;
}

static cleave_status contribute(const cleave_call *call) {
    const cleave_buffer *total = &call->args[0];
    if (call->params && call->part == *(const int64_t *)call->params)
        return cleave_fail(CLEAVE_ERR_TASK, "spoilt");
    for (int64_t i = 0; i < total->count; i++) {
        if (total->dtype == CLEAVE_FLOAT32)
            CLEAVE_AT(float, *total, i) = (float)term_of(call->part, i);
        else
            CLEAVE_AT(int32_t, *total, i) = term_of(call->part, i);
    }
    return CLEAVE_OK;
}

static const cleave_kernel contribute_kernel =
    CLEAVE_KERNEL(.name = "contribute", .cpu = contribute);

typedef union word {
    float real;
    int32_t integer;
} word;

#define PASSES 3

static cleave_status launch_again(void *given) {
    const cleave_task *task = given;
    return cleave_launch(cleave_runtime_of(task->args[0].view), task, NULL);
}

/* The later passes are replays. Sums of integers may go in any order, and so by way of NCCL. */
static void check_accumulation(cleave_view leader, const cleave_dtype *dtype, cleave_reduction op,
                               int64_t length) {
    cleave_runtime *rt = cleave_runtime_of(leader);
    cleave_view total;
    OK(cleave_ones(rt, &CLEAVE_ARRAY(.dtype = dtype, CLEAVE_SHAPE(length)), &total, NULL));
    const cleave_arg arg = dtype == CLEAVE_INT32 && op == CLEAVE_SUM
                               ? cleave_accumulate_any_order(total, op)
                               : cleave_accumulate(total, op);
    cleave_task task =
        CLEAVE_TASK(.kernel = &contribute_kernel, CLEAVE_ARGS(arg, cleave_over(leader)));
    OK(cleave_iterate(rt, launch_again, &task, PASSES));
    cleave_part last = {0};
    while (cleave_next_part(leader, &last))
        continue;
    word *expected = malloc((size_t)length * sizeof *expected);
    for (word *w = expected; w < expected + length; w++) {
        *w = dtype == CLEAVE_FLOAT32 ? (word){.real = 1} : (word){.integer = 1};
        for (int64_t part = 0; part < PASSES * last.number; part++) {
            const int32_t term = term_of(part % last.number, w - expected);
            if (dtype == CLEAVE_FLOAT32)
                w->real += (float)term;
            else if (op == CLEAVE_SUM)
                w->integer = (int32_t)((uint32_t)w->integer + (uint32_t)term);
            else
                w->integer = op == CLEAVE_XOR ? w->integer ^ term : append(w->integer, term);
        }
    }
    check_bytes(total, expected, (size_t)length * sizeof *expected, __FILE__, __LINE__);
    free(expected);
}

/* The lengths take every route of rank_total.h. */
static void partial_results_are_combined_in_the_order_of_the_parts(void **state) {
    random_source source = {7};
    for (int trial = 0; trial < trial_count(4); trial++) {
        CLEAVE_SCOPE();
        const cleave_view leader = make_input(*state, &source, CLEAVE_INT32);
        check_accumulation(leader, CLEAVE_FLOAT32, CLEAVE_SUM, trial % 2 ? 9 : 100);
        check_accumulation(leader, CLEAVE_INT32, CLEAVE_XOR, (int64_t)9 << 4 * (trial % 4));
        check_accumulation(leader, CLEAVE_INT32, own_operator(*state), 3);
    }
    CLEAVE_SCOPE();
    check_accumulation(make_vector(*state, CLEAVE_INT32, 12, 12, NULL), CLEAVE_FLOAT32, CLEAVE_SUM,
                       90000);
    check_accumulation(make_vector(*state, CLEAVE_INT32, 12, 12, NULL), CLEAVE_INT32, CLEAVE_SUM,
                       2000);
}

static void a_failure_on_the_last_rank_reaches_the_result(void **state) {
    CLEAVE_SCOPE();
    cleave_runtime *rt = *state;
    const int64_t last = min64(cleave_device_count(rt), 60) - 1;
    cleave_view values = make_counting(rt, 60, 0),
                total = CLEAVE_NEW(rt, CLEAVE_INT32, CLEAVE_SHAPE(1));
    int64_t value[50];
    OK(cleave_fill(total, NULL, 0, NULL));
    OK(cleave_launch(
        rt,
        &CLEAVE_TASK(.kernel = &contribute_kernel, CLEAVE_PARAMS(last),
                     CLEAVE_ARGS(cleave_accumulate(total, CLEAVE_SUM), cleave_over(values))),
        NULL));
    FAILS(cleave_read(total, value, sizeof(int32_t)), CLEAVE_ERR_TASK, "spoilt");
    FAILS(cleave_wait(rt), CLEAVE_ERR_TASK, "spoilt");
    cleave_view counts = CLEAVE_NEW(rt, CLEAVE_INT64, CLEAVE_SHAPE(COUNT_OF(value)));
    OK(cleave_bincount(&counts, values, NULL, 0, NULL));
    FAILS(cleave_read(counts, value, sizeof value), CLEAVE_ERR_INDEX, "10 of the values");
    FAILS(cleave_wait(rt), CLEAVE_ERR_INDEX, "10 of the values");
}

static cleave_status do_nothing(const cleave_call *call) {
    (void)call;
    return CLEAVE_OK;
}

/* The first rank's part is at home on its host, and only the last rank's on a GPU. */
static void all_ranks_refuse_a_fallback_on_one(void **state) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.cpu = do_nothing);
    if (cleave_device_count_of_kind(*state, CLEAVE_DEVICE_CUDA) == 0)
        skip();
    cleave_runtime *rt =
        restart_with(state, &CLEAVE_CONFIG(.devices = "host+cuda", .strict_check = true));
    const cleave_share shares[] = {{0, 1}, {cleave_device_count(rt) - 1, 1}};
    cleave_view a =
        CLEAVE_NEW(rt, CLEAVE_INT64, CLEAVE_SHAPE(2), .layout = {.parts = 2, .shares = shares});
    FAILS(cleave_launch(rt, &CLEAVE_TASK(.kernel = &kernel, CLEAVE_ARGS(cleave_over(a))), NULL),
          CLEAVE_ERR_INVALID, "strict check");
    OK(cleave_wait(rt));
}

UNIT_MAIN(SUITE_TEST(all_ranks_refuse_a_fallback_on_one),
          SUITE_TEST(the_bits_are_those_of_one_process),
          SUITE_TEST(partial_results_are_combined_in_the_order_of_the_parts),
          SUITE_TEST(a_failure_on_the_last_rank_reaches_the_result))
