/* A range of a dump that is being packed. It becomes some operations and at most two frames. */
#pragma once

#include "pack/codec/cubin_runs.h"
#include "pack/format/bases.h"

/* A job of pages needs a history as large as itself, so the limit on histories bounds it. */
#define JOB_SIZE HISTORY_LARGEST

/* Code compresses much better in one piece, and a reader needs a whole module anyway. */
#define JOB_SIZE_CODE FRAME_LARGEST

enum task {
    TASK_ROWS,
    TASK_MEMORY,
    TASK_CODE,
    TASK_HEADERS,
    TASK_NAMES,
};

/*
 * The unit of sharing between dumps. It is a page, or a cubin or a slice of a large cubin. When a
 * cubin is split, its code and its other bytes are separate pieces.
 */
struct piece {
    struct hash128 key;
    uint32_t offset, size; /* in the job's bytes */
    uint64_t hint;         /* by which a later dump finds it as a base: see hints.h */
};

typedef VECTOR(struct piece) piece_list;

/* Somewhere in a frame. Frames are numbered: first those of the catalog, then the new ones. */
struct frame_position {
    uint32_t frame, offset;
};

/* Where a piece of a cubin is stored: whole, or its code apart from the rest. */
struct module_position {
    struct frame_position rest, code;
    bool split;
};

struct code_piece {
    struct piece piece;
    struct extent cubin; /* the whole of it, in the dump */
    bool unrelocated;
    size_t first_run, runs_end; /* among the job's */
    uint32_t code_size;
    struct hash128 runs_key; /* of the piece's key and its runs */
    enum {
        BASE_NONE,
        BASE_IN_DUMP,  /* like the piece at `base_offset`, which is stored already */
        BASE_TWIN,     /* like the piece at `base_offset`, which this one stores for both */
        BASE_ARCHIVED, /* like the piece at `archived` */
    } base;
    bool first; /* the first piece with its key, and so the base of later ones */
    uint64_t base_offset;
    struct module_position archived;
    size_t edits_end; /* among the job's */
};

static inline bool code_piece_is_stored(const struct code_piece *code)
{
    return code->base == BASE_NONE || code->base == BASE_TWIN;
}

/* Where a piece of code differs from its base. With an addend, it is one word. */
struct edit {
    uint32_t offset, size, addend;
};

/* What a new frame may be coded against. */
struct history {
    struct bases bases;
    uint32_t numbers[BASES_MOST]; /* of the bases, in the catalog */
    uint32_t cost;                /* how much a reader decodes for them */
};

struct job_frame {
    uint32_t number, size;
    piece_list kept;
    struct history history; /* once encoded, empty unless it was used */
    struct buffer stored;
};

enum {
    FRAME_MAIN,
    FRAME_CODE, /* only in a job that is split */
    JOB_FRAME_COUNT
};

struct job {
    /* From the plan. */
    enum task task;
    struct extent extent;
    row_run_list runs;
    VECTOR(struct code_piece) code;

    /* Found in parallel. */
    struct buffer bytes;
    piece_list pages; /* those that are not zero */
    VECTOR(struct edit) edits;

    /* Decided in order. */
    VECTOR(struct op) ops;
    bool split; /* the code of its cubins has a frame of its own */
    struct job_frame frames[JOB_FRAME_COUNT];

    struct buffer spare;
};

/* Empties a job, but keeps its buffers. */
void job_reset(struct job *job);
void job_release(void *job);

/* How many frame numbers the job uses. A split job uses two, even if one frame is empty. */
size_t job_frame_count(const struct job *job);

/* Appends an operation. For a literal, `op.offset` is an offset into the job's bytes. */
struct error *job_add_op(struct job *job, struct op op);

struct error *job_copy(struct job *job, struct frame_position from, uint64_t size);

/* Puts a piece into a frame, at `*position`. */
struct error *job_frame_keep(struct job_frame *frame, struct piece piece,
                             struct frame_position *position);

/* Puts a piece into the job's main frame, and appends an operation that copies it from there. */
struct error *job_store_piece(struct job *job, struct piece piece, struct frame_position *position);

void history_clear(struct history *history);
