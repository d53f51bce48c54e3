/* Parses the command line. */
#include "arguments.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define WRONG(...) cleave_fail(CLEAVE_ERR_INVALID, __VA_ARGS__)

#define MAX_REPEATS 100000000

const app_parameter common_parameters[] = {
    {"--size", APP_SIZE, "N", "generate input of this size instead, and check the result"},
    {"--seed", APP_INTEGER, "S", "the seed for --size", .fallback = "0"},
    {"--devices", APP_TEXT, "SPEC",
     "auto, host, emu:4, cuda, cuda:0,1, host+cuda (default: $CLEAVE_DEVICES or auto)"},
    {"--parts", APP_INTEGER, "N", "the number of partitions (default: one per device)",
     .minimum = 1},
    {"--device-memory", APP_SIZE, "SIZE", "the budget of each device, such as 64M", .minimum = 1},
    {"--policy", APP_TEXT, "NAME",
     "locality, owner, round-robin, random or starpu:NAME (default: $CLEAVE_POLICY or locality)"},
    {"--repeat", APP_INTEGER, "N", "run the operation N more times, and report their median",
     .maximum = MAX_REPEATS},
    {"--no-plan-cache", APP_FLAG, .help = "start every gather or scatter from the raw indices"},
    {"--stats", APP_OUTPUT, "FILE", "write the time and the bytes moved as JSON"},
    {"--trace", APP_OUTPUT, "FILE", "write a timeline of tasks and copies, for Perfetto"},
    {"--copies", APP_OUTPUT, "FILE", "write the critical path, and why each copy was needed"},
    {"--help", APP_FLAG, .help = "print this help"},
    {"--version", APP_FLAG, .help = "print the version"},
    {0}};

int parameter_count(const app_command *command) {
    int count = 0;
    while (count < APP_MAX_PARAMETERS && command->parameters[count].name)
        count++;
    return count;
}

bool takes_inputs(const app_command *command) {
    for (int i = 0; i < parameter_count(command); i++)
        if (command->parameters[i].kind == APP_INPUT)
            return true;
    return false;
}

/* A command's own parameters come last, and hide common ones of the same name. */
static int find_setting(const arguments *parsed, const char *name, size_t length) {
    int i = parsed->count - 1;
    while (i >= 0 && (strncmp(parsed->settings[i].parameter->name, name, length) != 0 ||
                      parsed->settings[i].parameter->name[length] != '\0'))
        i--;
    return i;
}

const setting *arguments_get(const arguments *parsed, const char *name) {
    static const setting absent;
    int i = find_setting(parsed, name, strlen(name));
    return i < 0 ? &absent : &parsed->settings[i];
}

static void declare(arguments *parsed, const app_parameter *parameter) {
    parsed->settings[parsed->count++] = (setting){parameter, .text = parameter->fallback};
}

static cleave_status choose_command(arguments *parsed, const char *name) {
    for (const app_command *const *command = app_commands; *command; command++) {
        if (strcmp((*command)->name, name) != 0)
            continue;
        parsed->command = *command;
        for (int i = 0; i < parameter_count(*command); i++)
            declare(parsed, &(*command)->parameters[i]);
        return CLEAVE_OK;
    }
    return WRONG("unknown command '%.60s'", name);
}

/* The power of 1024 that "", "K", "MB" or "GiB" stands for, or -1. */
static int unit_power(const char *unit) {
    static const char letters[] = "KMGT";
    if (*unit == '\0' || strcmp(unit, "B") == 0)
        return 0;
    const char *letter = strchr(letters, toupper((unsigned char)*unit++));
    bool ends_well = *unit == '\0' || strcmp(unit, "B") == 0 || strcmp(unit, "iB") == 0;
    return letter && ends_well ? (int)(letter - letters) + 1 : -1;
}

