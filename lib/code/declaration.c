#include "code/declaration.h"

#include "base/text.h"
#include "code/c_type.h"
#include "code/demangle.h"

/* A build with line information embeds its PTX here, with a zero byte for each newline. */
#define PTX_SECTION ".nv_debug_ptx_txt"

static struct error *add_respelled(string_list *types, const char *start, const char *end)
{
    SCOPED(buffer_release) struct buffer raw = {0}, type = {0};
    start += strspn(start, " ");
    if (start >= end)
        return NULL; /* an empty pack */
    buffer_append(&raw, start, (size_t)(end - start));
    c_type_respell(buffer_string(&raw), &type);
    const char *text = buffer_string(&type);
    return buffer_check(&raw) ?: buffer_check(&type) ?: string_list_add(types, text);
}

/* The parameters are in the brackets that end the declaration. */
static struct error *read_symbol(const char *symbol, string_list *types)
{
    OWNED(free) char *declaration = NULL;
    TRY(demangle_with_params(symbol, &declaration));
    if (!text_ends_with(declaration, ")"))
        return NULL;
    const char *end = declaration + strlen(declaration) - 1, *start = end;
    for (size_t depth = 1; depth && start > declaration;) {
        start--;
        depth += (size_t)(*start == ')') - (*start == '(');
    }
    size_t depth = 0;
    for (const char *at = ++start; at <= end; at++) {
        if (at == end || (*at == ',' && !depth)) {
            TRY(add_respelled(types, start, at));
            start = at + 1;
        }
        depth += (size_t)(strchr("<({[", *at) != NULL) - (strchr(">)}]", *at) != NULL);
    }
    return NULL;
}

/* A compiler that does not mark pointers declares them as 64-bit integers. */
static struct short_text type_of_ptx_param(const char *line, bool marks_pointers)
{
    const char *type = text_after(line, ".param .");
    if (strstr(line, " .ptr "))
        return short_printf(PTX_POINTER);
    if (text_after(type, "f32 ") || text_after(type, "f64 "))
        return short_printf("%s", type[1] == '3' ? "float" : "double");
    const unsigned long bits = *type == 'u' || *type == 's' ? strtoul(type + 1, NULL, 10) : 0;
    return bits && (bits < 64 || marks_pointers) && !strchr(line, '[')
               ? short_printf("%lu" PTX_INTEGER, bits)
               : (struct short_text){0};
}

/* The next line that is not empty, or NULL. */
static const char *next_line(struct bytes ptx, const char *line)
{
    size_t at = (size_t)((const uint8_t *)line - ptx.data) + strlen(line);
    while (at < ptx.size && !ptx.data[at])
        at++;
    return cubin_string(ptx, at);
}

static const char *find_entry(struct bytes ptx, const char *kernel)
{
    for (const char *line = cubin_string(ptx, 0); line; line = next_line(ptx, line)) {
        const char *entry = strstr(line, ".entry ");
        const char *rest = entry ? text_after(entry + strlen(".entry "), kernel) : NULL;
        if (rest && strcmp(rest, "(") == 0)
            return line;
    }
    return NULL;
}

struct error *declaration_read_ptx(struct module *module, const struct symbol *kernel,
                                   string_list *types)
{
    struct bytes ptx = {0};
    TRY(error_ignore_malformed(cubin_load_named(&module->cubin, PTX_SECTION, &ptx)));
    const char *entry = find_entry(ptx, kernel->name);
    bool marks_pointers = false;
    for (const char *line = entry;
         line && (line = next_line(ptx, line)) && text_after(line, ".param .");)
        marks_pointers |= strstr(line, " .ptr ") != NULL;
    for (const char *line = entry;
         line && (line = next_line(ptx, line)) && text_after(line, ".param .");)
        TRY(string_list_add(types, type_of_ptx_param(line, marks_pointers).text));
    return NULL;
}

struct error *declaration_read(struct module *module, const struct symbol *kernel,
                               const string_list **types)
{
    *types = &module->declared_types;
    if (module->declared_kernel == kernel)
        return NULL;
    module->declared_kernel = NULL;
    string_list_release(&module->declared_types);
    module->declared_types = (string_list){0};
    TRY(read_symbol(kernel->name, &module->declared_types));
    if (!module->declared_types.count)
        TRY(declaration_read_ptx(module, kernel, &module->declared_types));
    module->declared_kernel = kernel;
    return NULL;
}
