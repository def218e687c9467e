//! Renders a tile that is not unrolled, by running its script.
//!
//! A script is a list of *routines*: one for the tile, and one for each step or tile in its region that must wait
//! until it is needed. A routine runs at most once for each tuple of the loops around it. An outer wire that must wait
//! is asked for: the renderer returns to the scheduler, which brings the wire up to date and resumes it. So nothing
//! here recurses, and all the state of a rendering is in the step's scratch slot.
//!
//! A tile whose cost is not known at build keeps a *tally* of its work. Every engine runs the same script on it, and it
//! counts nothing outside the script, so it fails alike on all.

use std::ops::Range;
use std::sync::Arc;

use crate::diagnostic::{Budget, Cost, Limits, Purse, tally};
use crate::ir::{HoleStyle, Name};
use crate::nodes::{Allowance, Arguments, Driver, Pricing, Rate, Site, Style, TOO_LONG, is_true};
use crate::runtime::{Dialogue, Header, Slot, Status};
use crate::traversal::{self, Comprehension, Formula};
use crate::value::{Value, ValueRef, push_text};

#[derive(Clone)]
pub(in crate::plan) enum Tuples {
    Fixed(Arc<traversal::Tuples>),
    Late(Comprehension, Option<Arc<dyn Formula>>),
}

impl Tuples {
    /// About how many layouts finding one tuple goes through.
    pub fn depth(&self) -> usize {
        match self {
            Self::Fixed(tuples) => tuples.depth(),
            Self::Late(comprehension, _) => comprehension.shape.depth(),
        }
    }
}

/// A step whose work depends on its operands.
pub(super) struct Charge {
    pub pricing: Pricing,
    pub operands: Vec<u32>,
}

/// Slots are named by their frame offsets, and `to` is a place in the same routine.
pub(super) enum Command {
    Run(Box<Site>),
    /// Adds the step that is about to run to the tally.
    Charge(Box<Charge>),
    /// The same for a hole, which must also fit its text.
    ChargeHole {
        out: u32,
        value: u32,
        rate: Box<Rate>,
    },
    /// Runs a routine, unless it has run.
    Need(usize),
    /// Has the step's later operand at this place brought up to date.
    Ask(u32),
    /// Makes a tile's text empty.
    Begin {
        out: u32,
    },
    Append {
        out: u32,
        text: String,
    },
    Hole {
        out: u32,
        value: u32,
        style: HoleStyle,
    },
    /// Makes a tile `None`, and ends its routine, if one of its operands is.
    Require {
        out: u32,
        operand: u32,
    },
    Jump {
        to: usize,
    },
    JumpIfNone {
        value: u32,
        to: usize,
    },
    JumpUnlessTrue {
        condition: u32,
        to: usize,
    },
    /// Opens the loop of this index.
    Open(usize),
    /// Writes the next tuple of the loop of this index, or else jumps.
    Next {
        index: usize,
        to: usize,
    },
}

pub(super) struct Loop {
    pub tuples: Tuples,
    pub reads: Vec<(Name, u32)>,
    pub elements: Vec<u32>,
    pub out: u32,
    pub separator: String,
    /// The routines that its body defines.
    pub routines: Range<usize>,
    /// What the tally takes for each tuple.
    pub work: f64,
}

pub(super) struct Renderer {
    /// The tile's own comes first.
    pub routines: Vec<Vec<Command>>,
    pub loops: Vec<Loop>,
    /// The number of wires that it may ask for.
    pub later_operands: usize,
    pub limits: Limits,
    /// If it keeps a tally: the most work of a rendering, and the most bytes of a text or of a late loop's tuples.
    pub allowance: Option<Allowance>,
    /// What the tally takes for all that lies outside the loops.
    pub first_work: f64,
}

/// The next command of a routine.
#[derive(Clone, Copy, Default)]
struct Bookmark {
    routine: usize,
    next: usize,
}

/// The tuples that a late projection last had, and the values that it read for them.
struct Opened {
    reads: Vec<Value>,
    tuples: traversal::Tuples,
    /// What opening them cost. Each rendering pays it, so that it does not show whether they were kept.
    work: f64,
}

/// How far a rendering has come.
#[derive(Default)]
pub(super) struct Progress {
    /// The routines that are under way, innermost last.
    bookmarks: Vec<Bookmark>,
    /// For each loop, the place of its next tuple while it is open.
    places: Vec<u64>,
    /// For each loop. These outlast a rendering, since opening them again would allocate.
    opened: Vec<Option<Opened>>,
    has_run: Vec<bool>,
    is_at_hand: Vec<bool>,
    repeats_left: u64,
    work: f64,
}

/// One call of `drive`, which may use the frame as `drive` may.
struct Rendering<'a> {
    tile: &'a Renderer,
    frame: *mut Header,
    progress: &'a mut Progress,
    /// The status that stands for the tile's own failure.
    failure: Status,
}

fn refill(flags: &mut Vec<bool>, length: usize, value: bool) {
    flags.clear();
    flags.resize(length, value);
}

impl Driver for Renderer {
    type State = Progress;

