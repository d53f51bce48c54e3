/* The CPU kernels of unique. */
#include "ops/order/unique_kernels.h"

#include "ops/base/loop.h"

#include <string.h>

/* Marks which of up to BLOCK_LENGTH keys start a run, and counts them. */
WIDEST_VECTORS static uint32_t mark_starts(const key_vector *v, int64_t first, int64_t count,
                                           uint8_t *restrict marks) {
    uint64_t keys[BLOCK_LENGTH + 1];
    memset(marks, 0, (size_t)count);
    for (int word = 0; word < v->words; word++) {
        keys_encode(v->format, keys + 1, word_address(v, word, first), v->stride, count);
        keys[0] = first > 0 ? word_at(v, word, first - 1) : ~keys[1];
        for (int64_t i = 0; i < count; i++)
            marks[i] |= keys[i] != keys[i + 1];
    }
    uint32_t found = 0;
    for (int64_t i = 0; i < count; i++)
        found += marks[i];
    return found;
}

static cleave_status count_cpu(const cleave_call *call) {
    const key_vector v = key_vector_of(call);
    const cleave_buffer *counts = &call->args[RUN_COUNTS];
    int64_t halo = ((const unique_params *)call->params)->begin > 0, length = v.length - halo;
    uint8_t marks[BLOCK_LENGTH];
    for (int64_t strip = 0; strip < counts->count; strip++) {
        uint32_t found = 0;
        int64_t end = even_cut(length, counts->count, strip + 1);
        for (int64_t at = even_cut(length, counts->count, strip); at < end; at += BLOCK_LENGTH)
            found += mark_starts(&v, halo + at, min64(BLOCK_LENGTH, end - at), marks);
        CLEAVE_AT(uint32_t, *counts, strip) = found;
    }
    return CLEAVE_OK;
}

ALWAYS_INLINE void pick_sized(int bytes, run_lists lists, int64_t listed, const int64_t *starts,
                              int64_t count) {
    for (int64_t i = 0; i < count; i++)
        store_bits(lists.picked + (listed + i) * lists.picked_stride, bytes,
                   load_bits(lists.source + starts[i] * lists.source_stride, bytes));
}

/* Lists the runs that start in [begin, end) of the range, after the `listed` that start earlier. */
static void list_runs(const unique_params *p, const key_vector *v, run_lists lists, int64_t listed,
                      int64_t begin, int64_t end) {
    int64_t halo = p->begin > 0, starts[BLOCK_LENGTH] = {0};
    uint8_t marks[BLOCK_LENGTH];
    for (int64_t at = begin; at < end; at += BLOCK_LENGTH) {
        int64_t count = min64(BLOCK_LENGTH, end - at), found = 0;
        mark_starts(v, halo + at, count, marks);
        for (int64_t i = 0; i < count; i++) {
            starts[found] = at + i;
            found += marks[i];
        }
        WITH_SIZE(lists.bytes, pick_sized, lists, listed, starts, found);
        for (int64_t i = 0; lists.starts && i < found; i++)
            lists.starts[listed + i] = p->begin + starts[i];
        for (int64_t i = 0, rank = p->first_run + listed - 1; lists.ranks && i < count; i++)
            lists.ranks[at + i] = rank += marks[i];
        listed += found;
    }
}

/* The same where every element starts a run, and the source and the picked elements are dense. */
static void list_all(const unique_params *p, run_lists lists, int64_t listed, int64_t begin,
                     int64_t end) {
    int64_t count = end - begin;
    memcpy(lists.picked + listed * lists.bytes, lists.source + begin * lists.bytes,
           (size_t)(count * lists.bytes));
    for (int64_t i = 0; lists.starts && i < count; i++)
        lists.starts[listed + i] = p->begin + begin + i;
    for (int64_t i = 0; lists.ranks && i < count; i++)
        lists.ranks[begin + i] = p->first_run + listed + i;
}

