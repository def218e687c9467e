//! The nodes that read a text in place, on one that starts or ends at a page that cannot be read. Each must give what
//! Rust does, in a pull, a row and a batch.

use std::collections::BTreeSet;

use memmap2::MmapMut;
use xxhash_rust::xxh3::xxh3_64;

use crate::codegen::micro::View;
use crate::nodes::{Body, Node};
use crate::{Compiler, Cpu, Engine, Execution, Options};

const PROSE: &str = "abcabdabcdefghijklmnopqrstuvwxyz0123456789+ABCDEFGHIJKLMNOPQRSTUVWXYZ-abcdefghijklmnopqrstuvwxyz";

/// Texts that lie against pages that cannot be read. Each is named by its offset and its length, in one word.
struct Guarded {
    memory: MmapMut,
    names: Vec<u64>,
}

impl Guarded {
    fn new() -> Self {
        // SAFETY: it only asks.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let mixed = format!("abcdefghé€😀ijk\0\0\0\0\0\0\0\0\0lmnopqrstuvwxyzΣ{PROSE}");
        let sources = [PROSE, &PROSE[6..], &mixed, &mixed[8..], "\0\0\0\0\0\0\0\0\0"];
        let (mut memory, mut names) = (MmapMut::map_anon((2 * sources.len() + 1) * page).unwrap(), Vec::new());
        for (index, source) in sources.iter().enumerate() {
            let (start, end) = ((2 * index + 1) * page, (2 * index + 2) * page);
            memory[start..][..source.len()].copy_from_slice(source.as_bytes());
            memory[end - source.len()..end].copy_from_slice(source.as_bytes());
            for cut in (0..=source.len()).filter(|&cut| source.is_char_boundary(cut)) {
                let rest = source.len() - cut;
                names.extend([start << 16 | cut, (end - rest) << 16 | rest].map(|name| name as u64));
            }
        }
        for guard in memory.chunks_mut(page).step_by(2) {
            // SAFETY: the page is part of this mapping, and nothing is meant to read it.
            assert_eq!(unsafe { libc::mprotect(guard.as_mut_ptr().cast(), page, libc::PROT_NONE) }, 0);
        }
        Self { memory, names }
    }

    /// `guarded(name)`, which native code leaves where it is.
    fn node(&self) -> Node {
        let base = self.memory.as_ptr().expose_provenance();
        let body =
            Body::writer(move |out: &mut String, name: u64| out.push_str(text_at(base, name))).expand(move |e| {
                // SAFETY: as for `text_at`.
                e.give(unsafe { View::new((e.int(0) >> 16) + base as u64, e.int(0) & 0xffff, None).text(None, false) });
            });
        Node::with_body("guarded(name: u64) -> str", "", body).giving_bytes(256)
    }

    /// Holds `expression`, which reads the text `s`, against `expected`.
    fn check(&self, expression: &str, expected: impl Fn(&str) -> u64) {
        let base = self.memory.as_ptr().expose_provenance();
        let wanted: Vec<_> = self.names.iter().map(|&name| expected(text_at(base, name))).collect();
        assert!(BTreeSet::from_iter(&wanted).len() > 1, "{expression} is the same for each text");
        let source = format!("input n: u64\ns := guarded(n)\ny := ({expression}) + 0");
        for (cpu, checked) in [(Cpu::Baseline, false), (Cpu::Avx2, true), (Cpu::Avx512, false)] {
            let mut options = Options { checked, cpu, ..Options::default() };
            options.registry.register(self.node()).unwrap();
            let program = Compiler::new(&source).options(options).program(Engine::Native).unwrap();
            let (mut selection, mut kernel) =
                (program.create_selection(&["y"]).unwrap(), program.create_kernel().unwrap());
            assert!(kernel.plan().steps.iter().all(|step| step.execution != Execution::Called), "{expression}");
            let mut column = vec![0u64; wanted.len()];
            selection.fill_at(&[&self.names], &mut [column[..].as_mut().into()]).unwrap();
            for ((&name, &wanted), in_batch) in self.names.iter().zip(&wanted).zip(column) {
                selection.row(name).unwrap();
                kernel.set_inputs(&[name]);
                let found = [Some(in_batch), selection.u64(0), kernel.pull("y").unwrap().as_ref().as_u64()];
                assert_eq!(found, [Some(wanted); 3], "{expression} of {:?} at {cpu:?}", text_at(base, name));
            }
        }
    }
}

fn text_at(base: usize, name: u64) -> &'static str {
    let start = std::ptr::with_exposed_provenance(base + (name >> 16) as usize);
    // SAFETY: the programs are given only the names of a mapping that outlives them.
    str::from_utf8(unsafe { std::slice::from_raw_parts(start, name as usize & 0xffff) }).unwrap()
}

