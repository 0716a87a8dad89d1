/* vm/runtime/sync/shared_file.c - names, makes, maps and removes the files of named objects. */
#include "vm/runtime/sync/shared_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "vm/base/os.h"
#include "vm/runtime/sync/win32.h"

enum { NAME_MAX_BYTES = 255, PATH_BYTES = NAME_MAX_BYTES + 128 };
enum { TO_ROOT, TO_AREA, TO_SCOPE, TO_FILE }; /* how much of a path */

#define PAGES "shm"
#define LOCKS "lockfiles"

typedef struct {
    char text[PATH_BYTES];
} Path;

int32_t shared_file_name(SharedFile *shared, const char *name, bool current_user_only)
{
    *shared = (SharedFile){.is_private = current_user_only, .folder = -1, .file = -1, .lock_file = -1};
    bool global = strncmp(name, "Global\\", 7) == 0;
    name += global ? 7 : strncmp(name, "Local\\", 6) == 0 ? 6 : 0;
    if (!*name)
        return WIN32_INVALID_PARAMETER;
    if (strlen(name) > NAME_MAX_BYTES)
        return WIN32_NAME_TOO_LONG;
    if (strpbrk(name, "\\/"))
        return WIN32_INVALID_NAME;
    text_add(&shared->root, "/tmp/.dotnet");
    if (current_user_only)
        text_format(&shared->root, "-uid%ju", (uintmax_t)geteuid());
    if (global)
        text_add(&shared->scope, "global");
    else
        text_format(&shared->scope, "session%jd", (intmax_t)getsid(0));
    text_add(&shared->name, name);
    return WIN32_SUCCESS;
}

static Path path_of(const SharedFile *shared, const char *area, uint32_t depth)
{
    const char *parts[] = {text_string(&shared->root), area, text_string(&shared->scope), text_string(&shared->name)};
    Path path;
    for (size_t i = 0, length = 0; i <= depth; i++)
        length += (size_t)snprintf(path.text + length, sizeof path.text - length, "%s%s", i ? "/" : "", parts[i]);
    return path;
}

bool shared_file_is_same(const SharedFile *a, const SharedFile *b)
{
    return string_equals(path_of(a, PAGES, TO_FILE).text, path_of(b, PAGES, TO_FILE).text);
}

static bool lock_file(int file, int operation)
{
    return TEMP_FAILURE_RETRY(flock(file, operation)) == 0;
}

/* ---- Opening. Each function fails with errno set. ---- */

static mode_t folder_mode(const SharedFile *shared)
{
    return shared->is_private ? S_IRWXU : S_IRWXU | S_IRWXG | S_IRWXO;
}

/* It is made under another name, so that no other user finds it before it has its mode. */
static void make_folder(const SharedFile *shared, const char *path)
{
    char made[] = "/tmp/.dotnet.XXXXXX";
    if (mkdtemp(made) &&
        (chmod(made, folder_mode(shared)) != 0 || renameat2(AT_FDCWD, made, AT_FDCWD, path, RENAME_NOREPLACE) != 0)) {
        rmdir(made);
        if (mkdir(path, folder_mode(shared)) == 0) /* not every file system can rename in that way */
            chmod(path, folder_mode(shared));
    }
}

static bool is_trusted(const SharedFile *shared, const struct stat *status)
{
    return !shared->is_private || (status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH)));
}

static bool find_folder(const SharedFile *shared, const char *area, uint32_t depth, bool may_create)
{
    Path path = path_of(shared, area, depth);
    struct stat status;
    if (may_create && stat(path.text, &status) != 0)
        make_folder(shared, path.text);
    if (stat(path.text, &status) != 0)
        return false;
    errno = EACCES;
    return S_ISDIR(status.st_mode) && is_trusted(shared, &status);
}

