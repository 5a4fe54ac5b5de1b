/* The targets that take a pack or an archive. The fuzzing build accepts any checksum. */
#include "fuzz.h"

#include "base/folder.h"
#include "base/text.h"
#include "pack/archive/archive.h"
#include "pack/archive/gc.h"
#include "pack/archive/health.h"
#include "pack/archive/repair.h"
#include "pack/archive/save.h"
#include "pack/archive/waste.h"
#include "pack/format/mend.h"
#include "pack/format/reader.h"
#include "state/open.h"

#include <fcntl.h>

static void ignore_warning(const char *operand, const char *format, ...)
{
}

static struct save_request request_for(const char *output, const char *archive)
{
    return (struct save_request){
        {1, fuzz_layout, {.threads = 1}}, output, archive, .replace = true, .warn = ignore_warning};
}

/* The dump inside is opened only if it is small, since a salvage would read all of it. */
static struct error *read_and_open(const char *path)
{
    OWNED(source_close) struct source *source = NULL;
    OWNED(dump_close) struct dump *dump = NULL;
    TRY(source_open(path, &source) ?: fuzz_read(source));
    return source->size <= MIB(1) ? dump_open(source, fuzz_layout, &dump) : NULL;
}

static struct error *save(const struct save_request *request, struct bytes dump)
{
    SCOPED(pack_warnings_release) struct pack_warnings warnings = {0};
    fuzz_write_file("dump", dump);
    return save_dump("dump", request, &warnings);
}

/* The input is a pack; or else a dump, which must come back from one unchanged. */
struct error *fuzz_pack(struct bytes input)
{
    const struct save_request request = request_for("pack", NULL);
    if (container_recognise(input)) {
        fuzz_write_file("pack", input);
        return read_and_open("pack");
    }
    TRY(elf_check_is_dump(input));
    SCOPED(buffer_release) struct buffer back = {0};
    OWNED(source_close) struct source *source = NULL;
    fuzz_require(!save(&request, input), "any dump can be packed");
    fuzz_require(!source_open("pack", &source) && !source_load(source, 0, source->size, &back) &&
                     back.size == input.size && memcmp(back.data, input.data, back.size) == 0,
                 "a pack gives back its dump");
    return NULL;
}

/*
 * A store file is given as a byte, its id and its contents. The byte is its category, plus
 * CATEGORY_COUNT times its place.
 */
static void write_store_file(struct bytes file)
{
    struct cursor in = cursor_over(file);
    const uint8_t first = cursor_u8(&in);
    const enum store_place place = first / CATEGORY_COUNT % STORE_PLACE_COUNT;
    struct store_name name = {.category = first % CATEGORY_COUNT};
    cursor_copy(&in, name.id, sizeof name.id);
    if (!in.failed && name.category)
        fuzz_write_file(short_printf("a/%s", store_path_in(place, name).text).text,
                        cursor_bytes(&in, in.left));
}

static bool ignore_trouble(const char *operand, struct error *error)
{
    error_free(error);
    return true;
}

/* With every checksum holding, few files look damaged. So each is read through its parity too. */
static struct error *read_mended(const struct store *store, struct store_name name)
{
    OWNED(source_close) struct source *file = NULL;
    return mend_open_file(store, name, &file) ?: fuzz_read(file);
}

static struct error *examine_store(void)
{
    OWNED(store_close) struct store *store = NULL;
    SCOPED(census_release) struct census census = {0};
    SCOPED(waste_release) struct waste waste = {0};
    TRY(store_open_without_id("a", &store) ?: store_read_id(store) ?: census_take(store, &census));
    VECTOR_EACH (name, &census.needed.names)
        error_free(read_mended(store, *name));
    return health_verify_store(&census, ignore_trouble, ignore_warning)
               ?: waste_estimate(&census, &waste);
}

/* Healing reads all of a member's dump, and a mutation can make that as large as it likes. */
static struct error *repair_if_small(const struct save_request *request)
{
    SCOPED(directory_release) struct directory member = {0};
    error_free(archive_read_member("a/member" REFERENCE_SUFFIX, &member));
    if (member.dump_size > MIB(1))
        return NULL;
    return repair_archive("a", (const char *const[]){"dump"}, 1, request,
                          &(struct repair_totals){0});
}

/* The input is a dump to add, then an archive's id, its one member and the files of its store. */
struct error *fuzz_archive(struct bytes input)
{
    const struct save_request request = request_for(NULL, "a");
    const struct bytes dump = fuzz_next_file(&input);
    error_free(folder_remove(AT_FDCWD, "a"));
    fuzz_write_file("a/" STORE_ID_PATH, fuzz_next_file(&input));
    fuzz_write_file("a/member" REFERENCE_SUFFIX, fuzz_next_file(&input));
    for (size_t count = 0; input.size && count < 16; count++)
        write_store_file(fuzz_next_file(&input));
    error_free(read_and_open("a/member" REFERENCE_SUFFIX));
    error_free(examine_store());
    fuzz_write_file("dump", dump);
    error_free(repair_if_small(&request));
    error_free(elf_check_is_dump(dump) ?: save(&request, dump) ?: read_and_open("a/dump" REFERENCE_SUFFIX));
    return gc_archive("a", &request, &(struct gc_totals){0});
}
