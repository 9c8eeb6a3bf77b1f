/* Preloaded into a process, this adds 20 ms to each listing, look-up and first read of a file below SLOW_FOLDER,
   and counts how many of those waits overlap. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static long waiting, waits, crowded;

static void wait_for(const char *path) {
    const char *folder = getenv("SLOW_FOLDER");
    /* Rust asks with a null path whether statx exists. */
    const char *volatile given = path;
    if (!folder || !given || strncmp(given, folder, strlen(folder))) return;
    __atomic_add_fetch(&waits, 1, __ATOMIC_RELAXED);
    __atomic_add_fetch(&waiting, 1, __ATOMIC_RELAXED);
    usleep(20000);
    if (__atomic_fetch_sub(&waiting, 1, __ATOMIC_RELAXED) > 4) __atomic_add_fetch(&crowded, 1, __ATOMIC_RELAXED);
}

/* Each gives its count since the last call. A wait is crowded if four others were under way when it ended. */
long take_waits(void) { return __atomic_exchange_n(&waits, 0, __ATOMIC_RELAXED); }
long take_crowded(void) { return __atomic_exchange_n(&crowded, 0, __ATOMIC_RELAXED); }

void *opendir(const char *path) {
    wait_for(path);
    return ((void *(*)(const char *))dlsym(RTLD_NEXT, "opendir"))(path);
}

int statx(int folder, const char *path, int flags, unsigned mask, void *found) {
    wait_for(path);
    return ((int (*)(int, const char *, int, unsigned, void *))dlsym(RTLD_NEXT, "statx"))(folder, path, flags, mask, found);
}

/* Some opens do not go through libc, so the first read stands in for the open. */
ssize_t read(int descriptor, void *buffer, size_t size) {
    char link[64], path[4096] = {0};
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    if (lseek(descriptor, 0, SEEK_CUR) == 0 && readlink(link, path, sizeof path - 1) > 0) wait_for(path);
    return ((ssize_t (*)(int, void *, size_t))dlsym(RTLD_NEXT, "read"))(descriptor, buffer, size);
}
