/* Tagged messages from buffer to buffer, with the sender's rank as the tag. */
#include <ucp/api/ucp.h>

enum { SPINS = 2 };
static ucp_worker_h worker;
static ucp_ep_h endpoints[MOST];

static void open_link(void) {
    ucp_context_h context;
    ucp_address_t *address;
    size_t length;
    /* As rcoll sets them: the default cuts messages into system calls of 8 KiB. */
    setenv("UCX_TCP_TX_SEG_SIZE", "257K", 0), setenv("UCX_TCP_RX_SEG_SIZE", "257K", 0);
    ucp_params_t wanted = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
    MUST(!ucp_init(&wanted, NULL, &context) && !ucp_worker_create(context, &(ucp_worker_params_t){0}, &worker));
    MUST(!ucp_worker_get_address(worker, &address, &length) && length <= PAGE);
    memcpy(board->cards[me], address, length);
    meet();
    for (int peer = 0; peer < ranks; peer++) {
        ucp_ep_params_t way = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS, .address = (void *)board->cards[peer]};
        MUST(peer == me || !ucp_ep_create(worker, &way, &endpoints[peer]));
    }
}

static int poll_link(void) { return ucp_worker_progress(worker) > 0; }

static int advance(struct move *move) {
    static void *requests[2][MOST];
    static const ucp_request_param_t plain;
    void **request = &requests[move->sends][move->peer];
    if (!move->posted++) {
        size_t bytes = move->n * sizeof(double);
        *request = move->sends ? ucp_tag_send_nbx(endpoints[move->peer], move->at, bytes, me, &plain)
                               : ucp_tag_recv_nbx(worker, landing(move), bytes, move->peer, -1, &plain);
        MUST(!UCS_PTR_IS_ERR(*request));
    }
    if (*request) {
        ucs_status_t status = ucp_request_check_status(*request);
        if (status == UCS_INPROGRESS) return 0;
        MUST(status == UCS_OK);
        ucp_request_free(*request);
    }
    return land(move);
}
