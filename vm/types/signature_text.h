/* vm/types/signature_text.h - a method's signature as the VM's tables of imports spell it. Any thread may ask.
 *
 *     instance void (ObjectHandleOnStack, int&, Span`1<char>, delegate*<byte*, void>)
 *
 * Primitives have C#'s keywords, and other types their own name alone. Modifiers are left out. No type is loaded. */
#pragma once

#include "loader/metadata.h"
#include "vm/base/text.h"

void signature_format(Text *text, const Image *image, Token method_def);
