/* The specialised kernel, for NVRTC. specialised_layout.h explains the terms. The text before this
 * defines `form`, program_words, compute_term and compute_deviation. */
#include "ops/map/item.cuh"
#include "ops/reduce/rules.cuh"

constexpr int OPERANDS = 1 + form.input_count;

/* One operand's offset, or the index, at a position along some of the axes. */
template <int first, int depth, int operand>
ELEMENT_FUNCTION int64_t offset_at(const slot_layout &layout, uint32_t position) {
    constexpr bool is_dense = first == form.slot_depth && (form.dense >> operand & 1);
    int64_t offset = 0;
    unrolled<first + depth, first>([&](auto a) {
        if constexpr (a == first && is_dense)
            offset += int64_t(position) * constant<form.sizes[operand]>();
        else
            offset += position * layout.axes[a].carries[operand];
        position = divide(position, layout.axes[a].count);
    });
    return offset;
}

template <int bytes>
ELEMENT_FUNCTION auto word_of_size() {
    if constexpr (bytes == 16)
        return ulonglong2();
    else if constexpr (bytes == 8)
        return uint64_t();
    else if constexpr (bytes == 4)
        return uint32_t();
    else if constexpr (bytes == 2)
        return uint16_t();
    else
        return uint8_t();
}

template <int size, int alignment>
ELEMENT_FUNCTION void load_element(any_element *to, int64_t address) {
    using word = decltype(word_of_size<alignment>());
    word words[size / alignment];
    for (int w = 0; w < size / alignment; w++)
        words[w] = static_cast<const word *>(__cvta_global_to_generic(address))[w];
    memcpy(to, words, size);
}

using tile_word = decltype(word_of_size<form.sizes[0]>());
__shared__ tile_word tile[form.pitch > 0 ? form.groups *form.pitch : 1];

/* Where one slot's inputs are. */
struct slot_inputs {
    const slot_layout &layout;
    uint32_t number, first; /* the second is its first position in the sequence */
    int length;
    bool exists; /* threads beyond the last slot repeat its work, since all must join in */
    int64_t bases[OPERANDS];

    /* `place` counts within the thread block. */
    __device__ slot_inputs(const slot_layout &l, int place) : layout(l) {
        number = blockIdx.x * (form.width * form.groups) + place;
        exists = number < layout.slots;
        number = min(number, layout.slots - 1);
        uint32_t block = 0;
        if constexpr (form.block_axis >= 0) {
            block = number;
            unrolled<form.block_axis>([&](auto a) { block = divide(block, layout.axes[a].count); });
            const divider blocks = layout.axes[form.block_axis].count;
            if constexpr (form.block_axis < form.slot_depth - 1)
                block -= divide(block, blocks) * blocks.divisor;
        }
        first = form.slot_depth > 0 && form.block_axis < 0 ? 0 : layout.skip + block * layout.block;
        length =
            form.length > 0 ? form.length : min(layout.block, layout.length - block * layout.block);
        unrolled<OPERANDS, 1>(
            [&](auto k) { bases[k] = base<k>() + (form.along_depth == 1 ? along<k>(first) : 0); });
    }

    template <int k>
    __device__ int64_t base() const {
        return layout.origins[k] + offset_at<0, form.slot_depth, k>(layout, number);
    }

    template <int k>
    __device__ int64_t along(uint32_t position) const {
        if constexpr (form.fixed >> k & 1)
            return 0;
        else
            return offset_at<form.slot_depth, form.along_depth, k>(layout, position);
    }

    /* The inputs at a position in the block. On a straight line, `further` costs no arithmetic. */
    __device__ void load(int position, int further, any_element *elements) const {
        unrolled<OPERANDS, 1>([&](auto k) {
            const int64_t offset = form.along_depth == 1 ? along<k>(position) + along<k>(further)
                                                         : along<k>(first + position + further);
            load_element<form.sizes[k], form.alignments[k]>(&elements[k], bases[k] + offset);
        });
    }
};

/* Calls load(i, elements) and later use(i, elements) for each i below `count`, by batches. */
template <int count, typename Load, typename Use>
ELEMENT_FUNCTION void in_batches(Load load, Use use) {
#pragma unroll
    for (int done = 0; done < count; done += form.batch) {
        any_element elements[form.batch][OPERANDS] = {};
#pragma unroll
        for (int i = 0; i < form.batch; i++)
            if (done + i < count)
                load(done + i, elements[i]);
#pragma unroll
        for (int i = 0; i < form.batch; i++)
            if (done + i < count)
                use(done + i, elements[i]);
    }
}

