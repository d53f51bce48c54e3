/* Values as functions of a position, for the CPU and a GPU alike. */
#ifndef CLEAVE_OPS_CREATE_GENERATOR_H
#define CLEAVE_OPS_CREATE_GENERATOR_H

#include "ops/create/random.h"

typedef enum generator_kind {
    GENERATE_STEPS,    /* first, second, and then first + position * step */
    GENERATE_SPACED,   /* first + position / divisor * step, but `second` at position `largest` */
    GENERATE_INTEGERS, /* first + a random number from 0 to `largest` */
    GENERATE_UNIFORM,
    GENERATE_NORMAL,
    GENERATE_SHUFFLE
} generator_kind;

typedef struct generator {
    generator_kind kind;
    number_type type; /* the view's */
    number_type made; /* the wide type of the values before they are stored */
    number first, second, step;
    uint64_t largest;
    double divisor;
    int digits; /* of a uniform number */
    uint64_t seed;
    const uint64_t *added_seed; /* the task's seed array, if it has one */
    random_key key;
    shuffle order;
} generator;

/* Derives the keys from the seed and `added`. `kind` is the generator's. */
ELEMENT_FUNCTION void generator_seed(generator *g, generator_kind kind, uint64_t added) {
    g->key = random_key_of(g->seed + added);
    for (int round = 0; kind == GENERATE_SHUFFLE && round < g->order.rounds; round++) {
        uint64_t word = random_word(g->key, (int64_t)g->order.length, (uint64_t)round);
        g->order.keys[round][0] = (uint32_t)word;
        g->order.keys[round][1] = (uint32_t)(word >> 32);
    }
}

ELEMENT_FUNCTION number generate_step(const generator *g, number_type made, int64_t position) {
    number n = number_zero();
    if (made == NUMBER_UINT64) {
        n.u = g->first.u + (uint64_t)position * g->step.u;
    } else if (position < 2) {
        n = position == 0 ? g->first : g->second;
    } else if (made == NUMBER_FLOAT32) {
        n.f = g->first.f + (float)position * g->step.f;
    } else {
        n.d = g->first.d + (double)position * g->step.d;
    }
    return n;
}

ELEMENT_FUNCTION number generate_spaced(const generator *g, number_type made, int64_t position) {
    number n = number_zero();
    double steps = g->divisor == 1 ? (double)position : (double)position / g->divisor;
    n.z.re = steps * g->step.z.re + g->first.z.re;
    if (made == NUMBER_COMPLEX128)
        n.z.im = steps * g->step.z.im + g->first.z.im;
    if ((uint64_t)position == g->largest)
        n = g->second;
    if (number_is_integer(g->type))
        n.d = floor(n.d);
    return n;
}

/* `kind` and `made` are the generator's, passed apart so that they can be constants. */
ELEMENT_FUNCTION number generate_one(const generator *g, generator_kind kind, number_type made,
                                     int64_t position) {
    number n = number_zero();
    if (kind == GENERATE_STEPS) {
        n = generate_step(g, made, position);
    } else if (kind == GENERATE_SPACED) {
        n = generate_spaced(g, made, position);
    } else if (kind == GENERATE_INTEGERS) {
        n.u = g->first.u + random_up_to(g->key, position, g->largest);
    } else if (kind == GENERATE_SHUFFLE) {
        n.u = shuffle_apply(&g->order, (uint64_t)position);
    } else if (kind == GENERATE_NORMAL) {
        n.z = random_normal_pair(g->key, position);
    } else if (made == NUMBER_FLOAT64) {
        n.d = random_fraction(random_word(g->key, position, 0), g->digits);
    } else {
        n.z.re = random_fraction(random_word(g->key, position, 0), g->digits);
        n.z.im = random_fraction(random_word(g->key, position, 1), g->digits);
    }
    return n;
}

#endif
