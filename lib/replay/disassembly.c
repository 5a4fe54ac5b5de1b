#include "replay/disassembly.h"

#include "replay/vertices.h"
#include "sass/relocate.h"

static void listing_free(struct listing *listing)
{
    for (size_t i = 0; listing->decoded && i < listing->count; i++)
        free(listing->decoded[i]);
    free(listing->decoded);
    vertices_free(listing->vertices);
    buffer_release(&listing->bytes);
    free(listing);
}
DEFINE_OWNED(listing_free, struct listing)

void disassembly_release(struct disassembly *code)
{
    VECTOR_EACH (listing, &code->listings)
        listing_free(*listing);
    free(code->listings.items);
}

static struct error *load_listing(struct disassembly *code, const struct cubin_section *section)
{
    struct cubin *cubin = &code->module->cubin;
    OWNED(listing_free) struct listing *listing = NULL;
    TRY(ALLOC(&listing, 1));
    listing->address = section->address;
    listing->count = section->bytes.size / SASS_SIZE;
    listing->architecture = code->architecture;
    TRY(ALLOC(&listing->decoded, listing->count));
    TRY(source_load(cubin->source, section->bytes.offset, section->bytes.size, &listing->bytes));
    TRY(error_ignore_malformed(sass_relocate(cubin, section, section->address, &listing->bytes)));
    TRY(VECTOR_PUSH(&code->listings, listing));
    code->count += TAKE(listing)->count;
    return NULL;
}

struct error *disassembly_listing(struct disassembly *code, uint64_t address,
                                  struct listing **listing)
{
    *listing = NULL;
    VECTOR_EACH (loaded, &code->listings) {
        if (listing_holds(*loaded, address)) {
            *listing = *loaded;
            return NULL;
        }
    }
    const struct symbol *function = symbols_function_at(&code->module->symbols, address);
    if (!function)
        return NULL;
    const struct cubin_section *section = function->section;
    const struct listing extent = {section->address, section->bytes.size / SASS_SIZE};
    if (!listing_holds(&extent, address) || extent.count > LIMIT_REPLAY_CODE - code->count)
        return NULL;
    TRY(load_listing(code, section));
    *listing = code->listings.items[code->listings.count - 1];
    return NULL;
}

struct error *listing_instruction(struct listing *listing, uint64_t address,
                                  const struct sass_instruction **instruction)
{
    const uint64_t offset = address - listing->address;
    struct sass_instruction **decoded = &listing->decoded[offset / SASS_SIZE];
    if (!*decoded) {
        TRY(ALLOC(decoded, 1));
        sass_decode(listing->architecture, listing->bytes.data + offset, address, *decoded);
    }
    *instruction = *decoded;
    return NULL;
}

struct error *disassembly_instruction(struct disassembly *code, uint64_t address,
                                      const struct sass_instruction **instruction)
{
    struct listing *listing;
    *instruction = NULL;
    TRY(disassembly_listing(code, address, &listing));
    return listing ? listing_instruction(listing, address, instruction) : NULL;
}
