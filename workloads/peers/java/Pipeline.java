package stealbench;

import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;

final class Pipeline extends DriverWorkload {
    private interface Stage {
        /** Handles one item, and returns what it adds to the answer. */
        long step() throws InterruptedException;
    }

    private static final int CAPACITY = (int)Peer.integer("capacity");
    private static final BlockingQueue<Long> first = new ArrayBlockingQueue<>(CAPACITY);
    private static final BlockingQueue<Long> second = new ArrayBlockingQueue<>(CAPACITY);
    private static final Stage[] STAGES = {Pipeline::produce, Pipeline::transform, second::take};
    private static final Thread[] threads = new Thread[WIDTH];
    private static final long[] sums = new long[WIDTH];

    Pipeline() throws Exception {
    }

    private static long produce() throws InterruptedException {
        first.put(1L);
        return 0;
    }

    private static long transform() throws InterruptedException {
        second.put(2 * first.take());
        return 0;
    }

    private static void work(int index) {
        Stage stage = STAGES[index % STAGES.length];
        long sum = 0, share = (TASKS + index / STAGES.length) / (WIDTH / STAGES.length);
        try {
            for (; share > 0; share--)
                sum += stage.step();
        } catch (InterruptedException error) {
            throw new IllegalStateException(error);
        }
        sums[index] = sum;
    }

    @Override
    long round() throws InterruptedException {
        for (int i = 0; i < WIDTH; i++) {
            int index = i;
            threads[i] = start(() -> work(index));
        }
        return join(threads, sums, WIDTH);
    }
}
