/* The files that --pack appends to an executable. */
#include "loader/files.h"
#include "test/fuzz/fuzz.h"
#include "vm/base/os.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *first = files_mount((Bytes){data, (uint32_t)size}, "/packed/");
    if (!first)
        return 0;
    Text path = {0};
    Bytes contents;
    text_format(&path, "/packed/%s", first);
    ASSERT(files_is_packed(text_string(&path)));
    if (files_map(text_string(&path), &contents) == 0) {
        touch(contents);
        os_unmap(contents.data, contents.size);
    }
    text_free(&path);
    return 0;
}
