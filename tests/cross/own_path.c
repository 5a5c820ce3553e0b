/* The demo and `setup` start the binary again by its own path. This makes that path the emulator's wrapper. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

ssize_t readlink(const char *path, char *buffer, size_t room) {
    if (strcmp(path, "/proc/self/exe") != 0) {
        return readlinkat(AT_FDCWD, path, buffer, room);
    }
    size_t length = strnlen(WRAPPER, room);
    memcpy(buffer, WRAPPER, length);
    return (ssize_t)length;
}
