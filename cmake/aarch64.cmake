# A toolchain file: builds for aarch64 with Debian's cross compiler, and runs the tests under
# qemu-user. SB_AARCH64_ROOT is where tests/guest/fetch-debs.sh has unpacked cmocka.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)

set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES SB_AARCH64_ROOT)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${SB_AARCH64_ROOT})
set(ENV{PKG_CONFIG_LIBDIR} ${SB_AARCH64_ROOT}/usr/lib/aarch64-linux-gnu/pkgconfig)
# QEMU's default CPU has pointer authentication, which it emulates slowly.
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu)
