#include "source/members.h"

#include "base/alloc.h"
#include "base/limits.h"
#include "base/text.h"
#include "source/companions.h"
#include "source/elf.h"
#include "source/member_links.h"
#include "source/other_file.h"
#include "source/split_folder.h"

static bool starts_compressed_data(struct bytes head)
{
    static const char *const magics[] = {"\3757zXZ", "BZh", "\4\"M\30"}; /* xz, bzip2, lz4 */
    for (size_t i = 0; i < COUNT_OF(magics); i++)
        if (head.size >= strlen(magics[i]) && memcmp(head.data, magics[i], strlen(magics[i])) == 0)
            return true;
    return stream_is_compressed(head) || bundle_starts_as_zip(head);
}

/*
 * Sets `*found` to the first offset from `start` on at which a dump or a pack starts. Compressed
 * data has a short magic number, which counts only if nothing but zeros comes before it.
 */
static struct error *find_next_dump(struct source *source, uint64_t start, uint64_t *found)
{
    uint8_t data[KIB(32) + ELF_HEADER_SIZE];
    bool only_zeros = true;
    for (; start < source->size && !*found; start += KIB(32)) {
        const size_t size = min_u64(source->size - start, sizeof data);
        TRY(source_read(source, start, data, size));
        const size_t searched = bytes_are_zero(data, size) ? 0 : min_u64(size, KIB(32));
        for (size_t at = 0; at < searched && !*found; at++) {
            const struct bytes rest = {data + at, size - at};
            if (elf_starts_dump(rest) || input_is_container(rest) ||
                (only_zeros && starts_compressed_data(rest)))
                *found = start + at;
            only_zeros &= !data[at];
        }
    }
    return NULL;
}

/* `cat a b` and `>>` put a second dump behind the first one's section table. */
static struct error *check_nothing_follows(struct source *source)
{
    struct elf_table table = {0};
    OWNED(error_free)
    struct error *error = elf_table_locate(source, (struct extent){0, source->size}, &table);
    const uint64_t end = elf_table_end(&table);
    /* Whoever reads the dump will say what is wrong with it. */
    if (error || end >= source->size)
        return error_is(error, ERROR_MEMORY) ? TAKE(error) : NULL;
    uint64_t next = 0;
    TRY(find_next_dump(source, end, &next));
    if (!next)
        return NULL;
    return error_new(ERROR_STORAGE,
                     "a second dump follows the first, and was not read; `tail -c +%" PRIu64
                     "` of the plain file gives it",
                     next + 1);
}

struct error *dump_visit(const struct dump_visitor *visitor, const char *path,
                         struct source **source)
{
    OWNED(error_free) struct error *unread = check_nothing_follows(*source);
    if (error_is(unread, ERROR_MEMORY))
        return visitor->no_dump(visitor->context, path, TAKE(unread));
    TRY(visitor->dump(visitor->context, path, source));
    return unread ? visitor->no_dump(visitor->context, path, TAKE(unread)) : NULL;
}

/* One visit of a tar or zip file. */
struct tour {
    const struct dump_visitor *visitor;
    const struct input *outermost;
    const char *wanted; /* the outermost file's path, or that of a member or folder in it */
    bool found;         /* whether any member lay at or below `wanted` */
    bool wants_all;     /* every dump, so that a link which may lead to one is trouble */
};

static struct error *visit_bundle(struct tour *tour, const struct input *input, const char *path,
                                  unsigned depth);

/* Whether `path` is `folder`, or lies below it. */
static bool lies_within(const char *path, const char *folder)
{
    const char *rest = text_after(path, folder);
    return rest && (!*rest || *rest == '/' || text_ends_with(folder, "/"));
}

/* The member's name within the outermost file. */
static const char *name_of(const struct tour *tour, const char *path)
{
    return path + tour->outermost->bundle_path_length + 1;
}

static struct error *find_home(const struct tour *tour, const char *path, char **home)
{
    const struct scratch_tree *tree = tour->outermost->companions;
    const char *name = name_of(tour, path);
    return tree && path_stays_inside(name) ? path_join(home, tree->path, name, "") : NULL;
}

static struct error *visit_member(struct tour *tour, const struct input *outer, const char *path,
                                  unsigned depth)
{
    const struct dump_visitor *visitor = tour->visitor;
    SCOPED(input_release) struct input member = {0};
    OWNED(source_close) struct source *source = NULL;
    OWNED(free) char *home = NULL;
    TRY(find_home(tour, path, &home));
    struct error *error = input_open_member(outer, home ?: path, &member);
    if (!error && member.bundle) {
        bundle_stop_recording(member.bundle);
        return visit_bundle(tour, &member, path, depth + 1);
    }
    if (!error && !lies_within(path, tour->wanted))
        return NULL;
    error = error ?: input_take_found_dump(&member, path, &source);
    /* The rest.bin of a split folder would pass for a dump that was cut short. */
    if (!error && strcmp(path_base(path), SPLIT_REST) == 0)
        error = error_new(ERROR_STORAGE,
                          "a split folder cannot be read inside a tar or zip file; extract it");
    if (error)
        return visitor->no_dump(visitor->context, path, error);
    source->home = TAKE(home);
    source->companions = scratch_tree_share(tour->outermost->companions);
    return dump_visit(visitor, path, &source);
}

