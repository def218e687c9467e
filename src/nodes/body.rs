//! A node's body: one Rust closure, from which every engine's way of running it derives.

use std::any::Any;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use super::callback::{callback, shared};
use super::columns::{ColumnForm, Declined, WireColumn};
use super::extent::{Extent, ExtentRule, Measure};
use super::placement::Placement;
use super::{Arguments, Expansion, Outcome, Results, Template};
use crate::codegen::micro::Strings;
use crate::runtime::{Cause, Header, Slot, Status};
use crate::value::{LogicalType, PortType, Value};

/// Runs a body on the slots of a frame.
///
/// # Safety
/// The site was bound to this frame's layout with the body that this function came from.
pub(crate) type Run = unsafe fn(*mut Header, &Placement) -> Status;

/// Runs a closure from numbers to a number on each row of its wires, and gives the words and the gaps of its result. It
/// heeds the gaps of only those wires that it takes `None` on. The gaps may be empty, if it can give none.
///
/// # Safety
/// The site was bound with the body that this function came from. There is a column for each of its wires. Each has as many
/// words and gaps as the result has words, and so has the result's gaps unless it can give none.
pub(crate) type TypedColumns = unsafe fn(&Placement, &[WireColumn], &mut [u64], &mut [u64], &mut Cause);

/// Whether a body's Rust types are those of these wires and results.
pub(crate) type Fits = fn(&[PortType], &[PortType]) -> bool;

/// What a body's `run` works with, such as its closure. Only that function knows the type.
pub(crate) type Callable = dyn Send + Sync;

callback! {
    /// A body's meaning in micro-ops.
    pub(crate) trait Expand(expansion: &Expansion)
}

/// What one call of a node does.
#[derive(Clone)]
pub struct Body(Arc<Parts>);

/// What a [`Body`] holds. The calls of a node with no constants share one.
#[derive(Clone)]
pub struct Parts {
    pub(crate) callable: Arc<Callable>,
    pub(crate) run: Run,
    pub(crate) fits: Fits,
    /// The most bytes that a host has declared for each result of text.
    pub(crate) longest_text: Option<usize>,
    pub(crate) expand: Option<Arc<dyn Expand>>,
    pub(crate) typed_columns: Option<TypedColumns>,
    /// It takes the place of `typed_columns`.
    pub(crate) column_form: Option<ColumnForm>,
    pub(crate) shape: Option<Arc<Shape>>,
    pub(super) measure: Option<Arc<Measure>>,
    pub(crate) traits: Traits,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Traits {
    pub fails: bool,
    /// Whether its check is known not to fire on any operands that are needed.
    pub proved: bool,
    /// Whether the body runs when a wire is `None`.
    pub takes_none: bool,
    /// Of a typed body, a bit for each wire that it takes `None` on.
    pub optional_wires: u8,
    /// Whether a result can be `None` when no wire is.
    pub may_be_none: bool,
    /// Whether the expansion can take long, and so must not run early.
    pub loops: bool,
    /// Whether its column form is faster than its expansion, in a batch of native code.
    pub prefers_columns: bool,
    /// Whether it fails exactly where its second wire, a word, is 0.
    pub divides: bool,
    /// Whether the expansion reads the bytes of its wires, which must therefore lie in memory.
    pub reads_bytes: bool,
    /// Whether an expansion that `loops` passes over its loops where it is not wanted, and so stays inline under a guard.
    pub heeds_guard: bool,
    /// Whether it runs for each row even if no coordinate reaches it.
    pub each_row: bool,
    /// Whether a slot after the results holds state.
    pub stateful: bool,
    /// Whether it is known to set every result, as a closure's type shows.
    pub typed: bool,
    /// Of its result, if that is a string or bytes.
    pub extent: Extent,
    /// What its first wires stand for, which is how a failure shows them.
    pub logical_wires: [Option<LogicalType>; 2],
}

/// What a body's result is made of. The plan uses it to find a shorter way to what the result's readers want.
pub(crate) enum Shape {
    /// The one of `strings` whose place `index`, which cannot fail, gives from the same wires.
    Listed { strings: Strings, index: Body },
    /// The second wire unless the first is 0, and then the third. `of_words` does the same with words.
    Selected { of_words: Body },
    /// 1 where it is `is_equal` that its two wires are the same text, or have the same word.
    Equality { is_equal: bool },
    /// Bytes whose digits another body gives from the same wires.
    Encodable(Box<dyn Fn(Radix) -> Body + Send + Sync>),
    /// The digits of its one wire, which is bytes.
    Encoder(Radix),
    /// A JSON value that is built from the wires.
    #[cfg_attr(not(feature = "json"), expect(dead_code))]
    Json(JsonBuilder),
    /// The compact text of its one wire, which is JSON.
    #[cfg_attr(not(feature = "json"), expect(dead_code))]
    JsonText,
    /// A template with some wires of JSON. If it is a tile's, so many of its first wires are the tile's operands.
    OverJson { template: Template, tile_operands: Option<usize> },
}

#[cfg_attr(not(feature = "json"), expect(dead_code))]
pub(crate) enum JsonBuilder {
    /// The JSON form of its one wire, with bytes as base64.
    Value,
    /// An object that has that under this key.
    Member(Arc<str>),
    /// An array of that of each wire.
    Array,
    /// One object with the members of each wire.
    Merged,
}

#[derive(Clone, Copy)]
pub(crate) enum Radix {
    Hex,
    Base32,
    Base64,
}

/// A body that runs other steps of its frame, and writes its own result, which is text.
pub(crate) trait Driver: Send + Sync + 'static {
    /// What each kernel keeps for it.
    type State: Default + Send + Sync + 'static;

