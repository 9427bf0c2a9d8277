/* How to start the Java peer, whose sources are in java/. */
#include "workloads/peers/peer.h"

#include <stdio.h>

#define MS INT64_C(1000000)

/* The JVM's own messages must stay out of the protocol. Nobody dumps its virtual threads, so it
 * need not keep a set of them. */
#define JAVA_ARGUMENTS(...)                                                                        \
    (const char *const[]) {                                                                        \
        __VA_ARGS__, "-XX:+AlwaysPreTouch", "-XX:-UsePerfData", "-XX:+DisplayVMOutputToStderr",    \
            "-Xlog:disable", "-Xlog:all=warning:stderr", "-Djdk.trackAllThreads=false",            \
            "stealbench.Peer", NULL                                                                \
    }
#define JAVA_PROGRAM                                                                               \
    .name = "Java", .sources = "java", .file = "java", .other_files = "stealbench/*.class",        \
    .folder_variable = "CLASSPATH", .needs = "a JDK 21 or later", .start_ns = 150 * MS,            \
    .warm_up_ns = 1050 * MS

enum { YOUNG_MB_PER_CPU = 32, LEAST_YOUNG_MB = 64, MOST_YOUNG_MB = 8192 };

/* Allocation grows with the CPUs, and so must the young generation, or collections would come more
 * often and stop more threads. */
static const char *const *size_heap(unsigned cpus) {
    static char heap[24], young[24];
    static const char *const arguments[] = {heap, young, NULL};
    unsigned size = cpus * YOUNG_MB_PER_CPU;
    size = size < LEAST_YOUNG_MB ? LEAST_YOUNG_MB : size > MOST_YOUNG_MB ? MOST_YOUNG_MB : size;
    snprintf(heap, sizeof heap, "-Xms%um", size + size / 2);
    snprintf(young, sizeof young, "-Xmn%um", size);
    return arguments;
}

/* The throughput collector has the cheapest write barrier. Without conditional marking, workers
 * whose queues lie close fight over one line of its card table. The young generation is touched
 * before the window. */
static const sb_peer_program for_speed = {
    JAVA_PROGRAM, .arguments = JAVA_ARGUMENTS("-XX:+UseParallelGC", "-XX:+UseCondCardMark"),
    .arguments_for = size_heap};

/* The serial collector gives free pages back before System.gc
 * returns, and the old generation starts with no room in which growth could hide. */
static const sb_peer_program for_memory = {
    JAVA_PROGRAM,
    .arguments = JAVA_ARGUMENTS("-XX:+UseSerialGC", "-Xms9m", "-Xmn8m", "-XX:MaxRAMPercentage=75",
                                "-XX:-ShrinkHeapInSteps", "-XX:MarkSweepDeadRatio=0")};

const sb_peer sb_peer_java = {.program = &for_speed,
                              .for_memory = &for_memory,
                              .bytes_per_thread = 2048,
                              .has_jdk_policy = true};
