#include "state/open.h"

#include "salvage/holes.h"
#include "salvage/salvage.h"
#include "source/input.h"

static struct error *read_or_salvage(struct dump *dump)
{
    OWNED(error_free) struct error *reason = dump_read_sections(dump);
    const bool table_lost = error_is(reason, ERROR_TRUNCATED) || error_is(reason, ERROR_CORRUPT);
    bool saved = false;
    if (table_lost && !dump->tree.slot && dump->source->size >= ELF_HEADER_SIZE)
        TRY(salvage_dump(dump, reason, &saved));
    return saved ? NULL : TAKE(reason);
}

struct error *dump_open(struct source *source, const struct layout *layout, struct dump **opened)
{
    OWNED(dump_close) struct dump *dump = NULL;
    OWNED(source_close) struct source *marked = NULL;
    TRY(holes_open_marked(source, &marked) ?: dump_create(marked ?: source, layout, &dump));
    dump->marked = TAKE(marked);
    TRY(read_or_salvage(dump) ?: dump_note_loss(dump));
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
