#include "options.h"

#include "tool.h"

#include <ctype.h>
#include <getopt.h>
#include <stdio.h>

#define MOST_OPTIONS 32
#define FIRST_LONG_CODE 256
#define HELP_COLUMN 26

struct parser {
    const struct option_spec *specs[MOST_OPTIONS];
    struct option longs[MOST_OPTIONS + 1];
    char shorts[2 * MOST_OPTIONS + 32];
    size_t count;
};

static void add_options(struct parser *parser, const struct option_spec *spec)
{
    for (; spec->name && parser->count < MOST_OPTIONS; spec++) {
        const int code = spec->letter ?: FIRST_LONG_CODE + (int)parser->count;
        parser->longs[parser->count] = (struct option){
            spec->name, spec->argument ? required_argument : no_argument, NULL, code};
        parser->specs[parser->count++] = spec;
        char *end = parser->shorts + strlen(parser->shorts);
        end[0] = spec->letter;
        end[1] = spec->letter && spec->argument ? ':' : '\0';
    }
}

/* Prints each line of `text` behind `first` or, after the first line, behind `later`. */
static void print_lines(const char *first, const char *later, const char *text)
{
    for (const char *prefix = first; *text; prefix = later) {
        const size_t length = strcspn(text, "\n");
        printf("%s%.*s\n", prefix, (int)length, text);
        text += length + (text[length] != '\0');
    }
}

static void print_option(const struct option_spec *spec)
{
    const struct short_text letter =
        spec->letter ? short_printf("-%c,", spec->letter) : (struct short_text){""};
    const struct short_text form = short_printf("  %3s --%s%s%s", letter.text, spec->name,
                                                spec->argument ? "=" : "", spec->argument ?: "");
    print_lines(short_printf("%-*s  ", HELP_COLUMN - 2, form.text).text,
                short_printf("%*s", HELP_COLUMN, "").text, spec->help);
}

static void print_help(const struct command *command, const struct parser *parser)
{
    print_lines(short_printf("Usage: %s ", command->name).text,
                short_printf("  or:  %s ", command->name).text, command->usage);
    print_lines("", "", command->about);
    puts("\nOptions:");
    for (size_t i = 0; i < parser->count; i++)
        print_option(parser->specs[i]);
    puts("\nExit status:");
    print_lines("", "", command->exit_status);
    puts("\nExamples:");
    print_lines("  $ ", "  $ ", command->examples);
}

static void apply(const struct parser *parser, int code)
{
    for (size_t i = 0; i < parser->count; i++) {
        const struct option_spec *spec = parser->specs[i];
        if (parser->longs[i].val != code)
            continue;
        if (spec->flag)
            *spec->flag = true;
        if (spec->value)
            *spec->value = spec->implied ?: optarg;
        if (spec->values)
            tool_require(string_list_add(spec->values, optarg));
    }
}

/* getopt sees -19 as -1 with the argument "9". Letters may follow, as in -19f. */
static void apply_level(const struct command *command, const struct parser *parser, int digit)
{
    const char *rest = optarg ?: "";
    for (*command->level = digit - '0'; isdigit((unsigned char)*rest) && *command->level < 1000;)
        *command->level = 10 * *command->level + *rest++ - '0';
    for (; *rest; rest++) {
        const char *known = strchr(parser->shorts, *rest);
        if (!known || !isalpha((unsigned char)*rest) || known[1] == ':')
            tool_usage_error("give -%c apart from the level", *rest);
        apply(parser, *rest);
    }
}

static void complain(int code, char **argv)
{
    const bool is_letter = optopt && optopt < FIRST_LONG_CODE && code == '?';
    const struct short_text letter = short_printf("-%c", optopt);
    tool_usage_error(code == ':' ? "%s needs an argument" : "unknown or misused option %s",
                     is_letter ? letter.text : argv[optind - 1]);
}

struct operands options_parse(const struct command *command, const struct option_spec *shared,
                              int argc, char **argv)
{
    static bool help, version;
    static const struct option_spec standard[] = {
        {"help", 'h', NULL, "show this help", .flag = &help},
        {"version", 'V', NULL, "show the version", .flag = &version},
        {0},
    };
    struct parser parser = {0};
    snprintf(parser.shorts, sizeof parser.shorts, "%s:%s", command->runs_command ? "+" : "",
             command->level ? "0::1::2::3::4::5::6::7::8::9::" : "");
    add_options(&parser, command->options);
    add_options(&parser, shared);
    add_options(&parser, standard);
    for (int code; (code = getopt_long(argc, argv, parser.shorts, parser.longs, NULL)) != -1;) {
        if (code == '?' || code == ':')
            complain(code, argv);
        else if (command->level && code >= '0' && code <= '9')
            apply_level(command, &parser, code);
        else
            apply(&parser, code);
    }
    if (help)
        print_help(command, &parser);
    else if (version)
        printf("%s (%s) %s\n", command->name, PACKAGE_NAME, PACKAGE_VERSION);
    if (help || version) {
        tool_require(fflush(stdout) || ferror(stdout) ? error_system("cannot write") : NULL);
        exit(EXIT_DONE);
    }
    return (struct operands){argv + optind, (size_t)(argc - optind)};
}
