#include "export/split.h"

#include "base/emit.h"
#include "base/outfolder.h"
#include "base/printer.h"
#include "export/listing.h"
#include "source/split_folder.h"

#include <unistd.h>

#define CHUNK_SIZE MIB(1) /* a multiple of every word size */

/* A file of the folder, written front to back. */
struct part_file {
    int fd;
    uint64_t size;
    size_t swap;
};

struct split {
    struct dump *dump;
    const struct split_options *options;
    const struct work_options *work;
    struct outfolder *folder;
    struct printer list;
    struct part_file rest;
    uint64_t covered; /* the dump's bytes up to here are in files, and in the digest */
    struct digest *digest;
    struct buffer chunk;
};

static void split_release(struct split *split)
{
    fd_close(&split->list.fd);
    fd_close(&split->rest.fd);
    printer_release(&split->list);
    buffer_release(&split->chunk);
    digest_free(split->digest);
    outfolder_close(split->folder);
}

static struct error *copy_bytes(struct split *split, struct extent bytes, struct part_file *part)
{
    struct buffer *chunk = &split->chunk;
    const bool next_in_digest = split->digest && bytes.offset == split->covered;
    for (uint64_t done = 0; done < bytes.size; done += chunk->size) {
        TRY(progress_report(split->work, bytes.offset + done, split->dump->source->size));
        TRY(source_load(split->dump->cache, bytes.offset + done,
                        min_u64(CHUNK_SIZE, bytes.size - done), chunk));
        if (next_in_digest)
            digest_add(split->digest, chunk->data, chunk->size);
        bytes_swap_words(chunk->data, chunk->size, part->swap);
        TRY(file_write_sparse(part->fd, part->size, chunk->data, chunk->size));
        part->size += chunk->size;
    }
    split->covered += next_in_digest ? bytes.size : 0;
    return NULL;
}

/* What no section holds (the ELF header, section table and gaps) is needed to rebuild the dump. */
static struct error *write_rest_up_to(struct split *split, uint64_t end)
{
    if (!split->digest || end <= split->covered)
        return NULL;
    return copy_bytes(split, (struct extent){split->covered, end - split->covered}, &split->rest);
}

/* Network file systems may report a failed write only when the file is closed. */
static struct error *close_checked(int *fd)
{
    return close(fd_take(fd)) < 0 ? error_system("cannot write") : NULL;
}

static struct error *write_section(struct split *split, const struct listed_section *listed,
                                   size_t swap)
{
    SCOPED(fd_close) int fd = -1;
    TRY(write_rest_up_to(split, listed->section.bytes.offset));
    TRY(outfolder_add(split->folder, listed->path, &fd));
    struct part_file part = {fd, .swap = swap};
    TRY(copy_bytes(split, listed->section.bytes, &part));
    return file_set_size(fd, part.size) ?: close_checked(&fd);
}

static struct error *add_section(void *context, const struct listed_section *section)
{
    struct split *split = context;
    struct listed_section listed = *section;
    const enum kind kind = listed.section.kind;
    if (split->options->only && !(split->options->only & KIND_BIT(kind)))
        listed.path = NULL;
    const size_t swap =
        listed.path && kinds[kind].content == CONTENT_MEMORY ? split->options->swap : 0;
    if (listed.path)
        TRY(write_section(split, &listed, swap));
    struct buffer *out = &split->list.text;
    emit_object(out, NULL);
    listing_emit(out, &listed);
    EMIT_IF(swap, emit_uint, out, "swap", swap);
    emit_line_end(out);
    return printer_drain(&split->list);
}

static void emit_only(struct buffer *out, kind_set only)
{
    if (!only) {
        emit_null(out, "only");
        return;
    }
    emit_array(out, "only");
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (only & KIND_BIT(kind))
            emit_string(out, NULL, kinds[kind].name);
    emit_array_end(out);
}

static struct error *write_manifest(struct split *split)
{
    const struct hash128 digest =
        split->digest ? digest_result(split->digest) : (struct hash128){0};
    if (split->digest && split->dump->source->has_digest &&
        !hash128_equal(digest, split->dump->source->digest))
        return error_digest_mismatch();
    SCOPED(buffer_release) struct buffer out = {0};
    emit_object(&out, NULL);
    emit_string(&out, "format", SPLIT_FORMAT);
    emit_uint(&out, "version", SPLIT_VERSION);
    emit_string(&out, "status", dump_status_name(split->dump));
    emit_string(&out, "error", dump_problem(split->dump));
    emit_uint(&out, "size", split->dump->source->size);
    EMIT_IF(split->digest, emit_string, &out, "xxh128",
            short_printf("%016" PRIx64 "%016" PRIx64, digest.high, digest.low).text);
    EMIT_IF(split->options->swap, emit_uint, &out, "swap", split->options->swap);
    emit_only(&out, split->options->only);
    labels_emit(&out, "labels", &split->dump->source->labels);
    emit_line_end(&out);
    SCOPED(fd_close) int fd = -1;
    TRY(buffer_check(&out) ?: outfolder_add(split->folder, SPLIT_MANIFEST, &fd));
    return file_write(fd, out.data, out.size) ?: close_checked(&fd);
}

/*
 * With a mistyped name, -f must not remove a user's folder, so it replaces only an earlier split.
 */
static struct error *may_replace(const char *path, bool *replace)
{
    struct stat status;
    if (!*replace || stat(path, &status) < 0 || !S_ISDIR(status.st_mode))
        return NULL;
    SCOPED(fd_close) int fd = -1;
    return folder_open(path, &fd) ?: split_folder_recognise(fd, replace);
}

static struct error *create_folder(struct split *split, const char *path)
{
    bool replace = split->options->replace;
    TRY(may_replace(path, &replace));
    struct error *error =
        outfolder_create(path, split->dump->source->permissions, replace, &split->folder);
    if (!split->options->replace || !error_is(error, ERROR_EXISTS))
        return error;
    error_free(error);
    return error_new(ERROR_EXISTS, "%s is not an earlier split, so -f does not remove it", path);
}

struct error *split_write(struct dump *dump, const char *path, const struct split_options *options,
                          const struct work_options *work)
{
    SCOPED(split_release)
    struct split split = {dump, options, work, .list.fd = -1, .rest.fd = -1};
    TRY(create_folder(&split, path) ?: outfolder_add(split.folder, SPLIT_SECTIONS, &split.list.fd));
    if (!options->only)
        TRY(digest_new(&split.digest) ?: outfolder_add(split.folder, SPLIT_REST, &split.rest.fd));
    TRY(listing_walk(dump, add_section, &split) ?: write_rest_up_to(&split, dump->source->size));
    if (!options->only)
        TRY(file_set_size(split.rest.fd, split.rest.size) ?: close_checked(&split.rest.fd));
    TRY(printer_flush(&split.list) ?: close_checked(&split.list.fd));
    return write_manifest(&split) ?: outfolder_commit(split.folder);
}
