//! A state, together with the code of a row that its frame is ready for.
//!
//! A row's code assumes that the frame has room for its text, that what only externs reach is current, perhaps that
//! none of that is `None`, and that no pull has made a step of the row current. Anything that could undo this needs
//! the state mutably, and [`PreparedRows::hosted_mut`], the only way to that, drops the code first. So nothing else has
//! to remember to.

use std::sync::Arc;

use super::ahead::prepare_rows;
use super::feed::At;
#[cfg(feature = "jit")]
use super::native::{
    executable::Prepared,
    translation::{Coordinates, Variant},
};
use super::outputs::Outputs;
use super::state::State;
use crate::runtime::{Header, Status};
#[cfg(feature = "jit")]
use crate::{codegen::os::Entry, plan::Cone};

/// A state, and whatever its owner keeps beside it. The state is never replaced.
pub(crate) struct Hosted<O> {
    pub state: State,
    pub owner: O,
}

pub(crate) enum Holder<'k, O> {
    Borrowed(&'k mut Hosted<O>),
    Owned(Box<Hosted<O>>),
}

impl<O> Holder<'_, O> {
    #[inline(always)]
    fn get_mut(&mut self) -> &mut Hosted<O> {
        match self {
            Self::Borrowed(hosted) => hosted,
            Self::Owned(hosted) => hosted,
        }
    }
}

/// The code of a direct row, with what it assumed. Neither function is called before it is renewed.
#[cfg(feature = "jit")]
struct LastRow {
    settling: Option<Prepared>,
    all_present: bool,
    row: Prepared,
    entry: Entry,
}

pub(super) struct PreparedRows<'k, O> {
    /// The function for a row while nothing else need be done before it, and otherwise `not_ready`. Every step that a
    /// coordinate reaches is stale meanwhile, so a row has no bookkeeping.
    direct: unsafe extern "C" fn(*mut Header, u64) -> Status,
    frame: *mut Header,
    /// A row's functions, by where its coordinates come from.
    #[cfg(feature = "jit")]
    code: [Option<Prepared>; 2],
    /// What `direct` last was, if `resume` can bring it back.
    #[cfg(feature = "jit")]
    last: Option<LastRow>,
    /// They are of the state's runner, and keep the code.
    outputs: Arc<Outputs>,
    holder: Holder<'k, O>,
}

// SAFETY: the pointers lead only into the frame, which this owns or borrows exclusively, and into code.
unsafe impl<O: Send> Send for PreparedRows<'_, O> {}

extern "C" fn not_ready(_: *mut Header, _: u64) -> Status {
    Status::NOT_RUN
}

impl<'k, O> PreparedRows<'k, O> {
    /// `select` gives outputs of the state's runner.
    pub fn new(mut holder: Holder<'k, O>, select: impl FnOnce(&State) -> Arc<Outputs>) -> Self {
        let state = &mut holder.get_mut().state;
        let outputs = select(state);
        assert!(std::ptr::eq(state.runner().graph(), &*outputs.graph));
        if state.runner().is_realtime && outputs.signature().is_none() {
            prepare_rows(state, &outputs);
        }
        Self {
            direct: not_ready,
            frame: state.frame().as_ptr(),
            #[cfg(feature = "jit")]
            code: [None, None],
            #[cfg(feature = "jit")]
            last: None,
            outputs,
            holder,
        }
    }

    #[inline(always)]
    pub fn outputs(&self) -> &Arc<Outputs> {
        &self.outputs
    }

    /// The state's frame, which stays where it is.
    #[inline(always)]
    pub fn frame(&self) -> *const Header {
        self.frame
    }

    #[inline(always)]
    pub fn hosted(&self) -> &Hosted<O> {
        match &self.holder {
            Holder::Borrowed(hosted) => hosted,
            Holder::Owned(hosted) => hosted,
        }
    }

    /// Gives up the prepared code, so that the next row checks again what its code assumes. The outputs are those of
    /// the state's runner.
    #[inline(always)]
    pub fn hosted_mut(&mut self) -> (&mut Hosted<O>, &Outputs) {
        self.direct = not_ready;
        #[cfg(feature = "jit")]
        {
            self.code = [None, None];
        }
        (self.holder.get_mut(), &self.outputs)
    }

