//! One function on one engine: what all its kernels share.

use std::sync::Arc;

#[cfg(feature = "jit")]
use super::native::{generator::Generator, pull::PullCode};
use super::outputs::Outputs;
use super::selections::{Selected, Selections};
use super::signature::Signature;
use super::tier::Engine;
use crate::arch::VectorUnit;
use crate::ir::{Function, InputKind, Name};
use crate::map::Map;
use crate::nodes::{Need, Purity};
use crate::options::{Options, Provenance};
use crate::plan::{Fusion, Graph, Life, Schedule, Wanted};
use crate::runtime::{InputId, SlotId};
use crate::value::{CsvDialect, LogicalType};

pub(crate) struct Runner {
    /// It is never `Auto`.
    pub(super) engine: Engine,
    pub(super) schedule: Schedule,
    /// The function's outputs.
    pub(super) wanted: Box<[Wanted]>,
    names: Box<[Name]>,
    /// Of the outputs that have one.
    logical: Map<Name, LogicalType>,
    /// It is never `Auto`, and is `Raw` only where that cannot show.
    pub(super) provenance: Provenance,
    /// Whether some step is stale at every pull.
    pub(super) is_volatile: bool,
    pub(super) has_side_channel: bool,
    /// The `shared` inputs.
    pub(super) cells: Box<[InputId]>,
    /// For each input, whether it is an extern that a host writes straight to its slot.
    pub(super) is_extern: Box<[bool]>,
    /// Whether all code is made up front, so that no later row or pull has to.
    pub(super) is_realtime: bool,
    pub(super) vector_unit: VectorUnit,
    csv: CsvDialect,
    table: Option<Name>,
    selections: Selections,
    #[cfg(feature = "jit")]
    pub(super) generator: Option<Generator>,
    #[cfg(feature = "jit")]
    pub(super) pull_code: PullCode,
}

impl Runner {
    /// `graph` is that of `function`.
    pub fn new(function: &Function, graph: Arc<Graph>, engine: Engine, options: &Options) -> Self {
        let has_side_channel = graph.steps.iter().any(|step| step.purity == Purity::SideChannel);
        let is_volatile = graph.steps.iter().any(|step| step.life == Life::Volatile);
        let schedule = Schedule::new(graph, if engine == Engine::Interpreter { Fusion::None } else { Fusion::Early });
        let shared = (0..).map(InputId).zip(&function.inputs).filter(|(_, input)| input.kind == InputKind::Shared);
        Self {
            engine,
            wanted: function.outputs.iter().map(|output| schedule.wanted(schedule.graph().slot(output.wire))).collect(),
            names: function.outputs.iter().map(|output| output.name.clone()).collect(),
            logical: function
                .outputs
                .iter()
                .filter_map(|output| Some((output.name.clone(), output.logical?)))
                .collect(),
            schedule,
            provenance: match options.provenance {
                Provenance::Raw if has_side_channel => Provenance::Push,
                Provenance::Auto => Provenance::PushPull,
                chosen => chosen,
            },
            is_volatile,
            has_side_channel,
            cells: shared.map(|(input, _)| input).collect(),
            is_extern: function.inputs.iter().map(|input| input.kind == InputKind::Extern).collect(),
            is_realtime: options.target.forbids(Need::Allocation).is_some(),
            vector_unit: VectorUnit::new(options.cpu),
            csv: options.csv.clone(),
            table: options.table.clone(),
            selections: Selections::default(),
            #[cfg(feature = "jit")]
            generator: if engine == Engine::Native { Generator::of_this_machine(options) } else { None },
            #[cfg(feature = "jit")]
            pull_code: PullCode::default(),
        }
    }

    pub fn engine(&self) -> Engine {
        self.engine
    }

    pub fn schedule(&self) -> &Schedule {
        &self.schedule
    }

    pub fn graph(&self) -> &Graph {
        self.schedule.graph()
    }

    pub fn has_cells(&self) -> bool {
        !self.cells.is_empty()
    }

    pub fn is_volatile(&self) -> bool {
        self.is_volatile
    }

    pub fn has_side_channel(&self) -> bool {
        self.has_side_channel
    }

    /// The selection of the outputs at these places.
    pub fn outputs(&self, places: Vec<usize>) -> Arc<Outputs> {
        self.outputs_varying(places, Vec::new())
    }

    /// The same, where these inputs change with each row too. They are in order.
    pub(super) fn outputs_varying(&self, places: Vec<usize>, varying: Vec<InputId>) -> Arc<Outputs> {
        let new = |(places, varying): &Selected| {
            let columns = places.iter().map(|&place| (self.names[place].clone(), self.wanted[place]));
            let outputs = Outputs::new(&self.schedule, columns.collect(), varying.clone(), self.csv.clone());
            self.written(outputs).watching(&self.cells)
        };
        self.selections.find_or_make((places, varying), new)
    }

    /// The outputs at these places as a function, for one user and its clones.
    pub fn function(&self, signature: Signature, places: &[usize]) -> Outputs {
        let columns = places.iter().map(|&place| (self.names[place].clone(), self.wanted[place])).collect();
        let varying = signature.inputs().filter(|&input| !self.graph().coordinates.contains(input)).collect();
        Outputs::new(&self.schedule, columns, varying, self.csv.clone()).watching(&self.cells).taking(signature)
    }

    /// A selection of any slots that the graph exposes, for one user.
    pub(super) fn slots_varying(&self, slots: Vec<(Name, SlotId)>, varying: Vec<InputId>) -> Arc<Outputs> {
        let columns = slots.into_iter().map(|(name, slot)| (name, self.schedule.wanted(slot))).collect();
        Arc::new(self.written(Outputs::new(&self.schedule, columns, varying, self.csv.clone())))
    }

    /// Adds what writing the outputs as text needs.
    fn written(&self, outputs: Outputs) -> Outputs {
        let names = outputs.names.clone();
        outputs
            .standing_for(names.iter().map(|name| self.logical.get(name).copied()))
            .of_table(self.table.clone())
            .with_texts(&self.schedule)
    }

    /// How the rows and batches of a selection or a function run, and why, for people.
    pub fn explain(&self, outputs: &Outputs) -> String {
        #[cfg(feature = "jit")]
        if let Some(generator) = &self.generator {
            return super::native::report::explain(outputs, generator);
        }
        let row = format!("row: {} pulls, since the engine is {}", outputs.names.len(), self.engine);
        match outputs.closure_batch(true) {
            _ if self.engine == Engine::Interpreter => format!("{row}\nbatch: a row at a time\n"),
            Ok(batch) => format!("{row}\nbatch: {}", batch.explain(self.graph())),
            Err(why) => format!("{row}\nbatch: a row at a time, since {why}\n"),
        }
    }
}
