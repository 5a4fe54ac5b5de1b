#include "pack/archive/patients.h"

#include "pack/format/mend.h"
#include "pack/format/reader.h"
#include "source/input.h"

void patient_discharge(struct patient *patient)
{
    error_free(TAKE(patient->complaint));
    patient->holes.count = 0;
}

void patients_release(patient_list *patients)
{
    VECTOR_EACH (patient, patients) {
        free(patient->path);
        free(patient->holes.items);
        error_free(patient->complaint);
    }
    free(patients->items);
}

struct own_frames {
    struct source *file;
    struct buffer stored;
    struct map checked;
};

static void own_frames_release(struct own_frames *frames)
{
    source_close(frames->file);
    buffer_release(&frames->stored);
    map_release(&frames->checked);
}

static struct error *check_if_own(void *context, const struct copy *copy)
{
    struct own_frames *frames = context;
    if (copy->frame->file.category || map_has(&frames->checked, frame_key(copy->frame)))
        return NULL;
    TRY(map_put(&frames->checked, frame_key(copy->frame), 0));
    return frame_fetch(frames->file, copy->frame, &frames->stored);
}

/* The store was checked already, so only the frames in the .cudref itself are left. */
static struct error *check_own_frames(const char *path, struct source *dump)
{
    SCOPED(own_frames_release) struct own_frames frames = {0};
    OWNED(free) char *real = realpath(path, NULL);
    if (!real)
        return error_system("cannot open");
    return archive_open_member(real, &frames.file) ?: pack_each_copy(dump, check_if_own, &frames);
}

static struct error *check_files(const struct directory *member, const struct store_list *ruined)
{
    VECTOR_EACH (name, &member->files.names)
        if (store_list_has(ruined, *name))
            return error_new(ERROR_STORAGE, "%s is lost, or damaged beyond its parity",
                             store_path(*name).text);
    return NULL;
}

static struct error *examine(struct patient *patient, const struct store_list *ruined)
{
    OWNED(source_close) struct source *dump = NULL;
    TRY(source_open(patient->path, &dump));
    const struct directory *directory = pack_directory(dump);
    if (!directory || directory->role != ROLE_REFERENCE)
        return NULL;
    patient->has_directory = true;
    patient->dump_size = dump->size;
    OWNED(error_free)
    struct error *damage = check_files(directory, ruined) ?: check_own_frames(patient->path, dump);
    if (error_is_damage(damage))
        TRY(dump->class->find_holes(dump, true, &patient->holes));
    return TAKE(damage);
}

struct admission {
    const struct census *census;
    const struct store_list *ruined;
    patient_list *patients;
};

static struct error *admit(void *context, const char *path)
{
    const struct admission *admission = context;
    const struct store *store = admission->census->store;
    SCOPED(directory_release) struct directory directory = {0};
    OWNED(error_free) struct error *unreadable = archive_read_member(path, &directory);
    /* A member of an archive further down has its own store. */
    if (!unreadable && !store_owns(store, &directory))
        return NULL;
    TRY(VECTOR_PUSH(admission->patients, (struct patient){0}));
    struct patient *patient = &admission->patients->items[admission->patients->count - 1];
    TRY(string_copy(&patient->path, path));
    patient->name = patient->path + strlen(store->folder);
    patient->name += strspn(patient->name, "/");
    OWNED(error_free) struct error *error = examine(patient, admission->ruined);
    if (error_is(error, ERROR_MEMORY))
        return TAKE(error);
    if (!archive_member_is_gone(path, error))
        patient->complaint = TAKE(error);
    return NULL;
}

struct error *patients_list(const struct census *census, const struct store_list *ruined,
                            patient_list *patients)
{
    struct admission admission = {census, ruined, patients};
    return census_each_member(census, &(struct member_visitor){admit, &admission});
}
