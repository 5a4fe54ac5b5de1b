/* Runs a fuzz target on the files named, without libFuzzer, so that any compiler can. */
#include "fuzz.h"

#include <fcntl.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    LLVMFuzzerInitialize(&argc, &argv);
    for (int i = 1; i < argc; i++) {
        SCOPED(fd_close) int fd = open(argv[i], O_RDONLY);
        SCOPED(buffer_release) struct buffer input = {0};
        fuzz_require(fd >= 0 && !file_read_all(fd, &input, MIB(64)), "the input can be read");
        fprintf(stderr, "%s\n", argv[i]);
        LLVMFuzzerTestOneInput((const uint8_t *)buffer_string(&input), input.size);
    }
    return 0;
}
