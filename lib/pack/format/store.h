/* The store/ folder of an archive: its id, its data files, and the files that go with them. */
#pragma once

#include "pack/format/bases.h"
#include "pack/format/directory.h"

#include <time.h>

#define STORE_FOLDER "store"
#define STORE_PARITY_FOLDER STORE_FOLDER "/parity"
#define STORE_WAITING_FOLDER STORE_FOLDER "/waiting"
#define STORE_ID_PATH STORE_FOLDER "/id"
#define STORE_LOCK_PATH STORE_FOLDER "/lock"

struct store {
    char *folder; /* the archive's, for messages */
    int root;     /* a descriptor of that folder */
    int lock;     /* see pack/archive/lock.h */
    uint8_t id[STORE_ID_SIZE];
    struct permissions permissions;
};

/* Opens any folder, and leaves the id at zero. */
struct error *store_open_without_id(const char *folder, struct store **opened);

/* Fails with ERROR_FOREIGN if store/id is missing, and with ERROR_CORRUPT if it holds no id. */
struct error *store_read_id(struct store *store);

/* Writes the store's id to store/id. `flags` are those of an outfile. */
struct error *store_write_id(const struct store *store, unsigned flags);

void store_close(struct store *store);
DEFINE_OWNED(store_close, struct store)

/* The places in store/ where a store file, or a file that belongs to it, can lie. */
enum store_place {
    STORE_DATA,    /* the file itself */
    STORE_WAITING, /* the file, once it is freed and until it is deleted */
    STORE_PARITY,
    STORE_SINCE, /* a marker, whose time says when the file was freed */
    STORE_PLACE_COUNT
};

/* The path relative to the archive's folder: "store/code/0123…", "store/parity/0123….code". */
struct short_text store_path_in(enum store_place place, struct store_name name);

static inline struct short_text store_path(struct store_name name)
{
    return store_path_in(STORE_DATA, name);
}

struct error *store_error_missing(enum store_place place, struct store_name name);

/* False only if it is certain that there is no such file. */
bool store_has(const struct store *store, enum store_place place, struct store_name name);

/* Whether the file is in use or waiting. */
bool store_has_file(const struct store *store, struct store_name name);

/* Whether that is so for every one of these files. */
bool store_has_files(const struct store *store, const struct store_list *files);

/* `status` is all zeros if there is no such file. */
struct error *store_examine(const struct store *store, enum store_place place,
                            struct store_name name, struct stat *status);

/* Gives the size of the file in that place plus the size of its parity. */
struct error *store_measure(const struct store *store, enum store_place place,
                            struct store_name name, uint64_t *size);

struct error *store_open_in(const struct store *store, enum store_place place,
                            struct store_name name, struct source **file);

/* Opens the file whether it is in use or waiting. */
struct error *store_open_file(const struct store *store, struct store_name name,
                              struct source **file);

/* Like frame_fetch, for a frame in the store. */
struct error *store_fetch(const struct store *store, const struct frame *frame,
                          struct buffer *stored);

/* Reads a frame's list of bases from its first bytes. The frame's checksum goes unchecked. */
struct error *store_read_bases(const struct store *store, const struct frame *frame,
                               unsigned deepest, struct bases *bases);

/* Opens the folder that holds `path` in the archive, and creates it if need be. */
struct error *store_open_folder(const struct store *store, const char *path, int *folder);

/*
 * Creates store/waiting/ ahead of its use. A copier that has listed store/ without that folder
 * would not see a file that moves there, and would delete it from its copy. Failure is ignored.
 */
void store_prepare_waiting(const struct store *store);

/* Starts a file at `path` in the archive, and the folders on the way. It will be synced. */
struct error *store_create_beneath(const struct store *store, const char *path, unsigned flags,
                                   struct outfile **file);

/*
 * Like store_create_beneath, for a file in store/. Users who may both read and replace the file
 * also get write permission, which they need to update its time.
 */
struct error *store_create_shared(const struct store *store, const char *path, unsigned flags,
                                  struct outfile **file);

/* What a store file's name tells of the dump that it was made for. */
struct store_origin {
    uint64_t dump_size; /* roughly */
    struct timespec time;
};

struct error *store_create_file(const struct store *store, enum category category,
                                struct store_origin origin, struct store_name *name,
                                struct outfile **file);

/* Whether a file was made for a dump of about this size. */
bool store_file_suits(struct store_name name, uint64_t dump_size);

typedef VECTOR(struct store_name) store_names;

/* Adds the name of every file in a place to `names`. */
struct error *store_list_place(const struct store *store, enum store_place place,
                               struct store_list *names);

/*
 * Lists the files of a category. Files made for dumps of about the size in `like` come first.
 * Within each group, the files nearest to the time in `like` come first.
 */
struct error *store_list_category(const struct store *store, enum category category,
                                  struct store_origin like, store_names *names);
