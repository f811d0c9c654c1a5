#include "random.h"

static void note_status(const MPI_Status *status, MPI_Datatype type) {
    int count, elements, cancelled;
    MPI_Get_count(status, type, &count), MPI_Get_elements(status, type, &elements), MPI_Test_cancelled(status, &cancelled);
    note("from %d, tag %d: %d items, %d elements, cancelled %d", status->MPI_SOURCE, status->MPI_TAG, count, elements, cancelled);
}

/* Completes all `requests` by one family of calls, and puts each status in its request's place. */
static void complete_all(int count, MPI_Request *requests, MPI_Status *statuses) {
    int way = own(6), indices[2 * MAX_RANKS];
    MPI_Status found[2 * MAX_RANKS];
    if (way == 0) MPI_Waitall(count, requests, statuses);
    for (int done = way != 1; !done;) MPI_Testall(count, requests, &done, statuses);
    for (int ended = 0; way >= 2 && ended != MPI_UNDEFINED;) {
        if (way == 2) MPI_Waitsome(count, requests, &ended, indices, found);
        if (way == 3) MPI_Testsome(count, requests, &ended, indices, found);
        if (way == 4) MPI_Waitany(count, requests, indices, found), ended = 1;
        if (way == 5) MPI_Testany(count, requests, indices, &ended, found);
        if (way >= 4 && ended && *indices == MPI_UNDEFINED) ended = MPI_UNDEFINED;
        for (int i = 0; i < ended; i++) statuses[indices[i]] = found[i];
    }
}

/* Each rank sends to each. A message may end within an item of the receiver's type. */
void step_messages(void) {
    MPI_Datatype base = random_base();
    int limit = random_units() * UNIT + 1, probed = shared(size);
    MPI_Request requests[2 * MAX_RANKS];
    MPI_Status statuses[2 * MAX_RANKS];
    Type types[MAX_RANKS];
    Buffer inboxes[MAX_RANKS];
    note("messages of under %d items", limit);
    for (int peer = 0; peer < size; peer++) {
        Type type = random_type(base);
        int count = own(limit) / type.items, way = own(5), tag = 100 + rank;
        Buffer out = buffer_for(type.handle, count);
        MPI_Request *request = &requests[size + peer];
        if (way == 0) MPI_Isend(out.start, count, type.handle, peer, tag, comm, request);
        if (way == 1) MPI_Isend_c(out.start, count, type.handle, peer, tag, comm, request);
        if (way == 2) MPI_Issend(out.start, count, type.handle, peer, tag, comm, request);
        if (way == 3) MPI_Send_init(out.start, count, type.handle, peer, tag, comm, request), MPI_Start(request);
        if (way == 4) MPI_Ssend_init(out.start, count, type.handle, peer, tag, comm, request), MPI_Startall(1, request);
    }
    MPI_Probe(probed, MPI_ANY_TAG, comm, statuses), note_status(statuses, base);
    for (int found = 0; !found;) MPI_Iprobe(MPI_ANY_SOURCE, 100 + probed, comm, &found, statuses);
    note_status(statuses, base);
    for (int peer = 0; peer < size; peer++) {
        Type type = types[peer] = random_type(base);
        int count = limit / type.items + 1, way = own(3);
        int source = way == 0 ? MPI_ANY_SOURCE : peer, tag = way == 1 ? MPI_ANY_TAG : 100 + peer;
        char *start = (inboxes[peer] = buffer_for(type.handle, count)).start;
        if (own(2)) MPI_Irecv(start, count, type.handle, source, tag, comm, &requests[peer]);
        else MPI_Recv_init(start, count, type.handle, source, tag, comm, &requests[peer]), MPI_Start(&requests[peer]);
    }
    complete_all(2 * size, requests, statuses);
    for (int peer = 0; peer < size; peer++) note_status(&statuses[peer], types[peer].handle), note_buffer(inboxes[peer]);
    for (int i = 0; i < 2 * size; i++) {
        note("request %d is null: %d", i, requests[i] == MPI_REQUEST_NULL);
        if (requests[i] != MPI_REQUEST_NULL) MPI_Request_free(&requests[i]);
    }
    MPI_Barrier(comm);
}

/* A shift along a line, whose ends have `MPI_PROC_NULL`, or around a ring. */
void step_sendrecv(void) {
    MPI_Datatype base = random_base();
    int units = random_units(), kind = shared(4), ring = kind < 2 && shared(2);
    int next = ring || rank + 1 < size ? (rank + 1) % size : MPI_PROC_NULL;
    int last = ring || rank > 0 ? (rank + size - 1) % size : MPI_PROC_NULL;
    Type sent = random_type(base), received = random_type(base);
    int sends = units * UNIT / sent.items, receives = units * UNIT / received.items;
    Buffer out = buffer_for(sent.handle, sends), in = buffer_for(received.handle, receives);
    MPI_Status status;
    note("shift %d of %d units, ring %d", kind, units, ring);
    if (kind == 0) MPI_Sendrecv(out.start, sends, sent.handle, next, rank, in.start, receives, received.handle, last, MPI_ANY_TAG, comm, &status);
    if (kind == 1) MPI_Sendrecv_replace(in.start, receives, received.handle, next, rank, last, MPI_ANY_TAG, comm, &status);
    if (kind == 2) MPI_Send(out.start, sends, sent.handle, next, rank, comm);
    if (kind == 3) MPI_Ssend_c(out.start, sends, sent.handle, next, rank, comm);
    if (kind >= 2) MPI_Recv(in.start, receives, received.handle, last, MPI_ANY_TAG, comm, &status);
    note_status(&status, received.handle), note_buffer(in), note_buffer(out);
    MPI_Barrier(comm);
}
