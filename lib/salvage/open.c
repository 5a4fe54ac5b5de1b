#include "salvage/open.h"

#include "source/input.h"

struct error *dump_open(struct source *source, const struct layout *layout, struct dump **opened)
{
    OWNED(dump_close) struct dump *dump = NULL;
    TRY(dump_create(source, layout, &dump) ?: dump_read_sections(dump));
    *opened = TAKE(dump);
    return NULL;
}

struct error *dump_open_path(const char *path, const struct layout *layout, struct dump **opened)
{
    OWNED(source_close) struct source *source = NULL;
    TRY(source_open(path, &source) ?: dump_open(source, layout, opened));
    (*opened)->owned_source = TAKE(source);
    return NULL;
}
