/* Composite keys: complex numbers, strings, records, and several keys together.
 *
 * Such a key is a list of *items*, each a number or a few bytes of text. Their keys are packed into
 * 64-bit *words*, the most significant first, so that elements compare as their words do. */
#ifndef CLEAVE_OPS_SORT_WORDS_H
#define CLEAVE_OPS_SORT_WORDS_H

#include "ops/base/operation.h"
#include "ops/sort/word_kernel.h"

/* Each word costs a pass of a sort. */
#define MOST_KEY_WORDS 8192

typedef struct placed_item {
    int word, key;
    key_item item;
} placed_item;

/* Zero it, set the first members, and end with word_plan_free. */
typedef struct word_plan {
    const cleave_view *keys;
    int key_count;
    bool merges_complex_nans; /* which an order tells apart by their other parts */

    VECTOR(placed_item) items;
    int words, free_bits; /* of the last word */
} word_plan;

cleave_status word_plan_make(word_plan *plan);
void word_plan_free(word_plan *plan);

/* Writes one word of every element to uint64 of the keys' shape. Words past the last are zero. */
cleave_status word_plan_encode(const word_plan *plan, const operation *op, int word,
                               cleave_view out);

/* Elements as kernels compare them. */
typedef struct comparable {
    cleave_view view; /* the elements themselves, or their words along a new first axis */
    key_format format;
    int words; /* 0 for the elements themselves */
} comparable;

/* Strings get as many words as those of `other`, if that is given and they are longer. */
cleave_status comparable_make(comparable *c, operation *op, cleave_view elements,
                              const cleave_view *other, bool merges_complex_nans);

static inline int64_t comparable_bytes(const comparable *c) {
    return c->format.bytes * max64(c->words, 1);
}

#endif
