"""usage: memcached_load.py PORT

Several clients store, read back and count. It fails on any wrong answer.
"""

import socket
import sys
from concurrent.futures import ThreadPoolExecutor

CLIENTS, BATCHES, BATCH = 8, 40, 50


def connect():
    return socket.create_connection(("127.0.0.1", int(sys.argv[1])), timeout=60).makefile("rwb")


def exchange(stream, request, lines):
    stream.write(request.encode())
    stream.flush()
    return [stream.readline().decode().strip() for _ in range(lines)]


def client(number):
    """Returns the values that the shared counter gave it."""
    stream, counts = connect(), []
    for batch in range(BATCHES):
        items = [(f"k{number}.{i}", f"{batch}.{i}." * (i + 1)) for i in range(BATCH)]
        replies = exchange(stream, "".join(
            f"set {key} 0 0 {len(value)}\r\n{value}\r\nget {key}\r\nincr count 1\r\n"
            for key, value in items), 5 * BATCH)
        assert replies[0::5] == ["STORED"] * BATCH
        assert replies[2::5] == [value for _, value in items]
        counts += map(int, replies[4::5])
    return counts


assert exchange(connect(), "set count 0 0 1\r\n0\r\n", 1) == ["STORED"]
with ThreadPoolExecutor(CLIENTS) as pool:
    seen = sorted(count for counts in pool.map(client, range(CLIENTS)) for count in counts)
assert seen == list(range(1, CLIENTS * BATCHES * BATCH + 1))
print(3 * len(seen), "requests")
