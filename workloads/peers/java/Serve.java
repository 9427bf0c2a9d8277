package stealbench;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/** The server of latency/server_vthread.c on Java's virtual threads; see latency/server_peer.c. */
final class Serve implements Peer.Workload {
    private static final long SERVICE_STEPS = Peer.integer("service_steps");
    private static final long SLICE_STEPS = Peer.integer("slice_steps");
    private static final boolean SLEEPS = Peer.text("request").equals("sleep");
    private static final boolean HOGS_YIELD = Peer.text("hog_rest").equals("yield");
    private static final Duration SLEEP = Duration.ofNanos(Peer.integer("sleep"));
    private static final Duration HOG_SLEEP = Duration.ofNanos(Peer.integer("hog_sleep_ns"));
    private static final long HOGS = Peer.integer("hogs");
    private static final int WARM_UP_REQUESTS = 500, WARM_UP_GAP_NS = 40_000;
    private static final Path ARRIVALS = Path.of(Peer.text("arrivals"));

    private static final ExecutorService bulkhead =
        Peer.text("bulkhead").equals("on")
            ? Executors.newFixedThreadPool((int)Peer.integer("threads"))
            : null;
    private static long kept; // so that the work is done

    private static final class Window {
        final long[] due, finished; // `finished` has one more, for requests that only warm up
        final long hogSteps, duration;
        final CountDownLatch open, hogsLeft = new CountDownLatch((int)HOGS);
        final AtomicLong hogStepsDone = new AtomicLong();
        long start;
        volatile boolean over;

        Window(long[] due, long duration, long hogSteps) {
            this.due = due;
            this.duration = duration;
            this.hogSteps = hogSteps;
            finished = new long[due.length + 1];
            open = new CountDownLatch(due.length);
        }

        void serve(int index, Socket client, byte[] reply) throws Exception {
            if (SLEEPS)
                Thread.sleep(SLEEP);
            if (!over)
                kept = Peer.work(index, SERVICE_STEPS);
            if (client != null)
                client.getOutputStream().write(reply);
            finished[index] = System.nanoTime();
            open.countDown();
        }

        void compute() {
            for (long left = hogSteps; left > 0 && !over; left -= SLICE_STEPS) {
                long steps = Math.min(left, SLICE_STEPS);
                kept = Peer.work(left, steps);
                hogStepsDone.addAndGet(steps);
            }
        }

        Void hog() throws Exception {
            while (!over) {
                if (bulkhead == null)
                    compute();
                else
                    bulkhead.submit(this::compute).get();
                if (HOGS_YIELD)
                    Thread.yield();
                else
                    Thread.sleep(HOG_SLEEP);
            }
            hogsLeft.countDown();
            return null;
        }

        void start() {
            for (int i = 0; i < HOGS; i++)
                spawn(this::hog);
            start = System.nanoTime();
        }

        void generate() {
            for (int i = 0; i < due.length; i++) {
                int index = i;
                Peer.sleepUntil(start + due[i]);
                spawn(() -> {
                    serve(index, null, null);
                    return null;
                });
            }
            Peer.sleepUntil(start + duration);
        }

        void drain() throws InterruptedException {
            open.await(Peer.integer("grace_ns"), TimeUnit.NANOSECONDS);
            over = true;
        }
    }

    private final ByteBuffer file =
        ByteBuffer.wrap(Files.readAllBytes(ARRIVALS)).order(ByteOrder.nativeOrder());
    private final long[] due = new long[file.capacity() / 16];
    private final Window measured;
    private volatile Window current;

    private static void spawn(Callable<Void> body) {
        Thread.startVirtualThread(() -> {
            try {
                body.call();
            } catch (Exception error) {
                throw new IllegalStateException(error);
            }
        });
    }

    private Void read(Socket client) throws IOException {
        for (;;) {
            byte[] request = client.getInputStream().readNBytes(8);
            if (request.length < 8)
                return null;
            int index = (int)ByteBuffer.wrap(request).order(ByteOrder.nativeOrder()).getLong();
            Window window = current;
            spawn(() -> {
                window.serve(index, client, request);
                return null;
            });
        }
    }

    /** Many short windows, with hogs of a few slices. */
    private static void warmUp() throws InterruptedException {
        long[] due = new long[WARM_UP_REQUESTS];
        Arrays.setAll(due, index -> (long)index * WARM_UP_GAP_NS);
        for (long end = System.nanoTime() + Peer.integer("warm_up_ns"); System.nanoTime() < end;) {
            Window window = new Window(due, due[due.length - 1], 5 * SLICE_STEPS / 2);
            window.start();
            window.generate();
            window.drain();
            window.open.await();
            window.hogsLeft.await();
        }
    }

    Serve() throws Exception {
        System.setProperty("jdk.virtualThreadScheduler.parallelism", Peer.text("carriers"));
        warmUp();
        Arrays.setAll(due, index -> file.getLong(8 + 16 * index));
        measured = new Window(due, Peer.integer("duration"), Peer.integer("hog_steps"));
        current = new Window(due, 0, 0);
        for (int i = 0; i < Peer.integer("connections"); i++) {
            Socket client =
                new Socket(InetAddress.getByName("127.0.0.1"), (int)Peer.integer("port"));
            client.setTcpNoDelay(true);
            spawn(() -> read(client));
        }
        System.gc();
    }

    @Override
    public void run(long step) throws InterruptedException {
        if (step == 1) {
            current = measured;
            measured.start();
            if (Peer.integer("connections") == 0)
                measured.generate();
            return;
        }
        double workNs =
            measured.hogStepsDone.get() / Double.parseDouble(Peer.text("work_steps_per_ns"));
        long elapsed = System.nanoTime() - measured.start;
        measured.drain();
        if (HOGS > 0)
            Peer.send("metric", "hog_cores", workNs / elapsed);
    }

    @Override
    public void report() throws Exception {
        measured.open.await();
        file.putLong(0, measured.start);
        for (int i = 0; i < due.length; i++)
            file.putLong(16 + 16 * i, measured.finished[i]);
        Files.write(ARRIVALS, file.array());
    }
}
