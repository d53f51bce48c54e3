/* The kernel that makes one word of a composite key. words.h explains the terms. */
#ifndef CLEAVE_OPS_SORT_WORD_KERNEL_H
#define CLEAVE_OPS_SORT_WORD_KERNEL_H

#include "ops/base/loop.h"
#include "ops/sort/key.h"

typedef enum item_kind {
    ITEM_NUMBER,
    ITEM_TEXT,  /* up to 8 bytes, the first most significant */
    ITEM_IS_NAN /* one bit, for a float */
} item_kind;

/* A few bytes of an element, and where their key lies in the word. */
typedef struct key_item {
    item_kind kind;
    int shift;
    int64_t offset;
    key_format format; /* of text, only `bytes` */
    /* For a part of a complex number whose NaNs are all equal: how far off the other part is. */
    int64_t partner;
} key_item;

/* Eight of a byte each, or seven and a complex number's two bits. */
#define MOST_ITEMS 9

typedef struct word_params {
    int count;
    bool adds; /* to the bits that another key has put in the word */
    key_item items[MOST_ITEMS];
} word_params;

enum {
    WORD_OUT,
    WORD_ELEMENTS
};

/* The fields of a packed record are not aligned. */
static inline CLEAVE_HOST_DEVICE uint64_t load_field(const char *from, int bytes) {
    if (((uint64_t)from & (uint64_t)(bytes - 1)) == 0)
        return load_bits(from, bytes);
    uint64_t bits = 0;
    for (int i = 0; i < bytes; i++)
        bits |= (uint64_t)(uint8_t)from[i] << (8 * i);
    return bits;
}

static inline CLEAVE_HOST_DEVICE bool field_is_nan(key_format f, const char *from) {
    return (load_field(from, f.bytes) & ~f.sign) > f.infinity;
}

static inline CLEAVE_HOST_DEVICE uint64_t key_of_item(const key_item *item, const char *element) {
    const char *from = element + item->offset;
    if (item->kind == ITEM_TEXT) {
        uint64_t key = 0;
        for (int i = 0; i < item->format.bytes; i++)
            key = key << 8 | (uint8_t)from[i];
        return key;
    }
    bool is_partner_nan = item->partner != 0 && field_is_nan(item->format, from + item->partner);
    if (item->kind == ITEM_IS_NAN)
        return is_partner_nan || field_is_nan(item->format, from);
    return key_of(item->format,
                  is_partner_nan ? item->format.mask : load_field(from, item->format.bytes));
}

static inline CLEAVE_HOST_DEVICE void make_word(const word_params *p, char *to,
                                                const char *element) {
    uint64_t word = p->adds ? load_bits(to, 8) : 0;
    for (int k = 0; k < p->count; k++)
        word |= key_of_item(&p->items[k], element) << p->items[k].shift;
    store_bits(to, 8, word);
}

static inline loop_nest word_nest(const cleave_call *call) {
    const cleave_buffer *out = &call->args[WORD_OUT];
    const int64_t *strides[LOOP_OPERANDS] = {out->strides, call->args[WORD_ELEMENTS].strides};
    loop_nest nest;
    loop_init(&nest, out->ndim, out->shape, strides);
    return nest;
}

CUDA_VARIANT(sort_word_cuda);

#endif
