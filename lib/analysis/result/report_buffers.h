/* Puts a report in the user's terms. */
#pragma once

#include "analysis/result/report.h"

/*
 * Names the buffers of the report's cause and parameters. The report does not need the list after.
 */
struct error *report_name_buffers(struct report *report, const struct buffer_list *list);
