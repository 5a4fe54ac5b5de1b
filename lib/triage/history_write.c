/* Locks and replaces a history file. */
#include "base/emit.h"
#include "base/outfile.h"
#include "triage/history_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

/* The file keeps the dump ids of the latest nights, going back until it has this many ids. */
#define REMEMBERED_DUMPS 20000

/* The previous holder of the lock may have replaced the file, and then we locked the old file. */
static struct error *lock_once(struct history_lock *lock, const char *path, bool create,
                               bool *is_current)
{
    struct stat locked, named;
    fd_close(&lock->fd);
    lock->fd = open(path, O_RDWR | O_CLOEXEC | (create ? O_CREAT : 0), DEFFILEMODE);
    if (lock->fd < 0 || fstat(lock->fd, &locked) < 0)
        return error_system("cannot open");
    if (!S_ISREG(locked.st_mode))
        return error_new(ERROR_USAGE, "only a regular file can be changed");
    if (flock(lock->fd, LOCK_EX) < 0)
        return error_system("cannot lock");
    *is_current =
        stat(path, &named) == 0 && named.st_dev == locked.st_dev && named.st_ino == locked.st_ino;
    return NULL;
}

struct error *history_lock_take(struct history_lock *lock, const char *path, bool create)
{
    for (bool is_current = false; !is_current;)
        TRY(error_at(lock_once(lock, path, create, &is_current), "%s", path));
    lock->path = realpath(path, NULL);
    return lock->path ? NULL : error_system("cannot find %s", path);
}

void history_lock_release(struct history_lock *lock)
{
    fd_close(&lock->fd);
    free(lock->path);
}

struct writer {
    struct buffer text;
    uint32_t first_remembered; /* the earliest night whose dumps keep their ids */
    VECTOR(struct short_text) dates;
    struct map dates_by_night; /* each date stands in most lines, and is spelled once */
};

static void writer_release(struct writer *writer)
{
    buffer_release(&writer->text);
    free(writer->dates.items);
    map_release(&writer->dates_by_night);
}

static int compare_latest_first(const void *left, const void *right)
{
    return compare_u64(((const struct night *)right)->number, ((const struct night *)left)->number);
}

static struct error *find_first_remembered(const struct bug_history *history, uint32_t *first)
{
    SCOPED(vector_release) night_list nights = {0};
    VECTOR_EACH (record, &history->records)
        VECTOR_EACH (night, &(*record)->nights)
            if (night->dump_ids.count && night->number != NIGHT_UNKNOWN)
                TRY(VECTOR_PUSH(&nights, *night));
    VECTOR_SORT(&nights, compare_latest_first);
    uint64_t ids = 0;
    for (size_t i = 0; i < nights.count && ids < REMEMBERED_DUMPS; i++) {
        ids += nights.items[i].dump_ids.count;
        *first = nights.items[i].number;
    }
    return NULL;
}

static struct error *emit_date(struct writer *writer, uint32_t night)
{
    size_t index = writer->dates.count;
    if (!map_get(&writer->dates_by_night, map_key(night, 0), &index)) {
        TRY(VECTOR_PUSH(&writer->dates, format_night(night)));
        TRY(map_put(&writer->dates_by_night, map_key(night, 0), index));
    }
    emit_string(&writer->text, NULL,
                night == NIGHT_UNKNOWN ? NULL : writer->dates.items[index].text);
    return NULL;
}

static struct error *emit_dump_ids(struct buffer *out, const struct night *night)
{
    SCOPED(buffer_release) struct buffer text = {0};
    buffer_text(&text,
                night->number == NIGHT_UNKNOWN ? "undated" : format_night(night->number).text);
    VECTOR_EACH (id, &night->dump_ids)
        buffer_printf(&text, " %0*" PRIx64, DUMP_ID_DIGITS, *id);
    emit_string(out, NULL, buffer_string(&text));
    return buffer_check(&text);
}

static struct error *emit_nights(struct writer *writer, const night_list *nights)
{
    struct buffer *out = &writer->text;
    emit_array(out, "nights");
    VECTOR_EACH (night, nights)
        TRY(emit_date(writer, night->number));
    emit_array_end(out);
    emit_array(out, "counts");
    VECTOR_EACH (night, nights)
        emit_uint(out, NULL, night->dumps);
    emit_array_end(out);
    emit_array(out, "counted");
    VECTOR_EACH (night, nights)
        if (night->dump_ids.count && night->number >= writer->first_remembered)
            TRY(emit_dump_ids(out, night));
    emit_array_end(out);
    return NULL;
}

void record_emit_sightings(struct buffer *out, const struct record *record)
{
    time_emit(out, "fixed", record->fixed);
    emit_uint(out, "count", nights_dump_count(&record->nights));
    time_emit(out, "first_seen", record->first.time);
    time_emit(out, "last_seen", record->last.time);
    labels_emit(out, "first_labels", &record->first.labels);
    labels_emit(out, "last_labels", &record->last.labels);
    names_emit(out, "hosts", &record->hosts);
    names_emit(out, "tests", &record->tests);
}

/* What people read and edit comes first, and the long lists last. */
static struct error *emit_record(struct writer *writer, const struct record *record)
{
    struct buffer *out = &writer->text;
    const char *others = record->other_members;
    emit_object(out, NULL);
    emit_string(out, "bug", record->id);
    emit_string(out, "note", record->note);
    if (others)
        buffer_printf(out, ",%.*s", (int)(strlen(others) - strlen("{}")), others + 1);
    headline_emit_members(out, &record->headline);
    record_emit_sightings(out, record);
    names_emit(out, "gpus", &record->gpus);
    traits_emit(out, &record->traits);
    emit_bool(out, "undecided", record->is_undecided);
    emit_string(out, "family", record->family);
    names_emit(out, "sites", &record->sites);
    TRY(emit_nights(writer, &record->nights));
    emit_line_end(out);
    return buffer_check(out);
}

static struct error *write_records(const struct bug_history *history, struct outfile *file)
{
    SCOPED(writer_release) struct writer writer = {0};
    TRY(find_first_remembered(history, &writer.first_remembered));
    VECTOR_EACH (record, &history->records) {
        if ((*record)->is_idle)
            continue;
        TRY(emit_record(&writer, *record));
        TRY(outfile_write(file, writer.text.data, writer.text.size));
        writer.text.size = 0;
    }
    return NULL;
}

struct error *history_save(const struct bug_history *history, const struct history_lock *lock)
{
    OWNED(outfile_close) struct outfile *file = NULL;
    struct stat old;
    if (fstat(lock->fd, &old) < 0)
        return error_system("cannot examine %s", lock->path);
    TRY(outfile_create(lock->path, permissions_of(&old), OUTFILE_REPLACE | OUTFILE_SYNC, &file));
    /* Our umask must not lock out others who share the file. Only root can keep its owner too. */
    if (fchown(file->fd, old.st_uid, old.st_gid) == 0 ||
        fchown(file->fd, (uid_t)-1, old.st_gid) == 0)
        fchmod(file->fd, old.st_mode & DEFFILEMODE);
    return write_records(history, file) ?: outfile_commit(file);
}
