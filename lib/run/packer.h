/* The packer's part in a job that runs under cudcore-run, or with cudcore_torch. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/*
 * Tells cudcore-run and cudcore_torch, if they are there, that the dump of `crashed` has begun.
 * They then wait until this process ends. Under cudcore-run, this function forks and returns in the
 * new process, which a launcher that kills the job cannot reach. So call it before starting any
 * thread.
 */
void packer_announce(pid_t crashed);

/* Tells cudcore-run where the dump is. "" says that it went to a pipe or a device. */
void packer_report_saved(const char *path);

/* Puts the buffers file at `path` beside the dump, and says whether that worked. */
typedef bool buffers_keeper(const void *context, const char *path);

/*
 * Waits for the buffers file that cudcore_torch is writing, and passes it to `keep`. If the file is
 * late, the call returns and a child process goes on waiting. No other thread may be running.
 */
void packer_collect_buffers(buffers_keeper *keep, const void *context);
