#include "source/search.h"

#include "base/folder.h"
#include "source/split_folder.h"

#include <unistd.h>

static struct error *add(search_list *files, const char *path, bool is_operand, struct error *error)
{
    OWNED(error_free) struct error *kept = error;
    char *copy;
    TRY(VECTOR_RESERVE(files, files->count + 1));
    TRY(string_copy(&copy, path));
    files->items[files->count++] = (struct search_file){copy, is_operand, TAKE(kept)};
    return NULL;
}

static struct error *add_error(void *files, const char *path, struct error *error)
{
    return error_is(error, ERROR_MEMORY) ? error : add(files, path, true, error);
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
static bool folder_is_archive_store(int parent, const char *name)
{
    return strcmp(name, "store") == 0 && faccessat(parent, "store/id", F_OK, 0) == 0;
}

static struct error *visit_folder(search_list *files, struct folder_entry *entry)
{
    entry->skip = folder_is_archive_store(entry->parent, entry->name);
    if (entry->skip)
        return NULL;
    struct error *error = is_split_dump(entry->path, &entry->skip);
    if (error)
        return add_error(files, entry->path, error);
    return entry->skip ? add(files, entry->path, false, NULL) : NULL;
}

static struct error *visit_entry(void *files, struct folder_entry *entry)
{
    entry->skip = text_after(entry->name, TEMPORARY_PREFIX);
    if (entry->skip)
        return NULL;
    if (S_ISDIR(entry->status.st_mode))
        return visit_folder(files, entry);
    struct stat status = entry->status;
    if (S_ISLNK(status.st_mode) && stat(entry->path, &status) < 0)
        return add(files, entry->path, false,
                   error_new(ERROR_FOREIGN, "a link that leads to no file"));
    return S_ISREG(status.st_mode) ? add(files, entry->path, false, NULL) : NULL;
}

static struct error *search_folder(search_list *files, const char *path)
{
    bool is_split;
    TRY(is_split_dump(path, &is_split));
    if (is_split)
        return add(files, path, true, NULL);
    return folder_walk(path, &(struct folder_visitor){visit_entry, add_error, files});
}

struct error *search_add(search_list *files, const char *operand)
{
    struct stat status;
    if (strcmp(operand, "-") == 0 || stat(operand, &status) < 0 || !S_ISDIR(status.st_mode))
        return add(files, operand, true, NULL);
    struct error *error = search_folder(files, operand);
    return error ? add_error(files, operand, error) : NULL;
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
    if (!error && input.bundle) {
        bundle_stop_recording(input.bundle);
        return members_visit(&input, file->path, visitor);
    }
    error = error ?: input_take_dump(&input, &source);
    return error ? visitor->no_dump(visitor->context, file->path, error)
                 : visitor->dump(visitor->context, file->path, &source);
}

bool search_passes_over(const struct search_file *file, const char *path, const struct error *error)
{
    const bool is_operand = file->is_operand && strcmp(path, file->path) == 0;
    return !is_operand && is_other_file(path, error);
}
