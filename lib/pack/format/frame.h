/*
 * A frame is a separately compressed run of bytes, the unit of storage and of random access. This
 * module encodes pointers to frames, which may lie in another file.
 */
#pragma once

#include "base/alloc.h"
#include "base/cursor.h"
#include "source/source.h"

#define FRAME_LARGEST MIB(8)
#define FRAME_LARGEST_STORED MIB(16)
#define STORE_ID_SIZE 16

/* The store keeps each category in separate files, since they become unused at different times. */
enum category {
    CATEGORY_NONE, /* in no store file, but in the file at hand */
    CATEGORY_CODE,
    CATEGORY_MEMORY,
    CATEGORY_STATE,
    CATEGORY_COUNT
};

/* Names a store file. */
struct store_name {
    uint8_t category;
    uint8_t id[STORE_ID_SIZE];
};

/* Reads a name; a bad one fails the cursor. */
struct store_name store_name_parse(struct cursor *in);
void store_name_encode(struct store_name name, struct buffer *out);

struct frame {
    uint64_t offset;
    uint64_t checksum; /* of the stored bytes */
    uint32_t stored_size, size;
    struct store_name file;
};

/* The store files that a .cudref needs. Its frames name them by number, from 1. */
struct store_list {
    VECTOR(struct store_name) names;
    struct map numbers;
};

/* Adds the name unless the list has it already, and gives its number. */
struct error *store_list_add(struct store_list *list, struct store_name name, size_t *number);

/* The same, for a caller that needs no number. */
struct error *store_list_put(struct store_list *list, struct store_name name);
struct error *store_list_merge(struct store_list *list, const struct store_list *from);

/* 0 for a file that is not in the list. */
size_t store_list_number(const struct store_list *list, struct store_name name);

bool store_list_overlaps(const struct store_list *a, const struct store_list *b);
bool store_list_has(const struct store_list *list, struct store_name name);
void store_list_release(struct store_list *list);

/*
 * Appends a pointer to the frame to `out`, and adds the frame's store file to `files`. If `files`
 * is NULL, the pointer names no store file.
 */
struct error *frame_describe(const struct frame *frame, struct store_list *files,
                             struct buffer *out);

/* Reads a pointer that frame_describe wrote. An invalid pointer marks the cursor as failed. */
struct frame frame_parse(struct cursor *in, const struct store_list *files);

/* A key that tells a frame from all others that one .cudref leads to. */
struct hash128 frame_key(const struct frame *frame);

bool frame_equal(const struct frame *a, const struct frame *b);

/* Fails unless `stored` has the frame's checksum. */
struct error *frame_check(const struct frame *frame, struct bytes stored);

/* Reads a frame's stored bytes from the file that holds them, and checks them. */
struct error *frame_fetch(struct source *file, const struct frame *frame, struct buffer *stored);

bool checksum_holds(struct bytes bytes, uint64_t checksum);