template <int length>
ELEMENT_FUNCTION void fill_tile(const slot_layout &layout, const program_words &words) {
    constexpr uint32_t terms = form.groups * length;
    const auto number = [](int i) {
        const uint32_t own = threadIdx.x + i * MOST_SLOT_THREADS;
        return (i + 1) * MOST_SLOT_THREADS <= terms ? own : min(own, terms - 1);
    };
    in_batches<(terms + MOST_SLOT_THREADS - 1) / MOST_SLOT_THREADS>(
        [&](int i, any_element *elements) {
            slot_inputs(layout, number(i) / length).load(number(i) % length, 0, elements);
        },
        [&](int i, any_element *elements) {
            compute_term(words.at, elements);
            tile_word term;
            memcpy(&term, elements, sizeof term);
            tile[number(i) + number(i) / length * (form.pitch - length)] = term;
        });
    __syncthreads();
}

/* A thread's view of its slot. */
struct slot : slot_inputs {
    const program_words &words;
    int thread, place;

    static __device__ int own_place() {
        return threadIdx.x / (form.width * form.threads) * form.width + threadIdx.x % form.width;
    }

    __device__ slot(const slot_layout &l, const program_words &w)
        : slot_inputs(l, own_place()), words(w), thread(threadIdx.x / form.width % form.threads),
          place(own_place()) {}

    /* Gets what term() needs. */
    __device__ void fetch(int position, int further, any_element *elements) const {
        if constexpr (form.pitch > 0) {
            const tile_word term = tile[place * form.pitch + position + further];
            memcpy(elements, &term, sizeof term);
        } else {
            load(position, further, elements);
        }
    }

    __device__ any_element term(any_element *elements) const {
        if constexpr (form.pitch == 0)
            compute_term(words.at, elements);
        return elements[0];
    }
};

/* Takes a thread's next `count` terms, round by round from position `done` on. The slot has at
 * least `sure` more. */
template <int count, int sure, typename Rule, typename Take>
ELEMENT_FUNCTION void take_terms(const slot &s, Rule *lanes, int done, Take take) {
    const int position = done + s.thread;
    const auto distance = [](int i) {
        return i / form.lanes * LANES + i % form.lanes * form.threads;
    };
    const auto is_sure = [&](int i) { return distance(i) + form.threads <= sure; };
    in_batches<count>(
        [&](int i, any_element *elements) {
            if (is_sure(i))
                s.fetch(position, distance(i), elements);
            else
                s.fetch(min(position + distance(i), s.length - 1), 0, elements);
        },
        [&](int i, any_element *elements) {
            if (const int at = position + distance(i); is_sure(i) || at < s.length)
                take(lanes[i % form.lanes], s.term(elements), at);
        });
}

template <typename Rule>
ELEMENT_FUNCTION Rule exchange(Rule rule, int distance) {
    uint32_t words[sizeof rule / 4];
    memcpy(words, &rule, sizeof rule);
#pragma unroll
    for (uint32_t &word : words)
        word = __shfl_xor_sync(0xFFFFFFFFu, word, distance);
    memcpy(&rule, words, sizeof rule);
    return rule;
}

/* The tree of job.h from lanes `first`, `first + spacing`, ... down to the first of them. */
template <int count, typename Rule>
ELEMENT_FUNCTION Rule join_lanes(const slot &s, Rule *lanes, int first, int spacing) {
#pragma unroll
    for (int half = count / 2; half > 0; half /= 2)
#pragma unroll
        for (int k = 0; k < half; k++)
            if (joins_empty<Rule> || first + (k + half) * spacing < s.length)
                lanes[k].join(lanes[k + half]);
    return lanes[0];
}

