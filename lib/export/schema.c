/*
 * The files in schemas/ say each thing once. Two keywords bring the definitions together:
 *   "$ref": "FILE#/POINTER"        stands for that part of another file (or all of it), merged in;
 *   "x-layout": ["TABLE", "TABLE.FIELD", ...]   adds fields of the layout to "properties".
 * Every property is required, since our keys are always present.
 */
#include "export/schema.h"

#include "base/embedded.h"
#include "base/text.h"

#define SUFFIX ".schema.json"

static struct error *checked(int status)
{
    return status ? error_no_memory() : NULL;
}

/* Copies the members of `from` that `into` lacks. The "properties" of both are combined. */
static struct error *merge(json_t *into, json_t *from)
{
    json_t *theirs = json_object_get(from, "properties");
    json_t *ours = json_object_get(into, "properties");
    if (theirs && ours)
        TRY(checked(json_object_update(theirs, ours) ||
                    json_object_set(into, "properties", theirs)));
    json_object_del(from, "$schema");
    json_object_del(from, "title");
    return checked(json_object_update_missing(into, from));
}

static struct error *expand(json_t *node, const struct layout *layout);

static struct error *resolve_reference(json_t *node, const struct layout *layout)
{
    const char *reference = json_member_string(node, "$ref");
    if (!reference || *reference == '#')
        return NULL;
    OWNED(free) char *copy = NULL;
    TRY(string_copy(&copy, reference));
    char *pointer = copy;
    OWNED(json_decref) json_t *file = NULL;
    TRY(json_parse(embedded_file(strsep(&pointer, "#")), &file));
    json_t *target = file;
    for (strsep(&pointer, "/"); pointer;)
        target = json_object_get(target, strsep(&pointer, "/"));
    if (!target)
        return error_new(ERROR_CORRUPT, "the schema refers to %s, which is missing", reference);
    json_object_del(node, "$ref");
    return expand(target, layout) ?: merge(node, target);
}

static json_t *describe_field(const struct field *field)
{
    static const char *const types[] = {
        [TYPE_UNSIGNED] = "integer",
        [TYPE_SIGNED] = "integer",
        [TYPE_BOOL] = "boolean",
        [TYPE_STRING] = "string",
    };
    const char *shared = field->type == TYPE_ADDRESS  ? "common" SUFFIX "#/$defs/address_or_null"
                         : field->type == TYPE_TRIPLE ? "common" SUFFIX "#/$defs/triple_or_null"
                                                      : NULL;
    if (shared)
        return json_pack("{s:s, s:s*}", "$ref", shared, "description", field->about);
    return json_pack("{s:[s,s], s:s*}", "type", field->names ? "string" : types[field->type],
                     "null", "description", field->about);
}

static struct error *add_fields(json_t *properties, const char *wanted, const struct layout *layout)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        const char *rest = text_after(wanted, kinds[kind].name);
        VECTOR_EACH (field, &layout->tables[kind].fields)
            if (rest && (!*rest || strcmp(rest + 1, field->name) == 0))
                TRY(checked(json_object_set_new(properties, field->name, describe_field(field))));
    }
    return NULL;
}

static struct error *resolve_layout(json_t *node, const struct layout *layout)
{
    const json_t *wanted = json_object_get(node, "x-layout");
    json_t *properties = json_object_get(node, "properties");
    for (size_t i = 0; i < json_array_size(wanted); i++)
        TRY(add_fields(properties, json_string_value(json_array_get(wanted, i)), layout));
    json_object_del(node, "x-layout");
    return NULL;
}

static struct error *require_all(json_t *node)
{
    json_t *properties = json_object_get(node, "properties");
    if (!properties || !json_object_get(node, "type"))
        return NULL;
    OWNED(json_decref) json_t *names = json_array();
    const char *name;
    json_t *property;
    json_object_foreach (properties, name, property)
        TRY(checked(json_array_append_new(names, json_string(name))));
    return checked(json_object_set(node, "required", names));
}

static struct error *expand(json_t *node, const struct layout *layout)
{
    for (size_t i = 0; i < json_array_size(node); i++)
        TRY(expand(json_array_get(node, i), layout));
    if (!json_is_object(node))
        return NULL;
    TRY(resolve_layout(node, layout));
    const char *key;
    json_t *member;
    json_object_foreach (node, key, member)
        TRY(expand(member, layout));
    return resolve_reference(node, layout) ?: require_all(node);
}

/* The other files hold only definitions. */
static bool is_whole_schema(const char *file)
{
    return text_ends_with(file, SUFFIX) && strcmp(file, "common" SUFFIX) != 0 &&
           strcmp(file, "rows" SUFFIX) != 0;
}

static struct error *no_such_schema(const char *name)
{
    SCOPED(buffer_release) struct buffer names = {0};
    for (const struct embedded_file *file = embedded_files; file->name; file++)
        if (is_whole_schema(file->name))
            buffer_printf(&names, " %.*s", (int)(strlen(file->name) - strlen(SUFFIX)), file->name);
    return error_new(ERROR_USAGE, "there is no schema '%s'; try:%s", name, buffer_string(&names));
}

static int append_text(const char *text, size_t size, void *out)
{
    buffer_append(out, text, size);
    return 0;
}

struct error *schema_print(const char *name, const struct layout *layout, struct buffer *out)
{
    const struct bytes text = embedded_file(short_printf("%s" SUFFIX, name).text);
    if (!text.size)
        return no_such_schema(name);
    OWNED(json_decref) json_t *schema = NULL;
    TRY(json_parse(text, &schema) ?: expand(schema, layout));
    TRY(checked(json_dump_callback(schema, append_text, out, JSON_INDENT(2))));
    buffer_u8(out, '\n');
    return buffer_check(out);
}