static bool is_worth_opening(const struct tour *tour, const char *path)
{
    return (lies_within(path, tour->wanted) || lies_within(tour->wanted, path)) &&
           !text_after(path_base(path), TEMPORARY_PREFIX) &&
           !companions_have_store_file(tour->outermost->companions, name_of(tour, path));
}

static bool is_wanted_link(const struct tour *tour, const char *path)
{
    return (tour->wants_all ? lies_within(path, tour->wanted) : strcmp(path, tour->wanted) == 0) &&
           !is_named_like_a_companion(path);
}

static struct error *report_links(const struct tour *tour, const char *path,
                                  const struct member_links *links)
{
    if (links->overflowed && tour->wants_all)
        TRY(tour->visitor->no_dump(
            tour->visitor->context, path,
            error_new(ERROR_LIMIT, "it holds too many links to check where they lead")));
    VECTOR_EACH (link, &links->list)
        if (is_wanted_link(tour, link->path) && !member_link_is_covered(links, link))
            TRY(tour->visitor->no_dump(
                tour->visitor->context, link->path,
                error_new(ERROR_STORAGE,
                          "a link whose target is not among the members that are read")));
    return NULL;
}

static struct error *visit_bundle(struct tour *tour, const struct input *input, const char *path,
                                  unsigned depth)
{
    const struct dump_visitor *visitor = tour->visitor;
    if (depth > LIMIT_BUNDLE_DEPTH)
        return visitor->no_dump(visitor->context, path,
                                error_new(ERROR_LIMIT, "tar and zip files are nested too deeply"));
    SCOPED(member_links_release) struct member_links links = {0};
    for (bool has_files = false;;) {
        struct bundle_member member;
        struct error *error = bundle_next(input->bundle, &member);
        if (!error && !member.name && !has_files && is_named_like_a_dump(path))
            error = error_new(ERROR_FOREIGN, "not a CUDA core dump: it holds no files");
        if (error || !member.name)
            return error ? visitor->no_dump(visitor->context, path, error)
                         : report_links(tour, path, &links);
        OWNED(free) char *member_path = NULL;
        TRY(string_format(&member_path, "%s/%s", path, member.name));
        const bool is_wanted = lies_within(member_path, tour->wanted);
        if (is_wanted)
            TRY(member_links_note(&links, member_path, strlen(path), &member));
        tour->found |= is_wanted;
        has_files |= member.kind == MEMBER_FILE;
        if (member.kind == MEMBER_FILE && is_worth_opening(tour, member_path))
            TRY(visit_member(tour, input, member_path, depth));
    }
}

static struct error *visit_all(struct input *input, const char *path, bool wants_all,
                               const struct dump_visitor *visitor)
{
    OWNED(free) char *bundle_path = NULL;
    TRY(string_format(&bundle_path, "%.*s", (int)input->bundle_path_length, path));
    if (!input->only_copy)
        bundle_stop_recording(input->bundle);
    struct error *error = companions_extract(input->bundle, input->permissions, &input->companions)
                              ?: input_rewind_bundle(input, bundle_path);
    if (error)
        return visitor->no_dump(visitor->context, path, error);
    if (!input->keeps_bytes)
        bundle_stop_recording(input->bundle);
    struct tour tour = {visitor, input, path, .found = strcmp(path, bundle_path) == 0, wants_all};
    TRY(visit_bundle(&tour, input, bundle_path, 1));
    if (tour.found)
        return NULL;
    return visitor->no_dump(visitor->context, path,
                            error_new(ERROR_STORAGE, "%s holds no such file", bundle_path));
}

struct error *members_visit(struct input *input, const char *path,
                            const struct dump_visitor *visitor)
{
    return visit_all(input, path, true, visitor);
}

struct only_dump {
    size_t path_length;
    struct source *source;
    bool has_second;
};

static struct error *keep_first(void *context, const char *path, struct source **source)
{
    struct only_dump *only = context;
    only->has_second = only->source;
    if (only->has_second)
        return error_new(
            ERROR_FOREIGN,
            "it holds more than one dump; name the one that you mean, such as %s, or give it to cudcore-triage",
            path);
    only->source = TAKE(*source);
    return NULL;
}

/*
 * Ignores files of other kinds, and also a truncation inside the dump, which is already marked as
 * cut and has nothing after it.
 */
static struct error *refuse_unreadable(void *context, const char *path, struct error *error)
{
    const struct only_dump *only = context;
    const char *inside = path + min_u64(only->path_length, strlen(path));
    if (is_other_file(path, error) ||
        (only->source && only->source->cut && error->kind == ERROR_TRUNCATED))
        return error_ignore(error, error->kind);
    return *inside ? error_at(error, "%s", inside + 1) : error;
}

struct error *members_only_dump(struct input *input, const char *path, struct source **source)
{
    struct only_dump only = {strlen(path)};
    struct error *error =
        visit_all(input, path, false, &(struct dump_visitor){keep_first, refuse_unreadable, &only});
    if (error)
        source_close(TAKE(only.source));
    else if (!only.source)
        error =
            error_new(ERROR_FOREIGN, "not a CUDA core dump: it is a tar or zip file without one");
    input->has_several = only.has_second;
    *source = only.source;
    return error;
}
