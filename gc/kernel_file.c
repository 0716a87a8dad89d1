#include "gc/kernel_file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

bool kernel_file_read(const char *folder, const char *name, KernelText *text)
{
    char path[PATH_MAX];
    if ((size_t)snprintf(path, sizeof(path), "%s/%s", folder, name) >= sizeof(path))
        return false;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t length = read(file, text->chars, sizeof text->chars - 1);
    close(file);
    text->chars[MAX(length, 0)] = '\0';
    return length > 0;
}

uint64_t kernel_text_number(const KernelText *text, const char *label)
{
    const char *found = strstr(text->chars, label);
    return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}
