/* What a GPU thread holds while it reduces: a *rule* says how that starts, takes an element, joins
 * another thread's and is stored. A kernel is compiled once for each rule. The element type is a
 * branch that all threads take alike, which costs far less to compile than a kernel for each. */
#ifndef CLEAVE_OPS_REDUCE_RULES_CUH
#define CLEAVE_OPS_REDUCE_RULES_CUH

#include "ops/reduce/job.h"

#include <type_traits>

/* A type's elements, and the function of element.h that a rule applies to them. */
template <number_type number, typename Element, auto function>
struct reader {
    using element = Element;
    static constexpr number_type type = number;
    static constexpr auto apply = function;
};

#define READER_CASE(name, type, function)                                                          \
    case NUMBER_##name:                                                                            \
        return use(reader<NUMBER_##name, type, name##_##function>());
#define WIDENING_CASE(name, type, wide, sum) READER_CASE(name, type, as_##wide)
#define KEY_CASE(name, type, key_type) READER_CASE(name, type, key)

/* Sums, products and means. */
template <typename Wide, bool multiplies>
struct fold_rule {
    static constexpr bool is_ordered = !std::is_same_v<Wide, wide_integer>, locates = false;
    Wide value;

    /* Calls use(reader) for the job's elements. */
    template <typename Use>
    static __device__ void with_reader(const reduce_job &job, Use use) {
        if constexpr (std::is_same_v<Wide, wide_integer>) {
            switch (job.step.in_type) {
                INTEGER_TYPES(WIDENING_CASE)
            default:
                return;
            }
        } else if constexpr (std::is_same_v<Wide, wide_complex>) {
            switch (job.step.in_type) {
                COMPLEX_TYPES(WIDENING_CASE)
            default:
                return;
            }
        } else {
            switch (job.step.in_type) {
                REAL_TYPES(WIDENING_CASE)
            default:
                if constexpr (!multiplies)
                    with_long_integer_reader(job, use);
            }
        }
    }

    template <typename Use>
    static __device__ void with_long_integer_reader(const reduce_job &job, Use use) {
        if (job.step.in_type == NUMBER_INT64)
            use(reader<NUMBER_INT64, int64_t, INT64_as_real>());
        else
            use(reader<NUMBER_UINT64, uint64_t, UINT64_as_real>());
    }

    __device__ void start(int) {
        if constexpr (std::is_same_v<Wide, wide_complex>)
            value = complex_identity(multiplies);
        else
            value = multiplies ? 1 : 0;
    }

    template <typename Reader>
    __device__ void take(const reduce_job &, typename Reader::element x, int) {
        join({Reader::apply(x)});
    }

    __device__ void join(fold_rule other) {
        if constexpr (std::is_same_v<Wide, wide_complex>)
            value = complex_fold(value, other.value, multiplies);
        else
            value = multiplies ? value * other.value : value + other.value;
    }

    __device__ void store(const reduce_step &step, char *to) const {
        if constexpr (std::is_same_v<Wide, wide_complex>)
            store_complex_fold(&step, to, value);
        else if constexpr (is_ordered)
            store_real_fold(&step, to, value);
        else if (!multiplies && step.op == CLEAVE_MEAN)
            *(double *)to = double(int64_t(value)) / (step.is_last ? double(step.total) : 1);
        else
            store_integer_fold(&step, to, value);
    }
};

/* AND, OR and XOR at once, which memory leaves time for, so that one kernel serves them. */
struct bitwise_rule {
    static constexpr bool is_ordered = false, locates = false;
    wide_integer all, any, odd;

    template <typename Use>
    static __device__ void with_reader(const reduce_job &job, Use use) {
        fold_rule<wide_integer, false>::with_reader(job, use);
    }

    __device__ void start(int) {
        *this = {~wide_integer(0), 0, 0};
    }

    template <typename Reader>
    __device__ void take(const reduce_job &, typename Reader::element x, int) {
        join({Reader::apply(x), Reader::apply(x), Reader::apply(x)});
    }

    __device__ void join(bitwise_rule other) {
        *this = {all & other.all, any | other.any, odd ^ other.odd};
    }

    __device__ void store(const reduce_step &step, char *to) const {
        store_integer_fold(&step, to,
                           step.op == CLEAVE_AND  ? all
                           : step.op == CLEAVE_OR ? any
                                                  : odd);
    }
};

/* Extremes and their positions. */
template <typename Key>
struct locate_rule {
    static constexpr bool is_ordered = false, locates = true;
    Key least;
    int first;

    template <typename Use>
    static __device__ void with_reader(const reduce_job &job, Use use) {
        if constexpr (sizeof(Key) == 4) {
            switch (job.key_type) {
                WORD_KEY_TYPES(KEY_CASE)
            default:
                return;
            }
        } else if constexpr (sizeof(Key) == 8) {
            switch (job.key_type) {
                LONG_KEY_TYPES(KEY_CASE)
            default:
                return;
            }
        } else {
            use(reader<NUMBER_COMPLEX128, complex128, COMPLEX128_key>());
        }
    }

    /* `position` is that of the thread's first element, which wins if it has the largest key. */
    __device__ void start(int position) {
        constexpr Key quarter_range = Key(1) << (8 * sizeof(Key) - 2);
        least = quarter_range - 1 + quarter_range;
        first = position;
    }

    template <typename Reader>
    __device__ void take(const reduce_job &job, typename Reader::element x, int position) {
        const Key key = Reader::apply(x, job.flip);
        first = key < least ? position : first;
        least = key < least ? key : least;
    }

    __device__ void join(locate_rule other) {
        if (other.least < least || (other.least == least && other.first < first))
            *this = other;
    }

    __device__ int position() const {
        return first;
    }
};

/* A key of 1 or 2 bytes fits above its position in one integer, of which the least wins. */
struct locate_narrow_rule {
    static constexpr bool is_ordered = false, locates = true;
    int least;

    template <typename Use>
    static __device__ void with_reader(const reduce_job &job, Use use) {
        switch (job.key_type) {
            NARROW_KEY_TYPES(KEY_CASE)
        default:
            return;
        }
    }

    __device__ void start(int) {
        least = INT32_MAX;
    }

    template <typename Reader>
    __device__ void take(const reduce_job &job, typename Reader::element x, int position) {
        constexpr int shift = 32 - 8 * sizeof x;
        if constexpr (Reader::type >= NUMBER_FLOAT16) {
            join({int(uint32_t(Reader::apply(x, job.flip)) << shift) + position});
        } else {
            /* Shifted to the top, x ^ flip is flip - x or flip + x: one multiply-add. */
            const uint32_t top = 1u << shift, factor = job.flip & 1 ? -top : top;
            const uint32_t value = Reader::type == NUMBER_BOOL ? x != 0 : x;
            join({int(value * factor + (uint32_t(job.flip) * top + position))});
        }
    }

    __device__ void join(locate_narrow_rule other) {
        least = min(least, other.least);
    }

    __device__ int position() const {
        return least & 0xFFFF;
    }
};

template <typename Value>
struct indexed {
    Value value;
    int64_t index;
};

template <typename Element>
constexpr bool is_indexed = false;
template <typename Value>
constexpr bool is_indexed<indexed<Value>> = true;

/* Extremes that come with their indices, in any order. They are few, so one key serves all types.
 */
struct locate_by_index_rule {
    static constexpr bool is_ordered = false, locates = true;
    widest_key least;
    int64_t index;
    int first;

    template <typename Use>
    static __device__ void with_reader(const reduce_job &job, Use use) {
#define INDEXED_CASE(name, type, key_type) READER_CASE(name, indexed<type>, key)
        switch (job.key_type) {
            KEY_TYPES(INDEXED_CASE)
        default:
            return;
        }
    }

    __device__ void start(int) {
        *this = {GREATEST_KEY, INT64_MAX, 0};
    }

    template <typename Reader>
    __device__ void take(const reduce_job &job, typename Reader::element x, int position) {
        join({Reader::apply(x.value, job.flip), x.index, position});
    }

    __device__ void join(locate_by_index_rule other) {
        if (other.least < least || (other.least == least && other.index < index))
            *this = other;
    }

    __device__ int position() const {
        return first;
    }
};

/* An empty lane changes no bit of a real product, nor of a sum, whose lanes are never -0. */
template <typename Rule>
constexpr bool joins_empty = !std::is_same_v<Rule, fold_rule<wide_complex, true>>;

template <gpu_rule>
struct rule_type;

#define X(name, ...)                                                                               \
    template <>                                                                                    \
    struct rule_type<name> {                                                                       \
        using type = __VA_ARGS__;                                                                  \
    };
EACH_GPU_RULE(X)
#undef X

/* Returns use(rule) for the job's rule. */
template <typename Use>
cleave_status with_rule(const reduce_job &job, Use use) {
    const gpu_rule rule = step_gpu_rule(&job.step);
#define X(name, ...) rule == name ? use(__VA_ARGS__()):
    return EACH_GPU_RULE(X) CLEAVE_ERR_INVALID;
#undef X
}

#endif
