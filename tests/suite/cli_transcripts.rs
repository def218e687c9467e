//! Replays `conformance/cli.txt`, whose head describes its format, on every engine.

use crate::cli_folder::Folder;
use crate::common::{engines, path};

fn unquoted(text: &str) -> String {
    serde_json::from_str(text).unwrap()
}

fn named_text(line: &str) -> (&str, String) {
    line.split_once(' ').map(|(name, text)| (name, unquoted(text))).unwrap()
}

/// `lines` are a command and what follows it.
fn replay(folder: &Folder, lines: &[(&str, &str)], engine: &str, case: &str) {
    let (command, status) = lines[0].1.rsplit_once(" => ").unwrap();
    let command = if command.contains("--engine") { command.into() } else { format!("{command} --engine {engine}") };
    let has_native = engines().contains(&dynadat::Engine::Native);
    let command = if has_native { command } else { command.replace("--engine native", "--engine auto") };
    let output = folder.run(&command);
    let context = format!("{case}: {command}\n{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(output.status.code(), status.parse().ok(), "{context}");
    assert!(
        status == "0" || String::from_utf8_lossy(&output.stderr).contains("error") || command.contains("json"),
        "{context}"
    );
    let (mut expected, mut found) = (String::new(), String::from_utf8(output.stdout).unwrap());
    for &(kind, rest) in &lines[1..] {
        match kind {
            ">" => expected += &format!("{rest}\n"),
            ">>" => expected += &format!("{}\n", unquoted(rest)),
            "starts" => {
                expected = unquoted(rest);
                found.truncate(expected.len());
            }
            "holds" => {
                let (name, text) = named_text(rest);
                assert_eq!(std::fs::read_to_string(folder.path(name)).unwrap(), text, "{context}");
            }
            other => panic!("{case}: unknown line `{other}`"),
        }
    }
    assert_eq!(found, expected, "{context}");
}

#[test]
fn every_transcript_holds_on_every_engine() {
    let text = std::fs::read_to_string(path("tests/conformance/cli.txt")).unwrap();
    let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let lines: Vec<_> = lines.map(|line| line.split_once(' ').unwrap_or((line, ""))).collect();
    let mut commands = 0;
    for case in lines.chunk_by(|_, next| next.0 != "case") {
        for engine in engines() {
            let of_kind = |kind| case.iter().filter(move |line| line.0 == kind).map(|line| line.1);
            let folder = Folder::new(&of_kind("|").map(|line| format!("{line}\n")).collect::<String>());
            of_kind("file").map(named_text).for_each(|(name, text)| folder.write(name, &text));
            for step in case.chunk_by(|_, next| next.0 != "$").skip(1) {
                replay(&folder, step, &engine.to_string(), case[0].1);
                commands += 1;
            }
        }
    }
    assert!(commands > 100);
}
