/*
 * When the driver pipes a dump to cudcore-pack, this finds the process that crashed, derives labels
 * from it, and reports where the dump was saved.
 */
#pragma once

#include "pack/archive/request.h"

#include <sys/types.h>

/*
 * The process whose driver writes to standard input, or 0 if that is not certain. Ask before
 * reading, while that process still waits for us.
 */
pid_t crashed_process_find(void);

/* Sets the labels that doc/pack.md lists, as far as the process has them. */
struct error *crashed_process_describe(pid_t process, label_list *labels);

/*
 * Call this once the stream is safe at `path`. It tells cudcore-run, and puts the buffers file of
 * cudcore_torch beside the dump.
 */
void crashed_process_finish(const char *path, const struct save_request *request);