    unsafe fn drive(&self, frame: *mut Header, progress: &mut Progress, failure: Status) -> Status {
        // SAFETY: the caller's promise.
        let dialogue = std::mem::take(unsafe { &mut (*frame).dialogue });
        if dialogue != Dialogue::Resume {
            // All the room that any rendering needs is made by the first.
            progress.bookmarks.clear();
            progress.bookmarks.reserve(self.routines.len());
            progress.bookmarks.push(Bookmark::default());
            progress.places.resize(self.loops.len(), 0);
            progress.opened.resize_with(self.loops.len(), || None);
            refill(&mut progress.has_run, self.routines.len(), false);
            refill(&mut progress.is_at_hand, self.later_operands, dialogue == Dialogue::AllAtHand);
            progress.repeats_left = self.limits.tile_repeats as u64;
            progress.work = 0.0;
        }
        let (before, mut rendering) = (progress.work, Rendering { tile: self, frame, progress, failure });
        let first_work = if dialogue == Dialogue::Resume { 0.0 } else { self.first_work };
        let outcome = rendering.spend(first_work).and_then(|()| rendering.run());
        if self.allowance.is_some() {
            tally(Cost::of_work(progress.work - before));
        }
        outcome.err().unwrap_or(Status::OK)
    }
}

impl Rendering<'_> {
    fn read<'s>(&self, offset: u32) -> &'s Slot {
        // SAFETY: the offset is that of a slot of this frame. Each caller is done with it before that slot is written.
        unsafe { &*self.frame.byte_add(offset as usize).cast() }
    }

    fn write<'s>(&self, offset: u32) -> &'s mut Slot {
        // SAFETY: the offset is that of a tile's text or of an element, which no command both reads and writes.
        unsafe { &mut *self.frame.byte_add(offset as usize).cast() }
    }

    fn fail(&self, cause: impl std::fmt::Display) -> Status {
        // SAFETY: no step is running, so nothing borrows the header.
        unsafe { (*self.frame).cause.set(&cause) };
        self.failure
    }

    fn append(&mut self, out: u32, append: impl FnOnce(&mut String)) -> Result<(), Status> {
        let out = self.write(out);
        out.try_edit_text(append);
        if out.word() > self.tile.limits.text_bytes as u64 {
            return Err(self.fail(TOO_LONG));
        }
        self.hold(out.word() as f64)
    }

    /// Adds to the tally, if the tile keeps one.
    #[inline]
    fn spend(&mut self, work: f64) -> Result<(), Status> {
        let Some(Allowance { most, .. }) = self.tile.allowance else { return Ok(()) };
        if self.progress.work + work > most.work {
            return Err(self.fail(Budget::RowWork));
        }
        self.progress.work += work;
        Ok(())
    }

    #[inline]
    fn hold(&self, bytes: f64) -> Result<(), Status> {
        match self.tile.allowance {
            Some(Allowance { most, budgets, .. }) if bytes > most.bytes => Err(self.fail(budgets[1])),
            _ => Ok(()),
        }
    }

    /// What the tally has left.
    fn left(&self) -> Allowance {
        let allowance = self.tile.allowance.expect("a tile that charges, or that has late tuples, keeps a tally");
        Allowance { most: allowance.most + Cost::of_work(-self.progress.work), ..allowance }
    }

    fn charge(&mut self, Charge { pricing, operands }: &Charge) -> Result<(), Status> {
        // A step whose result may be too large has a meter of its own.
        let left = Allowance { most: Cost::new(self.left().most.work, f64::MAX), ..self.left() };
        // SAFETY: the offsets are those of slots of this frame, and no step runs meanwhile.
        let arguments = unsafe { Arguments::new(self.frame, operands) };
        self.spend(left.admit(pricing, arguments).map_err(|budget| self.fail(budget))?.work)
    }

    fn charge_hole(&mut self, out: u32, value: u32, rate: &Rate) -> Result<(), Status> {
        let size = self.read(value).get().size() as f64;
        self.hold(self.read(out).word() as f64 + rate.at(size).bytes)?;
        self.spend(rate.per_byte.work * size)
    }

    /// Runs to the end, or stops with a failure or a question.
    fn run(&mut self) -> Result<(), Status> {
        while let Some(bookmark) = self.progress.bookmarks.pop() {
            self.routine(bookmark)?;
        }
        Ok(())
    }

    /// Runs a routine until it ends or must wait. It then leaves a bookmark.
    fn routine(&mut self, Bookmark { routine, mut next }: Bookmark) -> Result<(), Status> {
        let commands = &self.tile.routines[routine];
        while let Some(command) = commands.get(next) {
            next += 1;
            match *command {
                // SAFETY: the site is bound to this frame's layout, and nothing borrows a slot.
                Command::Run(ref site) => match unsafe { Site::call(self.frame, site) } {
                    Status::OK => {}
                    failed => return Err(failed),
                },
                Command::Charge(ref charge) => self.charge(charge)?,
                Command::ChargeHole { out, value, ref rate } => self.charge_hole(out, value, rate)?,
                Command::Need(needed) => {
                    if !std::mem::replace(&mut self.progress.has_run[needed], true) {
                        let bookmarks = [Bookmark { routine, next }, Bookmark { routine: needed, next: 0 }];
                        self.progress.bookmarks.extend(bookmarks);
                        return Ok(());
                    }
                }
                Command::Ask(place) => {
                    if !std::mem::replace(&mut self.progress.is_at_hand[place as usize], true) {
                        self.progress.bookmarks.push(Bookmark { routine, next });
                        return Err(Status::asking(place));
                    }
                }
                Command::Begin { out } => _ = self.write(out).set(ValueRef::Str("")),
                Command::Append { out, ref text } => self.append(out, |out| push_text(text, out))?,
                Command::Hole { out, value, style } => {
                    let value = self.read(value);
                    self.write(out).none |= style.required && value.none;
                    Style::Tile(style).check(value.get()).map_err(|cause| self.fail(cause))?;
                    self.append(out, |out| Style::Tile(style).write_any(value.port(), value.get(), out))?;
                }
                Command::Require { out, operand } => {
                    if self.read(operand).none {
                        self.write(out).none = true;
                        return Ok(());
                    }
                }
                Command::Jump { to } => next = to,
                Command::JumpIfNone { value, to } => next = if self.read(value).none { to } else { next },
                Command::JumpUnlessTrue { condition, to } => {
                    let condition = self.read(condition);
                    next = if is_true(condition.port(), condition.get()) { next } else { to };
                }
                Command::Open(index) => self.open(index)?,
                Command::Next { index, to } => next = if self.advance(index)? { next } else { to },
            }
        }
        Ok(())
    }

    /// The tuples of a loop that is open.
    fn tuples(&self, index: usize) -> &traversal::Tuples {
        match (&self.tile.loops[index].tuples, &self.progress.opened[index]) {
            (Tuples::Fixed(tuples), _) => tuples,
            (Tuples::Late(..), opened) => &opened.as_ref().expect("the loop is open").tuples,
        }
    }

    fn open(&mut self, index: usize) -> Result<(), Status> {
        if let Tuples::Late(comprehension, formula) = &self.tile.loops[index].tuples {
            self.open_late(index, comprehension, formula.as_deref())?;
        }
        let Some(left) = self.progress.repeats_left.checked_sub(self.tuples(index).len()) else {
            return Err(self.fail("the tile repeats more often than the limit `tile_repeats`"));
        };
        (self.progress.repeats_left, self.progress.places[index]) = (left, 0);
        self.spend(self.tile.loops[index].work * self.tuples(index).len() as f64)
    }

    fn open_late(
        &mut self,
        index: usize,
        comprehension: &Comprehension,
        formula: Option<&dyn Formula>,
    ) -> Result<(), Status> {
        let reads = self.tile.loops[index].reads.iter().map(|(name, at)| (&**name, self.read(*at).get()));
        // A host's value may change behind its `Arc`, and only its text would tell it from another.
        let is_same = |(now, then): ((_, ValueRef), &Value)| !matches!(then, Value::Ext(_)) && now.1 == then.as_ref();
        let kept = self.progress.opened[index].as_ref().filter(|last| reads.clone().zip(&last.reads).all(is_same));
        // A formula may draw, or log.
        if let (Some(kept), None) = (kept, formula) {
            return self.spend(kept.work);
        }
        let reads: Vec<_> = reads.collect();
        if let Some((name, _)) = reads.iter().find(|(_, value)| value.is_none()) {
            return Err(self.fail(format_args!("`{name}`, which a `@for` reads, is None")));
        }
        let purse = Purse::new(self.left().most, self.left().budgets);
        let tuples = comprehension.open(&reads, formula, &self.tile.limits, &purse).map_err(|why| self.fail(why))?;
        let reads = reads.iter().map(|(_, value)| value.to_value()).collect();
        self.progress.opened[index] = Some(Opened { reads, tuples, work: purse.spent().work });
        self.spend(purse.spent().work)
    }

    /// Moves a loop to its next tuple, and gives whether it has one.
    fn advance(&mut self, index: usize) -> Result<bool, Status> {
        let (projection, next) = (&self.tile.loops[index], self.progress.places[index]);
        if next == self.tuples(index).len() {
            return Ok(false);
        }
        if next > 0 {
            self.append(projection.out, |out| push_text(&projection.separator, out))?;
        }
        let (mut fits, mut bytes) = (true, 0);
        let is_late = matches!(projection.tuples, Tuples::Late(..));
        let written = self.tuples(index).get(next, &mut |element, value| {
            bytes += if is_late { value.size() } else { 0 };
            fits &= self.write(projection.elements[element]).set(value);
        });
        written.map_err(|why| self.fail(why))?;
        self.hold(bytes as f64)?;
        self.spend(bytes as f64)?;
        if !fits {
            return Err(self.fail("a value of the projection is not of its element's type"));
        }
        self.progress.has_run[projection.routines.clone()].fill(false);
        self.progress.places[index] += 1;
        Ok(true)
    }
}
