//! Sets up a tile. One of pure steps and few repeats is unrolled into ordinary steps, which native code runs in the
//! same function as the numbers. Any other becomes a script, which one step renders in Rust. Native code runs its outline
//! instead, if it has one.

mod outliner;
mod render;
mod script;
mod unroll;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::set_up::GraphBuilder;
use crate::diagnostic::{Diagnostic, Event, EventKind};
use crate::ir::{Block, Operation, OperationKind, Projection};
use crate::nodes::{Body, Purity};
use crate::value::ValueRef;
use render::Tuples;

/// The most operations that a tile is unrolled into, unless it has as many as written.
const MOST_UNROLLED: u64 = 2048;

/// What is set up once for a tile and the tiles inside it, however often their regions are unrolled.
#[derive(Default)]
struct Survey {
    bodies: FxHashMap<*const Operation, (Body, Purity)>,
    tuples: FxHashMap<*const Projection, Tuples>,
    /// Whether a step has an effect, or a projection's tuples are not at hand.
    needs_loop: bool,
    /// The number of operations, as they are written.
    written: u64,
    is_volatile: bool,
    has_side_channel: bool,
}

impl Survey {
    fn body(&self, call: &Operation) -> (Body, Purity) {
        self.bodies[&std::ptr::from_ref(call)].clone()
    }

    fn tuples(&self, projection: &Projection) -> &Tuples {
        &self.tuples[&std::ptr::from_ref(projection)]
    }

    fn purity(&self) -> Purity {
        match (self.is_volatile, self.has_side_channel) {
            (true, _) => Purity::Nondeterministic,
            (false, true) => Purity::SideChannel,
            (false, false) => Purity::Pure,
        }
    }
}

impl GraphBuilder<'_> {
    pub(super) fn add_tile(&mut self, tile: &Operation, region: &Block) -> Result<(), Diagnostic> {
        let mut survey = Survey::default();
        let size = self.survey(region, &mut survey)?;
        let most = MOST_UNROLLED.max(survey.written).min(self.setting.build.limits.tile_repeats as u64);
        let how = if !survey.needs_loop && size <= most {
            format!("a list of appends, {} long", self.add_unrolled_tile(tile, region, &survey)?)
        } else {
            self.add_scripted_tile(tile, region, &survey)?;
            format!("a loop over {} operations", survey.written)
        };
        self.log.push(Event::new(EventKind::Tile, format!("tile `{}` compiles to {how}", tile.binding), tile.position));
        Ok(())
    }

    /// Sets up the calls and opens the fixed projections of a region. Gives its size once unrolled.
    fn survey(&mut self, region: &Block, survey: &mut Survey) -> Result<u64, Diagnostic> {
        let mut size = region.operations.len() as u64;
        survey.written += size;
        for operation in &region.operations {
            survey.is_volatile |= operation.volatile;
            let inner_size = match &operation.kind {
                OperationKind::Call { node, constants } => {
                    let (body, purity) =
                        self.set_up(operation, node, constants).map_err(|error| error.at(operation.position))?;
                    survey.needs_loop |= purity != Purity::Pure;
                    survey.is_volatile |= purity == Purity::Nondeterministic;
                    survey.has_side_channel |= purity == Purity::SideChannel;
                    survey.bodies.insert(operation, (body, purity));
                    0
                }
                OperationKind::Tile(inner) => self.survey(inner, survey)?,
                OperationKind::If { then, otherwise } => {
                    self.survey(then, survey)?.saturating_add(self.survey(otherwise, survey)?)
                }
                OperationKind::For(projection) => {
                    let tuples = self.open(projection);
                    let count = self.unrolled_count(projection, &tuples);
                    survey.needs_loop |= count.is_none();
                    if let Tuples::Late(_, Some(formula)) = &tuples {
                        survey.is_volatile |= formula.is_volatile();
                        survey.has_side_channel |= formula.has_side_channel();
                    }
                    survey.tuples.insert(&**projection, tuples);
                    self.survey(&projection.body, survey)?.saturating_add(1).saturating_mul(count.unwrap_or(1))
                }
                OperationKind::Choose => {
                    self.carry_choice(operation);
                    0
                }
                OperationKind::Constant(_) | OperationKind::Append(_) | OperationKind::Hole(_) => 0,
            };
            size = size.saturating_add(inner_size);
        }
        Ok(size)
    }

    fn open(&self, projection: &Projection) -> Tuples {
        let Projection { comprehension, reads, .. } = projection;
        let formula = comprehension.formula.and_then(|function| self.setting.formulas[function as usize].clone());
        // One that does not open is tried again, and fails, when rendering reaches it.
        if reads.is_empty()
            && !formula.as_ref().is_some_and(|formula| formula.is_volatile())
            && let Ok(tuples) = comprehension.open(&[], formula.as_deref(), &self.setting.build.limits)
        {
            return Tuples::Fixed(Arc::new(tuples));
        }
        Tuples::Late(comprehension.clone(), formula)
    }

    /// The number of tuples, if they are at hand and few, and every value is of its element's type.
    fn unrolled_count(&self, projection: &Projection, tuples: &Tuples) -> Option<u64> {
        let Tuples::Fixed(tuples) = tuples else { return None };
        let port = |element: usize| self.function.types[projection.elements[element].index()];
        let mut fits = true;
        let mut check = |element, value: ValueRef| fits &= !value.is_none() && port(element).holds(value);
        let is_at_hand =
            tuples.len() <= MOST_UNROLLED && (0..tuples.len()).all(|index| tuples.get(index, &mut check).is_ok());
        (is_at_hand && fits).then_some(tuples.len())
    }
}
