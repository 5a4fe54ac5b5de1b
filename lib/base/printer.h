/* Buffered text output. Append to `text`, and call printer_drain now and then. */
#pragma once

#include "base/buffer.h"

struct printer {
    struct buffer text;
    int fd;
    bool failed; /* the output is lost, so there is no point in going on */
};

struct error *printer_flush(struct printer *printer);

/* Flushes once enough has gathered. */
static inline struct error *printer_drain(struct printer *printer)
{
    return printer->text.size >= KIB(256) || printer->text.failed ? printer_flush(printer) : NULL;
}

void printer_release(struct printer *printer);

/* After an error, keeps half a record from running into the next. */
void printer_drop_unfinished_line(struct printer *printer);
