#include "base/printer.h"

#include "base/file.h"

struct error *printer_flush(struct printer *printer)
{
    struct error *error = printer->failed
                              ? NULL
                              : buffer_check(&printer->text)
                                    ?: file_write(printer->fd, printer->text.data, printer->text.size);
    printer->failed |= error != NULL;
    printer->text.size = 0;
    return error_at(error, "output");
}

void printer_release(struct printer *printer)
{
    buffer_release(&printer->text);
}

void printer_drop_unfinished_line(struct printer *printer)
{
    struct buffer *text = &printer->text;
    while (text->size && text->data[text->size - 1] != '\n')
        text->size--;
}
