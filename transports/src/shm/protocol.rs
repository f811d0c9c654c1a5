//! All that ranks agree on through atomics: the queue, loans of chunks, and waking.
//!
//! It is written over [`Word`], so that loom checks this very code.

use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

/// An atomic `u32`.
pub(super) trait Word {
    fn load(&self, order: Ordering) -> u32;
    fn store(&self, value: u32, order: Ordering);
    fn fetch_or(&self, bits: u32, order: Ordering) -> u32;
    fn fetch_and(&self, bits: u32, order: Ordering) -> u32;
    fn compare_exchange(
        &self,
        old: u32,
        new: u32,
        success: Ordering,
        failure: Ordering,
    ) -> Result<u32, u32>;
    fn fence(order: Ordering);
}

macro_rules! word {
    ($($atomic:ident)::+) => {
        impl Word for $($atomic)::+::AtomicU32 {
            #[inline]
            fn load(&self, order: Ordering) -> u32 {
                self.load(order)
            }
            #[inline]
            fn store(&self, value: u32, order: Ordering) {
                self.store(value, order)
            }
            #[inline]
            fn fetch_or(&self, bits: u32, order: Ordering) -> u32 {
                self.fetch_or(bits, order)
            }
            #[inline]
            fn fetch_and(&self, bits: u32, order: Ordering) -> u32 {
                self.fetch_and(bits, order)
            }
            #[inline]
            fn compare_exchange(&self, old: u32, new: u32, success: Ordering, failure: Ordering) -> Result<u32, u32> {
                self.compare_exchange(old, new, success, failure)
            }
            #[inline]
            fn fence(order: Ordering) {
                $($atomic)::+::fence(order)
            }
        }
    };
}
word!(std::sync::atomic);
#[cfg(test)]
word!(loom::sync::atomic);

/// The sender's end of a ring, counted in cells or bytes. Positions wrap.
#[derive(Clone, Copy, Default)]
pub(super) struct Writer {
    /// Where the next entry goes.
    pub position: u32,
    /// What the reader had freed when it was last asked. Asking costs a cache line, so it is seldom.
    freed: u32,
}

impl Writer {
    /// Whether `len` more fit a ring of `capacity`, whose reader reports to `freed`.
    #[inline]
    pub fn has_room(&mut self, len: u32, capacity: u32, freed: &impl Word) -> bool {
        let fits = |writer: &Writer| {
            writer.position.wrapping_sub(writer.freed).saturating_add(len) <= capacity
        };
        fits(self) || {
            self.freed = freed.load(Acquire);
            fits(self)
        }
    }
}

/// Marks the cell at `position` as filled. The stamp shares the cell's cache line, so a small frame
/// costs one line, and it differs from lap to lap, so nobody has to clear it.
#[inline]
pub(super) fn fill(stamp: &impl Word, position: u32) {
    stamp.store(position.wrapping_add(1), Release);
}

#[inline]
pub(super) fn is_filled(stamp: &impl Word, position: u32) -> bool {
    stamp.load(Acquire) == position.wrapping_add(1)
}

/// Whether the cell at `position` is filled, or was in an earlier lap. Only a hint.
#[inline]
pub(super) fn was_filled(stamp: &impl Word, position: u32) -> bool {
    stamp.load(Relaxed).wrapping_sub(position) as i32 > 0
}

/// The receiver's end of a ring.
#[derive(Clone, Copy, Default)]
pub(super) struct Reader {
    /// Where the next entry is.
    pub position: u32,
    freed: u32,
}

impl Reader {
    /// Moves on to `position`, and returns whether that gave the writer room. It does so a quarter
    /// of the ring at a time, or a writer that waits would fight for the word on every frame.
    #[inline]
    pub fn advance(&mut self, position: u32, capacity: u32, freed: &impl Word) -> bool {
        self.position = position;
        let due = position.wrapping_sub(self.freed) >= capacity / 4;
        if due {
            self.freed = position;
            freed.store(position, Release);
        }
        due
    }
}

/// A chunk that is lent to one reader. Any other value of the word is the chunk given back for it.
pub(super) mod loan {
    use super::*;

    const OUT: u32 = u32::MAX;
    const REVOKED: u32 = u32::MAX - 1;

    /// Before the cell is filled.
    pub fn lend(word: &impl Word) {
        word.store(OUT, Relaxed);
    }

    /// Ends the loan by giving `chunk`. On `false` it was revoked, and what was read may be torn.
    pub fn repay(word: &impl Word, chunk: u32) -> bool {
        word.compare_exchange(OUT, chunk, AcqRel, Relaxed).is_ok()
    }

    /// The chunk that the reader gave, if it has.
    pub fn repaid(word: &impl Word) -> Option<u32> {
        Some(word.load(Acquire)).filter(|&chunk| chunk != OUT)
    }

    /// Ends the loan to a reader that is dead or stopped. Gives its repayment, if that came first.
    pub fn revoke(word: &impl Word) -> Option<u32> {
        word.compare_exchange(OUT, REVOKED, AcqRel, Acquire).err()
    }
}

/// The word that a rank sleeps on.
///
/// The sleeper arms, fences and looks for news; a peer makes news, fences and looks at the word.
/// So at least one of them sees the other.
pub(super) mod alarm {
    use super::*;

    /// The rank may be asleep, and wants to hear of frames.
    pub const FRAMES: u32 = 1;
    /// It also wants to hear of room to send.
    pub const ROOM: u32 = 2;
    const RUNG: u32 = 4;

