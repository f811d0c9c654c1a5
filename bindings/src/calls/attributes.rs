//! Attributes of communicators.

use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use super::errors::LAST_CODE;
use crate::abi;
use crate::arguments::*;
use crate::error::Result;
use crate::objects::Key;
use crate::objects::attribute::Attribute;
use crate::objects::communicator::world;

/// A predefined attribute, where C can point to it.
fn predefined(key: Keyval) -> Result<Option<&'static AtomicI32>> {
    static TAG_UB: AtomicI32 = AtomicI32::new(i32::MAX);
    static IO: AtomicI32 = AtomicI32::new(abi::ANY_SOURCE);
    static HOST: AtomicI32 = AtomicI32::new(abi::PROC_NULL);
    static ZERO: AtomicI32 = AtomicI32::new(0);
    static SIZE: AtomicI32 = AtomicI32::new(0);
    Ok(Some(match key.0 as i32 {
        abi::TAG_UB => &TAG_UB,
        abi::IO => &IO,
        abi::HOST => &HOST,
        abi::WTIME_IS_GLOBAL | abi::APPNUM => &ZERO,
        abi::LASTUSEDCODE => &LAST_CODE,
        abi::UNIVERSE_SIZE => {
            SIZE.store(world()?.size() as i32, Relaxed);
            &SIZE
        }
        _ => return Ok(None),
    }))
}

pub fn comm_create_keyval(
    comm_copy_attr_fn: CopyFunction,
    comm_delete_attr_fn: DeleteFunction,
    comm_keyval: Out<Keyval>,
    extra_state: Value,
    language: Language,
) -> Result {
    let (copy, delete) =
        (comm_copy_attr_fn.expose_provenance(), comm_delete_attr_fn.expose_provenance());
    comm_keyval.create(Key { language, copy, delete, state: extra_state })
}

pub fn comm_free_keyval(comm_keyval: InOut<Keyval>) -> Result {
    comm_keyval.free()
}

pub fn comm_get_attr(
    comm: Comm,
    comm_keyval: Keyval,
    attribute_val: Out<Value>,
    flag: Out<Flag>,
    language: Language,
) -> Result {
    let comm = comm.get()?;
    let value = match (predefined(comm_keyval)?, language) {
        (Some(number), Language::C) => Some(number.as_ptr().expose_provenance() as Value),
        (Some(number), Language::Fortran) => Some(number.load(Relaxed).into()),
        (None, _) => comm.attribute(comm_keyval.get()?.handle()).map(|attribute| attribute.value),
    };
    flag.set(value.is_some())?;
    value.map_or(Ok(()), |value| attribute_val.set(value))
}

pub fn comm_set_attr(comm: Comm, comm_keyval: Keyval, attribute_val: Value) -> Result {
    let (comm, key) = (comm.get()?, comm_keyval.get()?);
    comm.delete_attribute(comm_keyval)?;
    comm.state().attributes.push(Attribute { key, value: attribute_val });
    Ok(())
}

pub fn comm_delete_attr(comm: Comm, comm_keyval: Keyval) -> Result {
    comm.get()?.delete_attribute(comm_keyval.get()?.handle())
}
