/* The supported versions of DWARF. nvcc, LLVM's NVPTX back end and Triton all write version 2. */
#pragma once

#include "base/error.h"

#define OLDEST_DWARF 2
#define NEWEST_DWARF 4

static inline struct error *dwarf_version_unsupported(uint16_t version)
{
    return error_new(ERROR_FOREIGN, "DWARF %u is not supported", version);
}
