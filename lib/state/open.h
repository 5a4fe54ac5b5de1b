/* Opens a dump. Its `status` says whether all of it could be used. */
#pragma once

#include "dump/dump.h"

/* Opens the dump in `source`, which the caller still owns and must keep open. */
struct error *dump_open(struct source *source, const struct layout *layout, struct dump **opened);

/* Opens any form of dump. Its source is closed with it. */
struct error *dump_open_path(const char *path, const struct layout *layout, struct dump **opened);
