/* Upper bounds on what an input may claim. doc/limits.md gives the same figures to users. */
#pragma once

#include "base/scope.h"

#define LIMIT_DUMP_SIZE GIB(2048)
#define LIMIT_SECTIONS (UINT32_C(1) << 25)
#define LIMIT_TABLE_ROWS (UINT32_C(1) << 20)
#define LIMIT_REGIONS (UINT32_C(1) << 20)
#define LIMIT_ROW_SIZE 65536
#define LIMIT_REGISTERS 1024
#define LIMIT_NAME_LENGTH 4096
#define LIMIT_CALL_DEPTH 65536
#define LIMIT_INLINE_DEPTH 256
#define LIMIT_CUBIN_SIZE GIB(2)
#define LIMIT_CUBIN_SECTIONS (UINT32_C(1) << 19)
#define LIMIT_CUBIN_LOADED MIB(96)
#define LIMIT_MODULES 65536
#define LIMIT_VARIABLE_NAMES MIB(32)
#define LIMIT_TYPED_PARAMS 512
#define LIMIT_LOCALS_CALLS 64
#define LIMIT_LOCALS_SIZE MIB(4)
#define LIMIT_GROUPED_FRAMES (UINT32_C(1) << 19)
#define LIMIT_WAIT_GROUPS 4096
#define LIMIT_MAPPED_WARPS 65536
#define LIMIT_SYMBOL_LENGTH 16384
#define LIMIT_DEMANGLED_LENGTH 65536
#define LIMIT_DEMANGLER_STACK MIB(64)
#define LIMIT_FOLDER_DEPTH 128
#define LIMIT_BUNDLE_DEPTH 4
#define LIMIT_LABELS 64
#define LIMIT_LABEL_KEY 64
#define LIMIT_LABEL_VALUE 1024
#define LIMIT_REPLAY_CODE (UINT32_C(1) << 17)
#define LIMIT_REPLAY_PASSES 8192
#define LIMIT_REPLAY_BRANCHES 4096
#define LIMIT_REPLAY_VALUES (UINT32_C(1) << 19)
#define LIMIT_REPLAY_SLICE 16384
#define LIMIT_REPLAY_STORES (UINT32_C(1) << 18)
#define LIMIT_REPLAY_CHUNKS 512
#define LIMIT_JSON_LINE MIB(1)
#define LIMIT_JSON_FILE MIB(128)
#define LIMIT_BUFFER_LIST MIB(192)
#define LIMIT_DIMENSIONS 16
#define LIMIT_PAGE_SIZE MIB(4)
#define LIMIT_PAGE_TEXT 4096

/* How far a stream may run on after the place where its header puts the section table. */
#define LIMIT_STREAM_TAIL GIB(2)

/* The memory that all workers of one task may hold together. It limits their number. */
#define WORKER_MEMORY_BUDGET MIB(128)

/* The memory that a worker needs to read a source: its own buffer, and the frames of a pack. */
#define READER_MEMORY MIB(8)

/* The memory that a worker needs for an open dump. A pack needs a reader and a frame cache. */
#define DUMP_MEMORY (2 * READER_MEMORY)

/* The fuzzer's instrumentation makes the same work take about thirty times as long. */
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
#define LIMIT_REPLAY_WORK (UINT32_C(1) << 16)
#define LIMIT_REPLAY_TRIALS (UINT32_C(1) << 16)
#else
#define LIMIT_REPLAY_WORK (UINT32_C(1) << 22)
#define LIMIT_REPLAY_TRIALS (UINT32_C(1) << 22)
#endif
