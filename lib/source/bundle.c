#include "source/bundle.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "source/libarchive.h"
#include "source/recording.h"
#include "source/zip_end.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <unistd.h>

#define BLOCK_SIZE KIB(64)
#define TAR_BLOCK 512

struct bundle {
    struct archive *archive;
    locale_t utf8; /* or 0, where the system has none */
    /* libarchive reads from `fd` if that is open, and otherwise from `recording`. */
    int fd;
    struct recording *recording;
    struct error *input_error;   /* from `recording`; the cause of libarchive's error */
    struct archive_entry *entry; /* NULL at the end */
    bool entry_is_unseen;
    uint64_t given, nonzero_end; /* how much `recording` gave, and that less any zeros at its end */
};

void bundle_close(struct bundle *bundle)
{
    if (!bundle)
        return;
    libarchive.archive_read_free(bundle->archive);
    if (bundle->utf8)
        freelocale(bundle->utf8);
    fd_close(&bundle->fd);
    recording_free(bundle->recording);
    error_free(bundle->input_error);
    free(bundle);
}

/* libarchive has no error code for truncated input, so we have to match its messages. */
static bool says_cut_short(const char *words)
{
    return !words || strcasestr(words, "truncated") || strstr(words, "No progress is possible") ||
           strstr(words, "ZIP decompression failed (-5)");
}

static struct error *error_cut_short(void)
{
    return error_new(ERROR_TRUNCATED, "the compressed, tar or zip data is cut short");
}

static struct error *last_error(struct bundle *bundle)
{
    if (bundle->input_error)
        return error_new(bundle->input_error->kind, "%s", bundle->input_error->message);
    if (libarchive.archive_errno(bundle->archive) == ENOMEM || errno == ENOMEM)
        return error_no_memory();
    const char *words = libarchive.archive_error_string(bundle->archive);
    if (says_cut_short(words))
        return error_cut_short();
    return error_new(ERROR_STORAGE, "the compressed, tar or zip data cannot be read: %s", words);
}

/* Whether the input could not be read, as opposed to being cut or corrupt. */
static bool input_failed(const struct bundle *bundle)
{
    return error_is(bundle->input_error, ERROR_MEMORY) ||
           error_is(bundle->input_error, ERROR_SYSTEM);
}

static la_ssize_t read_recording(struct archive *archive, void *context, const void **data)
{
    struct bundle *bundle = context;
    struct bytes bytes = {0};
    if (!bundle->input_error)
        bundle->input_error = recording_read(bundle->recording, &bytes);
    *data = bytes.data;
    size_t nonzero = bytes.size;
    while (nonzero && !bytes.data[nonzero - 1])
        nonzero--;
    bundle->nonzero_end = nonzero ? bundle->given + nonzero : bundle->nonzero_end;
    bundle->given += bytes.size;
    /* Treat corrupt input as the end: on an error, libarchive drops the bytes that it holds. */
    return input_failed(bundle) ? ARCHIVE_FATAL : (la_ssize_t)bytes.size;
}

/*
 * Enables only filters whose library is linked in. For others, libarchive would run a program. It
 * may not read a compressed zip file in one step, because it could not seek to the index then.
 */
static bool choose_formats(struct archive *archive, struct bytes head)
{
    return (!libarchive.archive_liblzma_version() ||
            libarchive.archive_read_support_filter_xz(archive) == ARCHIVE_OK) &&
           (!libarchive.archive_bzlib_version() ||
            libarchive.archive_read_support_filter_bzip2(archive) == ARCHIVE_OK) &&
           (!libarchive.archive_liblz4_version() ||
            libarchive.archive_read_support_filter_lz4(archive) == ARCHIVE_OK) &&
           libarchive.archive_read_support_format_tar(archive) == ARCHIVE_OK &&
           libarchive.archive_read_set_options(archive, "tar:read_concatenated_archives") ==
               ARCHIVE_OK &&
           (bundle_starts_as_zip(head)
                ? libarchive.archive_read_support_format_zip(archive)
                : libarchive.archive_read_support_format_zip_seekable(archive)) == ARCHIVE_OK &&
           libarchive.archive_read_support_format_raw(archive) == ARCHIVE_OK &&
           libarchive.archive_read_support_format_empty(archive) == ARCHIVE_OK;
}

static struct error *bundle_new(struct bytes head, struct bundle **created)
{
    OWNED(bundle_close) struct bundle *bundle = NULL;
    TRY(libarchive_load() ?: ALLOC(&bundle, 1));
    bundle->fd = -1;
    bundle->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", 0);
    bundle->archive = libarchive.archive_read_new();
    if (!bundle->archive || !choose_formats(bundle->archive, head))
        return error_no_memory();
    *created = TAKE(bundle);
    return NULL;
}

