#include "diff/print.h"

#include "base/emit.h"
#include "buffers/print.h"
#include "diff/print_buffers.h"
#include "memory/element_text.h"

void diff_run_name(struct buffer *out, const struct diff_run *run)
{
    if (run->buffer)
        gpu_buffer_location(out, run->buffer, run->address_a);
    else if (run->variable)
        buffer_printf(out, "%s+%" PRIu64, run->variable->name, run->offset);
    else if (run->param)
        buffer_printf(out, "param:%" PRIu32 "+%" PRIu64, run->param->ordinal, run->offset);
}

static struct buffer *start_line(const struct diff_printer *printer, const char *aspect)
{
    emit_object(&printer->out->text, NULL);
    emit_string(&printer->out->text, "aspect", aspect);
    return &printer->out->text;
}

static struct error *end_line(const struct diff_printer *printer)
{
    emit_line_end(&printer->out->text);
    return printer_drain(printer->out);
}

static struct error *write_fact(void *printer, const struct diff_fact *fact)
{
    struct buffer *out = start_line(printer, aspect_name(fact->aspect));
    emit_string(out, "noise", noise_name(fact->noise));
    emit_string(out, "item", fact->item);
    emit_string(out, "value_a", fact->a);
    emit_string(out, "value_b", fact->b);
    return end_line(printer);
}

static void emit_values(struct buffer *out, const char *key, const struct diff_run *run,
                        const uint64_t *values)
{
    emit_array(out, key);
    for (size_t i = 0; i < run->count && i < DIFF_VALUES_KEPT; i++)
        emit_element(out, NULL, run->type, values[i]);
    emit_array_end(out);
}

static struct error *write_run(void *printer, const struct diff_run *run)
{
    SCOPED(buffer_release) struct buffer name = {0};
    diff_run_name(&name, run);
    const char *text = name.size ? buffer_string(&name) : NULL;
    TRY(buffer_check(&name));
    struct buffer *out = start_line(printer, aspect_name(ASPECT_MEMORY));
    emit_string(out, "noise", noise_name(run->noise));
    emit_string(out, "name", text);
    emit_address(out, "address_a", run->address_a);
    emit_address(out, "address_b", run->address_b);
    emit_string(out, "type", run->type->name);
    emit_uint(out, "count", run->count);
    emit_values(out, "a", run, run->a);
    emit_values(out, "b", run, run->b);
    emit_bool(out, "pairing_guessed", run->pairing_guessed);
    return end_line(printer);
}

/* If some changes are of doubtful type, a count of 0 proves nothing, and is written as null. */
static void emit_figures(struct buffer *out, const struct tally *tally)
{
    const struct changes *sure = &tally->sure;
    const uint64_t doubtful = tally_doubtful(tally);
    emit_uint(out, "doubtful", doubtful);
    if (sure->finite)
        emit_real(out, "largest_difference", sure->largest, false);
    else
        emit_null(out, "largest_difference");
    EMIT_IF(sure->new_nans || !doubtful, emit_uint, out, "new_nans", sure->new_nans);
    EMIT_IF(sure->new_infinities || !doubtful, emit_uint, out, "new_infinities",
            sure->new_infinities);
}

static struct error *write_region(void *printer, const struct diff_region *region)
{
    const struct tally *tally = &region->tally;
    const struct element_type *type = tally->types->type;
    const bool one_type = tally->type_count == 1;
    struct buffer *out = start_line(printer, "region");
    emit_address(out, "address_a", region->a->address);
    emit_address(out, "address_b", region->b->address);
    emit_uint(out, "size", region->a->bytes.size);
    emit_string(out, "type", one_type ? type->name : NULL);
    emit_uint(out, "changed", tally->changed);
    emit_object(out, "changed_by_type");
    for (size_t i = 0; i < tally->type_count; i++)
        emit_uint(out, tally->types[i].type->name, tally->types[i].changed);
    emit_object_end(out);
    emit_uint(out, "first_offset", tally->first_offset);
    const struct tensor_index first = {1, {tally->first_offset / type->size}};
    EMIT_IF(one_type, emit_index, out, "first_index", &first);
    emit_figures(out, tally);
    emit_bool(out, "pairing_guessed", region->pairing_guessed);
    return end_line(printer);
}

static struct error *write_buffer(void *printer, const struct diff_buffer *changed,
                                  const struct change_map *map)
{
    diff_buffer_emit_members(start_line(printer, "buffer"), changed, map);
    return end_line(printer);
}

static void emit_start(struct buffer *out, const char *key, const struct region *region)
{
    if (region)
        emit_address(out, key, region->address);
    else
        emit_null(out, key);
}

static struct error *write_driver_region(void *printer, const struct region *a,
                                         const struct region *b, uint64_t size, const char *reason)
{
    struct buffer *out = start_line(printer, "driver_region");
    emit_start(out, "address_a", a);
    emit_start(out, "address_b", b);
    emit_uint(out, "size", size);
    emit_string(out, "reason", reason);
    return end_line(printer);
}

static struct error *write_skipped(void *printer, enum aspect aspect, const char *reason)
{
    struct buffer *out = start_line(printer, "not_compared");
    emit_string(out, "item", aspect_name(aspect));
    emit_string(out, "reason", reason);
    return end_line(printer);
}

struct diff_listener diff_json_listener(struct diff_printer *printer)
{
    return (struct diff_listener){
        .context = printer,
        .fact = write_fact,
        .run = printer->summary ? NULL : write_run,
        .region = printer->summary ? write_region : NULL,
        .buffer = write_buffer,
        .takes_runs_of_buffers = !printer->summary,
        .driver_region = printer->request->all ? write_driver_region : NULL,
        .skipped = write_skipped,
    };
}
