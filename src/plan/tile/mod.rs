//! Sets up a tile. One of pure steps and few repeats is unrolled into ordinary steps, which native code runs in the
//! same function as the numbers. Any other becomes a script, which one step renders in Rust. Native code runs its outline
//! instead, if it has one.

mod outliner;
mod render;
mod script;
mod survey;
mod unroll;

use std::sync::Arc;

use super::budget::SetUpCall;
use super::set_up::GraphBuilder;
use crate::diagnostic::{Diagnostic, Event, EventKind};
use crate::ir::{Block, Operation, OperationKind, Projection};
use crate::nodes::{Body, Purity};
use crate::value::ValueRef;
pub(super) use render::Tuples;
pub(super) use survey::Survey;

/// The most operations that a tile is unrolled into, unless it has as many as written.
const MOST_UNROLLED: u64 = 2048;

impl GraphBuilder<'_> {
    pub(super) fn survey_tile(&mut self, region: &Block) -> Result<Survey, Diagnostic> {
        let mut survey = Survey::default();
        let size = self.survey(region, &mut survey)?;
        let most = MOST_UNROLLED.max(survey.written).min(self.setting.build.limits.tile_repeats as u64);
        survey.is_unrolled = !survey.needs_loop && size <= most;
        Ok(survey)
    }

    /// The body of a call in a tile, with its meter if it has one.
    fn body_in_tile(&self, call: &Operation, survey: &Survey) -> (Body, Purity) {
        let SetUpCall { body, purity, .. } = survey.call(call);
        let mut body = body.clone();
        self.rationing.apply(call, &mut body);
        (body, *purity)
    }

    pub(super) fn add_tile(&mut self, tile: &Operation, region: &Block, survey: Survey) -> Result<(), Diagnostic> {
        // Only a script can keep a tally.
        let ration = self.rationing.tiles.remove(&std::ptr::from_ref(tile));
        let how = if survey.is_unrolled && ration.is_none() {
            format!("a list of appends, {} long", self.add_unrolled_tile(tile, region, &survey)?)
        } else {
            self.add_scripted_tile(tile, region, &survey, ration)?;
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
                    let call = self.set_up(operation, node, constants).map_err(|error| error.at(operation.position))?;
                    let purity = call.purity;
                    survey.needs_loop |= purity != Purity::Pure;
                    survey.is_volatile |= purity == Purity::Nondeterministic;
                    survey.has_side_channel |= purity == Purity::SideChannel;
                    survey.calls.insert(operation, call);
                    0
                }
                OperationKind::Tile(inner) => self.survey(inner, survey)?,
                OperationKind::If { then, otherwise } => {
                    self.survey(then, survey)?.saturating_add(self.survey(otherwise, survey)?)
                }
                OperationKind::For(projection) => {
                    let tuples = self.open(projection);
                    self.ledger.pay(Some(operation))?;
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
        let build = self.setting.build;
        // One that does not open is tried again, and fails, when rendering reaches it.
        if reads.is_empty() && !formula.as_ref().is_some_and(|formula| formula.is_volatile()) {
            match comprehension.open(&[], formula.as_deref(), &build.limits, build.purse()) {
                Ok(tuples) => return Tuples::Fixed(Arc::new(tuples)),
                // The caller finds out if that is too much.
                Err(_) => _ = build.purse().spend(crate::traversal::cost_of_failure(&build.limits)),
            }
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
