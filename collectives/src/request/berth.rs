//! A call on the heap, where its buffers stay put while the engine points into them.
//!
//! All else that is known of the call lies beside it. A request is then just a pointer, and moving
//! a larger one would take as long as a short call does.

use std::borrow::Cow;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use rcoll_core::engine::CallId;

use super::scope::Ledger;
use crate::call::{Call, Described};
use crate::{Communicator, Error, Status};

/// How a call is getting on.
#[derive(Default)]
pub(super) struct Course<'a> {
    /// Set unless the call ended as it started, and cannot start again.
    pub communicator: Option<Cow<'a, Communicator>>,
    /// Set while the engine points into the call.
    pub id: Option<CallId>,
    pub error: Option<Box<Error>>,
    pub idle_polls: u32,
    /// The scope that answers for the call, and the call's entry there.
    pub scope: Option<(&'a Ledger, Option<usize>)>,
}

/// Like a `Box`, but moving it does not claim that nothing else points inside.
pub(super) struct Berth<'a, B>(NonNull<dyn Held<B> + Send + 'a>);

// SAFETY: it owns what it points to, which is `Send`.
unsafe impl<B> Send for Berth<'_, B> {}
// SAFETY: a shared reference gives no access to the call, and a course is `Sync`.
unsafe impl<B> Sync for Berth<'_, B> {}

#[repr(C)]
struct Contents<'a, B, A> {
    /// First, so that it can be found without knowing `A`.
    course: Course<'a>,
    call: Call<B, A>,
}

/// A [`Call`] whose other arguments are of no interest any more.
pub(super) trait Held<B> {
    fn describe(&mut self) -> Described<'_>;
    fn record(&mut self, status: Status);
    fn buffers(&mut self) -> &mut B;
    fn into_buffers(self: Box<Self>) -> B;
}

impl<B, A> Held<B> for Contents<'_, B, A> {
    #[inline(always)]
    fn describe(&mut self) -> Described<'_> {
        self.call.describe()
    }

    #[inline]
    fn record(&mut self, status: Status) {
        (self.call.record)(&mut self.call.buffers, status);
    }

    fn buffers(&mut self) -> &mut B {
        &mut self.call.buffers
    }

    #[inline]
    fn into_buffers(self: Box<Self>) -> B {
        self.call.buffers
    }
}

impl<'a, B> Berth<'a, B> {
    /// Moves `call` to the heap, and lets `prepare` see it there while its type is still known.
    #[inline(always)]
    pub fn new<A: Send + 'a>(
        call: Call<B, A>,
        prepare: impl FnOnce(&mut Course<'a>, &mut Call<B, A>),
    ) -> Self
    where
        B: Send + 'a,
    {
        let contents = Box::write(Box::new_uninit(), Contents { course: Course::default(), call });
        let mut contents = NonNull::from(Box::leak(contents));
        let berth = Berth(contents);
        // SAFETY: nothing else uses the contents yet.
        let Contents { course, call } = unsafe { contents.as_mut() };
        prepare(course, call);
        berth
    }

    #[inline]
    pub fn course(&self) -> &Course<'a> {
        // SAFETY: the contents start with it, and the engine never points into it.
        unsafe { self.0.cast().as_ref() }
    }

    #[inline]
    pub fn course_mut(&mut self) -> &mut Course<'a> {
        // SAFETY: likewise.
        unsafe { self.0.cast().as_mut() }
    }

    /// The call, which is not running.
    #[inline]
    pub fn call(&mut self) -> &mut (dyn Held<B> + Send + 'a) {
        assert!(self.course().id.is_none(), "the call is running");
        // SAFETY: the engine has let go of it.
        unsafe { self.0.as_mut() }
    }

    /// What the call does, beside its course. It is not running.
    #[inline]
    pub fn describe(&mut self) -> (Described<'_>, &mut Course<'a>) {
        let mut course = self.0.cast();
        // SAFETY: a description borrows only from the call.
        (self.call().describe(), unsafe { course.as_mut() })
    }

    /// The buffers of a call that is not running.
    #[inline]
    pub fn into_buffers(self) -> B {
        let mut berth = ManuallyDrop::new(self);
        // SAFETY: it came from a box, and `berth` is not dropped.
        unsafe { Box::from_raw(berth.call()) }.into_buffers()
    }
}

impl<B> Drop for Berth<'_, B> {
    fn drop(&mut self) {
        // SAFETY: it came from a box, and whoever drops it has seen the call end.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}
