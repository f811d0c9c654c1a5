//! One rank's end of a group: opens backends, and connects them once all ranks are known.
