//! Sets up a tile. Where nothing could show it, its region is unrolled into ordinary steps and one template, which
//! native code writes in the same function as the numbers. Any other tile is rendered by a loop (`tile`).

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::graph::{Life, Source};
use super::set_up::{GraphBuilder, Slots};
use super::tile::{Action, Loop, Renderer, Tuples};
use crate::diagnostic::{Diagnostic, Event, EventKind};
use crate::ir::{Block, Name, Operation, OperationKind, Projection};
use crate::nodes::{Body, Frame, Part, Purity, Style, Template};
use crate::value::{Value, ValueRef};

/// The most operations that a tile is unrolled into, unless it has as many as written.
const MOST_UNROLLED: u64 = 2048;

/// What is set up once for a tile, however often its region is unrolled.
#[derive(Default)]
struct Prepared {
    bodies: FxHashMap<*const Operation, (Body, Purity)>,
    tuples: FxHashMap<*const Projection, Tuples>,
    /// Whether a step could show that it ran out of turn, or a projection's tuples are not at hand.
    needs_loop: bool,
    written: u64,
    purities: Vec<Purity>,
}

/// The slots that an unrolled tile reads, and the place of each among them.
#[derive(Default)]
struct Operands(Slots, FxHashMap<u32, usize>);

impl Operands {
    fn index(&mut self, slot: u32) -> usize {
        *self.1.entry(slot).or_insert_with(|| {
            self.0.push(slot);
            self.0.len() - 1
        })
    }
}

