#include "source/dangling.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

struct error *dangling_find_folder(const char *link, char **folder)
{
    char target[PATH_MAX] = "";
    if (readlink(link, target, sizeof target - 1) < 0)
        return error_system("cannot read the link");
    OWNED(free) char *path = NULL;
    const int folder_length = *target == '/' ? 0 : (int)(path_base(link) - link);
    const bool is_absolute = *target == '/' || *link == '/';
    TRY(string_format(&path, "%s%.*s%s", is_absolute ? "" : "./", folder_length, link, target));
    *folder = NULL;
    errno = 0;
    for (const char *above; !*folder && errno != ENOMEM && (above = path_climb(path));)
        *folder = realpath(above, NULL);
    return *folder ? NULL : error_system("cannot follow the link");
}
