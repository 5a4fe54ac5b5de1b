#include "unit.h"

#include "base/emit.h"
#include "base/file.h"
#include "base/text.h"

#include <math.h>

static void check(void (*write)(struct buffer *, const char *), const char *text,
                  const char *expected)
{
    SCOPED(buffer_release) struct buffer out = {0};
    write(&out, text);
    CU_ASSERT_STRING_EQUAL(buffer_string(&out), expected);
}

static void write_json(struct buffer *out, const char *text)
{
    emit_string(out, NULL, text);
}

TEST(terminals_get_no_control_codes)
{
    check(text_escape, "a\033[2J\n\xc2\x9b\xff\xc3\xa9", "a\\x1b[2J\\x0a\\xc2\\x9b\\xff\xc3\xa9");
}

TEST(markdown_cannot_be_broken_out_of)
{
    check(text_markdown_code, "a``b", "``` a``b ```");
    check(text_markdown_plain, "<b>|*\n", "\\<b\\>\\|\\*\\\\x0a");
}

TEST(json_strings_are_valid_utf8)
{
    check(write_json, "\"\\\n\xc3\xa9", "\"\\\"\\\\\\u000a\xc3\xa9\"");
    check(write_json, "\xc0\x80", "\"\\ufffd\\ufffd\"");            /* overlong */
    check(write_json, "\xed\xa0\x80", "\"\\ufffd\\ufffd\\ufffd\""); /* a surrogate */
    check(write_json, "\xe2\x82", "\"\\ufffd\\ufffd\"");            /* cut */
    check(write_json, NULL, "null");
}

TEST(json_numbers_keep_their_extremes)
{
    SCOPED(buffer_release) struct buffer out = {0};
    emit_array(&out, NULL);
    emit_uint(&out, NULL, UINT64_MAX);
    emit_int(&out, NULL, INT64_MIN);
    emit_real(&out, NULL, 0.1F, true);
    emit_real(&out, NULL, -INFINITY, false);
    emit_real(&out, NULL, -NAN, false);
    emit_address(&out, NULL, 0xabc);
    emit_array_end(&out);
    CU_ASSERT_STRING_EQUAL(buffer_string(&out), "[18446744073709551615,-9223372036854775808,0.1,"
                                                "\"-inf\",\"nan\",\"0x0000000000000abc\"]");
}

TEST(numbers_are_read_whole_or_not_at_all)
{
    uint64_t number;
    CU_ASSERT(text_to_number("0x1F", &number) && number == 31);
    CU_ASSERT(text_to_number("010", &number) && number == 10);
    static const char *const bad[] = {"", "-1", " 1", "1k", "0x", "18446744073709551616"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        CU_ASSERT_FALSE(text_to_number(bad[i], &number));
}

TEST(paths_that_could_escape_are_known)
{
    CU_ASSERT(path_stays_inside("a/..b/.../c."));
    static const char *const bad[] = {"", "/a", "..", "a/../b", "a//b", "a/", "./a"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        CU_ASSERT_FALSE(path_stays_inside(bad[i]));
}
