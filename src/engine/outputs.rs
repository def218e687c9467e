//! What every selection of the same outputs of one program shares. Each kind of code is emitted when it is first
//! needed, and is kept as long as this is.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::Arc;

use super::batch::ClosureBatch;
#[cfg(feature = "jit")]
use super::native::{
    batch::{Batch, Delivery, Request},
    call,
    executable::Executable,
    generator::Generator,
    row,
    translation::{Coordinates, Translation, Variant},
};
use super::signature::Signature;
#[cfg(feature = "jit")]
use crate::codegen::micro::Dialect;
use crate::ir::Name;
use crate::nodes::{JsonText, RowColumn, RowFormat, Template};
use crate::plan::{Cone, Graph, Schedule, Wanted};
use crate::runtime::{Frame, InputId, Once};
use crate::value::{CsvDialect, LogicalType, PortType};

/// Code for each variant. `None` stands for code that there cannot be, or that the system refused memory for.
#[cfg(feature = "jit")]
type Variants<T> = [Once<Option<Box<T>>>; Variant::COUNT];

pub(crate) struct Outputs {
    pub names: Box<[Name]>,
    pub ports: Box<[PortType]>,
    /// What each stands for. It is empty if none has a logical type.
    logical: Box<[Option<LogicalType>]>,
    /// What its `INSERT` statements name, if that is not the program's file.
    table: Option<Name>,
    pub csv: CsvDialect,
    pub(super) wanted: Box<[Wanted]>,
    /// The frame offset of each.
    pub(super) offsets: Box<[u32]>,
    pub(super) cone: Cone,
    /// The places of the cells that the outputs need. The code of a cycle's row stops if one of them has news.
    pub(super) watched: Box<[u32]>,
    /// That of a function.
    signature: Option<Arc<Signature>>,
    pub(super) graph: Arc<Graph>,
    /// The same with texts in place of JSON and bytes, for rows that are only written.
    pub(super) as_text: Option<Arc<Outputs>>,
    /// In that, the places of the texts of JSON.
    json_texts: Vec<usize>,
    /// Most selections only run rows, and this is most of their size.
    bulk: Once<Box<Bulk>>,
    #[cfg(feature = "jit")]
    settling: Once<Option<Box<Executable>>>,
    #[cfg(feature = "jit")]
    rows: Variants<Executable>,
}

/// What writes rows as text, and what runs batches.
#[derive(Default)]
struct Bulk {
    templates: [Once<Template>; RowFormat::COUNT],
    /// By whether no extern that it reads is `None`.
    closure_batches: [Once<Result<Box<ClosureBatch>, &'static str>>; 2],
    /// For each format, and then for columns.
    #[cfg(feature = "jit")]
    batches: [Variants<Batch>; RowFormat::COUNT + 1],
}

impl Outputs {
    pub(super) fn new(
        schedule: &Schedule,
        columns: Vec<(Name, Wanted)>,
        varying: Vec<InputId>,
        csv: CsvDialect,
    ) -> Self {
        let graph = schedule.graph().clone();
        let wanted: Box<[_]> = columns.iter().map(|&(_, wanted)| wanted).collect();
        let slots = || wanted.iter().map(|wanted| wanted.slot);
        Self {
            names: columns.iter().map(|(name, _)| name.clone()).collect(),
            ports: slots().map(|slot| graph.port(slot)).collect(),
            logical: Box::default(),
            table: None,
            csv,
            offsets: slots().map(Frame::offset).collect(),
            cone: Cone::new(schedule, slots().collect(), varying),
            wanted,
            watched: Box::default(),
            signature: None,
            graph,
            as_text: None,
            json_texts: Vec::new(),
            bulk: Once::new(),
            #[cfg(feature = "jit")]
            settling: Once::new(),
            #[cfg(feature = "jit")]
            rows: Default::default(),
        }
    }

    /// Says what each output stands for. Like `of_table`, it comes before `with_texts`.
    pub(super) fn standing_for(self, logical: impl Iterator<Item = Option<LogicalType>> + Clone) -> Self {
        if logical.clone().all(|logical| logical.is_none()) {
            self
        } else {
            Self { logical: logical.collect(), ..self }
        }
    }

    pub(super) fn of_table(self, table: Option<Name>) -> Self {
        Self { table, ..self }
    }

    pub fn logical_type(&self, place: usize) -> Option<LogicalType> {
        *self.logical.get(place)?
    }

