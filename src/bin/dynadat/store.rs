//! `compile` and `verify`.

use std::io;
use std::path::Path;

use dynadat::Engine;

use crate::arguments::{Compile, Format, TargetName, Verify};
use crate::load::Loaded;
use crate::replacement::Replacement;
use crate::report::{Failure, Outcome, print};

pub fn compile(arguments: &Compile) -> Outcome {
    let loaded = Loaded::new(&arguments.source, &arguments.set.iter().collect::<Vec<_>>())?;
    let out = Some(&*arguments.out).filter(|&out| out != Path::new("-"));
    if let Some(out) = out {
        loaded.check_spared(out)?;
    }
    check(&loaded)?;
    // The folders of this machine mean nothing where the module is loaded.
    let name = Path::new(loaded.module.label()).file_name().unwrap_or_default().to_string_lossy().into_owned();
    let module = loaded.module.labelled(&name);
    let module = if arguments.strip { module.stripped() } else { module };
    let contents = if arguments.text { module.to_text()?.into_bytes() } else { module.to_bytecode()? };
    match out {
        Some(out) => replace(out, &contents).map_err(|error| Failure::of_write(error, &out.to_string_lossy())),
        None => print(contents),
    }
}

/// Refuses what the target forbids, and what any build would refuse whatever files and variables it finds.
fn check(loaded: &Loaded) -> Outcome {
    loaded.check_target()?;
    let log = loaded.compiler().check_constants().map_err(|error| loaded.refusal(error))?;
    loaded.show_warnings(&log);
    Ok(())
}

fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let mut replacement = Replacement::open(path)?;
    if let Err(error) = replacement.write(contents).and_then(|()| replacement.sync()) {
        replacement.discard();
        return Err(error);
    }
    replacement.commit()
}

pub fn verify(arguments: &Verify) -> Outcome {
    let loaded = Loaded::declaring(&arguments.source, &arguments.host_nodes)?;
    check(&loaded)?;
    if arguments.source.targets.contains(&TargetName::Realtime) {
        // How long a text can be is known only once all its nodes are set up.
        loaded.compiler().program(Engine::Interpreter).map_err(|error| loaded.refusal(error))?;
    }
    match arguments.format {
        Format::Json => print("{\"ok\":true}\n"),
        Format::Text if arguments.source.targets.is_empty() => {
            print(format!("ok: {} is well formed\n", loaded.options.label))
        }
        Format::Text => print(format!("ok: {} is well formed, and legal on the target\n", loaded.options.label)),
    }
}
