package stealbench;

import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ThreadFactory;

/** The Java side of vthread/driver.h. Subclasses keep their state in static fields. */
abstract class DriverWorkload implements Peer.Workload {
    static {
        System.setProperty("jdk.virtualThreadScheduler.parallelism", Peer.text("threads"));
    }

    static final long TASKS = Peer.integer("tasks"), EXPECTED = Peer.integer("expected");
    static final int WIDTH = (int)Peer.integer("width");
    private static final ThreadFactory FACTORY =
        Thread.ofVirtual().inheritInheritableThreadLocals(false).factory();

    /** Runs on the driver, and returns the answer. */
    abstract long round() throws InterruptedException;

    DriverWorkload() throws Exception {
        long end = System.nanoTime() + Peer.integer("warm_up_ns");
        while (System.nanoTime() < end)
            warmUp();
    }

    void warmUp() throws Exception {
        drive(() -> play(1));
    }

    static Thread start(Runnable body) {
        Thread thread = FACTORY.newThread(body);
        thread.start();
        return thread;
    }

    static long drive(Callable<Long> body) throws InterruptedException, ExecutionException {
        FutureTask<Long> driver = new FutureTask<>(body);
        start(driver);
        return driver.get();
    }

    /** Joins the first threads. Clears their numbers, so that one that did not run shows. */
    static long join(Thread[] threads, long[] numbers, int count) throws InterruptedException {
        long sum = 0;
        for (int i = 0; i < count; i++) {
            threads[i].join();
            sum += numbers[i];
            numbers[i] = 0;
        }
        return sum;
    }

    private long play(long rounds) throws InterruptedException {
        long answer = EXPECTED;
        for (long i = 0; i < rounds && answer == EXPECTED; i++)
            answer = round();
        return answer;
    }

    @Override
    public void run(long iterations) throws Exception {
        long start = System.nanoTime();
        long answer = drive(() -> play(iterations));
        Peer.send("wall_ns", System.nanoTime() - start);
        Peer.send("result", answer);
    }
}