#ifdef STATIC_TOOLS
/*
 * The linker redirects libarchive's query for the character set here, because a bare container has
 * no locales.
 */
const char *__wrap_nl_langinfo(nl_item item);
const char *__wrap_nl_langinfo(nl_item item)
{
    return item == CODESET ? "UTF-8" : "";
}
#endif

/* libarchive converts names to the thread's locale, and drops those that do not fit it. */
static struct error *read_header(struct bundle *bundle)
{
    const locale_t before = uselocale(bundle->utf8);
    const int status = libarchive.archive_read_next_header(bundle->archive, &bundle->entry);
    uselocale(before);
    if (status == ARCHIVE_OK || status == ARCHIVE_WARN)
        return NULL;
    bundle->entry = NULL;
    return status == ARCHIVE_EOF ? NULL : last_error(bundle);
}

static int format_of(const struct bundle *bundle)
{
    return libarchive.archive_format(bundle->archive) & ARCHIVE_FORMAT_BASE_MASK;
}

bool bundle_has_files(const struct bundle *bundle)
{
    return format_of(bundle) == ARCHIVE_FORMAT_ZIP || format_of(bundle) == ARCHIVE_FORMAT_TAR;
}

static bool is_compressed(const struct bundle *bundle)
{
    return libarchive.archive_filter_code(bundle->archive, 0) != ARCHIVE_FILTER_NONE;
}

static struct error *recognise(struct bundle *bundle, int open_status, bool *recognised)
{
    if (open_status != ARCHIVE_OK)
        return last_error(bundle);
    TRY(read_header(bundle));
    bundle->entry_is_unseen = true;
    *recognised = bundle_has_files(bundle) || (bundle->entry && is_compressed(bundle));
    /* If libarchive cannot even try a format, it reports that the format does not match. */
    return !*recognised && (errno == ENOMEM || input_failed(bundle)) ? last_error(bundle) : NULL;
}

bool bundle_is_possible(struct bytes head)
{
    return head.size >= SELFMAG && memcmp(head.data, ELFMAG, SELFMAG) != 0 &&
           !bytes_are_zero(head.data, head.size);
}

bool bundle_starts_as_zip(struct bytes head)
{
    /* The header of a member, the end of an empty zip file, and the marks of a spanned one. */
    static const char magics[][4] = {
        {'P', 'K', 3, 4}, {'P', 'K', 5, 6}, {'P', 'K', 7, 8}, {'P', 'K', '0', '0'}};
    for (size_t i = 0; head.size >= sizeof *magics && i < COUNT_OF(magics); i++)
        if (memcmp(head.data, magics[i], sizeof *magics) == 0)
            return true;
    return false;
}

static struct error *recognise_file(struct bundle *bundle, int fd, bool *recognised)
{
    bundle->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (bundle->fd < 0)
        return error_system("cannot open");
    errno = 0;
    return recognise(bundle,
                     libarchive.archive_read_open_fd(bundle->archive, bundle->fd, BLOCK_SIZE),
                     recognised);
}

struct error *bundle_open_file(int fd, struct bytes head, struct bundle **opened)
{
    OWNED(bundle_close) struct bundle *bundle = NULL;
    bool recognised = false;
    TRY(bundle_new(head, &bundle) ?: recognise_file(bundle, fd, &recognised));
    *opened = recognised ? TAKE(bundle) : NULL;
    return NULL;
}

static struct error *recognise_recording(struct bundle *bundle, bool is_zip, bool *recognised)
{
    int fd = -1;
    if (is_zip)
        return recording_spool(bundle->recording, &fd) ?: recognise_file(bundle, fd, recognised);
    errno = 0;
    return recognise(
        bundle, libarchive.archive_read_open(bundle->archive, bundle, NULL, read_recording, NULL),
        recognised);
}

struct error *bundle_open_stream(struct stream **stream, struct bundle **opened)
{
    OWNED(bundle_close) struct bundle *bundle = NULL;
    const bool is_zip = bundle_starts_as_zip(stream_head(*stream));
    TRY(bundle_new(stream_head(*stream), &bundle));
    TRY(recording_start(stream, &bundle->recording));
    bool recognised = false;
    struct error *error = recognise_recording(bundle, is_zip, &recognised);
    if (recognised)
        *opened = TAKE(bundle);
    else
        *stream = bundle_into_stream(TAKE(bundle));
    return error;
}

void bundle_stop_recording(struct bundle *bundle)
{
    if (bundle->recording)
        recording_stop(bundle->recording);
}

struct stream *bundle_into_stream(struct bundle *bundle)
{
    struct recording *recording = TAKE(bundle->recording);
    bundle_close(bundle);
    return recording_replay(recording);
}