static cleave_status convert_number(setting *s) {
    const app_parameter *p = s->parameter;
    char *rest;
    errno = 0;
    s->integer = strtoll(s->text, &rest, 10);
    bool overflows = errno != 0;
    int power = p->kind == APP_SIZE ? unit_power(rest) : *rest == '\0' ? 0 : -1;
    if (rest == s->text || power < 0)
        return WRONG("%s takes a whole number%s, not '%.60s'", p->name,
                     p->kind == APP_SIZE ? " that may end in K, M, G or T" : "", s->text);
    overflows |= __builtin_mul_overflow(s->integer, (int64_t)1 << 10 * power, &s->integer);
    int64_t maximum = p->maximum ? p->maximum : INT64_MAX;
    if (!overflows && s->integer < p->minimum)
        return WRONG("%s must be at least %" PRId64 ", not %.60s", p->name, p->minimum, s->text);
    if (overflows || s->integer > maximum)
        return WRONG("%s must be from %" PRId64 " to %" PRId64 ", not %.60s", p->name, p->minimum,
                     maximum, s->text);
    return CLEAVE_OK;
}

static cleave_status convert_choice(setting *s) {
    for (const char *choice = s->parameter->choices; *choice; s->integer++) {
        size_t length = strcspn(choice, " ");
        if (strlen(s->text) == length && strncmp(choice, s->text, length) == 0)
            return CLEAVE_OK;
        choice += length + (choice[length] == ' ');
    }
    return WRONG("%s cannot be '%.60s'; choose from: %s", s->parameter->name, s->text,
                 s->parameter->choices);
}

static cleave_status convert(setting *s, bool generates) {
    const app_parameter *p = s->parameter;
    bool is_file = p->kind == APP_INPUT || p->kind == APP_OUTPUT;
    bool required = p->required || p->kind == APP_INPUT || !is_option(p);
    if (p->kind == APP_INPUT && generates && s->given)
        return WRONG("--size takes the place of %s; give only one", p->name);
    if (!s->text)
        return required && !(is_file && generates) ? WRONG("%s is missing", p->name) : CLEAVE_OK;
    if (is_file && s->text[0] == '\0')
        return WRONG("the file name for %s is empty", p->name);
    if (is_file && strcmp(s->text, "-") == 0)
        s->text = p->kind == APP_INPUT ? "/dev/stdin" : "/dev/stdout";
    if (p->kind == APP_INTEGER || p->kind == APP_SIZE)
        return convert_number(s);
    return p->kind == APP_CHOICE ? convert_choice(s) : CLEAVE_OK;
}

/* Takes the option at words[0], with its value, and says how many words that was. */
static cleave_status take_option(arguments *parsed, char **words, int *taken) {
    const char *word = strcmp(words[0], "-h") == 0 ? "--help" : words[0];
    size_t length = strcspn(word, "=");
    int index = find_setting(parsed, word, length);
    if (index < 0)
        return WRONG("unknown option '%.60s'", word);
    setting *s = &parsed->settings[index];
    bool is_flag = s->parameter->kind == APP_FLAG, is_joined = word[length] == '=';
    if (is_flag && is_joined)
        return WRONG("%s takes no value", s->parameter->name);
    if (!is_flag && !is_joined && !words[1])
        return WRONG("%s needs a value", word);
    s->given = true;
    s->text = is_flag ? word : is_joined ? word + length + 1 : words[1];
    s->integer = is_flag;
    *taken = is_flag || is_joined ? 1 : 2;
    return CLEAVE_OK;
}

/* No option starts with a digit, so "-3:" and "-1" are arguments even without "--". */
static bool looks_like_option(const char *word) {
    return word[0] == '-' && (word[1] == '-' || isalpha((unsigned char)word[1]));
}

/* In the place of a formula, "-a * b" is none either. */
static bool is_formula(const arguments *parsed, const char *word, int word_count) {
    return parsed->command && parsed->command->parameters[0].kind == APP_FORMULA &&
           word_count == 0 && word[0] == '-' && word[1] != '-' && strcmp(word, "-h") != 0 &&
           find_setting(parsed, word, strcspn(word, "=")) < 0;
}

