//! Starting, waiting for, testing and freeing requests.

use super::extensions::let_others_run;
use crate::abi;
use crate::arguments::*;
use crate::error::{Error, Result};
use crate::handle::Loan;
use crate::objects::Operation;
use crate::status::Status;

/// A list of requests, and what a call does with those that have ended.
#[derive(Clone, Copy)]
struct Requests {
    list: ListOut<Request>,
    len: usize,
    /// Whether they stay active, as in `MPI_Request_get_status`.
    peeks: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Patience {
    Wait,
    Test,
}

impl Requests {
    #[inline]
    fn completing(count: Int, list: ListOut<Request>) -> Result<Requests> {
        Ok(Requests { list, len: length(count)?, peeks: false })
    }

    fn peeking(count: Int, list: List<Request>) -> Result<Requests> {
        Ok(Requests { list, len: length(count)?, peeks: true })
    }

    /// The request at `index`, if it is active.
    #[inline(always)]
    fn active(self, index: usize) -> Result<Option<Loan<Operation>>> {
        active(self.list.at(index)?)
    }

    /// All that are active, and their indices.
    fn all_active(self) -> Result<(Vec<usize>, Vec<Loan<Operation>>)> {
        (0..self.len)
            .filter_map(|index| self.active(index).map(|found| Some((index, found?))).transpose())
            .collect()
    }

    /// Waits for the `operation` at `index`.
    #[inline(always)]
    fn finish(self, index: usize, mut operation: Loan<Operation>) -> Result<Status> {
        if self.peeks {
            return operation.wait();
        }
        let mut status = Status::EMPTY;
        self.complete(index, operation, |found| status = *found).map(|()| status)
    }

    #[inline(always)]
    fn complete(
        self,
        index: usize,
        operation: Loan<Operation>,
        report: impl FnOnce(&Status),
    ) -> Result {
        let (outcome, freed) = operation.complete(report);
        if freed {
            self.list.set_at(index, Request::NULL)?;
        }
        outcome
    }

    /// Returns whether all have ended. If not, it has done nothing.
    #[inline]
    fn all(self, patience: Patience, statuses: StatusOut) -> Result<bool> {
        for index in 0..self.len {
            if self
                .active(index)?
                .is_some_and(|mut operation| patience == Patience::Test && !operation.test())
            {
                let_others_run();
                return Ok(false);
            }
        }
        let finish = |index| {
            self.active(index)?.map_or(Ok(Status::EMPTY), |operation| self.finish(index, operation))
        };
        report((0..self.len).map(finish), statuses).map(|()| true)
    }

