#include "dump/layout.h"

#include "base/embedded.h"
#include "base/text.h"

#define LAYOUT_VERSION 1
#define INVALID(...) error_new(ERROR_USAGE, __VA_ARGS__)

static struct error *parse_type(const char *name, struct field *field)
{
    static const struct {
        const char *name;
        enum field_type type;
        uint32_t size;
    } types[] = {
        {"u8", TYPE_UNSIGNED, 1},     {"u16", TYPE_UNSIGNED, 2},  {"u32", TYPE_UNSIGNED, 4},
        {"u64", TYPE_UNSIGNED, 8},    {"i8", TYPE_SIGNED, 1},     {"i16", TYPE_SIGNED, 2},
        {"i32", TYPE_SIGNED, 4},      {"i64", TYPE_SIGNED, 8},    {"bool", TYPE_BOOL, 4},
        {"address", TYPE_ADDRESS, 8}, {"string", TYPE_STRING, 8}, {"triple", TYPE_TRIPLE, 12},
    };
    for (size_t i = 0; name && i < COUNT_OF(types); i++) {
        if (strcmp(name, types[i].name) == 0) {
            field->type = types[i].type;
            field->size = types[i].size;
            return NULL;
        }
    }
    return INVALID("\"type\" must be u8 to u64, i8 to i64, bool, address, string or triple");
}

static const struct field *find_field(const struct table_layout *table, const char *name)
{
    VECTOR_EACH (field, &table->fields)
        if (strcmp(field->name, name) == 0)
            return field;
    return NULL;
}

/* The keys that JSON gives a table's rows besides their fields; see lib/export. */
static bool is_built_in_key(enum kind kind, const char *name)
{
#define FLAT_ROW " dump status extra "
    static const char *const keys[KIND_COUNT] = {
        [KIND_METADATA] = " extra ",
        [KIND_DEVICES] = FLAT_ROW "contexts grids sms ",
        [KIND_CONTEXTS] = FLAT_ROW "device modules ",
        [KIND_MODULES] = FLAT_ROW "device context module_row elfimg_bytes relfimg_bytes ",
        [KIND_GRIDS] = FLAT_ROW "device kernel kernel_short library param_bytes constbanks ",
        [KIND_BANKS] = FLAT_ROW "device grid ",
        [KIND_SMS] = FLAT_ROW "device blocks ",
        [KIND_BLOCKS] = FLAT_ROW "device sm shared_bytes warps ",
        [KIND_WARPS] = FLAT_ROW "device sm grid block uniform_registers uniform_predicates "
                                "barriers lanes ",
        [KIND_LANES] = FLAT_ROW "device sm grid block warp local_bytes local_address registers "
                                "predicates backtrace frames ",
        [KIND_BACKTRACE] = FLAT_ROW "device sm grid block warp lane thread ",
    };
    return strstr(keys[kind], short_printf(" %s ", name).text);
}