    /// Gives the status of a step that failed, `failure` for a failure of its own, or [`Status::asking`].
    ///
    /// # Safety
    /// `frame` has the layout that the driver was made for, and nothing borrows it.
    unsafe fn drive(&self, frame: *mut Header, state: &mut Self::State, failure: Status) -> Status;
}

/// A closure of up to six [`Argument`](super::Argument)s that gives a [`Returned`](super::Returned).
pub trait Function<Marker> {
    #[doc(hidden)]
    fn into_body(self) -> Body;
}

/// A closure that appends to a `&mut String`, or to a `&mut Vec` for bytes or a vector, from up to six
/// [`Argument`](super::Argument)s, and gives an [`Outcome`].
pub trait Writer<Marker> {
    #[doc(hidden)]
    fn into_body(self) -> Body;
}

#[doc(hidden)]
impl Deref for Body {
    type Target = Parts;

    #[inline(always)]
    fn deref(&self) -> &Parts {
        &self.0
    }
}

#[doc(hidden)]
impl DerefMut for Body {
    #[inline(never)]
    fn deref_mut(&mut self) -> &mut Parts {
        Arc::make_mut(&mut self.0)
    }
}

// Each node has its own copy of a generic method, so those only hand their closure on.
impl Body {
    #[inline(never)]
    pub(super) fn of(callable: Arc<Callable>, run: Run, fits: Fits, traits: Traits) -> Self {
        let (longest_text, expand, typed_columns, column_form, shape, measure) = Default::default();
        Self(Arc::new(Parts {
            callable,
            run,
            fits,
            longest_text,
            expand,
            typed_columns,
            column_form,
            shape,
            measure,
            traits,
        }))
    }

    /// The same body, run by a wrapper that holds it.
    pub(super) fn wrapped(mut self, wrapper: Arc<Callable>, run: Run) -> Self {
        let parts = &mut *self;
        // Typed columns would look for their closure where the wrapper is.
        (parts.callable, parts.run, parts.typed_columns) = (wrapper, run, None);
        self
    }

    #[inline(never)]
    fn with_column_form(mut self, form: ColumnForm) -> Self {
        self.column_form = Some(form);
        self
    }

    /// A body that returns its result. The closure's parameters need their types written out.
    pub fn new<Marker>(function: impl Function<Marker>) -> Self {
        function.into_body()
    }

    /// A body that writes its result into an empty buffer, which the kernel reuses.
    pub fn writer<Marker>(writer: impl Writer<Marker>) -> Self {
        writer.into_body()
    }

    /// A body with any number of wires or results. It does not run when a wire is `None`.
    ///
    /// ```
    /// use dynadat::{Body, Node, Registry, ValueRef};
    ///
    /// let body = Body::variadic(|wires, results| {
    ///     let total: f64 = wires.iter().filter_map(ValueRef::as_f64).sum();
    ///     results.set(0, ValueRef::F64(total / wires.len() as f64));
    /// });
    /// Registry::default().register(Node::with_body("mean(values: f64...) -> f64", "Their mean.", body))?;
    /// # Ok::<(), dynadat::BuildError>(())
    /// ```
    pub fn variadic<R: Outcome>(body: impl Fn(Arguments, &mut Results) -> R + Send + Sync + 'static) -> Self {
        let traits = Traits { fails: R::FAILS, ..Traits::default() };
        Self::general(traits, move |arguments, slots, cause| {
            Results::gather(slots, cause, |results| body(arguments, results))
        })
    }