    /// Returns whether one has ended, or none is active.
    fn any(
        self,
        patience: Patience,
        index: Out<Int>,
        status: StatusOut,
        language: Language,
    ) -> Result<bool> {
        index.set(abi::UNDEFINED)?;
        let (indices, mut operations) = self.all_active()?;
        let ended = match patience {
            Patience::Wait => Operation::wait_any(&mut operations),
            Patience::Test => operations.iter_mut().position(|operation| operation.test()),
        };
        match ended {
            Some(ended) => {
                index.set(language.index(indices[ended]))?;
                status.write(self.finish(indices[ended], operations.swap_remove(ended))?);
            }
            None if operations.is_empty() => status.write(Status::EMPTY),
            None => {
                drop(operations);
                let_others_run();
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn some(
        self,
        patience: Patience,
        outcount: Out<Int>,
        positions: ListOut<Int>,
        statuses: StatusOut,
        language: Language,
    ) -> Result {
        let (indices, mut operations) = self.all_active()?;
        if operations.is_empty() {
            return outcount.set(abi::UNDEFINED);
        }
        if patience == Patience::Wait {
            Operation::wait_any(&mut operations);
        }
        let has_ended = |(index, mut operation): (usize, Loan<Operation>)| {
            operation.test().then_some((index, operation))
        };
        let ended = Vec::from_iter(indices.into_iter().zip(operations).filter_map(has_ended));
        outcount.set(ended.len() as Int)?;
        positions
            .fill(ended.len() as Int, ended.iter().map(|&(index, _)| language.index(index)))?;
        if ended.is_empty() {
            let_others_run();
        }
        report(ended.into_iter().map(|(index, operation)| self.finish(index, operation)), statuses)
    }
}

#[inline(always)]
fn active(request: Request) -> Result<Option<Loan<Operation>>> {
    if request.is_null() {
        return Ok(None);
    }
    Ok(Some(request.lend()?).filter(|operation| operation.is_active()))
}

/// Puts each outcome into its status, and returns the first error.
#[inline]
fn report(outcomes: impl Iterator<Item = Result<Status>>, statuses: StatusOut) -> Result {
    let mut first: Option<Error> = None;
    for (index, outcome) in outcomes.enumerate() {
        let status = outcome.unwrap_or_else(|error| {
            let status = Status { error: error.0.class, ..Status::EMPTY };
            first.get_or_insert(error).0.in_status = true;
            status
        });
        statuses.update(index, |slot| *slot = status);
    }
    first.map_or(Ok(()), Err)
}

pub fn wait(request: InOut<Request>, status: StatusOut) -> Result {
    let one = Requests::completing(1, request)?;
    match one.active(0)? {
        Some(operation) => one.complete(0, operation, |found| status.write(*found))?,
        None => status.write(Status::EMPTY),
    }
    Ok(())
}

/// Sets `flag`, and returns whether the request is inactive or has ended.
#[inline]
fn has_ended(request: Request, flag: Out<Flag>) -> Result<bool> {
    let ended = active(request)?.is_none_or(|mut operation| operation.test());
    if !ended {
        let_others_run();
    }
    flag.set(ended).map(|()| ended)
}

pub fn test(request: InOut<Request>, flag: Out<Flag>, status: StatusOut) -> Result {
    if has_ended(request.get()?, flag)? { wait(request, status) } else { Ok(()) }
}

pub fn request_get_status(request: Request, flag: Out<Flag>, status: StatusOut) -> Result {
    if has_ended(request, flag)? {
        status.write(active(request)?.map_or(Ok(Status::EMPTY), |mut operation| operation.wait())?);
    }
    Ok(())
}

/// Sets `flag` also when `test` ends in the error of a request.
fn flagging(flag: Out<Flag>, test: impl FnOnce() -> Result<bool>) -> Result {
    flag.set(true)?;
    flag.set(test()?)
}

pub fn waitall(
    count: Int,
    array_of_requests: ListOut<Request>,
    array_of_statuses: StatusOut,
) -> Result {
    Requests::completing(count, array_of_requests)?.all(Patience::Wait, array_of_statuses).map(drop)
}

pub fn testall(
    count: Int,
    array_of_requests: ListOut<Request>,
    flag: Out<Flag>,
    array_of_statuses: StatusOut,
) -> Result {
    flagging(flag, || {
        Requests::completing(count, array_of_requests)?.all(Patience::Test, array_of_statuses)
    })
}

pub fn request_get_status_all(
    count: Int,
    array_of_requests: List<Request>,
    flag: Out<Flag>,
    array_of_statuses: StatusOut,
) -> Result {
    flagging(flag, || {
        Requests::peeking(count, array_of_requests)?.all(Patience::Test, array_of_statuses)
    })
}

pub fn waitany(
    count: Int,
    array_of_requests: ListOut<Request>,
    index: Out<Int>,
    status: StatusOut,
    language: Language,
) -> Result {
    Requests::completing(count, array_of_requests)?
        .any(Patience::Wait, index, status, language)
        .map(drop)
}

pub fn testany(
    count: Int,
    array_of_requests: ListOut<Request>,
    index: Out<Int>,
    flag: Out<Flag>,
    status: StatusOut,
    language: Language,
) -> Result {
    flagging(flag, || {
        Requests::completing(count, array_of_requests)?.any(Patience::Test, index, status, language)
    })
}

pub fn request_get_status_any(
    count: Int,
    array_of_requests: List<Request>,
    index: Out<Int>,
    flag: Out<Flag>,
    status: StatusOut,
    language: Language,
) -> Result {
    flagging(flag, || {
        Requests::peeking(count, array_of_requests)?.any(Patience::Test, index, status, language)
    })
}

pub fn waitsome(
    incount: Int,
    array_of_requests: ListOut<Request>,
    outcount: Out<Int>,
    array_of_indices: ListOut<Int>,
    array_of_statuses: StatusOut,
    language: Language,
) -> Result {
    Requests::completing(incount, array_of_requests)?.some(
        Patience::Wait,
        outcount,
        array_of_indices,
        array_of_statuses,
        language,
    )
}

pub fn testsome(
    incount: Int,
    array_of_requests: ListOut<Request>,
    outcount: Out<Int>,
    array_of_indices: ListOut<Int>,
    array_of_statuses: StatusOut,
    language: Language,
) -> Result {
    Requests::completing(incount, array_of_requests)?.some(
        Patience::Test,
        outcount,
        array_of_indices,
        array_of_statuses,
        language,
    )
}

pub fn request_get_status_some(
    incount: Int,
    array_of_requests: List<Request>,
    outcount: Out<Int>,
    array_of_indices: ListOut<Int>,
    array_of_statuses: StatusOut,
    language: Language,
) -> Result {
    Requests::peeking(incount, array_of_requests)?.some(
        Patience::Test,
        outcount,
        array_of_indices,
        array_of_statuses,
        language,
    )
}

pub fn start(request: InOut<Request>) -> Result {
    startall(1, request)
}

pub fn startall(count: Int, array_of_requests: ListOut<Request>) -> Result {
    (0..length(count)?).try_for_each(|index| array_of_requests.at(index)?.lend()?.start())
}

pub fn cancel(request: InOut<Request>) -> Result {
    request.get()?.lend().map(|mut operation| operation.cancel())
}

pub fn request_free(request: InOut<Request>) -> Result {
    request.get()?.lend()?.abandon()?;
    request.set(Request::NULL)
}
