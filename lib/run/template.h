/*
 * Matches the driver's name templates for dumps and pipes: %h is the host, %p the pid, %t the time.
 */
#pragma once

#include "base/alloc.h"

#include <sys/types.h>

/*
 * Adds the existing paths that match `template`. If `process` is not 0, %p must be its id, and a
 * relative template starts from its current folder.
 */
struct error *template_find(const char *template, pid_t process, string_list *paths);

/* The number that stands for %p in a path that fits `template`; else 0. */
struct error *template_read_process(const char *template, const char *path, pid_t *process);

/* Whether `text`, or what follows one of its spaces, fits `template` with or without expansion. */
struct error *template_matches_last_words(const char *template, const char *text, bool *matches);
