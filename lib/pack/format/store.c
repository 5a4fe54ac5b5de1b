#include "pack/format/store.h"

#include "base/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define ID_DIGITS (2 * (size_t)STORE_ID_SIZE)

/* A file's id is a time in milliseconds, most significant first; a size class; and random bytes. */
#define ID_TIME_SIZE 6
#define ID_CLASS_AT ID_TIME_SIZE

/* Enough for the list of bases of a frame of memory. A longer list counts as damaged. */
#define FRAME_START KIB(8)

void store_close(struct store *store)
{
    if (!store)
        return;
    fd_close(&store->root);
    fd_close(&store->lock);
    free(store->folder);
    free(store);
}

struct error *store_open_without_id(const char *folder, struct store **opened)
{
    OWNED(store_close) struct store *store = NULL;
    TRY(ALLOC(&store, 1));
    store->root = store->lock = -1;
    TRY(string_copy(&store->folder, folder) ?: folder_open(folder, &store->root));
    struct stat status;
    if (fstat(store->root, &status) < 0)
        return error_system("cannot examine %s", folder);
    store->permissions = permissions_of(&status);
    *opened = TAKE(store);
    return NULL;
}

static bool is_missing(const struct error *error)
{
    return error_is(error, ERROR_SYSTEM) && error->number == ENOENT;
}

struct error *store_read_id(struct store *store)
{
    SCOPED(fd_close) int fd = -1;
    uint64_t size = 0;
    OWNED(error_free)
    struct error *error = file_open_beneath(store->root, STORE_ID_PATH, &fd, &size);
    if (is_missing(error))
        return error_new(ERROR_FOREIGN, "not an archive: it has no " STORE_ID_PATH);
    TRY(TAKE(error));
    char line[ID_DIGITS + 1] = "";
    OWNED(error_free) struct error *bad = file_read_at(fd, 0, line, min_u64(size, sizeof line));
    const bool ends_well = size != sizeof line || line[ID_DIGITS] == '\n';
    line[ID_DIGITS] = '\0';
    if (bad || !bytes_from_hex(store->id, sizeof store->id, line) || !ends_well)
        return error_new(ERROR_CORRUPT, "damaged: " STORE_ID_PATH " holds no id");
    return NULL;
}

static struct error *share_folder(const void *context, int parent, int folder)
{
    file_share(parent, folder, ALLPERMS);
    fsync(parent); /* best effort: not every file system syncs folders */
    return NULL;
}

struct error *store_open_folder(const struct store *store, const char *path, int *folder)
{
    const struct folder_maker maker = {permissions_folder_mode(store->permissions), share_folder};
    return folder_open_beneath(store->root, path, &maker, folder);
}

void store_prepare_waiting(const struct store *store)
{
    SCOPED(fd_close) int folder = -1;
    if (faccessat(store->root, STORE_WAITING_FOLDER, F_OK, 0) < 0)
        error_free(store_open_folder(
            store, store_path_in(STORE_WAITING, (struct store_name){0}).text, &folder));
}

struct error *store_create_beneath(const struct store *store, const char *path, unsigned flags,
                                   struct outfile **file)
{
    SCOPED(fd_close) int folder = -1;
    TRY(store_open_folder(store, path, &folder));
    return outfile_create_at(folder, path_base(path), store->permissions, flags | OUTFILE_SYNC,
                             file);
}

/*
 * Setting a file's time requires write permission. A sticky folder is left out, because there other
 * users cannot replace the file, so write permission would let them do more than before.
 */
struct error *store_create_shared(const struct store *store, const char *path, unsigned flags,
                                  struct outfile **file)
{
    TRY(store_create_beneath(store, path, flags, file));
    struct stat folder, own;
    if (fstat((*file)->folder, &folder) < 0 || fstat((*file)->fd, &own) < 0 ||
        folder.st_mode & S_ISVTX || folder.st_gid != own.st_gid)
        return NULL;
    const mode_t writers = folder.st_mode & own.st_mode >> 1 & (S_IWGRP | S_IWOTH);
    if (writers)
        fchmod((*file)->fd, (own.st_mode & ALLPERMS) | writers); /* best effort */
    return NULL;
}

