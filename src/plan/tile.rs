//! Renders a tile that is not unrolled, running each of its steps when rendering reaches it.

use std::sync::Arc;

use crate::diagnostic::Limits;
use crate::ir::Name;
use crate::nodes::{Driver, Header, Site, Status, Style, TOO_LONG, is_true};
use crate::traversal::{self, Comprehension, Evaluator};
use crate::value::Slot;

#[derive(Clone)]
pub(super) enum Tuples {
    Fixed(Arc<traversal::Tuples>),
    Late(Comprehension),
}

/// Slots are named by their frame offsets.
pub(super) enum Action {
    Run(Site),
    Append(String),
    Hole(u32, Style),
    If(u32, [Vec<Action>; 2]),
    For(Box<Loop>),
}

pub(super) struct Loop {
    pub tuples: Tuples,
    pub reads: Vec<(Name, u32)>,
    pub elements: Vec<u32>,
    pub separator: String,
    pub body: Vec<Action>,
}

pub(super) struct Renderer {
    pub actions: Vec<Action>,
    pub evaluator: Arc<dyn Evaluator + Send + Sync>,
    pub limits: Limits,
}

/// One rendering. It exists only while `drive` runs, and so may use the frame as `drive` may.
struct Rendering<'a> {
    tile: &'a Renderer,
    frame: *mut Header,
    out: &'a mut String,
    repeats_left: u64,
    /// The status that stands for the tile's own failure.
    failure: Status,
}

impl Driver for Renderer {
    unsafe fn drive(&self, frame: *mut Header, out: &mut String, failure: Status) -> Status {
        let mut rendering =
            Rendering { tile: self, frame, out, repeats_left: self.limits.tile_repeats as u64, failure };
        rendering.block(&self.actions).err().unwrap_or(Status::OK)
    }
}

impl Rendering<'_> {
    fn slot(&self, offset: u32) -> *mut Slot {
        self.frame.wrapping_byte_add(offset as usize).cast()
    }

    fn read<'s>(&self, offset: u32) -> &'s Slot {
        // SAFETY: the offset is that of a slot of this frame, other than the tile's result. Each caller is done with
        // it before the next step runs or the next tuple is written.
        unsafe { &*self.slot(offset) }
    }

    fn fail(&self, cause: &str) -> Status {
        // SAFETY: no step is running, so nothing borrows the header.
        unsafe { (*self.frame).cause.set(&cause) };
        self.failure
    }

    fn block(&mut self, actions: &[Action]) -> Result<(), Status> {
        for action in actions {
            match action {
                // SAFETY: the site is bound to this frame's layout, and does not touch the tile's result.
                Action::Run(site) => match unsafe { Site::call(self.frame, site) } {
                    Status::OK => {}
                    failed => return Err(failed),
                },
                Action::Append(text) => self.out.push_str(text),
                Action::Hole(offset, style) => {
                    style.write(self.read(*offset).port(), self.read(*offset).get(), self.out)
                }
                Action::If(offset, [then, otherwise]) => {
                    let condition = self.read(*offset);
                    self.block(if is_true(condition.port(), condition.get()) { then } else { otherwise })?;
                }
                Action::For(projection) => self.project(projection)?,
            }
            self.check_length()?;
        }
        Ok(())
    }

    fn check_length(&self) -> Result<(), Status> {
        if self.out.len() > self.tile.limits.text_bytes { Err(self.fail(TOO_LONG)) } else { Ok(()) }
    }

    fn project(&mut self, projection: &Loop) -> Result<(), Status> {
        let opened;
        let tuples = match &projection.tuples {
            Tuples::Fixed(tuples) => &**tuples,
            Tuples::Late(comprehension) => {
                let reads: Vec<_> = projection.reads.iter().map(|(name, at)| (&**name, self.read(*at).get())).collect();
                opened = comprehension
                    .open(&reads, &*self.tile.evaluator, &self.tile.limits)
                    .map_err(|why| self.fail(&why))?;
                &opened
            }
        };
        let left = self.repeats_left.checked_sub(tuples.len());
        self.repeats_left =
            left.ok_or_else(|| self.fail("the tile repeats more often than the limit `tile_repeats`"))?;
        for index in 0..tuples.len() {
            if index > 0 {
                self.out.push_str(&projection.separator);
                self.check_length()?;
            }
            let mut fits = true;
            let mut write = |element: usize, value: crate::value::ValueRef| {
                // SAFETY: an element has a slot of this frame to itself, and no step is running.
                fits &= unsafe { &mut *self.slot(projection.elements[element]) }.set(value)
            };
            tuples.get(index, &mut write).map_err(|why| self.fail(&why))?;
            if !fits {
                return Err(self.fail("a value of the projection is not of its element's type"));
            }
            self.block(&projection.body)?;
        }
        Ok(())
    }
}
