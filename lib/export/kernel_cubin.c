#include "export/kernel_cubin.h"

#include "analysis/cause/fault.h"
#include "export/unrelocate.h"

#define COPY_STEP MIB(2)

struct images {
    struct extent built, loaded;
};

static struct error *refuse_without_module(struct dump *dump, const struct fault *fault)
{
    if (dump->status != DUMP_OK)
        return error_at(dump_problem_error(dump), "the kernel's cubin cannot be found");
    if (fault->kind == CRASH_IDLE)
        return error_new(ERROR_ABSENT, "no kernel was running; --only cubins gives every module");
    if (!row_exists(&fault->place.grid))
        return error_new(ERROR_ABSENT, "the dump does not say which kernel was running");
    return error_new(ERROR_ABSENT, "none of the dump's cubins holds the kernel");
}

static struct error *find_images(struct dump *dump, struct images *images)
{
    OWNED(program_close) struct program *program = NULL;
    struct fault fault;
    TRY(program_open(dump, &program) ?: AVOIDING_HOLES(dump, fault_find(dump, program, &fault)));
    const struct module *at_pc = fault.position.location ? fault.position.location->module : NULL;
    const struct module *module = fault.kernel->module ?: at_pc;
    if (!module)
        return refuse_without_module(dump, &fault);
    if (fault.kind == CRASH_SNAPSHOT)
        dump_note(dump, "nothing faulted; this is the cubin of the kernel that the summary names");
    else if (at_pc && at_pc != module)
        dump_note(dump, "the thread stopped in another module; --only cubins gives every module");
    *images = (struct images){module->plain_image, module->image};
    return NULL;
}

static struct error *copy_image(const struct dump *dump, struct extent image, struct outfile *out)
{
    SCOPED(buffer_release) struct buffer chunk = {0};
    for (uint64_t done = 0; done < image.size; done += chunk.size) {
        const size_t size = min_u64(image.size - done, COPY_STEP);
        TRY(source_load(dump->source, image.offset + done, size, &chunk));
        TRY(outfile_write(out, chunk.data, chunk.size));
    }
    return NULL;
}

struct error *kernel_cubin_write(struct dump *dump, struct outfile *out)
{
    struct images images = {0};
    TRY(find_images(dump, &images));
    if (images.built.size)
        return copy_image(dump, images.built, out);
    if (images.loaded.size > LIMIT_CUBIN_LOADED) {
        dump_note(dump, "the cubin is too large to have the GPU's addresses taken out");
        return copy_image(dump, images.loaded, out);
    }
    SCOPED(buffer_release) struct buffer image = {0};
    TRY(source_load(dump->source, images.loaded.offset, images.loaded.size, &image));
    TRY(cubin_unrelocate(&image));
    dump_note(dump, "the dump has the cubin only as loaded; its code was moved back to address 0");
    return outfile_write(out, image.data, image.size);
}
