/* A virtual thread for each connection, with a deadline on every call as a real server has. */
#include "workloads/http/site.h"
#include "workloads/vthread/driver.h"

#include <stealbench/io.h>
#include <stealbench/vthread.h>

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define PATIENCE_NS INT64_C(600000000000)

static const sb_http_site *site;

static bool await_request(sb_io connection) {
    char request[SB_HTTP_REQUEST_BYTES];
    size_t size = 0;
    do {
        ssize_t count =
            sb_io_read(connection, request + size, sizeof request - size, sb_after(PATIENCE_NS));
        if (count <= 0)
            return false;
        size += (size_t)count;
    } while (!sb_http_take_request(site, request, size));
    return true;
}

static bool reply_with(sb_io connection, const char *bytes) {
    return sb_io_write(connection, bytes, site->reply_size, NULL, sb_after(PATIENCE_NS)) == 0;
}

/* Out of line, so that a thread that serves no file touches one page of stack. */
__attribute__((noinline)) static bool reply_with_file(sb_io connection) {
    char reply[SB_HTTP_REPLY_BYTES];
    memcpy(reply, site->reply, site->head_size);
    sb_io file;
    int descriptor = open(site->file, O_RDONLY | O_CLOEXEC);
    if (sb_io_adopt(&file, descriptor) != 0) {
        close(descriptor);
        return false;
    }
    ssize_t count = sb_io_read(file, reply + site->head_size, SB_HTTP_FILE_BYTES, SB_FOREVER);
    sb_io_close(file);
    return count == SB_HTTP_FILE_BYTES && reply_with(connection, reply);
}

static void *serve(void *id) {
    sb_io connection = {(uintptr_t)id};
    while (await_request(connection) &&
           (site->file ? reply_with_file(connection) : reply_with(connection, site->reply))) {
    }
    sb_io_close(connection);
    return NULL;
}

int sb_http_serve_in_vthreads(const sb_http_site *served, sb_scheduler *scheduler) {
    site = served;
    int error = 0;
    for (unsigned i = 0; !error && i < site->light + site->heavy; i++) {
        sb_io connection;
        int descriptor = sb_http_dial(site);
        error = descriptor < 0 ? descriptor : sb_io_adopt(&connection, descriptor);
        if (!error)
            error =
                sb_vthread_spawn(scheduler, NULL, serve, sb_number_pointer((int64_t)connection.id));
    }
    return error;
}
