//! Where each value is still to be used, as the register allocator passes through a function.
//!
//! One backward pass finds what is live and threads each value's uses into a list, nearest first. The allocator then only
//! steps along those lists, so both are linear in the function.

use smallvec::SmallVec;

use crate::codegen::micro::{Id, MicroFunction, Op, RegClass};

#[derive(Clone, Copy)]
struct Use {
    position: u32,
    /// The same value's next use.
    next: u32,
}

/// The entry that ends every list. It lies after all code, so a search needs no other test.
const END: u32 = 0;

#[derive(Clone, Copy, Default)]
struct UseList {
    next: u32,
    /// The position of the last use. No use is at 0, which stands for none.
    last: u32,
}

pub(super) struct Uses {
    uses: Vec<Use>,
    lists: Vec<UseList>,
    /// The positions of the instructions, other than constants, that have an effect or lead to one; last first.
    pub live: Vec<u32>,
}

pub(super) fn is_loop_end(op: Op) -> bool {
    matches!(op, Op::RepeatIf(_) | Op::NextRow { .. })
}

/// The position of what starts the loop that ends at `end`.
fn loop_start(function: &MicroFunction, end: usize) -> u32 {
    let mut open = 1;
    for (position, instruction) in function.code[..end].iter().enumerate().rev() {
        open += i32::from(is_loop_end(instruction.op));
        open -= i32::from(matches!(instruction.op, Op::Loop | Op::RowLoop { .. }));
        if open == 0 {
            return position as u32;
        }
    }
    unreachable!("loops are balanced")
}

impl Uses {
    /// A value that a loop reads from outside is also used at the loop's end.
    pub fn new(function: &MicroFunction) -> Self {
        let length = function.code.len();
        let mut all = Self {
            uses: Vec::with_capacity(2 * length),
            lists: vec![UseList::default(); length],
            live: Vec::with_capacity(length),
        };
        all.uses.push(Use { position: u32::MAX, next: END });
        let mut loops = SmallVec::<[(u32, u32); 2]>::new();
        for (index, instruction) in function.code.iter().enumerate().rev() {
            let position = index as u32;
            match instruction.op {
                Op::Constant(_) => continue,
                _ if instruction.class != RegClass::Effect && all.lists[index].last == 0 => continue,
                Op::Loop | Op::RowLoop { .. } => _ = loops.pop(),
                op if is_loop_end(op) => loops.push((loop_start(function, index), position)),
                _ => {}
            }
            all.live.push(position);
            function.each_use(
                instruction,
                #[inline(always)]
                |id| {
                    for &(start, end) in &loops {
                        let is_outside = id.0 < start || matches!(function.code[id.index()].op, Op::Constant(_));
                        if is_outside && all.next(id) > end {
                            all.prepend(id, end);
                        }
                    }
                    all.prepend(id, position);
                },
            );
        }
        all
    }

    #[inline(always)]
    fn prepend(&mut self, id: Id, position: u32) {
        let list = &mut self.lists[id.index()];
        self.uses.push(Use { position, next: list.next });
        *list = UseList { next: self.uses.len() as u32 - 1, last: list.last.max(position) };
    }

    /// The position of the first use that has not been passed, or `u32::MAX`.
    #[inline(always)]
    pub fn next(&self, id: Id) -> u32 {
        self.uses[self.lists[id.index()].next as usize].position
    }

    #[inline(always)]
    pub fn remain(&self, id: Id) -> bool {
        self.lists[id.index()].next != END
    }

    pub fn several_remain(&self, id: Id) -> bool {
        let after = |entry: u32| self.uses[entry as usize].next;
        after(after(self.lists[id.index()].next)) != END
    }

    #[inline(always)]
    pub fn any_after(&self, id: Id, position: u32) -> bool {
        self.lists[id.index()].last > position
    }

    /// Passes the uses up to `position`, and gives whether any remain.
    #[inline(always)]
    pub fn pass(&mut self, id: Id, position: u32) -> bool {
        let next = &mut self.lists[id.index()].next;
        while self.uses[*next as usize].position <= position {
            *next = self.uses[*next as usize].next;
        }
        *next != END
    }
}
