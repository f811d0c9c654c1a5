//! Keys for the attributes that a program caches on communicators, and their callbacks.

use std::mem::transmute;

use crate::abi;
use crate::arguments::{Comm, Language, Value};
use crate::error::{Error, Result};
use crate::handle::{Ref, object};

pub struct Key {
    pub language: Language,
    /// The addresses of the callbacks, or the standard's constants.
    pub copy: usize,
    pub delete: usize,
    pub state: Value,
}

object!(Key: Keyval, "attribute key", ERR_KEYVAL, KEYVAL_INVALID);

#[derive(Clone)]
pub struct Attribute {
    pub key: Ref<Key>,
    pub value: Value,
}

type CopyInC = unsafe extern "C" fn(i64, i32, Value, Value, &mut Value, &mut i32) -> i32;
type CopyInFortran =
    unsafe extern "C" fn(&i64, &i32, &Value, &Value, &mut Value, &mut i32, &mut i32);
type DeleteInC = unsafe extern "C" fn(i64, i32, Value, Value) -> i32;
type DeleteInFortran = unsafe extern "C" fn(&i64, &i32, &Value, &Value, &mut i32);

fn outcome(code: i32, callback: &str) -> Result {
    match code {
        abi::SUCCESS => Ok(()),
        _ => Err(Error::new(
            code,
            format_args!("an attribute's {callback} function returned {code}"),
        )),
    }
}

impl Attribute {
    /// What a duplicate of `comm` gets of it.
    pub fn copy(self, comm: Comm) -> Result<Option<Attribute>> {
        let (Key { language, copy, state, .. }, key) = (&*self.key, self.key.handle().0 as i32);
        let (mut value, mut keep, mut code) = (self.value, 0, abi::SUCCESS);
        // SAFETY: the program registered it as such a function.
        unsafe {
            match language {
                _ if *copy == abi::COMM_NULL_COPY_FN as usize => {}
                _ if *copy == abi::COMM_DUP_FN as usize => keep = 1,
                Language::C => {
                    code = transmute::<usize, CopyInC>(*copy)(
                        comm.0, key, *state, self.value, &mut value, &mut keep,
                    )
                }
                Language::Fortran => transmute::<usize, CopyInFortran>(*copy)(
                    &comm.0,
                    &key,
                    state,
                    &self.value,
                    &mut value,
                    &mut keep,
                    &mut code,
                ),
            }
        }
        outcome(code, "copy").map(|()| (keep != 0).then_some(Attribute { value, ..self }))
    }

    /// Tells the program that it is being taken off `comm`.
    pub fn delete(&self, comm: Comm) -> Result {
        let (Key { language, delete, state, .. }, key) = (&*self.key, self.key.handle().0 as i32);
        let mut code = abi::SUCCESS;
        // SAFETY: the program registered it as such a function.
        unsafe {
            match language {
                _ if *delete == abi::COMM_NULL_DELETE_FN as usize => {}
                Language::C => {
                    code = transmute::<usize, DeleteInC>(*delete)(comm.0, key, self.value, *state)
                }
                Language::Fortran => transmute::<usize, DeleteInFortran>(*delete)(
                    &comm.0,
                    &key,
                    &self.value,
                    state,
                    &mut code,
                ),
            }
        }
        outcome(code, "delete")
    }
}
