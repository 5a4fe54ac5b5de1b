#include "pack/format/earlier.h"

struct error *earlier_read(struct source *file, const struct directory *directory,
                           struct earlier_form *form)
{
    const struct directory *earlier = &form->directory;
    TRY(source_load(file, directory->earlier.offset, directory->earlier.size, &form->bytes));
    TRY(source_from_memory(buffer_bytes(&form->bytes), &form->file));
    TRY(directory_read(form->file, &form->directory));
    if (earlier->role == ROLE_REFERENCE && earlier->dump_size == directory->dump_size &&
        hash128_equal(earlier->original, directory->original))
        return NULL;
    return error_garbled("its earlier form");
}

void earlier_release(struct earlier_form *form)
{
    directory_release(&form->directory);
    source_close(form->file);
    buffer_release(&form->bytes);
}
