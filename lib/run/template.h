/* The driver's names for dumps and pipes: %h is the host, %p the process and %t the time. */
#pragma once

#include "base/alloc.h"

#include <sys/types.h>

/*
 * Adds the paths that exist and fit `template`. With a `process`, those are the paths of that
 * process, and a relative template starts from its current folder. With 0, they are any process's.
 */
struct error *template_find(const char *template, pid_t process, string_list *paths);

/* The number that stands for %p in a path that fits `template`; else 0. */
struct error *template_read_process(const char *template, const char *path, pid_t *process);
