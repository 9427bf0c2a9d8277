package stealbench;

final class Spawn extends DriverWorkload {
    private static final Thread[] threads = new Thread[WIDTH];
    private static final long[] numbers = new long[WIDTH];

    Spawn() throws Exception {
    }

    @Override
    long round() throws InterruptedException {
        long sum = 0;
        for (long done = 0; done < TASKS; done += WIDTH) {
            int count = (int)Math.min(WIDTH, TASKS - done);
            for (int i = 0; i < count; i++) {
                int slot = i;
                long number = done + i + 1;
                threads[i] = start(() -> numbers[slot] = number);
            }
            sum += join(threads, numbers, count);
        }
        return sum;
    }
}
