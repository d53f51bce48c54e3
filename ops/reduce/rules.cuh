/* What a GPU thread holds while it reduces: a *rule* says how that starts, takes an element, joins
 * another thread's and is stored. A kernel is compiled once for each rule. The element type is a
 * branch that all threads take alike, which costs far less to compile than a kernel for each. */
#ifndef CLEAVE_OPS_REDUCE_RULES_CUH
#define CLEAVE_OPS_REDUCE_RULES_CUH

#include "ops/reduce/job.h"

#include <type_traits>

/* A type's elements, and the function of element.h that a rule applies to them. */
template <typename Element, auto function>
struct reader {
    using element = Element;
    static constexpr auto apply = function;
};

#define READER_CASE(name, type, function)                                                          \
    case NUMBER_##name:                                                                            \
        return use(reader<type, name##_##function>());
#define WIDENING_CASE(name, type, wide, sum) READER_CASE(name, type, as_##wide)
#define KEY_CASE(name, type, key_type) READER_CASE(name, type, key)

/* Sums, products and means. */
template <typename Wide, bool multiplies>
struct fold_rule {
    static constexpr bool is_ordered = !std::is_same_v<Wide, wide_integer>;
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
            use(reader<int64_t, INT64_as_real>());
        else
            use(reader<uint64_t, UINT64_as_real>());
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
            *(wide_integer *)to = value;
    }
};

/* Extremes and their positions. */
template <typename Key>
struct locate_rule {
    static constexpr bool is_ordered = false;
    Key least;
    int first;

    template <typename Use>
    static __device__ void with_reader(const reduce_job &job, Use use) {
        if constexpr (sizeof(Key) == 4) {
            switch (job.key_type) {
                SHORT_KEY_TYPES(KEY_CASE)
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
            use(reader<complex128, COMPLEX128_key>());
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

    __device__ bool loses_to(locate_rule other) const {
        return other.least < least || (other.least == least && other.first < first);
    }

    __device__ void join(locate_rule other) {
        if (loses_to(other))
            *this = other;
    }
};

template <typename Rule>
constexpr bool locates = false;
template <typename Key>
constexpr bool locates<locate_rule<Key>> = true;

template <typename Wide, typename Use>
cleave_status with_fold_rule(cleave_reduction op, Use use) {
    return op == CLEAVE_PROD ? use(fold_rule<Wide, true>()) : use(fold_rule<Wide, false>());
}

/* Returns use(rule) for the job's rule. */
template <typename Use>
cleave_status with_rule(const reduce_job &job, Use use) {
    const reduce_step &step = job.step;
    if (finds_extreme(step.op))
        return job.item_size < 8    ? use(locate_rule<int32_t>())
               : job.item_size == 8 ? use(locate_rule<int64_t>())
                                    : use(locate_rule<widest_key>());
    if (!order_matters(&step))
        return with_fold_rule<wide_integer>(step.op, use);
    return step.in_type >= NUMBER_COMPLEX64 ? with_fold_rule<wide_complex>(step.op, use)
                                            : with_fold_rule<wide_real>(step.op, use);
}

#endif
