/* Swaps the byte order of elements. */
#include "interop/npy/swap.h"

#include <string.h>

#define REVERSE_EACH(bits, words, count)                                                           \
    for (int64_t i = 0; i < (count); i++) {                                                        \
        uint##bits##_t word;                                                                       \
        memcpy(&word, (words) + i * ((bits) / 8), sizeof word);                                    \
        word = __builtin_bswap##bits(word);                                                        \
        memcpy((words) + i * ((bits) / 8), &word, sizeof word);                                    \
    }

static void reverse_words(char *words, int64_t count, int64_t size) {
    if (size == 2) {
        REVERSE_EACH(16, words, count)
    } else if (size == 4) {
        REVERSE_EACH(32, words, count)
    } else if (size == 8) {
        REVERSE_EACH(64, words, count)
    } else {
        for (char *word = words; word < words + count * size; word += size)
            for (char *low = word, *high = word + size - 1; low < high; low++, high--) {
                char byte = *low;
                *low = *high;
                *high = byte;
            }
    }
}

static void run_step(const swap_step *step, char *things, int64_t count) {
    if (step->inner == 0) {
        reverse_words(things, count, step->size);
        return;
    }
    for (int64_t i = 0; i < count; i++)
        for (const swap_step *in = step + 1; in <= step + step->inner; in += 1 + in->inner)
            run_step(in, things + i * step->size + in->offset, in->count);
}

void swap_elements(const swap_plan *plan, void *elements, int64_t count) {
    if (plan->count > 0)
        run_step(plan->items, elements, count * plan->items->count);
}
