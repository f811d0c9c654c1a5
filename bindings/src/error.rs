//! Errors: a class for the program, and a message for its user.

use std::fmt;

use crate::abi;
use crate::handle::Ref;
use crate::objects::Communicator;

pub type Result<T = ()> = std::result::Result<T, Error>;

/// Boxed, so that a result is no larger than its value.
pub struct Error(pub Box<Details>);

#[derive(Clone)]
pub struct Details {
    pub class: i32,
    pub message: String,
    /// Whose handler is to hear of it, if the call has no communicator among its arguments.
    pub comm: Option<Ref<Communicator>>,
    /// Whether the call returns `MPI_ERR_IN_STATUS` in place of the class.
    pub in_status: bool,
}

/// `error!(ERR_CLASS, "message", ...)`
macro_rules! error {
    ($class:ident, $($message:tt)*) => {
        $crate::error::Error::new($crate::abi::$class, format_args!($($message)*))
    };
}

/// Returns an [`error!`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($error:tt)*) => {
        if !$condition {
            return Err($crate::error::error!($($error)*));
        }
    };
}

pub(crate) use {ensure, error};

impl Error {
    #[cold]
    pub fn new(class: i32, message: impl fmt::Display) -> Error {
        Error(Box::new(Details {
            class,
            message: message.to_string(),
            comm: None,
            in_status: false,
        }))
    }

    /// The same message, under another class.
    pub fn of_class(mut self, class: i32) -> Error {
        self.0.class = class;
        self
    }

    pub fn on(mut self, comm: &Ref<Communicator>) -> Error {
        self.0.comm = Some(comm.clone());
        self
    }
}

impl Clone for Error {
    #[cold]
    fn clone(&self) -> Error {
        Error(self.0.clone())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl From<rcoll::Error> for Error {
    #[cold]
    fn from(error: rcoll::Error) -> Error {
        use rcoll::Error::*;
        let class = match error.cause() {
            Argument(_) => abi::ERR_ARG,
            Mismatch(_) => abi::ERR_NOT_SAME,
            Truncated { .. } => abi::ERR_TRUNCATE,
            PeerLost { .. } => abi::ERR_PROC_FAILED,
            Aborted(_) => abi::ERR_REVOKED,
            OperatorPanicked(_) => abi::ERR_OP,
            _ => abi::ERR_OTHER,
        };
        Error::new(class, error)
    }
}

impl<B> From<rcoll::Failed<B>> for Error {
    #[cold]
    fn from(failed: rcoll::Failed<B>) -> Error {
        failed.error.into()
    }
}

/// What a predefined class means.
pub fn meaning(class: i32) -> Option<&'static str> {
    Some(match class {
        abi::SUCCESS => "no error",
        abi::ERR_BUFFER => "invalid buffer",
        abi::ERR_COUNT => "invalid count",
        abi::ERR_TYPE => "invalid datatype",
        abi::ERR_TAG => "invalid tag",
        abi::ERR_COMM => "invalid communicator",
        abi::ERR_RANK => "invalid rank",
        abi::ERR_REQUEST => "invalid request",
        abi::ERR_ROOT => "invalid root",
        abi::ERR_GROUP => "invalid group",
        abi::ERR_OP => "invalid operator",
        abi::ERR_TOPOLOGY => "invalid topology",
        abi::ERR_DIMS => "invalid dimensions",
        abi::ERR_ARG => "invalid argument",
        abi::ERR_TRUNCATE => "message too long for its buffer",
        abi::ERR_OTHER => "error",
        abi::ERR_INTERN => "internal error",
        abi::ERR_IN_STATUS => "a request failed",
        abi::ERR_INFO => "invalid info object",
        abi::ERR_INFO_KEY => "invalid info key",
        abi::ERR_INFO_NOKEY => "no such info key",
        abi::ERR_INFO_VALUE => "invalid info value",
        abi::ERR_KEYVAL => "invalid attribute key",
        abi::ERR_NO_MEM => "out of memory",
        abi::ERR_NOT_SAME => "the ranks made different calls",
        abi::ERR_VALUE_TOO_LARGE => "value too large",
        abi::ERR_ERRHANDLER => "invalid error handler",
        abi::ERR_PROC_FAILED => "a rank is gone",
        abi::ERR_REVOKED => "the communicator was revoked",
        // rcoll never gives these.
        _ => return abi::name_of("int", "_ERR_", class),
    })
}
