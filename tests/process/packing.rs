//! Code shares pages: what that saves, and that nothing which runs, in this process or a fork of it, can tell.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;

use dynadat::{Compiler, Engine, Options, Selection, Target};

use crate::child::{in_child, ok, scaled};
use crate::mappings::{anonymous_mappings, page_size};

tests!(
    many_programs_take_few_mappings_and_little_memory,
    a_small_program_holds_little_heap,
    running_code_is_undisturbed_while_its_neighbours_come_and_go,
    the_pages_of_realtime_code_are_never_replaced,
    where_pages_cannot_be_replaced_code_has_its_own,
    neither_side_of_a_fork_touches_the_other_s_code,
    a_child_can_compile_whatever_other_threads_were_doing,
);

static MOVES: AtomicUsize = AtomicUsize::new(0);
static REFUSES_MOVES: AtomicBool = AtomicBool::new(false);

/// Stands in for the C library's, to count and to refuse.
#[unsafe(no_mangle)]
unsafe extern "C" fn mremap(
    old: *mut c_void,
    length: usize,
    new_length: usize,
    flags: c_int,
    new: *mut c_void,
) -> isize {
    // SAFETY: the caller's promise, and `errno` is this thread's.
    unsafe {
        if REFUSES_MOVES.load(Relaxed) {
            *libc::__errno_location() = libc::EPERM;
            return -1;
        }
        MOVES.fetch_add(1, Relaxed);
        libc::syscall(libc::SYS_mremap, old, length, new_length, flags, new) as isize
    }
}

