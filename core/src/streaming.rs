//! Copies into an output that is too large to stay in the cache.
//!
//! A plain store first reads its line from memory, only to overwrite it. A streaming store does not.
//! That was a gain only where one instruction writes a whole line.

/// Shorter copies would spend more on their fence than they save.
pub(crate) const SHORTEST: usize = 16 << 10;

/// Hosts with more ranks than this tend to have more than one last-level cache.
const MOST_SHARERS: usize = 4;

/// The shortest output that is better written past the cache, on a host with so many `ranks`.
pub(crate) fn threshold(ranks: usize) -> usize {
    machine::cache().map_or(usize::MAX, |cache| cache / ranks.clamp(2, MOST_SHARERS))
}

/// # Safety
///
/// Both are valid for `len` bytes, and do not overlap. [`threshold`] was below `usize::MAX`.
pub(crate) use machine::copy;

#[cfg(target_arch = "x86_64")]
mod machine {
    use std::arch::x86_64::{__m512i, _mm_sfence, _mm512_loadu_si512, _mm512_stream_si512};

    const LINE: usize = size_of::<__m512i>();

    /// The bytes in the last-level cache, if that is known and `copy` can run.
    pub fn cache() -> Option<usize> {
        // `sysconf` adds up all such caches of an AMD processor.
        let size =
            std::fs::read_to_string("/sys/devices/system/cpu/cpu0/cache/index3/size").ok()?;
        let kibibytes: usize = size.trim_end().strip_suffix('K')?.parse().ok()?;
        is_x86_feature_detected!("avx512f").then_some(kibibytes << 10)
    }

    #[target_feature(enable = "avx512f")]
    pub unsafe fn copy(from: *const u8, into: *mut u8, len: usize) {
        let head = into.align_offset(LINE).min(len);
        let tail = head + (len - head) / LINE * LINE;
        // SAFETY: the three parts lie within `len`, and the middle one starts a line of `into`. The
        // fence puts its stores before any other use of that memory.
        unsafe {
            from.copy_to_nonoverlapping(into, head);
            for at in (head..tail).step_by(LINE) {
                _mm512_stream_si512(into.add(at).cast(), _mm512_loadu_si512(from.add(at).cast()));
            }
            _mm_sfence();
            from.add(tail).copy_to_nonoverlapping(into.add(tail), len - tail);
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod machine {
    pub use std::ptr::copy_nonoverlapping as copy;

    pub fn cache() -> Option<usize> {
        None
    }
}

#[cfg(test)]
#[test]
fn a_copy_at_any_alignment_writes_just_its_bytes() {
    // Where the processor cannot stream, no output may be long enough.
    if machine::cache().is_none() {
        return assert_eq!(threshold(2), usize::MAX);
    }
    let from = Vec::from_iter((1..=255).cycle().take(400));
    for (start, len) in (0..70).flat_map(|start| [0, 1, 63, 64, 65, 300].map(|len| (start, len))) {
        let (mut into, mut wanted) = (vec![0; 400], vec![0; 400]);
        wanted[start..][..len].copy_from_slice(&from[3..][..len]);
        // SAFETY: both are that long, and the processor has the instructions.
        unsafe { copy(from[3..].as_ptr(), into[start..].as_mut_ptr(), len) };
        assert_eq!(into, wanted);
    }
}