static const char *member_name(const char *path)
{
    return text_after(path, "./") ?: path + strspn(path, "/");
}

/* libarchive gives no text that it cannot convert. A link without one may lead anywhere. */
static struct bundle_member describe(struct archive_entry *entry)
{
    const char *name = member_name(libarchive.archive_entry_pathname(entry) ?: "(unnamed)");
    if (libarchive.archive_entry_hardlink(entry))
        return (struct bundle_member){name, MEMBER_HARD_LINK,
                                      member_name(libarchive.archive_entry_hardlink(entry))};
    if (libarchive.archive_entry_filetype(entry) == AE_IFLNK)
        return (struct bundle_member){name, MEMBER_SYMBOLIC_LINK,
                                      libarchive.archive_entry_symlink(entry) ?: "/"};
    return (struct bundle_member){
        name, libarchive.archive_entry_filetype(entry) == AE_IFREG ? MEMBER_FILE : MEMBER_OTHER};
}

/* The checksum of a gzip or zstd stream comes after the end of the tar inside it. */
static struct error *read_to_end(struct bundle *bundle)
{
    const void *data;
    while (bundle->recording && read_recording(bundle->archive, bundle, &data) > 0)
        continue;
    return TAKE(bundle->input_error);
}

/* After bzip2 or lz4 data, libarchive ignores whatever is not more of the same. Zeros may pad it.
 */
static struct error *check_nothing_is_left(struct bundle *bundle)
{
    TRY(read_to_end(bundle));
    if (!is_compressed(bundle))
        return NULL;
    const uint64_t used = (uint64_t)libarchive.archive_filter_bytes(bundle->archive, -1);
    uint8_t rest[KIB(16)];
    const ssize_t size = bundle->fd < 0 ? 0 : pread(bundle->fd, rest, sizeof rest, (off_t)used);
    if (size < 0)
        return error_system("cannot read");
    if (bundle->nonzero_end <= used && bytes_are_zero(rest, (size_t)size))
        return NULL;
    return error_new(ERROR_STORAGE, "other data follows the compressed data, and was not read");
}

/* A tar file ends in blocks of zeros. libarchive does not mind if it was cut before them. */
static struct error *check_tar_end(const struct bundle *bundle)
{
    const int64_t mark = libarchive.archive_filter_bytes(bundle->archive, 0) -
                         libarchive.archive_read_header_position(bundle->archive);
    return format_of(bundle) == ARCHIVE_FORMAT_TAR && mark < TAR_BLOCK ? error_cut_short() : NULL;
}

struct error *bundle_next(struct bundle *bundle, struct bundle_member *member)
{
    *member = (struct bundle_member){0};
    if (!bundle->entry_is_unseen)
        TRY(read_header(bundle));
    bundle->entry_is_unseen = false;
    if (bundle->entry) {
        *member = describe(bundle->entry);
        return NULL;
    }
    TRY(check_nothing_is_left(bundle));
    return format_of(bundle) == ARCHIVE_FORMAT_ZIP ? zip_check_end(bundle->fd)
                                                   : check_tar_end(bundle);
}

static size_t read_member(void *context, uint8_t *data, size_t size, struct error **flaw)
{
    struct bundle *bundle = context;
    /* A read that fails gives nothing, so ask for no more than libarchive decodes at a time. */
    const la_ssize_t got =
        libarchive.archive_read_data(bundle->archive, data, min_u64(size, KIB(16)));
    if (got < 0)
        *flaw = last_error(bundle);
    else if (!got && !bundle_has_files(bundle))
        *flaw = check_nothing_is_left(bundle);
    return got < 0 ? 0 : (size_t)got;
}

static const char *form_of(const struct bundle *bundle)
{
    if (bundle_has_files(bundle))
        return format_of(bundle) == ARCHIVE_FORMAT_ZIP ? "zip" : "tar";
    const int filter = libarchive.archive_filter_code(bundle->archive, 0);
    return filter == ARCHIVE_FILTER_XZ ? "xz" : filter == ARCHIVE_FILTER_LZ4 ? "lz4" : "bzip2";
}

struct error *bundle_read_member(struct bundle *bundle, struct stream **stream)
{
    return stream_open_reader(&(struct stream_reader){read_member, NULL, bundle, form_of(bundle)},
                              stream);
}

static void close_bundle(void *bundle)
{
    bundle_close(bundle);
}

struct error *bundle_decompress(struct bundle **owned, struct stream **stream)
{
    struct bundle *bundle = TAKE(*owned);
    bundle_stop_recording(bundle);
    return stream_open_reader(
        &(struct stream_reader){read_member, close_bundle, bundle, form_of(bundle)}, stream);
}
