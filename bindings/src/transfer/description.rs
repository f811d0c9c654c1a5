//! What a call is besides its buffers.

use rcoll::Rank;
use rcoll::call::Call;
use rcoll::raw::{Element, Exchange, Layout, Operation, Selector};

use super::{Blocks, Buffer, Buffers};
use crate::objects::operator::Fold;

pub trait Description: Send + Sized + 'static {
    const IS_COLLECTIVE: bool;

    fn operation<'a>(&'a self, buffers: &'a Buffers) -> Operation<'a>;

    /// The call, for a request.
    #[inline(always)]
    fn owning(self, buffers: Buffers) -> Call<Buffers, Self> {
        Call::new(
            buffers,
            self,
            #[inline(always)]
            |buffers, description| Ok(description.operation(buffers)),
        )
        .recording(Buffers::unpack)
    }
}

/// The blocks that are sent and received: none, or those of a v form.
pub trait Layouts: Send + 'static {
    fn get(&self) -> [Layout<'_>; 2];
}

impl Layouts for () {
    #[inline]
    fn get(&self) -> [Layout<'_>; 2] {
        Default::default()
    }
}

impl Layouts for [Blocks; 2] {
    #[inline]
    fn get(&self) -> [Layout<'_>; 2] {
        self.each_ref().map(Blocks::layout)
    }
}

pub struct Collective<L = ()> {
    pub kind: rcoll::Collective,
    pub root: Rank,
    pub fold: Option<Fold>,
    pub layouts: L,
}

impl Collective {
    #[inline]
    pub fn new(kind: rcoll::Collective) -> Collective {
        Collective { kind, root: 0, fold: None, layouts: () }
    }

    #[inline]
    pub fn rooted(self, root: Rank) -> Collective {
        Collective { root, ..self }
    }

    #[inline]
    pub fn folding(self, fold: Fold) -> Collective {
        Collective { fold: Some(fold), ..self }
    }

    #[inline]
    pub fn varied(self, sends: Blocks, receives: Blocks) -> Collective<[Blocks; 2]> {
        Collective { kind: self.kind, root: self.root, fold: self.fold, layouts: [sends, receives] }
    }
}

impl<L: Layouts> Description for Collective<L> {
    const IS_COLLECTIVE: bool = true;

    #[inline(always)]
    fn operation<'a>(&'a self, buffers: &'a Buffers) -> Operation<'a> {
        let [sends, receives] = self.layouts.get();
        Operation::Collective(Exchange {
            collective: self.kind,
            element: self.fold.as_ref().map_or(Element::BYTE, |fold| fold.element),
            root: self.root,
            input: buffers.input.as_ref().map(Buffer::span),
            output: buffers.output.as_ref().map(Buffer::span),
            reduction: self.fold.as_ref().map(Fold::reduction),
            sends,
            receives,
        })
    }
}

pub enum Message {
    Send { to: Rank, tag: u32, synchronous: bool },
    Receive(Selector),
}

impl Description for Message {
    const IS_COLLECTIVE: bool = false;

    #[inline(always)]
    fn operation<'a>(&'a self, buffers: &'a Buffers) -> Operation<'a> {
        let element = Element::BYTE;
        match *self {
            Message::Send { to, tag, synchronous } => {
                let input = buffers.input.as_ref().expect("a send has an input").span();
                Operation::Send { input, element, to, tag, synchronous }
            }
            Message::Receive(selector) => {
                let output = buffers.output.as_ref().expect("a receive has an output").span();
                Operation::Receive { output, element, selector }
            }
        }
    }
}
