/* What $CLEAVE_DRY_RUN asks for. */
#ifndef CLEAVE_SCHEDULER_GRAPH_DRY_SETTING_H
#define CLEAVE_SCHEDULER_GRAPH_DRY_SETTING_H

#include <cleave/status.h>

typedef struct dry_setting {
    int ranks; /* 0 if there is to be no dry run */
    int devices, rank;
} dry_setting;

/* `text` is RANKSxDEVICES or RANKSxDEVICES:RANK; NULL, "" and "0" ask for none. */
cleave_status dry_setting_parse(const char *text, dry_setting *setting);

/* Zeroed if the variable is malformed, which creating a runtime reports. */
dry_setting dry_setting_from_environment(void);

#endif
