//! Reductions and their operators.

use rcoll::Collective as C;

use super::collectives::is_in_place;
use crate::abi;
use crate::arguments::*;
use crate::error::{Result, ensure};
use crate::handle::Ref;
use crate::objects::operator::{Fold, Function};
use crate::objects::{Operator, Type};
use crate::transfer::{Blocks, Buffer, Buffers, Collective, Piece, Role};

/// The arguments that all reductions have.
struct Operands {
    sendbuf: Input,
    recvbuf: Output,
    datatype: Ref<Type>,
    fold: Fold,
}

impl Operands {
    #[inline(always)]
    fn new(sendbuf: Input, recvbuf: Output, datatype: Datatype, op: Op) -> Result<Operands> {
        let datatype = datatype.committed()?;
        Ok(Operands { sendbuf, recvbuf, fold: Fold::new(op, &datatype)?, datatype })
    }

    #[inline(always)]
    fn buffer(
        &self,
        start: Address,
        count: usize,
        role: Role,
        other: Option<&Buffer>,
    ) -> Result<Buffer> {
        Buffer::beside(Piece::of(start, count, self.datatype.clone())?, role, other)
    }

    #[inline(always)]
    fn counted(&self, buffer: Buffer, items: usize) -> Option<Buffer> {
        Some(buffer.of_elements(items * self.fold.per_item))
    }

    /// For a rank that gives `inputs` items and gets `outputs`.
    #[inline(always)]
    fn buffers(&self, inputs: usize, outputs: usize) -> Result<Buffers> {
        if is_in_place(self.sendbuf) {
            let buffer = self.buffer(self.recvbuf, inputs, Role::Both, None)?;
            return Ok(Buffers::new(
                None,
                self.counted(buffer.written_up_to(outputs * self.datatype.size()), inputs),
            ));
        }
        let output = self.buffer(self.recvbuf, outputs, Role::Written, None)?;
        let input = self.buffer(self.sendbuf, inputs, Role::Read, Some(&output))?;
        Ok(Buffers::new(self.counted(input, inputs), self.counted(output, outputs)))
    }

    /// For a rank whose `recvbuf` means nothing.
    #[inline(always)]
    fn input_only(&self, count: usize) -> Result<Buffers> {
        Ok(Buffers::new(
            self.counted(self.buffer(self.sendbuf, count, Role::Read, None)?, count),
            None,
        ))
    }
}

pub fn reduce(
    sendbuf: Input,
    recvbuf: Output,
    count: Count,
    datatype: Datatype,
    op: Op,
    root: Int,
    comm: Comm,
    form: CollectiveForm,
) -> Result {
    form.collective(comm, |comm| {
        let (root, count) = (comm.member(root, abi::ERR_ROOT)?, length(count)?);
        let operands = Operands::new(sendbuf, recvbuf, datatype, op)?;
        let buffers = if comm.rank() == root {
            operands.buffers(count, count)
        } else {
            operands.input_only(count)
        }?;
        Ok((Collective::new(C::REDUCE).rooted(root).folding(operands.fold), buffers))
    })
}

/// A reduction in which every rank gives `count` items for each of `blocks`, and gets `count`.
#[inline(always)]
fn everywhere(
    kind: C,
    operands: Operands,
    count: Count,
    blocks: usize,
) -> Result<(Collective, Buffers)> {
    let count = length(count)?;
    let buffers = operands.buffers(count.saturating_mul(blocks), count)?;
    Ok((Collective::new(kind).folding(operands.fold), buffers))
}

pub fn allreduce(
    sendbuf: Input,
    recvbuf: Output,
    count: Count,
    datatype: Datatype,
    op: Op,
    comm: Comm,
    form: CollectiveForm,
) -> Result {
    form.collective(comm, |_| {
        everywhere(C::ALLREDUCE, Operands::new(sendbuf, recvbuf, datatype, op)?, count, 1)
    })
}

