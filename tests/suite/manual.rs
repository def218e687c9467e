//! Runs the manual's programs and commands, and follows its links. Its Rust examples are documentation tests.

use std::fs::read_to_string;
use std::path::PathBuf;

use dynadat::{Engine, Options};

#[cfg(all(feature = "cli", feature = "disasm"))]
use crate::cli_folder::Folder;
use crate::common::{behaviour, engines, files, kernel, path};

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    files("docs", "md").into_iter().chain([path("README.md")]).map(|page| (page.clone(), read_to_string(page).unwrap()))
}

/// The language and the text of each fenced block.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("\n```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
}

#[test]
fn each_program_builds_with_no_warning_and_runs_alike_on_every_engine() {
    let mut options = Options::default();
    options.grants.read.push("tests/data".into());
    options.deny_warnings = true;
    let mut count = 0;
    for (_, page) in pages() {
        for (_, source) in blocks(&page).filter(|&(language, _)| language == "polydat") {
            let run = |engine| behaviour(&mut *kernel(source, &options, engine));
            let expected = run(Engine::Interpreter);
            assert!(!expected.contains("\"error\"") && !expected.contains("for: error"), "{source}\n{expected}");
            engines().into_iter().for_each(|engine| assert_eq!(run(engine), expected, "{source}"));
            count += 1;
        }
    }
    assert!(count > 20);
}

/// A `console` block holds `$ dynadat` commands, each above what it prints. A program that starts with a comment such as
/// `# users.polydat` is a file of that name for the rest of its page. `UPDATE_EXPECT=1` rewrites what is printed.
#[test]
#[cfg(all(feature = "cli", feature = "disasm"))]
fn each_command_prints_what_the_manual_shows() {
    for (file, page) in pages() {
        let (folder, mut shown) = (Folder::new(""), page.clone());
        for example in files("examples", "polydat") {
            folder.write(
                &format!("examples/{}", example.file_name().unwrap().display()),
                &read_to_string(&example).unwrap(),
            );
        }
        for (language, text) in blocks(&page) {
            let name = text.lines().next().and_then(|line| line.strip_prefix("# "));
            if let Some(name) = name.filter(|name| name.ends_with(".polydat")) {
                folder.write(name, text);
            } else if language == "console" && text.starts_with("$ dynadat ") {
                let run = |line: &str| {
                    let output = folder.run(line);
                    format!("$ dynadat {line}\n{}", String::from_utf8([output.stderr, output.stdout].concat()).unwrap())
                };
                let found: String = text.lines().filter_map(|line| line.strip_prefix("$ dynadat ")).map(run).collect();
                shown =
                    shown.replacen(&format!("console\n{text}\n```"), &format!("console\n{}\n```", found.trim_end()), 1);
            }
        }
        expect_test::expect_file![file].assert_eq(&shown);
    }
}

#[test]
fn each_link_leads_somewhere_and_the_readme_lists_every_page() {
    let anchor = |heading: &str| {
        heading.to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    let mut broken = Vec::new();
    for (file, page) in pages() {
        let links = page.split("](").skip(1).filter_map(|rest| rest.split_once(')')).map(|(link, _)| link);
        for link in links.filter(|link| !link.contains("://") && !link.contains(' ')) {
            let (name, fragment) = link.split_once('#').unwrap_or((link, ""));
            let target = if name.is_empty() { file.clone() } else { file.with_file_name(name) };
            let text = read_to_string(&target).unwrap_or_default();
            let mut headings = text.lines().filter_map(|line| line.strip_prefix('#')?.split_once(' '));
            if !(target.exists() && (fragment.is_empty() || headings.any(|(_, heading)| anchor(heading) == fragment))) {
                broken.push(format!("{}: {link}", file.display()));
            }
        }
    }
    let readme = read_to_string(path("README.md")).unwrap();
    let names = files("docs", "md").into_iter().map(|page| format!("(docs/{})", page.file_name().unwrap().display()));
    broken.extend(names.filter(|name| !readme.contains(name)).map(|name| format!("README.md lacks {name}")));
    assert_eq!(broken, [""; 0]);
}
