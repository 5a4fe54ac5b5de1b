#include "analysis/result/source_folders.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"

#include <unistd.h>

/* A path with more components is matched by its last ones. */
#define MOST_SHARED_NAMES 32

struct source_folder {
    int fd;
    char *path;        /* NULL for the current folder, if none was named */
    string_list files; /* all source files below a named folder, relative to it */
};

struct source_folders {
    VECTOR(struct source_folder) list;
};

/* Only source files are read, because a hostile dump could name any file, such as a private key. */
static bool is_source_file(const char *path)
{
    static const char *const endings[] = {".cu",  ".cuh", ".h",   ".hh",  ".hpp", ".hxx",
                                          ".c",   ".cc",  ".cpp", ".cxx", ".inl", ".inc",
                                          ".ipp", ".tcc", ".py",  ".ptx", ".cuf", ".jl"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends_with(path, endings[i]))
            return true;
    return false;
}

static struct error *index_entry(void *context, struct folder_entry *entry)
{
    struct source_folder *folder = context;
    const char *relative = entry->path + strlen(folder->path);
    entry->skip = strcmp(entry->name, ".git") == 0;
    return S_ISREG(entry->status.st_mode) && is_source_file(entry->name)
               ? string_list_add(&folder->files, relative + strspn(relative, "/"))
               : NULL;
}

static struct error *pass_over(void *context, const char *path, struct error *error)
{
    (void)context;
    (void)path;
    return error_ignore(error, ERROR_SYSTEM);
}

static struct error *add_folder(struct source_folders *folders, const char *path)
{
    TRY(VECTOR_PUSH(&folders->list, (struct source_folder){.fd = -1}));
    struct source_folder *folder = &folders->list.items[folders->list.count - 1];
    if (!path)
        return error_ignore(folder_open(".", &folder->fd), ERROR_SYSTEM);
    TRY(folder_open(path, &folder->fd) ?: string_copy(&folder->path, path));
    return folder_walk(path, &(struct folder_visitor){index_entry, pass_over, folder});
}

struct error *source_folders_open(const string_list *paths, struct source_folders **opened)
{
    OWNED(source_folders_close) struct source_folders *folders = NULL;
    TRY(ALLOC(&folders, 1));
    VECTOR_EACH (path, paths)
        TRY(add_folder(folders, *path));
    if (!paths->count)
        TRY(add_folder(folders, NULL));
    *opened = TAKE(folders);
    return NULL;
}

void source_folders_close(struct source_folders *folders)
{
    if (!folders)
        return;
    VECTOR_EACH (folder, &folders->list) {
        fd_close(&folder->fd);
        free(folder->path);
        string_list_release(&folder->files);
    }
    free(folders->list.items);
    free(folders);
}

void found_source_release(struct found_source *found)
{
    fd_close(&found->fd);
    free(found->path);
}

static size_t count_shared_names(const char *a, const char *b)
{
    size_t count = 0;
    const char *in_a = a + strlen(a), *in_b = b + strlen(b);
    while (in_a > a && in_b > b && *--in_a == *--in_b)
        count += (in_a == a || in_a[-1] == '/') && (in_b == b || in_b[-1] == '/');
    return count;
}

/* Scores a candidate. Having the size that the compiler recorded outweighs any matching path. */
static size_t merit_of(const struct source_file *file, const struct found_source *found)
{
    const bool same_size = file->built_size && (uint64_t)found->status.st_size == file->built_size;
    return found->fd < 0 ? 0
                         : min_u64(found->shared_names, MOST_SHARED_NAMES) +
                               (same_size ? MOST_SHARED_NAMES : 0);
}

/* A build folder often has copies of the sources, and equal files are no rivals. */
static bool have_equal_contents(const struct found_source *a, const struct found_source *b)
{
    const uint64_t size = (uint64_t)a->status.st_size;
    bool equal = a->status.st_size == b->status.st_size && size <= LARGEST_SOURCE_FILE;
    for (uint64_t at = 0; equal && at < size; at += KIB(16)) {
        uint8_t of_a[KIB(16)], of_b[KIB(16)];
        const size_t count = min_u64(sizeof of_a, size - at);
        OWNED(error_free)
        struct error *error =
            file_read_at(a->fd, at, of_a, count) ?: file_read_at(b->fd, at, of_b, count);
        equal = !error && memcmp(of_a, of_b, count) == 0;
    }
    return equal;
}

static struct error *consider(const struct source_folder *folder, const char *relative,
                              const struct source_file *file, struct found_source *best)
{
    SCOPED(found_source_release)
    struct found_source found = {-1,
                                 .shared_names = count_shared_names(relative, file->built_path)};
    uint64_t size;
    if (!found.shared_names || !path_stays_inside(relative))
        return NULL;
    struct error *error = file_open_beneath(folder->fd, relative, &found.fd, &size);
    if (error_is(error, ERROR_MEMORY))
        return error;
    error_free(error);
    if (found.fd < 0 || fstat(found.fd, &found.status) < 0)
        return NULL;
    found.in_other_folder = found.shared_names == 1 && strchr(relative, '/');
    if (merit_of(file, &found) <= merit_of(file, best)) {
        best->has_rival |=
            merit_of(file, &found) == merit_of(file, best) && !have_equal_contents(&found, best);
        return NULL;
    }
    TRY(folder->path ? path_join(&found.path, folder->path, relative, "")
                     : string_copy(&found.path, relative));
    const struct found_source worse = *best;
    *best = found;
    found = worse;
    return NULL;
}

struct error *source_folders_find(const struct source_folders *folders,
                                  const struct source_file *file, struct found_source *found)
{
    const char *path = file->built_path;
    if (!is_source_file(path))
        return NULL;
    VECTOR_EACH (folder, &folders->list) {
        size_t tried = 0;
        for (size_t at = strlen(path); !folder->path && at-- && tried < MOST_SHARED_NAMES;) {
            if (at && path[at - 1] != '/')
                continue;
            tried++;
            TRY(consider(folder, path + at, file, found));
        }
        VECTOR_EACH (relative, &folder->files)
            TRY(consider(folder, *relative, file, found));
    }
    return NULL;
}
