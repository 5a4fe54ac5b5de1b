#include "source/zip_end.h"

#include "base/file.h"
#include "source/bundle.h"

/* The end record, which says where the index is. A comment of up to 64 KiB may follow it. */
#define END_MAGIC "PK\5\6"
#define END_SIZE 22
#define INDEX_SIZE_AT 12
#define INDEX_OFFSET_AT 16
#define COMMENT_SIZE_AT 20

/* In a zip64 file, a locator comes before the end record, and points to a larger end record. */
#define LOCATOR_MAGIC "PK\6\7"
#define LOCATOR_SIZE 20
#define LARGE_END_OFFSET_AT 8
#define LARGE_END_SIZE 56

#define SEARCHED_SIZE KIB(128)

/* A writer may pad the file with zeros, and a few stray bytes cannot hide a dump. */
static bool ends_file(struct bytes rest)
{
    if (rest.size < END_SIZE || memcmp(rest.data, END_MAGIC, strlen(END_MAGIC)) != 0)
        return false;
    const size_t size = END_SIZE + (size_t)load_u16(rest.data + COMMENT_SIZE_AT);
    return size <= rest.size &&
           (rest.size - size < END_SIZE || bytes_are_zero(rest.data + size, rest.size - size));
}

/*
 * A zip file counts offsets from its own start. So if another file was put before it, its end
 * record lies at a later `position` than these offsets say. `end` has `before` bytes before it.
 */
static bool is_displaced(const uint8_t *end, size_t before, uint64_t position)
{
    if (before >= LOCATOR_SIZE &&
        memcmp(end - LOCATOR_SIZE, LOCATOR_MAGIC, strlen(LOCATOR_MAGIC)) == 0)
        return load_u64(end - LOCATOR_SIZE + LARGE_END_OFFSET_AT) + LARGE_END_SIZE + LOCATOR_SIZE <
               position;
    return (uint64_t)load_u32(end + INDEX_OFFSET_AT) + load_u32(end + INDEX_SIZE_AT) < position;
}

/* A self-extracting file starts with a program, and its zip part is displaced as well. */
static struct error *check_is_first(int fd)
{
    uint8_t head[END_SIZE];
    TRY(file_read_at(fd, 0, head, sizeof head));
    if (!bundle_starts_as_zip((struct bytes){head, sizeof head}))
        return NULL;
    return error_new(
        ERROR_STORAGE,
        "its index leaves out its first files; it may be two zip files that were joined");
}

struct error *zip_check_end(int fd)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return error_system("cannot examine");
    SCOPED(buffer_release) struct buffer tail = {0};
    const uint64_t size = (uint64_t)status.st_size, start = size - min_u64(size, SEARCHED_SIZE);
    TRY(buffer_resize(&tail, size - start) ?: file_read_at(fd, start, tail.data, tail.size));
    for (size_t at = tail.size; at--;)
        if (ends_file((struct bytes){tail.data + at, tail.size - at}))
            return is_displaced(tail.data + at, at, start + at) ? check_is_first(fd) : NULL;
    return error_new(ERROR_TRUNCATED, "the zip file is cut short, or other data follows it");
}
