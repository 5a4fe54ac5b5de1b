#include "source/search.h"

#include "base/folder.h"
#include "source/dangling.h"
#include "source/other_file.h"
#include "source/split_folder.h"

#include <errno.h>
#include <unistd.h>

/* The search of one operand. */
struct search {
    search_list *files;
    char *root;         /* the operand's real path, with a slash at its end */
    struct map entered; /* folders, by device and inode */
    /* Linked folders are searched last, so that a dump gets a path without links if it has one. */
    string_list links, dangling;
};

static void search_end(struct search *search)
{
    free(search->root);
    map_release(&search->entered);
    string_list_release(&search->links);
    string_list_release(&search->dangling);
}

static struct error *add(search_list *files, const char *path, bool is_operand, struct error *error)
{
    OWNED(error_free) struct error *kept = error;
    char *copy;
    TRY(VECTOR_RESERVE(files, files->count + 1));
    TRY(string_copy(&copy, path));
    files->items[files->count++] = (struct search_file){copy, is_operand, TAKE(kept)};
    return NULL;
}

static struct error *add_error(void *context, const char *path, struct error *error)
{
    const struct search *search = context;
    return !error || error->kind == ERROR_MEMORY ? error : add(search->files, path, false, error);
}

static struct error *is_split_dump(const char *path, bool *is_split)
{
    SCOPED(fd_close) int folder = -1;
    *is_split = false;
    /* The walk will report a folder that cannot be opened. */
    TRY(error_ignore(folder_open(path, &folder), ERROR_SYSTEM));
    return folder < 0 ? NULL : split_folder_recognise(folder, is_split);
}

/* An archive's store/ holds its id, and no dump of its own. */
static bool is_archive_store(const struct folder_entry *entry)
{
    return strcmp(entry->name, "store") == 0 && faccessat(entry->parent, "store/id", F_OK, 0) == 0;
}

static struct hash128 folder_key(const struct stat *status)
{
    const uint64_t identity[] = {status->st_dev, status->st_ino};
    return hash128(identity, sizeof identity);
}

/* Sets `*skip` for a folder that was searched before, and for a split dump, which is added. */
static struct error *enter_folder(struct search *search, const char *path,
                                  const struct stat *status, bool is_operand, bool *skip)
{
    const struct hash128 key = folder_key(status);
    *skip = map_has(&search->entered, key);
    if (*skip)
        return NULL;
    TRY(map_put(&search->entered, key, 0) ?: is_split_dump(path, skip));
    return *skip ? add(search->files, path, is_operand, NULL) : NULL;
}

static struct error *visit_entry(void *context, struct folder_entry *entry)
{
    struct search *search = context;
    struct stat status = entry->status;
    entry->skip = text_after(entry->name, TEMPORARY_PREFIX) || is_archive_store(entry);
    if (entry->skip)
        return NULL;
    if (S_ISDIR(status.st_mode))
        return add_error(search, entry->path,
                         enter_folder(search, entry->path, &status, false, &entry->skip));
    if (S_ISLNK(status.st_mode) && stat(entry->path, &status) < 0)
        return string_list_add(&search->dangling, entry->path);
    if (S_ISDIR(status.st_mode))
        return string_list_add(&search->links, entry->path);
    return S_ISREG(status.st_mode) ? add(search->files, entry->path, false, NULL) : NULL;
}

static struct error *search_folder(struct search *search, const char *path, bool is_operand)
{
    struct stat status;
    bool skip;
    if (stat(path, &status) < 0)
        return error_system("cannot examine");
    TRY(enter_folder(search, path, &status, is_operand, &skip));
    return skip ? NULL
                : folder_walk(path, &(struct folder_visitor){visit_entry, add_error, search});
}

static struct error *resolve_folder(const char *path, char **resolved)
{
    OWNED(free) char *real = realpath(path, NULL);
    return real ? path_join(resolved, real, "", "") : error_system("cannot examine");
}

/* A link to a folder above the operand would bring in all that lies beside the operand. */
static struct error *follow_link(struct search *search, const char *link)
{
    OWNED(free) char *target = NULL;
    TRY(resolve_folder(link, &target));
    return text_after(search->root, target) ? NULL : search_folder(search, link, false);
}

/* ERROR_FOREIGN means that the link is trouble only if it is named like a dump. */
static struct error *judge_dangling(const struct search *search, const char *link)
{
    OWNED(free) char *folder = NULL;
    struct stat status;
    TRY(dangling_find_folder(link, &folder));
    if (is_named_like_a_companion(link) ||
        (stat(folder, &status) == 0 && map_has(&search->entered, folder_key(&status))))
        return error_new(ERROR_FOREIGN, "a link that leads to no file");
    return error_new(ERROR_STORAGE, "a link that leads to no file: it cannot be followed past %s",
                     folder);
}

struct error *search_add(search_list *files, const char *operand)
{
    struct stat status;
    if (strcmp(operand, "-") == 0 || stat(operand, &status) < 0 || !S_ISDIR(status.st_mode))
        return add(files, operand, true, NULL);
    SCOPED(search_end) struct search search = {files};
    struct error *error =
        resolve_folder(operand, &search.root) ?: search_folder(&search, operand, true);
    if (error)
        return error->kind == ERROR_MEMORY ? error : add(files, operand, true, error);
    for (size_t i = 0; i < search.links.count; i++) {
        const char *link = search.links.items[i];
        TRY(add_error(&search, link, follow_link(&search, link)));
    }
    VECTOR_EACH (link, &search.dangling)
        TRY(add_error(&search, *link, judge_dangling(&search, *link)));
    return NULL;
}

void search_release(search_list *files)
{
    VECTOR_EACH (file, files) {
        free(file->path);
        error_free(file->error);
    }
    free(files->items);
    *files = (search_list){0};
}

struct error *search_read(struct search_file *file, struct turn *turn,
                          const struct dump_visitor *visitor)
{
    SCOPED(input_release) struct input input = {0};
    OWNED(source_close) struct source *source = NULL;
    struct error *error = TAKE(file->error) ?: input_open_any(file->path, &input);
    if (input.bundle || (input.stream && stream_has_large_window(input.stream)))
        turn_take(turn);
    if (!error && input.bundle)
        return members_visit(&input, file->path, visitor);
    error = error ?: input_take_found_dump(&input, file->path, &source);
    return error ? visitor->no_dump(visitor->context, file->path, error)
                 : dump_visit(visitor, file->path, &source);
}

static bool was_removed(const struct search_file *file)
{
    struct stat status;
    return !file->is_operand && lstat(file->path, &status) < 0 && errno == ENOENT;
}

bool search_passes_over(const struct search_file *file, const char *path, const struct error *error)
{
    const bool is_operand = file->is_operand && strcmp(path, file->path) == 0;
    return (!is_operand && is_other_file(path, error)) || was_removed(file);
}
