//! Each folder of `src/` uses only the folders above it in one list.

use std::fs;
use std::path::Path;

use crate::common::path;

const ORDER: &[&str] = &[
    "diagnostic",
    "value",
    "syntax",
    "traversal",
    "micro",
    "access",
    "nodes",
    "options",
    "ir",
    "lower",
    "plan",
    "jit",
    "arch",
    "engine",
    "kernel",
    "fuzzing",
];

/// `depth` counts the `super::` that lead from a `mod.rs` of `folder` to the crate's root.
fn offences(folder: &Path, depth: usize, allowed: &[&str], found: &mut Vec<String>) {
    for entry in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if entry.is_dir() {
            offences(&entry, depth + 1, allowed, found);
            continue;
        }
        let (text, to_root) = (fs::read_to_string(&entry).unwrap(), depth + usize::from(!entry.ends_with("mod.rs")));
        // Unit tests may build a whole program, and a link in the documentation is no use.
        let product = text.split("\n#[cfg(test)]\nmod tests {").next().unwrap();
        for line in product.lines().filter(|line| !line.trim_start().starts_with("//")) {
            let line = line.replace(&"super::".repeat(to_root), "crate::");
            let mut used = line.split("crate::").skip(1).map(|rest| rest.split([':', ';', ')']).next().unwrap());
            if !used.all(|folder| allowed.contains(&folder)) {
                found.push(format!("{}: {line}", entry.display()));
            }
        }
    }
}

#[test]
fn folders_import_only_from_those_above_them() {
    let mut found = Vec::new();
    for entry in fs::read_dir(path("src")).unwrap().map(|entry| entry.unwrap().path()) {
        let name = entry.file_name().unwrap().to_str().unwrap();
        if entry.is_dir() && name != "bin" {
            let place = ORDER.iter().position(|&known| known == name).unwrap_or_else(|| panic!("{name} has no place"));
            offences(&entry, 1, &ORDER[..=place], &mut found);
        }
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}
