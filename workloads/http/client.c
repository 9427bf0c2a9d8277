#include "workloads/http/client.h"

#include <stealbench/base.h>

#include <errno.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BATCH = 128, MAX_CPUS = 8192, BACKLOG = 4096 };

typedef struct {
    enum { WARM_UP, LOAD, DRAIN, CUT_OFF } kind;
    int64_t nanoseconds;
} command;

typedef struct {
    int descriptor;
    bool is_heavy;
    size_t received;
    int64_t sent_at; /* 0 while no request is under way */
} connection;

/* A trial has one client. The results are shared; the channel orders the accesses. */
static sb_http_results *results;
static int channel;
static pid_t process;

/* In the client's process. */
static const sb_http_site *site;
static connection *connections;
static unsigned light_under_way;
static int instance;

static int send_request(connection *self) {
    const char *text = self->is_heavy ? "GET /heavy HTTP/1.1\r\nHost: localhost\r\n\r\n"
                                      : "GET /light HTTP/1.1\r\nHost: localhost\r\n\r\n";
    self->sent_at = sb_now();
    light_under_way += !self->is_heavy;
    return send(self->descriptor, text, strlen(text), MSG_NOSIGNAL) < 0 ? -errno : 0;
}

static int receive(connection *self, command order) {
    char bytes[SB_HTTP_REPLY_BYTES];
    ssize_t count = read(self->descriptor, bytes, sizeof bytes);
    if (count <= 0)
        return count ? -errno : -ECONNRESET;
    if (!self->sent_at || self->received + (size_t)count > site->reply_size ||
        memcmp(bytes, site->reply + self->received, (size_t)count) != 0)
        return -EBADMSG;
    if ((self->received += (size_t)count) < site->reply_size)
        return 0;
    if (order.kind == LOAD && self->is_heavy)
        results->heavy_replies++;
    else if (order.kind == LOAD)
        sb_histogram_record(&results->light, sb_now() - self->sent_at);
    light_under_way -= !self->is_heavy;
    self->received = 0;
    self->sent_at = 0;
    return order.kind == DRAIN ? 0 : send_request(self);
}

static void cut_off(void) {
    int64_t now = sb_now();
    for (const connection *each = connections; each < connections + site->light; each++)
        if (each->sent_at) {
            sb_histogram_record(&results->light, now - each->sent_at);
            sb_histogram_record(&results->cut_off, now - each->sent_at);
        }
}

static int obey(command order) {
    if (order.kind == CUT_OFF) {
        cut_off();
        return 0;
    }
    int64_t end = sb_after(order.nanoseconds);
    int error = 0;
    for (unsigned i = 0; !error && order.kind != DRAIN && i < site->light + site->heavy; i++)
        if (!connections[i].sent_at)
            error = send_request(&connections[i]);
    while (!error && (order.kind == DRAIN ? light_under_way > 0 : sb_now() < end)) {
        struct epoll_event events[BATCH];
        int count = epoll_wait(instance, events, BATCH, 1);
        for (int i = 0; !error && i < count; i++)
            error = receive(events[i].data.ptr, order);
    }
    return error;
}

static int accept_all(int listener) {
    unsigned count = site->light + site->heavy;
    connections = calloc(count, sizeof *connections);
    if (!connections || (instance = epoll_create1(0)) < 0)
        return -errno;
    for (unsigned i = 0; i < count; i++) {
        connections[i] =
            (connection){.descriptor = accept(listener, NULL, NULL), .is_heavy = i >= site->light};
        struct epoll_event event = {EPOLLIN, {.ptr = &connections[i]}};
        if (connections[i].descriptor < 0 ||
            epoll_ctl(instance, EPOLL_CTL_ADD, connections[i].descriptor, &event) != 0)
            return -errno;
    }
    return 0;
}

/* The trial's own process is confined to the placement by now, but the study's is not. */
static void leave_placement(const sb_trial *trial, pid_t study) {
    cpu_set_t others[MAX_CPUS / CPU_SETSIZE] = {0};
    sched_getaffinity(study, sizeof others, others);
    for (unsigned i = 0; i < trial->cpu_count; i++)
        CPU_CLR_S(trial->cpus[i], sizeof others, others);
    if (CPU_COUNT_S(sizeof others, others) > 0)
        sched_setaffinity(0, sizeof others, others);
}

static _Noreturn void client_main(int listener) {
    int error = accept_all(listener);
    close(listener); /* after a failure, the server's next dial then fails too */
    for (command order; read(channel, &order, sizeof order) == sizeof order;) {
        error = error ? error : obey(order);
        send(channel, &error, sizeof error, MSG_NOSIGNAL);
    }
    _exit(0);
}

/* Accepted connections inherit the options. They end by a reset, which leaves no port in use. */
static int listen_on_loopback(struct sockaddr_in *address) {
    *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), on = 1;
    struct linger reset = {.l_onoff = 1};
    socklen_t size = sizeof *address;
    if (listener < 0 || setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
        setsockopt(listener, SOL_SOCKET, SO_LINGER, &reset, sizeof reset) != 0 ||
        bind(listener, (struct sockaddr *)address, size) != 0 || listen(listener, BACKLOG) != 0 ||
        getsockname(listener, (struct sockaddr *)address, &size) != 0)
        return -errno;
    return listener;
}

int sb_http_client_start(sb_http_site *loaded, const sb_trial *trial) {
    site = loaded;
    int listener = listen_on_loopback(&loaded->address), ends[2];
    if (listener < 0)
        return listener;
    results =
        mmap(NULL, sizeof *results, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t parent = getpid(), study = getppid();
    if (results == MAP_FAILED || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0 ||
        (process = fork()) < 0)
        return -errno;
    channel = ends[process == 0];
    close(ends[process != 0]);
    if (process > 0)
        return close(listener) == 0 ? 0 : -errno;
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
        _exit(1);
    leave_placement(trial, study);
    sb_histogram_clear(&results->light);
    client_main(listener);
}

static int ask(command order) {
    int error = -EPIPE;
    send(channel, &order, sizeof order, MSG_NOSIGNAL);
    return TEMP_FAILURE_RETRY(read(channel, &error, sizeof error)) < 0 ? -errno : error;
}

int sb_http_client_load(int64_t nanoseconds, bool counts) {
    return ask((command){counts ? LOAD : WARM_UP, nanoseconds});
}

int sb_http_client_drain(void) {
    return ask((command){.kind = DRAIN});
}

int sb_http_client_cut_off(void) {
    return ask((command){.kind = CUT_OFF});
}

const sb_http_results *sb_http_client_results(void) {
    return results;
}

void sb_http_client_stop(void) {
    kill(process, SIGKILL);
    waitpid(process, NULL, 0);
}
