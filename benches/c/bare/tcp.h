/* One socket for each pair, written from the caller's buffer and read into it. */
#include <arpa/inet.h>
#include <netinet/tcp.h>

enum { SPINS = 2 };
static int sockets[MOST];

static void open_link(void) {
    struct sockaddr_in own = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t length = sizeof own;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    MUST(!bind(listener, (void *)&own, length) && !listen(listener, MOST));
    MUST(!getsockname(listener, (void *)board->cards[me], &length));
    meet();
    for (int other = 0; other < ranks - 1; other++) {
        int peer = other, link = other < me ? socket(AF_INET, SOCK_STREAM, 0) : accept(listener, NULL, NULL);
        if (other < me) MUST(!connect(link, (void *)board->cards[peer], length) && write(link, &me, sizeof me) > 0);
        else MUST(recv(link, &peer, sizeof peer, MSG_WAITALL) > 0);
        MUST(!setsockopt(sockets[peer] = link, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)));
    }
}

static int poll_link(void) { return 0; }

static int advance(struct move *move) {
    char *at = (char *)landing(move) + move->done;
    size_t left = move->n * sizeof(double) - move->done;
    ssize_t moved = move->sends ? send(sockets[move->peer], at, left, MSG_DONTWAIT)
                                : recv(sockets[move->peer], at, left, MSG_DONTWAIT);
    MUST(moved != 0);
    if (moved < 0) return 0;
    move->done += moved;
    return (size_t)moved < left || land(move);
}
