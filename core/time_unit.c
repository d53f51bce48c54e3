/* The names and lengths of time units. */
#include "core/time_unit.h"

#include "core/base.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__extension__ typedef __int128 attoseconds;

#define SECOND ((attoseconds)1000000000000000000)
#define DAY (86400 * SECOND)
#define YEAR (146097 * DAY / 400)

/* NumPy refuses to convert between bases whose lengths differ by this factor or more. */
#define TOO_FAR_APART ((attoseconds)1 << 56)

static const struct {
    const char *name;
    attoseconds length;
} bases[] = {{"", 0},
             {"Y", YEAR},
             {"M", YEAR / 12},
             {"W", 7 * DAY},
             {"D", DAY},
             {"h", 3600 * SECOND},
             {"m", 60 * SECOND},
             {"s", SECOND},
             {"ms", 1000000000000000},
             {"us", 1000000000000},
             {"ns", 1000000000},
             {"ps", 1000000},
             {"fs", 1000},
             {"as", 1}};

bool time_unit_parse(const char *text, time_unit *unit) {
    *unit = (time_unit){TIME_GENERIC, 1};
    if (*text != '[')
        return *text == '\0';
    char *name = (char *)text + 1;
    long long multiple = isdigit((unsigned char)*name) ? strtoll(name, &name, 10) : 1;
    for (int base = TIME_YEAR; base < COUNT_OF(bases); base++) {
        size_t length = strlen(bases[base].name);
        if (strncmp(name, bases[base].name, length) == 0 && strcmp(name + length, "]") == 0)
            *unit = (time_unit){(time_base)base, (int32_t)multiple};
    }
    return unit->base != TIME_GENERIC && multiple >= 1 && multiple <= INT32_MAX;
}

time_code time_code_of(cleave_kind kind, time_unit unit) {
    time_code code;
    if (unit.base == TIME_GENERIC)
        snprintf(code.text, sizeof code.text, "%c8", kind);
    else if (unit.multiple == 1)
        snprintf(code.text, sizeof code.text, "%c8[%.2s]", kind, bases[unit.base].name);
    else
        snprintf(code.text, sizeof code.text, "%c8[%d%.2s]", kind, unit.multiple,
                 bases[unit.base].name);
    return code;
}

static attoseconds common_divisor(attoseconds a, attoseconds b) {
    return b == 0 ? a : common_divisor(b, a % b);
}

/* How many of a base make a longer one. Beside fixed lengths, NumPy counts a year or a month as a
 * week here. */
static attoseconds base_factor(time_base longer, time_base shorter) {
    if (longer < TIME_WEEK && shorter >= TIME_WEEK)
        longer = TIME_WEEK;
    return bases[longer].length / bases[shorter].length;
}

time_unit time_unit_common(time_unit a, time_unit b) {
    time_unit longer = a.base < b.base ? a : b, shorter = a.base < b.base ? b : a;
    if (longer.base == TIME_GENERIC)
        return shorter;
    attoseconds multiple = longer.multiple * base_factor(longer.base, shorter.base);
    return (time_unit){shorter.base, (int32_t)common_divisor(multiple, shorter.multiple)};
}

bool time_unit_ratio(time_unit from, time_unit to, time_ratio *ratio) {
    attoseconds times = bases[from.base].length * from.multiple;
    attoseconds over = bases[to.base].length * to.multiple, divisor = common_divisor(times, over);
    *ratio = (time_ratio){(int64_t)(times / divisor), (int64_t)(over / divisor)};
    attoseconds apart =
        from.base < to.base ? base_factor(from.base, to.base) : base_factor(to.base, from.base);
    return apart < TOO_FAR_APART && times / divisor <= INT64_MAX && over / divisor <= INT64_MAX;
}
