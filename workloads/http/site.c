#include "workloads/http/site.h"

#include "workloads/measure/work.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int sb_http_prepare_reply(sb_http_site *site) {
    size_t size = site->file ? SB_HTTP_FILE_BYTES : strlen(SB_HTTP_TEXT);
    site->head_size = (size_t)snprintf(site->reply, sizeof site->reply,
                                       "HTTP/1.1 200 OK\r\nContent-Length: %zu\r\n\r\n", size);
    site->reply_size = site->head_size + size;
    if (!site->file) {
        memcpy(site->reply + site->head_size, SB_HTTP_TEXT, size);
        return 0;
    }
    int file = open(site->file, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return -errno;
    bool is_whole = read(file, site->reply + site->head_size, size) == (ssize_t)size;
    close(file);
    return is_whole ? 0 : -EIO;
}

int sb_http_dial(const sb_http_site *site) {
    int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), on = 1;
    if (descriptor < 0)
        return -errno;
    if (setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0 &&
        connect(descriptor, (const struct sockaddr *)&site->address, sizeof site->address) == 0)
        return descriptor;
    int error = -errno;
    close(descriptor);
    return error;
}

bool sb_http_take_request(const sb_http_site *site, const char *bytes, size_t size) {
    static const char heavy[] = "GET /heavy ";
    if (!memmem(bytes, size, "\r\n\r\n", 4))
        return false;
    if (size >= strlen(heavy) && memcmp(bytes, heavy, strlen(heavy)) == 0)
        sb_work_keep(sb_work(size, site->heavy_steps));
    return true;
}
