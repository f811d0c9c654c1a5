/* Tagged messages from buffer to buffer, with the sender's rank as the tag. */
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>

enum { SPINS = 2 };
static struct fid_ep *endpoint;
static struct fid_cq *queue;
static size_t inject_size;

static void open_link(void) {
    struct fi_info *hints = fi_allocinfo(), *info;
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_av *table;
    hints->caps = FI_TAGGED;
    hints->ep_attr->type = FI_EP_RDM;
    hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    MUST(!fi_getinfo(FI_VERSION(1, 17), NULL, NULL, 0, hints, &info));
    MUST(!fi_fabric(info->fabric_attr, &fabric, NULL) && !fi_domain(fabric, info, &domain, NULL));
    MUST(!fi_av_open(domain, &(struct fi_av_attr){.type = FI_AV_TABLE}, &table, NULL));
    struct fi_cq_attr kind = {.format = FI_CQ_FORMAT_CONTEXT};
    MUST(!fi_cq_open(domain, &kind, &queue, NULL) && !fi_endpoint(domain, info, &endpoint, NULL));
    MUST(!fi_ep_bind(endpoint, &table->fid, 0) && !fi_ep_bind(endpoint, &queue->fid, FI_SEND | FI_RECV));
    MUST(!fi_enable(endpoint) && !fi_getname(&endpoint->fid, board->cards[me], &(size_t){PAGE}));
    inject_size = info->tx_attr->inject_size;
    meet();
    for (int peer = 0; peer < ranks; peer++) MUST(fi_av_insert(table, board->cards[peer], 1, NULL, 0, NULL) == 1);
}

static int poll_link(void) {
    struct fi_cq_entry ended[2 * MOST];
    ssize_t count = fi_cq_read(queue, ended, 2 * MOST);
    MUST(count > 0 || count == -FI_EAGAIN);
    for (ssize_t i = 0; i < count; i++) ((struct move *)ended[i].op_context)->done = 1;
    return count > 0;
}

static int advance(struct move *move) {
    if (move->posted) return move->done && land(move);
    size_t bytes = move->n * sizeof(double);
    int injects = move->sends && bytes <= inject_size;
    ssize_t result = injects       ? fi_tinject(endpoint, move->at, bytes, move->peer, me)
                     : move->sends ? fi_tsend(endpoint, move->at, bytes, NULL, move->peer, me, move)
                                   : fi_trecv(endpoint, landing(move), bytes, NULL, FI_ADDR_UNSPEC, move->peer, 0, move);
    MUST(result == 0 || result == -FI_EAGAIN);
    move->over = injects && result == 0;
    return move->posted = result == 0;
}
