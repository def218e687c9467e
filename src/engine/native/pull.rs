//! The code of pulls: a function for each segment, which reads slots and fills those that something else reads.

use super::executable::Executable;
use super::generator::Generator;
use super::translate::{Knowledge, Translator, reads_of};
use super::translation::{Purpose, Translation};
use crate::codegen::micro::{Builder, Dialect};
use crate::plan::Schedule;
use crate::runtime::Once;

/// It is emitted at the first pull. It is `None` where the system refused memory then.
#[derive(Default)]
pub(in crate::engine) struct PullCode(Once<Option<Box<Executable>>>);

impl PullCode {
    /// The function of each of the schedule's segments. Every call is given the same schedule.
    pub fn get(&self, schedule: &Schedule, generator: &Generator) -> Option<&Executable> {
        self.0
            .get_or_init(|| generator.emit(schedule.graph(), translate(schedule, generator.dialect())).map(Box::new))
            .as_deref()
    }
}

pub(super) fn translate(schedule: &Schedule, dialect: Dialect) -> Translation {
    let (graph, mut translation, mut knowledge) = (schedule.graph(), Translation::default(), Knowledge::default());
    for segment in schedule.segments().ids() {
        let steps = schedule.steps(segment);
        let builder = Builder::new(dialect, steps.len());
        let mut translator = Translator::new(graph, &builder, &mut knowledge, reads_of(graph, steps));
        for &step in steps {
            translator.step(step, &|slot| schedule.escapes(slot));
        }
        let last_result = steps.last().map(|&step| graph.steps[step].results.start);
        translation.push(Purpose::Pull(last_result), builder.finish());
    }
    Translation { preparation: knowledge.preparation, ..translation }
}
