/* Asks the driver for dumps: each GPU process dumps when its named pipe is written to. */
#pragma once

#include "run/process.h"

struct trigger {
    char *folder; /* the private folder of the pipes; NULL if the user chose their names */
};

/* Sets the variables that make the driver open the pipes. */
struct error *trigger_prepare(struct trigger *trigger);

/* Removes the folder. */
void trigger_release(struct trigger *trigger);

/* Asks each descendant that listens on its pipe, and adds it to `asked`. */
struct error *trigger_dumps(process_list *asked);
