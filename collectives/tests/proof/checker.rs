//! Proves one case.

use std::ops::Range;
use std::sync::Arc;

use rcoll::select::Tuning;
use rcoll_core::Rank;
use rcoll_core::schedule::Buffer;
use rcoll_core::signature::Collective as C;
use rustc_hash::FxHashSet;

use crate::case::{Block, Case, Side};
use crate::machine::Machine;
use crate::program::Program;
use crate::symbols::{Memory, Node, Run, Term, Terms};

pub fn programs(case: &Case, tuning: &Arc<Tuning>) -> Vec<Program> {
    let plan = |rank| case.with(rank, tuning, |planner, problem| planner.plan(problem));
    (0..case.size()).map(|rank| Program::new(&plan(rank))).collect()
}

/// Panics unless the planner's schedules for `case` are right.
pub fn prove(case: &Case, tuning: &Arc<Tuning>) -> Results {
    check(case, &programs(case, tuning)).unwrap_or_else(|fault| {
        let choice = case.with(0, tuning, |planner, problem| planner.explain(problem));
        panic!("{fault}\n{choice}\n{case:?}\n{tuning:?}")
    })
}

/// The expressions in each rank's result.
pub struct Results {
    terms: Terms,
    by_rank: Vec<Vec<Run>>,
}

impl Results {
    /// The distinct expressions of one rank.
    pub fn spell(&self, rank: Rank) -> Vec<String> {
        let mut all =
            Vec::from_iter(self.by_rank[rank].iter().map(|run| self.terms.spell(run.term)));
        all.dedup();
        all
    }
}

/// Shows that `programs` have no race and no deadlock, that each send meets one receive, and that
/// each output holds what it should, with nothing else touched.
pub fn check(case: &Case, programs: &[Program]) -> Result<Results, String> {
    let wide = case.folding.map_or(case.element, |folding| folding.wide);
    let mut machine = Machine::new(programs, (case.element, wide), case.collective == C::BARRIER);
    for (rank, program) in programs.iter().enumerate() {
        program.check_races().map_err(|why| format!("rank {rank}: {why}"))?;
        let (state, side) = (&mut machine.ranks[rank], case.side(rank));
        (state.input, state.output) = buffers(case, rank, &side, &mut machine.terms)?;
        check_bounds(case, &side, program).map_err(|why| format!("rank {rank}: {why}"))?;
    }
    machine.run()?;

    let Machine { mut terms, ranks, .. } = machine;
    let (mut by_rank, mut proved) = (Vec::new(), FxHashSet::default());
    for (rank, state) in ranks.iter().enumerate() {
        let side = case.side(rank);
        let (_, mut wanted) = buffers(case, rank, &side, &mut terms)?;
        let mut results = Vec::new();
        if case.folding.is_none() {
            fill(&mut wanted, case, &side.gets, terms.term(Node::Data))?;
        } else if let [block] = side.gets[..] {
            results = state.output.read(0..block.count * case.element)?;
            let mut index = block.index;
            for run in &results {
                if (run.index, run.width) != (index, case.element) {
                    return Err(format!("wrong result on rank {rank}: {run:?} is out of place"));
                }
                index += run.count;
                if proved.insert((run.term, side.operands.end)) {
                    check_fold(case, &terms, run.term, side.operands.clone())?;
                }
            }
            wanted.write(0, &results)?;
        }
        let all = 0..lengths(case, &side).1 * case.element;
        let (got, wanted) = (state.output.read(all.clone())?, wanted.read(all)?);
        if got != wanted {
            return Err(format!("wrong result on rank {rank}: {got:?}, not {wanted:?}"));
        }
        by_rank.push(results);
    }
    if case.collective == C::ALLREDUCE && by_rank.iter().any(|results| *results != by_rank[0]) {
        return Err("ranks may get different bits".into());
    }
    Ok(Results { terms, by_rank })
}

fn check_fold(case: &Case, terms: &Terms, term: Term, ranks: Range<Rank>) -> Result<(), String> {
    let folding = case.folding.expect("a reduction");
    let sum = match terms.node(term) {
        Node::Finished(sum, count) if folding.finishes && count as usize == ranks.len() => sum,
        _ if folding.finishes => return Err("wrong result: not finished as it should be".into()),
        _ => term,
    };
    let mut operands = terms.operands(sum, folding.wide != case.element)?;
    if folding.commutative {
        operands.sort_unstable();
    }
    match operands.iter().copied().eq(ranks.clone()) {
        true => Ok(()),
        false => Err(format!("wrong result: the fold of {operands:?}, not of {ranks:?}")),
    }
}

fn gives_from_output(case: &Case, side: &Side) -> bool {
    side.in_place && !matches!(case.collective, C::SCATTER | C::SCATTERV)
}

/// The elements in the input and in the output.
fn lengths(case: &Case, side: &Side) -> (usize, usize) {
    let end = |blocks: &[Block]| blocks.iter().map(|b| b.at + b.count).max().unwrap_or(0);
    let (gives, gets) = (end(&side.gives), end(&side.gets));
    if gives_from_output(case, side) { (0, gives.max(gets)) } else { (gives, gets) }
}

/// A rank's input and output before the call.
fn buffers(
    case: &Case,
    rank: Rank,
    side: &Side,
    terms: &mut Terms,
) -> Result<(Memory, Memory), String> {
    let (mut input, mut output) = (Memory::default(), Memory::default());
    let all = Block { at: 0, count: lengths(case, side).1, index: 0 };
    fill(&mut output, case, &[all], terms.term(Node::Untouched))?;
    let own = terms.term(if case.folding.is_some() { Node::Operand(rank) } else { Node::Data });
    fill(
        if gives_from_output(case, side) { &mut output } else { &mut input },
        case,
        &side.gives,
        own,
    )?;
    Ok((input, output))
}

fn fill(memory: &mut Memory, case: &Case, blocks: &[Block], term: Term) -> Result<(), String> {
    let follows = |a: &Block, b: &Block| (a.at + a.count, a.index + a.count) == (b.at, b.index);
    blocks.chunk_by(follows).try_for_each(|run| {
        let (count, width) = (run.iter().map(|block| block.count).sum(), case.element);
        memory.write(run[0].at * width, &[Run { term, index: run[0].index, count, width }])
    })
}

fn check_bounds(case: &Case, side: &Side, program: &Program) -> Result<(), String> {
    let (input, output) = lengths(case, side);
    for action in program.laps.iter().flatten().map(|step| step.action) {
        for region in action.reads().chain(action.writes()).filter(|region| region.len > 0) {
            let room = if region.buffer == Buffer::Input { input } else { output };
            if region.buffer != Buffer::Scratch && region.end() > room * case.element {
                return Err(format!("{action} is out of bounds"));
            }
        }
    }
    Ok(())
}
