/* How a rule takes all the narrow elements of a 32-bit word at once. One at a time, bytes would
 * need more instructions than a GPU can issue while they arrive. */
#ifndef CLEAVE_OPS_REDUCE_WORDS_CUH
#define CLEAVE_OPS_REDUCE_WORDS_CUH

#include "ops/reduce/rules.cuh"

constexpr uint32_t ONE_IN_EACH_BYTE = 0x01010101;

/* The four bytes' values: a boolean that is not 0 is 1. */
template <typename Reader>
__device__ uint32_t byte_values(uint32_t word) {
    constexpr uint32_t low_bits = 0x7F * ONE_IN_EACH_BYTE;
    if constexpr (Reader::type == NUMBER_BOOL)
        return (((word & low_bits) + low_bits) | word) >> 7 & ONE_IN_EACH_BYTE;
    else
        return word;
}

/* `position` is that of the word's first element. */
template <typename Reader, typename Rule>
__device__ void take_word(Rule &rule, const reduce_job &job, uint32_t word, int position) {
    using element = typename Reader::element;
    constexpr int size = sizeof(element);
    constexpr bool adds = std::is_same_v<Rule, fold_rule<wide_integer, false>>;
    if constexpr (adds && Reader::type == NUMBER_INT8) {
        rule.value += __dp4a(int(word), int(ONE_IN_EACH_BYTE), 0);
    } else if constexpr (adds && size == 1) {
        rule.value += __dp4a(byte_values<Reader>(word), ONE_IN_EACH_BYTE, 0u);
    } else if constexpr (Rule::locates && size == 1) {
        const uint32_t keys = byte_values<Reader>(word) ^ uint8_t(job.flip) * ONE_IN_EACH_BYTE;
        /* Key k as the top byte, and k itself as the lowest. */
        const auto placed = [&](unsigned k) {
            return int(__byte_perm(keys, 0x03020100, k << 12 | 0x444 | k));
        };
        rule.join({min(min(placed(0), placed(1)), min(placed(2), placed(3))) + position});
    } else {
#pragma unroll
        for (int k = 0; k < 4 / size; k++)
            rule.template take<Reader>(job, element(word >> (8 * size * k)), position + k);
    }
}

#endif
