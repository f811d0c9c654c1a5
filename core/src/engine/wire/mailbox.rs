//! Point-to-point messages, "letters" for short, and which receive gets which.
//!
//! A letter goes to the oldest receive that selects it, and a receive takes the oldest letter that
//! it selects. Once the two have met, the letter is a message like any other.

use std::collections::BTreeMap;
use std::ptr;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Incoming, Key, LETTER, Report, Token, Wire};
use crate::element::Element;
use crate::engine::{Selector, Status};
use crate::frame::Header;
use crate::signature::{Collective, Signature};
use crate::{Error, Mismatch, Rank};

/// A receive or a probe that has not found its letter.
#[derive(Clone, Copy)]
pub(in crate::engine) struct Wanted {
    pub token: Token,
    pub context: u64,
    /// With the source as a rank of the job.
    pub selector: Selector,
    /// Where the letter goes, and its type. `None` for a probe.
    pub into: Option<(*mut [u8], Element)>,
}

impl Wanted {
    #[inline]
    pub(super) fn selects(&self, rank: Rank, header: &Header) -> bool {
        let Selector { source, tag } = self.selector;
        self.context == header.context
            && source.is_none_or(|source| source == rank)
            && tag.is_none_or(|tag| tag == header.tag)
    }
}

/// A context, a selector's source and tag, and an age.
type Slot = (u64, Option<Rank>, Option<u32>, u64);

#[derive(Default)]
pub(super) struct Mailbox {
    /// The oldest receive, if it came when there was no other: the usual case, kept out of the map.
    first: Option<Wanted>,
    wanted: BTreeMap<Slot, Wanted>,
    /// Where each call's receive is in that map.
    slots: FxHashMap<u32, Slot>,
    /// Receives from any source.
    anyone: usize,
    /// Letters that nobody has received, under each of the four selectors that take them.
    unread: BTreeMap<Slot, (Rank, Header)>,
    clock: u64,
}

fn selectors(rank: Rank, tag: u32) -> [Selector; 4] {
    [(Some(rank), Some(tag)), (Some(rank), None), (None, Some(tag)), (None, None)]
        .map(|(source, tag)| Selector { source, tag })
}

fn oldest<T>(
    map: &BTreeMap<Slot, T>,
    context: u64,
    Selector { source, tag }: Selector,
) -> Option<(&Slot, &T)> {
    map.range((context, source, tag, 0)..=(context, source, tag, u64::MAX)).next()
}

impl Mailbox {
    #[inline]
    pub(super) fn wants_anyone(&self) -> bool {
        self.anyone > 0
    }

    #[inline]
    pub(super) fn has_unread(&self) -> bool {
        !self.unread.is_empty()
    }

    pub(super) fn pending(&self) -> impl Iterator<Item = (Token, Option<Rank>)> {
        self.first
            .iter()
            .chain(self.wanted.values())
            .map(|wanted| (wanted.token, wanted.selector.source))
    }

    /// Drops what is `over` or `refused`, and lists the source of each receive that had one.
    pub(super) fn purge(
        &mut self,
        over: impl Fn(Token) -> bool,
        refused: &FxHashSet<u64>,
        sources: &mut Vec<Rank>,
    ) {
        let mut keep = |wanted: &Wanted| {
            if over(wanted.token) {
                sources.extend(wanted.selector.source);
                self.anyone -= usize::from(wanted.selector.source.is_none());
            }
            !over(wanted.token)
        };
        self.first = self.first.filter(&mut keep);
        self.wanted.retain(|_, wanted| keep(wanted));
        self.slots.retain(|_, slot| self.wanted.contains_key(slot));
        self.unread.retain(|&(context, ..), _| !refused.contains(&(context & !LETTER)));
    }

    #[inline]
    fn take_wanted(&mut self, rank: Rank, header: &Header) -> Option<Wanted> {
        self.first.take_if(|wanted| wanted.selects(rank, header)).or_else(|| {
            let selectors = selectors(rank, header.tag);
            let candidates = selectors
                .iter()
                .filter_map(|&selector| oldest(&self.wanted, header.context, selector));
            let (&slot, _) = candidates.min_by_key(|(slot, _)| slot.3)?;
            let wanted = self.wanted.remove(&slot)?;
            self.slots.remove(&wanted.token.call);
            Some(wanted)
        })
    }

