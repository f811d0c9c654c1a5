//! Reading and writing statuses.

use crate::arguments::*;
use crate::error::{Result, error};
use crate::status::Status;

fn change(status: StatusOut, change: impl FnOnce(&mut Status)) -> Result {
    status.check().map(|()| status.update(0, change))
}

pub fn get_count(status: StatusIn, datatype: Datatype, count: Out<Count>) -> Result {
    let (len, size) = (status.read()?.len(), datatype.get()?.size());
    count.set_or_undefined(len.is_multiple_of(size).then(|| len / size.max(1)))
}

pub fn get_elements(status: StatusIn, datatype: Datatype, count: Out<Count>) -> Result {
    count.set_or_undefined(datatype.get()?.sequence.elements_in(status.read()?.len()))
}

pub fn status_set_elements(status: StatusOut, datatype: Datatype, count: Count) -> Result {
    let len = datatype.get()?.sequence.bytes_of(length(count)?);
    let len =
        len.ok_or_else(|| error!(ERR_COUNT, "no message has {count} elements of this datatype"))?;
    change(status, |status| status.set_len(len))
}

pub fn test_cancelled(status: StatusIn, flag: Out<Flag>) -> Result {
    flag.set(status.read()?.cancelled != 0)
}

pub fn status_set_cancelled(status: StatusOut, flag: Flag) -> Result {
    change(status, |status| status.cancelled = flag.into())
}

pub fn status_get_source(status: StatusIn, source: Out<Int>) -> Result {
    source.set(status.read()?.source)
}

pub fn status_set_source(status: StatusOut, source: Int) -> Result {
    change(status, |status| status.source = source)
}

pub fn status_get_tag(status: StatusIn, tag: Out<Int>) -> Result {
    tag.set(status.read()?.tag)
}

pub fn status_set_tag(status: StatusOut, tag: Int) -> Result {
    change(status, |status| status.tag = tag)
}

pub fn status_get_error(status: StatusIn, err: Out<Int>) -> Result {
    err.set(status.read()?.error)
}

pub fn status_set_error(status: StatusOut, err: Int) -> Result {
    change(status, |status| status.error = err)
}
