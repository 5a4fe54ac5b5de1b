#include "diff/fingerprint.h"

#include "base/pipeline.h"
#include "diff/pointer_filter.h"
#include "state/address.h"
#include "state/banks.h"

#define MOST_SAMPLES 320
#define SAMPLE_BUDGET MIB(16)
#define POINTER_BUDGET MIB(2)

/* The quick test for pointers takes this many bytes at a time. */
#define POINTER_TEST_SIZE 2048

/* Each copy of bank 0 starts on such a boundary. */
#define BANK_ALIGNMENT 256
#define MOST_CONTEXTS 64

/* Each part of a record in the buffer of printf and assert starts with this word. */
#define PRINT_RECORD_MAGIC UINT32_C(0xefcaf420)

struct scanned_chunk {
    size_t region;
    uint64_t number, size; /* its number within the region */
    struct hash128 exact_hash, hash;
    bool covered, nonzero, holds_bank0_copy;
    pointer_list pointers;
    uint8_t data[REGION_CHUNK_SIZE];
};

/* Bank 0 is recognised by the address of its context's local window. */
struct bank0_word {
    uint64_t offset, value;
};

struct scan {
    struct fingerprints *fingerprints;
    const span_list *covered;
    struct progress_part *progress;
    struct bank0_word bank0_words[MOST_CONTEXTS];
    size_t context_count;
    size_t most_pointers; /* the most that are kept for one region */
    size_t region;        /* of the next chunk */
    uint64_t chunk;
};

static struct error *note_context(void *context, struct place *place)
{
    struct scan *scan = context;
    const struct bank0_word word = {bank0_layout_of(&place->device).local_window,
                                    windows_of(&place->context).local};
    if (word.value && scan->context_count < MOST_CONTEXTS)
        scan->bank0_words[scan->context_count++] = word;
    return NULL;
}

static bool holds_bank0_copy(const struct scan *scan, const struct scanned_chunk *chunk)
{
    for (size_t i = 0; i < scan->context_count; i++) {
        const struct bank0_word word = scan->bank0_words[i];
        /* A copy may have started in the chunk before. */
        const size_t first = chunk->number ? word.offset % BANK_ALIGNMENT : word.offset;
        for (size_t at = first; at + 8 <= chunk->size; at += BANK_ALIGNMENT)
            if (load_u64(chunk->data + at) == word.value)
                return true;
    }
    return false;
}

static struct error *replace_pointer(const struct scan *scan, struct scanned_chunk *chunk,
                                     size_t at)
{
    const uint64_t address = load_u64(chunk->data + at);
    const struct region *target =
        address ? dump_region_at(scan->fingerprints->dump, address) : NULL;
    if (!target)
        return NULL;
    /* The top bit keeps a pointer to a region's start from looking like zero. */
    store_u64(chunk->data + at, UINT64_C(1) << 63 | (address - target->address));
    const struct region_pointer pointer = {chunk->number * REGION_CHUNK_SIZE + at, address};
    return chunk->pointers.count < scan->most_pointers ? VECTOR_PUSH(&chunk->pointers, pointer)
                                                       : NULL;
}

/* Lists the chunk's pointers into regions, and replaces each by its offset in its target. */
static struct error *replace_pointers(const struct scan *scan, struct scanned_chunk *chunk)
{
    const struct upper_halves range = upper_halves_of_regions(scan->fingerprints->dump);
    for (size_t start = 0; start < chunk->size; start += POINTER_TEST_SIZE) {
        const size_t size = min_u64(POINTER_TEST_SIZE, chunk->size - start);
        if (!may_hold_pointer(chunk->data + start, size, range))
            continue;
        for (size_t at = start; at + 8 <= start + size; at += 8)
            if (upper_halves_hold(range, load_u32(chunk->data + at + 4)))
                TRY(replace_pointer(scan, chunk, at));
    }
    return NULL;
}

static struct error *next_chunk(void *context, void *job, bool *ended)
{
    struct scan *scan = context;
    const struct dump *dump = scan->fingerprints->dump;
    struct scanned_chunk *chunk = job;
    *ended = scan->region == dump->regions.count;
    if (*ended)
        return NULL;
    chunk->region = scan->region;
    chunk->number = scan->chunk++;
    if (scan->chunk == region_chunk_count(&dump->regions.items[chunk->region])) {
        scan->region++;
        scan->chunk = 0;
    }
    return NULL;
}

static struct error *read_chunk(void *context, void *job, unsigned worker)
{
    const struct scan *scan = context;
    const struct dump *dump = scan->fingerprints->dump;
    struct scanned_chunk *chunk = job;
    const struct extent bytes = region_chunk(&dump->regions.items[chunk->region], chunk->number);
    const uint64_t start =
        dump->regions.items[chunk->region].address + chunk->number * REGION_CHUNK_SIZE;
    chunk->size = bytes.size;
    chunk->covered = span_list_covers(scan->covered, (struct span){start, start + bytes.size});
    if (!chunk->covered)
        TRY(source_read(dump->source, bytes.offset, chunk->data, bytes.size));
    chunk->nonzero = !chunk->covered && !bytes_are_zero(chunk->data, chunk->size);
    chunk->exact_hash =
        chunk->nonzero ? hash128(chunk->data, chunk->size) : (struct hash128){chunk->covered};
    chunk->holds_bank0_copy = chunk->nonzero && holds_bank0_copy(scan, chunk);
    chunk->pointers.count = 0;
    if (chunk->nonzero)
        TRY(replace_pointers(scan, chunk));
    chunk->hash = chunk->pointers.count ? hash128(chunk->data, chunk->size) : chunk->exact_hash;
    return NULL;
}

