/* Writes a header. */
#include "core/shape.h"
#include "interop/npy/header.h"
#include "interop/npy/literal.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

#define DATA_ALIGNMENT 64

/* NumPy leaves room for the outermost length to reach this many digits, so files can grow. */
#define GROWTH_DIGITS 21

/* UTF-8. The first failure sticks, and stops the writing. */
typedef struct header_text {
    VECTOR(char) bytes;
    bool needs_utf8;
    cleave_status status;
} header_text;

static cleave_status too_long(void) {
    return FAIL(CLEAVE_ERR_UNSUPPORTED, "the dtype needs a .npy header over the limit of 1 MiB");
}

static void put(header_text *out, const char *text) {
    int64_t length = (int64_t)strlen(text);
    if (out->status == CLEAVE_OK)
        out->status = out->bytes.count > 2 * (int64_t)CLEAVE_NPY_MAX_HEADER
                          ? too_long()
                          : VECTOR_RESERVE(&out->bytes, length + 1);
    if (out->status != CLEAVE_OK)
        return;
    memcpy(out->bytes.items + out->bytes.count, text, (size_t)length + 1);
    out->bytes.count += length;
}

static void put_character(header_text *out, int32_t c, char quote) {
    char text[12] = "";
    if (c == quote || c == '\\')
        snprintf(text, sizeof text, "\\%c", c);
    else if (c == '\t' || c == '\n' || c == '\r')
        snprintf(text, sizeof text, "\\%c", c == '\t' ? 't' : c == '\n' ? 'n' : 'r');
    else if (c < ' ' || (c >= 0x7F && c <= 0xA0) || c == 0xAD)
        snprintf(text, sizeof text, "\\x%02x", (unsigned)c);
    else if (c >= 0xD800 && c <= 0xDFFF)
        snprintf(text, sizeof text, "\\u%04x", (unsigned)c);
    else
        utf8proc_encode_char(c, (uint8_t *)text);
    out->needs_utf8 |= c > 0xFF && text[0] != '\\';
    put(out, text);
}

static void put_string(header_text *out, const char *text) {
    const char *quote = strchr(text, '\'') && !strchr(text, '"') ? "\"" : "'";
    put(out, quote);
    for (const char *at = text, *end = text + strlen(text); at < end && out->status == CLEAVE_OK;) {
        int32_t character = literal_next_character(&at, end);
        if (character < 0)
            out->status = FAIL(CLEAVE_ERR_INVALID, "the name of field '%.60s' is not UTF-8", text);
        else
            put_character(out, character, *quote);
    }
    put(out, quote);
}

static void put_type_string(header_text *out, const cleave_dtype *dtype) {
    cleave_kind kind = cleave_dtype_kind(dtype);
    if (out->status == CLEAVE_OK && kind == CLEAVE_KIND_BFLOAT)
        out->status = FAIL(CLEAVE_ERR_UNSUPPORTED,
                           ".npy has no type for bfloat16; cast it to float32, which is exact");
    bool has_order =
        kind != CLEAVE_KIND_BYTES && kind != CLEAVE_KIND_VOID && cleave_dtype_size(dtype) != 1;
    put(out, (char[]){'\'', has_order ? NATIVE_ORDER : '|', '\0'});
    put(out, cleave_dtype_code(dtype));
    put(out, "'");
}

static void put_descr(header_text *out, const cleave_dtype *dtype);

/* "type", or "type, shape" for a sub-array. */
static void put_type_and_shape(header_text *out, const cleave_dtype *dtype) {
    int ndim;
    const int64_t *shape;
    put_descr(out, cleave_dtype_element(dtype, &ndim, &shape));
    if (ndim > 0) {
        put(out, ", ");
        put(out, shape_format(ndim, shape).text);
    }
}

static void put_field(header_text *out, const cleave_member *member) {
    if (out->status == CLEAVE_OK && npy_is_padding(member))
        out->status = FAIL(CLEAVE_ERR_UNSUPPORTED,
                           "a nameless void or sub-array field would be read back as padding");
    put(out, member->title ? "((" : "(");
    if (member->title) {
        put_string(out, member->title);
        put(out, ", ");
    }
    put_string(out, member->name);
    put(out, member->title ? "), " : ", ");
    put_type_and_shape(out, member->dtype);
    put(out, ")");
}