struct error *store_write_id(const struct store *store, unsigned flags)
{
    char line[ID_DIGITS + 1];
    bytes_to_hex(line, store->id, sizeof store->id);
    line[ID_DIGITS] = '\n';
    OWNED(outfile_close) struct outfile *file = NULL;
    TRY(store_create_beneath(store, STORE_ID_PATH, flags, &file));
    file_share(store->root, file->fd, S_IRGRP | S_IROTH);
    return outfile_write(file, line, sizeof line) ?: outfile_commit(file);
}

struct short_text store_path_in(enum store_place place, struct store_name name)
{
    static const char *const categories[CATEGORY_COUNT] = {"", "code", "memory", "state"};
    char digits[ID_DIGITS + 1];
    bytes_to_hex(digits, name.id, sizeof name.id);
    if (place == STORE_DATA)
        return short_printf(STORE_FOLDER "/%s/%s", categories[name.category], digits);
    return short_printf(STORE_FOLDER "/%s/%s.%s%s", place == STORE_PARITY ? "parity" : "waiting",
                        digits, categories[name.category], place == STORE_SINCE ? ".since" : "");
}

struct error *store_error_missing(enum store_place place, struct store_name name)
{
    return error_new(ERROR_STORAGE, "%s is missing from the archive",
                     store_path_in(place, name).text);
}

bool store_has(const struct store *store, enum store_place place, struct store_name name)
{
    return faccessat(store->root, store_path_in(place, name).text, F_OK, 0) == 0 || errno != ENOENT;
}

/* Readers take no lock, and --gc may move a file in either direction between two lookups. */
static const enum store_place search_order[] = {STORE_DATA, STORE_WAITING, STORE_DATA};

bool store_has_file(const struct store *store, struct store_name name)
{
    for (size_t i = 0; i < COUNT_OF(search_order); i++)
        if (store_has(store, search_order[i], name))
            return true;
    return false;
}

bool store_has_files(const struct store *store, const struct store_list *files)
{
    VECTOR_EACH (name, &files->names)
        if (!store_has_file(store, *name))
            return false;
    return true;
}

struct error *store_examine(const struct store *store, enum store_place place,
                            struct store_name name, struct stat *status)
{
    const struct short_text path = store_path_in(place, name);
    if (fstatat(store->root, path.text, status, AT_SYMLINK_NOFOLLOW) == 0)
        return NULL;
    *status = (struct stat){0};
    return errno == ENOENT ? NULL : error_system("cannot examine %s", path.text);
}

struct error *store_measure(const struct store *store, enum store_place place,
                            struct store_name name, uint64_t *size)
{
    struct stat file, parity;
    TRY(store_examine(store, place, name, &file)
            ?: store_examine(store, STORE_PARITY, name, &parity));
    *size = (uint64_t)(file.st_size + parity.st_size);
    return NULL;
}

/* Leaves `*file` NULL if there is none. */
static struct error *open_if_there(const struct store *store, enum store_place place,
                                   struct store_name name, struct source **file)
{
    SCOPED(fd_close) int fd = -1;
    uint64_t size = 0;
    const struct short_text path = store_path_in(place, name);
    OWNED(error_free) struct error *error = file_open_beneath(store->root, path.text, &fd, &size);
    if (is_missing(error))
        return NULL;
    return TAKE(error) ?: source_from_file(&fd, size, store->permissions, file);
}

struct error *store_open_in(const struct store *store, enum store_place place,
                            struct store_name name, struct source **file)
{
    TRY(open_if_there(store, place, name, file));
    return *file ? NULL : store_error_missing(place, name);
}

struct error *store_open_file(const struct store *store, struct store_name name,
                              struct source **file)
{
    for (size_t i = 0; i < COUNT_OF(search_order) && !*file; i++)
        TRY(open_if_there(store, search_order[i], name, file));
    return *file ? NULL : store_error_missing(STORE_DATA, name);
}

struct error *store_fetch(const struct store *store, const struct frame *frame,
                          struct buffer *stored)
{
    OWNED(source_close) struct source *file = NULL;
    TRY(store_open_file(store, frame->file, &file));
    return error_at(frame_fetch(file, frame, stored), "%s", store_path(frame->file).text);
}

