//! Schedules as text, one step a line.

use std::fmt;

use super::{Action, Buffer, Operand, Region, Schedule};

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "window {}, {} bytes of scratch a lap",
            self.window,
            self.extent(Buffer::Scratch)
        )?;
        for section in &self.sections {
            writeln!(f, "{} x, stride {}:", section.laps, section.stride)?;
            for (index, step) in self.steps(section).iter().enumerate() {
                write!(f, "{index:>5}  {}", step.action)?;
                match self.followers(step) {
                    [] => writeln!(f)?,
                    followers => writeln!(f, ", then {followers:?}")?,
                }
            }
        }
        Ok(())
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Action::Send { to, from } => write!(f, "rank {} <- {from}", to.peer),
            Action::Receive { from, into, with } => match with {
                None => write!(f, "{into} <- rank {}", from.peer),
                Some(Operand::Left(left)) => write!(f, "{into} <- {left} ∘ rank {}", from.peer),
                Some(Operand::Right(right)) => write!(f, "{into} <- rank {} ∘ {right}", from.peer),
            },
            Action::Reduce { left, right, into } => write!(f, "{into} <- {left} ∘ {right}"),
            Action::Copy { from, into } => write!(f, "{into} <- {from}"),
            Action::Widen { from, into } => write!(f, "{into} <- widen {from}"),
            Action::Finish { from, into, terms } => {
                write!(f, "{into} <- finish {from} of {terms} terms")
            }
            Action::Fuse { left, right, into, fusion } => {
                let [a, b] = fusion.widens.map(|widens| if widens { "widen " } else { "" });
                write!(f, "{into} <- {a}{left} ∘ {b}{right}")?;
                fusion.terms.map_or(Ok(()), |terms| write!(f, ", finished of {terms} terms"))
            }
            Action::OffloadedBarrier => write!(f, "offloaded barrier"),
            Action::Fence => write!(f, "fence"),
        }
    }
}

impl fmt::Display for Region {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let buffer = match self.buffer {
            Buffer::Input => "input",
            Buffer::Output => "output",
            Buffer::Scratch => "scratch",
        };
        write!(f, "{buffer}[{}..{}]", self.offset, self.end())
    }
}
