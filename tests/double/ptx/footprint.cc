/* A bit for each byte that a launch read, wrote or updated atomically. */
#include "tests/double/ptx/ptx.h"

namespace cuda_double::ptx {

void footprint::add(uintptr_t address, unsigned bytes, access_kind kind) {
    if (!last || last_number != address / page_bytes) {
        last_number = address / page_bytes;
        last = &pages[last_number];
    }
    const size_t word = address % page_bytes / word_bits;
    const uint64_t bits = ((uint64_t(1) << bytes) - 1) << address % word_bits;
    if (kind == access_kind::read)
        last->read[word] |= bits;
    else if (kind == access_kind::write)
        last->written[word] |= bits;
    else
        last->atomic[word] |= bits;
}

bool footprint::conflicts_with(const footprint &other) const {
    for (const auto &[number, a] : pages) {
        auto found = other.pages.find(number);
        if (found == other.pages.end())
            continue;
        const page &b = found->second;
        for (size_t n = 0; n < page_bytes / word_bits; n++)
            if ((a.written[n] & (b.read[n] | b.written[n] | b.atomic[n])) ||
                (a.atomic[n] & (b.read[n] | b.written[n])) ||
                (a.read[n] & (b.written[n] | b.atomic[n])))
                return true;
    }
    return false;
}

bool footprint::conflicts_with(uintptr_t begin, uintptr_t end, bool written) const {
    for (uintptr_t at = begin; at < end;) {
        auto found = pages.find(at / page_bytes);
        if (found == pages.end()) {
            at += page_bytes - at % page_bytes;
            continue;
        }
        const page &p = found->second;
        const size_t n = at % page_bytes / word_bits;
        const uint64_t bits =
            (p.written[n] | p.atomic[n] | (written ? p.read[n] : 0)) >> at % word_bits;
        if (bits && at + unsigned(__builtin_ctzll(bits)) < end)
            return true;
        at += word_bits - at % word_bits;
    }
    return false;
}

} // namespace cuda_double::ptx
