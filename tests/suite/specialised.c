/* The kernels that NVRTC specialises agree with the host, byte for byte, however their operands
 * lie. Each new kind takes a quarter of a second to compile, so these are samples.
 * $SPECIALISED_CASES asks for more random ones. */
#include "ops/base/number.h"
#include "tests/support/harness.h"

#include <cleave/create.h>
#include <cleave/elementwise.h>

#include <stdio.h>
#include <stdlib.h>

#define MOST_AXES 4
#define MOST_VIEWS 4

typedef cleave_status (*binary)(cleave_view *, cleave_view, cleave_view, const cleave_options *);

/* array[index].transpose(axes), for an array of random bytes. Axes that are all 0 stay in order. */
typedef struct placement {
    const char *dtype;
    int64_t shape[MOST_AXES];
    char index[96];
    int axes[MOST_AXES];
} placement;

typedef struct example {
    binary function;
    placement views[MOST_VIEWS]; /* the output first */
} example;

static cleave_runtime *host;
static random_source source = {1};

static cleave_status assign(cleave_view *out, cleave_view a, cleave_view unused,
                            const cleave_options *options) {
    (void)unused;
    return a.array ? cleave_cast(out, a, NULL, options) : cleave_fill(*out, NULL, 0, options);
}

#define ADAPTER(name, call)                                                                        \
    static cleave_status name(cleave_view *out, cleave_view a, cleave_view b,                      \
                              const cleave_options *options) {                                     \
        (void)a;                                                                                   \
        (void)b;                                                                                   \
        return call;                                                                               \
    }

ADAPTER(fill, cleave_fill(*out, "12345678", (size_t)cleave_dtype_size(out->dtype), options))
ADAPTER(square, cleave_pow(out, a, cleave_int(2), options))
ADAPTER(subtract_in_place, cleave_subtract(out, *out, a, options))
ADAPTER(choose, cleave_where(out, b, a, cleave_int(7), options))
ADAPTER(root, cleave_sqrt(out, a, options))
ADAPTER(magnitude, cleave_abs(out, a, options))
ADAPTER(confine, cleave_clip(out, a, cleave_int(-3), b, options))
ADAPTER(count_up, cleave_iota(*out, cleave_int(3), cleave_int(5), options))
ADAPTER(draw_uniform, cleave_random(*out, 1, options))
ADAPTER(draw_integers, cleave_random_integers(*out, -9, 1000, 2, options))
ADAPTER(draw_normal, cleave_random_normal(*out, 3, options))
ADAPTER(shuffle, cleave_random_permutation(*out, 4, options))

/* Devices may differ in the bits of a NaN that their arithmetic makes, so all become one. */
static void unify_nans(const cleave_dtype *dtype, char *bytes, int64_t size) {
    number_type type = number_type_of(dtype);
    if (type < NUMBER_FLOAT16 || type == NUMBER_NONE)
        return;
    number_type part = type == NUMBER_COMPLEX64    ? NUMBER_FLOAT32
                       : type == NUMBER_COMPLEX128 ? NUMBER_FLOAT64
                                                   : type;
    for (char *at = bytes; at < bytes + size; at += number_size(part))
        if (isnan(number_to_double(number_wide(part), number_load(part, at))))
            number_store(part, at, NUMBER_FLOAT64, (number){.d = (double)NAN});
}

static int64_t bytes_of(cleave_view array) {
    return cleave_count(array) * cleave_dtype_size(array.dtype);
}

static cleave_view create_random(cleave_runtime *rt, const placement *p, random_source from) {
    cleave_array_spec spec = CLEAVE_ARRAY(.layout.parts = 1);
    OK(cleave_dtype_parse(p->dtype, &spec.dtype));
    for (; spec.ndim < MOST_AXES && p->shape[spec.ndim] > 0; spec.ndim++)
        spec.shape[spec.ndim] = p->shape[spec.ndim];
    cleave_view array;
    OK(cleave_array_create(rt, &spec, &array));
    cleave_dtype_release(spec.dtype);
    size_t size = (size_t)bytes_of(array);
    char *bytes = malloc(size);
    random_fill(&from, bytes, size);
    OK(cleave_write(array, bytes, size));
    free(bytes);
    return array;
}

