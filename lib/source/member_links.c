#include "source/member_links.h"

#include "base/text.h"

/* These bound the memory. A link to a member that could not be noted counts as not covered. */
#define MOST_PATHS 500000
#define MOST_TEXT MIB(16)

static void link_release(struct member_link *link)
{
    free(link->path);
    free(link->target);
}

void member_links_release(struct member_links *links)
{
    VECTOR_EACH (link, &links->list)
        link_release(link);
    free(links->list.items);
    map_release(&links->paths);
}

/* Adds one component to the key of a path. Empty components and "." leave the key as it is. */
static struct hash128 step_down(struct hash128 key, const char **path)
{
    const char *name = *path;
    const size_t length = strcspn(name, "/");
    *path += length + strspn(name + length, "/");
    return !length || (length == 1 && *name == '.') ? key : hash128_chain(key, name, length);
}

static struct error *add_path(struct member_links *links, const char *path, bool is_link)
{
    for (struct hash128 key = {0}; *path && links->paths.count < MOST_PATHS;) {
        key = step_down(key, &path);
        if (!map_has(&links->paths, key))
            TRY(map_put(&links->paths, key, is_link && !*path));
    }
    return NULL;
}

/* Resolves ".." in place, after the first `root_length` bytes. False if it leads above those. */
static bool resolve_parents(char *path, size_t root_length)
{
    char *const root = path + root_length, *to = root;
    for (const char *name = root; *(name += strspn(name, "/"));) {
        const size_t length = strcspn(name, "/");
        if (length == 2 && text_after(name, "..")) {
            to = memrchr(root, '/', (size_t)(to - root));
            if (!to)
                return false;
        } else if (length > 1 || *name != '.') {
            *to++ = '/';
            to = (char *)memmove(to, name, length) + length;
        }
        name += length;
    }
    *to = '\0';
    return true;
}

static struct error *resolve(struct member_link *link, size_t root_length,
                             const struct bundle_member *member)
{
    const char *path = link->path;
    const size_t start =
        member->kind == MEMBER_HARD_LINK ? root_length : (size_t)(strrchr(path, '/') - path);
    TRY(string_format(&link->target, "%.*s/%s", (int)start, path, member->target));
    if (*member->target == '/' || !resolve_parents(link->target, root_length))
        free(TAKE(link->target));
    return NULL;
}

struct error *member_links_note(struct member_links *links, const char *path, size_t root_length,
                                const struct bundle_member *member)
{
    TRY(add_path(links, path, member->target));
    if (!member->target)
        return NULL;
    SCOPED(link_release) struct member_link link = {0};
    TRY(string_copy(&link.path, path) ?: resolve(&link, root_length, member));
    if (member_link_is_covered(links, &link))
        return NULL;
    links->text_size += sizeof link + 2 * strlen(path) + strlen(member->target);
    links->overflowed = links->text_size > MOST_TEXT;
    if (links->overflowed)
        return NULL;
    TRY(VECTOR_PUSH(&links->list, link));
    link = (struct member_link){0};
    return NULL;
}

bool member_link_is_covered(const struct member_links *links, const struct member_link *link)
{
    const char *path = link->target;
    size_t is_link = false;
    for (struct hash128 key = {0}; path && *path && !is_link;) {
        key = step_down(key, &path);
        if (!map_get(&links->paths, key, &is_link))
            return false;
    }
    return path;
}