    pub fn arm<W: Word>(word: &W, interests: u32) {
        word.fetch_or(interests, Relaxed);
        W::fence(SeqCst);
    }

    pub fn disarm(word: &impl Word) {
        word.fetch_and(RUNG, Relaxed);
    }

    /// Comes between making news and [`is_armed`]. One serves any number of peers.
    #[inline]
    pub fn publish<W: Word>() {
        W::fence(SeqCst);
    }

    #[inline]
    pub fn is_armed(word: &impl Word, interest: u32) -> bool {
        word.load(Relaxed) & (interest | RUNG) == interest
    }

    pub fn ring<W: Word>(word: &W, wake: impl FnOnce(&W)) {
        if word.fetch_or(RUNG, AcqRel) & RUNG == 0 {
            wake(word);
        }
    }

    /// `wait` sleeps only while the word has the given value, as a futex does.
    pub fn sleep<W: Word>(word: &W, wait: impl FnOnce(&W, u32)) {
        let value = word.load(Acquire);
        if value & RUNG == 0 {
            wait(word, value);
        }
        word.fetch_and(!RUNG, AcqRel);
    }
}

#[cfg(test)]
mod tests {
    use loom::cell::UnsafeCell;
    use loom::sync::atomic::AtomicU32;
    use loom::sync::{Arc, Condvar, Mutex};
    use loom::thread;

    use super::*;

    /// An alarm on a model of a futex, without its timeout: a lost wake-up is a deadlock.
    #[derive(Default)]
    struct Alarm {
        word: AtomicU32,
        kernel: Mutex<()>,
        queue: Condvar,
    }

    impl Alarm {
        fn wait_until(&self, interest: u32, mut ready: impl FnMut() -> bool) {
            while !ready() {
                alarm::arm(&self.word, interest);
                if !ready() {
                    alarm::sleep(&self.word, |word, expected| {
                        let kernel = self.kernel.lock().unwrap();
                        if word.load(Relaxed) == expected {
                            drop(self.queue.wait(kernel));
                        }
                    });
                }
                alarm::disarm(&self.word);
            }
        }

        fn notify(&self, interest: u32) {
            alarm::publish::<AtomicU32>();
            if alarm::is_armed(&self.word, interest) {
                alarm::ring(&self.word, |_| {
                    let _kernel = self.kernel.lock().unwrap();
                    self.queue.notify_all();
                });
            }
        }
    }

    #[derive(Default)]
    struct Cell {
        stamp: AtomicU32,
        data: UnsafeCell<u32>,
    }

    impl Cell {
        fn write(&self, value: u32) {
            // SAFETY: loom fails the test if this races.
            self.data.with_mut(|data| unsafe { *data = value });
        }

        fn read(&self) -> u32 {
            // SAFETY: likewise.
            self.data.with(|data| unsafe { *data })
        }
    }

    fn model(test: impl Fn() + Send + Sync + 'static) {
        let mut model = loom::model::Builder::new();
        model.preemption_bound = Some(3);
        model.check(test);
    }

    #[test]
    fn a_full_ring_between_two_sleepers_loses_no_frame_and_no_wake_up() {
        #[derive(Default)]
        struct Ring {
            cells: [Cell; 2],
            freed: AtomicU32,
            sender: Alarm,
            receiver: Alarm,
        }
        model(|| {
            let ring = Arc::new(Ring::default());
            let other = ring.clone();
            let receiver = thread::spawn(move || {
                let mut reader = Reader::default();
                for position in 0..3 {
                    let cell = &other.cells[position as usize % 2];
                    other.receiver.wait_until(alarm::FRAMES, || is_filled(&cell.stamp, position));
                    assert_eq!(cell.read(), 100 + position);
                    if reader.advance(position + 1, 2, &other.freed) {
                        other.sender.notify(alarm::ROOM);
                    }
                }
            });
            let mut writer = Writer::default();
            for position in 0..3 {
                ring.sender.wait_until(alarm::ROOM, || writer.has_room(1, 2, &ring.freed));
                let cell = &ring.cells[position as usize % 2];
                cell.write(100 + position);
                fill(&cell.stamp, position);
                writer.position += 1;
                ring.receiver.notify(alarm::FRAMES);
            }
            receiver.join().unwrap();
        });
    }

    #[test]
    fn two_senders_wake_one_sleeper() {
        model(|| {
            let shared = Arc::new((Alarm::default(), [AtomicU32::new(0), AtomicU32::new(0)]));
            for sender in 0..2 {
                let shared = shared.clone();
                thread::spawn(move || {
                    fill(&shared.1[sender], 0);
                    shared.0.notify(alarm::FRAMES);
                });
            }
            shared.0.wait_until(alarm::FRAMES, || shared.1.iter().all(|stamp| is_filled(stamp, 0)));
        });
    }

    #[test]
    fn a_chunk_has_one_owner_when_a_swap_races_with_a_revocation() {
        model(|| {
            let shared = Arc::new((AtomicU32::new(0), [Cell::default(), Cell::default()]));
            loan::lend(&shared.0);
            let other = shared.clone();
            let reader = thread::spawn(move || {
                other.1[1].write(1);
                let owned = if loan::repay(&other.0, 1) { 0 } else { 1 };
                other.1[owned].write(2);
                owned
            });
            let owned =
                loan::repaid(&shared.0).or_else(|| loan::revoke(&shared.0)).unwrap_or(0) as usize;
            shared.1[owned].write(3);
            assert_ne!(reader.join().unwrap(), owned);
        });
    }
}
