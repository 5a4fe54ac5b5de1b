/* Names a cause's pointer and inputs as the kernel's author does: by role, and by element. */
#pragma once

#include "analysis/cause/cause.h"
#include "analysis/result/roles.h"
#include "state/thread.h"

struct error *cause_add_names(struct cause *cause, const struct thread_view *view,
                              const struct roles *roles);