static cleave_status declare_named_input(arguments *parsed, const char *word) {
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    const size_t length = strspn(word, allowed);
    if (length == 0 || word[length] != '=' || isdigit((unsigned char)word[0]))
        return WRONG("'%.60s' is not NAME=FILE", word);
    if (length > MAX_NAME_BYTES || parsed->named_count == APP_MAX_NAMED_INPUTS)
        return WRONG("there may be %d names, of up to %d letters", APP_MAX_NAMED_INPUTS,
                     MAX_NAME_BYTES);
    char *name = memcpy(parsed->names[parsed->named_count], word, length);
    if (find_setting(parsed, name, length) >= 0)
        return WRONG("the name '%s' is already taken", name);
    app_parameter *input = &parsed->named[parsed->named_count++];
    *input = (app_parameter){name, APP_INPUT};
    parsed->settings[parsed->count++] = (setting){input, true, word + length + 1};
    return CLEAVE_OK;
}

static cleave_status assign_arguments(arguments *parsed, const char **words, int count) {
    bool generates = arguments_get(parsed, "--size")->given;
    int used = 0;
    for (setting *s = parsed->settings; s < parsed->settings + parsed->count && used < count; s++) {
        if (!is_option(s->parameter) && !(generates && s->parameter->kind == APP_INPUT))
            *s = (setting){s->parameter, true, words[used++]};
        if (s->parameter->kind == APP_NAMED_INPUTS)
            for (used--; used < count; used++)
                CLEAVE_TRY(declare_named_input(parsed, words[used]));
    }
    if (used < count)
        return WRONG("unexpected argument '%.60s'%s", words[used],
                     generates ? ": --size takes the place of the input files" : "");
    return CLEAVE_OK;
}

/* The library would write these files too, even after a failure. So the command takes them over,
 * except from processes that work alone, which need the library to keep their files apart. */
static void take_outputs_from_environment(arguments *parsed) {
    static const char *const names[][2] = {
        {"--stats", "CLEAVE_STATS"}, {"--trace", "CLEAVE_TRACE"}, {"--copies", "CLEAVE_COPIES"}};
    const char *ranks = getenv("CLEAVE_RANKS");
    bool works_alone = ranks && strcmp(ranks, "alone") == 0;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        setting *s = &parsed->settings[find_setting(parsed, names[i][0], strlen(names[i][0]))];
        const char *path = getenv(names[i][1]);
        if (!s->given && path && *path && !works_alone)
            *s = (setting){s->parameter, true, path};
        if (s->given)
            unsetenv(names[i][1]);
    }
}

static cleave_status check_settings(arguments *parsed) {
    const setting *size = arguments_get(parsed, "--size");
    if (size->given && size->parameter == common_parameters && !takes_inputs(parsed->command))
        return WRONG("there is no input for --size to generate");
    for (int i = 0; i < parsed->count; i++)
        CLEAVE_TRY(convert(&parsed->settings[i], size->given));
    return CLEAVE_OK;
}

cleave_status arguments_parse(int argc, char **argv, arguments *parsed) {
    *parsed = (arguments){0};
    for (const app_parameter *p = common_parameters; p->name; p++)
        declare(parsed, p);
    const char *words[MAX_SETTINGS];
    int word_count = 0;
    bool options_ended = false;
    for (int i = 1, taken; i < argc; i += taken) {
        taken = 1;
        if (!options_ended && strcmp(argv[i], "--") == 0)
            options_ended = true;
        else if (!options_ended && looks_like_option(argv[i]) &&
                 !is_formula(parsed, argv[i], word_count))
            CLEAVE_TRY(take_option(parsed, argv + i, &taken));
        else if (!parsed->command)
            CLEAVE_TRY(choose_command(parsed, argv[i]));
        else if (word_count < MAX_SETTINGS)
            words[word_count++] = argv[i];
        if (arguments_get(parsed, "--help")->given || arguments_get(parsed, "--version")->given)
            return CLEAVE_OK;
    }
    if (!parsed->command)
        return WRONG("a command is missing");
    CLEAVE_TRY(assign_arguments(parsed, words, word_count));
    take_outputs_from_environment(parsed);
    return check_settings(parsed);
}
