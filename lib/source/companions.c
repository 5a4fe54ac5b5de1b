#include "source/companions.h"

#include "base/alloc.h"
#include "base/limits.h"
#include "source/beside.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

struct extraction {
    struct permissions permissions;
    struct scratch_tree **tree;
};

/* The length of `name` up to and including its last folder "store/", or 0 if it has none. */
static size_t store_prefix_length(const char *name)
{
    size_t length = 0;
    for (const char *at = name; (at = strstr(at, "store/")); at++)
        if (at == name || at[-1] == '/')
            length = (size_t)(at - name) + strlen("store/");
    return length;
}

bool companions_have_store_file(const struct scratch_tree *tree, const char *name)
{
    const size_t length = store_prefix_length(name);
    char id[PATH_MAX];
    snprintf(id, sizeof id, "%.*sid", (int)length, name);
    return tree && length && path_stays_inside(name) && faccessat(tree->fd, id, F_OK, 0) == 0;
}

static bool is_companion(const char *name)
{
    return path_stays_inside(name) &&
           (text_ends_with(name, BUFFERS_SUFFIX) || text_ends_with(name, ".cudref") ||
            store_prefix_length(name));
}

/* A member that is cut short is kept as far as it goes, as tar would keep it. */
static struct error *copy_stream(struct stream *stream, struct outfile *out)
{
    uint8_t chunk[KIB(64)];
    for (size_t got = sizeof chunk; got == sizeof chunk;) {
        got = stream_read(stream, chunk, sizeof chunk);
        TRY(outfile_write_sparse(out, chunk, got));
    }
    return outfile_commit(out) ?: stream_take_flaw(stream);
}

static struct error *extract_member(const struct extraction *extraction, struct bundle *bundle,
                                    const char *name)
{
    if (!*extraction->tree)
        TRY(scratch_tree_create(extraction->tree));
    SCOPED(fd_close) int folder = -1;
    OWNED(outfile_close) struct outfile *out = NULL;
    OWNED(stream_close) struct stream *stream = NULL;
    TRY(folder_open_beneath((*extraction->tree)->fd, name, &(struct folder_maker){S_IRWXU},
                            &folder));
    TRY(outfile_create_at(folder, path_base(name), extraction->permissions, OUTFILE_REPLACE, &out));
    return bundle_read_member(bundle, &stream) ?: copy_stream(stream, out);
}

/* Snapshots of an archive, as `cp -al` makes them, share their store files by hard links. */
static struct error *extract_hard_link(const struct scratch_tree *tree, const char *name,
                                       const char *prefix, const char *target)
{
    OWNED(free) char *original = NULL;
    SCOPED(fd_close) int folder = -1;
    TRY(string_format(&original, "%s%s", prefix, target));
    if (!tree || !is_companion(name) || !is_companion(original))
        return NULL;
    TRY(folder_open_beneath(tree->fd, name, &(struct folder_maker){S_IRWXU}, &folder));
    if (linkat(tree->fd, original, folder, path_base(name), 0) < 0 && errno != ENOENT &&
        errno != EEXIST)
        return error_system("%s: cannot extract it to scratch space", name);
    return NULL;
}

static struct error *extract_all(const struct extraction *extraction, struct bundle *bundle,
                                 const char *prefix, unsigned depth);

/* Looks for a tar or zip file in `*stream`, below any compression. */
static struct error *extract_nested(const struct extraction *extraction, struct stream **stream,
                                    const char *name, unsigned depth)
{
    OWNED(bundle_close) struct bundle *inner = NULL;
    for (unsigned layer = 0; layer <= LIMIT_BUNDLE_DEPTH; layer++) {
        if (bundle_is_possible(stream_head(*stream)))
            TRY(bundle_open_stream(stream, &inner));
        if (!inner || bundle_has_files(inner))
            break;
        TRY(bundle_decompress(&inner, stream));
    }
    if (!inner)
        return NULL;
    OWNED(free) char *prefix = NULL;
    bundle_stop_recording(inner);
    return string_format(&prefix, "%s/", name) ?: extract_all(extraction, inner, prefix, depth + 1);
}

static struct error *ignore_damage(struct error *error)
{
    const bool is_our_trouble = error_is(error, ERROR_SYSTEM) || error_is(error, ERROR_MEMORY);
    return !error || is_our_trouble ? error : error_ignore(error, error->kind);
}

static struct error *extract_all(const struct extraction *extraction, struct bundle *bundle,
                                 const char *prefix, unsigned depth)
{
    for (;;) {
        struct bundle_member member;
        OWNED(free) char *name = NULL;
        OWNED(stream_close) struct stream *stream = NULL;
        TRY(bundle_next(bundle, &member));
        if (!member.name)
            return NULL;
        TRY(string_format(&name, "%s%s", prefix, member.name));
        if (member.kind == MEMBER_HARD_LINK)
            TRY(extract_hard_link(*extraction->tree, name, prefix, member.target));
        if (member.kind != MEMBER_FILE)
            continue;
        if (is_companion(name))
            TRY(ignore_damage(error_at(extract_member(extraction, bundle, name),
                                       "%s: cannot extract it to scratch space", name)));
        else if (depth < LIMIT_BUNDLE_DEPTH)
            TRY(ignore_damage(bundle_read_member(bundle, &stream)
                                  ?: extract_nested(extraction, &stream, name, depth)));
    }
}

struct error *companions_extract(struct bundle *bundle, struct permissions permissions,
                                 struct scratch_tree **tree)
{
    return ignore_damage(extract_all(&(struct extraction){permissions, tree}, bundle, "", 1));
}
