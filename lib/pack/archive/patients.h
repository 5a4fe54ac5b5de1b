/*
 * Lists an archive's members with their damage, after --repair has mended what it can of the store.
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

/*
 * Lists the sound members too. A supplied dump that matches a sound member must not be mistaken for
 * the dump of a damaged member.
 */
struct error *patients_list(const struct census *census, const struct store_list *ruined,
                            patient_list *patients);
void patients_release(patient_list *patients);

/* Notes that a member was written again. */
void patient_discharge(struct patient *patient);
