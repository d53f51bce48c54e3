/* What the NAS Parallel Benchmarks prescribe: their random numbers, the sizes of each class, and
 * the published results. The OpenMP versions in apps/bench/npb share it. */
#ifndef CLEAVE_APP_NPB_RULES_H
#define CLEAVE_APP_NPB_RULES_H

#include <cleave/status.h>

#include <math.h>

#define NPB_CLASS_NAMES "S W A B"
typedef enum npb_class {
    NPB_S,
    NPB_W,
    NPB_A,
    NPB_B
} npb_class;

#define NPB_SEED 314159265u
#define NPB_MULTIPLIER 1220703125u /* 5^13 */
#define NPB_STATE_MASK (((uint64_t)1 << 46) - 1)

/* Advances the generator, and returns a number in (0, 1). */
static inline CLEAVE_HOST_DEVICE double npb_draw(uint64_t *state) {
    *state = *state * NPB_MULTIPLIER & NPB_STATE_MASK;
    return (double)(int64_t)*state * 0x1p-46;
}

/* The state after `draws` more draws, in logarithmic time. */
static inline CLEAVE_HOST_DEVICE uint64_t npb_skip(uint64_t state, int64_t draws) {
    for (uint64_t power = NPB_MULTIPLIER; draws > 0; draws /= 2, power *= power)
        state *= draws % 2 ? power : 1;
    return state & NPB_STATE_MASK;
}

/* False for a NaN. */
static inline bool npb_is_close(double found, double published, double relative_tolerance) {
    return fabs(found - published) <= relative_tolerance * fabs(published);
}

#define IS_STEPS 10
#define IS_PROBES 5

/* In step t, the key at `position` has the rank `rank + slope * (t - lag)`. */
typedef struct is_probe {
    int64_t position, rank, slope, lag;
} is_probe;

typedef struct is_class {
    int64_t keys, key_limit;
    is_probe probes[IS_PROBES];
} is_class;

/* clang-format off */
static const is_class is_classes[] = {
    {1 << 16, 1 << 11, {{48427, 0, 1, 0}, {17148, 18, 1, 0}, {23627, 346, 1, 0},
                        {62548, 64917, -1, 0}, {4431, 65463, -1, 0}}},
    {1 << 20, 1 << 16, {{357773, 1249, 1, 2}, {934767, 11698, 1, 2}, {875723, 1039987, -1, 0},
                        {898999, 1043896, -1, 0}, {404505, 1048018, -1, 0}}},
    {1 << 23, 1 << 19, {{2112377, 104, 1, 1}, {662041, 17523, 1, 1}, {5336171, 123928, 1, 1},
                        {3642833, 8288932, -1, 1}, {4250760, 8388264, -1, 1}}},
    {1 << 25, 1 << 21, {{41869, 33422937, -1, 0}, {812306, 10244, 1, 0}, {5102857, 59149, 1, 0},
                        {18232239, 33135281, -1, 0}, {26860214, 99, 1, 0}}}};
/* clang-format on */

static inline CLEAVE_HOST_DEVICE int32_t is_draw_key(uint64_t *state, int64_t key_limit) {
    double sum = 0;
    for (int draw = 0; draw < 4; draw++)
        sum += npb_draw(state);
    return (int32_t)((double)key_limit / 4 * sum);
}

static inline int64_t is_published_rank(is_probe probe, int64_t step) {
    return probe.rank + probe.slope * (step - probe.lag);
}

#define CG_ITERATIONS 25
#define CG_TOLERANCE 1e-10

typedef struct cg_class {
    int64_t n, entries, steps; /* `entries` are drawn for each of the n sparse vectors */
    double shift, zeta;
} cg_class;

static const cg_class cg_classes[] = {{1400, 7, 15, 10, 8.5971775078648},
                                      {7000, 8, 15, 12, 10.362595087124},
                                      {14000, 11, 15, 20, 17.130235054029},
                                      {75000, 13, 75, 60, 22.712745482631}};

#define MG_CHARGES 10    /* of each sign */
#define MG_MOST_LEVELS 8 /* from a side of 256 down to 2 */
#define MG_TOLERANCE 1e-8

typedef struct mg_class {
    int64_t n, steps;
    double smoother[3]; /* weights of the centre, the faces and the edges */
    double norm;
} mg_class;

static const mg_class mg_classes[] = {{32, 4, {-3. / 8, 1. / 32, -1. / 64}, 5.307707005734e-5},
                                      {128, 4, {-3. / 8, 1. / 32, -1. / 64}, 6.467329375339e-6},
                                      {256, 4, {-3. / 8, 1. / 32, -1. / 64}, 2.433365309069e-6},
                                      {256, 20, {-3. / 17, 1. / 33, -1. / 61}, 1.800564401355e-6}};

#define EP_SEED 271828183u
#define EP_RINGS 10
#define EP_BATCH 512 /* pairs; enough to repay the jump to their place in the sequence */
#define EP_TOLERANCE 1e-8

typedef struct ep_class {
    int64_t pairs, accepted;
    double sum_x, sum_y;
} ep_class;

static const ep_class ep_classes[] = {{1 << 24, 13176389, -3247.834652034740, -6958.407078382297},
                                      {1 << 25, 26354769, -2863.319731645753, -6320.053679109499},
                                      {1 << 28, 210832767, -4295.875165629892, -15807.32573678431},
                                      {1 << 30, 843345606, 40338.15542441498, -26606.69192809235}};

#define FT_STEPS 6
#define FT_PROBES 1024
#define FT_TOLERANCE 1e-12

/* What is left at step t of wave i along an axis of n cells, and that axis's share of the forward
 * transform's scale. A cell's factor is the product over the three axes. */
static inline CLEAVE_HOST_DEVICE double ft_fading(int64_t i, int64_t n, int64_t t) {
    double frequency = (double)(i < n - i ? i : n - i);
    return exp(-4e-6 * M_PI * M_PI * frequency * frequency * (double)t) / (double)n;
}

typedef struct ft_class {
    int64_t nx, ny, nz;
    double checksums[FT_STEPS][2];
} ft_class;

/* There is no class B here. */
/* clang-format off */
static const ft_class ft_classes[] = {
    {64, 64, 64, {{554.6087004964, 484.5363331978}, {554.6385409189, 486.5304269511},
                  {554.6148406171, 488.3910722336}, {554.5423607415, 490.1273169046},
                  {554.4255039624, 491.7475857993}, {554.2683411902, 493.2597244941}}},
    {128, 128, 32, {{567.3612178944, 529.3246849175}, {563.1436885271, 528.2149986629},
                    {559.4024089970, 527.0996558037}, {556.0698047020, 526.0027904925},
                    {553.0898991250, 524.9400845633}, {550.4159734538, 523.9212247086}}},
    {256, 256, 128, {{504.6735008193, 511.4047905510}, {505.9412319734, 509.8809666433},
                     {506.9376896287, 509.8144042213}, {507.7892868474, 510.1336130759},
                     {508.5233095391, 510.4914655194}, {509.1487099959, 510.7917842803}}}};
/* clang-format on */

#endif
