/* A dump that the driver is still writing looks like one that was cut short. --rm must spare it. */
#pragma once

#include "base/error.h"

/*
 * Fails if some process has the file open for writing. If that cannot be told, it fails for a dump
 * that is incomplete and was written to within the last ten minutes.
 */
struct error *writers_check_none(const char *path);
