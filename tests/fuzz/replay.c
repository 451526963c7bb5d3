/* Stands in for libFuzzer in the ordinary build: gives a target each file named, and each beginning of it. */
#include <stdio.h>

#include "system/os.h"
#include "tests/fuzz/fuzz.h"

int main(int argc, char **argv)
{
    assert(argc > 1);
    LLVMFuzzerInitialize(&argc, &argv);
    for (int i = 1; i < argc; i++) {
        struct hp_buffer input = { 0 };
        if (hp_read_file(&input, "%s", argv[i]) < 0) {
            perror(argv[i]);
            return 1;
        }
        fprintf(stderr, "== %s\n", argv[i]);
        for (size_t length = 0; length <= input.length; length++)
            LLVMFuzzerTestOneInput(input.bytes, length);
        hp_buffer_free(&input);
    }
    return 0;
}