    /// Goes on with other outputs of the state's runner, and gives those that it had.
    pub fn exchange_outputs(&mut self, outputs: Arc<Outputs>) -> Arc<Outputs> {
        assert!(Arc::ptr_eq(&outputs.graph, &self.outputs.graph));
        self.hosted_mut();
        #[cfg(feature = "jit")]
        {
            self.last = None;
        }
        std::mem::replace(&mut self.outputs, outputs)
    }

    /// Runs the row of a cycle if that takes one call and no more, and no cell that it reads has news. Otherwise gives `NOT_RUN`.
    #[inline(always)]
    pub fn run_directly(&mut self, cycle: u64) -> Status {
        // SAFETY: `direct` is emitted code only while that is prepared on `frame`, and it writes the coordinates.
        unsafe { (self.direct)(self.frame, cycle) }
    }

    /// Makes rows direct again with the code that they last had, if that still holds. It does what `prepare` would, and
    /// finds nothing out twice.
    #[inline(always)]
    pub fn resume(&mut self) -> bool {
        #[cfg(feature = "jit")]
        if let Some(LastRow { settling, all_present, row, entry }) = &self.last {
            let state = &mut self.holder.get_mut().state;
            // SAFETY: both were prepared on this frame, and the outputs keep them. Settling assumes nothing of its values.
            unsafe {
                if state.has_faulted() || settling.as_ref().is_some_and(|code| code.renew().call(0, 0) != Status::OK) {
                    return false;
                }
                if state.has_all_present(&self.outputs.cone) != *all_present {
                    return false;
                }
                row.renew();
            }
            state.rewrite_coordinates();
            self.direct = *entry;
            return true;
        }
        false
    }

    /// Moves to a row, and runs it if it has code. Otherwise gives `NOT_RUN`.
    #[inline(always)]
    pub fn run(&mut self, at: At) -> Status {
        // Writing coordinates only makes steps of the row stale. So does writing a cursor's ordinal.
        self.holder.get_mut().state.go(at);
        #[cfg(feature = "jit")]
        return self.run_code(at).unwrap_or(Status::NOT_RUN);
        #[cfg(not(feature = "jit"))]
        return Status::NOT_RUN;
    }
}

#[cfg(feature = "jit")]
impl<O> PreparedRows<'_, O> {
    #[inline(always)]
    fn run_code(&mut self, at: At) -> Option<Status> {
        let (coordinates, cycle) = match at {
            At::Cycle(cycle) => (Coordinates::Cycle, cycle),
            // Code with guards leaves any value in a step that it does not need, so all that it writes must be stale.
            At::Coordinates(written)
                if self.outputs.cone.guards.is_some() && written.len() < self.outputs.graph.coordinates.len() =>
            {
                return None;
            }
            At::Coordinates(_) | At::Place(..) | At::Gathered(..) => (Coordinates::Given, 0),
            At::Passed(..) => return None,
        };
        if self.code[coordinates.place()].is_none() {
            self.prepare(coordinates)?;
        }
        let code = self.code[coordinates.place()].as_ref()?;
        let (state, mut status) = (&mut self.holder.get_mut().state, Status::OK);
        state.stop_for_news(false);
        for function in 0..code.len() {
            // SAFETY: `prepare` chose the variant whose assumptions hold, and they do until `hosted_mut` drops it.
            status = unsafe { code.call(function, cycle) };
            if status != Status::OK {
                break;
            }
        }
        state.stop_for_news(true);
        Some(status)
    }

    #[inline(never)]
    fn prepare(&mut self, coordinates: Coordinates) -> Option<()> {
        let state = &mut self.holder.get_mut().state;
        let needs_pulls = coordinates == Coordinates::Given && state.pulls_given_rows();
        if needs_pulls || self.outputs.cone.obstacle.is_some() || state.runner().generator.is_none() {
            return None;
        }
        let variant = Variant { coordinates, all_present: state.settle(&self.outputs)? };
        let executable = self.outputs.row_code(state.runner().generator.as_ref()?, variant)?;
        let code = executable.prepare(state.frame());
        state.leave_to_rows(&self.outputs.cone);
        if let (Some(only), Coordinates::Cycle) = (code.only_function(), coordinates) {
            self.direct = only;
            let settling = self.outputs.emitted_settling().map(|settling| settling.prepare(state.frame()));
            let Cone { settled, varying, .. } = &self.outputs.cone;
            let resumes = varying.is_empty() && (settled.is_empty() || settling.is_some());
            self.last =
                resumes.then(|| LastRow { settling, all_present: variant.all_present, row: code.clone(), entry: only });
        }
        self.code[coordinates.place()] = Some(code);
        Some(())
    }
}