static void put_record(header_text *out, const cleave_dtype *dtype) {
    int count;
    const cleave_member *members = cleave_dtype_members(dtype, &count);
    const char *separator = "";
    int64_t end = 0;
    put(out, "[");
    for (int i = 0; i <= count && out->status == CLEAVE_OK; i++) {
        int64_t gap = (i < count ? members[i].offset : cleave_dtype_size(dtype)) - end;
        if (gap > 0) {
            char padding[48];
            snprintf(padding, sizeof padding, "%s('', '|V%" PRId64 "')", separator, gap);
            put(out, padding);
            separator = ", ";
        }
        if (i < count) {
            put(out, separator);
            put_field(out, &members[i]);
            separator = ", ";
            end = members[i].offset + cleave_dtype_size(members[i].dtype);
        }
    }
    put(out, "]");
}

static void put_descr(header_text *out, const cleave_dtype *dtype) {
    if (cleave_dtype_kind(dtype) == CLEAVE_KIND_RECORD) {
        put_record(out, dtype);
    } else if (cleave_dtype_kind(dtype) == CLEAVE_KIND_SUBARRAY) {
        put(out, "(");
        put_type_and_shape(out, dtype);
        put(out, ")");
    } else {
        put_type_string(out, dtype);
    }
}

static void narrow_to_latin1(header_text *text) {
    const char *at = text->bytes.items, *end = at + text->bytes.count;
    for (text->bytes.count = 0; at < end;)
        text->bytes.items[text->bytes.count++] = (char)literal_next_character(&at, end);
}

/* The length field's value, for text that starts at `offset`. There is always some padding. */
static int64_t padded_length(int64_t offset, int64_t text_length) {
    return round_up(offset + text_length + 2, DATA_ALIGNMENT) - offset;
}

/* Uses the lowest version that fits. */
static cleave_status enclose(header_text *text, int64_t spare, char **result, int64_t *size) {
    if (!text->needs_utf8)
        narrow_to_latin1(text);
    int64_t wanted = text->bytes.count + spare;
    bool is_short = !text->needs_utf8 && padded_length(NPY_PREFIX_SIZE - 2, wanted) <= UINT16_MAX;
    int64_t offset = NPY_PREFIX_SIZE - (is_short ? 2 : 0), length = padded_length(offset, wanted);
    if (length > CLEAVE_NPY_MAX_HEADER)
        return too_long();
    char *bytes = malloc((size_t)(offset + length));
    if (!bytes)
        return out_of_memory();
    memcpy(bytes, NPY_MAGIC, sizeof NPY_MAGIC);
    bytes[NPY_MAGIC_SIZE] = (char)(is_short ? 1 : text->needs_utf8 ? 3 : 2);
    bytes[NPY_MAGIC_SIZE + 1] = 0;
    for (int i = 0; NPY_MAGIC_SIZE + 2 + i < offset; i++)
        bytes[NPY_MAGIC_SIZE + 2 + i] = (char)(length >> 8 * i);
    memset(bytes + offset, ' ', (size_t)length);
    memcpy(bytes + offset, text->bytes.items, (size_t)text->bytes.count);
    bytes[offset + length - 1] = '\n';
    *result = bytes;
    *size = offset + length;
    return CLEAVE_OK;
}

cleave_status npy_header_format(const cleave_array_spec *spec, char **bytes, int64_t *size) {
    header_text text = {0};
    put(&text, "{'descr': ");
    put_descr(&text, spec->dtype);
    put(&text, spec->fortran_order ? ", 'fortran_order': True" : ", 'fortran_order': False");
    put(&text, ", 'shape': ");
    put(&text, shape_format(spec->ndim, spec->shape).text);
    put(&text, ", }");
    int64_t spare = 0;
    if (spec->ndim > 0)
        spare = GROWTH_DIGITS - snprintf(NULL, 0, "%" PRId64,
                                         spec->shape[spec->fortran_order ? spec->ndim - 1 : 0]);
    cleave_status status =
        text.status == CLEAVE_OK ? enclose(&text, spare, bytes, size) : text.status;
    VECTOR_FREE(&text.bytes);
    return status;
}
