/*
 * An archive is a folder of .cudref files, called its members, with a store/ folder that holds the
 * data that they share. This module names, finds and opens members, and lists store files.
 */
#pragma once

#include "base/folder.h"
#include "pack/format/owner.h"

#define REFERENCE_SUFFIX ".cudref"

/* Whether `path` is a folder with a store. */
bool archive_recognise(const char *path);

/* Whether `path` is a folder somewhere below an archive's. A split folder does not count. */
struct error *archive_encloses(const char *path, bool *inside);

/* Whether `name` is NULL or ends in a slash, so that the default file name is to be used. */
static inline bool archive_name_is_folder(const char *name)
{
    return !name || text_ends_with(name, "/");
}

/*
 * Whether `path` is the archive `folder` or lies below it, either as it is spelled or with its
 * symbolic links resolved.
 */
struct error *archive_contains(const char *folder, const char *path, bool *inside);

/*
 * The member name for a dump that was found at `path` while searching `operand`: "a/b" for
 * "night/a/b" in "night". If nothing follows the operand, it is the base name. Points into `path`.
 */
const char *archive_name_below(const char *operand, const char *path);

/* The length of a name without its .cudref or .cudpack. */
size_t archive_stem_length(const char *name);

/* Fails unless a member may have this name. */
struct error *archive_check_name(const char *name);

/* Starts the .cudref at `member`, a path from the archive's folder. */
struct error *archive_create_member(const struct store *store, const char *member, unsigned flags,
                                    struct outfile **file);

/*
 * Whether a file is a .cudref by its name or content. An unreadable file counts, as it may be one.
 */
bool archive_may_be_member(const struct folder_entry *entry);

/* An archive may be a file system of its own, whose lost+found only root can enter. */
bool archive_is_closed_lost_and_found(const struct folder_entry *entry);

struct member_visitor {
    /* `path` starts with the archive's. The file is a .cudref by its content, or by its name. */
    struct error *(*visit)(void *context, const char *path);
    void *context;
};

/* Visits the members in the order of their names. */
struct error *archive_each_member(const char *folder, const struct member_visitor *visitor);

/* Whether `error` came from a member that was removed or moved after it was listed. */
bool archive_member_is_gone(const char *path, const struct error *error);

/* Reads the directory of the member at `path`, without looking for its store. */
struct error *archive_read_member(const char *path, struct directory *directory);

/* Opens the .cudref itself, and not the dump that it stands for. */
struct error *archive_open_member(const char *path, struct source **file);

/* Visits the files that are in use. Each `size` includes the file's parity. */
typedef struct error *store_file_visitor(void *context, struct store_name name, uint64_t size);
struct error *archive_each_store_file(const struct store *store, store_file_visitor *visit,
                                      void *context);
