package stealbench;

final class Yield extends DriverWorkload {
    private static final Thread[] threads = new Thread[WIDTH];
    private static final long[] counts = new long[WIDTH];

    Yield() throws Exception {
    }

    private static long yieldShare(long share) {
        long made = 0;
        for (; made < share; made++)
            Thread.yield();
        return made;
    }

    @Override
    long round() throws InterruptedException {
        for (int i = 0; i < WIDTH; i++) {
            int slot = i;
            threads[i] = start(() -> counts[slot] = yieldShare((TASKS + slot) / WIDTH));
        }
        return join(threads, counts, WIDTH);
    }
}
