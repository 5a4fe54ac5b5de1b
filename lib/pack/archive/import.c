#include "pack/archive/import.h"

#include "pack/archive/archive.h"
#include "pack/archive/id.h"
#include "pack/archive/lock.h"
#include "pack/archive/only_copy.h"
#include "pack/archive/relabel.h"
#include "pack/archive/save.h"
#include "pack/format/reader.h"
#include "source/other_file.h"
#include "source/search.h"

struct import {
    const char *operand;
    const struct save_request *request;
    import_listener *listener;
    const struct search_file *file; /* the one at hand */
    uint64_t reported;              /* dumps and errors */
    bool failed;
};

/* Takes over `error`. */
static struct error *report(struct import *import, const char *path, struct error *error,
                            struct pack_warnings *warnings)
{
    import->reported++;
    import->failed |= error != NULL;
    import->listener(path, error, warnings);
    return NULL;
}

static struct error *no_dump(void *context, const char *path, struct error *error)
{
    struct import *import = context;
    return search_passes_over(import->file, path, error) ? error_ignore(error, error->kind)
                                                         : report(import, path, error, NULL);
}

static struct error *add_dump(const struct import *import, const char *path, struct input *input,
                              struct pack_warnings *warnings)
{
    struct save_request request = *import->request;
    OWNED(free) char *name = NULL;
    if (strcmp(path, import->operand) != 0) {
        const char *below = archive_name_below(import->operand, path);
        TRY(string_format(&name, "%s%.*s", request.name ?: "", (int)archive_stem_length(below),
                          below));
        request.name = name;
    }
    request.remove &= !input->is_member;
    return save_input(path, input, &request, warnings);
}

static struct error *add_and_report(struct import *import, const char *path, struct input *input)
{
    SCOPED(pack_warnings_release) struct pack_warnings warnings = {0};
    return report(import, path, add_dump(import, path, input, &warnings), &warnings);
}

static struct error *add_from_bundle(void *import, const char *path, struct source **source)
{
    SCOPED(input_release)
    struct input input = {*source, .permissions = (*source)->permissions, .is_member = true};
    *source = NULL;
    return add_and_report(import, path, &input);
}

static struct error *label_in_place(const struct save_request *request, const char *path)
{
    OWNED(store_close) struct store *store = NULL;
    OWNED(free) char *real = realpath(path, NULL);
    if (request->remove)
        return error_new(ERROR_USAGE, "--rm would delete it from the archive that it is added to");
    if (!real)
        return error_system("cannot open");
    TRY(archive_open(request->archive, request->warn, &store));
    TRY(lock_take(store, LOCK_ADDING, request->warn));
    return relabel_member(store, real, &(label_list){0}, &request->labels);
}

/* A .cudref of another archive, which may lie inside this one, is copied like any other dump. */
static struct error *is_own_member(const struct import *import, const char *path,
                                   struct source *source, bool *own)
{
    const struct directory *directory = source ? pack_directory(source) : NULL;
    OWNED(store_close) struct store *store = NULL;
    if (!directory || directory->role != ROLE_REFERENCE)
        return NULL;
    TRY(archive_contains(import->request->archive, path, own));
    if (*own)
        TRY(store_open_without_id(import->request->archive, &store));
    if (*own)
        error_free(store_read_id(store));
    *own = *own && store_owns(store, directory);
    return NULL;
}

static struct error *import_dump(struct import *import, const char *path, struct input *input)
{
    const struct save_request *request = import->request;
    bool own = false, asked_for = false;
    TRY(is_own_member(import, path, input->source, &own));
    if (own)
        TRY(archive_contains(request->archive, import->operand, &asked_for));
    /* If the operand is a folder above the archive, skip the archive's own members. */
    if (own && !asked_for)
        return report(import, path, NULL, NULL);
    if (own && !request->name)
        return report(import, path, label_in_place(request, path), NULL);
    return add_and_report(import, path, input);
}

/* Errors are those of opening the file. */
static struct error *import_file(struct import *import, struct search_file *file)
{
    SCOPED(input_release) struct input input = {0};
    TRY(TAKE(file->error) ?: input_open_any(file->path, &input));
    if (input.bundle) {
        TRY(members_visit(&input, file->path,
                          &(struct dump_visitor){add_from_bundle, no_dump, import}));
        return import->request->remove
                   ? error_new(
                         ERROR_USAGE,
                         "not removed: the archive has only its dumps, not the whole tar or zip file")
                   : NULL;
    }
    OWNED(error_free) struct error *error = save_check_input(&input);
    if (!error_is(error, ERROR_FOREIGN))
        return TAKE(error) ?: import_dump(import, file->path, &input);
    OWNED(source_close) struct source *none = NULL;
    return input_take_found_dump(&input, file->path, &none) ?: TAKE(error);
}

struct error *import_path(const char *operand, const struct save_request *request,
                          import_listener *listener)
{
    SCOPED(search_release) search_list files = {0};
    struct import import = {operand, request, listener};
    TRY(search_add(&files, operand));
    VECTOR_EACH (file, &files) {
        import.file = file;
        struct error *error = import_file(&import, file);
        if (error)
            TRY(no_dump(&import, file->path, error));
    }
    if (import.reported)
        return NULL;
    if (files.count && files.items[0].is_operand)
        return error_new(ERROR_FOREIGN,
                         "not a CUDA core dump: it is a tar or zip file without one");
    /* A night without a crash leaves an empty folder, and that is no trouble. */
    request->warn(operand, "warning: it holds no dump");
    return NULL;
}

struct error *import_pipe(const char *operand, const struct save_request *request,
                          import_listener *listener, struct pack_warnings *warnings)
{
    SCOPED(input_release) struct input input = {0};
    TRY(only_copy_open(operand, &input));
    if (!input.has_several || !input.stream)
        return save_opened(operand, &input, request, warnings);
    OWNED(free) char *path = NULL;
    struct search_file file = {.is_operand = true};
    struct import import = {operand, request, listener, &file};
    scratch_tree_remove(TAKE(input.companions));
    struct error *error = string_copy(&path, operand) ?: input_reopen_bundle(&input);
    file.path = path;
    error = error
                ?: members_visit(&input, operand,
                                 &(struct dump_visitor){add_from_bundle, no_dump, &import});
    if (error)
        TRY(report(&import, operand, error, NULL));
    if (!import.failed)
        return NULL;
    input_close_bundle(&input);
    return only_copy_fall_back(operand, &input, "not all of it was added", request, warnings);
}
