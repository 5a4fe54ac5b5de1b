#include "pack/archive/healing.h"

#include "pack/archive/likeness.h"
#include "pack/archive/patches.h"
#include "pack/archive/patients.h"
#include "pack/format/mend.h"
#include "source/search.h"

struct healing {
    const struct rewrite *rewrite;
    warning_listener *warn;
    struct healing_totals *totals;
    patient_list patients;
    struct patches *patches;
    const char *operand;            /* the helper that is being read, */
    const struct search_file *file; /* and the file in it */
};

static void healing_release(struct healing *healing)
{
    patients_release(&healing->patients);
    patches_free(healing->patches);
}

static bool needs_help(const struct patient *patient)
{
    return error_is_damage(patient->complaint) && (patient->holes.count || !patient->has_directory);
}

static bool anyone_needs_help(const struct healing *healing)
{
    VECTOR_EACH (patient, &healing->patients)
        if (needs_help(patient))
            return true;
    return false;
}

static struct error *rewrite_from(struct healing *healing, struct patient *patient,
                                  struct source *dump)
{
    SCOPED(replacement_release) struct replacement replacement = {0};
    bool installed = false;
    OWNED(error_free) struct error *unreadable = replacement_start(&replacement, patient->path);
    if (unreadable && (patient->has_directory || !error_is_damage(unreadable)))
        return TAKE(unreadable);
    TRY(replacement_write(&replacement, dump, healing->rewrite));
    TRY(replacement_install(&replacement, healing->rewrite->store, &installed));
    if (!installed)
        return error_new(ERROR_EXISTS, "it was moved or replaced meanwhile");
    patient_discharge(patient);
    healing->totals->healed++;
    return NULL;
}

static struct error *heal_from(struct healing *healing, struct patient *patient,
                               struct source *dump)
{
    OWNED(source_close) struct source *member = NULL;
    if (patient->has_directory)
        TRY(source_open(patient->path, &member)
                ?: patches_learn(healing->patches, member, &patient->holes, dump));
    return rewrite_from(healing, patient, dump);
}

/*
 * Whether adding a dump called `name` would have given the member its name. With `anywhere`, the
 * member may also lie in a subfolder.
 */
static bool is_named_after(const struct patient *patient, const char *name, bool anywhere)
{
    const size_t own = archive_stem_length(patient->name), other = archive_stem_length(name);
    if (own < other || strncmp(patient->name + own - other, name, other) != 0)
        return false;
    return own == other || (anywhere && patient->name[own - other - 1] == '/');
}

/* A member that a given dump may be the original of. */
struct match {
    struct patient *patient;
    enum dump_likeness likeness;
    bool named;
};

typedef VECTOR(struct match) match_list;

static struct error *find_matches(struct healing *healing, const char *name, struct source *dump,
                                  match_list *matches)
{
    bool wanted = false;
    VECTOR_EACH (patient, &healing->patients)
        wanted |= needs_help(patient) && patient->dump_size == dump->size;
    VECTOR_EACH (patient, &healing->patients) {
        OWNED(source_close) struct source *member = NULL;
        struct match match = {patient,
                              .named = is_named_after(patient, name, patient->has_directory)};
        if (!patient->has_directory && needs_help(patient) && match.named)
            match.likeness = LIKENESS_FITS;
        if (wanted && patient->has_directory && patient->dump_size == dump->size)
            TRY(source_open(patient->path, &member)
                    ?: likeness_judge(member, &patient->holes, dump, &match.likeness));
        if (match.likeness != LIKENESS_NONE)
            TRY(VECTOR_PUSH(matches, match));
    }
    return NULL;
}

/* Without proof, a dump is taken for a member only if no other has as good a claim to it. */
static bool is_accepted(const match_list *matches, const struct match *match)
{
    if (match->likeness == LIKENESS_CERTAIN)
        return true;
    VECTOR_EACH (other, matches)
        if (other != match && (other->named || !match->named))
            return false;
    return true;
}

static struct error *use_dump(struct healing *healing, const char *path, struct source *dump)
{
    SCOPED(vector_release) match_list matches = {0};
    TRY(find_matches(healing, archive_name_below(healing->operand, path), dump, &matches));
    VECTOR_EACH (match, &matches) {
        struct patient *patient = match->patient;
        if (!needs_help(patient))
            continue;
        if (!is_accepted(&matches, match)) {
            healing->warn(patient->path, "warning: %s may be its dump, or that of another member",
                          path);
            continue;
        }
        if (match->likeness != LIKENESS_CERTAIN)
            healing->warn(patient->path, "inferred that %s is its dump, because %s", path,
                          patient->has_directory ? "all that is left of it is the same"
                                                 : "it has the same name");
        TRY(error_at(heal_from(healing, patient, dump), "cannot heal %s", patient->path));
    }
    return NULL;
}

/* A helper that cannot be read is no trouble by itself: the next one may have the bytes. */
static struct error *pass_over(void *context, const char *path, struct error *failure)
{
    const struct healing *healing = context;
    OWNED(error_free) struct error *error = failure;
    if (error_is(error, ERROR_MEMORY))
        return TAKE(error);
    if (error && !search_passes_over(healing->file, path, error))
        healing->warn(path, "warning: %s", error->message);
    return NULL;
}

static struct error *visit_dump(void *healing, const char *path, struct source **dump)
{
    return pass_over(healing, path, use_dump(healing, path, *dump));
}

static struct error *read_helper(struct healing *healing, const char *operand)
{
    SCOPED(search_release) search_list files = {0};
    SCOPED(turn_release) struct turn turn = {1};
    TRY(search_add(&files, operand));
    healing->operand = operand;
    VECTOR_EACH (file, &files) {
        healing->file = file;
        if (anyone_needs_help(healing))
            TRY(search_read(file, &turn, &(struct dump_visitor){visit_dump, pass_over, healing}));
    }
    return NULL;
}

static struct error *heal_from_patches(struct healing *healing, struct patient *patient)
{
    OWNED(source_close) struct source *member = NULL;
    TRY(source_open(patient->path, &member) ?: patches_apply(healing->patches, member));
    return rewrite_from(healing, patient, member);
}

struct error *healing_run(const struct census *census, const struct rewrite *rewrite,
                          const struct healing_help *help, struct healing_totals *totals)
{
    SCOPED(healing_release) struct healing healing = {rewrite, help->warn, totals};
    TRY(patients_list(census, rewrite->avoided, &healing.patients));
    TRY(patches_new(rewrite->store, &healing.patches));
    for (size_t i = 0; i < help->count && anyone_needs_help(&healing); i++)
        TRY(read_helper(&healing, help->paths[i]));
    VECTOR_EACH (patient, &healing.patients) {
        OWNED(error_free) struct error *error = NULL;
        if (patient->has_directory && error_is_damage(patient->complaint))
            error = heal_from_patches(&healing, patient);
        if (error_is(error, ERROR_MEMORY))
            return TAKE(error);
        if (patient->complaint)
            help->warn(patient->path, "%s", (error ?: patient->complaint)->message);
        totals->broken += patient->complaint != NULL;
    }
    return NULL;
}
