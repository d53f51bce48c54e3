/* Makes the contestants' inputs, and checks their outputs. */
#include "inputs.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define HUGE_PAGE ((int64_t)2 << 20)
#define BLOCKED_RUN 64

int thread_count(void) {
    return (int)setting("threads", 1);
}

void *allocate(int64_t bytes) {
    size_t size = (size_t)((bytes / HUGE_PAGE + 1) * HUGE_PAGE);
    void *memory = aligned_alloc(HUGE_PAGE, size);
    if (!memory)
        give_up("out of memory for %" PRId64 " bytes", bytes);
    madvise(memory, size, MADV_HUGEPAGE);
    return memory;
}

void zero_in_parallel(void *memory, int64_t bytes) {
#pragma omp parallel for num_threads(thread_count())
    for (int64_t at = 0; at < bytes; at += HUGE_PAGE)
        memset((char *)memory + at, 0, (size_t)(bytes - at < HUGE_PAGE ? bytes - at : HUGE_PAGE));
}

/* Each round permutes the numbers below a power of two; those beyond `count` go round again. */
static int64_t shuffled(int64_t position, int64_t count) {
    int bits = 64 - __builtin_clzll((uint64_t)(count - 1) | 1);
    uint64_t value = (uint64_t)position, mask = UINT64_MAX >> (64 - bits);
    do {
        for (uint64_t round = 0; round < 4; round++) {
            value = (value * (scramble(round) | 1) + round) & mask;
            value ^= value >> (bits + 1) / 2;
        }
    } while (value >= (uint64_t)count);
    return (int64_t)value;
}

static int64_t sorted(int64_t position, int64_t count) {
    (void)count;
    return position;
}

static int64_t reversed(int64_t position, int64_t count) {
    return count - 1 - position;
}

static int64_t blocked(int64_t position, int64_t count) {
    int64_t run = position / BLOCKED_RUN, runs = count / BLOCKED_RUN;
    return run < runs ? shuffled(run, runs) * BLOCKED_RUN + position % BLOCKED_RUN : position;
}

/* Close to Zipf's law: every doubling of the row number is as likely as any other. */
static int64_t skewed(int64_t position, int64_t count) {
    uint64_t bits = scramble((uint64_t)position);
    uint64_t doublings = 64 - (uint64_t)__builtin_clzll((uint64_t)count);
    return (int64_t)(bits % (uint64_t)count >> scramble(bits) % doublings);
}

typedef int64_t (*pattern)(int64_t position, int64_t count);

static pattern find_pattern(const char *name) {
    static const struct {
        const char *name;
        pattern function;
    } patterns[] = {{"random", shuffled},
                    {"sorted", sorted},
                    {"reversed", reversed},
                    {"blocked", blocked},
                    {"skewed", skewed}};
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
        if (strcmp(patterns[i].name, name) == 0)
            return patterns[i].function;
    give_up("there is no pattern named '%s'", name);
}

static uint32_t data_word(int64_t position) {
    return (uint32_t)scramble((uint64_t)position) | 1;
}

gather_input make_gather_input(void) {
    gather_input input = {setting("rows", 1), setting("row_bytes", 8)};
    if (input.rows < 1 || input.row_bytes < 4 || input.row_bytes % 4 != 0)
        give_up("a gather needs rows, of a multiple of 4 bytes");
    pattern row_at = find_pattern(setting_text("pattern", "random"));
    input.data = allocate(input.rows * input.row_bytes);
    input.index = allocate(input.rows * (int64_t)sizeof(int64_t));
#pragma omp parallel for num_threads(thread_count())
    for (int64_t i = 0; i < input.rows * input.row_bytes / 4; i++)
        input.data[i] = data_word(i);
#pragma omp parallel for num_threads(thread_count())
    for (int64_t i = 0; i < input.rows; i++)
        input.index[i] = row_at(i, input.rows);
    return input;
}

bool is_gathered(const gather_input *input, const uint32_t *out) {
    int64_t words = input->row_bytes / 4, wrong = 0;
#pragma omp parallel for num_threads(thread_count()) reduction(+ : wrong)
    for (int64_t i = 0; i < input->rows; i++)
        for (int64_t word = 0; word < words; word++)
            wrong += out[i * words + word] != data_word(input->index[i] * words + word);
    return wrong == 0;
}

/* For a pattern without duplicates. */
bool is_scattered(const gather_input *input, const uint32_t *out) {
    int64_t words = input->row_bytes / 4, wrong = 0;
#pragma omp parallel for num_threads(thread_count()) reduction(+ : wrong)
    for (int64_t i = 0; i < input->rows; i++)
        for (int64_t word = 0; word < words; word++)
            wrong += out[input->index[i] * words + word] != data_word(i * words + word);
    return wrong == 0;
}

double *make_values(int64_t count) {
    double *values = allocate(count * (int64_t)sizeof(double));
#pragma omp parallel for num_threads(thread_count())
    for (int64_t i = 0; i < count; i++)
        values[i] = (double)(1 + (scramble((uint64_t)i) >> 44));
    return values;
}
