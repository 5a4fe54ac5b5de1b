#include "run/file_dumps.h"

#include "base/file.h"
#include "run/environment.h"
#include "run/template.h"

#include <limits.h>
#include <sys/inotify.h>
#include <unistd.h>

static struct hash128 key_of_name(const char *path)
{
    return hash128(path_base(path), strlen(path_base(path)));
}

/* If the folder cannot be watched, every new file that fits the template counts as ours. */
static struct error *watch_folder(struct file_dumps *dumps)
{
    const char *template = dumps->template;
    OWNED(free) char *folder = NULL;
    SCOPED(string_list_release) string_list folders = {0};
    TRY(string_format(&folder, "%.*s.", (int)(path_base(template) - template), template));
    TRY(template_find(folder, 0, &folders));
    dumps->events = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    VECTOR_EACH (path, &folders)
        inotify_add_watch(dumps->events, *path, IN_CREATE);
    return NULL;
}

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
    return watch_folder(dumps);
}

void file_dumps_release(struct file_dumps *dumps)
{
    map_release(&dumps->earlier);
    map_release(&dumps->foreign);
    fd_close(&dumps->events);
}

static struct error *note_creation(struct file_dumps *dumps, const char *name)
{
    pid_t process;
    TRY(template_read_process(path_base(dumps->template), name, &process));
    /* In this order, a descendant that ends between the two checks still counts as ours. */
    if (process && !process_is_descendant(process) && process_is_running(process))
        return map_put(&dumps->foreign, key_of_name(name), 0);
    return NULL;
}

struct error *file_dumps_update(struct file_dumps *dumps)
{
    _Alignas(struct inotify_event) char events[sizeof(struct inotify_event) + NAME_MAX + 1];
    for (ssize_t size;
         dumps->events >= 0 && (size = read(dumps->events, events, sizeof events)) > 0;) {
        for (const char *at = events; at < events + size;) {
            const struct inotify_event *event = (const void *)at;
            if (event->len)
                TRY(note_creation(dumps, event->name));
            at += sizeof *event + event->len;
        }
    }
    return NULL;
}

struct error *file_dumps_list(const struct file_dumps *dumps, pid_t process, string_list *paths)
{
    SCOPED(string_list_release) string_list all = {0};
    if (dumps->template)
        TRY(template_find(dumps->template, process, &all));
    struct hash128 identity;
    VECTOR_EACH (path, &all)
        if (identify(*path, &identity) && !map_has(&dumps->earlier, identity) &&
            !map_has(&dumps->foreign, key_of_name(*path)))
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
