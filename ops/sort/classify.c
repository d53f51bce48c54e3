/* Searches by key alone, and settles a tie afterwards. Many keys go down the tree together, so that
 * no step waits for another. */
#include "ops/sort/classify.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

void classifier_prepare(classifier *c) {
    for (int64_t level = 1; level < c->length; level *= 2)
        for (int64_t i = 0; i < level; i++)
            c->tree[level + i] = c->splitters[(2 * i + 1) * (c->length / level / 2) - 1];
}

#ifdef __x86_64__
#define AVX512 __attribute__((target("avx512f")))
#define LANES 8
#define VECTORS 4
#define BATCH ((int64_t)LANES * VECTORS)
/* A permutation picks among 16 keys. Beyond this many, a gather is quicker. */
#define WIDEST_PERMUTED_LEVEL 256

/* The keys of some nodes, which are numbered within a level of `width`. */
AVX512 ALWAYS_INLINE void look_up(const uint64_t *level, int64_t width, const __m512i *nodes,
                                  __m512i *keys) {
    for (int v = 0; v < VECTORS; v++)
        keys[v] = width > WIDEST_PERMUTED_LEVEL
                      ? _mm512_i64gather_epi64(nodes[v], level, sizeof *level)
                      : _mm512_permutex2var_epi64(_mm512_loadu_si512(level), nodes[v],
                                                  _mm512_loadu_si512(level + LANES));
    for (int64_t at = 16; at < width && width <= WIDEST_PERMUTED_LEVEL; at += 16)
        for (int v = 0; v < VECTORS; v++)
            keys[v] = _mm512_mask_mov_epi64(
                keys[v], _mm512_cmpge_epi64_mask(nodes[v], _mm512_set1_epi64(at)),
                _mm512_permutex2var_epi64(_mm512_loadu_si512(level + at), nodes[v],
                                          _mm512_loadu_si512(level + at + LANES)));
}

/* Returns a bit for each key that equals a splitter. */
AVX512 static uint32_t classify_batch(const classifier *c, const uint64_t *from,
                                      uint16_t *buckets) {
    __m512i keys[VECTORS], nodes[VECTORS], met[VECTORS], bounds[VECTORS];
    for (int64_t v = 0; v < VECTORS; v++) {
        keys[v] = _mm512_loadu_si512(from + v * LANES);
        nodes[v] = _mm512_setzero_si512();
        bounds[v] = _mm512_set1_epi64(-1);
    }
    for (int64_t width = 1; width < c->length; width *= 2) {
        look_up(c->tree + width, width, nodes, met);
        for (int v = 0; v < VECTORS; v++) {
            __mmask8 passes = _mm512_cmplt_epu64_mask(met[v], keys[v]);
            __m512i left = _mm512_add_epi64(nodes[v], nodes[v]);
            nodes[v] = _mm512_mask_add_epi64(left, passes, left, _mm512_set1_epi64(1));
            bounds[v] = _mm512_mask_mov_epi64(met[v], passes, bounds[v]);
        }
    }
    uint32_t ties = 0;
    for (int64_t v = 0; v < VECTORS; v++) {
        _mm_storeu_si128((void *)(buckets + v * LANES), _mm512_cvtepi64_epi16(nodes[v]));
        ties |= (uint32_t)_mm512_cmpeq_epu64_mask(bounds[v], keys[v]) << (v * LANES);
    }
    return ties;
}
#endif

/* Returns how many keys it has done. */
static int64_t classify_in_vectors(const classifier *c, const uint64_t *keys, int64_t position,
                                   int64_t count, uint16_t *buckets) {
    int64_t at = 0;
#ifdef __x86_64__
    for (; at + BATCH <= count && __builtin_cpu_supports("avx512f"); at += BATCH)
        for (uint32_t ties = classify_batch(c, keys + at, buckets + at); ties; ties &= ties - 1) {
            int64_t i = at + lowest_bit(ties);
            buckets[i] = (uint16_t)bucket_of(c->splitters, c->length, keys[i], position + i);
        }
#else
    (void)c, (void)keys, (void)position, (void)count, (void)buckets;
#endif
    return at;
}

ALWAYS_INLINE uint64_t descend(const uint64_t *tree, uint64_t node, uint64_t key) {
    return tree[node] < key ? 2 * node + 1 : 2 * node;
}

void classify(const classifier *c, const uint64_t *keys, int64_t position, int64_t count,
              uint16_t *buckets) {
    const int64_t first = classify_in_vectors(c, keys, position, count, buckets);
    uint64_t nodes[BLOCK_LENGTH];
    int levels = lowest_bit((uint64_t)c->length);
    for (int64_t i = first; i < count; i++)
        nodes[i] = levels % 2 == 1 ? descend(c->tree, 1, keys[i]) : 1;
    for (int pair = 0; pair < levels / 2; pair++)
#pragma GCC unroll 4
        for (int64_t i = first; i < count; i++)
            nodes[i] = descend(c->tree, descend(c->tree, nodes[i], keys[i]), keys[i]);
    for (int64_t i = first; i < count; i++) {
        int64_t bucket = (int64_t)nodes[i] - c->length;
        if (__builtin_expect(c->splitters[bucket] == keys[i], 0))
            bucket = bucket_of(c->splitters, c->length, keys[i], position + i);
        buckets[i] = (uint16_t)bucket;
    }
}
