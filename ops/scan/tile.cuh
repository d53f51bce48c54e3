/* What the GPU kernels of scans and of segmented reductions share: a tile in shared memory, and
 * the look back along its chain.
 *
 * A tile publishes its totals as soon as it has them, and every fourth the state at its end too.
 * A tile finds the nearest earlier state and takes in the totals between, in order. So the bits do
 * not depend on which tile that was, and the data is read once. */
#ifndef CLEAVE_OPS_SCAN_TILE_CUH
#define CLEAVE_OPS_SCAN_TILE_CUH

#include "ops/base/gpu.cuh"
#include "ops/scan/job.h"

/* The operators that one kernel serves. The common ones have their own. */
enum class operators {
    sum,
    product,
    extremes,
    any
};

template <number_type WIDE, operators OPERATORS>
struct kernel_rule {
    static constexpr number_type wide = WIDE;
    static constexpr int threads = WIDE == NUMBER_COMPLEX128 ? 128 : 256;
    static constexpr int parts = WIDE == NUMBER_COMPLEX128 ? 2 : 1;
    static constexpr int unrolled = OPERATORS == operators::sum ? SCAN_RUN : 2;
    /* Left to itself, the compiler spills registers to fit one more. */
    static constexpr int blocks_on_an_sm = OPERATORS == operators::sum ? 3 : 2;
    static constexpr int most_words =
        parts + (WIDE == NUMBER_COMPLEX128 || OPERATORS == operators::product);

    static __device__ scan_rule of(const scan_job &job) {
        scan_rule r = job.step.rule;
        r.wide = WIDE;
        if (OPERATORS == operators::extremes)
            r.op = r.op == CLEAVE_MIN ? CLEAVE_MIN : CLEAVE_MAX;
        else if (OPERATORS != operators::any)
            r.op = OPERATORS == operators::sum ? CLEAVE_SUM : CLEAVE_PROD;
        return r;
    }
};

/* Calls `use` with the kernel_rule for a rule. */
template <typename Use>
cleave_status with_kernel_rule(scan_rule r, Use use) {
    if (r.wide == NUMBER_COMPLEX128)
        return use(kernel_rule<NUMBER_COMPLEX128, operators::any>());
    if (r.wide == NUMBER_INT64)
        return r.op == CLEAVE_SUM ? use(kernel_rule<NUMBER_INT64, operators::sum>())
                                  : use(kernel_rule<NUMBER_INT64, operators::any>());
    return r.op == CLEAVE_SUM    ? use(kernel_rule<NUMBER_FLOAT64, operators::sum>())
           : r.op == CLEAVE_PROD ? use(kernel_rule<NUMBER_FLOAT64, operators::product>())
                                 : use(kernel_rule<NUMBER_FLOAT64, operators::extremes>());
}

/* Calls `use` with an element type as a constant, among those that a wide type serves. */
template <number_type TYPE>
struct type_constant {
    static constexpr number_type type = TYPE;
};