static bool lock_folder(SharedFile *shared, bool may_create)
{
    if (!find_folder(shared, PAGES, TO_ROOT, may_create) || !find_folder(shared, PAGES, TO_AREA, may_create))
        return false;
    shared->folder = open(path_of(shared, PAGES, TO_AREA).text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return shared->folder >= 0 && lock_file(shared->folder, LOCK_EX);
}

/* Anyone may write to the folders of a public object, so a link there must not lead to a file of the user's. */
static int open_file(const SharedFile *shared, const char *area, bool may_create)
{
    if (!find_folder(shared, area, TO_AREA, may_create) || !find_folder(shared, area, TO_SCOPE, may_create))
        return -1;
    const int flags = O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
    const mode_t mode = folder_mode(shared) & ~(mode_t)(S_IXUSR | S_IXGRP | S_IXOTH);
    int folder = open(path_of(shared, area, TO_SCOPE).text, O_PATH | O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW);
    if (folder < 0)
        return -1;
    int file = openat(folder, text_string(&shared->name), flags);
    if (file < 0 && errno == ENOENT && may_create) {
        file = openat(folder, text_string(&shared->name), flags | O_CREAT | O_EXCL, mode);
        if (file >= 0)
            fchmod(file, mode);
    }
    close(folder);
    struct stat status;
    if (file < 0 ||
        (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 1 && is_trusted(shared, &status)))
        return file;
    close(file);
    errno = EACCES;
    return -1;
}

static int32_t failure(bool may_create)
{
    return errno == EACCES                  ? WIN32_ACCESS_DENIED
           : errno == ENOENT && !may_create ? WIN32_FILE_NOT_FOUND
                                            : WIN32_OPEN_FAILED;
}

int32_t shared_file_open(SharedFile *shared, bool may_create, bool with_lock_file)
{
    if (!lock_folder(shared, may_create) || (shared->file = open_file(shared, PAGES, may_create)) < 0)
        return failure(may_create);
    bool exists = !lock_file(shared->file, LOCK_EX | LOCK_NB);
    off_t size_bytes = (off_t)os_page_size();
    if (!exists && !may_create)
        return WIN32_FILE_NOT_FOUND;
    if (exists && lseek(shared->file, 0, SEEK_END) <= 0)
        return WIN32_INVALID_HANDLE;
    /* Unlike ftruncate, this takes the space now, so a full disk is an error and not a SIGBUS. */
    if (!exists && (ftruncate(shared->file, 0) != 0 || posix_fallocate(shared->file, 0, size_bytes) != 0))
        return WIN32_OPEN_FAILED;
    if (!lock_file(shared->file, LOCK_SH | LOCK_NB) ||
        (with_lock_file && (shared->lock_file = open_file(shared, LOCKS, true)) < 0))
        return failure(true);
    void *page = mmap(NULL, os_page_size(), PROT_READ | PROT_WRITE, MAP_SHARED, shared->file, 0);
    if (page == MAP_FAILED)
        return WIN32_OPEN_FAILED;
    shared->page = page;
    return exists ? WIN32_ALREADY_EXISTS : WIN32_SUCCESS;
}

/* ---- Closing ---- */

/* A child that has forked, and not yet replaced its image, would keep the lock of a file that is merely closed. */
static void unlock_and_close(int *file)
{
    if (*file < 0)
        return;
    lock_file(*file, LOCK_UN);
    close(*file);
    *file = -1;
}

void shared_file_publish(SharedFile *shared)
{
    unlock_and_close(&shared->folder);
}

static void remove_file(const SharedFile *shared, const char *area)
{
    unlink(path_of(shared, area, TO_FILE).text);
    rmdir(path_of(shared, area, TO_SCOPE).text); /* if it is empty */
}

void shared_file_close(SharedFile *shared)
{
    if (shared->page)
        munmap(shared->page, os_page_size());
    if (shared->file >= 0 && (shared->folder >= 0 || lock_folder(shared, false)) &&
        lock_file(shared->file, LOCK_EX | LOCK_NB)) {
        remove_file(shared, PAGES);
        if (shared->lock_file >= 0)
            remove_file(shared, LOCKS);
    }
    unlock_and_close(&shared->lock_file);
    unlock_and_close(&shared->file);
    unlock_and_close(&shared->folder);
    text_free(&shared->root);
    text_free(&shared->scope);
    text_free(&shared->name);
}
