/*
 * Reads facts about other processes from /proc. A process may end at any moment, so one that cannot
 * be read is no error.
 */
#pragma once

#include "base/alloc.h"
#include "base/buffer.h"

#include <sys/stat.h>

typedef VECTOR(pid_t) process_list;

/* Reads /proc/PID/NAME. What cannot be read is empty. */
void process_read(pid_t process, const char *name, struct buffer *contents);

/* Gives 0 for a process that is gone, or that has no parent. */
pid_t process_parent(pid_t process);

/* A process that has ended is not running, even if its parent has not yet collected its status. */
bool process_is_running(pid_t process);

/* Whether the process is our child, or a child of one, and so on. */
bool process_is_descendant(pid_t process);

/* Adds each of our descendants that is running. */
struct error *process_list_descendants(process_list *list);

/* Whether the process's standard input is a pipe without a name. */
bool process_reads_pipe(pid_t process);

/* Adds the running descendants that read such a pipe. This is far cheaper than listing them all. */
struct error *process_list_pipe_readers(process_list *list);

/* Whether the process has that file or pipe open for writing. */
bool process_writes_to(pid_t process, const struct stat *file);
