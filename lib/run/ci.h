/* What a CI system's variables say of the run. */
#pragma once

#include "source/labels.h"

/* Sets the labels `commit` and `run`, as far as the environment gives them. */
struct error *ci_add_labels(label_list *labels);