pub fn scan(
    sendbuf: Input,
    recvbuf: Output,
    count: Count,
    datatype: Datatype,
    op: Op,
    comm: Comm,
    form: CollectiveForm,
) -> Result {
    form.collective(comm, |_| {
        everywhere(C::SCAN, Operands::new(sendbuf, recvbuf, datatype, op)?, count, 1)
    })
}

pub fn exscan(
    sendbuf: Input,
    recvbuf: Output,
    count: Count,
    datatype: Datatype,
    op: Op,
    comm: Comm,
    form: CollectiveForm,
) -> Result {
    form.collective(comm, |comm| {
        let operands = Operands::new(sendbuf, recvbuf, datatype, op)?;
        if comm.rank() > 0 {
            return everywhere(C::EXCLUSIVE_SCAN, operands, count, 1);
        }
        // Rank 0 gets no result, and may have no buffer for one. In place, rcoll only reads.
        let (input, count) = (if is_in_place(sendbuf) { recvbuf } else { sendbuf }, length(count)?);
        let buffer = operands.counted(operands.buffer(input, count, Role::Read, None)?, count);
        Ok((Collective::new(C::EXCLUSIVE_SCAN).folding(operands.fold), Buffers::new(None, buffer)))
    })
}

pub fn reduce_scatter_block(
    sendbuf: Input,
    recvbuf: Output,
    recvcount: Count,
    datatype: Datatype,
    op: Op,
    comm: Comm,
    form: CollectiveForm,
) -> Result {
    form.collective(comm, |comm| {
        everywhere(
            C::REDUCE_SCATTER,
            Operands::new(sendbuf, recvbuf, datatype, op)?,
            recvcount,
            comm.size(),
        )
    })
}

pub fn reduce_scatter(
    sendbuf: Input,
    recvbuf: Output,
    recvcounts: List<Count>,
    datatype: Datatype,
    op: Op,
    comm: Comm,
    form: CollectiveForm,
) -> Result {
    form.collective(comm, |comm| {
        let operands = Operands::new(sendbuf, recvbuf, datatype, op)?;
        let (mut sends, mut total) = (Blocks::default(), 0usize);
        for rank in 0..comm.size() {
            let count = length(recvcounts.at(rank)?)?;
            total = total.saturating_add(count);
            sends.counts.push(count.saturating_mul(operands.fold.per_item));
        }
        let buffers = operands.buffers(total, length(recvcounts.at(comm.rank())?)?)?;
        Ok((
            Collective::new(C::REDUCE_SCATTERV)
                .folding(operands.fold)
                .varied(sends, Blocks::default()),
            buffers,
        ))
    })
}

pub fn reduce_local(
    inbuf: Input,
    inoutbuf: Output,
    count: Count,
    datatype: Datatype,
    op: Op,
) -> Result {
    let (operands, count) = (Operands::new(inbuf, inoutbuf, datatype, op)?, length(count)?);
    let output = operands.buffer(inoutbuf, count, Role::Both, None)?;
    let input = operands.buffer(inbuf, count, Role::Read, Some(&output))?;
    let len = count * operands.datatype.size();
    if len > 0 {
        input.pack();
        output.pack();
        // SAFETY: both buffers have `len` bytes, and they do not overlap.
        unsafe { operands.fold.apply(input.start(), output.start(), len) };
        output.unpack(len);
    }
    Ok(())
}

pub fn op_create(user_fn: UserFunction, commute: Flag, op: Out<Op>) -> Result {
    ensure!(!user_fn.is_null(), ERR_ARG, "the function is a null pointer");
    // SAFETY: the program says that it is such a function.
    let function = unsafe { std::mem::transmute::<Address, Function>(user_fn) };
    op.create(Operator::User { function, commutative: commute })
}

pub fn op_commutative(op: Op, commute: Out<Flag>) -> Result {
    commute.set(match *op.get()? {
        Operator::Predefined => !matches!(op.0 as i32, abi::REPLACE | abi::NO_OP),
        Operator::User { commutative, .. } => commutative,
    })
}

pub fn op_free(op: InOut<Op>) -> Result {
    op.free()
}
