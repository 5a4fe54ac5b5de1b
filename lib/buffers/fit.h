/* Checks that a buffers file comes from the same run as a dump. doc/buffers.md gives the rule. */
#pragma once

#include "buffers/list.h"
#include "dump/dump.h"

/* How the file was found. Later values need more evidence that the file fits the dump. */
enum buffers_source {
    BUFFERS_FROM_PROCESS, /* the crashed process handed it to the packer */
    BUFFERS_NAMED,        /* by --buffers */
    BUFFERS_BESIDE,       /* it has the dump's name */
    BUFFERS_BORROWED,     /* its name is a prefix, as job.buffers.jsonl is for job.2 */
};

/*
 * Fails with ERROR_FOREIGN, stating the evidence, if the file is from another run. On success,
 * `*confirmed` is false if nothing proves that it is from this run.
 */
struct error *buffer_list_check_fit(const struct buffer_list *list, const struct dump *dump,
                                    enum buffers_source source, bool *confirmed);
