/* loader/builder.h - an image that grows in memory, for Reflection.Emit. It is read like any other.
 *
 * Rows may be added in any order: the image notes each row's owner as it comes, instead of keeping tables sorted.
 * Threads: any; a row becomes visible once it is whole. */
#pragma once

#include "loader/body.h"

Image *builder_new_image(void);

/* `values` has one entry for each column, in order: a number, a Token, or what a heap function below returned. The
 * columns that start a run of rows are unused. `owner` is that of a Field, MethodDef, Param, Property or Event, and
 * otherwise 0. */
Token builder_add_row(Image *image, TableId table, Token owner, const uint32_t *values, uint32_t value_count);

#define BUILDER_ADD(image, table, owner, ...) \
    builder_add_row(image, table, owner, (const uint32_t[]){__VA_ARGS__}, COUNT_OF(((const uint32_t[]){__VA_ARGS__})))

/* Like BUILDER_ADD with no owner, but returns the row that it added before for the same values, if any. */
Token builder_intern_row(Image *image, TableId table, const uint32_t *values, uint32_t value_count);

#define BUILDER_INTERN(image, table, ...) \
    builder_intern_row(image, table, (const uint32_t[]){__VA_ARGS__}, COUNT_OF(((const uint32_t[]){__VA_ARGS__})))

/* Not for a column that names the row's owner. Returns false if there is no such row. */
bool builder_set(Image *image, Token row, Column column, uint32_t value);

/* Equal contents get the same index. */
uint32_t builder_string(Image *image, const char *text);
uint32_t builder_blob(Image *image, Bytes bytes);
uint32_t builder_guid(Image *image, const uint8_t guid[16]);
Token builder_user_string(Image *image, Bytes utf16); /* 0 once the heap is too large for a token */

/* Each returns an RVA. Data is writable, and zeros if `bytes.data` is NULL. The body's clauses are fat. */
uint32_t builder_data(Image *image, Bytes bytes);
uint32_t builder_body(Image *image, const MethodBody *body);