static struct error *check_name(const struct table_layout *table, enum kind kind, const char *name)
{
    if (!name || !*name || name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")])
        return INVALID("\"name\" must be made of lower-case letters, digits and _");
    if (is_built_in_key(kind, name))
        return INVALID("the tools give these rows a key of that name already");
    return find_field(table, name) ? INVALID("the name is used twice") : NULL;
}

static struct error *parse_field(struct layout *layout, enum kind kind, const json_t *entry)
{
    struct table_layout *table = &layout->tables[kind];
    struct field field = {json_member_string(entry, "name"),
                          .about = json_member_string(entry, "about")};
    TRY(check_name(table, kind, field.name)
            ?: parse_type(json_member_string(entry, "type"), &field));
    uint64_t offset;
    if (!json_member_uint(entry, "offset", LAYOUT_ROW_SIZE - field.size, &offset))
        return INVALID("\"offset\" must be a number from 0 to %" PRIu32,
                       LAYOUT_ROW_SIZE - field.size);
    field.offset = (uint32_t)offset;
    const char *enumeration = json_member_string(entry, "enum");
    if (enumeration) {
        field.names = json_object_get(json_object_get(layout->document, "enums"), enumeration);
        if (!json_is_object(field.names) || field.type != TYPE_UNSIGNED)
            return INVALID("\"enum\" needs an unsigned type and an entry in \"enums\"");
    }
    const char *flag = json_member_string(entry, "valid_if");
    field.valid_if = flag ? find_field(table, flag) : NULL;
    if (flag && (!field.valid_if || field.valid_if->type != TYPE_BOOL))
        return INVALID("\"valid_if\" must name an earlier bool field");
    table->size = (uint32_t)max_u64(table->size, field.offset + field.size);
    return VECTOR_PUSH(&table->fields, field);
}

static struct error *parse_table(struct layout *layout, enum kind kind, const json_t *description)
{
    struct table_layout *table = &layout->tables[kind];
    const json_t *fields = json_object_get(description, "fields");
    uint64_t size;
    if (!json_is_array(fields) || !json_member_uint(description, "size", LAYOUT_ROW_SIZE, &size))
        return INVALID("needs a \"size\" of at most %d and an array of \"fields\"",
                       LAYOUT_ROW_SIZE);
    table->size = (uint32_t)size;
    /* Fields point at each other, so they must never move. */
    TRY(VECTOR_RESERVE(&table->fields, json_array_size(fields)));
    for (size_t i = 0; i < json_array_size(fields); i++) {
        const json_t *entry = json_array_get(fields, i);
        TRY(error_at(parse_field(layout, kind, entry), "field %zu (%s)", i + 1,
                     json_member_string(entry, "name") ?: "no name"));
    }
    return NULL;
}

#define DESCRIBE_FIELD(id, kind, name) [id] = {KIND_##kind, name},

static const struct {
    enum kind kind;
    const char *name;
} known_fields[] = {KNOWN_FIELDS(DESCRIBE_FIELD)};

static struct error *bind_known_fields(struct layout *layout)
{
    for (size_t id = 0; id < FIELD_COUNT; id++) {
        layout->known[id] =
            find_field(&layout->tables[known_fields[id].kind], known_fields[id].name);
        if (!layout->known[id])
            return INVALID("table %s lacks the field \"%s\", which the tools need",
                           kinds[known_fields[id].kind].name, known_fields[id].name);
    }
    return NULL;
}

/*
 * A user's layout may move a field that the code relies on, or change an integer's width. It may
 * not otherwise change the field's type.
 */
static struct error *check_known_types(const struct layout *layout)
{
    static const char *const type_names[] = {
        [TYPE_UNSIGNED] = "u8 to u64", [TYPE_SIGNED] = "i8 to i64", [TYPE_BOOL] = "bool",
        [TYPE_ADDRESS] = "address",    [TYPE_STRING] = "string",    [TYPE_TRIPLE] = "triple",
    };
    OWNED(layout_free) struct layout *built_in = NULL;
    TRY(layout_load(NULL, &built_in));
    for (size_t id = 0; id < FIELD_COUNT; id++)
        if (layout->known[id]->type != built_in->known[id]->type)
            return INVALID("table %s: the tools need the field \"%s\" to have the type %s",
                           kinds[known_fields[id].kind].name, known_fields[id].name,
                           type_names[built_in->known[id]->type]);
    return NULL;
}

static struct error *keep_document(void *context, json_t *document)
{
    struct layout *layout = context;
    if (layout->document)
        return INVALID("a layout is one JSON object, but more follows");
    layout->document = json_incref(document);
    return NULL;
}

static struct error *parse_layout(struct layout *layout)
{
    uint64_t version;
    if (!json_member_uint(layout->document, "layout", LAYOUT_VERSION, &version))
        return INVALID("not a layout file: it needs \"layout\": %d", LAYOUT_VERSION);
    const json_t *tables = json_object_get(layout->document, "tables");
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        const char *name = kinds[kind].name;
        if (kinds[kind].content == CONTENT_TABLE)
            TRY(error_at(parse_table(layout, kind, json_object_get(tables, name)), "table %s",
                         name));
    }
    return bind_known_fields(layout);
}

struct error *layout_load(const char *path, struct layout **loaded)
{
    OWNED(layout_free) struct layout *layout = NULL;
    TRY(ALLOC(&layout, 1));
    TRY(path ? jsonfile_each(path, keep_document, layout)
             : json_parse(embedded_file("layout.json"), &layout->document));
    TRY(error_at(parse_layout(layout), "%s", path ?: "built-in layout"));
    if (path)
        TRY(error_at(check_known_types(layout), "%s", path));
    *loaded = TAKE(layout);
    return NULL;
}

void layout_free(struct layout *layout)
{
    if (!layout)
        return;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        free(layout->tables[kind].fields.items);
    json_decref(layout->document);
    free(layout);
}
