/* Tallies in a thread block's shared memory. There is a kind of table for each kind of statistic,
 * with only the words that it needs. Word w of every *entry* is in one array, for the banks' sake.
 *
 * Only 32-bit additions are single instructions there, so a digit is a low word, and a high one
 * that takes its rare carries. */
#ifndef CLEAVE_OPS_GROUPBY_SHARED_TABLE_CUH
#define CLEAVE_OPS_GROUPBY_SHARED_TABLE_CUH

#include "ops/groupby/kernel.h"

struct shared_words {
    uint32_t *words;
    int entries;

    __device__ uint32_t &at(int word, int entry) const {
        return words[word * entries + entry];
    }

    /* `low` points to a digit's low word, and its high one is `gap` words on. */
    static __device__ void add_digit(uint32_t *low, int gap, int32_t amount) {
        const uint32_t before = atomicAdd(low, uint32_t(amount));
        if ((before + uint32_t(amount) < before) != (amount < 0))
            atomicAdd(low + gap, uint32_t(amount >> 31 | 1));
    }

    static __device__ void add_digit(uint32_t *low, int gap, uint64_t amount) {
        const uint32_t before = atomicAdd(low, uint32_t(amount));
        if (const uint32_t carry = uint32_t((before + amount) >> 32); carry != 0)
            atomicAdd(low + gap, carry);
    }

    __device__ uint64_t digit(int low, int high, int entry) const {
        return uint64_t(at(high, entry)) << 32 | at(low, entry);
    }
};

/* The digit of tier r is always in place r % TALLY_DIGITS, so raising a tier only clears places,
 * which several threads may do at once. No thread may add meanwhile. */
struct float_table : shared_words {
    enum {
        COUNT,
        TIER,
        LOW,
        HIGH = LOW + TALLY_DIGITS,
        WORDS = HIGH + TALLY_DIGITS
    };
    static constexpr bool raises = true, combines = true;

    static __device__ group_statistic statistic(group_statistic) {
        return GROUP_SUM;
    }

    __device__ void raise(int entry, uint32_t tier) const {
        if (tier <= at(TIER, entry))
            return;
        const uint32_t before = atomicMax(&at(TIER, entry), tier);
#pragma unroll 1
        for (uint32_t r = tier; r > before && r + TALLY_DIGITS > tier; r--)
            at(LOW + r % TALLY_DIGITS, entry) = at(HIGH + r % TALLY_DIGITS, entry) = 0;
    }

    /* The digits of a single row fit a `Digit` of 32 bits. */
    template <typename Digit = uint64_t>
    __device__ void add(int entry, const term &added, uint32_t count) const {
        const uint32_t tier = uint32_t(added.tier), below = at(TIER, entry) - tier;
        const int place = int(tier % TALLY_DIGITS), gap = TALLY_DIGITS * entries;
        uint32_t *low = &at(LOW + place, entry);
        atomicAdd(&at(COUNT, entry), count);
#pragma unroll
        for (int i = 0; i < TERM_DIGITS && below < uint32_t(TALLY_DIGITS - i); i++) {
            add_digit(low, gap, Digit(added.digits[i]));
            low += place == i ? gap - entries : -entries;
        }
    }

    __device__ void add_row(int entry, const term &added) const {
        add<int32_t>(entry, added, 1);
    }

    /* Below tier 0 the places hold zeros. */
    __device__ tally read(int entry) const {
        tally t = {at(COUNT, entry), at(TIER, entry)};
#pragma unroll
        for (uint32_t i = 0; i < TALLY_DIGITS; i++) {
            const int place = int((uint32_t(t.tier) + TALLY_DIGITS - i) % TALLY_DIGITS);
            t.digits[i] = digit(LOW + place, HIGH + place, entry);
        }
        return t;
    }
};

/* Integer sums, and counts. */
struct integer_table : shared_words {
    enum {
        COUNT,
        LOW,
        HIGH,
        WORDS
    };
    static constexpr bool raises = false, combines = true;

    static __device__ group_statistic statistic(group_statistic given) {
        return given == GROUP_COUNT ? GROUP_COUNT : GROUP_INTEGER_SUM;
    }

    __device__ void add(int entry, const term &added, uint32_t count) const {
        atomicAdd(&at(COUNT, entry), count);
        if (added.digits[0] != 0)
            add_digit(&at(LOW, entry), entries, added.digits[0]);
    }

    __device__ void add_row(int entry, const term &added) const {
        add(entry, added, 1);
    }

    __device__ tally read(int entry) const {
        return {at(COUNT, entry), 0, 0, {digit(LOW, HIGH, entry)}};
    }
};

/* Of its count, an extreme needs only whether it is 0. Few rows beat the tier, and the others only
 * read, so even equal keys do not take turns. */
struct extreme_table : shared_words {
    enum {
        TIER, /* and the next word, as one array of 64-bit numbers */
        SEEN = 2,
        WORDS
    };
    static constexpr bool raises = false, combines = false;

    static __device__ group_statistic statistic(group_statistic given) {
        return given == GROUP_MIN ? GROUP_MIN : GROUP_MAX;
    }

    __device__ unsigned long long &tier(int entry) const {
        return reinterpret_cast<unsigned long long *>(words)[entry];
    }

    __device__ void add_row(int entry, const term &added) const {
        if (added.tier > tier(entry))
            atomicMax(&tier(entry), added.tier);
        else if (added.tier == 0)
            atomicMax(&at(SEEN, entry), 1u);
    }

    __device__ tally read(int entry) const {
        return {tier(entry) > 0 || at(SEEN, entry) > 0, tier(entry)};
    }
};

#endif
