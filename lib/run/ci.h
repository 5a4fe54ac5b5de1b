/* Takes labels for dumps from the environment variables of CI systems. */
#pragma once

#include "source/labels.h"

/* Sets the labels `commit` and `run`, as far as the environment gives them. */
struct error *ci_add_labels(label_list *labels);
