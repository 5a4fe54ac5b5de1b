/* Buffered text output. Append to `text`, and call printer_drain now and then. */
#pragma once

#include "base/buffer.h"

struct printer {
    struct buffer text;
    int fd;
    bool failed; /* a write has failed, so there is no point in going on */
};

struct error *printer_flush(struct printer *printer);

/* Flushes once enough has gathered. */
static inline struct error *printer_drain(struct printer *printer)
{
    return printer->text.size >= KIB(256) || printer->text.failed ? printer_flush(printer) : NULL;
}

void printer_release(struct printer *printer);

/*
 * Drops the text after the last newline. Call it after an error, so that half a record does not run
 * into the next record.
 */
void printer_drop_unfinished_line(struct printer *printer);
