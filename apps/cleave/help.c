/* --help, from the declarations. */
#include "arguments.h"

#include <stdio.h>
#include <string.h>

#define HELP_COLUMN 24

static int print_spelling(const app_parameter *p) {
    bool has_value = is_option(p) && p->kind != APP_FLAG;
    return printf("%s%s%s", p->name, has_value ? " " : "",
                  !has_value ? ""
                  : p->value ? p->value
                             : "VALUE");
}

static void print_parameter(const app_parameter *p) {
    int width = printf("  ");
    width += print_spelling(p);
    printf("%*s%s", width < HELP_COLUMN ? HELP_COLUMN - width : 1, "", p->help ? p->help : "");
    if (p->choices)
        printf(": %s", p->choices);
    if (p->fallback)
        printf(" (default: %s)", p->fallback);
    printf("\n");
}

static void print_synopsis(const char *lead, const app_command *command, bool generates) {
    printf("%s cleave %s%s", lead, command->name, generates ? " --size N" : "");
    for (int i = 0; i < parameter_count(command); i++) {
        const app_parameter *p = &command->parameters[i];
        if (generates && p->kind == APP_INPUT)
            continue;
        bool required = p->required || p->kind == APP_INPUT || !is_option(p);
        bool optional = !required || p->fallback || (generates && p->kind == APP_OUTPUT);
        printf(optional ? " [" : " ");
        print_spelling(p);
        printf("%s", optional ? "]" : "");
    }
    printf(" [OPTION...]\n");
}

static void print_overview(void) {
    printf("Usage: cleave COMMAND [ARGUMENT...] [OPTION...]\n\n"
           "Runs array operations on NumPy's .npy files, across GPUs or on the host.\n"
           "An input may be an array in an archive: FILE.npz:NAME, or FILE.npz if it has one.\n\n"
           "Commands:\n");
    for (const app_command *const *command = app_commands; *command; command++)
        printf("  %-*s%s\n", HELP_COLUMN - 2, (*command)->name, (*command)->summary);
}

static void print_command(const app_command *command) {
    print_synopsis("Usage:", command, false);
    if (takes_inputs(command))
        print_synopsis("      ", command, true);
    printf("\n%s: %s\n", command->name, command->summary);
    if (command->details)
        printf("\n%s%s", command->details,
               command->details[strlen(command->details) - 1] == '\n' ? "" : "\n");
    for (int i = 0; i < parameter_count(command); i++) {
        printf("%s", i == 0 ? "\n" : "");
        print_parameter(&command->parameters[i]);
    }
}

void print_help(const app_command *command) {
    if (command)
        print_command(command);
    else
        print_overview();
    printf("\nCommon options:\n");
    for (const app_parameter *p = common_parameters; p->name; p++) {
        bool is_for_inputs = strcmp(p->name, "--size") == 0 || strcmp(p->name, "--seed") == 0;
        if (!command || !is_for_inputs || takes_inputs(command))
            print_parameter(p);
    }
    if (!command)
        printf(
            "\nSee 'cleave COMMAND --help'. The exit status is 0 for success, 2 for wrong usage\n"
            "and 1 for any other failure.\n");
}
