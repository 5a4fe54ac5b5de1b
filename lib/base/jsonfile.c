#include "base/jsonfile.h"

#include "base/file.h"
#include "base/limits.h"

#include <fcntl.h>
#include <iconv.h>
#include <pthread.h>
#include <setjmp.h>
#include <unistd.h>

/*
 * jansson's lexer carries on after a failed allocation, and then reads past its own buffer. So
 * that failure jumps out of the parser, at the cost of leaking what it had built.
 */
static _Thread_local jmp_buf *way_out;

static void *allocate_or_leave(size_t size)
{
    void *block = malloc(size);
    if (!block && way_out)
        longjmp(*TAKE(way_out), 1);
    return block;
}

static void set_allocator(void)
{
    json_set_alloc_funcs(allocate_or_leave, free);
}

static struct error *parse(struct bytes text, size_t flags, json_t **value, json_error_t *problem)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_allocator);
    jmp_buf here;
    if (setjmp(here))
        return error_no_memory();
    way_out = &here;
    *value = json_loadb(text.size ? (const char *)text.data : "", text.size,
                        flags | JSON_REJECT_DUPLICATES, problem);
    way_out = NULL;
    return *value ? NULL : error_new(ERROR_CORRUPT, "invalid JSON: %s", problem->text);
}

struct error *json_parse(struct bytes text, json_t **value)
{
    json_error_t problem = {0};
    return parse(text, 0, value, &problem);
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

/* JSON starts with an ASCII character, so UTF-16 shows even without its mark. */
static const char *utf16_flavour(const struct buffer *text)
{
    const uint16_t first = text->size >= 2 ? load_u16(text->data) : 0;
    if (first == 0xfeff || (first && first < 0x80))
        return "UTF-16LE";
    return first == 0xfffe || (first && !(first & 0xff)) ? "UTF-16BE" : NULL;
}

static struct error *convert_to_utf8(struct buffer *text, const char *encoding)
{
    SCOPED(buffer_release) struct buffer converted = {0};
    TRY(buffer_resize(&converted, 2 * text->size));
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return error_system("cannot read %s; save the file as UTF-8", encoding);
    char *from = (char *)text->data, *to = (char *)converted.data;
    size_t left = text->size, room = converted.size;
    iconv(converter, &from, &left, &to, &room);
    iconv_close(converter);
    if (left)
        return error_new(ERROR_CORRUPT, "neither UTF-8 nor valid %s", encoding);
    text->size = 0;
    buffer_append(text, converted.data, converted.size - room);
    return buffer_check(text);
}

/* White space, byte order marks (joined files have several) and the end mark of DOS. */
static size_t filler_length(struct bytes text)
{
    size_t at = 0;
    for (;;) {
        if (at < text.size && text.data[at] && strchr(" \t\r\n\x1a", text.data[at]))
            at++;
        else if (text.size - at >= 3 && memcmp(text.data + at, "\xef\xbb\xbf", 3) == 0)
            at += 3;
        else
            return at;
    }
}

static void advance(struct bytes *text, size_t size, size_t *line)
{
    for (size_t i = 0; i < size; i++)
        *line += text->data[i] == '\n';
    *text = (struct bytes){text->data + size, text->size - size};
}

static struct error *each_value(struct bytes text, json_visitor *visit, void *context)
{
    for (size_t line = 1;;) {
        advance(&text, filler_length(text), &line);
        if (!text.size)
            return NULL;
        OWNED(json_decref) json_t *value = NULL;
        json_error_t problem = {0};
        struct error *error = parse(text, JSON_DISABLE_EOF_CHECK, &value, &problem);
        if (error)
            return error_at(error, "line %zu", line + (size_t)problem.line - 1);
        TRY(error_at(visit(context, value), "line %zu", line));
        advance(&text, (size_t)problem.position, &line);
    }
}

static struct error *read_text(const char *path, struct buffer *text)
{
    SCOPED(fd_close)
    int fd = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_system("cannot open");
    TRY(file_read_all(fd, text, LIMIT_JSON_FILE));
    const char *encoding = utf16_flavour(text);
    return encoding ? convert_to_utf8(text, encoding) : NULL;
}

struct error *jsonfile_each(const char *path, json_visitor *visit, void *context)
{
    SCOPED(buffer_release) struct buffer text = {0};
    return error_at(read_text(path, &text) ?: each_value(buffer_bytes(&text), visit, context), "%s",
                    path);
}
