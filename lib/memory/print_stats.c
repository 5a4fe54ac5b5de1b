#include "memory/print_stats.h"

#include "base/emit.h"
#include "buffers/print.h"
#include "memory/element_text.h"

#define ADDRESS_WIDTH 18
#define WIDEST_NAME_COLUMN 60
#define WRITE_SIZE KIB(64)
#define FORM_WIDTH 20
#define FIGURE_COLUMNS "%11s %11s %11s %10s"

static void add_index(struct buffer *out, const struct tensor *shape, uint64_t place)
{
    const struct tensor_index index = tensor_index_of(shape, place);
    index_to_text(out, &index);
}

static void add_place_line(struct buffer *out, const char *heading, bool known,
                           const struct tensor *shape, uint64_t place)
{
    if (!known)
        return;
    buffer_printf(out, "%-16s", heading);
    add_index(out, shape, place);
    buffer_u8(out, '\n');
}

void stats_to_text(struct buffer *out, const struct stats *stats, const struct tensor *shape)
{
    const struct short_text none = {"none"};
    const bool any = stats->finite;
    buffer_printf(out, "type            %s\n", stats->type->name);
    buffer_printf(out, "count           %" PRIu64 "\n", stats->count);
    buffer_printf(out, "min             %s\n",
                  (any ? format_element(stats->type, stats->min) : none).text);
    buffer_printf(out, "max             %s\n",
                  (any ? format_element(stats->type, stats->max) : none).text);
    buffer_printf(out, "mean            %s\n",
                  (any ? format_real(stats_mean(stats), false) : none).text);
    buffer_printf(out, "zeros           %" PRIu64 "\n", stats->zeros);
    buffer_printf(out, "nans            %" PRIu64 "\n", stats->nans);
    buffer_printf(out, "infinities      %" PRIu64 "\n", stats->infinities);
    add_place_line(out, "first_nan", stats->nans, shape, stats->first_nan);
    add_place_line(out, "first_infinity", stats->infinities, shape, stats->first_infinity);
    add_place_line(out, "min_at", any, shape, stats->min_at);
    add_place_line(out, "max_at", any, shape, stats->max_at);
}

static void emit_place(struct buffer *out, const char *key, bool known, const struct tensor *shape,
                       uint64_t place)
{
    const struct tensor_index index = tensor_index_of(shape, known ? place : 0);
    EMIT_IF(known, emit_index, out, key, &index);
}

/* Emits null for every figure if `stats` is NULL. */
static void emit_figures(struct buffer *out, const struct stats *stats, const struct tensor *shape)
{
    static const struct stats none;
    const bool read = stats;
    stats = stats ?: &none;
    EMIT_IF(read, emit_uint, out, "count", stats->count);
    if (stats->finite) {
        emit_element(out, "min", stats->type, stats->min);
        emit_element(out, "max", stats->type, stats->max);
        emit_real(out, "mean", stats_mean(stats), false);
    } else {
        emit_null(out, "min");
        emit_null(out, "max");
        emit_null(out, "mean");
    }
    EMIT_IF(read, emit_uint, out, "zeros", stats->zeros);
    EMIT_IF(read, emit_uint, out, "nans", stats->nans);
    EMIT_IF(read, emit_uint, out, "infinities", stats->infinities);
    emit_place(out, "first_nan", stats->nans, shape, stats->first_nan);
    emit_place(out, "first_infinity", stats->infinities, shape, stats->first_infinity);
    emit_place(out, "min_at", stats->finite, shape, stats->min_at);
    emit_place(out, "max_at", stats->finite, shape, stats->max_at);
}

void stats_to_json(struct buffer *out, const struct stats *stats, const struct tensor *shape)
{
    emit_object(out, NULL);
    emit_string(out, "type", stats->type->name);
    emit_figures(out, stats, shape);
    emit_line_end(out);
}

static void scanned_buffer_to_json(struct buffer *out, const struct scanned_buffer *scanned)
{
    emit_object(out, NULL);
    gpu_buffer_emit_members(out, scanned->buffer);
    emit_bool(out, "captured", scanned->captured);
    emit_string(out, "read_as", scanned->stats ? scanned->stats->type->name : NULL);
    emit_figures(out, scanned->stats, scanned->tensor);
    emit_line_end(out);
}

