/* Finds the other files of the installation that this program belongs to, wherever it was put. */
#pragma once

#include "base/error.h"

/* The absolute path of a tool, such as "cudcore-pack": beside this program, or else on the PATH. */
struct error *installation_find_tool(const char *name, char **path);

/* The folder of the sitecustomize.py that loads cudcore_torch. NULL if it was not installed. */
struct error *installation_find_python_startup(char **path);
