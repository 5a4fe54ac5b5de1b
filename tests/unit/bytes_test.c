#include "unit.h"

#include "base/buffer.h"
#include "base/cursor.h"

TEST(a_cursor_stays_put_and_failed_after_a_read_past_the_end)
{
    struct cursor cursor = cursor_over((struct bytes){(const uint8_t *)"\x01\x02\x03", 3});
    CU_ASSERT_EQUAL(cursor_uint(&cursor, 2), 0x0201);
    CU_ASSERT_EQUAL(cursor_uint(&cursor, 2), 0);
    CU_ASSERT(cursor.failed && cursor.left == 1);
    CU_ASSERT_EQUAL(cursor_u8(&cursor), 0);
}

TEST(a_string_needs_its_terminator)
{
    struct cursor cursor = cursor_over((struct bytes){(const uint8_t *)"ab\0cd", 5});
    CU_ASSERT_STRING_EQUAL(cursor_string(&cursor), "ab");
    CU_ASSERT_STRING_EQUAL(cursor_string(&cursor), "");
    CU_ASSERT(cursor.failed);
}

TEST(varints_come_back)
{
    static const int64_t values[] = {0, 1, -1, 63, 64, -64, -65, 128, INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        SCOPED(buffer_release) struct buffer buffer = {0};
        buffer_varint(&buffer, (uint64_t)values[i]);
        buffer_signed_varint(&buffer, values[i]);
        struct cursor cursor = cursor_over(buffer_bytes(&buffer));
        CU_ASSERT_EQUAL(cursor_varint(&cursor), (uint64_t)values[i]);
        CU_ASSERT_EQUAL(cursor_signed_varint(&cursor), values[i]);
        CU_ASSERT(cursor_ended_cleanly(&cursor));
    }
}

TEST(swapping_leaves_the_bytes_after_the_last_word)
{
    uint8_t data[] = "abcdefghijk";
    bytes_swap_words(data, 11, 4);
    CU_ASSERT_STRING_EQUAL(data, "dcbahgfeijk");
    bytes_swap_words(data, 11, 8);
    CU_ASSERT_STRING_EQUAL(data, "efghabcdijk");
    bytes_swap_words(data, 11, 2);
    CU_ASSERT_STRING_EQUAL(data, "fehgbadcjik");
}

TEST(ranges_do_not_wrap)
{
    CU_ASSERT(range_fits(4, 6, 10));
    CU_ASSERT(!range_fits(4, 7, 10));
    CU_ASSERT(!range_fits(4, UINT64_MAX, 10));
}
