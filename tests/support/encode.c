/* Runs the encoders of a cubin's two frames, for tests/pack/test_code_codecs.py. */
#include "pack/codec/code.h"
#include "pack/codec/cubin_runs.h"

#include <stdio.h>

static struct error *encode_tables(struct coder *coder, struct bytes cubin, struct buffer *out)
{
    OWNED(source_close) struct source *source = NULL;
    SCOPED(vector_release) row_run_list runs = {0};
    const struct extent whole = {0, cubin.size};
    TRY(source_from_memory(cubin, &source) ?: cubin_runs(source, whole, whole, &runs));
    const struct codec_input input = {.bytes = cubin, .runs = runs.items, .run_count = runs.count};
    return tables_encode(coder, &input, out);
}

/* The arguments are "tables"; or a method's number, and how much of the input is history. */
int main(int argc, char **argv)
{
    static uint8_t input[CODE_LARGEST];
    const size_t size = fread(input, 1, sizeof input, stdin);
    const size_t history = argc == 3 ? min_u64(strtoul(argv[2], NULL, 10), size) : 0;
    const struct bytes rest = {input + history, size - history};
    SCOPED(coder_release) struct coder coder = {.level = LEVEL_DEFAULT};
    SCOPED(buffer_release) struct buffer out = {0};
    OWNED(error_free)
    struct error *error = argc == 3
                              ? code_encode(&coder, strtoul(argv[1], NULL, 10) % CODE_METHOD_COUNT,
                                            (struct bytes){input, history}, rest, &out)
                              : encode_tables(&coder, rest, &out);
    return error || fwrite(out.data, 1, out.size, stdout) != out.size ? EXIT_FAILURE : EXIT_SUCCESS;
}