struct error *store_read_bases(const struct store *store, const struct frame *frame,
                               unsigned deepest, struct bases *bases)
{
    OWNED(source_close) struct source *file = NULL;
    SCOPED(buffer_release) struct buffer start = {0};
    TRY(store_open_file(store, frame->file, &file));
    TRY(source_load(file, frame->offset, min_u64(frame->stored_size, FRAME_START), &start));
    return bases_parse(&(struct bytes){start.data, start.size}, deepest, bases);
}

/* Four classes for each doubling. */
static uint8_t size_class(uint64_t size)
{
    const unsigned bits = 63 - (unsigned)__builtin_clzll(size | 4);
    return (uint8_t)(4 * bits + (size >> (bits - 2) & 3));
}

bool store_file_suits(struct store_name name, uint64_t dump_size)
{
    return abs(name.id[ID_CLASS_AT] - size_class(dump_size)) <= 1;
}

static uint64_t milliseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * 1000 + (uint64_t)time.tv_nsec / 1000000;
}

struct error *store_create_file(const struct store *store, enum category category,
                                struct store_origin origin, struct store_name *name,
                                struct outfile **file)
{
    const uint64_t time = milliseconds(origin.time);
    name->category = (uint8_t)category;
    TRY(random_fill(name->id, sizeof name->id));
    for (size_t i = 0; i < ID_TIME_SIZE; i++)
        name->id[i] = (uint8_t)(time >> 8 * (ID_TIME_SIZE - 1 - i));
    name->id[ID_CLASS_AT] = size_class(origin.dump_size);
    return store_create_shared(store, store_path(*name).text, 0, file);
}

struct listing {
    enum store_place place;
    struct store_name name;
    store_names *names;
};

static struct error *collect_name(void *context, const char *file)
{
    struct listing *listing = context;
    char digits[ID_DIGITS + 1] = "";
    memcpy(digits, file, strnlen(file, ID_DIGITS));
    const bool ours = bytes_from_hex(listing->name.id, sizeof listing->name.id, digits) &&
                      !strcmp(file, path_base(store_path_in(listing->place, listing->name).text));
    return ours ? VECTOR_PUSH(listing->names, listing->name) : NULL;
}

static struct error *list_names(const struct store *store, enum store_place place,
                                enum category category, store_names *names)
{
    struct listing listing = {place, {.category = (uint8_t)category}, names};
    const struct short_text sample = store_path_in(place, listing.name);
    SCOPED(fd_close) int folder = -1;
    OWNED(error_free)
    struct error *error = folder_open_beneath(store->root, sample.text, NULL, &folder);
    if (is_missing(error))
        return NULL;
    return TAKE(error) ?: folder_list(folder, collect_name, &listing);
}

struct error *store_list_place(const struct store *store, enum store_place place,
                               struct store_list *list)
{
    SCOPED(vector_release) store_names names = {0};
    for (enum category category = CATEGORY_CODE; category < CATEGORY_COUNT; category++)
        TRY(list_names(store, place, category, &names));
    VECTOR_EACH (name, &names)
        TRY(store_list_put(list, *name));
    return NULL;
}

static uint64_t time_apart(const struct store_name *name, struct timespec time)
{
    uint64_t own = 0;
    for (size_t i = 0; i < ID_TIME_SIZE; i++)
        own = own << 8 | name->id[i];
    return max_u64(own, milliseconds(time)) - min_u64(own, milliseconds(time));
}

static int compare_likest_first(const void *a, const void *b, void *context)
{
    const struct store_name *left = a, *right = b;
    const struct store_origin *like = context;
    return store_file_suits(*right, like->dump_size) - store_file_suits(*left, like->dump_size)
               ?: compare_u64(time_apart(left, like->time), time_apart(right, like->time))
               ?: memcmp(right->id, left->id, sizeof left->id);
}

struct error *store_list_category(const struct store *store, enum category category,
                                  struct store_origin like, store_names *names)
{
    TRY(list_names(store, STORE_DATA, category, names));
    if (names->count)
        qsort_r(names->items, names->count, sizeof *names->items, compare_likest_first, &like);
    return NULL;
}
