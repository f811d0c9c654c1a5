//! Reductions and their operators.

use rcoll::Collective as C;

use super::collectives::is_in_place;
use crate::abi;
use crate::arguments::*;
use crate::error::{Result, ensure};
use crate::handle::Ref;
use crate::objects::operator::{Fold, Function};
use crate::objects::{Operator, Type};
use crate::transfer::{Blocks, Buffers, Collective, Piece, Role};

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
    fn piece(&self, start: Address, count: usize) -> Result<Piece> {
        Piece::of(start, count, self.datatype.clone())
    }

    /// For a rank that gives `inputs` items and gets `outputs`.
    #[inline(always)]
    fn set(&self, buffers: &mut Buffers, inputs: usize, outputs: usize) -> Result {
        let per_item = self.fold.per_item;
        if is_in_place(self.sendbuf) {
            buffers.set_output(self.piece(self.recvbuf, inputs)?, Role::Both)?;
            buffers.write_up_to(outputs * self.datatype.size());
            buffers.count_elements(0, inputs * per_item);
        } else {
            buffers.set_output(self.piece(self.recvbuf, outputs)?, Role::Written)?;
            buffers.set_input(self.piece(self.sendbuf, inputs)?)?;
            buffers.count_elements(inputs * per_item, outputs * per_item);
        }
        Ok(())
    }

    /// For a rank that gets no result, and may have no buffer for one. rcoll takes that as a call in
    /// place whose buffer it only reads.
    #[inline(always)]
    fn set_only(&self, buffers: &mut Buffers, input: Input, count: usize) -> Result {
        buffers.set_output(self.piece(input, count)?, Role::Read)?;
        buffers.count_elements(0, count * self.fold.per_item);
        Ok(())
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
    form: impl CollectiveForm,
) -> Result {
    form.collective(comm, |comm, buffers| {
        let (root, count) = (comm.member(root, abi::ERR_ROOT)?, length(count)?);
        let operands = Operands::new(sendbuf, recvbuf, datatype, op)?;
        match comm.rank() == root {
            true => operands.set(buffers, count, count)?,
            false => operands.set_only(buffers, sendbuf, count)?,
        }
        Ok(Collective::new(C::REDUCE).rooted(root).folding(operands.fold))
    })
}

/// A reduction in which every rank gives `count` items for each of `blocks`, and gets `count`.
#[inline(always)]
fn everywhere(
    kind: C,
    operands: Operands,
    count: Count,
    blocks: usize,
    buffers: &mut Buffers,
) -> Result<Collective> {
    let count = length(count)?;
    operands.set(buffers, count.saturating_mul(blocks), count)?;
    Ok(Collective::new(kind).folding(operands.fold))
}

pub fn allreduce(
    sendbuf: Input,
    recvbuf: Output,
    count: Count,
    datatype: Datatype,
    op: Op,
    comm: Comm,
    form: impl CollectiveForm,
) -> Result {
    form.collective(comm, |_, buffers| {
        let operands = Operands::new(sendbuf, recvbuf, datatype, op)?;
        everywhere(C::ALLREDUCE, operands, count, 1, buffers)
    })
}

pub fn scan(
    sendbuf: Input,
    recvbuf: Output,
    count: Count,
    datatype: Datatype,
    op: Op,
    comm: Comm,
    form: impl CollectiveForm,
) -> Result {
    form.collective(comm, |_, buffers| {
        let operands = Operands::new(sendbuf, recvbuf, datatype, op)?;
        everywhere(C::SCAN, operands, count, 1, buffers)
    })
}

pub fn exscan(
    sendbuf: Input,
    recvbuf: Output,
    count: Count,
    datatype: Datatype,
    op: Op,
    comm: Comm,
    form: impl CollectiveForm,
) -> Result {
    form.collective(comm, |comm, buffers| {
        let operands = Operands::new(sendbuf, recvbuf, datatype, op)?;
        if comm.rank() > 0 {
            return everywhere(C::EXCLUSIVE_SCAN, operands, count, 1, buffers);
        }
        let input = if is_in_place(sendbuf) { recvbuf } else { sendbuf };
        operands.set_only(buffers, input, length(count)?)?;
        Ok(Collective::new(C::EXCLUSIVE_SCAN).folding(operands.fold))
    })
}

pub fn reduce_scatter_block(
    sendbuf: Input,
    recvbuf: Output,
    recvcount: Count,
    datatype: Datatype,
    op: Op,
    comm: Comm,
    form: impl CollectiveForm,
) -> Result {
    form.collective(comm, |comm, buffers| {
        let operands = Operands::new(sendbuf, recvbuf, datatype, op)?;
        everywhere(C::REDUCE_SCATTER, operands, recvcount, comm.size(), buffers)
    })
}

pub fn reduce_scatter(
    sendbuf: Input,
    recvbuf: Output,
    recvcounts: List<Count>,
    datatype: Datatype,
    op: Op,
    comm: Comm,
    form: impl CollectiveForm,
) -> Result {
    form.collective(comm, |comm, buffers| {
        let operands = Operands::new(sendbuf, recvbuf, datatype, op)?;
        let (mut sends, mut total) = (Blocks::default(), 0usize);
        for rank in 0..comm.size() {
            let count = length(recvcounts.at(rank)?)?;
            total = total.saturating_add(count);
            sends.counts.push(count.saturating_mul(operands.fold.per_item));
        }
        operands.set(buffers, total, length(recvcounts.at(comm.rank())?)?)?;
        Ok(Collective::new(C::REDUCE_SCATTERV)
            .folding(operands.fold)
            .varied(sends, Blocks::default()))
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
    let mut buffers = Buffers::default();
    let output = buffers.place(operands.piece(inoutbuf, count)?, Role::Both, None)?;
    let input = buffers.place(operands.piece(inbuf, count)?, Role::Read, Some(output))?;
    let len = count * operands.datatype.size();
    if len > 0 {
        buffers.pack();
        // SAFETY: both buffers have `len` bytes, and they do not overlap.
        unsafe { operands.fold.apply(input.start, output.start, len) };
        buffers.unpack(Default::default());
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
