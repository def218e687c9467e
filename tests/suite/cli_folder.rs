//! Runs the binary in a folder of its own.

use std::process::{Command, Output};

use tempfile::TempDir;

pub struct Folder(TempDir);

/// Splits at spaces, but for those between `'` marks.
fn arguments(line: &str) -> Vec<&str> {
    let words = |(index, part)| if index % 2 == 1 { vec![part] } else { str::split_whitespace(part).collect() };
    line.split('\'').enumerate().flat_map(words).collect()
}

impl Folder {
    /// A folder that holds `source` as `p.polydat`.
    pub fn new(source: &str) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("p.polydat", source);
        folder
    }

    pub fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    /// The binary, under Cargo's runner for this target if there is one, such as an emulator.
    pub fn command(&self, line: &str) -> Command {
        let variable = format!("CARGO_TARGET_{}_UNKNOWN_LINUX_GNU_RUNNER", std::env::consts::ARCH.to_uppercase());
        let runner = std::env::var(variable).unwrap_or_default();
        let mut words = runner.split_whitespace().chain([env!("CARGO_BIN_EXE_dynadat")]);
        let mut command = Command::new(words.next().unwrap());
        command.args(words).args(arguments(line)).current_dir(self.0.path());
        command
    }

    pub fn run(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    /// Standard output of a command that must succeed.
    pub fn output(&self, line: &str) -> String {
        let output = self.run(line);
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Standard error of a command that must exit with 1 and write nothing else.
    pub fn error(&self, line: &str) -> String {
        let output = self.run(line);
        assert_eq!((output.status.code(), &output.stdout[..]), (Some(1), &[][..]), "{line}");
        String::from_utf8(output.stderr).unwrap()
    }
}
