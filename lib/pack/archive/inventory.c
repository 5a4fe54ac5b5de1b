#include "pack/archive/inventory.h"

#include "base/emit.h"
#include "pack/archive/archive.h"
#include "pack/archive/waiting.h"
#include "pack/archive/waste.h"
#include "pack/format/reader.h"
#include "source/input.h"

#define COLUMNS "%10s %10s %7s  %-7s "

void inventory_print_heading(struct buffer *out)
{
    buffer_printf(out, COLUMNS "NAME\n", "SIZE", "ON DISK", "RATIO", "FORM");
}

static void print_columns(struct buffer *out, uint64_t size, struct short_text stored,
                          struct short_text ratio, const char *form, const char *path)
{
    buffer_printf(out, COLUMNS, format_size(size).text, stored.text, ratio.text, form);
    text_escape(out, path);
}

static struct short_text format_ratio(uint64_t stored, uint64_t size)
{
    return size ? short_printf("%.2f%%", 100.0 * (double)stored / (double)size) : short_printf("-");
}

static void emit_store_files(struct buffer *out, const struct directory *directory)
{
    emit_array(out, "store_files");
    for (size_t i = 0; directory && i < directory->files.names.count; i++)
        emit_string(out, NULL, store_path(directory->files.names.items[i]).text);
    emit_array_end(out);
}

struct error *inventory_print(const char *path, bool json, struct inventory *totals,
                              struct buffer *out)
{
    OWNED(source_close) struct source *source = NULL;
    TRY(source_open(path, &source));
    struct stat status;
    const bool file = strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode);
    const uint64_t file_size = file ? (uint64_t)status.st_size : 0;
    const struct directory *directory = pack_directory(source);
    totals->dumps++;
    totals->size += source->size;
    totals->file_size += file_size;
    if (json) {
        emit_object(out, NULL);
        emit_string(out, "dump", path);
        emit_string(out, "form", source->form);
        emit_uint(out, "size", source->size);
        EMIT_IF(file, emit_uint, out, "file_size", file_size);
        emit_store_files(out, directory);
        labels_emit(out, "labels", &source->labels);
        emit_line_end(out);
        return NULL;
    }
    /* A .cudref has no ratio of its own, because it shares the store. */
    const bool whole = file && !(directory && directory->role == ROLE_REFERENCE);
    print_columns(out, source->size, file ? format_size(file_size) : short_printf("-"),
                  format_ratio(file_size, whole ? source->size : 0), source->form, path);
    VECTOR_EACH (label, &source->labels) {
        buffer_printf(out, "  %s=", label->key);
        text_escape(out, label->value);
    }
    buffer_u8(out, '\n');
    return NULL;
}

static struct error *print_waste(const struct store *store, struct buffer *out)
{
    SCOPED(waste_release) struct waste waste = {0};
    SCOPED(census_release) struct census census = {0};
    OWNED(error_free) struct error *error = census_take(store, &census);
    /* A member that cannot be read was reported with the list. */
    error = error ?: TAKE(census.unreadable) ?: waste_estimate(&census, &waste);
    if (!error && waste_total(&waste))
        buffer_printf(out, "--compact would free about %s, and --gc alone %s\n",
                      format_size(waste_total(&waste)).text, format_size(waste.unneeded).text);
    return error_is(error, ERROR_MEMORY) ? TAKE(error) : NULL;
}

static struct error *add_size(void *total, struct store_name name, uint64_t size)
{
    *(uint64_t *)total += size;
    return NULL;
}

struct error *inventory_print_archive(const struct store *store, const struct inventory *totals,
                                      struct buffer *out)
{
    uint64_t stored = totals->file_size, waiting = 0;
    TRY(archive_each_store_file(store, add_size, &stored) ?: waiting_measure(store, &waiting));
    print_columns(out, totals->size, format_size(stored), format_ratio(stored, totals->size),
                  "archive", store->folder);
    buffer_printf(out, " (%" PRIu64 " dump%s)\n", totals->dumps, plural(totals->dumps));
    if (waiting)
        buffer_printf(out, "%s more " WAITING_MESSAGE "\n", format_size(waiting).text);
    return print_waste(store, out);
}
