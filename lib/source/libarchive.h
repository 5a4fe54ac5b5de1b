/*
 * libarchive, loaded on first use. Distributions link it with libxml2, ICU and libstdc++, and
 * loading those would take a quarter of the time of a summary. Dumps and packs never need it.
 */
#pragma once

#include "base/error.h"

#include <archive.h>
#include <archive_entry.h>

#define LIBARCHIVE_FUNCTIONS(X)          \
    X(archive_bzlib_version)             \
    X(archive_entry_filetype)            \
    X(archive_entry_hardlink)            \
    X(archive_entry_pathname)            \
    X(archive_entry_symlink)             \
    X(archive_errno)                     \
    X(archive_error_string)              \
    X(archive_filter_bytes)              \
    X(archive_filter_code)               \
    X(archive_format)                    \
    X(archive_liblz4_version)            \
    X(archive_liblzma_version)           \
    X(archive_read_data)                 \
    X(archive_read_free)                 \
    X(archive_read_header_position)      \
    X(archive_read_new)                  \
    X(archive_read_next_header)          \
    X(archive_read_open)                 \
    X(archive_read_open_fd)              \
    X(archive_read_set_options)          \
    X(archive_read_support_filter_bzip2) \
    X(archive_read_support_filter_lz4)   \
    X(archive_read_support_filter_xz)    \
    X(archive_read_support_format_empty) \
    X(archive_read_support_format_raw)   \
    X(archive_read_support_format_tar)   \
    X(archive_read_support_format_zip)   \
    X(archive_read_support_format_zip_seekable)

extern struct libarchive {
#define DECLARE(name) __typeof__(name) *(name);
    LIBARCHIVE_FUNCTIONS(DECLARE)
#undef DECLARE
} libarchive;

/* Fills `libarchive`, unless that is done. Any thread may call it. */
struct error *libarchive_load(void);
