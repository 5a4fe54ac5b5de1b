#include "base/jsonfile.h"

#include "base/limits.h"

#include <pthread.h>
#include <stdio.h>

/*
 * jansson's lexer ignores a failed allocation, and would go on with a string that lacks some of
 * its bytes. Refusing every later allocation of that parse makes it stop.
 */
static _Thread_local bool parsing, memory_ran_out;

static void *allocate(size_t size)
{
    void *block = parsing && memory_ran_out ? NULL : malloc(size);
    memory_ran_out |= !block;
    return block;
}

static void set_allocator(void)
{
    json_set_alloc_funcs(allocate, free);
}

static void start_parse(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_allocator);
    parsing = true;
    memory_ran_out = false;
}

static struct error *finish_parse(const json_t *value, const json_error_t *problem)
{
    parsing = false;
    if (value)
        return NULL;
    return memory_ran_out ? error_no_memory()
                          : error_new(ERROR_CORRUPT, "invalid JSON: %s", problem->text);
}

struct error *json_parse(struct bytes text, json_t **value)
{
    json_error_t problem = {0};
    start_parse();
    *value = json_loadb(text.size ? (const char *)text.data : "", text.size, JSON_REJECT_DUPLICATES,
                        &problem);
    return finish_parse(*value, &problem);
}

bool json_member_uint(const json_t *object, const char *key, uint64_t most, uint64_t *value)
{
    const json_t *member = json_object_get(object, key);
    *value = (uint64_t)json_integer_value(member);
    return json_is_integer(member) && json_integer_value(member) >= 0 && *value <= most;
}

const char *json_member_string(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

enum file_shape {
    SHAPE_VALUES,
    SHAPE_LINES,
    SHAPE_RECORDS
};

struct reader {
    FILE *file;
    enum file_shape shape;
    size_t line;         /* of the next byte */
    size_t line_of_last; /* of the last byte that was read */
    uint64_t size;       /* of what was read of the present value; for SHAPE_VALUES, of the file */
    bool saw_nul, in_array;
};

DEFINE_OWNED(fclose, FILE)

static uint64_t size_limit(const struct reader *reader)
{
    return reader->shape == SHAPE_LINES ? LIMIT_JSON_LINE : LIMIT_JSON_FILE;
}

static int next_byte(struct reader *reader)
{
    const int byte = ++reader->size > size_limit(reader) ? EOF : getc_unlocked(reader->file);
    reader->line_of_last = reader->line;
    reader->line += byte == '\n';
    reader->saw_nul |= !byte;
    return byte;
}

/* Jansson gets one byte at a time, so that it takes nothing of the next value. */
static size_t give_byte(void *buffer, size_t size, void *reader)
{
    const int byte = next_byte(reader);
    *(uint8_t *)buffer = (uint8_t)byte;
    return byte != EOF;
}

/* The error that made next_byte return EOF, or NULL if the file has simply ended. */
static struct error *reader_trouble(const struct reader *reader)
{
    if (ferror(reader->file))
        return error_system("cannot read");
    if (reader->size <= size_limit(reader))
        return NULL;
    return error_new(ERROR_LIMIT, "%s than the limit of %" PRIu64 " bytes",
                     reader->shape == SHAPE_VALUES ? "larger" : "longer", size_limit(reader));
}

static struct error *read_value(struct reader *reader, json_t **value)
{
    json_error_t problem = {0};
    start_parse();
    *value = json_load_callback(give_byte, reader, JSON_REJECT_DUPLICATES | JSON_DISABLE_EOF_CHECK,
                                &problem);
    OWNED(error_free) struct error *error = finish_parse(*value, &problem);
    TRY(reader_trouble(reader));
    if (error && (reader->saw_nul || json_error_code(&problem) == json_error_invalid_utf8))
        return error_new(
            ERROR_CORRUPT,
            "not UTF-8, as JSON must be; `iconv -f UTF-16 -t UTF-8` or the like converts it");
    return TAKE(error);
}

static bool skip_text(struct reader *reader, const char *text)
{
    while (*text && next_byte(reader) == (uint8_t)*text)
        text++;
    return !*text;
}

/* Consumes a byte between values. Sets `*starts_value` if the byte is not a separator. */
static struct error *take_separator(struct reader *reader, int byte, bool *starts_value)
{
    const bool is_array_mark = reader->in_array ? byte == ',' || byte == ']' : byte == '[';
    if (reader->shape == SHAPE_RECORDS && is_array_mark) {
        reader->in_array = byte != ']';
        return NULL;
    }
    /* Files that were joined with `cat` have a byte order mark before each part. */
    if (byte == 0xef)
        return skip_text(reader, "\xbb\xbf") ? NULL : error_new(ERROR_CORRUPT, "invalid JSON");
    if (byte && strchr("<|=>", byte)) {
        char rest[] = "======";
        const bool marker = skip_text(reader, memset(rest, byte, strlen(rest)));
        return error_new(ERROR_CORRUPT, marker ? "a conflict marker, left by a merge"
                                               : "invalid JSON: '[' or '{' expected");
    }
    *starts_value = !byte || !strchr(" \t\r\n", byte);
    return NULL;
}

/* Moves to the start of the next value, if there is one. */
static struct error *find_value(struct reader *reader, bool *found)
{
    if (reader->shape != SHAPE_VALUES)
        reader->size = 0;
    *found = false;
    while (!*found) {
        const size_t line = reader->line;
        const int byte = next_byte(reader);
        if (byte == EOF)
            return reader_trouble(reader)
                       ?: reader->in_array ? error_new(ERROR_TRUNCATED, "the array has no end")
                                           : NULL;
        TRY(error_at(take_separator(reader, byte, found), "line %zu", line));
        if (*found)
            ungetc(byte, reader->file);
    }
    reader->size--;
    return NULL;
}

static struct error *each_value(const char *path, enum file_shape shape, json_visitor *visit,
                                void *context)
{
    const bool standard = strcmp(path, "-") == 0;
    OWNED(fclose) FILE *opened = standard ? NULL : fopen(path, "re");
    if (!standard && !opened)
        return error_system("cannot open");
    struct reader reader = {opened ?: stdin, shape, .line = 1};
    for (bool found = false;;) {
        TRY(find_value(&reader, &found));
        if (!found)
            return NULL;
        OWNED(json_decref) json_t *value = NULL;
        const size_t start = reader.line;
        struct error *error = read_value(&reader, &value);
        /* A missing brace is noticed only on the next line, so blame a record's first line. */
        const size_t line = error && shape == SHAPE_VALUES ? reader.line_of_last : start;
        TRY(error_at(error ?: visit(context, value), "line %zu", line));
    }
}

struct error *jsonfile_each(const char *path, json_visitor *visit, void *context)
{
    return error_at(each_value(path, SHAPE_VALUES, visit, context), "%s", path);
}

struct error *jsonfile_each_line(const char *path, json_visitor *visit, void *context)
{
    return error_at(each_value(path, SHAPE_LINES, visit, context), "%s", path);
}

struct error *jsonfile_each_record(const char *path, json_visitor *visit, void *context)
{
    return error_at(each_value(path, SHAPE_RECORDS, visit, context), "%s", path);
}
