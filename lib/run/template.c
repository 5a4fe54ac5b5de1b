#include "run/template.h"

#include "base/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <unistd.h>

static void append_escaped(struct buffer *pattern, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (text[i] != '/')
            buffer_u8(pattern, '\\');
        buffer_u8(pattern, (uint8_t)text[i]);
    }
}

/* `number` is the pattern that stands for any number. */
static void make_pattern(const char *template, pid_t process, const char *number,
                         struct buffer *pattern)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    for (const char *at = template; *at; at++) {
        if (at[0] != '%' || !at[1] || !strchr("hpt", at[1]))
            append_escaped(pattern, at, 1);
        else if (*++at == 'h')
            append_escaped(pattern, host, strlen(host));
        else if (*at == 'p' && process)
            buffer_printf(pattern, "%ld", (long)process);
        else
            buffer_text(pattern, number);
    }
}

/* With the flag gzip_compress, the driver adds ".gz" to the name. */
static void make_exact_pattern(const char *template, pid_t process, struct buffer *pattern)
{
    make_pattern(template, process, "+([0-9])", pattern);
    buffer_text(pattern, "?(.gz)");
}

/* glob() has no pattern for digits alone, so fnmatch() sorts out what it finds. */
struct error *template_find(const char *template, pid_t process, string_list *paths)
{
    SCOPED(buffer_release) struct buffer loose = {0}, exact = {0};
    if (process && *template != '/') {
        buffer_printf(&loose, "/proc/%ld/cwd/", (long)process);
        buffer_text(&exact, buffer_string(&loose));
    }
    make_pattern(template, process, "*", &loose);
    buffer_text(&loose, "*");
    make_exact_pattern(template, process, &exact);
    SCOPED(globfree) glob_t found = {0};
    if (glob(buffer_string(&loose), 0, NULL, &found) == GLOB_NOSPACE)
        return error_no_memory();
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (fnmatch(buffer_string(&exact), found.gl_pathv[i], FNM_EXTMATCH) == 0)
            TRY(string_list_add(paths, found.gl_pathv[i]));
    return buffer_check(&loose) ?: buffer_check(&exact);
}

/* Tries each number in the path and each suffix of it, since a host name may end in digits. */
struct error *template_read_process(const char *template, const char *path, pid_t *process)
{
    *process = 0;
    for (const char *at = path; *at && !*process && strstr(template, "%p"); at++) {
        const long number = isdigit((unsigned char)*at) ? strtol(at, NULL, 10) : 0;
        if (number <= 0 || number > INT32_MAX)
            continue;
        SCOPED(buffer_release) struct buffer pattern = {0};
        make_exact_pattern(template, (pid_t)number, &pattern);
        if (fnmatch(buffer_string(&pattern), path, FNM_EXTMATCH) == 0)
            *process = (pid_t)number;
        TRY(buffer_check(&pattern));
    }
    return NULL;
}

/* Whether the driver expands a pipe's command has not been confirmed, so both forms are tried. */
struct error *template_matches_last_words(const char *template, const char *text, bool *matches)
{
    SCOPED(buffer_release) struct buffer pattern = {0};
    buffer_text(&pattern, "* ");
    make_pattern(template, 0, "[0-9]*", &pattern);
    const char *expanded = buffer_string(&pattern);
    TRY(buffer_check(&pattern));
    const size_t before = strlen(text) - strlen(template);
    *matches = (text_ends_with(text, template) && (!before || text[before - 1] == ' ')) ||
               fnmatch(expanded, text, 0) == 0 || fnmatch(expanded + strlen("* "), text, 0) == 0;
    return NULL;
}
