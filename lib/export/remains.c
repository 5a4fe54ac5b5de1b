#include "export/remains.h"

#include "analysis/result/library.h"
#include "analysis/result/short_name.h"
#include "base/text.h"
#include "code/demangle.h"

void remains_release(struct remains *remains)
{
    string_list_release(&remains->function_names);
}

static void start_line(struct buffer *out, const char *label, uint64_t count, const char *unit)
{
    buffer_printf(out, "    %-11s%" PRIu64 " %s%s", label, count, unit, plural(count));
}

static void end_list(struct buffer *out, uint64_t count)
{
    if (count > REMAINS_NAMED)
        buffer_printf(out, " and %" PRIu64 " more", count - REMAINS_NAMED);
    buffer_u8(out, '\n');
}

static struct error *print_functions(const struct remains *remains, struct buffer *out)
{
    OWNED(json_decref) json_t *rules = NULL;
    TRY(library_rules_load(&rules));
    start_line(out, "code", remains->functions, "function");
    VECTOR_EACH (symbol, &remains->function_names) {
        OWNED(free) char *name = NULL;
        SCOPED(buffer_release) struct buffer short_name = {0};
        TRY(demangle(*symbol, &name));
        name_append_short(&short_name, name, rules);
        buffer_text(out, symbol == remains->function_names.items ? ": " : ", ");
        text_escape(out, buffer_string(&short_name));
        TRY(buffer_check(&short_name));
    }
    end_list(out, remains->functions);
    buffer_printf(out, "    %-11sthose of the module's variables%s%s%s\n", "names",
                  remains->has_lines ? "; the paths of its source files" : "",
                  remains->has_dwarf ? "; all its functions and types" : "",
                  remains->has_assertion ? "; the text of the assert" : "");
    return NULL;
}

static void print_amount(struct buffer *out, const char *label, uint64_t count, const char *unit,
                         const char *rest)
{
    if (!count)
        return;
    start_line(out, label, count, unit);
    buffer_printf(out, "%s\n", rest);
}

static void print_global(const struct remains *remains, struct buffer *out)
{
    start_line(out, "memory", remains->global_bytes, "byte");
    for (size_t i = 0; i < min_u64(remains->global_places, REMAINS_NAMED); i++)
        buffer_printf(out, "%s%" PRIu64 " at 0x%" PRIx64, i ? ", " : ": ",
                      remains->first_places[i].size, remains->first_places[i].address);
    end_list(out, remains->global_places);
}

struct error *remains_print(const struct remains *remains, struct buffer *out)
{
    if (remains->functions)
        TRY(print_functions(remains, out));
    print_amount(out, "code", remains->whole_cubins, "cubin", " whole, which could not be read");
    print_amount(out, "parameters", remains->param_bytes, "byte", "");
    if (remains->global_bytes)
        print_global(remains, out);
    print_amount(out, "memory", remains->shared_bytes, "byte", " of shared memory");
    print_amount(out, "memory", remains->local_bytes, "byte", " of local memory");
    print_amount(out, "registers", remains->registers, "value", "");
    buffer_printf(out, "    %-11s%s\n", "tables",
                  "where memory and threads were; the GPU, its driver and the time");
    if (remains->search_cut_short)
        buffer_text(out,
                    "    The search for needless words ran out of work, so some may remain.\n");
    return buffer_check(out);
}
