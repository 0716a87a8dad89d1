/* loader/pdb.h - source files and lines, from portable PDBs. A PDB is an Image that has only metadata.
 *
 * One that is missing, damaged or of another build is no error: it just gives no lines. */
#pragma once

#include "loader/metadata.h"
#include "vm/base/reader.h"
#include "vm/base/text.h"

/* The PDB of `image`: `supplied` if that has bytes (they are copied), or the embedded one, or the file beside the
 * image. NULL if there is none. Close it with image_close. */
Image *pdb_open(const Image *image, Bytes supplied);

/* Why pdb_open finds none beside or within `image`, as a clause such as "app.pdb is of another build". */
void pdb_explain_absence(Text *text, const Image *image);

typedef struct {
    Token document;
    uint32_t line, column;
} SourcePosition;

typedef struct {
    uint32_t il_offset;
    bool is_hidden; /* the compiler's own code: the rest is then that of the last visible point */
    SourcePosition start;
    uint32_t end_line, end_column; /* the column is the one after the last */
} SequencePoint;

/* Reads a method's sequence points, by ascending offset:
 *     for (PointReader points = pdb_points(pdb, method); pdb_next_point(&points);) use(points.point); */
typedef struct {
    Reader blob;
    bool has_begun, has_visible;
    Token document;
    SequencePoint point;
} PointReader;

PointReader pdb_points(const Image *pdb, Token method);
bool pdb_next_point(PointReader *points);

/* The last visible sequence point at or before `il_offset`. */
bool pdb_find_position(const Image *pdb, Token method, uint32_t il_offset, SourcePosition *position);

/* The CustomDebugInformation that the C# compiler writes: the first two kinds about a state machine's MoveNext, and the
 * third about a LocalVariable. No bytes if there is none. */
typedef enum { PDB_AWAITS, PDB_HOISTED_SCOPES, PDB_TUPLE_NAMES } PdbNote;
Bytes pdb_note(const Image *pdb, Token owner, PdbNote kind);

/* The method that the source has in place of a state machine's MoveNext, and the inverse. 0 if there is none. */
Token pdb_kickoff_method(const Image *pdb, Token move_next);
Token pdb_move_next_method(const Image *pdb, Token kickoff);

/* A name is a list of parts, which may all be the one long blob. So it is cut short at this length. */
enum { PDB_MAX_DOCUMENT_BYTES = 32 << 10 };

void pdb_format_document(Text *text, const Image *pdb, Token document);
