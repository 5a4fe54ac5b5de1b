#include "analysis/result/source_folders.h"
#include "base/file.h"
#include "base/text.h"

#define LONGEST_LINE 1000
#define TAB "    "
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct error *source_lines_want(struct source_lines *source, struct source_file wanted,
                                uint32_t number)
{
    TRY(string_pool_adopt(&source->strings, &wanted.built_path));
    size_t index = 0, at = 0;
    while (index < source->files.count &&
           source->files.items[index].built_path != wanted.built_path)
        index++;
    if (index == source->files.count)
        TRY(VECTOR_PUSH(&source->files,
                        (struct source_file){wanted.built_path, wanted.built_size,
                                             wanted.built_time, wanted.in_library}));
    struct source_file *file = &source->files.items[index];
    while (at < file->lines.count && file->lines.items[at].number < number)
        at++;
    if (!number || (at < file->lines.count && file->lines.items[at].number == number))
        return NULL;
    TRY(VECTOR_RESERVE(&file->lines, file->lines.count + 1));
    struct source_line *line = &file->lines.items[at];
    memmove(line + 1, line, (file->lines.count++ - at) * sizeof *line);
    *line = (struct source_line){number};
    return NULL;
}

void source_lines_release(struct source_lines *source)
{
    VECTOR_EACH (file, &source->files)
        free(file->lines.items);
    free(source->files.items);
    string_pool_release(&source->strings);
}

static struct error *keep_line(struct source_lines *source, const char *start,
                               struct source_line *line)
{
    SCOPED(buffer_release) struct buffer text = {0};
    size_t whole = strcspn(start, "\r\n");
    while (whole && strchr(" \t", start[whole - 1]))
        whole--;
    size_t length = min_u64(whole, LONGEST_LINE);
    while (length && length < whole && (start[length] & 0xc0) == 0x80)
        length--;
    for (size_t i = 0; i < length; i++)
        buffer_append(&text, start[i] == '\t' ? TAB : start + i,
                      start[i] == '\t' ? strlen(TAB) : 1);
    buffer_text(&text, length < whole ? "..." : "");
    const char *kept = buffer_string(&text);
    TRY(buffer_check(&text) ?: string_pool_adopt(&source->strings, &kept));
    line->text = kept;
    return NULL;
}

/* A line ends in LF, CR LF or CR, as it does for the compiler. */
static struct error *keep_lines(struct source_lines *source, const char *text,
                                struct source_file *file)
{
    uint32_t number = 1;
    text = text_after(text, BYTE_ORDER_MARK) ?: text;
    VECTOR_EACH (line, &file->lines) {
        for (; *text && number < line->number; number++) {
            text += strcspn(text, "\r\n");
            text = text_after(text, "\r\n") ?: text + (*text != '\0');
        }
        if (*text)
            TRY(keep_line(source, text, line));
    }
    return NULL;
}

static const char *doubt_about(const struct source_file *file, const struct found_source *found)
{
    if (file->built_size && file->built_size != (uint64_t)found->status.st_size)
        return found->in_other_folder
                   ? "may be another file: its folder and size differ from the build's"
                   : "may have changed since the build: its size differs";
    if (file->built_time && (uint64_t)found->status.st_mtime <= file->built_time)
        return NULL;
    return file->built_size ? "has the size that was built, but is newer, and so may have changed"
                            : "may have changed since the build";
}

static struct error *read_file(struct source_lines *source, const struct source_folders *folders,
                               struct source_file *file)
{
    SCOPED(found_source_release) struct found_source found = {.fd = -1};
    SCOPED(buffer_release) struct buffer contents = {0};
    TRY(source_folders_find(folders, file, &found));
    /* Many projects have a "utils.h", so a library's file needs more than its name to be found. */
    if (found.fd < 0 || (file->in_library && found.shared_names == 1 &&
                         file->built_size != (uint64_t)found.status.st_size))
        return NULL;
    const char *path = found.path;
    TRY(string_pool_adopt(&source->strings, &path));
    file->path = path;
    file->doubt = "is not shown, because another file of that name fits as well";
    if (found.has_rival)
        return NULL;
    file->doubt = "cannot be read, or is larger than 16 MiB";
    struct error *error = file_read_all(found.fd, &contents, LARGEST_SOURCE_FILE);
    if (error)
        return error_ignore(error_ignore(error, ERROR_SYSTEM), ERROR_LIMIT);
    const char *text = buffer_string(&contents);
    TRY(buffer_check(&contents));
    file->doubt = "is not shown, because it has zero bytes, as UTF-16 has";
    if (strlen(text) != contents.size)
        return NULL;
    file->doubt = doubt_about(file, &found);
    return keep_lines(source, text, file);
}

struct error *source_lines_read(struct source_lines *source, const struct source_folders *folders)
{
    VECTOR_EACH (file, &source->files)
        TRY(read_file(source, folders, file));
    return NULL;
}
