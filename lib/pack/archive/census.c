#include "pack/archive/census.h"

#include "pack/archive/survey.h"
#include "pack/format/earlier.h"

void census_release(struct census *census)
{
    store_list_release(&census->needed);
    free(census->needs.items);
    string_list_release(&census->linked);
    string_list_release(&census->rewritten);
    error_free(census->unreadable);
}

/* A member counts whatever id it has, since readers find its store by its data too. */
static struct error *add_needs(struct census *census, const struct directory *member, time_t time)
{
    const bool own = store_owns(census->store, member);
    census->id_is_used |= memcmp(member->archive, census->store->id, STORE_ID_SIZE) == 0;
    VECTOR_EACH (name, &member->files.names) {
        size_t number;
        TRY(store_list_add(&census->needed, *name, &number));
        if (number > census->needs.count)
            TRY(VECTOR_PUSH(&census->needs, (struct need){0}));
        struct need *need = &census->needs.items[number - 1];
        need->newest = time > need->newest ? time : need->newest;
        need->own |= own;
        need->has_parity |= member->has_parity;
    }
    return NULL;
}

static struct error *note_linked(struct census *census, const char *path)
{
    VECTOR_EACH (known, &census->linked)
        if (strcmp(*known, path) == 0)
            return NULL;
    return string_list_add(&census->linked, path);
}

/* Takes over `error`. A link's trouble is preferred, because no walk of the members meets it. */
static struct error *note_unreadable(struct census *census, const char *path, bool is_link,
                                     struct error *error)
{
    if (census->unreadable && (census->link_is_unreadable || !is_link))
        return error_ignore(error, error->kind);
    error_free(census->unreadable);
    census->unreadable = error_at(error, "it is not known what %s needs", path);
    census->link_is_unreadable = is_link;
    return NULL;
}

static struct error *note_dangling(void *census, const char *link)
{
    return note_unreadable(
        census, link, true,
        error_new(ERROR_STORAGE,
                  "it is a link that leads to no file; remove it, or bring back its target"));
}

/* While a member lacks a store file, its earlier form may be all that can be read. */
static struct error *add_earlier_needs(struct census *census, const char *path,
                                       const struct directory *member, time_t time)
{
    OWNED(source_close) struct source *file = NULL;
    SCOPED(earlier_release) struct earlier_form form = {0};
    if (!member->earlier.size || store_has_files(census->store, &member->files))
        return NULL;
    OWNED(error_free)
    struct error *error = archive_open_member(path, &file) ?: earlier_read(file, member, &form);
    if (error_is(error, ERROR_MEMORY) ||
        (error_is(error, ERROR_SYSTEM) && !archive_member_is_gone(path, error)))
        return error_at(TAKE(error), "%s", path);
    if (error || !store_has_files(census->store, &form.directory.files))
        return NULL;
    return add_needs(census, &form.directory, time);
}

static struct error *count_member(void *context, const char *path, const char *link)
{
    struct census *census = context;
    SCOPED(directory_release) struct directory member = {0};
    struct stat status = {0};
    OWNED(error_free) struct error *error = archive_read_member(path, &member);
    if (error_is(error, ERROR_MEMORY))
        return TAKE(error);
    if (error)
        return archive_member_is_gone(path, error)
                   ? NULL
                   : note_unreadable(census, link ?: path, link, TAKE(error));
    if (link && store_owns(census->store, &member))
        TRY(note_linked(census, link));
    if (!link && member.earlier.size && store_owns(census->store, &member))
        TRY(string_list_add(&census->rewritten, path));
    const time_t time = stat(path, &status) == 0 ? status.st_mtime : 0;
    return add_needs(census, &member, time) ?: add_earlier_needs(census, path, &member, time);
}

struct error *census_take(const struct store *store, struct census *census)
{
    census->store = store;
    TRY(survey_archive(store->folder, &(struct survey_visitor){count_member, note_dangling, census},
                       &census->settled));
    string_list_sort(&census->linked);
    return NULL;
}

struct need census_need(const struct census *census, struct store_name name)
{
    const size_t number = store_list_number(&census->needed, name);
    return number ? census->needs.items[number - 1] : (struct need){0};
}

struct error *census_each_member(const struct census *census, const struct member_visitor *visitor)
{
    TRY(archive_each_member(census->store->folder, visitor));
    VECTOR_EACH (path, &census->linked)
        TRY(visitor->visit(visitor->context, *path));
    return NULL;
}