/* The same over the threads of a slot. Where the rule joins empty lanes, each gets the result. */
template <typename Rule>
ELEMENT_FUNCTION Rule join_threads(const slot &s, Rule own) {
    if constexpr (form.width == 1 || form.threads == 1) {
#pragma unroll
        for (int half = form.threads / 2; half > 0; half /= 2)
            if (Rule other = exchange(own, half); joins_empty<Rule> || s.thread + half < s.length)
                own.join(other);
        return own;
    } else {
        __shared__ Rule shared[form.threads][form.width * form.groups];
        shared[s.thread][s.place] = own;
#pragma unroll
        for (int half = form.threads / 2; half > 0; half /= 2) {
            __syncthreads();
            if (s.thread < half && (joins_empty<Rule> || s.thread + half < s.length)) {
                own.join(shared[s.thread + half][s.place]);
                shared[s.thread][s.place] = own;
            }
        }
        if constexpr (form.centres) {
            __syncthreads();
            own = shared[0][s.place];
            __syncthreads();
        }
        return own;
    }
}

/* Calls take(lane, term, position) for the slot's terms, and joins the lanes. */
template <typename Rule, typename Take>
ELEMENT_FUNCTION Rule reduce_slot(const slot &s, Take take) {
    constexpr int rounds = form.batch > form.lanes ? form.batch / form.lanes : 1;
    Rule lanes[form.lanes];
#pragma unroll
    for (int k = 0; k < form.lanes; k++)
        lanes[k].start(s.thread + k * form.threads);
    if constexpr (form.length > 0) {
        constexpr int count = (form.length + form.threads - 1) / form.threads;
        take_terms<count, form.length>(s, lanes, 0, take);
    } else {
        int done = 0;
#pragma unroll 1
        for (; done + rounds * LANES <= s.length; done += rounds * LANES)
            take_terms<rounds * form.lanes, rounds * LANES>(s, lanes, done, take);
        if (done < s.length)
            take_terms<rounds * form.lanes, 0>(s, lanes, done, take);
    }
    return join_threads(s, join_lanes<form.lanes>(s, lanes, s.thread, form.threads));
}

ELEMENT_FUNCTION any_element mean_of(const slot &s) {
    constexpr number_type type = form.source_type;
    any_element mean = {};
    if constexpr (type >= NUMBER_COMPLEX64) {
        mean.z = reduce_slot<fold_rule<wide_complex, false>>(s, [](auto &lane, any_element x, int) {
                     lane.join({number_convert(NUMBER_COMPLEX128, type, number_load(type, &x)).z});
                 }).value;
        mean.z = {mean.z.re / s.length, mean.z.im / s.length};
    } else {
        mean.d = reduce_slot<fold_rule<wide_real, false>>(
                     s,
                     [](auto &lane, any_element x, int) {
                         lane.join({number_to_double(number_wide(type), number_load(type, &x))});
                     })
                     .value /
                 s.length;
    }
    return mean;
}

extern "C" __global__ void __launch_bounds__(MOST_SLOT_THREADS)
    reduce_slots(const __grid_constant__ slot_layout layout,
                 const __grid_constant__ program_words words) {
    using Rule = typename rule_type<form.rule>::type;
    /* All that rules and stores read of a job. Their branches on it fold away. */
    reduce_job job;
    job.step.op = form.op;
    job.step.in_type = form.in_type;
    job.step.result_type = form.result_type;
    job.step.is_last = form.is_last;
    job.step.total = layout.total;
    job.step.correction = layout.correction;
    job.key_type = form.key_type;
    job.flip = form.flip;
    job.item_size = number_size(form.in_type);

    if constexpr (form.pitch > 0)
        fill_tile<form.length>(layout, words);
    const slot s(layout, words);
    any_element mean = {};
    if constexpr (form.centres)
        mean = mean_of(s);
    const Rule rule = reduce_slot<Rule>(s, [&](Rule &lane, any_element term, int position) {
        any_element elements[] = {{}, term, mean};
        compute_deviation(nullptr, elements);
        Rule::with_reader(job, [&](auto reader) {
            typename decltype(reader)::element x;
            memcpy(&x, elements, sizeof x);
            lane.template take<decltype(reader)>(job, x, position);
        });
    });
    if (s.thread > 0 || !s.exists)
        return;
    char *to = static_cast<char *>(__cvta_global_to_generic(s.base<0>()));
    [&](const auto &result) {
        if constexpr (Rule::locates) {
            any_element elements[OPERANDS] = {};
            s.fetch(result.position(), 0, elements);
            const any_element winner = s.term(elements);
            store_located(&job, to, reinterpret_cast<const char *>(&winner),
                          s.base<INDEX_STRIDE>() +
                              s.along<INDEX_STRIDE>(s.first + result.position()));
        } else {
            result.store(job.step, to);
        }
    }(rule);
}