/// A warm program whose code has its number in it, and is of one of several lengths.
struct Numbered(u64, Selection<'static>);

impl Numbered {
    fn new(number: usize) -> Self {
        Self::with(number, Options::default())
    }

    fn with(number: usize, options: Options) -> Self {
        let rounds = "x := ".to_owned() + &"(".repeat(number % 5 * 4) + "n" + &" ^ n >> 7)".repeat(number % 5 * 4);
        let source = format!("input n: u64\n{rounds}\ny := x + {number}");
        let program = Compiler::new(&source).options(options).program(Engine::Native).unwrap();
        let mut numbered = Self(number as u64, program.create_selection(&["y"]).unwrap());
        numbered.check();
        numbered
    }

    #[track_caller]
    fn check(&mut self) {
        self.1.row(100).unwrap();
        assert_eq!(self.1.u64(0), Some(100 + self.0));
    }
}

/// The number of executable mappings that have no file, and their resident bytes.
fn code_usage() -> (usize, usize) {
    let mut code = anonymous_mappings();
    assert!(code.iter().all(|(_, permissions)| !permissions.starts_with("rwx")), "{code:x?}");
    code.retain(|(_, permissions)| permissions.contains('x'));
    let mut resident = 0;
    for (range, _) in &code {
        let mut pages = vec![0u8; range.len() / page_size()];
        // SAFETY: there is a byte for each page.
        ok(unsafe { libc::mincore(range.start as *mut c_void, range.len(), pages.as_mut_ptr()) });
        resident += pages.iter().filter(|&&page| page & 1 != 0).count() * page_size();
    }
    (code.len(), resident)
}

fn many_programs_take_few_mappings_and_little_memory() {
    let count = scaled(10_000, 5);
    let (start_mappings, start_bytes) = code_usage();
    let assert_small = |programs: &mut [Option<Numbered>]| {
        let (mappings, bytes) = code_usage();
        assert!(mappings <= start_mappings + 50 && bytes <= start_bytes + 400 * count, "{mappings}, {bytes} bytes");
        for program in programs.iter_mut().flatten() {
            program.check();
        }
    };
    let mut programs = Vec::from_iter((0..count).map(|number| Some(Numbered::new(number))));
    assert_small(&mut programs);
    for program in programs.iter_mut().step_by(2) {
        *program = None;
    }
    assert_small(&mut programs);
    for (number, program) in programs.iter_mut().enumerate().step_by(2) {
        *program = Some(Numbered::new(count + number + 1));
    }
    assert_small(&mut programs);
    programs.clear();
    assert_eq!(code_usage().1, start_bytes);
}

fn a_small_program_holds_little_heap() {
    let warm = |number: usize| {
        let source = format!("input n: u64\ny := hash(n + {number}) % 1000");
        let mut selection = Compiler::new(&source).program(Engine::Native).unwrap().create_selection(&["y"]).unwrap();
        selection.row(1).unwrap();
        selection
    };
    let (_first, before) = (warm(0), crate::heap::live_bytes());
    let programs = Vec::from_iter((0..100).map(warm));
    let each = (crate::heap::live_bytes() - before) / programs.len();
    assert!(each < 7000, "each holds {each} bytes");
}

fn running_code_is_undisturbed_while_its_neighbours_come_and_go() {
    let count = if std::env::var_os("DYNADAT_EMULATED").is_some() { 200 } else { scaled(20_000, 10) };
    let is_done = AtomicBool::new(false);
    thread::scope(|threads| {
        for number in 0..2 {
            let (mut running, is_done) = (Numbered::new(number), &is_done);
            threads.spawn(move || {
                while !is_done.load(Relaxed) {
                    running.check();
                }
            });
        }
        // The first hole is always in their page. Keeping some programs has the whole tract replaced too.
        let mut kept = Vec::new();
        for number in 2..count {
            let program = Numbered::new(number);
            if number > count / 2 && number % 4 != 0 {
                kept.push(program);
            }
        }
        is_done.store(true, Relaxed);
    });
    assert!(MOVES.load(Relaxed) > count / 2);
}

fn the_pages_of_realtime_code_are_never_replaced() {
    let mut options = Options::default();
    options.target = Target::default().realtime();
    let start_mappings = code_usage().0;
    let mut programs = Vec::from_iter((0..300).map(|number| Numbered::with(number, options.clone())));
    programs.retain(|program| program.0 % 2 == 0);
    assert_eq!(MOVES.load(Relaxed), 0);
    assert!(code_usage().0 <= start_mappings + 20, "{:?}", code_usage());
}

fn where_pages_cannot_be_replaced_code_has_its_own() {
    REFUSES_MOVES.store(true, Relaxed);
    let start_bytes = code_usage().1;
    let mut programs = Vec::from_iter((0..100).map(Numbered::new));
    for program in &mut programs {
        program.check();
    }
    assert_eq!(code_usage().1, start_bytes + 100 * page_size());
}

fn neither_side_of_a_fork_touches_the_other_s_code() {
    use std::io::{Read, Write};
    let mut programs = Vec::from_iter((0..100).map(Numbered::new));
    let (mut parent_s_end, mut child_s_end) = std::os::unix::net::UnixStream::pair().unwrap();
    // Each side drops the half that the other keeps, and fills the holes. It checks once the other has done the same.
    let mut work = |side: u64, socket: &mut std::os::unix::net::UnixStream| {
        programs.retain(|program| program.0 % 2 == side);
        programs.extend((0..100).map(|number| Numbered::new(1000 * (side as usize + 1) + number)));
        socket.write_all(&[0]).unwrap();
        socket.read_exact(&mut [0]).unwrap();
        for program in &mut programs {
            program.check();
        }
    };
    let child = crate::child::start(|| work(0, &mut child_s_end));
    drop(child_s_end);
    work(1, &mut parent_s_end);
    assert!(crate::child::wait_for(child).success());
}

fn a_child_can_compile_whatever_other_threads_were_doing() {
    if std::env::var_os("DYNADAT_EMULATED").is_some() {
        return println!("not tested, since QEMU's own locks do not survive a fork among threads:");
    }
    dynadat::install_fault_handler().unwrap();
    let (shared, is_done) = (Numbered::new(4).1.kernel().program().clone(), AtomicBool::new(false));
    let use_shared = || Numbered(4, shared.create_selection(&["y"]).unwrap()).check();
    let child = || {
        // SAFETY: the alarm ends a child that hangs.
        unsafe { libc::alarm(20) };
        use_shared();
        Numbered::new(1);
    };
    thread::scope(|threads| {
        threads.spawn(|| {
            while !is_done.load(Relaxed) {
                use_shared();
            }
        });
        let failure = (0..200).map(|_| in_child(child)).find(|status| !status.success());
        is_done.store(true, Relaxed);
        assert_eq!(failure, None);
    });
}
