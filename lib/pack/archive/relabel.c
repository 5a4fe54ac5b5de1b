#include "pack/archive/relabel.h"

#include "pack/archive/replacement.h"

/* A try fails only if another process replaced the member. The next try keeps that one's labels. */
#define MOST_TRIES 100

static struct error *try_once(const struct store *store, const char *path, const label_list *added,
                              const string_list *assignments, bool *done)
{
    SCOPED(replacement_release) struct replacement replacement = {0};
    SCOPED(labels_release) label_list labels = {0};
    const label_list *old = &replacement.old.labels;
    TRY(replacement_start(&replacement, path));
    TRY(labels_merge(&labels, old) ?: labels_merge(&labels, added));
    VECTOR_EACH (assignment, assignments)
        TRY(labels_assign(&labels, *assignment));
    *done = labels.count == old->count && labels_include(&labels, old);
    if (*done)
        return NULL;
    return replacement_relabel(&replacement, store, &labels)
               ?: replacement_install(&replacement, store, done);
}

struct error *relabel_member(const struct store *store, const char *path, const label_list *labels,
                             const string_list *assignments)
{
    bool done = false;
    for (unsigned tries = 0; tries < MOST_TRIES && !done; tries++)
        TRY(try_once(store, path, labels, assignments, &done));
    return done ? NULL : error_new(ERROR_EXISTS, "not labelled: others keep replacing it");
}
