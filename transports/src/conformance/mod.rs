//! Tests a backend against the duties of a [`Transport`](rcoll_core::transport::Transport).
//!
//! ```ignore
//! #[test]
//! fn my_backend_conforms() {
//!     conformance::check(|_rank, _size| Ok(Box::new(MyBackend::open()?)));
//! }
//! ```
//!
//! Ranks are threads of the calling process. The optional abilities are checked where a backend
//! offers them. Nothing is timed, except that no wait may take a minute.

mod abilities;
mod duties;
mod member;

use std::panic;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;
use std::time::Instant;

use rcoll_core::place::Place;
use rcoll_core::{Rank, Result};

use self::member::{Member, PATIENCE, Party};
use crate::backend::{Backend, Roster};
use crate::handshake::Secret;

/// What a check is called, how many ranks it takes, and what each of them does.
type Check = (&'static str, usize, fn(&mut Member<'_>));

const CHECKS: &[Check] = &[
    ("both ends describe a link alike", 4, duties::links_agree),
    ("frames arrive once, whole and in order", 4, duties::frames_arrive_in_order),
    ("ranks that all start sending at once get through", 8, duties::first_frames_cross),
    ("a frame that is left waiting holds up no other peer", 3, duties::queues_are_independent),
    ("a full link refuses frames, and wakes its sender later", 2, duties::full_links_push_back),
    ("a half-received frame can be discarded", 2, duties::receives_can_be_abandoned),
    ("the bell wakes a sleeper for every frame", 4, duties::no_wakeup_is_lost),
    ("any thread can ring the bell", 4, duties::bells_ring_from_anywhere),
    ("an idle rank sleeps, also with a frame waiting", 4, duties::idle_ranks_sleep),
    ("closing after `delivered` loses nothing", 2, duties::closing_loses_nothing),
    ("forgetting a peer disturbs no other", 3, duties::forgetting_is_local),
    ("`resend` repeats the latest payload", 4, abilities::resend),
    ("`relay` amends a frame and passes it on", 4, abilities::relay),
    ("bulk transfers land in their buffers", 4, abilities::bulk),
    ("cancelled work never finishes", 4, abilities::cancel),
    ("an offloaded barrier waits for all", 4, abilities::barrier),
];

/// Runs all checks with every rank on one host. `open(rank, size)` makes one rank's backend.
///
/// # Panics
///
/// At the first duty that the backend fails. The message names it.
pub fn check(open: impl Fn(Rank, usize) -> Result<Box<dyn Backend>> + Sync) {
    check_on_hosts(usize::MAX, open);
}

/// Like [`check`], with a roster that puts only `per_host` ranks on each host.
pub fn check_on_hosts(
    per_host: usize,
    open: impl Fn(Rank, usize) -> Result<Box<dyn Backend>> + Sync,
) {
    for &(duty, size, run) in CHECKS {
        let opened = (0..size).map(|rank| open(rank, size)).collect::<Result<Vec<_>>>();
        let backends = opened.unwrap_or_else(|error| panic!("cannot open the backend: {error}"));
        let place = |rank| Place { host: (rank / per_host) as u32, cpu: None, crowded: true };
        if let Err(cause) = run_group(backends, &Vec::from_iter((0..size).map(place)), run) {
            panic!("the backend fails the duty \"{duty}\": {cause}");
        }
    }
}

/// Gives the message of the first rank that panicked.
fn run_group(
    backends: Vec<Box<dyn Backend>>,
    places: &[Place],
    run: fn(&mut Member<'_>),
) -> Result<(), String> {
    let addresses: Vec<Vec<u8>> = backends.iter().map(|backend| backend.address()).collect();
    let secret = &Secret::from_token(&Secret::fresh_token().map_err(|error| error.to_string())?);
    let deadline = Instant::now() + PATIENCE;
    let party = Party {
        size: places.len(),
        arrivals: AtomicUsize::new(0),
        failed: AtomicBool::new(false),
        notes: Default::default(),
    };
    let live = |rank: Rank, backend: Box<dyn Backend>| {
        let roster = Roster { rank, addresses: &addresses, places, secret, deadline };
        let transport = backend.connect(&roster).unwrap_or_else(|error| panic!("{error}"));
        let mut member = Member::new(rank, transport, &party);
        run(&mut member);
        member.meet();
    };
    let guarded = |rank: Rank, backend: Box<dyn Backend>| {
        let Err(cause) = panic::catch_unwind(panic::AssertUnwindSafe(|| live(rank, backend)))
        else {
            return Ok(());
        };
        let text = cause.downcast_ref::<String>().map(String::as_str);
        let text = text.or(cause.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        let first = !party.failed.swap(true, Ordering::SeqCst);
        if first { Err(format!("on rank {rank}: {text}")) } else { Ok(()) }
    };
    thread::scope(|scope| {
        let start = |(rank, backend)| scope.spawn(move || guarded(rank, backend));
        let ranks: Vec<_> = backends.into_iter().enumerate().map(start).collect();
        ranks.into_iter().try_for_each(|rank| rank.join().expect("panics are caught"))
    })
}
