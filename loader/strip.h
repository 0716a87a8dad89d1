/* loader/strip.h - copies an image without what clivm never reads: ReadyToRun code, signatures and Win32 resources. */
#pragma once

#include "loader/image.h"
#include "vm/base/text.h"

/* Writes a PE file with one read-only section to `out`, which is empty. Its tokens and MVID are those of `image`, and
 * its RVAs are not. A ReadyToRun header stays, with no contents, so that image_kind gives the same. */
bool strip_image(const Image *image, Text *out, Error *err);
