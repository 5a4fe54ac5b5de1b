#include "pack/archive/original.h"

#include "pack/archive/buffers_copy.h"
#include "pack/archive/writers.h"
#include "source/copy.h"

#include <unistd.h>

/* Whether the file at `copy` stands for the operand's bytes, all of which could be read. */
static struct error *is_copy(const char *operand, const char *copy, const struct work_options *work,
                             bool *equal, struct error **flaw)
{
    SCOPED(input_release) struct input original = {0}, other = {0};
    *equal = false;
    TRY(input_open(operand, &original) ?: error_at(input_open(copy, &other), "%s", copy));
    if (other.source)
        TRY(error_at(source_equals_input(other.source, &original, work, equal), "%s", copy));
    if (original.stream)
        *flaw = stream_take_flaw(original.stream);
    return NULL;
}

static struct error *is_copy_of_source(struct source *original, const char *copy,
                                       const struct work_options *work, bool *equal)
{
    OWNED(source_close) struct source *other = NULL;
    return source_open(copy, &other)
               ?: source_equals_input(other, &(struct input){original}, work, equal);
}

struct error *original_is_archived(const char *operand, struct source *opened, const char *member,
                                   const struct work_options *work, bool *equal)
{
    struct stat status;
    *equal = false;
    if (lstat(member, &status) < 0 || !S_ISREG(status.st_mode))
        return NULL;
    OWNED(error_free) struct error *flaw = NULL;
    OWNED(error_free)
    struct error *error = opened ? is_copy_of_source(opened, member, work, equal)
                                 : is_copy(operand, member, work, equal, &flaw);
    return error_is(error, ERROR_MEMORY) || error_is(error, ERROR_INTERRUPTED) ? TAKE(error) : NULL;
}

struct error *original_check_removable(const char *operand, const char *copy)
{
    struct stat status;
    if (strcmp(operand, "-") == 0 || lstat(operand, &status) < 0 || !S_ISREG(status.st_mode))
        return error_new(ERROR_USAGE,
                         "--rm deletes only regular files, not folders, links or pipes");
    if (outfile_descriptor(copy) >= 0 || (stat(copy, &status) == 0 && !S_ISREG(status.st_mode)))
        return error_new(ERROR_USAGE, "--rm needs an output file that can be read back");
    if (path_is_same_file(operand, copy))
        return error_new(ERROR_USAGE, "--rm would delete the output, which is the same file");
    return writers_check_none(operand);
}

struct error *original_remove(const char *operand, const char *copy,
                              const struct work_options *work)
{
    bool equal = false;
    struct error *flaw = NULL;
    TRY(writers_check_none(operand));
    TRY(error_at(is_copy(operand, copy, work, &equal, &flaw) ?: flaw, "not removed"));
    if (!equal)
        return error_new(ERROR_STORAGE, "not removed: it differs from %s, and may have changed",
                         copy);
    return unlink(operand) < 0 ? error_system("cannot remove")
                               : buffers_remove_original(operand, copy);
}
