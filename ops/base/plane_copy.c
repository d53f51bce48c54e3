/* To transpose, a square of elements that is one cache line wide is turned in vector registers and
 * written in whole lines. Strides that are powers of two would otherwise evict half-used lines. */
#include "ops/base/plane_copy.h"

#include "core/base.h"

#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define VECTOR_BYTES 16

#ifdef __SSE2__
#define INTERLEAVE(half, size, a, b)                                                               \
    ((size) == 1   ? _mm_unpack##half##_epi8(a, b)                                                 \
     : (size) == 2 ? _mm_unpack##half##_epi16(a, b)                                                \
     : (size) == 4 ? _mm_unpack##half##_epi32(a, b)                                                \
                   : _mm_unpack##half##_epi64(a, b))

/* Shuffling the two halves of the rows together, once for each bit of a row's number, transposes.
 */
ALWAYS_INLINE void turn_vectors(int64_t size, char *to, const char *from, int64_t from_pitch) {
    const int64_t side = VECTOR_BYTES / size;
    __m128i rows[VECTOR_BYTES], mixed[VECTOR_BYTES];
#pragma GCC unroll 16
    for (int64_t r = 0; r < side; r++)
        rows[r] = _mm_loadu_si128((const void *)(from + r * from_pitch));
#pragma GCC unroll 4
    for (int64_t done = 1; done < side; done *= 2) {
#pragma GCC unroll 8
        for (int64_t r = 0; r < side / 2; r++) {
            mixed[2 * r] = INTERLEAVE(lo, size, rows[r], rows[r + side / 2]);
            mixed[2 * r + 1] = INTERLEAVE(hi, size, rows[r], rows[r + side / 2]);
        }
#pragma GCC unroll 16
        for (int64_t r = 0; r < side; r++)
            rows[r] = mixed[r];
    }
#pragma GCC unroll 16
    for (int64_t r = 0; r < side; r++)
        _mm_storeu_si128((void *)(to + r * CACHE_LINE), rows[r]);
}
#else
ALWAYS_INLINE void turn_vectors(int64_t size, char *to, const char *from, int64_t from_pitch) {
    for (int64_t r = 0; r < VECTOR_BYTES / size; r++)
        for (int64_t c = 0; c < VECTOR_BYTES / size; c++)
            memcpy(to + c * CACHE_LINE + r * size, from + r * from_pitch + c * size, (size_t)size);
}
#endif

ALWAYS_INLINE void turn_square(int64_t size, char *to, int64_t to_pitch, const char *from,
                               int64_t from_pitch) {
    _Alignas(CACHE_LINE) char lines[CACHE_LINE * CACHE_LINE];
    for (int64_t r = 0; r < CACHE_LINE / size; r += VECTOR_BYTES / size)
        for (int64_t c = 0; c < CACHE_LINE / size; c += VECTOR_BYTES / size)
            turn_vectors(size, lines + c * CACHE_LINE + r * size, from + r * from_pitch + c * size,
                         from_pitch);
    for (int64_t c = 0; c < CACHE_LINE / size; c++)
        memcpy(to + c * to_pitch, lines + c * CACHE_LINE, CACHE_LINE);
}

/* Follows the side with the longer pitch, which is the one in main memory, and fetches its next
 * rows meanwhile. The last squares overlap the ones before. */
ALWAYS_INLINE void turn_squares(int64_t size, char *to, const char *from,
                                struct strided_axis written, struct strided_axis read) {
    const int64_t side = CACHE_LINE / size, to_pitch = read.to_stride,
                  from_pitch = written.from_stride;
    const bool follows_writes = abs64(to_pitch) > abs64(from_pitch);
    const struct strided_axis inner = follows_writes ? written : read;
    const struct strided_axis outer = follows_writes ? read : written;
    const int64_t pitch = follows_writes ? to_pitch : from_pitch;
    for (int64_t o = 0; o < outer.count; o += side) {
        const int64_t first = min64(o, outer.count - side);
        const int64_t ahead = min64(outer.count - first - side, side);
        for (int64_t i = 0; i < inner.count; i += side) {
            const int64_t at = min64(i, inner.count - side);
            char *target = to + first * outer.to_stride + at * inner.to_stride;
            const char *source = from + first * outer.from_stride + at * inner.from_stride;
            for (int64_t r = side; r < side + ahead; r++)
                __builtin_prefetch((follows_writes ? target : source) + r * pitch, 0, 2);
            turn_square(size, target, to_pitch, source, from_pitch);
        }
    }
}

/* `to` advances by one element along `written`, and `from` along `read`. */
static bool transpose(char *to, const char *from, int64_t size, struct strided_axis written,
                      struct strided_axis read) {
    if (written.to_stride != size || read.from_stride != size ||
        min64(written.count, read.count) * size < CACHE_LINE)
        return false;
    switch (size) {
    case 1:
        turn_squares(1, to, from, written, read);
        return true;
    case 2:
        turn_squares(2, to, from, written, read);
        return true;
    case 4:
        turn_squares(4, to, from, written, read);
        return true;
    case 8:
        turn_squares(8, to, from, written, read);
        return true;
    case 16:
        turn_squares(16, to, from, written, read);
        return true;
    default:
        return false;
    }
}

void plane_copy(char *to, const char *from, int64_t size, struct strided_axis rows,
                struct strided_axis columns) {
    if (transpose(to, from, size, columns, rows) || transpose(to, from, size, rows, columns))
        return;
    /* The inner loop follows memory, unless that would make it very short. */
    const int64_t long_enough = 8;
    bool columns_inside = min64(rows.count, columns.count) < long_enough
                              ? columns.count >= rows.count
                              : abs64(columns.to_stride) + abs64(columns.from_stride) <=
                                    abs64(rows.to_stride) + abs64(rows.from_stride);
    strided_copy copy;
    copy.to = to;
    copy.from = from;
    copy.width = size;
    copy.depth = 2;
    copy.axis[0] = columns_inside ? rows : columns;
    copy.axis[1] = columns_inside ? columns : rows;
    strided_simplify(&copy);
    strided_run(&copy);
}
