#include "analysis/result/origin.h"

#include "base/file.h"
#include "dump/metadata.h"

#include <time.h>

#define DIGITS "0123456789"
#define HOST_CHARACTERS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-_"
#define TIME_DIGITS 10
#define MOST_PID_DIGITS 7

struct short_text origin_date(uint64_t time)
{
    struct short_text date = {0};
    struct tm parts;
    if (time && gmtime_r(&(time_t){(time_t)time}, &parts))
        strftime(date.text, sizeof date.text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    return date;
}

struct error *origin_read(const struct dump *dump, const struct row *device, struct origin *origin)
{
    struct row metadata;
    TRY(row_copy_string(device, DEVICE_NAME, &origin->gpu));
    TRY(row_copy_string(device, DEVICE_ARCH, &origin->arch));
    if (!origin->arch && row_get(device, DEVICE_SM_MAJOR))
        TRY(string_format(&origin->arch, "sm_%" PRIu64 "%" PRIu64, row_get(device, DEVICE_SM_MAJOR),
                          row_get(device, DEVICE_SM_MINOR)));
    if (row_has(device, DEVICE_PCI_BUS))
        origin->pci = short_printf("%02" PRIx64 ":%02" PRIx64, row_get(device, DEVICE_PCI_BUS),
                                   row_get(device, DEVICE_PCI_DEVICE));
    TRY(metadata_read(dump, &metadata));
    /* Tegra leaves the version at 0. */
    if (row_get(&metadata, META_DRIVER_MAJOR))
        origin->driver = short_printf("%" PRIu64 ".%" PRIu64, row_get(&metadata, META_DRIVER_MAJOR),
                                      row_get(&metadata, META_DRIVER_MINOR));
    origin->time = row_get(&metadata, META_TIMESTAMP);
    origin->date = origin_date(origin->time);
    TRY(labels_merge(&origin->labels, &dump->source->labels));
    return dump_omissions(dump, &origin->omitted);
}

struct name_parts {
    char *host, *pid, *time; /* the last may be NULL */
};

/* Cuts a number off the end of `text`, if `separator` stands before it. */
static char *cut_number(char *text, char separator)
{
    char *at = strrchr(text, separator);
    if (!at || !at[1] || at[1 + strspn(at + 1, DIGITS)])
        return NULL;
    *at = '\0';
    return at + 1;
}

/* SGLang's cuda_coredump_%h.%p.%t. The suffixes of compressed files and packs may follow. */
static struct name_parts split_dotted_name(char *rest)
{
    for (char *dot; (dot = strrchr(rest, '.')); *dot = '\0') {
        if (strlen(dot + 1) == TIME_DIGITS && strspn(dot + 1, DIGITS) == TIME_DIGITS) {
            *dot = '\0';
            return (struct name_parts){rest, cut_number(rest, '.'), dot + 1};
        }
    }
    return (struct name_parts){0};
}

/* The driver's core_%t_%h_%p.nvcudmp, or MLPerf's core_%h_%p.nvcudmp. Packing replaces .nvcudmp. */
static struct name_parts split_core_name(char *rest)
{
    char *suffix = strstr(rest, ".nvcudmp") ?: strstr(rest, ".cudpack") ?: strstr(rest, ".cudref");
    if (!suffix)
        return (struct name_parts){0};
    *suffix = '\0';
    struct name_parts parts = {rest, cut_number(rest, '_')};
    if (strspn(rest, DIGITS) == TIME_DIGITS && (rest[TIME_DIGITS] ?: '_') == '_') {
        parts.time = rest;
        parts.host = rest + TIME_DIGITS + (rest[TIME_DIGITS] != '\0');
        rest[TIME_DIGITS] = '\0';
    }
    return parts;
}

struct error *origin_read_name(struct origin *origin, const char *path)
{
    OWNED(free) char *name = NULL;
    struct name_parts parts = {0};
    TRY(string_copy(&name, path_base(path)));
    if (text_after(name, "cuda_coredump_"))
        parts = split_dotted_name(name + strlen("cuda_coredump_"));
    else if (text_after(name, "core_"))
        parts = split_core_name(name + strlen("core_"));
    if (!parts.pid || strlen(parts.pid) > MOST_PID_DIGITS || !*parts.host ||
        parts.host[strspn(parts.host, HOST_CHARACTERS)])
        return NULL;
    if (!origin->time && parts.time && text_to_number(parts.time, &origin->time))
        origin->date = origin_date(origin->time);
    /* The dump may already have the maximum number of labels, which is not an error. */
    if (!labels_get(&origin->labels, "host"))
        TRY(error_ignore(labels_set(&origin->labels, "host", parts.host), ERROR_USAGE));
    if (!labels_get(&origin->labels, "pid"))
        TRY(error_ignore(labels_set(&origin->labels, "pid", parts.pid), ERROR_USAGE));
    return NULL;
}

void origin_release(struct origin *origin)
{
    free(origin->gpu);
    free(origin->arch);
    labels_release(&origin->labels);
}
