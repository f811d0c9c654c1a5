//! When to look for the frame that crosses this rank's own.
//!
//! Two ranks that exchange frames write at about the same time. One that looks too early takes the
//! cache line away just before its peer writes it, so the line travels three times and not once. A
//! moment's wait avoids that. It pays only between cores that are far apart, and threads may move,
//! so a look is timed now and then.

use std::time::{Duration, Instant};

const LOOKS_PER_SAMPLE: u32 = 251;

/// A look that takes longer than this, with the clock's own time, has fetched its line from afar.
const FAR: Duration = Duration::from_nanos(110);

#[derive(Default)]
pub(super) struct Answers {
    /// The peer that the last frame went to, until the next look.
    pub due: Option<usize>,
    looks: u32,
    /// A bit for each of the latest samples, set if it was far.
    samples: u8,
}

impl Answers {
    /// Looks for a frame from `peer`.
    #[inline(always)]
    pub fn look<T>(&mut self, peer: usize, look: impl Fn() -> T) -> T {
        if self.due.take() == Some(peer) {
            self.looks += 1;
            if self.samples.count_ones() > u8::BITS / 2 {
                std::hint::spin_loop();
            }
            if self.looks == LOOKS_PER_SAMPLE {
                self.sample(&|| drop(std::hint::black_box(look())));
            }
        }
        look()
    }

    #[cold]
    fn sample(&mut self, look: &dyn Fn()) {
        let before = Instant::now();
        look();
        (self.looks, self.samples) = (0, self.samples << 1 | u8::from(before.elapsed() > FAR));
    }
}
