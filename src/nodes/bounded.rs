//! A body whose host has declared how long its text can be.
//!
//! The bound only says how much room a realtime target reserves. No engine relies on it, since a host's closure may break
//! it, swap its buffer for a smaller one, or panic.

use std::sync::Arc;

use super::body::Body;
use super::placement::Placement;
use crate::runtime::{Header, Status};

struct Bounded {
    body: Body,
    longest: usize,
}

/// # Safety
/// As [`Run`](super::body::Run) says.
unsafe fn run(frame: *mut Header, site: &Placement) -> Status {
    // SAFETY: the site was bound with a `Bounded`, which fits only where its body does. That body has ended when the
    // results are read.
    unsafe {
        let Bounded { body, longest } = site.callable();
        let status = (body.run)(frame, &site.with_callable(&*body.callable));
        let results = std::slice::from_raw_parts(site.first_result(frame), site.result_count as usize);
        let mut lengths = results.iter().filter_map(|slot| slot.as_str().map(str::len));
        match lengths.find(|length| length > longest) {
            Some(length) if status == Status::OK => {
                (*frame).cause.set(&format_args!("its text has {length} bytes, and it declares at most {longest}"));
                site.failure
            }
            _ => status,
        }
    }
}

impl Body {
    /// Declares that no `str` result is longer than `bytes`. A call that gives a longer one fails, on every engine.
    ///
    /// A [realtime target](crate::Target::realtime) refuses a node whose text has no bound. With one, it reserves that much
    /// at build, so a [`Body::writer`] that only appends to its buffer never allocates.
    ///
    /// ```
    /// use std::fmt::Write;
    /// use dynadat::{Body, Compiler, Engine, Node, Options, Target};
    ///
    /// let body = Body::writer(|out: &mut String, n: u64| write!(out, "#{n:x}")).with_longest_text(5);
    /// let mut options = Options::default();
    /// options.target = Target::default().realtime();
    /// options.registry.register(Node::with_body("tag(n: u64) -> str", "The number in hex.", body))?;
    /// let program = Compiler::new("input n: u64\ny := tag(n)").options(options).program(Engine::Auto)?;
    ///
    /// let mut selection = program.create_selection(&["y"])?;
    /// selection.row(0xbeef)?;
    /// assert_eq!(selection.str(0), Some("#beef"));
    /// assert!(selection.row(0x10000).unwrap_err().to_string().starts_with("its text has 6 bytes"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn with_longest_text(self, bytes: usize) -> Self {
        let wrapper = Arc::new(Bounded { body: self.clone(), longest: bytes });
        let mut body = self.wrapped(wrapper, run);
        body.traits.fails = true;
        body.longest_text = Some(bytes.min(body.longest_text.unwrap_or(usize::MAX)));
        body
    }
}
