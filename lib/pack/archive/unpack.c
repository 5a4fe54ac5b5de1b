#include "pack/archive/unpack.h"

#include "pack/archive/buffers_copy.h"
#include "pack/archive/original.h"
#include "pack/archive/save.h"
#include "pack/format/mend.h"
#include "pack/format/reader.h"
#include "salvage/holes.h"
#include "source/copy.h"

static struct error *copy_stream(struct stream *stream, struct outfile *out,
                                 const struct work_options *work, struct pack_warnings *warnings)
{
    SCOPED(buffer_release) struct buffer chunk = {0};
    TRY(buffer_resize(&chunk, MIB(1)));
    for (size_t got = chunk.size; got == chunk.size;) {
        got = stream_read(stream, chunk.data, chunk.size);
        TRY(outfile_write_sparse(out, chunk.data, got) ?: progress_report(work, out->size, 0));
    }
    warnings->early_end = stream_take_flaw(stream);
    if (warnings->early_end && warnings->early_end->kind != ERROR_TRUNCATED)
        return TAKE(warnings->early_end);
    warnings->problem = pack_check_size(stream_head(stream), out->size);
    return NULL;
}

static struct error *copy_source(struct source *source, struct outfile *out,
                                 const struct work_options *work, struct pack_warnings *warnings,
                                 struct error **loss)
{
    uint8_t start[ELF_HEADER_SIZE];
    const struct bytes head = {start, min_u64(source->size, sizeof start)};
    TRY(source_read(source, 0, start, head.size));
    warnings->problem = pack_check_size(head, source->size);
    OWNED(error_free) struct error *error = source_copy(source, out, work);
    const struct directory *directory = pack_directory(source);
    if (!error_is_damage(error) || !directory || !directory->files.names.count)
        return TAKE(error);
    /* A .cudref has lost some of what it shares, which must not cost the rest. */
    uint64_t lost = 0;
    TRY(holes_write_rest(source, out, work, &lost));
    if (!lost)
        return TAKE(error);
    *loss = error_new(ERROR_STORAGE,
                      "%s; the dump was written with zeros for the %s that are lost, and is marked "
                      "as damaged",
                      error->message, format_size(lost).text);
    return NULL;
}

struct error *unpack_dump_to(const char *operand, const char *path,
                             const struct save_request *request, struct pack_warnings *warnings)
{
    const struct work_options *work = &request->options.work;
    SCOPED(input_release) struct input input = {0};
    TRY(input_open(operand, &input) ?: save_check_input(&input));
    const bool remove = request->remove && !input.only_copy;
    if (remove)
        TRY(original_check_removable(operand, path));
    const unsigned flags = (request->replace ? OUTFILE_REPLACE : 0U) | (remove ? OUTFILE_SYNC : 0U);
    OWNED(outfile_close) struct outfile *out = NULL;
    OWNED(error_free) struct error *loss = NULL;
    TRY(outfile_create(path, input.permissions, flags, &out));
    TRY(input.stream ? copy_stream(input.stream, out, work, warnings)
                     : copy_source(input.source, out, work, warnings, &loss));
    TRY(outfile_commit(out));
    if (remove && !loss && input.source && input.source->labels.count)
        request->warn(operand, "warning: a plain dump has no place for its labels");
    TRY(buffers_copy(source_home(input.source, operand), path, request));
    input_release(&input);
    if (loss)
        return TAKE(loss);
    return remove ? original_remove(operand, path, work) : NULL;
}

struct error *unpack_verify(struct source *source, const struct pack_options *options,
                            struct error **problem)
{
    OWNED(dump_close) struct dump *dump = NULL;
    TRY(source_copy(source, NULL, &options->work));
    return pack_examine(source, options->layout, &dump, problem);
}
