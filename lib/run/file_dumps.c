#include "run/file_dumps.h"

#include "run/environment.h"
#include "run/template.h"

/* False for anything but a regular file. */
static bool identify(const char *path, struct hash128 *identity)
{
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return false;
    const uint64_t fields[] = {status.st_dev, status.st_ino, (uint64_t)status.st_mtim.tv_sec,
                               (uint64_t)status.st_mtim.tv_nsec};
    *identity = hash128(fields, sizeof fields);
    return true;
}

struct error *file_dumps_open(struct file_dumps *dumps)
{
    const char *target = environment_users_target();
    if (!target || *target == '|')
        return NULL;
    dumps->template = target;
    SCOPED(string_list_release) string_list paths = {0};
    TRY(template_find(target, 0, &paths));
    struct hash128 identity;
    VECTOR_EACH (path, &paths)
        if (identify(*path, &identity))
            TRY(map_put(&dumps->earlier, identity, 0));
    return NULL;
}

void file_dumps_release(struct file_dumps *dumps)
{
    map_release(&dumps->earlier);
}

struct error *file_dumps_list(const struct file_dumps *dumps, pid_t process, string_list *paths)
{
    SCOPED(string_list_release) string_list all = {0};
    if (dumps->template)
        TRY(template_find(dumps->template, process, &all));
    struct hash128 identity;
    VECTOR_EACH (path, &all)
        if (identify(*path, &identity) && !map_has(&dumps->earlier, identity))
            TRY(string_list_add(paths, *path));
    return NULL;
}

static bool has_writer(const char *path, const process_list *processes)
{
    struct stat status;
    if (stat(path, &status) == 0)
        VECTOR_EACH (process, processes)
            if (process_writes_to(*process, &status))
                return true;
    return false;
}

struct error *file_dumps_count_unfinished(const struct file_dumps *dumps, size_t *count)
{
    SCOPED(string_list_release) string_list paths = {0};
    SCOPED(vector_release) process_list processes = {0};
    TRY(file_dumps_list(dumps, 0, &paths));
    if (paths.count)
        TRY(process_list_descendants(&processes));
    VECTOR_EACH (path, &paths)
        *count += has_writer(*path, &processes);
    return NULL;
}
