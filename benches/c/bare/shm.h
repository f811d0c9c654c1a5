/* A ring of slots for each ordered pair. A short message lies in the line that announces it. */
enum { SPINS = 200, CELLS = 64, CELL = 7, SLIPS = 16, SLIP = 512, CHUNKS = 4, CHUNK = 8192 };

struct ring {
    _Alignas(128) atomic_long read;
    struct {
        _Alignas(128) atomic_long stamp;
        double numbers[CELL];
    } cells[CELLS];
    _Alignas(PAGE) double slips[SLIPS][SLIP], chunks[CHUNKS][CHUNK];
};

static struct { long written, read, known_read; } counts[MOST];

static void open_link(void) { meet(); }
static int poll_link(void) { return 0; }

static int advance(struct move *move) {
    int peer = move->peer;
    struct ring *ring = (struct ring *)segment + (move->sends ? me * ranks + peer : peer * ranks + me);
    long turn = move->sends ? counts[peer].written : counts[peer].read;
    size_t n = move->n - move->done < CHUNK ? move->n - move->done : CHUNK;
    /* Out of order, or the reader's processor would fetch the next cell while it is being written. */
    typeof(*ring->cells) *cell = &ring->cells[turn * 37 % CELLS];
    double *slot = n <= CELL ? cell->numbers : n <= SLIP ? ring->slips[turn % SLIPS] : ring->chunks[turn % CHUNKS];
    double *own = move->at + move->done;
    if (move->sends) {
        long oldest = turn - (n <= CELL ? CELLS : n <= SLIP ? SLIPS : CHUNKS);
        if (counts[peer].known_read <= oldest &&
            (counts[peer].known_read = atomic_load_explicit(&ring->read, memory_order_acquire)) <= oldest)
            return 0;
        memcpy(slot, own, n * sizeof *own);
        atomic_store_explicit(&cell->stamp, ++counts[peer].written, memory_order_release);
    } else {
        if (atomic_load_explicit(&cell->stamp, memory_order_acquire) <= turn) return 0;
        if (move->plus) add(own, move->plus + move->done, slot, n);
        else memcpy(own, slot, n * sizeof *own);
        atomic_store_explicit(&ring->read, ++counts[peer].read, memory_order_release);
    }
    move->over = (move->done += n) == move->n;
    return 1;
}
