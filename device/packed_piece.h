/* The pieces of a packed copy, as plain data that a kernel takes among its parameters. */
#ifndef CLEAVE_DEVICE_PACKED_PIECE_H
#define CLEAVE_DEVICE_PACKED_PIECE_H

#include <stdint.h>

#define PIECE_AXES 3
/* So many fit the 4 KiB that every GPU takes. */
#define PIECES_PER_LAUNCH 44

/* Runs of `width` bytes along three axes, the outermost first. It has under 2^31 bytes. */
typedef struct packed_piece {
    char *to;
    const char *from;
    int64_t to_stride[PIECE_AXES], from_stride[PIECE_AXES];
    uint32_t count[PIECE_AXES], width;
} packed_piece;

typedef struct piece_span {
    const packed_piece *pieces;
    int64_t count;
} piece_span;

typedef struct piece_table {
    packed_piece pieces[PIECES_PER_LAUNCH];
    uint8_t word_bits[PIECES_PER_LAUNCH]; /* each is copied in words of 2^this bytes */
} piece_table;

#endif