static int scan_name_width(const struct buffer_list *list)
{
    uint64_t width = strlen("buffer");
    VECTOR_EACH (buffer, &list->buffers) {
        const size_t number = buffer->repeat ? strlen("#1") : 0;
        width = max_u64(width, buffer->name ? strlen(buffer->name) + number : ADDRESS_WIDTH);
    }
    return (int)min_u64(width, WIDEST_NAME_COLUMN);
}

static void scan_headings_to_text(struct buffer *out, int name_width)
{
    buffer_printf(out, "%-*s  %-*s  " FIGURE_COLUMNS "\n", name_width, "buffer", FORM_WIDTH, "type",
                  "min", "max", "mean", "zeros");
}

static void add_column(struct buffer *out, gpu_buffer_describer *describe,
                       const struct gpu_buffer *buffer, int width)
{
    const size_t start = out->size;
    gpu_buffer_escaped(out, describe, buffer);
    buffer_printf(out, "%*s", 2 + width - (int)min_u64(out->size - start, (uint64_t)width), "");
}

static struct short_text format_extreme(const struct stats *stats, uint64_t bits)
{
    if (!stats->finite)
        return (struct short_text){"none"};
    return stats->type->class == ELEMENT_REAL
               ? short_printf("%.5g", element_value(stats->type, bits))
               : format_element(stats->type, bits);
}

static void add_figures(struct buffer *out, const struct stats *stats, const struct tensor *shape)
{
    buffer_printf(out, FIGURE_COLUMNS, format_extreme(stats, stats->min).text,
                  format_extreme(stats, stats->max).text,
                  stats->finite ? short_printf("%.5g", stats_mean(stats)).text : "none",
                  short_printf("%" PRIu64, stats->zeros).text);
    if (stats->nans) {
        buffer_printf(out, "  %" PRIu64 " NaN%s, first at ", stats->nans, plural(stats->nans));
        add_index(out, shape, stats->first_nan);
    }
    if (stats->infinities) {
        buffer_printf(out, "  %" PRIu64 " infinit%s, first at ", stats->infinities,
                      stats->infinities == 1 ? "y" : "ies");
        add_index(out, shape, stats->first_infinity);
    }
}

static void scanned_buffer_to_text(struct buffer *out, const struct scanned_buffer *scanned,
                                   int name_width)
{
    add_column(out, gpu_buffer_name, scanned->buffer, name_width);
    add_column(out, gpu_buffer_form, scanned->buffer, FORM_WIDTH);
    if (scanned->stats)
        add_figures(out, scanned->stats, scanned->tensor);
    else if (gpu_buffer_is_freed(scanned->buffer))
        gpu_buffer_escaped(out, gpu_buffer_history, scanned->buffer);
    else
        buffer_text(out, "not captured");
    buffer_u8(out, '\n');
}

struct scan_writer {
    const struct scan_output *output;
    int name_width;
    struct buffer text;
    bool any;
};

static struct error *flush(struct scan_writer *writer)
{
    TRY(buffer_check(&writer->text));
    TRY(outfile_write(writer->output->file, writer->text.data, writer->text.size));
    writer->text.size = 0;
    return NULL;
}

static struct error *write_scanned(void *context, const struct scanned_buffer *scanned)
{
    struct scan_writer *writer = context;
    writer->any |= scanned->stats != NULL;
    if (writer->output->json)
        scanned_buffer_to_json(&writer->text, scanned);
    else
        scanned_buffer_to_text(&writer->text, scanned, writer->name_width);
    return writer->text.size >= WRITE_SIZE ? flush(writer) : NULL;
}

struct error *scan_write(const struct dump *dump, const struct buffer_list *list,
                         const struct scan_output *output, const struct work_options *work,
                         bool *any)
{
    struct scan_writer writer = {output, scan_name_width(list)};
    const struct scan_request request = {output->type, work, write_scanned, &writer};
    if (!output->json)
        scan_headings_to_text(&writer.text, writer.name_width);
    struct error *error = scan_buffers(dump, list, &request) ?: flush(&writer);
    buffer_release(&writer.text);
    *any = writer.any;
    return error;
}
