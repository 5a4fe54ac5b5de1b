#include "run/installation.h"

#include "base/alloc.h"
#include "base/file.h"

#include <limits.h>
#include <unistd.h>

/* The build defines this, for an installation whose data is not in ../share. */
#ifndef PKGDATADIR
#define PKGDATADIR "/usr/share/cudcore"
#endif

/* Gives the absolute path of FOLDER/NAME if we may run or enter it, and else leaves `*path`. */
static struct error *look_in(const char *folder, const char *name, char **path)
{
    OWNED(free) char *joined = NULL;
    char absolute[PATH_MAX];
    TRY(path_join(&joined, folder, name, ""));
    return access(joined, X_OK) == 0 && realpath(joined, absolute) ? string_copy(path, absolute)
                                                                   : NULL;
}

static struct error *look_beside_program(const char *name, char **path)
{
    char program[PATH_MAX];
    if (!realpath("/proc/self/exe", program))
        return error_system("cannot read /proc/self/exe");
    return look_in(path_climb(program), name, path);
}

struct error *installation_find_tool(const char *name, char **path)
{
    OWNED(free) char *folders = NULL;
    TRY(look_beside_program(name, path) ?: string_copy(&folders, getenv("PATH") ?: ""));
    for (char *rest = folders; !*path && rest;) {
        const char *folder = strsep(&rest, ":");
        TRY(look_in(*folder ? folder : ".", name, path));
    }
    return *path
               ? NULL
               : error_new(ERROR_USAGE, "%s is neither beside this program nor on the PATH", name);
}

struct error *installation_find_python_startup(char **path)
{
    TRY(look_beside_program("../share/cudcore/startup", path));
    return *path ? NULL : look_in(PKGDATADIR, "startup", path);
}
