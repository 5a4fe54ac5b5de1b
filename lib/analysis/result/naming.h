/* What people call a crash: short names, the library, and the family of related signatures. */
#pragma once

#include "analysis/result/report.h"

/* Completes a report that has its kernel, stacks and running kernels. `entry` is the kernel's. */
struct error *report_add_names(struct report *report, const json_t *rules,
                               const struct location *entry);
