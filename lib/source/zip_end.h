/*
 * Checks the record at the end of a zip file. libarchive reads only one of two zip files that were
 * joined, and ignores whatever follows a zip file, without a word in either case.
 */
#pragma once

#include "base/error.h"

/* Fails unless the zip file in `fd` ends with its own index. */
struct error *zip_check_end(int fd);
