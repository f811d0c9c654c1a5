//! Memory that holds expressions in place of data.

use std::collections::BTreeMap;
use std::ops::Range;

use rcoll_core::Rank;
use rustc_hash::FxHashMap;

/// A number for an expression. Equal expressions have equal numbers, and so equal bits.
pub type Term = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// What the output held before the call.
    Untouched,
    /// Data that is only moved. Its index says whose it is.
    Data,
    /// One rank's operand.
    Operand(Rank),
    Wide(Term),
    Reduced(Term, Term),
    Finished(Term, u32),
}

#[derive(Default)]
pub struct Terms {
    nodes: Vec<Node>,
    numbers: FxHashMap<Node, Term>,
}

impl Terms {
    pub fn term(&mut self, node: Node) -> Term {
        *self.numbers.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            self.nodes.len() as Term - 1
        })
    }

    pub fn node(&self, term: Term) -> Node {
        self.nodes[term as usize]
    }

    /// The operands of a reduction, from left to right.
    pub fn operands(&self, term: Term, wide: bool) -> Result<Vec<Rank>, String> {
        let (mut stack, mut ranks) = (vec![(term, false)], Vec::new());
        while let Some((term, widened)) = stack.pop() {
            match self.node(term) {
                Node::Reduced(left, right) if !widened => {
                    stack.extend([(right, false), (left, false)])
                }
                Node::Wide(inner) if !widened => stack.push((inner, true)),
                Node::Operand(rank) if widened == wide => ranks.push(rank),
                node => return Err(format!("wrong result: {node:?} is among its operands")),
            }
        }
        Ok(ranks)
    }

    /// The expression in a form that can be compared between runs.
    pub fn spell(&self, term: Term) -> String {
        match self.node(term) {
            Node::Operand(rank) => rank.to_string(),
            Node::Reduced(left, right) => format!("({} {})", self.spell(left), self.spell(right)),
            Node::Wide(inner) | Node::Finished(inner, _) => self.spell(inner),
            node => format!("{node:?}"),
        }
    }
}

/// `count` elements of `width` bytes. The i-th is `term`, applied to the inputs at `index + i`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    pub term: Term,
    pub index: usize,
    pub count: usize,
    pub width: usize,
}

impl Run {
    pub fn len(self) -> usize {
        self.count * self.width
    }

    pub fn slice(self, bytes: Range<usize>) -> Result<Run, String> {
        if !bytes.start.is_multiple_of(self.width) || !bytes.end.is_multiple_of(self.width) {
            return Err("an element is cut in two".into());
        }
        let (index, count) = (self.index + bytes.start / self.width, bytes.len() / self.width);
        Ok(Run { index, count, ..self })
    }

    /// Takes in `next` if that carries on from this run.
    pub fn absorb(&mut self, next: Run) -> bool {
        let carries_on = Run { index: self.index + self.count, count: next.count, ..*self } == next;
        self.count += if carries_on { next.count } else { 0 };
        carries_on
    }
}

/// One buffer: runs by their offsets. Where there is none, nothing has been written.
#[derive(Default)]
pub struct Memory(BTreeMap<usize, Run>);

impl Memory {
    pub fn read(&self, bytes: Range<usize>) -> Result<Vec<Run>, String> {
        let (mut runs, mut at) = (Vec::<Run>::new(), bytes.start);
        while at < bytes.end {
            let found =
                self.0.range(..=at).next_back().filter(|(start, run)| at < *start + run.len());
            let (start, run) =
                found.ok_or_else(|| format!("byte {at} is read but holds nothing"))?;
            let run = run.slice(at - start..run.len().min(bytes.end - start))?;
            at += run.len();
            if !runs.last_mut().is_some_and(|last| last.absorb(run)) {
                runs.push(run);
            }
        }
        Ok(runs)
    }

    pub fn write(&mut self, mut at: usize, runs: &[Run]) -> Result<(), String> {
        for &run in runs.iter().filter(|run| run.len() > 0) {
            let end = at + run.len();
            self.cut(at)?;
            self.cut(end)?;
            while let Some((&start, _)) = self.0.range(at + 1..end).next() {
                self.0.remove(&start);
            }
            self.0.insert(at, run);
            at = end;
        }
        Ok(())
    }

    fn cut(&mut self, at: usize) -> Result<(), String> {
        if let Some((&start, run)) = self.0.range_mut(..at).next_back()
            && at < start + run.len()
        {
            let rest = run.slice(at - start..run.len())?;
            run.count -= rest.count;
            self.0.insert(at, rest);
        }
        Ok(())
    }
}
