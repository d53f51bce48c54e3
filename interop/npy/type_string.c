/* Rewrites the type strings that NumPy reads but never writes. */
#include "interop/npy/type_string.h"

#include "core/error.h"
#include "interop/npy/swap.h"

#include <stdio.h>
#include <string.h>

#define DIGITS "0123456789"
#define ALPHANUMERIC DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define SPACES " \t\n\v\f\r"

/* C's types have the sizes of a 64-bit Linux, as they have to NumPy there. */
static const struct {
    const char *code, *aliases;
} spellings[] = {{"b1", "? bool_"},
                 {"i1", "b byte"},
                 {"u1", "B ubyte"},
                 {"i2", "h short"},
                 {"u2", "H ushort"},
                 {"i4", "i intc"},
                 {"u4", "I uintc"},
                 {"i8", "l q n p int int_ intp long longlong"},
                 {"u8", "L Q N P uint uintp ulong ulonglong"},
                 {"f2", "e half"},
                 {"f4", "f single"},
                 {"f8", "d float double"},
                 {"f16", "g float128"},
                 {"c8", "F csingle"},
                 {"c16", "D complex cdouble"},
                 {"c32", "G complex256"},
                 {"S0", "S a bytes bytes_"},
                 {"S1", "c"},
                 {"U0", "U str str_ unicode"},
                 {"V0", "V void"},
                 {"M8", "M datetime64"},
                 {"m8", "m timedelta64"},
                 {"O", "T object object_"}};

/* Each unit, and how many of the next three it is taken to hold. */
static const struct {
    const char *name;
    long finer[3];
} units[] = {{"Y", {12, 52, 365}},
             {"M", {4, 30, 720}},
             {"W", {7, 168, 10080}},
             {"D", {24, 1440, 86400}},
             {"h", {60, 3600}},
             {"m", {60, 60000}},
             {"s", {1000, 1000000}},
             {"ms", {1000, 1000000}},
             {"us", {1000, 1000000}},
             {"ns", {1000, 1000000}},
             {"ps", {1000, 1000000}},
             {"fs", {1000}},
             {"as"}};

static bool is_word(const char *text, size_t length, const char *word) {
    return strlen(word) == length && memcmp(text, word, length) == 0;
}

static bool is_listed(const char *word, const char *list) {
    for (size_t length; *list; list += length + (list[length] == ' ')) {
        length = strcspn(list, " ");
        if (is_word(list, length, word))
            return true;
    }
    return false;
}

static const char *after(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* After the bracket: "25s]", "generic]" or "D/24]". */
static bool spell_out_unit(char kind, const char *text, type_code *room) {
    char *name, *end;
    long multiple = strtol(text, &name, 10), divisor = 1;
    multiple = name == text ? 1 : multiple;
    size_t length = strcspn(name, "/]");
    end = name + length;
    if (*end == '/')
        divisor = strtol(end + 1, &end, 10);
    if (strcmp(end, "]") != 0 || multiple < 1 || multiple > INT32_MAX || divisor < 1)
        return false;
    if (is_word(name, length, "generic") && divisor == 1)
        return snprintf(room->text, sizeof room->text, "%c8", kind) > 0;
    bool has_mu = is_word(name, length, "\xCE\xBCs");
    for (int u = 0; u < COUNT_OF(units); u++) {
        if (has_mu ? strcmp(units[u].name, "us") != 0 : !is_word(name, length, units[u].name))
            continue;
        for (int step = 0; step <= COUNT_OF(units[u].finer); step++) {
            long count = step == 0 ? 1 : units[u].finer[step - 1];
            if (count > 0 && count % divisor == 0)
                return snprintf(room->text, sizeof room->text, "%c8[%ld%s]", kind,
                                multiple * (count / divisor), units[u + step].name) > 0;
        }
    }
    return false;
}

const char *type_string_spell_out(const char *given, type_code *room) {
    static const char *const times[] = {"M8[", "m8[", "datetime64[", "timedelta64["};
    for (int i = 0; i < COUNT_OF(spellings); i++)
        if (is_listed(given, spellings[i].aliases))
            return spellings[i].code;
    for (int i = 0; i < COUNT_OF(times); i++)
        if (after(given, times[i]))
            return spell_out_unit("Mm"[i % 2], after(given, times[i]), room) ? room->text : given;
    if (*given == '\0')
        return given;
    char *end;
    long size = strtol(given + 1, &end, 10);
    if (end == given + 1 || *end != '\0' || size < 0 || size > INT32_MAX)
        return given;
    snprintf(room->text, sizeof room->text, "%c%ld", *given == 'a' ? 'S' : *given, size);
    return room->text;
}

static char take_order(const char **at) {
    return (char)(**at != '\0' && strchr("<>|=", **at) ? *(*at)++ : '\0');
}

bool type_string_is_compound(const char *text) {
    take_order(&text);
    return strspn(text, DIGITS) > 0 || after(text, "()") || strchr(text, ',');
}

static void skip_one(const char **at, char character) {
    *at += **at == character;
}

/* An item is a shape, if any, and a type. A byte order may stand before either. */
static bool expand_item(const char **at, FILE *out) {
    char order = take_order(at);
    *at += strspn(*at, " ");
    const char *shape = *at;
    skip_one(at, '(');
    *at += strspn(*at, DIGITS ", ");
    skip_one(at, ')');
    int shape_length = (int)(*at - shape);
    *at += strspn(*at, " ");
    char later_order = take_order(at);
    if (order && later_order &&
        (order == '=' ? NATIVE_ORDER : order) != (later_order == '=' ? NATIVE_ORDER : later_order))
        return false;
    int length = (int)strspn(*at, ALPHANUMERIC "?[]");
    fprintf(out, "('%c%.*s', (%.*s))",
            order         ? order
            : later_order ? later_order
                          : '=',
            length, *at, shape_length, shape);
    *at += length;
    return length > 0;
}

/* Fields are named f0, f1 and so on. One item without a comma after it is no record. */
static bool expand_items(const char *at, FILE *out, bool *is_record) {
    fputc('[', out);
    for (int field = 0; *at; field++) {
        fprintf(out, "('f%d', ", field);
        if (!expand_item(&at, out))
            return false;
        fputs("), ", out);
        at += strspn(at, SPACES);
        if (*at != ',' && *at != '\0')
            return false;
        *is_record |= *at == ',';
        skip_one(&at, ',');
        at += strspn(at, SPACES);
    }
    fputc(']', out);
    return true;
}

cleave_status type_string_expand(const char *text, char **expansion) {
    size_t size;
    FILE *out = open_memstream(expansion, &size);
    if (!out)
        return out_of_memory();
    bool is_record = false, is_known = expand_items(text, out, &is_record);
    if (is_known && !is_record) {
        rewind(out);
        expand_item(&(const char *){text}, out);
        fputc('\0', out);
    }
    bool is_complete = !ferror(out);
    if (fclose(out) != 0 || !is_complete || !*expansion)
        return out_of_memory();
    return is_known ? CLEAVE_OK : FAIL(CLEAVE_ERR_FORMAT, "unknown dtype '%.40s'", text);
}
