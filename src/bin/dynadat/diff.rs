//! `diff`.

use clap::Args;
use dynadat::fuzzing::{Breadth, compare, script};

use crate::arguments::Source;
use crate::load::Loaded;
use crate::report::{Failure, Outcome, print};

#[derive(Args)]
pub struct Diff {
    #[command(flatten)]
    source: Source,
    /// Give an extern or an input a value
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<String>,
    /// How many random scripts of host calls to run
    #[arg(long, value_name = "N", default_value = "8", value_parser = clap::value_parser!(u64).range(1..))]
    scripts: u64,
    /// The seed of the first script
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
}

pub fn diff(arguments: &Diff) -> Outcome {
    let loaded = Loaded::new(&arguments.source, &arguments.set.iter().collect::<Vec<_>>())?;
    loaded.show_warnings(loaded.module.log());
    let (mut setups, mut observations, mut failures) = (0, 0, 0);
    for seed in (0..arguments.scripts).map(|offset| arguments.seed.wrapping_add(offset)) {
        let agreement = compare(&loaded.module, &loaded.options, &script(&loaded.module, seed), Breadth::Exhaustive)
            .map_err(|difference| Failure::of(format!("the script of seed {seed} shows a difference {difference}")))?;
        if let Some(refusal) = agreement.refusal {
            let diagnostics = loaded.compiler().compile_with(dynadat::Engine::Interpreter).err();
            return Err(diagnostics.map_or(Failure::Message(refusal), |error| loaded.refusal(error)));
        }
        setups = agreement.setups;
        observations += agreement.observations;
        failures += agreement.failures;
    }
    print(format!(
        "ok: {setups} set-ups agree with the interpreter on {observations} results, {failures} of them failures\n"
    ))
}
