package stealbench;

import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

final class Pingpong extends DriverWorkload {
    /** Odd while the ball is with the partner. */
    private static final AtomicLong hits = new AtomicLong();

    Pingpong() throws Exception {
    }

    /** A volatile store, because an unpark that finds the permit set does not order it. */
    private static void hit(long before, Thread other) {
        hits.set(before + 1);
        LockSupport.unpark(other);
    }

    private static long awaitBall(long parity) {
        long seen;
        while (((seen = hits.get()) & 1) != parity)
            LockSupport.park();
        return seen;
    }

    @Override
    long round() throws InterruptedException {
        hits.set(0);
        Thread driver = Thread.currentThread();
        Thread partner = start(() -> {
            for (long left = TASKS; left > 0; left--)
                hit(awaitBall(1), driver);
        });
        long seen = 0;
        for (long left = TASKS; left > 0; left--) {
            hit(seen, partner);
            seen = awaitBall(0);
        }
        partner.join();
        return seen;
    }
}