    fn stamp(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }
}

impl Wire {
    /// Posts a receive or a probe. Reports follow.
    #[inline]
    pub fn want(&mut self, wanted: Wanted) {
        let Wanted { context, selector, .. } = wanted;
        if self.mailbox.has_unread()
            && let Some((&(.., age), &(rank, header))) =
                oldest(&self.mailbox.unread, context, selector)
        {
            if self.offer(wanted, rank, &header) {
                for Selector { source, tag } in selectors(rank, header.tag) {
                    self.mailbox.unread.remove(&(context, source, tag, age));
                }
            }
            return;
        }
        match selector.source {
            Some(rank) => self.watch(rank),
            None => self.mailbox.anyone += 1,
        }
        let mailbox = &mut self.mailbox;
        if mailbox.first.is_none() && mailbox.wanted.is_empty() {
            mailbox.first = Some(wanted);
        } else {
            let slot = (context, selector.source, selector.tag, mailbox.stamp());
            mailbox.wanted.insert(slot, wanted);
            mailbox.slots.insert(wanted.token.call, slot);
        }
    }

    /// Takes back the receive or probe of `call`. Returns whether it was still looking for a letter.
    pub fn unwant(&mut self, call: u32) -> bool {
        let mailbox = &mut self.mailbox;
        let first = mailbox.first.take_if(|wanted| wanted.token.call == call);
        let wanted = first.or_else(|| mailbox.wanted.remove(&mailbox.slots.remove(&call)?));
        wanted.map(|wanted| self.lose_interest(wanted)).is_some()
    }

    #[inline]
    fn lose_interest(&mut self, wanted: Wanted) {
        match wanted.selector.source {
            Some(rank) => self.peers[rank].interest -= 1,
            None => self.mailbox.anyone -= 1,
        }
    }

    /// The oldest unread letter that `selector` takes.
    pub fn unread(&self, context: u64, selector: Selector) -> Option<Status> {
        oldest(&self.mailbox.unread, context, selector).map(|(_, (_, header))| Status::of(header))
    }

    /// Looks for the receive of a letter, if this is the first sight of its first frame.
    #[inline]
    pub(super) fn open_letter(&mut self, rank: Rank, header: &Header) {
        let next = &mut self.peers[rank].letters_in;
        // Numbers wrap, and skip those of letters whose context failed before they left.
        if (header.call.wrapping_sub(*next) as i32) < 0 {
            return;
        }
        *next = header.call.wrapping_add(1);
        while let Some(wanted) = self.mailbox.take_wanted(rank, header) {
            self.lose_interest(wanted);
            if self.offer(wanted, rank, header) {
                return;
            }
        }
        if !self.refused.contains(&(header.context & !LETTER)) {
            let age = self.mailbox.stamp();
            for Selector { source, tag } in selectors(rank, header.tag) {
                self.mailbox.unread.insert((header.context, source, tag, age), (rank, *header));
            }
        }
    }

    /// Shows a letter to a receive or probe. Returns whether it was taken.
    #[inline]
    fn offer(&mut self, wanted: Wanted, rank: Rank, header: &Header) -> bool {
        let (token, status, signature) = (wanted.token, Status::of(header), header.signature);
        let Some((into, element)) = wanted.into else {
            self.reports.extend([Report::Matched(token, status), Report::Done(token)]);
            return false;
        };
        let error = if element != { signature.element } {
            let count = into.len().checked_div(element.size()).unwrap_or(0) as u64;
            let ours = Signature { count, element, ..Signature::of(Collective::RECEIVE) };
            Error::from(Mismatch::new(header.call, (self.links.rank, ours), (rank, signature)))
        } else if status.bytes > into.len() {
            Error::Truncated { from: rank, bytes: status.bytes, capacity: into.len() }
        } else {
            self.reports.push_back(Report::Matched(token, status));
            let bytes = ptr::slice_from_raw_parts_mut(into.cast(), status.bytes);
            self.receive(Incoming {
                token,
                key: Key::of(rank, header),
                signature,
                bytes,
                fold: None,
                onward: None,
                streams: false,
            });
            return true;
        };
        self.reports.push_back(Report::Unfit(token, error.into()));
        false
    }
}