static cleave_status list_cpu(const cleave_call *call) {
    const unique_params p = *(const unique_params *)call->params;
    const key_vector v = key_vector_of(call);
    const run_lists lists = run_lists_of(call);
    const cleave_buffer *counts = &call->args[RUN_COUNTS];
    bool is_dense = lists.source_stride == lists.bytes && lists.picked_stride == lists.bytes;
    int64_t length = v.length - (p.begin > 0);
    for (int64_t strip = 0, listed = 0; strip < counts->count; strip++) {
        int64_t begin = even_cut(length, counts->count, strip);
        int64_t end = even_cut(length, counts->count, strip + 1);
        int64_t found = CLEAVE_AT(uint32_t, *counts, strip);
        if (is_dense && found == end - begin)
            list_all(&p, lists, listed, begin, end);
        else
            list_runs(&p, &v, lists, listed, begin, end);
        listed += found;
    }
    return CLEAVE_OK;
}

typedef struct slot {
    uint64_t hash; /* of one word, it tells the key */
    uint32_t first, count;
} slot;

_Static_assert(sizeof(slot) == HASH_SLOT_BYTES, "the scratch memory is sized by it");

WIDEST_VECTORS static void hash_keys(const key_vector *v, int64_t first, int64_t count,
                                     uint64_t *restrict hashes) {
    uint64_t keys[BLOCK_LENGTH];
    for (int word = 0; word < v->words; word++) {
        keys_encode(v->format, keys, word_address(v, word, first), v->stride, count);
        for (int64_t i = 0; i < count; i++)
            hashes[i] = scramble(word > 0 ? hashes[i] + keys[i] : keys[i]);
    }
}

/* Lists the slots in use, and returns their number; or one more than `most`. */
static int64_t fill_table(const key_vector *v, slot *slots, uint64_t mask, int64_t *used,
                          int64_t most) {
    enum {
        LOOKAHEAD = 16
    };
    uint64_t hashes[BLOCK_LENGTH + LOOKAHEAD] = {0};
    const bool hash_tells = v->words == 1;
    int64_t found = 0;
    for (int64_t at = 0; at < v->length; at += BLOCK_LENGTH) {
        int64_t count = min64(BLOCK_LENGTH, v->length - at);
        hash_keys(v, at, count, hashes);
        for (int64_t i = 0; i < count; i++) {
            __builtin_prefetch(&slots[hashes[i + LOOKAHEAD] & mask], 1);
            uint64_t hash = hashes[i];
            slot *s = &slots[hash & mask];
            for (uint64_t probe = 1; s->count > 0; s = &slots[(hash + probe++) & mask]) {
                if (s->hash == hash && (hash_tells || keys_are_equal(v, s->first, at + i)))
                    break;
                if (probe == HASH_MOST_PROBES)
                    return most + 1;
            }
            if (s->count++ > 0)
                continue;
            if (found == most)
                return most + 1;
            *s = (slot){hash, (uint32_t)(at + i), 1};
            used[found++] = s - slots;
        }
    }
    return found;
}

static cleave_status hash_cpu(const cleave_call *call) {
    const key_vector v = key_vector_of(call);
    int64_t *firsts = call->args[HASH_FIRSTS].data, *counts = call->args[HASH_COUNTS].data;
    int64_t most = call->args[HASH_FIRSTS].count, size = hash_slots(most);
    slot *slots = memset(call->args[HASH_SCRATCH].data, 0, (size_t)size * sizeof *slots);
    int64_t found = fill_table(&v, slots, (uint64_t)size - 1, firsts, most);
    for (int64_t i = 0; found <= most && i < found; i++) {
        const slot *s = &slots[firsts[i]];
        firsts[i] = ((const unique_params *)call->params)->begin + s->first;
        counts[i] = s->count;
    }
    *(uint32_t *)call->args[HASH_FOUND].data = (uint32_t)found;
    return CLEAVE_OK;
}

const cleave_kernel unique_count =
    CLEAVE_KERNEL(.name = "unique: count", .cpu = count_cpu, .cuda = IF_CUDA(unique_count_cuda));
const cleave_kernel unique_list =
    CLEAVE_KERNEL(.name = "unique: list", .cpu = list_cpu, .cuda = IF_CUDA(unique_list_cuda));
const cleave_kernel unique_hash =
    CLEAVE_KERNEL(.name = "unique: hash", .cpu = hash_cpu, .cuda = IF_CUDA(unique_hash_cuda));
