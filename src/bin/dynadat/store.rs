//! `compile` and `verify`.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use dynadat::Engine;

use crate::arguments::{Compile, Format, TargetName, Verify};
use crate::load::Loaded;
use crate::report::{Failure, Outcome, print};

pub fn compile(arguments: &Compile) -> Outcome {
    let loaded = Loaded::new(&arguments.source, &arguments.set.iter().collect::<Vec<_>>())?;
    loaded.check_target()?;
    loaded.show_warnings(loaded.module.log());
    let module = if arguments.strip { loaded.module.stripped() } else { loaded.module };
    let contents = if arguments.text { module.to_text()?.into_bytes() } else { module.to_bytecode()? };
    if arguments.out == Path::new("-") {
        return print(contents);
    }
    replace(&arguments.out, &contents).map_err(|error| Failure::of_write(error, &arguments.out.to_string_lossy()))
}

/// Gives a file new contents, so that a reader sees either all of the old or all of the new.
fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    // A link is followed, and a device or a pipe is written to: renaming would destroy them.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let existing = fs::metadata(&path).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return fs::write(path, contents);
    }
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref());
    let mut fresh = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    if let Some(existing) = existing {
        fresh.as_file().set_permissions(existing.permissions())?;
    }
    fresh.write_all(contents)?;
    fresh.as_file().sync_all()?;
    fresh.persist(path).map(drop).map_err(|failure| failure.error)
}

pub fn verify(arguments: &Verify) -> Outcome {
    let loaded = Loaded::new(&arguments.source, &[])?;
    loaded.check_target()?;
    if arguments.source.targets.contains(&TargetName::Realtime) {
        // How long a text can be is known only once its nodes are set up.
        loaded.compiler().program(Engine::Interpreter).map_err(|error| loaded.refusal(error))?;
    }
    loaded.show_warnings(loaded.module.log());
    match arguments.format {
        Format::Json => print("{\"ok\":true}\n"),
        Format::Text if arguments.source.targets.is_empty() => {
            print(format!("ok: {} is well formed\n", loaded.options.label))
        }
        Format::Text => print(format!("ok: {} is well formed, and legal on the target\n", loaded.options.label)),
    }
}