/* Returns all of the output's array, so that a stray write shows too. */
static char *run(cleave_runtime *rt, const example *e, random_source from, int64_t *size) {
    cleave_view arrays[MOST_VIEWS] = {0}, views[MOST_VIEWS] = {0};
    for (int k = 0; k < MOST_VIEWS && e->views[k].dtype; k++) {
        const placement *p = &e->views[k];
        arrays[k] = create_random(rt, p, (random_source){random_bits(&from)});
        views[k] = p->index[0] ? cleave_index(arrays[k], p->index) : arrays[k];
        if (p->axes[0] != p->axes[1])
            views[k] = cleave_transpose(views[k], p->axes);
    }
    OK(e->function(&views[0], views[1], views[2], NULL));
    *size = bytes_of(arrays[0]);
    char *bytes = malloc((size_t)*size);
    OK(cleave_read(arrays[0], bytes, (size_t)*size));
    if (e->function != assign || views[1].dtype == CLEAVE_FLOAT64)
        unify_nans(arrays[0].dtype, bytes, *size);
    for (int k = 0; k < MOST_VIEWS && arrays[k].array; k++)
        OK(cleave_array_destroy(arrays[k]));
    return bytes;
}

static void check(cleave_runtime *rt, const example *e, int which) {
    int64_t size;
    random_source from = {random_bits(&source)};
    char *expected = run(host, e, from, &size), *actual = run(rt, e, from, &size);
    int64_t same = 0;
    while (same < size && expected[same] == actual[same])
        same++;
    free(expected);
    free(actual);
    if (same < size)
        fail_msg("example %d, of %s, differs at byte %d", which, e->views[0].dtype, (int)same);
}

#define CHECK_ALL(examples)                                                                        \
    for (int i = 0; i < COUNT_OF(examples); i++)                                                   \
    check(*state, &(examples)[i], i)

static void operators_and_types(void **state) {
    static const struct {
        binary function;
        const char *out, *a, *b;
    } typed[] = {{cleave_add, "i4", "i4", "i4"},
                 {cleave_maximum, "M8[D]", "M8[M]", "M8[D]"},
                 {cleave_subtract, "f2", "f2", "f2"},
                 {cleave_multiply, "c8", "c8", "i2"},
                 {cleave_divide, "f4", "u8", "f8"},
                 {cleave_floor_divide, "i1", "i1", "i1"},
                 {cleave_remainder, "i2", "i2", "i1"},
                 {cleave_remainder, "i8", "i8", "u4"},
                 {cleave_remainder, "f4", "f4", "f2"},
                 {cleave_pow, "u2", "u2", "u1"},
                 {cleave_maximum, "c16", "c16", "f4"},
                 {cleave_less, "b1", "u8", "i2"},
                 {cleave_bitwise_and, "b1", "b1", "b1"},
                 {choose, "u4", "u4", "f8"},
                 {confine, "f4", "i2", "f4"},
                 {cleave_nextafter, "f2", "f2", "f2"},
                 {square, "f8", "f8"},
                 {root, "f2", "u1"},
                 {magnitude, "i2", "i2"},
                 {assign, "f2", "f8"},
                 {assign, "u1", "f4"},
                 {assign, "f4", "f2"},
                 {assign, "f2", "f4"},
                 {count_up, "f2"},
                 {draw_uniform, "c8"},
                 {draw_integers, "i2"},
                 {draw_normal, "f4"},
                 {shuffle, "u8"}};
    /* Several tiles, one that is cut short, and elements that make no whole pack. */
    const int64_t length = 37003;
    for (int i = 0; i < COUNT_OF(typed); i++)
        check(
            *state,
            &(example){typed[i].function,
                       {{typed[i].out, {length}}, {typed[i].a, {length}}, {typed[i].b, {length}}}},
            i);
}

static void broadcasts_and_misaligned_views(void **state) {
    static const example examples[] = {
        {cleave_subtract, {{"f4", {70, 1040}}, {"f4", {70, 1040}}, {"f4", {1040}}}},
        {cleave_subtract, {{"u1", {9001, 3}}, {"u1", {9001, 3}}, {"u1", {3}}}},
        {cleave_less, {{"b1", {150, 333}}, {"i2", {150, 1}}, {"i2", {333}}}},
        {cleave_add, {{"u1", {40001}, "1:"}, {"u1", {40007}, "7:"}, {"u1", {40000}, "::-1"}}},
        {subtract_in_place, {{"i2", {90, 301}, "1:-1, 1:-1"}, {"i2", {88, 598}, "::-1, ::2"}}},
        {assign, {{"S3", {7001}}, {"S3", {1}}}},
        {assign, {{"u2", {60, 500}, ":, 3:-2"}}},
        {fill, {{"u2", {60, 500}, "::-1, 3:-2"}}},
        {fill, {{"u4", {30000}}}},
        {count_up, {{"i1", {130, 170}, "", {1, 0}}}}};
    CHECK_ALL(examples);
}

