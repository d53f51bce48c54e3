/* The public random fills: each checks its view and describes a generator. */
#include "core/error.h"
#include "core/options.h"
#include "core/shape.h"
#include "ops/create/generate.h"

#include <cleave/create.h>

#include <inttypes.h>

/* `kinds` holds the letters of the kinds that can take `what`. */
static cleave_status describe(generator *g, cleave_view out, uint64_t seed, const char *kinds,
                              const char *what) {
    CLEAVE_TRY(cleave_view_check(out));
    if (!strchr(kinds, (int)number_kind(number_type_of(out.dtype))))
        return FAIL(CLEAVE_ERR_INVALID, "%s of array '%s' cannot hold %s",
                    cleave_dtype_name(out.dtype), cleave_name_of(out), what);
    *g = (generator){.kind = GENERATE_INTEGERS,
                     .type = number_type_of(out.dtype),
                     .made = NUMBER_UINT64,
                     .seed = seed};
    return CLEAVE_OK;
}

cleave_status cleave_random(cleave_view out, uint64_t seed, const cleave_options *options) {
    generator g;
    CLEAVE_TRY(describe(&g, out, seed, "biufc", "random numbers"));
    g.largest = g.type == NUMBER_BOOL ? 1 : UINT64_MAX;
    if (g.type >= NUMBER_FLOAT16) {
        g.kind = GENERATE_UNIFORM;
        g.made = g.type >= NUMBER_COMPLEX64 ? NUMBER_COMPLEX128 : NUMBER_FLOAT64;
        g.digits = number_digits(g.type);
    }
    return generate(out, &g, options, TAKES_SEED_ARRAY);
}

cleave_status cleave_random_integers(cleave_view out, int64_t low, int64_t high, uint64_t seed,
                                     const cleave_options *options) {
    generator g;
    CLEAVE_TRY(describe(&g, out, seed, "biu", "random integers"));
    if (low >= high)
        return FAIL(CLEAVE_ERR_INVALID, "the range [%" PRId64 ", %" PRId64 ") is empty", low, high);
    if (!number_holds(g.type, low) || !number_holds(g.type, high - 1))
        return FAIL(CLEAVE_ERR_INVALID,
                    "%s of array '%s' cannot hold the range [%" PRId64 ", %" PRId64 ")",
                    cleave_dtype_name(out.dtype), cleave_name_of(out), low, high);
    g.first.u = (uint64_t)low;
    g.largest = (uint64_t)(high - 1) - (uint64_t)low;
    return generate(out, &g, options, TAKES_SEED_ARRAY);
}

cleave_status cleave_random_normal(cleave_view out, uint64_t seed, const cleave_options *options) {
    generator g;
    CLEAVE_TRY(describe(&g, out, seed, "fc", "normal random numbers"));
    g.kind = GENERATE_NORMAL;
    g.made = NUMBER_COMPLEX128;
    return generate(out, &g, options, TAKES_SEED_ARRAY);
}

static shuffle shuffle_of(int64_t length) {
    /* A small grid mixes slowly. So none is smaller than this, and small ones take more rounds. */
    const int fewest_bits = 4, bits_that_mix_quickly = 8;
    shuffle s = {.length = (uint64_t)length, .column_bits = fewest_bits};
    while (length >> 2 * s.column_bits > 1)
        s.column_bits++;
    s.rows = (uint32_t)max64(ceil_div(length, (int64_t)1 << s.column_bits), 1 << fewest_bits);
    s.rounds = s.column_bits < bits_that_mix_quickly ? SHUFFLE_MOST_ROUNDS : 4;
    return s;
}

cleave_status cleave_random_permutation(cleave_view out, uint64_t seed,
                                        const cleave_options *options) {
    generator g;
    CLEAVE_TRY(describe(&g, out, seed, "iu", "a permutation"));
    if (out.ndim != 1)
        return FAIL(CLEAVE_ERR_INVALID, "a permutation has one axis, but array '%s' has shape %s",
                    cleave_name_of(out), shape_format(out.ndim, out.shape).text);
    if (!number_holds(g.type, max64(out.shape[0] - 1, 0)))
        return FAIL(CLEAVE_ERR_INVALID,
                    "%s of array '%s' cannot hold a permutation of %" PRId64 " elements",
                    cleave_dtype_name(out.dtype), cleave_name_of(out), out.shape[0]);
    g.kind = GENERATE_SHUFFLE;
    g.order = shuffle_of(out.shape[0]);
    return generate(out, &g, options, TAKES_SEED_ARRAY);
}
