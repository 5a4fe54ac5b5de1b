/* Sees a job through: waits for the command, deals with its timeout, and waits for its dumps. */
#pragma once

#include "run/monitor.h"

/* Returns once the command has ended and no dump is being written. Adds the dumps' paths. */
struct error *supervise(struct monitor *monitor, string_list *dumps);
