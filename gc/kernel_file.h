/* gc/kernel_file.h - reads the short text files of /proc and /sys, without allocating. */
#pragma once

#include "vm/base/base.h"

typedef struct {
    char chars[4096]; /* a string */
} KernelText;

/* Reads the start of the file `name` in `folder`. False if it is missing or empty. */
bool kernel_file_read(const char *folder, const char *name, KernelText *text);

/* The number after the first `label`, or 0. */
uint64_t kernel_text_number(const KernelText *text, const char *label);
