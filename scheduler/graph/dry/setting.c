/* Parses $CLEAVE_DRY_RUN. */
#include "scheduler/graph/dry/setting.h"

#include "core/error.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool accept_number(const char **cursor, int *number) {
    if (!isdigit((unsigned char)**cursor))
        return false;
    char *end;
    *number = (int)min64(strtoll(*cursor, &end, 10), INT32_MAX);
    *cursor = end;
    return true;
}

static bool accept(const char **cursor, char wanted) {
    bool found = **cursor == wanted;
    *cursor += found;
    return found;
}

cleave_status dry_setting_parse(const char *text, dry_setting *setting) {
    dry_setting s = *setting = (dry_setting){0};
    if (!text || !*text || strcmp(text, "0") == 0)
        return CLEAVE_OK;
    const char *at = text;
    if (!accept_number(&at, &s.ranks) || !accept(&at, 'x') || !accept_number(&at, &s.devices) ||
        (accept(&at, ':') && !accept_number(&at, &s.rank)) || *at != '\0' || s.ranks == 0 ||
        s.devices == 0)
        return FAIL(CLEAVE_ERR_INVALID,
                    "CLEAVE_DRY_RUN is '%.40s': expected ranks and devices for each, such as "
                    "128x8, or 128x8:37 to play rank 37",
                    text);
    if (s.devices > CLEAVE_MAX_DEVICES || (int64_t)s.ranks * s.devices > CLEAVE_MAX_JOB_DEVICES)
        return FAIL(CLEAVE_ERR_INVALID,
                    "CLEAVE_DRY_RUN is '%.40s', but a rank has at most %d devices and a job %d",
                    text, CLEAVE_MAX_DEVICES, CLEAVE_MAX_JOB_DEVICES);
    if (s.rank >= s.ranks)
        return FAIL(CLEAVE_ERR_INVALID, "CLEAVE_DRY_RUN is '%.40s', but the last rank is %d", text,
                    s.ranks - 1);
    *setting = s;
    return CLEAVE_OK;
}

dry_setting dry_setting_from_environment(void) {
    dry_setting setting;
    packed_error callers;
    error_pack(CLEAVE_ERR_TASK, &callers);
    (void)dry_setting_parse(getenv("CLEAVE_DRY_RUN"), &setting);
    (void)error_unpack(&callers);
    return setting;
}