    /// Adds the form with texts in place of JSON and bytes, if some have one.
    pub(super) fn with_texts(self, schedule: &Schedule) -> Self {
        let text_at = |place: usize| self.graph.output_text(self.wanted[place].slot);
        let mut json_texts: Vec<_> = (0..self.wanted.len()).filter(|&place| text_at(place).is_some()).collect();
        if json_texts.is_empty() {
            return self;
        }
        json_texts.retain(|&place| self.ports[place] == PortType::Json);
        let wanted = |place| text_at(place).map_or(self.wanted[place], |text| schedule.wanted(text));
        let columns = self.names.iter().enumerate().map(|(place, name)| (name.clone(), wanted(place))).collect();
        let as_text = Self { json_texts, ..Self::new(schedule, columns, self.cone.varying.clone(), self.csv.clone()) };
        let as_text = as_text.standing_for(self.logical.iter().copied()).of_table(self.table.clone());
        Self { as_text: Some(Arc::new(as_text)), ..self }
    }

    /// `cells` are the function's `shared` inputs.
    pub(super) fn watching(self, cells: &[InputId]) -> Self {
        let read = if cells.is_empty() { Vec::new() } else { self.cone.upstream(&self.graph).inputs };
        let watched = (0..).zip(cells).filter(|(_, input)| read.binary_search(input).is_ok());
        Self { watched: watched.map(|(place, _)| place).collect(), ..self }
    }

    pub(super) fn taking(self, signature: Signature) -> Self {
        Self { signature: Some(Arc::new(signature)), ..self }
    }

    pub(super) fn signature(&self) -> Option<&Arc<Signature>> {
        self.signature.as_ref()
    }

    fn bulk(&self) -> &Bulk {
        self.bulk.get_or_init(Box::default)
    }

    /// The plan of a batch on closures, or why it runs a row at a time.
    pub(super) fn closure_batch(&self, all_present: bool) -> Result<&ClosureBatch, &'static str> {
        let plan = || ClosureBatch::new(&self.graph, &self.cone, all_present).map(Box::new);
        self.bulk().closure_batches[usize::from(all_present)].get_or_init(plan).as_deref().map_err(|&why| why)
    }

    /// What writes a row in a format.
    pub(super) fn template(&self, format: RowFormat) -> &Template {
        self.bulk().templates[format as usize].get_or_init(|| {
            let column = |place: usize| RowColumn {
                name: &self.names[place],
                port: self.ports[place],
                logical: self.logical_type(place),
            };
            let columns: Vec<_> = (0..self.names.len()).map(column).collect();
            let stem = Path::new(&*self.graph.context).file_stem().and_then(OsStr::to_str).unwrap_or("rows");
            let mut template = format.template(&columns, &self.csv, self.table.as_deref().unwrap_or(stem));
            for &place in &self.json_texts {
                assert!(template.take_json_text(place, JsonText::OfAny), "a row has each value whole");
            }
            template
        })
    }
}

#[cfg(feature = "jit")]
impl Outputs {
    /// One function for all that the cone settles, if that is so little that it beats finding out what is stale.
    #[inline]
    pub(super) fn settling_code(&self, schedule: &Schedule, generator: &Generator) -> Option<&Executable> {
        let emit = || {
            let translation = row::translate_settled(schedule, &self.cone, generator.dialect())?;
            generator.emit(&self.graph, translation).map(Box::new)
        };
        self.settling.get_or_init(emit).as_deref()
    }

    /// That function, if it has been emitted.
    pub(super) fn emitted_settling(&self) -> Option<&Executable> {
        self.settling.get()?.as_deref()
    }

    /// The variant that listings show.
    pub(super) fn usual_variant(&self) -> Variant {
        let passed = self.signature().map(|signature| Coordinates::Passed { has_gaps: signature.has_gaps() });
        Variant { coordinates: passed.unwrap_or(Coordinates::Cycle), all_present: true }
    }

    /// A selection's row, or a function's call.
    pub(super) fn translate_row(&self, variant: Variant, dialect: Dialect) -> Translation {
        match self.signature() {
            Some(signature) => call::translate(&self.graph, &self.cone, signature, &self.watched, variant, dialect),
            None => row::translate(&self.graph, &self.cone, &self.watched, variant, dialect),
        }
    }

    pub(super) fn row_code(&self, generator: &Generator, variant: Variant) -> Option<&Executable> {
        let emit = || generator.emit(&self.graph, self.translate_row(variant, generator.dialect())).map(Box::new);
        self.rows[variant.place()].get_or_init(emit).as_deref()
    }

    /// A batch whose rows go to text in a format, or else to columns.
    pub(super) fn request(&self, format: Option<RowFormat>, variant: Variant) -> Request<'_> {
        let delivery = format.map_or(Delivery::Columns, |format| Delivery::Text(self.template(format)));
        Request { graph: &self.graph, cone: &self.cone, delivery, variant, signature: self.signature.as_deref() }
    }

    pub(super) fn batch_code(
        &self,
        generator: &Generator,
        format: Option<RowFormat>,
        variant: Variant,
    ) -> Option<&Batch> {
        let emit = || Batch::emit(&self.graph, self.request(format, variant), generator).map(Box::new);
        let variants = &self.bulk().batches[format.map_or(RowFormat::COUNT, |format| format as usize)];
        variants[variant.place()].get_or_init(emit).as_deref()
    }
}
