#include "pack/archive/archive.h"

#include "base/limits.h"
#include "pack/archive/request.h"
#include "pack/archive/wrapped.h"
#include "source/split_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#define LOST_AND_FOUND "lost+found"

/* Room for the suffix, and for the number that a taken name gets. */
#define LONGEST_NAME (NAME_MAX - 16)

bool archive_recognise(const char *path)
{
    SCOPED(fd_close) int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return folder >= 0 && faccessat(folder, STORE_FOLDER "/", F_OK, 0) == 0;
}

struct error *archive_encloses(const char *path, bool *inside)
{
    *inside = false;
    SCOPED(fd_close) int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return NULL;
    bool is_split;
    TRY(split_folder_recognise(folder, &is_split));
    if (is_split)
        return NULL;
    OWNED(free) char *absolute = realpath(path, NULL);
    if (!absolute)
        return error_system("cannot look for the archive");
    for (const char *above; !*inside && (above = path_climb(absolute));)
        *inside = archive_recognise(above);
    return NULL;
}

/* Overwrites `path`. */
static bool leads_through(char *path, const char *folder)
{
    const bool relative = *path != '/';
    for (const char *above = path; above; above = path_climb(path))
        if (path_is_same_file(above, folder))
            return true;
    return relative && path_is_same_file(".", folder);
}

struct error *archive_contains(const char *folder, const char *path, bool *inside)
{
    OWNED(free) char *real = realpath(path, NULL), *given = NULL;
    if (!real && errno == ENOMEM)
        return error_no_memory();
    TRY(string_copy(&given, path));
    *inside = real && (leads_through(real, folder) ||
                       (!strstr(path, "..") && leads_through(given, folder)));
    return NULL;
}

const char *archive_name_below(const char *operand, const char *path)
{
    const char *name = text_after(path, operand) ?: "";
    /* A tar file may spell its names "./a" or "/a". */
    while (*name == '/' || text_after(name, "./"))
        name++;
    return *name ? name : path_base(path);
}

size_t archive_stem_length(const char *name)
{
    const bool packed = text_ends_with(name, REFERENCE_SUFFIX) || text_ends_with(name, PACK_SUFFIX);
    const char *base = path_base(name), *dot = strrchr(base, '.');
    return packed && dot != base ? (size_t)(dot - name) : strlen(name);
}

struct error *archive_check_name(const char *name)
{
    if (!path_stays_inside(name))
        return error_new(ERROR_USAGE, "the name '%s' could lead outside the archive", name);
    if (strcmp(name, STORE_FOLDER) == 0 || text_after(name, STORE_FOLDER "/"))
        return error_new(ERROR_USAGE, "the name '" STORE_FOLDER "' is reserved; use --name");
    size_t depth = 0;
    for (const char *slash = name; (slash = strchr(slash + 1, '/'));)
        depth++;
    /* --gc must be able to find every member. */
    if (depth > LIMIT_FOLDER_DEPTH / 2 || strlen(name) > PATH_MAX / 2 ||
        strlen(path_base(name)) > LONGEST_NAME)
        return error_new(ERROR_USAGE, "the name '%s' is too long", name);
    if (text_after(path_base(name), TEMPORARY_PREFIX) || strstr(name, LOST_AND_FOUND "/"))
        return error_new(ERROR_USAGE, "the name '%s' is one that --gc passes over", name);
    return NULL;
}

struct error *archive_create_member(const struct store *store, const char *member, unsigned flags,
                                    struct outfile **file)
{
    TRY(store_create_beneath(store, member, flags, file));
    (*file)->kept_suffix = REFERENCE_SUFFIX;
    return NULL;
}

bool archive_may_be_member(const struct folder_entry *entry)
{
    if (!S_ISREG(entry->status.st_mode) || text_after(entry->name, TEMPORARY_PREFIX))
        return false;
    return text_ends_with(entry->name, REFERENCE_SUFFIX) ||
           (entry->status.st_size >= CONTAINER_HEADER_SIZE &&
            wrapped_may_hold_reference(entry->parent, entry->name));
}

struct member_walk {
    const struct member_visitor *visitor;
    size_t folder_length;
};

bool archive_is_closed_lost_and_found(const struct folder_entry *entry)
{
    return strcmp(entry->name, LOST_AND_FOUND) == 0 &&
           faccessat(entry->parent, entry->name, R_OK | X_OK, AT_EACCESS) < 0 && errno == EACCES;
}

static struct error *visit_entry(void *context, struct folder_entry *entry)
{
    const struct member_walk *walk = context;
    const char *inside = entry->path + walk->folder_length;
    entry->skip = strcmp(inside + (*inside == '/'), STORE_FOLDER) == 0 ||
                  archive_is_closed_lost_and_found(entry);
    if (!archive_may_be_member(entry))
        return NULL;
    return walk->visitor->visit(walk->visitor->context, entry->path);
}

struct error *archive_each_member(const char *folder, const struct member_visitor *visitor)
{
    struct member_walk walk = {visitor, strlen(folder)};
    return folder_walk(folder, &(struct folder_visitor){visit_entry, .context = &walk});
}

struct error *archive_each_store_file(const struct store *store, store_file_visitor *visit,
                                      void *context)
{
    SCOPED(store_list_release) struct store_list files = {0};
    TRY(store_list_place(store, STORE_DATA, &files));
    VECTOR_EACH (name, &files.names) {
        uint64_t size = 0;
        TRY(store_measure(store, STORE_DATA, *name, &size) ?: visit(context, *name, size));
    }
    return NULL;
}

/* A member that is moved away and back fails to open, and yet is there again. */
bool archive_member_is_gone(const char *path, const struct error *error)
{
    return (error_is(error, ERROR_SYSTEM) && error->number == ENOENT) ||
           (error && access(path, F_OK) < 0 && errno == ENOENT);
}

struct error *archive_open_member(const char *path, struct source **file)
{
    SCOPED(fd_close) int folder = -1, fd = -1;
    uint64_t size = 0;
    TRY(folder_open_parent(path, &folder)
            ?: file_open_beneath(folder, path_base(path), &fd, &size));
    return source_from_file(&fd, size, (struct permissions){0}, file);
}

struct error *archive_read_member(const char *path, struct directory *directory)
{
    OWNED(source_close) struct source *file = NULL;
    uint8_t start[CONTAINER_HEADER_SIZE] = {0};
    TRY(archive_open_member(path, &file));
    TRY(source_read(file, 0, start, min_u64(file->size, sizeof start)));
    if (!container_recognise((struct bytes){start, sizeof start})) {
        SCOPED(fd_close) int folder = -1;
        TRY(folder_open_parent(path, &folder));
        if (wrapped_may_hold_reference(folder, path_base(path)))
            return error_new(ERROR_USAGE,
                             "it is compressed, or in a tar or zip file; decompress it");
    }
    return directory_read(file, directory);
}
