//! From an MPI call's buffers to an rcoll call.
//!
//! Data travels as bytes, so that any two datatypes with the same signature match. Contiguous data
//! is used where it lies, with no allocation. Anything else is packed before the call and unpacked
//! after it.

mod buffer;
mod description;
mod form;

pub use self::buffer::{Blocks, Buffer, Buffers, Piece, Role};
pub use self::description::{Collective, Description, Layouts, Message};
pub use self::form::{Blocking, Form, Mode};
