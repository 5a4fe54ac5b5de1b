/* Prints a dump as flat tables, in JSON Lines. */
#pragma once

#include "export/records.h"

struct flat_table {
    const char *name;
    struct error *(*print)(struct recorder *recorder, enum kind kind);
    enum kind kind;
    bool few_rows;     /* it does not grow with the number of threads */
    bool takes_thread; /* it follows the recorder's choice of a block and a thread */
};

/* All the tables. The last entry has a NULL name. */
extern const struct flat_table flat_tables[];