#[test]
fn a_text_is_compared_and_searched() {
    let texts = Guarded::new();
    for length in [1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 23, 32, 33] {
        let (head, tail, middle) = (&PROSE[..length], &PROSE[PROSE.len() - length..], &PROSE[7..][..length]);
        let all = format!(
            "(s == '{head}') + 2 * ('{tail}' != s) + 4 * starts_with(s, '{head}') + 8 * ends_with(s, '{tail}') \
             + 16 * contains(s, '{middle}') + 32 * contains(s, '{tail}')"
        );
        texts.check(&all, |s| {
            let bits =
                [s == head, s != tail, s.starts_with(head), s.ends_with(tail), s.contains(middle), s.contains(tail)];
            bits.iter().rev().fold(0, |word, &bit| 2 * word + u64::from(bit))
        });
    }
    texts.check("(s == '') + 2 * (starts_with(s, '') && contains(s, ''))", |s| 2 + u64::from(s.is_empty()));
    texts.check("contains(s, 'abe') || contains(s, '€')", |s| s.contains('€').into());
    texts.check("starts_with('abcabd', s) + 2 * ends_with('xyz', s) + 4 * contains('wxyz!', s)", |s| {
        u64::from("abcabd".starts_with(s)) + 2 * u64::from("xyz".ends_with(s)) + 4 * u64::from("wxyz!".contains(s))
    });
    texts.check("s == substring(s, 1, 9)", |s| (s.chars().count() <= 9).into());
}

#[test]
fn zeros_are_told_from_a_text_that_is_too_short() {
    let texts = Guarded::new();
    let expression = "(s == z) + 2 * starts_with(s, z) + 4 * ends_with(s, z)".replace('z', "'\0\0'");
    texts.check(&expression, |s| {
        u64::from(s == "\0\0") + 2 * u64::from(s.starts_with("\0\0")) + 4 * u64::from(s.ends_with("\0\0"))
    });
}

#[test]
fn a_text_is_hashed_and_measured() {
    let texts = Guarded::new();
    texts.check("hash(s)", |s| xxh3_64(s.as_bytes()));
    texts.check("length(s) + 1000 * octet_length(s)", |s| (s.chars().count() + 1000 * s.len()) as u64);
    texts.check("if starts_with(s, 'a') { xxh3(s) } else { length(s) }", |s| match s.starts_with('a') {
        true => xxh3_64(s.as_bytes()),
        false => s.chars().count() as u64,
    });
}

#[test]
fn a_substring_is_read_in_place() {
    let texts = Guarded::new();
    let part = |s: &str, skipped, taken| xxh3_64(String::from_iter(s.chars().skip(skipped).take(taken)).as_bytes());
    for (places, skipped, taken) in
        [("1, 2", 0, 2), ("3", 2, 999), ("9, 3", 8, 3), ("-2, 14", 0, 11), ("0", 0, 999), ("20, 70", 19, 70)]
    {
        texts.check(&format!("hash(substring(s, {places}))"), |s| part(s, skipped, taken));
    }
    texts.check("hash(substring(s, octet_length(s) / 2, octet_length(s) % 5))", |s| match s.len() / 2 {
        0 => part(s, 0, s.len().saturating_sub(1)),
        start => part(s, start - 1, s.len() % 5),
    });
    texts.check("hash(\"<{substring(s, 2, 3)}>\")", |s| {
        xxh3_64(format!("<{}>", String::from_iter(s.chars().skip(1).take(3))).as_bytes())
    });
    texts.check("hash(if octet_length(s) > 9 { s } else { 'short' })", |s| {
        xxh3_64(if s.len() > 9 { s } else { "short" }.as_bytes())
    });
}

#[test]
fn a_text_is_looked_up_in_a_set() {
    let texts = Guarded::new();
    let sets: [&[usize]; 7] =
        [&[2, 2, 2, 2, 2], &[1, 3, 8], &[0, 2, 9], &[1, 2, 3, 4, 7], &[0, 5, 8, 9, 16], &[3; 40], &[1, 17, 24, 33, 48]];
    for lengths in sets.into_iter().chain([&[1, 2, 3, 49][..], &Vec::from_iter(0..40)]) {
        // Half of the members are among the texts, and each of the others differs from one in its last byte.
        let member = |(place, &length): (usize, &usize)| match place % 2 {
            0 => PROSE[..length].to_owned(),
            _ => format!("{}{}", &PROSE[..length - 1], char::from(b'A' + place as u8 / 2)),
        };
        let members: Vec<_> = lengths.iter().enumerate().map(member).collect();
        let chain = |relation, logic| Vec::from_iter(members.iter().map(|m| format!("s {relation} '{m}'"))).join(logic);
        let both = format!("({}) + 2 * ({})", chain("==", " || "), chain("!=", " && "));
        texts.check(&both, |s| if members.iter().any(|member| member == s) { 1 } else { 2 });
    }
}