static void release_chunk(void *job)
{
    free(((struct scanned_chunk *)job)->pointers.items);
}

/* Returns the index of the chunk's first nonzero word from `word` on, or `end`. */
static uint64_t skip_zeros(const struct scanned_chunk *chunk, uint64_t word, uint64_t end)
{
    while (word < end && !load_u64(chunk->data + 8 * word))
        word++;
    return word;
}

/*
 * A region is cut into stripes, and the first nonzero word of each stripe is a sample. Many regions
 * hold just a few small buffers at their start, so a region's first words are samples too.
 */
static void take_samples(struct fingerprints *fingerprints, const struct scanned_chunk *chunk)
{
    uint64_t *samples = fingerprints->samples + chunk->region * fingerprints->sample_count;
    const size_t heads = fingerprints->sample_count / 4,
                 stripes = fingerprints->sample_count - heads;
    const uint64_t region_words = fingerprints->dump->regions.items[chunk->region].bytes.size / 8;
    const uint64_t stripe_words = max_u64((region_words + stripes - 1) / stripes, 1);
    const uint64_t first = chunk->number * REGION_CHUNK_SIZE / 8, words = chunk->size / 8;
    for (uint64_t word = 0, end; word < words; word = end) {
        const uint64_t stripe = (first + word) / stripe_words;
        end = min_u64((stripe + 1) * stripe_words - first, words);
        if (!samples[stripe] && (word = skip_zeros(chunk, word, end)) < end)
            samples[stripe] = load_u64(chunk->data + 8 * word);
    }
    if (fingerprints->regions[chunk->region].nonzero)
        return;
    const uint64_t start = skip_zeros(chunk, 0, words);
    for (size_t i = 0; i < heads && start + i < words; i++)
        samples[stripes + i] = load_u64(chunk->data + 8 * (start + i));
}

static struct error *keep_pointers(const struct scan *scan, const struct scanned_chunk *chunk)
{
    struct fingerprints *fingerprints = scan->fingerprints;
    struct region_fingerprint *region = &fingerprints->regions[chunk->region];
    if (!chunk->number)
        region->first_pointer = fingerprints->pointers.count;
    for (size_t i = 0; i < chunk->pointers.count && region->pointer_count < scan->most_pointers;
         i++) {
        TRY(VECTOR_PUSH(&fingerprints->pointers, chunk->pointers.items[i]));
        region->pointer_count++;
    }
    return NULL;
}

static struct error *record_chunk(void *context, void *job, unsigned worker)
{
    const struct scan *scan = context;
    struct fingerprints *fingerprints = scan->fingerprints;
    const struct scanned_chunk *chunk = job;
    struct region_fingerprint *region = &fingerprints->regions[chunk->region];
    if (chunk->nonzero)
        take_samples(fingerprints, chunk);
    fingerprints->chunks[region->first_chunk + chunk->number] = chunk->exact_hash;
    region->hash = hash128_chain_number(region->hash, chunk->size);
    region->hash = hash128_chain(region->hash, &chunk->hash, sizeof chunk->hash);
    region->nonzero |= chunk->nonzero || chunk->covered;
    region->holds_bank0_copy |= chunk->holds_bank0_copy;
    region->holds_print_record |=
        !chunk->number && chunk->size >= 4 && load_u32(chunk->data) == PRINT_RECORD_MAGIC;
    return keep_pointers(scan, chunk)
               ?: progress_advance(scan->progress, chunk->covered ? 0 : chunk->size);
}

struct error *fingerprints_take(const struct dump *dump, size_t most_regions,
                                const span_list *covered, struct progress_part *progress,
                                struct fingerprints *fingerprints)
{
    const size_t affordable = SAMPLE_BUDGET / sizeof(uint64_t) / max_u64(most_regions, 1);
    *fingerprints =
        (struct fingerprints){.dump = dump, .sample_count = min_u64(affordable, MOST_SAMPLES)};
    TRY(ALLOC(&fingerprints->regions, dump->regions.count));
    TRY(ALLOC(&fingerprints->samples, dump->regions.count * fingerprints->sample_count));
    size_t chunks = 0;
    for (size_t i = 0; i < dump->regions.count; i++) {
        fingerprints->regions[i].first_chunk = chunks;
        chunks += region_chunk_count(&dump->regions.items[i]);
    }
    TRY(ALLOC(&fingerprints->chunks, chunks));
    struct scan scan = {
        .fingerprints = fingerprints,
        .covered = covered,
        .progress = progress,
        .most_pointers =
            max_u64(POINTER_BUDGET / sizeof(struct region_pointer) / max_u64(most_regions, 1), 1),
    };
    TRY(dump_walk(dump, KIND_CONTEXTS, note_context, &scan));
    return pipeline_run(&(struct pipeline){
        .context = &scan,
        .threads = progress->work->threads,
        .job_size = sizeof(struct scanned_chunk),
        .job_memory = READER_MEMORY,
        .next = next_chunk,
        .stages = {{false, read_chunk}, {true, record_chunk}},
        .release = release_chunk,
    });
}

void fingerprints_release(struct fingerprints *fingerprints)
{
    free(fingerprints->regions);
    free(fingerprints->chunks);
    free(fingerprints->samples);
    free(fingerprints->pointers.items);
}

uint64_t dump_memory_size(const struct dump *dump)
{
    uint64_t size = 0;
    VECTOR_EACH (region, &dump->regions)
        size += region->bytes.size;
    return size;
}
