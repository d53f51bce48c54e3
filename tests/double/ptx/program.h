/* A kernel as it is decoded, with its calls inlined, and the state of the warps that run it. */
#ifndef CLEAVE_TESTS_DOUBLE_PTX_PROGRAM_H
#define CLEAVE_TESTS_DOUBLE_PTX_PROGRAM_H

#include "tests/double/ptx/ptx.h"
#include "tests/double/violation.h"

#include <array>
#include <string_view>

namespace cuda_double::ptx {

constexpr unsigned warp_lanes = 32;
using lane_mask = uint32_t;
constexpr lane_mask all_lanes = ~0u;

#define EACH_LANE(lane, mask)                                                                      \
    for (unsigned lane##_rest = (mask), lane;                                                      \
         lane##_rest && ((lane) = unsigned(__builtin_ctz(lane##_rest)), true);                     \
         lane##_rest &= lane##_rest - 1)

/* A register of every lane. Bits above a value's width are arbitrary, so each reader cuts them
 * off. A predicate is a mask of lanes, in the first element. */
using lanes = std::array<uint64_t, warp_lanes>;

/* A register's number, or the complement of a constant's. */
using operand = int32_t;

enum special_register : operand {
    reg_sink,
    reg_carry,
    reg_tid,
    reg_ntid = reg_tid + 3,
    reg_ctaid = reg_ntid + 3,
    reg_nctaid = reg_ctaid + 3,
    reg_warpid = reg_nctaid + 3,
    reg_dynamic_shared_bytes,
    special_registers
};

enum class space : uint8_t {
    generic,
    global,
    shared,
    local,
    parameter
};

/* Where the spaces other than the global one lie among generic addresses. */
constexpr uint64_t space_bytes = uint64_t(1) << 32;
constexpr uint64_t generic_base(space s) {
    return s <= space::global ? 0 : (uint64_t(0xFF00) << 48) + uint64_t(s) * space_bytes;
}

enum class flow : uint8_t {
    next,
    branch,
    finish,        /* the kernel's own `ret` */
    exit,          /* an early end, for which no other lane waits */
    block_barrier, /* `run` then sees the votes of the whole block */
    warp_barrier,  /* it may be met at another instruction */
    warp_function  /* the last input is the mask of lanes that take part */
};

struct warp;
struct instruction;
using handler = void (*)(const instruction &i, warp &w, lane_mask active);

constexpr int most_operands = 10;
constexpr int nowhere = -1;

struct instruction {
    handler run = nullptr;
    handler inner = nullptr; /* for a handler that only prepares another's work */
    flow kind = flow::next;
    uint8_t slots = 1;
    uint8_t output_count = 0, input_count = 0;
    bool guard_is_negated = false, predicate_is_negated = false;
    bool polls = false;
    space in_space = space::generic;
    operand guard = reg_sink; /* which means none */
    operand outputs[most_operands] = {}, inputs[most_operands] = {};
    uint32_t mode = 0;        /* means what its handler says */
    int64_t offset = 0;       /* added to the address, which is the first input */
    std::vector<int> targets; /* of a branch; with several, the first input chooses */
    int join = nowhere;       /* where the lanes that a branch parts run together again */
    mutable size_t window_hint = 0;
    std::string_view name;
};

struct program {
    std::shared_ptr<module> home; /* keeps the names and the variables */
    std::vector<instruction> instructions;
    std::vector<lanes> constants;
    std::vector<window> variables;
    int register_count = special_registers;
    size_t dynamic_shared_offset = 0;
    bool polls = false; /* so its blocks may wait for earlier ones */
};

void find_joins(program &p);

/* Turns requests for memory into counts. */
class meter {
  public:
    void begin_block();
    /* `places` are addresses that do not depend on where the memory happens to lie. */
    void global_request(const lanes &places, lane_mask active, access_kind kind, place where);
    void shared_request(const lanes &addresses, lane_mask active, unsigned bytes, access_kind kind);

    counts total = {};

  private:
    struct cache_line {
        uint64_t sector, used_at;
    };

    cache_line &line_of(uint64_t sector);
    bool was_near(uint64_t sector);
    void count_atomics(const lanes &addresses, lane_mask active);

    static constexpr unsigned cache_bits = 11;
    std::array<cache_line, 1 << cache_bits> cache = {};
    uint64_t now = 0, block_began = 0; /* in sectors asked for */
    std::vector<uint32_t> atomics;     /* by a hash of the address */
};

/* What the warps of the running block share. */
struct block {
    const launch &launched;
    std::vector<window> windows;
    footprint &touched;
    std::vector<char> shared = {};
    meter costs = {};
    unsigned threads_at_barrier = 0, votes = 0;
};

/* Lanes that run together. They stop at `join`, where the path below them takes them up. */
struct path {
    int next, join;
    lane_mask active;
};

struct warp {
    block *home;
    lanes *registers;
    const lanes *constants;
    char *local; /* each lane's memory, one after another */
    lane_mask live;
    std::vector<path> stack, waiting;

    /* Time in round trips to memory. A value is ready at some time; a request leaves when its
     * address is ready, but not before `floor`, which rises at each branch to `stalled`. */
    uint64_t *ready;
    uint64_t floor, stalled;
    bool made_request; /* in the instruction that is running */
    int64_t slots, fruitless_polls;

    const lanes &value(operand o) const {
        return o < 0 ? constants[~o] : registers[o];
    }
    lane_mask predicate(operand o, bool negated = false) const {
        auto bits = lane_mask(value(o)[0]);
        return negated ? ~bits : bits;
    }
    void set(operand o, const lanes &values, lane_mask active) {
        if (active == all_lanes) {
            registers[o] = values;
            return;
        }
        EACH_LANE (lane, active)
            registers[o][lane] = values[lane];
    }
    void set_predicate(operand o, lane_mask values, lane_mask active) {
        registers[o][0] = (registers[o][0] & ~active) | (values & active);
    }
};

enum class warp_state {
    finished,
    at_barrier,
    polling
};

/* Runs the warp until it can go no further by itself. */
warp_state advance(warp &w, const program &p);

} // namespace cuda_double::ptx

#endif
