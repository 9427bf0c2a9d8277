package stealbench;

import com.sun.management.HotSpotDiagnosticMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

final class Parked extends DriverWorkload {
    private static final int WARM_UP_THREADS = 1000;
    private static Crowd crowd;

    private final long heldBefore;

    private static final class Crowd implements Runnable {
        private final Thread[] threads;
        private final CountDownLatch arriving;
        private final AtomicLong woken = new AtomicLong();
        private volatile boolean released;

        Crowd(int size) {
            threads = new Thread[size];
            arriving = new CountDownLatch(size);
        }

        @Override
        public void run() {
            arriving.countDown();
            while (!released)
                LockSupport.park();
            woken.incrementAndGet();
        }

        long park() throws InterruptedException {
            for (int i = 0; i < threads.length; i++)
                threads[i] = start(this);
            arriving.await();
            return threads.length - woken.get();
        }

        long release() throws InterruptedException {
            released = true;
            for (Thread thread : threads)
                LockSupport.unpark(thread);
            for (Thread thread : threads)
                thread.join();
            return woken.get();
        }
    }

    Parked() throws Exception {
        memoryHeld(); // loads the classes that it needs
        heldBefore = memoryHeld();
    }

    /** A parked thread keeps its frames, and compiled ones are smaller. */
    @Override
    void warmUp() throws Exception {
        Crowd few = new Crowd(WARM_UP_THREADS);
        drive(few::park);
        drive(few::release);
    }

    private static long procBytes(String file, String label) throws IOException {
        for (String line : Files.readAllLines(Path.of("/proc/self", file)))
            if (line.startsWith(label))
                return Long.parseLong(line.replaceAll("\\D", "")) * 1024;
        throw new IOException(file + " has no " + label);
    }

    /** sb_memory_held of measure/memory.h, after a collection that gives free pages back. */
    private static long memoryHeld() throws IOException {
        var options = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        String least = options.getVMOption("MinHeapFreeRatio").getValue();
        String most = options.getVMOption("MaxHeapFreeRatio").getValue();
        options.setVMOption("MinHeapFreeRatio", "0");
        options.setVMOption("MaxHeapFreeRatio", "0");
        System.gc();
        options.setVMOption("MaxHeapFreeRatio", most);
        options.setVMOption("MinHeapFreeRatio", least);
        return procBytes("smaps_rollup", "Rss:") + procBytes("status", "VmPTE:");
    }

    @Override
    long round() throws InterruptedException {
        crowd = new Crowd(WIDTH);
        return crowd.park();
    }

    @Override
    public void report() throws Exception {
        Peer.send("metric", "bytes_per_thread", (double)(memoryHeld() - heldBefore) / TASKS);
        Peer.send("result", drive(crowd::release));
    }
}
