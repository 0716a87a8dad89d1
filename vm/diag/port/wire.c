#include "vm/diag/port/wire.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

#include "vm/base/path.h"
#include "vm/runtime/thread_record.h"

Guid guid_new(void)
{
    Guid guid;
    if (getentropy(&guid, sizeof guid) != 0)
        fatal("cannot get random bytes for an id");
    return guid;
}

void put_u8(Text *out, uint8_t value)
{
    put_bytes(out, &value, sizeof value);
}

void put_u16(Text *out, uint16_t value)
{
    put_bytes(out, &value, sizeof value);
}

void put_u32(Text *out, uint32_t value)
{
    put_bytes(out, &value, sizeof value);
}

void put_u64(Text *out, uint64_t value)
{
    put_bytes(out, &value, sizeof value);
}

void put_pointer(Text *out, uintptr_t value)
{
    put_bytes(out, &value, sizeof value);
}

void put_double(Text *out, double value)
{
    put_bytes(out, &value, sizeof value);
}

void put_varint(Text *out, uint64_t value)
{
    uint8_t bytes[MAX_VARINT_BYTES];
    put_bytes(out, bytes, (size_t)(write_varint(bytes, value) - bytes));
}

void put_utf16(Text *out, const char *utf8)
{
    size_t length = strlen(utf8);
    uint16_t *units = checked_calloc(length + 1, sizeof *units);
    put_bytes(out, units, (utf16_from_utf8(units, utf8, length) + 1) * sizeof *units);
    free(units);
}

void put_counted_utf16(Text *out, const char *utf8)
{
    put_u32(out, (uint32_t)utf16_from_utf8(NULL, utf8, strlen(utf8)) + 1);
    put_utf16(out, utf8);
}

const char *read_counted_utf16(Reader *in, Arena *arena)
{
    uint32_t count = read_u32(in);
    in->overrun |= count > reader_left(in) / sizeof(uint16_t);
    if (in->overrun || count == 0)
        return "";
    uint16_t *units = ARENA_ARRAY(arena, uint16_t, count); /* the message's own need not be aligned */
    for (uint32_t i = 0; i < count; i++)
        units[i] = read_u16(in);
    in->overrun |= units[count - 1] != 0;
    return in->overrun ? "" : arena_from_utf16(arena, units);
}

int descriptor_above_streams(int descriptor)
{
    if (descriptor < 0 || descriptor > STDERR_FILENO)
        return descriptor;
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(descriptor);
    return moved;
}

/* After a transfer that moved nothing: whether another may move something. */
static bool await_socket(int socket, short events, int64_t deadline)
{
    if (errno != EAGAIN)
        return errno == EINTR;
    return poll(&(struct pollfd){.fd = socket, .events = events}, 1, deadline_milliseconds_left(deadline)) != 0;
}

bool socket_send_all(int socket, const void *data, size_t size_bytes, int64_t deadline)
{
    for (size_t done = 0; done < size_bytes;) {
        ssize_t count = send(socket, (const uint8_t *)data + done, size_bytes - done, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (count < 0 && !await_socket(socket, POLLOUT, deadline))
            return false;
        done += (size_t)MAX(count, 0);
    }
    return true;
}

bool socket_receive_all(int socket, void *data, size_t size_bytes, int64_t deadline)
{
    for (size_t done = 0; done < size_bytes;) {
        ssize_t count = recv(socket, (uint8_t *)data + done, size_bytes - done, MSG_DONTWAIT);
        if (count == 0 || (count < 0 && !await_socket(socket, POLLIN, deadline)))
            return false;
        done += (size_t)MAX(count, 0);
    }
    return true;
}
