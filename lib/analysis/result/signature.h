/* Computes stable identifiers for a crash and for its instruction. doc/summary.md defines them. */
#pragma once

#include "analysis/result/report.h"

/* Sets the report's `signature` and `site` from its other members. */
struct error *report_sign(struct report *report);

/* The signature that the report would have if `function` were its innermost real function. */
struct error *signature_in_function(const struct report *report, const char *function,
                                    struct short_text *signature);