static void transposes(void **state) {
    static const example examples[] = {
        {assign, {{"u1", {272, 400}}, {"u1", {400, 272}, "", {1, 0}}}},
        {assign, {{"u2", {201, 155}}, {"u2", {155, 201}, "", {1, 0}}}},
        {assign, {{"c16", {50, 70}}, {"c16", {70, 50}, "::-1", {1, 0}}}},
        {assign, {{"f4", {3, 5000}}, {"f4", {5000, 3}, "", {1, 0}}}},
        {assign, {{"u1", {9000, 5}}, {"u1", {5, 9000}, "", {1, 0}}}},
        {assign, {{"u1", {101, 90, 3}}, {"u1", {90, 101, 3}, "", {1, 0, 2}}}},
        {cleave_add, {{"f8", {99, 77}}, {"f4", {77, 99}, "", {1, 0}}, {"f8", {99, 77}}}}};
    CHECK_ALL(examples);
}

/* A view of this shape, whose axes may be in any order, cut, reversed, spaced or repeated. */
static placement place_at_random(const char *dtype, int ndim, const int64_t *shape, bool is_input) {
    static const int steps[] = {1, 1, 1, 1, 1, -1, 2, -3};
    placement p = {dtype};
    bool is_permuted = random_one_in(&source, 2), is_cut = random_one_in(&source, 2);
    for (int d = 0; d < ndim; d++) {
        int other = is_permuted ? (int)random_between(&source, 0, d) : d;
        p.axes[d] = p.axes[other];
        p.axes[other] = d;
    }
    for (int d = 0; d < ndim; d++)
        p.shape[p.axes[d]] = is_input && random_one_in(&source, 6) ? 1 : shape[d];
    for (int d = 0, used = 0; d < ndim && is_cut; d++) {
        int step = steps[random_between(&source, 0, COUNT_OF(steps) - 1)];
        int margin = (int)random_between(&source, 0, 3);
        p.shape[d] = p.shape[d] * abs(step) + margin;
        used += snprintf(p.index + used, sizeof p.index - (size_t)used, "%s%d::%d", d ? "," : "",
                         step > 0 ? margin : -1 - margin, step);
    }
    return p;
}

static void random_layouts(void **state) {
    static const char *const dtypes[] = {"u1", "u1", "i2", "f4", "f8", "c8", "c16"};
    static const int64_t lengths[] = {1, 2, 3, 4, 7, 16, 31, 32, 48, 65, 128, 200, 1024, 5001};
    const char *wanted = getenv("SPECIALISED_CASES");
    for (int i = 0; i < (wanted ? strtol(wanted, NULL, 10) : 10); i++) {
        int ndim = (int)random_between(&source, 1, MOST_AXES);
        int64_t shape[MOST_AXES], count = 1;
        for (int d = 0; d < ndim; d++) {
            shape[d] = lengths[random_between(&source, 0, COUNT_OF(lengths) - 1)];
            shape[d] = min64(shape[d], 60000 / count);
            count *= shape[d];
        }
        example e = {random_one_in(&source, 2) ? assign : cleave_subtract};
        int64_t widest = random_between(&source, 0, COUNT_OF(dtypes) - 1);
        for (int k = 0; k < (e.function == assign ? 2 : 3); k++)
            e.views[k] = place_at_random(
                dtypes[k == 2 ? random_between(&source, 0, widest) : widest], ndim, shape, k > 0);
        check(*state, &e, i);
    }
}

/* Without NVRTC there is nothing to test. Any other failure shows again in the tests. */
static bool lacks_nvrtc(void) {
    cleave_runtime *rt;
    OK(cleave_runtime_create(NULL, &rt));
    OK(cleave_fill(make_vector(rt, CLEAVE_INT8, 1, 1, NULL), NULL, 0, NULL));
    bool lacks = cleave_wait(rt) != CLEAVE_OK && strstr(cleave_error_message(), "was not found");
    OK(cleave_runtime_destroy(rt));
    return lacks;
}

int main(void) {
    const int skipped = 77;
    const struct CMUnitTest tests[] = {SUITE_TEST(operators_and_types),
                                       SUITE_TEST(broadcasts_and_misaligned_views),
                                       SUITE_TEST(transposes), SUITE_TEST(random_layouts)};
    setenv("CLEAVE_JIT", "always", 1);
    suite_begin();
    if (lacks_nvrtc())
        return suite_end(0) + skipped;
    OK(cleave_runtime_create(&CLEAVE_CONFIG(.devices = "host"), &host));
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    OK(cleave_runtime_destroy(host));
    return suite_end(failures);
}