template <number_type WIDE, typename Use>
__device__ __forceinline__ void with_element_type(number_type type, Use use) {
#define X(name, kind, size, wide)                                                                  \
    if constexpr (WIDE == (NUMBER_##name < NUMBER_FLOAT16     ? NUMBER_INT64                       \
                           : NUMBER_##name < NUMBER_COMPLEX64 ? NUMBER_FLOAT64                     \
                                                              : NUMBER_COMPLEX128))                \
        if (type == NUMBER_##name)                                                                 \
            return use(type_constant<NUMBER_##name>());
    EACH_NUMBER_TYPE(X)
#undef X
}

/* The same for storing, where a sign makes no difference. */
template <number_type WIDE, typename Use>
__device__ __forceinline__ void with_result_type(number_type type, Use use) {
    if (WIDE == NUMBER_INT64 && type >= NUMBER_UINT64)
        return use(type_constant<NUMBER_UINT64>());
    with_element_type<WIDE>(number_unsigned(type), [&](auto element) {
        if (element.type == number_unsigned(element.type) && element.type != NUMBER_UINT64)
            use(element);
    });
}

/* A gap after each run and each sequence spreads both over the banks of shared memory. */
static inline CLEAVE_HOST_DEVICE int tile_slot(int height_bits, int sequence, int position) {
    return sequence * (((SCAN_RUN + 1) << height_bits) + 1) + position +
           (position >> SCAN_RADIX_BITS);
}

/* One direction of a tile_walk. A thread starts at (thread >> shift & mask) << start_bits. */
struct walk_axis {
    int shift, mask, start_bits;
};

/* How threads move a tile, so that neighbours touch neighbouring elements. They form a rectangle of
 * positions and sequences, which steps either along the sequences or across them. */
struct tile_walk {
    walk_axis position, sequence;
    bool steps_across;
    int steps, step_bits, slot_step;
    int64_t stride[SCAN_OUT + 1]; /* of a step */
};

struct tile_plan {
    scan_job job;
    tile_grid grid;
    tile_walk walk;
    int run_length; /* the rest of every run is empty */
};

static inline tile_walk plan_walk(const scan_job &job, int run_length) {
    const int height_bits = job.step.tile.height_bits;
    const int thread_bits = tile_thread_bits(job.step.rule);
    int length_bits = height_bits > 0 ? tile_length_bits(job.step.tile) : 0;
    while (1 << length_bits < run_length)
        length_bits++;
    tile_walk w = {};
    w.steps = 1 << (length_bits - height_bits);
    w.steps_across = !job.step.is_across && job.kept.depth == 1 && length_bits <= thread_bits;
    const int position_bits = w.steps_across ? length_bits : height_bits;
    const int sequence_bits = thread_bits - position_bits;
    /* Steps that are shorter than a run would meet its gap unevenly. */
    const bool takes_own_run = !w.steps_across && height_bits < SCAN_RADIX_BITS;
    w.position = {job.step.is_across ? sequence_bits : 0, (1 << position_bits) - 1,
                  takes_own_run ? SCAN_RADIX_BITS : 0};
    w.sequence = {job.step.is_across ? 0 : position_bits, (1 << sequence_bits) - 1, 0};
    w.step_bits = w.steps_across ? sequence_bits : takes_own_run ? 0 : position_bits;
    const int step = 1 << w.step_bits;
    w.slot_step =
        w.steps_across ? tile_slot(height_bits, step, 0) : tile_slot(height_bits, 0, step);
    for (int k = 0; k <= SCAN_OUT; k++)
        w.stride[k] = step * (w.steps_across ? job.kept.axis[0].stride[k] : job.stride[k]);
    return w;
}

static inline tile_plan plan_tiles(const cleave_call *call) {
    tile_plan p;
    describe_scan(call, &p.job);
    const scan_step &step = p.job.step;
    p.grid = tile_grid_of(&step, p.job.sequences, p.job.length);
    const int64_t start = p.grid.first_tile << tile_length_bits(step.tile);
    p.run_length = int(min64(step.position + p.job.length - start, SCAN_RUN));
    p.walk = plan_walk(p.job, p.run_length);
    return p;
}

/* Out of line, since few views need it and its divisions are long. */
static __device__ __noinline__ int64_t offset_in(const short_nest &kept, int k, int64_t sequence) {
    int64_t at[SHORT_OPERANDS];
    short_locate(&kept, sequence, at);
    return k == SCAN_IN ? at[SCAN_IN] : k == SCAN_OUT ? at[SCAN_OUT] : at[SCAN_CARRY];
}

/* The scratch memory before the totals must have been cleared. */
template <typename... Params>
cleave_status launch_tiles(const cleave_call *call, void (*kernel)(Params...), const tile_plan &p,
                           int64_t blocks) {
    return cleave_cuda_launch(call, kernel, dim3(unsigned(blocks)),
                              dim3(1u << tile_thread_bits(p.job.step.rule)), p);
}

enum tile_flag : uint8_t {
    TILE_IS_SILENT,
    TILE_HAS_TOTALS,
    TILE_HAS_STATE
};

template <typename Rule>
struct tile_memory {
    static constexpr int slots = Rule::threads * (SCAN_RUN + 2);
    static constexpr int groups_in_all = Rule::threads / SCAN_RADIX, window_words = 768;

    uint64_t elements[Rule::parts][slots];
    uint64_t runs[Rule::most_words][Rule::threads];
    uint64_t groups[Rule::most_words][groups_in_all];
    uint64_t window[window_words];                                  /* earlier tiles' totals */
    uint64_t states[SCAN_LEVELS * Rule::most_words][groups_in_all]; /* at the tile's start */
    int nearest;
    unsigned ticket;
};

/* CUDA does not promise to start blocks in order. Numbered as they start, they wait only for blocks
 * that are running. */
template <typename Rule>
__device__ unsigned block_number(const tile_plan &plan, tile_memory<Rule> &memory) {
    if (plan.grid.tiles == 1)
        return blockIdx.x;
    if (threadIdx.x == 0)
        memory.ticket = atomicAdd(reinterpret_cast<unsigned *>(plan.job.data[SCAN_SCRATCH]), 1u);
    __syncthreads();
    return memory.ticket;
}

/* A thread block's tile. Positions within it count from its start. */
template <typename Rule>
struct tile {
    const tile_plan &plan;
    tile_memory<Rule> &memory;
    const scan_rule r;
    const int thread, height_bits, width;
    const int64_t chain, number; /* within the chain */
    int64_t start;
    int begin, end, sequences; /* what of it belongs to the task */

    __device__ tile(const tile_plan &p, tile_memory<Rule> &m, int64_t chain_number, int64_t n)
        : plan(p), memory(m), r(Rule::of(p.job)), thread(int(threadIdx.x)),
          height_bits(p.job.step.tile.height_bits), width(Rule::threads >> height_bits),
          chain(chain_number), number(n) {
        const int length_bits = tile_length_bits(p.job.step.tile);
        start = (p.grid.first_tile + number) << length_bits;
        begin = int(max64(p.job.step.position - start, 0));
        end = int(min64(p.job.step.position + p.job.length - start, 1 << length_bits));
        sequences = int(min64(p.job.sequences - chain * width, width));
    }

    /* Where an argument has one of the tile's sequences. */
    __device__ char *sequence_in(scan_argument k, int sequence) const {
        const short_nest &kept = plan.job.kept;
        const int64_t which = chain * width + sequence;
        return plan.job.data[k] +
               (kept.depth > 1 ? offset_in(kept, k, which) : which * kept.axis[0].stride[k]);
    }

    __device__ int slot(int sequence, int position) const {
        return tile_slot(height_bits, sequence, position);
    }

    __device__ scan_value element(int slot) const {
        return words_load(r, Rule::parts, &memory.elements[0][slot], sizeof memory.elements[0]);
    }

    __device__ void set_element(int slot, scan_value v) const {
        words_store(r, Rule::parts, &memory.elements[0][slot], sizeof memory.elements[0], v);
    }

    /* Runs and groups are numbered through all of the tile's sequences. */
    __device__ scan_value run_total(int run) const {
        return value_load(r, &memory.runs[0][run], sizeof memory.runs[0]);
    }

    __device__ scan_value group_total(int group) const {
        return value_load(r, &memory.groups[0][group], sizeof memory.groups[0]);
    }

    /* A thread's share of moving the tile. Steps from `first` to `last` touch an element. */
    struct walker {
        char *address;
        int slot, first, last;
    };

    __device__ walker walker_of(scan_argument k) const {
        const tile_walk &w = plan.walk;
        const int sequence = thread >> w.sequence.shift & w.sequence.mask;
        const int position = (thread >> w.position.shift & w.position.mask)
                             << w.position.start_bits;
        const int up = (1 << w.step_bits) - 1;
        walker mine = {sequence_in(k, sequence) +
                           (start + position - plan.job.step.position) * plan.job.stride[k],
                       slot(sequence, position), 0, 0};
        if (w.steps_across && position >= begin && position < end) {
            mine.last = (sequences - sequence + up) >> w.step_bits;
        } else if (!w.steps_across && sequence < sequences) {
            mine.first = max((begin - position + up) >> w.step_bits, 0);
            mine.last = min((end - position + up) >> w.step_bits, w.steps);
        }
        return mine;
    }

    /* A thread with all of its steps inside the task has all their loads in flight at once. */
    template <number_type TYPE>
    __device__ void load_as(walker w) const {
        const int slot_step = plan.walk.slot_step;
        const int64_t stride = plan.walk.stride[SCAN_IN];
        if ((Rule::unrolled == SCAN_RUN || number_size(TYPE) >= 4) &&
            w.last - w.first == SCAN_RUN) {
            scan_value values[SCAN_RUN];
#pragma unroll
            for (int i = 0; i < SCAN_RUN; i++, w.address += stride)
                values[i] = element_load(r, TYPE, w.address);
#pragma unroll
            for (int i = 0; i < SCAN_RUN; i++)
                set_element(w.slot + i * slot_step, values[i]);
            return;
        }
#pragma unroll 4
        for (int i = w.first; i < w.last; i++)
            set_element(w.slot + i * slot_step, element_load(r, TYPE, w.address + i * stride));
    }

    /* What lies outside the task becomes the identity. */
    __device__ void load() const {
        const walker w = walker_of(SCAN_IN);
        if (w.last - w.first < plan.walk.steps) {
#pragma unroll 4
            for (int i = 0; i < plan.walk.steps; i++)
                set_element(w.slot + i * plan.walk.slot_step, scan_identity(r));
        }
        with_element_type<Rule::wide>(plan.job.step.in_type,
                                      [&](auto element) { load_as<element.type>(w); });
        __syncthreads();
    }

    __device__ void store() const {
        const walker w = walker_of(SCAN_OUT);
        const int slot_step = plan.walk.slot_step;
        const int64_t stride = plan.walk.stride[SCAN_OUT];
        __syncthreads();
        with_result_type<Rule::wide>(plan.job.step.out_type, [&](auto result) {
            constexpr bool is_common =
                result.type == NUMBER_UINT64 || result.type >= NUMBER_FLOAT32;
#pragma unroll(is_common ? 4 : 1)
            for (int i = w.first; i < w.last; i++)
                element_store(r, result.type, w.address + i * stride,
                              element(w.slot + i * slot_step));
        });
    }

    __device__ int own_sequence() const {
        return thread >> height_bits;
    }

    __device__ int own_run() const {
        return thread & ((1 << height_bits) - 1);
    }

    /* Calls `use` with the slot of each element of the thread's run. */
    template <typename Use>
    __device__ void each_in_run(Use use) const {
        const int first = slot(own_sequence(), own_run() * SCAN_RUN);
        if (Rule::unrolled == SCAN_RUN && plan.run_length == SCAN_RUN) {
#pragma unroll
            for (int i = 0; i < SCAN_RUN; i++)
                use(first + i);
            return;
        }
#pragma unroll 1
        for (int slot = first; slot < first + plan.run_length; slot++)
            use(slot);
    }

    /* Takes the thread's run into a value, which becomes the run's total. */
    __device__ scan_value add_up_run(scan_value total) const {
        each_in_run([&](int slot) { total = scan_add(r, total, element(slot)); });
        value_store(r, &memory.runs[0][thread], sizeof memory.runs[0], total);
        return total;
    }

    /* Takes the totals of runs [first, first + count) into a value. */
    __device__ scan_value add_up_runs(scan_value total, int first, int count) const {
#pragma unroll Rule::unrolled
        for (int i = 0; i < SCAN_RADIX; i++)
            if (i < count)
                total = scan_combine(r, total, run_total(first + i));
        return total;
    }

    __device__ scan_value add_up_groups(scan_value total, int first, int count) const {
#pragma unroll 2
        for (int group = first; group < first + count; group++)
            total = scan_combine(r, total, group_total(group));
        return total;
    }

    __device__ void set_group_total(int group, scan_value total) const {
        value_store(r, &memory.groups[0][group], sizeof memory.groups[0], total);
    }

    /* The others' totals are enough, and shorter. This way the test double, whose blocks run in
     * turn, takes in totals too. */
    __device__ bool owes_state() const {
        return (number & 3) == 0;
    }

    __device__ int64_t index() const {
        return chain * plan.grid.tiles + number;
    }

    __device__ volatile uint8_t *flag() const {
        return reinterpret_cast<uint8_t *>(plan.job.data[SCAN_SCRATCH] + plan.grid.flags) + index();
    }

    __device__ int total_words() const {
        return tile_total_count(plan.job.step.tile) * value_words(r);
    }

    __device__ uint64_t *published_totals() const {
        return reinterpret_cast<uint64_t *>(plan.job.data[SCAN_SCRATCH] + plan.grid.totals) +
               index() * total_words();
    }

    __device__ uint64_t *published_states() const {
        return reinterpret_cast<uint64_t *>(plan.job.data[SCAN_SCRATCH] + plan.grid.states) +
               index() * width * state_words(r);
    }

    /* Each writer has passed a fence, which pairs with that in find_nearest_state. */
    __device__ void announce(tile_flag what) const {
        __syncthreads();
        if (thread == 0)
            *flag() = what;
    }

    __device__ void publish_totals() const {
        if (thread < tile_total_count(plan.job.step.tile)) {
            const scan_value total = add_up_groups(
                scan_identity(r), thread, tile_is_block(plan.job.step.tile) ? SCAN_RADIX : 1);
            value_store(r, published_totals() + thread * value_words(r), WORD_BYTES, total);
            __threadfence();
        }
        announce(TILE_HAS_TOTALS);
    }

    /* Due for every sequence before TILE_HAS_STATE is announced. */
    __device__ void publish_state(int sequence, const scan_state &s) const {
        state_store(r, published_states() + sequence, width * WORD_BYTES, &s);
        __threadfence();
    }

    __device__ scan_state state_at_start(int sequence) const {
        return state_load(r, &memory.states[0][sequence], sizeof memory.states[0]);
    }

    /* How many tiles lie between this one and the nearest that has its state. */
    __device__ int find_nearest_state() const {
        const int window = int(
            min64(min64(tile_memory<Rule>::window_words / total_words(), Rule::threads), number));
        if (thread == 0)
            memory.nearest = window;
        __syncthreads();
        for (bool is_found = false; !is_found;) {
            uint8_t told = TILE_IS_SILENT;
            while (thread < window && told == TILE_IS_SILENT)
                told = flag()[-1 - thread];
            const unsigned ready = __ballot_sync(ALL_LANES, told == TILE_HAS_STATE);
            if (thread % WARP == __ffs(int(ready)) - 1)
                atomicMin(&memory.nearest, thread);
            __threadfence();
            is_found = __syncthreads_or(ready != 0);
        }
        return memory.nearest;
    }

    /* Makes state_at_start valid, for a tile that is not its chain's first. */
    __device__ void look_back() const {
        const int between = find_nearest_state(), words = total_words();
        const volatile uint64_t *totals = published_totals() - between * words;
        const volatile uint64_t *states =
            published_states() - (between + 1) * width * state_words(r);
#pragma unroll 1
        for (int i = thread; i < between * words; i += Rule::threads)
            memory.window[i] = totals[i];
#pragma unroll 1
        for (int i = thread; i < width * state_words(r); i += Rule::threads)
            memory.states[i >> plan.job.step.tile.width_bits][i & (width - 1)] = states[i];
        __syncthreads();
        if (between == 0)
            return;
        if (thread < width)
            take_in_window(between);
        __syncthreads();
    }

    __device__ void take_in_window(int between) const {
        const bool is_block = tile_is_block(plan.job.step.tile);
        const int count = is_block ? 1 : 1 << (height_bits - SCAN_RADIX_BITS);
        int64_t position = start - (int64_t(between) << tile_length_bits(plan.job.step.tile));
        scan_state s = state_at_start(thread);
#pragma unroll 1
        for (int i = 0; i < between * count; i++) {
            const int total = (i & -count) * width + thread * count + (i & (count - 1));
            const scan_value v = value_load(r, &memory.window[total * value_words(r)], WORD_BYTES);
            if (is_block)
                state_push(r, &s, LEVEL_OF_BLOCKS, v, position += SCAN_BLOCK);
            else
                state_push(r, &s, LEVEL_OF_GROUPS, v, position += SCAN_GROUP);
        }
        state_store(r, &memory.states[0][thread], sizeof memory.states[0], &s);
    }
};

#endif
