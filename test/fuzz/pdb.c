/* Portable PDBs. FUZZ_ASSEMBLY names the assembly that the seed belongs to. */
#include "loader/pdb.h"
#include "loader/image.h"
#include "test/fuzz/fuzz.h"

#include <stdlib.h>

static const Image *image;

int LLVMFuzzerInitialize(UNUSED int *argc, UNUSED char ***argv)
{
    Error err;
    const char *path = getenv("FUZZ_ASSEMBLY");
    if (!path || !(image = image_open_file(path, &err)))
        fatal("FUZZ_ASSEMBLY must name an assembly");
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Image *pdb = size ? pdb_open(image, (Bytes){data, (uint32_t)size}) : NULL;
    if (!pdb)
        return 0;
    for (Token method = token_make(TABLE_METHOD_DEF, 1); metadata_has(image, method); method++) {
        SourcePosition position;
        Text document = {0};
        if (pdb_find_position(pdb, method, data[size - 1], &position))
            pdb_format_document(&document, pdb, position.document);
        text_free(&document);
        pdb_note(pdb, method, PDB_AWAITS);
        pdb_move_next_method(pdb, pdb_kickoff_method(pdb, method));
    }
    image_close(pdb);
    return 0;
}
