package stealbench;

import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** The Java side of http/site.h. The harness's client warms it up and measures it. */
final class Server implements Peer.Workload {
    private static final int FILE_BYTES = 4096, PATIENCE_MS = 600_000;
    private static final String FILE = Peer.text("file");
    private static final String BODY = FILE.isEmpty() ? "Hello, world!" : " ".repeat(FILE_BYTES);
    private static final long HEAVY_STEPS = Peer.integer("heavy_steps");
    private static final byte[] HEAVY = ascii("GET /heavy "), END = ascii("\r\n\r\n");

    Server() throws IOException {
        System.setProperty("jdk.virtualThreadScheduler.parallelism", Peer.text("threads"));
        for (long left = Peer.integer("connections") + Peer.integer("hogs"); left > 0; left--) {
            Socket socket = new Socket("127.0.0.1", (int)Peer.integer("port"));
            socket.setTcpNoDelay(true);
            socket.setSoTimeout(PATIENCE_MS);
            Thread.startVirtualThread(() -> serve(socket));
        }
    }

    private static byte[] ascii(String text) {
        return text.getBytes(StandardCharsets.US_ASCII);
    }

    private static boolean hasAt(byte[] bytes, int at, byte[] part) {
        return at >= 0 && Arrays.equals(bytes, at, at + part.length, part, 0, part.length);
    }

    private static void readFile(byte[] reply) throws IOException {
        try (InputStream file = new FileInputStream(FILE)) {
            file.readNBytes(reply, reply.length - FILE_BYTES, FILE_BYTES);
        }
    }

    private static void serve(Socket socket) {
        String head = "HTTP/1.1 200 OK\r\nContent-Length: " + BODY.length() + "\r\n\r\n";
        byte[] request = new byte[512], reply = ascii(head + BODY);
        try (socket) {
            InputStream input = socket.getInputStream();
            OutputStream output = socket.getOutputStream();
            for (int size = 0, count; (count = input.read(request, size, 512 - size)) > 0;) {
                size += count;
                if (!hasAt(request, size - END.length, END))
                    continue;
                if (hasAt(request, 0, HEAVY))
                    request[0] = (byte)Peer.work(size, HEAVY_STEPS); // so that the work is kept
                size = 0;
                if (!FILE.isEmpty())
                    readFile(reply);
                output.write(reply);
            }
        } catch (IOException closed) {
            // The client reports a connection that ends early.
        }
    }

    @Override
    public void run(long iterations) {
    }
}
