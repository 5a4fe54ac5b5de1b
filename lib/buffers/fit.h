/* Whether a buffers file is of the same run as a dump. doc/buffers.md gives the rule. */
#pragma once

#include "buffers/list.h"
#include "dump/dump.h"

/* How we came by a file. The further down, the more it must prove. */
enum buffers_source {
    BUFFERS_FROM_PROCESS, /* the crashed process handed it to the packer */
    BUFFERS_NAMED,        /* by --buffers */
    BUFFERS_BESIDE,       /* it has the dump's name */
    BUFFERS_BORROWED,     /* it has the start of that name, as job.buffers.jsonl has of job.2 */
};

/* Fails with ERROR_FOREIGN, and the evidence, if it is not. `*confirmed` is false if that is open.
 */
struct error *buffer_list_check_fit(const struct buffer_list *list, const struct dump *dump,
                                    enum buffers_source source, bool *confirmed);
