/* The packer's part in a job that runs under cudcore-run, or with cudcore_torch. */
#pragma once

#include <sys/types.h>

/*
 * Tells cudcore-run and cudcore_torch, if they are there, that the dump of `crashed` has begun.
 * They wait until this process ends. Under cudcore-run it returns in a new process, which is out of
 * reach of a launcher that kills the job, so call it before any thread starts.
 */
void packer_announce(pid_t crashed);

/* Tells cudcore-run where the dump is. "" says that it went to a pipe or a device. */
void packer_report_saved(const char *path);

/* Waits for the buffers file that cudcore_torch is writing. Gives its descriptor, or -1. */
int packer_receive_buffers(void);

/* Tells cudcore_torch that the buffers file is beside the dump, so that it need not keep its own.
 */
void packer_confirm_buffers(void);
