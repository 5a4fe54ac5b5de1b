#include "source/other_file.h"

#include "source/elf.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

#define TAR_BLOCK 512
#define TAR_MAGIC "ustar"
#define TAR_MAGIC_AT 257

/* How far a file is searched for the remains of a tar file. */
#define SEARCHED_SIZE KIB(32)

static bool matches_any(const char *name, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, name, 0) != 0)
        patterns++;
    return *patterns;
}

static void cut_wrapper_extensions(char *name)
{
    static const char *const wrappers[] = {"*.gz",  "*.zst", "*.xz",  "*.bz2", "*.lz4",
                                           "*.tar", "*.tgz", "*.zip", NULL};
    while (matches_any(name, wrappers))
        *strrchr(name, '.') = '\0';
}

bool is_named_like_a_companion(const char *path)
{
    /* The last pattern is what macOS adds to a tar or zip file. */
    static const char *const companions[] = {"*.log",  "*.log.*", "*.txt",   "*.out",
                                             "*.err",  "*.json",  "*.jsonl", "*.pickle",
                                             "*.core", "._*",     NULL};
    return matches_any(path_base(path), companions);
}

bool is_named_like_a_dump(const char *path)
{
    static const char *const dumps[] = {"cuda_coredump*", "*.nvcudmp", "*.cudref", "*.cudpack",
                                        NULL};
    char stem[NAME_MAX + 1];
    snprintf(stem, sizeof stem, "%s", path_base(path));
    cut_wrapper_extensions(stem);
    return matches_any(stem, dumps) && !is_named_like_a_companion(path);
}

bool is_other_file(const char *path, const struct error *error)
{
    return error->kind == ERROR_FOREIGN && !is_named_like_a_dump(path);
}

static bool is_named_like_a_bundle(const char *path)
{
    static const char *const bundles[] = {"*.tar",    "*.tar.gz",  "*.tar.zst",
                                          "*.tar.xz", "*.tar.bz2", "*.tar.lz4",
                                          "*.tgz",    "*.zip",     NULL};
    return matches_any(path_base(path), bundles) && !is_named_like_a_companion(path);
}

/* A tar file without members is only its end mark: two or more blocks of zeros. */
static bool is_empty_tar(struct bytes start)
{
    return start.size >= 2 * (size_t)TAR_BLOCK && start.size < SEARCHED_SIZE &&
           bytes_are_zero(start.data, start.size);
}

/* Whether some block is a tar header, or starts a dump or a pack. */
static bool has_tar_remains(struct bytes start)
{
    for (size_t at = 0; at + TAR_BLOCK <= start.size; at += TAR_BLOCK) {
        const struct bytes block = {start.data + at, TAR_BLOCK};
        if (memcmp(block.data + TAR_MAGIC_AT, TAR_MAGIC, strlen(TAR_MAGIC)) == 0 ||
            (at && (elf_starts_dump(block) || input_is_container(block))))
            return true;
    }
    return false;
}

struct error *input_take_found_dump(struct input *input, const char *path, struct source **source)
{
    OWNED(error_free) struct error *error = input_take_dump(input, source);
    if (!error_is(error, ERROR_FOREIGN))
        return TAKE(error);
    uint8_t data[SEARCHED_SIZE];
    struct bytes start = {data, input->source ? min_u64(input->source->size, sizeof data) : 0};
    if (input->source)
        TRY(source_read(input->source, 0, data, start.size));
    else
        start.size = stream_read(input->stream, data, sizeof data);
    if (has_tar_remains(start))
        return error_new(ERROR_STORAGE,
                         "damaged: it is a tar file whose first header is unreadable");
    if (is_named_like_a_bundle(path) && !is_empty_tar(start))
        return error_new(
            ERROR_STORAGE,
            "damaged: it is named like a tar or zip file, and does not start like one");
    return TAKE(error);
}
