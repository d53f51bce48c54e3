/* Random numbers as pure functions of a key and a position, for the CPU and a GPU alike. They use
 * only arithmetic that IEEE 754 rounds one way, so every device gives the same bits. */
#ifndef CLEAVE_OPS_CREATE_RANDOM_H
#define CLEAVE_OPS_CREATE_RANDOM_H

#include "ops/base/number.h"

#include <math.h>

#define GOLDEN_GAMMA 0x9E3779B97F4A7C15u

/* SplitMix64's output function. */
ELEMENT_FUNCTION uint64_t mix64(uint64_t x) {
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9u;
    x = (x ^ x >> 27) * 0x94D049BB133111EBu;
    return x ^ x >> 31;
}

typedef struct random_key {
    uint64_t outer, inner;
} random_key;

ELEMENT_FUNCTION random_key random_key_of(uint64_t seed) {
    random_key key = {mix64(seed + GOLDEN_GAMMA), mix64(seed + 2 * GOLDEN_GAMMA)};
    return key;
}

/* Each position has a SplitMix64 stream of its own, of which this is number `draw`. The key enters
 * twice, so that one seed's numbers are never another's shifted. */
ELEMENT_FUNCTION uint64_t random_word(random_key key, int64_t position, uint64_t draw) {
    uint64_t stream = mix64(key.outer + (uint64_t)position * GOLDEN_GAMMA) ^ key.inner;
    return mix64(stream + draw * GOLDEN_GAMMA);
}

/* In [0, 1), and exact in a float of that many significant digits. */
ELEMENT_FUNCTION double random_fraction(uint64_t word, int digits) {
    return (double)(int64_t)(word >> (64 - digits) << (53 - digits)) * 0x1p-53;
}

__extension__ typedef unsigned __int128 random_product;

/* From 0 to `largest`, without bias, by Lemire's multiply-and-reject method. */
ELEMENT_FUNCTION uint64_t random_up_to(random_key key, int64_t position, uint64_t largest) {
    uint64_t choices = largest + 1;
    if (choices == 0)
        return random_word(key, position, 0);
    for (uint64_t draw = 0;; draw++) {
        random_product product = (random_product)random_word(key, position, draw) * choices;
        if ((uint64_t)product >= choices || (uint64_t)product >= (0 - choices) % choices)
            return (uint64_t)(product >> 64);
    }
}

/* For normal x > 0, within a few units in the last place. libm and CUDA round differently. */
ELEMENT_FUNCTION double portable_log(double x) {
    const uint64_t sqrt_half_bits = 0x3FE6A09E667F3BCDu;
    uint64_t bits = bits_of_double(x);
    int64_t exponent = (int64_t)(bits - sqrt_half_bits) >> 52;
    x = double_of_bits(bits - ((uint64_t)exponent << 52));
    /* Now x is within a factor of sqrt(2) of 1, where log x = 2 atanh s converges quickly. */
    double s = (x - 1) / (x + 1), s2 = s * s, s4 = s2 * s2;
    double even =
        1 + s4 * (1. / 5 + s4 * (1. / 9 + s4 * (1. / 13 + s4 * (1. / 17 + s4 * (1. / 21)))));
    double odd = 1. / 3 + s4 * (1. / 7 + s4 * (1. / 11 + s4 * (1. / 15 + s4 * (1. / 19))));
    return (double)exponent * 0.6931471805599453 + 2 * s * (even + s2 * odd);
}

/* Two independent standard normal numbers, by Marsaglia's polar method. */
ELEMENT_FUNCTION complex128 random_normal_pair(random_key key, int64_t position) {
    for (uint64_t draw = 0;; draw += 2) {
        double x = 2 * random_fraction(random_word(key, position, draw), 53) - 1;
        double y = 2 * random_fraction(random_word(key, position, draw + 1), 53) - 1;
        double square = x * x + y * y;
        if (square > 0 && square < 1) {
            double scale = sqrt(-2 * portable_log(square) / square);
            complex128 pair = {x * scale, y * scale};
            return pair;
        }
    }
}

/* A permutation of any length needs no memory and no communication: it is a Feistel network over
 * a grid of at least that many cells, applied again while the result is past the end. The rounds
 * add instead of xor, which would give even permutations only. */
#define SHUFFLE_MOST_ROUNDS 12

typedef struct shuffle {
    uint64_t length;
    uint32_t rows;
    int column_bits;
    int rounds;
    uint32_t keys[SHUFFLE_MOST_ROUNDS][2];
} shuffle;

ELEMENT_FUNCTION uint32_t mix32(uint32_t x) {
    x = (x ^ x >> 16) * 0x7FEB352Du;
    x = (x ^ x >> 15) * 0x846CA68Bu;
    return x ^ x >> 16;
}

ELEMENT_FUNCTION void shuffle_round(const shuffle *s, int round, uint32_t *row, uint32_t *column) {
    uint32_t moved =
        *row + (uint32_t)((uint64_t)mix32(*column ^ s->keys[round][0]) * s->rows >> 32);
    *row = moved >= s->rows ? moved - s->rows : moved;
    *column = (*column + mix32(*row ^ s->keys[round][1])) & ((1u << s->column_bits) - 1);
}

ELEMENT_FUNCTION uint64_t shuffle_apply(const shuffle *s, uint64_t cell) {
    do {
        uint32_t row = (uint32_t)(cell >> s->column_bits);
        uint32_t column = (uint32_t)cell & ((1u << s->column_bits) - 1);
        for (int round = 0; round < s->rounds; round++)
            shuffle_round(s, round, &row, &column);
        cell = (uint64_t)row << s->column_bits | column;
    } while (cell >= s->length);
    return cell;
}

#endif
