"""However a program reaches its mutexes, they exclude, or it is stopped with the reason."""

import subprocess
from pathlib import Path

import pytest

# It exits with 0 if the code in `visitor.so` finds the mutex held.
HOST = """
    #include <dlfcn.h>
    #include <errno.h>
    #include <pthread.h>
    typedef int try_lock(pthread_mutex_t *);
    int main(void) {
        static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
        pthread_mutex_lock(&mutex);
        return ((try_lock *)FIND)(&mutex) != EBUSY;
    }"""
VISITOR = """
    #include <pthread.h>
    int visit(pthread_mutex_t *mutex) { return pthread_mutex_trylock(mutex); }"""


def build(stealbench, source, output, *flags):
    subprocess.run(["gcc", "-D_GNU_SOURCE", "-xc", "-", "-o", output, *flags],
                   input=source.encode(), cwd=stealbench.folder, check=True, timeout=60)


def build_host(stealbench, find, *flags):
    build(stealbench, VISITOR, "visitor.so", "-shared", "-fPIC")
    build(stealbench, HOST, "host", f"-DFIND={find}", "-Wl,-rpath,$ORIGIN", *flags)


@pytest.mark.parametrize("find", [
    'dlsym(dlopen("visitor.so", RTLD_NOW | RTLD_DEEPBIND), "visit")',
    'dlsym(dlopen("visitor.so", RTLD_LAZY | RTLD_DEEPBIND), "visit")',
    'dlsym(dlmopen(LM_ID_BASE, "visitor.so", RTLD_NOW), "visit")',
    'dlsym(dlopen("libc.so.6", RTLD_NOW), "pthread_mutex_trylock")',
])
def test_code_that_asks_glibc_itself_gets_the_same_lock(stealbench, find):
    """The library is found by the host's RUNPATH, so the loader must know its true caller."""
    build_host(stealbench, find)
    stealbench("exec", "lock=mutex", "--", "./host")


def test_a_constructor_that_runs_before_ours_gets_it_too(stealbench):
    build(stealbench, """
        #include <dlfcn.h>
        void *found;
        __attribute__((constructor)) static void early(void) {
            found = dlsym(dlopen("./visitor.so", RTLD_NOW | RTLD_DEEPBIND), "visit");
        }""", "libearly.so", "-shared", "-fPIC")
    build_host(stealbench, "({ extern void *found; found; })", "-L.", "-learly")
    stealbench("exec", "lock=mutex", "--", "./host")


def test_a_second_c_library_stops_the_program(stealbench):
    build_host(stealbench, 'dlsym(dlmopen(LM_ID_NEWLM, "./visitor.so", RTLD_NOW), "visit")')
    assert "dlmopen" in stealbench("exec", "lock=mutex", "--", "./host", status=125).stderr
    stealbench("exec", "lock=passthrough", "--", "./host")


def test_address_sanitizer_runs_with_the_users_options(stealbench):
    build_host(stealbench, "pthread_mutex_trylock", "-fsanitize=address")
    options = {"ASAN_OPTIONS": "detect_leaks=0:atexit=1"}
    for command in (("exec", "lock=mutex"), ("contention",)):
        assert "exit stats" in stealbench(*command, "--", "./host", env=options).stderr


def test_thread_sanitizer_is_refused_with_the_reason(stealbench):
    build_host(stealbench, "pthread_mutex_trylock", "-fsanitize=thread")
    assert "ThreadSanitizer" in stealbench("exec", "lock=mutex", "--", "./host", status=2).stderr
    assert "ThreadSanitizer" in stealbench("exec", "lock=mutex", "--", "env", "./host",
                                           status=125).stderr


def test_a_plugin_that_uses_a_pthread_mutex_is_stopped_with_the_reason(stealbench):
    build(stealbench, """
        #include <pthread.h>
        #include <stealbench/plugin.h>
        static void acquire(void *lock) { pthread_mutex_lock(lock); }
        static bool try_acquire(void *lock) { return pthread_mutex_trylock(lock) == 0; }
        static void release(void *lock) { pthread_mutex_unlock(lock); }
        static const sb_plugin_lock lock = {.name = "again", .size = sizeof(pthread_mutex_t),
            .acquire = acquire, .try_acquire = try_acquire, .release = release};
        const sb_plugin stealbench_plugin = {.version = SB_PLUGIN_VERSION, .lock = &lock};""",
          "again.so", "-shared", "-fPIC", f"-I{Path(__file__).parents[2] / 'locks/include'}")
    build_host(stealbench, "pthread_mutex_trylock")
    assert "must not use a pthread mutex" in stealbench(
        "exec", "lock=plugin", "--plugin", "again.so", "--", "./host", status=125).stderr
