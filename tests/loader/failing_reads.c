/* Preloaded into a process, this makes reads of files below FAILING_FOLDER fail as a network disk's do.
   Of each FAILING_EVERY reads the last one fails, with the code FAILING_ERRNO. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static long reads;

static int fails(int descriptor) {
    const char *folder = getenv("FAILING_FOLDER");
    char link[64], path[4096] = {0};
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    if (!folder || readlink(link, path, sizeof path - 1) < 0 || strncmp(path, folder, strlen(folder))) return 0;
    if (__atomic_add_fetch(&reads, 1, __ATOMIC_RELAXED) % atol(getenv("FAILING_EVERY"))) return 0;
    errno = atoi(getenv("FAILING_ERRNO"));
    return 1;
}

long failed_reads(void) { return reads / atol(getenv("FAILING_EVERY")); }

ssize_t read(int descriptor, void *buffer, size_t size) {
    ssize_t (*real)(int, void *, size_t) = dlsym(RTLD_NEXT, "read");
    return fails(descriptor) ? -1 : real(descriptor, buffer, size);
}

ssize_t pread64(int descriptor, void *buffer, size_t size, off64_t offset) {
    ssize_t (*real)(int, void *, size_t, off64_t) = dlsym(RTLD_NEXT, "pread64");
    return fails(descriptor) ? -1 : real(descriptor, buffer, size, offset);
}