    /// As [`Body::variadic`], with scratch state that each kernel has to itself. No result may depend on it, since a
    /// kernel, or a fork of one, starts with the default.
    pub fn with_scratch<S: Default + Send + Sync + 'static, R: Outcome>(
        body: impl Fn(&mut S, Arguments, &mut Results) -> R + Send + Sync + 'static,
    ) -> Self {
        let traits = Traits { fails: R::FAILS, stateful: true, ..Traits::default() };
        Self::general(traits, move |arguments, slots, cause| {
            let (scratch, slots) = slots.split_last_mut().expect("a stateful site has a last slot");
            Results::gather(slots, cause, |results| body(scratch.scratch(), arguments, results))
        })
    }

    /// Makes a variadic body run when a wire is `None`.
    #[must_use]
    #[inline(never)]
    pub fn taking_none(mut self) -> Self {
        self.traits.takes_none = true;
        self
    }

    /// Adds the same meaning in micro-ops, so that native code runs it inline.
    pub(crate) fn expand(self, expand: impl Fn(&Expansion) + Send + Sync + 'static) -> Self {
        // A box of nothing is no allocation, and so needs no code for one that fails.
        if size_of_val(&expand) == 0 {
            self.with_boxed_expansion(Box::new(expand))
        } else {
            self.with_expansion(shared(expand))
        }
    }

    #[inline(never)]
    fn with_boxed_expansion(self, expand: Box<dyn Expand>) -> Self {
        self.with_expansion(expand.into())
    }

    #[inline(never)]
    fn with_expansion(mut self, expand: Arc<dyn Expand>) -> Self {
        self.expand = Some(expand);
        self
    }

    /// Adds an expansion that views its wires of text or bytes, and takes no longer for longer ones than to compare them.
    pub(crate) fn reading_bytes(mut self, expand: impl Fn(&Expansion) + Send + Sync + 'static) -> Self {
        self.traits.reads_bytes = true;
        self.expand(expand)
    }

    /// Adds one that goes through their bytes, and that does so only where [`Expansion::is_wanted`].
    pub(crate) fn scanning(mut self, expand: impl Fn(&Expansion) + Send + Sync + 'static) -> Self {
        self.traits.heeds_guard = true;
        self.looping().reading_bytes(expand)
    }

    /// Adds the same meaning for a column of numbers at a time.
    pub(crate) fn by_columns(self, form: impl Fn(&[WireColumn], &mut [u64]) + Send + Sync + 'static) -> Self {
        self.with_column_form(ColumnForm::Words(Arc::new(form)))
    }

    /// Adds the same meaning for a column at a time, to a body that [has scratch](Self::with_scratch) of this type and can
    /// fail. The form may mark more rows as failed than do.
    pub(crate) fn by_stateful_columns<S: Default + Send + Sync + 'static>(
        self,
        form: impl Fn(&mut S, &[WireColumn], &mut [u64], &mut [u64]) + Send + Sync + 'static,
    ) -> Self {
        assert!(self.traits.stateful && self.traits.fails);
        let form = ColumnForm::Stateful(Arc::new(move |scratch, wires, words, gaps| {
            form(scratch.scratch(), wires, words, gaps)
        }));
        self.with_column_form(form)
    }

    /// Says that a variadic body sets every result, unless it [gives `None`](Self::giving_none).
    #[inline(never)]
    pub(crate) fn setting_all(mut self) -> Self {
        self.traits.typed = true;
        self
    }

    /// Says that its column form is faster than its expansion.
    #[inline(never)]
    pub(crate) fn preferring_columns(mut self) -> Self {
        self.traits.prefers_columns = true;
        self
    }

    /// Adds the same meaning for a column of text at a time.
    pub(crate) fn by_text_columns(
        self,
        form: impl Fn(&[WireColumn], &mut String, &mut [u64]) -> Result<(), Declined> + Send + Sync + 'static,
    ) -> Self {
        self.with_column_form(ColumnForm::Text(Arc::new(form)))
    }

    /// Makes the step quiet if `proof` holds: that what its wires carry rules out its failure.
    #[inline(never)]
    pub(crate) fn unfailing_if(mut self, proof: bool) -> Self {
        if !proof {
            return self;
        }
        (self.traits.fails, self.traits.proved) = (false, true);
        let Some(checked) = self.expand.take() else { return self };
        self.expand(move |e| {
            checked.call(e);
            e.drop_checks();
        })
    }

    /// Says that the expansion holds a loop that can take long.
    #[inline(never)]
    pub(crate) fn looping(mut self) -> Self {
        self.traits.loops = true;
        self
    }

    /// Says that it fails exactly where its second wire, a word, is 0. Native code can then test that first.
    #[inline(never)]
    pub(crate) fn dividing(mut self) -> Self {
        self.traits.divides = true;
        self
    }

    /// Says that it runs for each row even if no coordinate reaches it.
    #[inline(never)]
    pub(crate) fn each_row(mut self) -> Self {
        self.traits.each_row = true;
        self
    }

    /// Says that a variadic body can leave a result `None` when no wire is.
    #[inline(never)]
    pub(crate) fn giving_none(mut self) -> Self {
        self.traits.may_be_none = true;
        self
    }

    /// Declares the extent of its one result, from those of its wires.
    pub(crate) fn measuring(self, rule: impl Fn(&[Extent]) -> Extent + Send + Sync + 'static) -> Self {
        self.with_measure(Box::new(rule), None)
    }

    /// The same for a body that fails only where its result would be longer than `limit`.
    pub(crate) fn measuring_within(
        self,
        limit: usize,
        rule: impl Fn(&[Extent]) -> Extent + Send + Sync + 'static,
    ) -> Self {
        self.with_measure(Box::new(rule), Some(limit))
    }

    #[inline(never)]
    fn with_measure(mut self, rule: Box<dyn ExtentRule>, limit: Option<usize>) -> Self {
        self.measure = Some(Arc::new(Measure { rule, limit }));
        self
    }

    /// Declares an extent that its wires do not change.
    #[inline(never)]
    pub(crate) fn of_extent(mut self, extent: Extent) -> Self {
        self.traits.extent = extent;
        self
    }

    /// Works out its extent, and drops a check of length that this rules out.
    #[inline]
    pub(crate) fn measure(&mut self, wires: impl Iterator<Item = Extent>) {
        let Some(measure) = &self.measure else { return };
        let extent = measure.rule.call(&wires.collect::<smallvec::SmallVec<[_; 8]>>());
        let is_within = extent.longest.zip(measure.limit).is_some_and(|(longest, limit)| longest <= limit);
        let parts = &mut **self;
        (parts.traits.extent, parts.measure) = (extent, None);
        if is_within {
            *self = self.clone().unfailing_if(true);
        }
    }

    pub(crate) fn driver<D: Driver>(driver: D) -> Self {
        // SAFETY: as `Run` requires. The slot after the result is the site's scratch slot, whose state lies apart from
        // the frame.
        let run: Run = |frame, site| unsafe {
            let state = (*site.first_result(frame).add(1)).scratch();
            site.callable::<D>().drive(frame, state, site.status(false))
        };
        let traits = Traits { fails: true, takes_none: true, may_be_none: true, stateful: true, ..Traits::default() };
        Self::of(Arc::new(driver), run, |_, results| results == [PortType::Str], traits)
    }

    fn general<F>(traits: Traits, body: F) -> Self
    where
        F: Fn(Arguments, &mut [Slot], &mut Cause) -> bool + Send + Sync + 'static,
    {
        // SAFETY: as `Run` requires.
        let run: Run = |frame, site| unsafe { site.run_variadic(frame, site.callable::<F>()) };
        Self::of(shared(body), run, fits_all, traits)
    }
}

impl Slot {
    /// The state in a `handle` slot that is always `None`, and so is never copied or shared.
    pub(crate) fn scratch<S: Default + Send + Sync + 'static>(&mut self) -> &mut S {
        let held = self.boxed().expect("a scratch slot is a handle");
        if !matches!(held, Value::Handle(_)) {
            *held = Value::Handle(Arc::new(S::default()) as Arc<dyn Any + Send + Sync>);
        }
        let Value::Handle(state) = held else { unreachable!() };
        Arc::get_mut(state).and_then(|state| state.downcast_mut()).expect("only one site uses a scratch slot")
    }
}

fn fits_all(_: &[PortType], _: &[PortType]) -> bool {
    true
}
