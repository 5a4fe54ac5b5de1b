#include "source/beside.h"

#include "base/alloc.h"
#include "base/file.h"

#include <limits.h>
#include <stdio.h>

static bool cut_extension(char *path)
{
    char *dot = strrchr(path, '.');
    if (!dot || dot <= path_base(path))
        return false;
    *dot = '\0';
    return true;
}

struct error *buffers_file_beside(const char *dump_path, char **found)
{
    *found = NULL;
    char stem[PATH_MAX], path[PATH_MAX + sizeof BUFFERS_SUFFIX];
    if (strcmp(dump_path, "-") == 0 || snprintf(stem, sizeof stem, "%s", dump_path) >= PATH_MAX)
        return NULL;
    /* A shell completes the name of a split folder with a slash. */
    for (size_t length = strlen(stem); length > 1 && stem[length - 1] == '/'; length--)
        stem[length - 1] = '\0';
    do {
        struct stat status;
        snprintf(path, sizeof path, "%s" BUFFERS_SUFFIX, stem);
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
            return string_copy(found, path);
    } while (cut_extension(stem));
    return NULL;
}

/* The length of the extension that starts `rest`, if it only says what form a dump has; else 0. */
static size_t form_extension_length(const char *rest)
{
    static const char *const forms[] = {".nvcudmp", ".cudpack", ".cudref", ".core", ".dump",
                                        ".d",       ".zst",     ".gz",     ".xz",   ".bz2",
                                        ".lz4",     ".tar",     ".tgz",    ".zip"};
    const size_t length = *rest ? 1 + strcspn(rest + 1, "./") : 0;
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (length == strlen(forms[i]) && memcmp(rest, forms[i], length) == 0)
            return length;
    return 0;
}

bool buffers_file_is_named_after(const char *found, const char *dump_path)
{
    const char *rest = dump_path + strlen(found) - strlen(BUFFERS_SUFFIX);
    while (form_extension_length(rest))
        rest += form_extension_length(rest);
    return !rest[strspn(rest, "/")];
}
