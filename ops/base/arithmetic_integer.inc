/* The part of arithmetic.h that is included once for each width of integer. WORD and SIGNED_WORD
 * are the types, and SIZED adds the width to a name, except for 64 bits. A wider one wraps to the
 * same result, but vectorises worse. */

ELEMENT_FUNCTION bool SIZED(integer_less)(bool is_signed, WORD a, WORD b) {
    return is_signed ? (SIGNED_WORD)a < (SIGNED_WORD)b : a < b;
}

ELEMENT_FUNCTION WORD SIZED(integer_clip)(bool is_signed, WORD a, WORD low, WORD high) {
    a = SIZED(integer_less)(is_signed, a, low) ? low : a;
    return SIZED(integer_less)(is_signed, high, a) ? high : a;
}

ELEMENT_FUNCTION WORD SIZED(integer_arithmetic)(opcode op, bool is_signed, WORD a, WORD b) {
    const WORD bits = 8 * sizeof(WORD);
    switch (op) {
    case OP_NEGATIVE:
        return (WORD)(0 - a);
    case OP_ABS:
        return SIZED(integer_less)(is_signed, a, 0) ? (WORD)(0 - a) : a;
    case OP_ADD:
        return (WORD)(a + b);
    case OP_SUBTRACT:
        return (WORD)(a - b);
    case OP_MULTIPLY:
        return (WORD)(1u * a * b);
    case OP_MINIMUM:
        return SIZED(integer_less)(is_signed, a, b) ? a : b;
    case OP_MAXIMUM:
        return SIZED(integer_less)(is_signed, a, b) ? b : a;
    case OP_AND:
        return a & b;
    case OP_OR:
        return a | b;
    case OP_XOR:
        return a ^ b;
    case OP_FLOOR_DIVIDE:
    case OP_REMAINDER:
        return (WORD)integer_divide(op == OP_REMAINDER, is_signed,
                                    is_signed ? (uint64_t)(SIGNED_WORD)a : a,
                                    is_signed ? (uint64_t)(SIGNED_WORD)b : b);
    case OP_POW:
        return (WORD)integer_power(a, b);
    case OP_SIGN:
        return SIZED(integer_less)(is_signed, a, 0) ? (WORD)-1 : a != 0;
    case OP_RECIPROCAL:
        return (a == 1) | (is_signed & (a == (WORD)-1)) ? a : 0;
    case OP_IMAG:
        return 0;
    /* A negative count is a large one, and shifts every bit out. */
    case OP_SHIFT_LEFT:
        return (WORD)(b < bits ? 1u * a << b : 0);
    case OP_SHIFT_RIGHT:
        if (is_signed)
            return (WORD)((SIGNED_WORD)a >> (b < bits ? b : bits - 1));
        return (WORD)(b < bits ? 1u * a >> b : 0);
    default:
        return a;
    }
}

#undef WORD
#undef SIGNED_WORD
#undef SIZED
