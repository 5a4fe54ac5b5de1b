/* The members of an archive, as --repair finds them once the store is mended as far as it can be.
 */
#pragma once

#include "pack/archive/census.h"

struct patient {
    char *path;
    const char *name; /* the path within the archive */
    uint64_t dump_size;
    extent_list holes;
    /* Why it must be written again, or NULL. It may have no holes, and still need a ruined file. */
    struct error *complaint;
    bool has_directory; /* else nothing at all is known of its dump */
};

typedef VECTOR(struct patient) patient_list;

/* Lists the sound members too, because a dump that is one of them is not that of a damaged one. */
struct error *patients_list(const struct census *census, const struct store_list *ruined,
                            patient_list *patients);
void patients_release(patient_list *patients);

/* Notes that a member was written again. */
void patient_discharge(struct patient *patient);
