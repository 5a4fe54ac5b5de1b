/*
 * member_paths ADDRESS QUERY... <CUBIN: answers for the type of the first parameter of the function
 * at ADDRESS. Each query is a path or a byte offset, and gives a line "path|offset|type", or
 * "none".
 */
#include "base/file.h"
#include "base/limits.h"
#include "base/text.h"
#include "code/dwarf/types.h"

#include <stdio.h>
#include <unistd.h>

static void answer(const struct debug_info *info, const struct debug_entry *type, const char *query)
{
    SCOPED(buffer_release) struct buffer path = {0}, spelled = {0};
    struct type_place place;
    uint64_t offset;
    if (text_to_number(query, &offset)) {
        place = type_path_at(info, type, offset, &path);
    } else if (type_find_path(info, type, query, &place)) {
        buffer_text(&path, query);
    } else {
        puts("none");
        return;
    }
    type_spell(info, place.type, &spelled);
    printf("%s|%" PRIu64 "|%s\n", buffer_string(&path), place.offset, buffer_string(&spelled));
}

static struct error *run(uint64_t address, char **queries)
{
    SCOPED(buffer_release) struct buffer image = {0};
    OWNED(source_close) struct source *source = NULL;
    SCOPED(cubin_release) struct cubin cubin = {0};
    OWNED(debug_info_free) struct debug_info *info = NULL;
    uint64_t budget = LIMIT_CUBIN_LOADED;
    TRY(file_read_all(STDIN_FILENO, &image, LIMIT_CUBIN_LOADED));
    TRY(source_from_memory(buffer_bytes(&image), &source));
    TRY(cubin_open(source, (struct extent){0, image.size}, &budget, &cubin));
    TRY(debug_info_read(&cubin, &info));
    const struct debug_entry *function = debug_info_function(info, address);
    if (!function || !function->descendants)
        return error_new(ERROR_USAGE, "no function with parameters starts there");
    for (; *queries; queries++)
        answer(info, type_target(info, function + 1), *queries);
    return NULL;
}

int main(int argc, char **argv)
{
    uint64_t address;
    if (argc < 2 || !text_to_number(argv[1], &address))
        return EXIT_FAILURE;
    OWNED(error_free) struct error *error = run(address, argv + 2);
    if (error)
        fprintf(stderr, "%s\n", error->message);
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
