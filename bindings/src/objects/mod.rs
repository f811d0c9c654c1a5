//! What handles stand for.

pub mod attribute;
pub mod communicator;
pub mod datatype;
pub mod handler;
mod operation;
pub mod operator;

use std::sync::Mutex;

use rcoll::Rank;

pub use self::attribute::Key;
pub use self::communicator::{Communicator, Topology};
pub use self::datatype::Type;
pub use self::handler::Handler;
pub use self::operation::Operation;
pub use self::operator::Operator;
use crate::arguments::Info;
use crate::error::Result;
use crate::handle::object;
use crate::{abi, lock};

/// A group: the world rank of each of its members.
pub struct Members(pub Vec<Rank>);

static NOBODY: Members = Members(Vec::new());
object!(Members: Group, "group", ERR_GROUP, GROUP_NULL, |handle| (handle == abi::GROUP_EMPTY).then_some(&NOBODY));

/// An info object: keys and values, in the order in which they were first set.
#[derive(Default)]
pub struct Hints(pub Mutex<Vec<(Vec<u8>, Vec<u8>)>>);

static ENVIRONMENT: Hints = Hints(Mutex::new(Vec::new()));
object!(Hints: Info, "info object", ERR_INFO, INFO_NULL, |handle| (handle == abi::INFO_ENV).then_some(&ENVIRONMENT));

impl Hints {
    pub fn get(&self, key: &[u8]) -> Option<Vec<u8>> {
        lock(&self.0).iter().find(|entry| entry.0 == key).map(|entry| entry.1.clone())
    }
}

impl Info {
    /// For a call that takes hints, and follows none.
    pub fn ignore(self) -> Result {
        if self.is_null() { Ok(()) } else { self.get().map(drop) }
    }
}
