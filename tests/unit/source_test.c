#include "unit.h"

#include "base/alloc.h"
#include "dump/layout.h"
#include "source/source.h"

TEST(a_cache_gives_the_same_bytes_across_its_windows)
{
    enum {
        SIZE = 1000003
    };
    OWNED(free) uint8_t *data = NULL;
    ASSERT_OK(ALLOC(&data, SIZE));
    for (size_t i = 0; i < SIZE; i++)
        data[i] = (uint8_t)(i * 31 + (i >> 9));
    OWNED(source_close) struct source *plain = NULL, *cached = NULL;
    ASSERT_OK(source_from_memory((struct bytes){data, SIZE}, &plain));
    ASSERT_OK(source_cached(plain, &cached));
    uint8_t read[5000];
    bool same = true;
    for (size_t i = 0; i < 3000; i++) {
        const size_t offset = i * 77773 % SIZE, size = min_u64(i * 13 % sizeof read, SIZE - offset);
        same &= unit_succeeded(source_read(cached, offset, read, size)) &&
                memcmp(read, data + offset, size) == 0;
    }
    CU_ASSERT(same);
    ASSERT_FAILS(source_read(cached, SIZE - 1, read, 2), ERROR_TRUNCATED);
}

TEST(a_string_must_end_inside_its_table)
{
    OWNED(source_close) struct source *source = NULL;
    SCOPED(buffer_release) struct buffer storage = {0};
    ASSERT_OK(source_from_memory((struct bytes){(const uint8_t *)"..ab\0cd", 8}, &source));
    const struct extent table = {2, 5};
    const char *text;
    ASSERT_OK(source_read_string(source, table, 0, 10, &storage, &text));
    CU_ASSERT_STRING_EQUAL(text, "ab");
    ASSERT_OK(source_read_string(source, table, 0, 1, &storage, &text));
    CU_ASSERT_PTR_NULL(text);
    ASSERT_OK(source_read_string(source, table, 3, 10, &storage, &text));
    CU_ASSERT_PTR_NULL(text);
}

TEST(a_map_keeps_its_entries_as_it_grows)
{
    SCOPED(map_release) struct map map = {0};
    bool kept = true;
    for (size_t i = 0; i < 1000; i++)
        kept &= unit_succeeded(map_put(&map, map_key(i % 10, i / 10), i));
    for (size_t i = 0, value; i < 1000; i++)
        kept &= map_get(&map, map_key(i % 10, i / 10), &value) && value == i;
    CU_ASSERT(kept);
    CU_ASSERT_FALSE(map_has(&map, map_key(10, 0)));
}

TEST(every_section_type_has_its_kind)
{
    for (enum kind kind = 0; kind < KIND_UNKNOWN; kind++)
        CU_ASSERT_EQUAL(kind_of_type(kinds[kind].type), kind);
    CU_ASSERT_EQUAL(kind_of_type(0x80000000), KIND_UNKNOWN);
    CU_ASSERT_EQUAL(kind_of_type(0x80000018), KIND_UNKNOWN);
}

TEST(no_fields_of_the_built_in_layout_overlap)
{
    OWNED(layout_free) struct layout *layout = NULL;
    ASSERT_OK(layout_load(NULL, &layout));
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        uint8_t used[LAYOUT_ROW_SIZE] = {0};
        VECTOR_EACH (field, &layout->tables[kind].fields) {
            CU_ASSERT(bytes_are_zero(used + field->offset, field->size));
            memset(used + field->offset, 1, field->size);
        }
    }
}