impl GraphBuilder<'_> {
    pub(super) fn add_tile(&mut self, tile: &Operation, region: &Block) -> Result<(), Diagnostic> {
        let mut prepared = Prepared::default();
        let size = self.prepare(region, &mut prepared)?;
        let limits = self.setting.build.limits;
        let mut operands = self.slots_of(&tile.operands);
        let (body, how) =
            if !prepared.needs_loop && size <= MOST_UNROLLED.max(prepared.written).min(limits.tile_repeats as u64) {
                let (mut read, mut template) = (Operands::default(), Template::default());
                operands.iter().for_each(|&slot| _ = read.index(slot));
                self.unroll(region, &prepared, &mut read, &mut template)?;
                operands = read.0;
                let ports: Vec<_> = operands.iter().map(|&slot| self.slots[slot as usize].port()).collect();
                let how = format!("a list of appends, {} long", template.appends());
                (template.into_body(&ports, limits.text_bytes), how)
            } else {
                // A step over an outer wire waits until rendering reaches it, even if that wire is constant.
                let mut constants = operands.clone();
                constants.retain(|&mut slot| self.lives[slot as usize] == Life::Constant);
                constants.iter().for_each(|&slot| self.lives[slot as usize] = Life::Extern);
                let actions = self.actions(region, &mut prepared)?;
                constants.iter().for_each(|&slot| self.lives[slot as usize] = Life::Constant);
                let evaluator = self.setting.evaluator.clone();
                (
                    Body::driver(Renderer { actions, evaluator, limits }),
                    format!("a loop over {} operations", prepared.written),
                )
            };
        let latest =
            [Purity::Nondeterministic, Purity::SideChannel].into_iter().find(|p| prepared.purities.contains(p));
        self.add_step(tile, &Name::from("tile"), operands, (body, latest.unwrap_or(Purity::Pure)))?;
        self.log.push(Event::new(EventKind::Tile, format!("tile `{}` compiles to {how}", tile.binding), tile.position));
        Ok(())
    }

    /// Sets up the calls and opens the fixed projections of a region. Gives its size once unrolled.
    fn prepare(&mut self, region: &Block, prepared: &mut Prepared) -> Result<u64, Diagnostic> {
        let mut size = region.operations.len() as u64;
        prepared.written += size;
        for operation in &region.operations {
            size = size.saturating_add(match &operation.kind {
                OperationKind::Call { node, constants } => {
                    let (body, purity) =
                        self.set_up(operation, node, constants).map_err(|e| e.at(operation.position))?;
                    let traits = body.traits;
                    prepared.needs_loop |= purity != Purity::Pure || traits.fails || traits.may_be_none || traits.loops;
                    prepared.purities.push(if operation.volatile { Purity::Nondeterministic } else { purity });
                    prepared.bodies.insert(operation, (body, purity));
                    0
                }
                OperationKind::Constant(value) => {
                    prepared.needs_loop |= *value == Value::None;
                    0
                }
                OperationKind::If { then, otherwise } => {
                    self.prepare(then, prepared)?.saturating_add(self.prepare(otherwise, prepared)?)
                }
                OperationKind::For(projection) => {
                    let tuples = self.open(projection);
                    let count = if let Tuples::Fixed(tuples) = &tuples { Some(tuples.len()) } else { None };
                    prepared.needs_loop |=
                        !count.is_some_and(|count| count <= MOST_UNROLLED && self.fits(projection, &tuples));
                    prepared.tuples.insert(&**projection, tuples);
                    (self.prepare(&projection.body, prepared)?.saturating_add(1)).saturating_mul(count.unwrap_or(1))
                }
                _ => 0,
            });
        }
        Ok(size)
    }

    fn open(&self, projection: &Projection) -> Tuples {
        let limits = &self.setting.build.limits;
        // One that does not open is tried again, and fails, when rendering reaches it.
        let opened =
            projection.reads.is_empty().then(|| projection.comprehension.open(&[], &**self.setting.evaluator, limits));
        opened
            .and_then(Result::ok)
            .map_or_else(|| Tuples::Late(projection.comprehension.clone()), |t| Tuples::Fixed(Arc::new(t)))
    }

    /// Whether every value of every tuple is of its element's type.
    fn fits(&self, projection: &Projection, tuples: &Tuples) -> bool {
        let Tuples::Fixed(tuples) = tuples else { return false };
        let port = |element: usize| self.function.types[projection.elements[element].index()];
        let mut fits = true;
        let mut check = |element, value: ValueRef| fits &= !value.is_none() && port(element).holds(value);
        (0..tuples.len()).all(|index| tuples.get(index, &mut check).is_ok()) && fits
    }

    fn unroll(
        &mut self,
        region: &Block,
        prepared: &Prepared,
        read: &mut Operands,
        template: &mut Template,
    ) -> Result<(), Diagnostic> {
        for operation in &region.operations {
            let operands = self.slots_of(&operation.operands);
            match &operation.kind {
                OperationKind::Constant(value) => self.add_constant(operation, value),
                OperationKind::Call { node, .. } => {
                    self.add_step(operation, node, operands, prepared.bodies[&(operation as *const _)].clone())?;
                }
                OperationKind::Append(text) => template.literal(text),
                OperationKind::Hole(style) => {
                    let port = self.slots[operands[0] as usize].port();
                    template.push(Part::Hole { wire: read.index(operands[0]), port, style: Style::Tile(*style) });
                }
                OperationKind::If { then: first, otherwise: second } => {
                    let (mut then, mut otherwise) = (Template::default(), Template::default());
                    self.unroll(first, prepared, read, &mut then)?;
                    self.unroll(second, prepared, read, &mut otherwise)?;
                    template.push(Part::If { wire: read.index(operands[0]), then, otherwise });
                }
                OperationKind::For(projection) => {
                    let Tuples::Fixed(tuples) = &prepared.tuples[&(&**projection as *const _)] else { continue };
                    for index in 0..tuples.len() {
                        template.literal(if index > 0 { &projection.separator } else { "" });
                        // `fits` has checked every tuple.
                        _ = tuples.get(index, &mut |element, value| {
                            self.define(projection.elements[element], value, Life::Constant, Source::Other);
                        });
                        self.unroll(&projection.body, prepared, read, template)?;
                    }
                }
                OperationKind::Tile(_) => unreachable!("the verifier refuses a tile in a tile"),
            }
        }
        Ok(())
    }

    fn actions(&mut self, region: &Block, prepared: &mut Prepared) -> Result<Vec<Action>, Diagnostic> {
        let mut actions = Vec::new();
        for operation in &region.operations {
            let operands = self.slots_of(&operation.operands);
            let first = || Frame::offset(operands[0]);
            match &operation.kind {
                OperationKind::Constant(value) => self.add_constant(operation, value),
                OperationKind::Call { node, .. } => {
                    let set_up = prepared.bodies[&(operation as *const _)].clone();
                    let step = self.add_step(operation, node, operands, set_up)?;
                    let step = &self.steps[step as usize];
                    actions.extend((step.life != Life::Constant).then(|| Action::Run(step.site.clone())));
                }
                OperationKind::Append(text) => actions.push(Action::Append(text.clone())),
                OperationKind::Hole(style) => actions.push(Action::Hole(first(), Style::Tile(*style))),
                OperationKind::If { then, otherwise } => {
                    actions
                        .push(Action::If(first(), [self.actions(then, prepared)?, self.actions(otherwise, prepared)?]));
                }
                OperationKind::For(projection) => {
                    for &element in &projection.elements {
                        self.define(element, ValueRef::None, Life::Row, Source::Other);
                    }
                    let offsets = |slots: Slots| slots.into_iter().map(Frame::offset);
                    actions.push(Action::For(Box::new(Loop {
                        tuples: prepared.tuples[&(&**projection as *const _)].clone(),
                        reads: projection.reads.iter().cloned().zip(offsets(operands)).collect(),
                        elements: offsets(self.slots_of(&projection.elements)).collect(),
                        separator: projection.separator.clone(),
                        body: self.actions(&projection.body, prepared)?,
                    })));
                }
                OperationKind::Tile(_) => unreachable!("the verifier refuses a tile in a tile"),
            }
        }
        Ok(actions)
    }
}
