/* Sets the variables that the job inherits. doc/run.md lists them. */
#pragma once

#include "run/request.h"

/* `channel` is the name of the socket that packers report to. */
struct error *environment_prepare(const struct run_request *request, const char *channel);

/* The value of a variable that the user set, or NULL. An empty one counts as not set. */
const char *environment_get(const char *name);

/* CUDA_COREDUMP_FILE, or NULL if it is not set or a cudcore-run has set it. */
const char *environment_users_target(void);

struct error *environment_set(const char *name, const char *value);
