/* Arrow's bitmaps, lowest bit first, to and from booleans. All views have one dimension. */
#ifndef CLEAVE_INTEROP_ARROW_BITMAP_H
#define CLEAVE_INTEROP_ARROW_BITMAP_H

#include <cleave/view.h>

cleave_status bitmap_pack(cleave_view bytes, cleave_view booleans);

/* The bits that are set in what bitmap_pack has made of `length` booleans. */
int64_t bitmap_count(const uint8_t *bytes, int64_t length);

/* Each bit from `first_bit` on gives `repeat` booleans. With `narrows`, they are ANDed in. */
cleave_status bitmap_unpack(cleave_view booleans, cleave_view bytes, int64_t first_bit,
                            int64_t repeat, bool narrows);

#endif
