/* Recognises host addresses among a kernel's parameters, because they change with every run. */
#pragma once

#include "dump/row.h"

/* Whether a word looks like an address on the stack or in the heap of the context's process. */
bool word_is_host_address(const struct row *context, uint64_t word);
