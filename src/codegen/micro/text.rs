//! Writes a rope through the text cursor.
//!
//! No append checks for room. Before a function first runs, its buffers are given the room that its ropes can
//! need; a call that appends text of unknown length makes that much room again before it returns. Nothing catches a
//! panic in such a call, so none runs a host's code.

use std::cell::Cell;
use std::sync::Arc;

use super::rope::decimal_digits;
use super::table::BORROWED_OVERRUN;
use super::{Builder, Float, HoleSource, Id, Int, Op, Piece, RegClass, Rope, Strings, UnaryOp};
use crate::runtime::Slot;
use crate::value::float::{self, Notation};
use crate::value::numeric::little_endian;
use crate::value::{ASCII_ZEROS, EIGHT_DIGITS, ValueRef};

/// Appends write whole words and blocks, and so up to this many bytes past the end of their text.
pub(crate) const TEXT_OVERRUN: usize = 80;

/// Text up to this long is copied in whole blocks, whatever its length.
pub(crate) const LONGEST_BLOCK_COPY: usize = 128;

/// Of a text with no such bound, so much is.
pub(crate) const USUAL_TEXT: usize = 64;

/// A table's strings are copied so up to this length, since each takes as much room as the longest.
pub(super) const LONGEST_PACKED: usize = 63;

/// Where a rope goes: the text slot at frame offset `at`, which has `room` bytes free.
#[derive(Clone, Copy)]
pub(crate) struct Sink {
    pub at: u32,
    pub room: usize,
}

type Append = Box<dyn Fn(*const u8, u64, &mut String) + Send + Sync>;

type TextEntry = unsafe extern "C" fn(*mut u8, &TextCall, u64, *mut u8) -> *mut u8;

/// The context of one `CallText`.
pub(crate) struct TextCall {
    sink: Sink,
    append: Append,
}

/// # Safety
/// `frame` is that of the running function, and `cursor` is the end of the text written into the sink so far.
unsafe extern "C" fn call_text(frame: *mut u8, call: &TextCall, word: u64, cursor: *mut u8) -> *mut u8 {
    // SAFETY: the sink is a text slot of this frame, no piece reads it, and pieces write only whole UTF-8.
    unsafe {
        let slot = &mut *frame.add(call.sink.at as usize).cast::<Slot>();
        slot.end_text_at(cursor);
        slot.edit_text(|text| {
            (call.append)(frame, word, text);
            text.reserve(call.sink.room);
            text.as_mut_ptr().add(text.len())
        })
    }
}

/// Writes a float of ordinary size in the room that the rope has, and leaves any other to [`call_text`].
///
/// # Safety
/// As for that.
unsafe extern "C" fn call_shortest<const NOTATION: u8, const IS_SINGLE: bool>(
    frame: *mut u8,
    call: &TextCall,
    bits: u64,
    cursor: *mut u8,
) -> *mut u8 {
    const { assert!(float::ROOM <= TEXT_OVERRUN) };
    let (x, notation) = (f64::from_bits(bits), [Notation::Debug, Notation::Plain, Notation::Json][NOTATION as usize]);
    // SAFETY: the caller's promise. A sink has `TEXT_OVERRUN` bytes past any cursor, and the text is no longer than its
    // piece says.
    unsafe {
        let room = &mut *cursor.cast();
        let length = match IS_SINGLE {
            true => float::put_ordinary(x as f32, notation, room),
            false => float::put_ordinary(x, notation, room),
        };
        length.map_or_else(|| call_text(frame, call, bits, cursor), |length| cursor.add(length))
    }
}

const LONG_COPY: &str = "the copy of a long text";

fn copy_text(value: ValueRef, out: &mut String) {
    let text = value.as_str().unwrap_or("");
    crate::value::reserve_long(out, text.len());
    crate::value::push_text(text, out);
}

impl Rope {
    /// The room that writing this needs, besides what its calls make for themselves.
    pub fn room(&self) -> usize {
        let room = |piece: &Piece| match piece {
            Piece::Choice { yes, no, .. } => yes.room().max(no.room()),
            Piece::Borrowed { is_padded: false, .. } => 0,
            Piece::Borrowed { longest: Some(longest), .. } if *longest > BORROWED_OVERRUN => 0,
            Piece::Stored { longest: None, .. } => USUAL_TEXT,
            piece => piece.longest().unwrap_or(0),
        };
        self.0.iter().map(room).sum()
    }
}

impl Builder {
    /// Appends `rope` at the cursor, and moves the cursor to its end.
    pub fn write(&self, rope: &Rope, sink: Sink) {
        let mut writer = RopeWriter { builder: self, sink, ahead: 0, waiting: Cell::new(None) };
        let start = self.dialect.checked.then(|| writer.length());
        writer.rope(rope);
        writer.settle();
        if let Some(start) = start
            && let Some(longest) = rope.longest()
        {
            self.check_at_most((writer.length() - start).id, self.word(longest as u64));
        }
    }
}

struct RopeWriter<'b> {
    builder: &'b Builder,
    sink: Sink,
    /// Bytes written past the cursor. They fold into the next append's address, so fixed text moves no register.
    ahead: u32,
    /// The last of those bytes, and how many they are, if they have yet to be stored. In a batch, lanes join what follows to
    /// them for less than its own store would cost.
    waiting: Cell<Option<(Int<'b>, usize)>>,
}

impl<'b> RopeWriter<'b> {
    fn load(&self, at: u32) -> Int<'b> {
        self.builder.as_int(self.builder.value(Op::Load { at }, RegClass::Int, &[]))
    }

    /// The length of the sink's text, up to the cursor.
    fn length(&self) -> Int<'b> {
        self.builder.as_int(self.builder.value(Op::Cursor, RegClass::Int, &[]))
            - self.load(self.sink.at + Slot::POINTER)
    }

    /// Emits an append that writes `bytes` from `to` on. In checked mode it first tests that the sink has that room.
    fn append(&self, op: Op, operands: &[Id], to: u32, bytes: u32) {
        self.store_waiting();
        self.check_room(to + bytes);
        self.builder.effect(op, operands);
    }

    fn check_room(&self, bytes: u32) {
        if self.builder.dialect.checked {
            let end = self.length() + u64::from(bytes);
            self.builder.check_at_most(end.id, self.load(self.sink.at + Slot::CAPACITY).id);
        }
    }

    /// Copies a slot's text of at most `longest` bytes in whole blocks.
    fn short_stored(&mut self, at: u32, longest: usize) {
        if self.builder.dialect.checked {
            let [longest, copied] =
                [longest, longest.next_multiple_of(16)].map(|bytes| self.builder.word(bytes as u64));
            self.builder.check_at_most(self.load(at + Slot::LOW).id, longest);
            self.builder.check_at_most(copied, self.load(at + Slot::CAPACITY).id);
        }
        self.copy(self.load(at + Slot::POINTER).id, 0, longest);
        self.advance(self.load(at + Slot::LOW));
    }

    /// Copies a slot's text of any length: in whole blocks if it is short and its buffer has them, and else by a call.
    fn stored(&mut self, at: u32) {
        let is_short = self.load(at + Slot::LOW).le(USUAL_TEXT as u64);
        self.branch(is_short & self.load(at + Slot::CAPACITY).ge(USUAL_TEXT as u64), false, |writer, is_short| {
            if is_short {
                writer.short_stored(at, USUAL_TEXT);
            } else {
                writer.call_with(LONG_COPY, HoleSource::Slot(at), copy_text);
            }
        });
    }

    fn advance(&mut self, bytes: Int) {
        self.store_waiting();
        self.builder.effect(Op::Advance { by: std::mem::take(&mut self.ahead) }, &[bytes.id]);
    }

    fn settle(&mut self) {
        if self.ahead > 0 {
            self.advance(self.builder.as_int(self.builder.word(0)));
        }
    }

    fn branch(&mut self, condition: Int, cold: bool, mut arm: impl FnMut(&mut Self, bool)) {
        self.store_waiting();
        let ahead = self.ahead;
        self.builder.branch(condition.id, cold, |taken| {
            self.ahead = ahead;
            arm(self, taken);
            self.settle();
        });
    }

    fn store(&self, word: Int, to: u32, length: usize) {
        let bytes = length.next_power_of_two() as u8;
        self.append(Op::Put { to, bytes }, &[word.id], to, bytes.max(4).into());
    }

    fn store_waiting(&self) {
        if let Some((word, length)) = self.waiting.take() {
            self.store(word, self.ahead - length as u32, length);
        }
    }

    /// `length` bytes of a word behind those that wait, if all fit in one; and how many come before them.
    fn behind_waiting(&self, word: Int<'b>, length: usize) -> (Int<'b>, usize) {
        match self.waiting.get() {
            Some((first, before)) if length > 0 && before + length <= 8 => {
                self.waiting.set(None);
                (first & (u64::MAX >> (64 - 8 * before)) | word << (8 * before as u64), before)
            }
            _ => {
                self.store_waiting();
                (word, 0)
            }
        }
    }

    /// Writes a word of which at most `length` bytes count, and stays where it is.
    fn put(&self, word: Int<'b>, length: usize) {
        let (word, before) = self.behind_waiting(word, length);
        self.store(word, self.ahead - before as u32, before + length);
    }

    fn put_exactly(&mut self, word: Int<'b>, length: usize) {
        if self.builder.dialect.is_sketch && self.builder.dialect.rounds_and_shuffles && length > 0 {
            let (word, before) = self.behind_waiting(word, length);
            self.waiting.set(Some((word, before + length)));
        } else {
            self.put(word, length);
        }
        self.ahead += length as u32;
    }

    fn copy(&self, source: Id, from: u32, length: usize) {
        for offset in (0..length as u32).step_by(16) {
            let to = self.ahead + offset;
            self.append(Op::PutBlock { to, from: from + offset }, &[source], to, 16);
        }
    }

    fn call(
        &mut self,
        callee: &'static str,
        word: Id,
        append: impl Fn(*const u8, u64, &mut String) + Send + Sync + 'static,
    ) {
        self.call_through(call_text, callee, word, Box::new(append));
    }

    fn call_through(&mut self, entry: TextEntry, callee: &'static str, word: Id, append: Append) {
        self.settle();
        let (builder, call) = (self.builder, Arc::new(TextCall { sink: self.sink, append }));
        let function = builder.word(builder.address_word(entry as *const ()));
        builder.call(Op::CallText, RegClass::Effect, &[function, builder.address_in(call, |call| call), word], callee);
    }

    fn call_with(
        &mut self,
        callee: &'static str,
        source: HoleSource,
        append: impl Fn(ValueRef, &mut String) + Send + Sync + 'static,
    ) {
        match source {
            HoleSource::Slot(at) => self.call(callee, self.builder.word(0), move |frame, _, text| {
                // SAFETY: `at` is a slot of the running function's frame, and is not the sink.
                append(unsafe { &*frame.add(at as usize).cast::<Slot>() }.get(), text)
            }),
            HoleSource::Text { address, length } => {
                // A call takes one word, so the other goes in the room past the cursor.
                self.put(self.builder.as_int(length), 8);
                self.call(callee, address, move |_, address, text| {
                    // SAFETY: the length has just been put there, and a borrowed piece is UTF-8 outside the sink.
                    let borrowed = unsafe {
                        let length = text.as_mut_vec().spare_capacity_mut().as_ptr().cast::<u64>().read_unaligned();
                        let start = std::ptr::with_exposed_provenance(address as usize);
                        str::from_utf8_unchecked(std::slice::from_raw_parts(start, length as usize))
                    };
                    append(ValueRef::Str(borrowed), text);
                });
            }
        }
    }

    fn rope(&mut self, rope: &Rope) {
        let builder = self.builder;
        // A batch runs long enough to pay for more tables.
        let fused = builder.dialect.is_sketch.then(|| rope.fused());
        for piece in &fused.as_ref().unwrap_or(rope).0 {
            match *piece {
                Piece::Literal(ref text) => self.literal(text),
                Piece::Decimal { value, width, .. } => self.decimal(builder.as_int(value), width.into()),
                Piece::Pointed { value, decimals, .. } => self.pointed(builder.as_int(value), decimals.into()),
                Piece::Hex { value, width, upper } => self.hex(builder.as_int(value), width.into(), upper),
                Piece::Uuid { low, high } => {
                    self.append(Op::PutUuid { to: self.ahead }, &[low, high], self.ahead, 36);
                    self.ahead += 36;
                }
                Piece::Digits { word, length } => self.put_exactly(builder.as_int(word), length.into()),
                Piece::LeadingDigits { word, length, .. } => {
                    self.put(builder.as_int(word), 8);
                    self.advance(builder.as_int(length));
                }
                Piece::Fixed { value, decimals } => self.fixed(builder.as_float(value), decimals.into()),
                Piece::Shortest { value, notation, is_single } => {
                    self.shortest(builder.as_float(value), notation, is_single)
                }
                Piece::Entry { index, ref strings } => self.entry(strings, builder.as_int(index)),
                Piece::Choice { condition, ref yes, ref no } => {
                    self.branch(builder.as_int(condition), false, |writer, taken| {
                        writer.rope(if taken { yes } else { no });
                    });
                }
                Piece::Stored { at, longest: Some(longest @ ..=LONGEST_BLOCK_COPY), .. } => {
                    self.short_stored(at, longest)
                }
                Piece::Stored { at, .. } => self.stored(at),
                Piece::Borrowed {
                    address,
                    length,
                    longest: Some(longest @ ..=BORROWED_OVERRUN),
                    is_padded: true,
                    ..
                } => {
                    builder.check_at_most(length, builder.word(longest as u64));
                    self.copy(address, 0, longest);
                    self.advance(builder.as_int(length));
                }
                Piece::Borrowed { address, length, .. } => {
                    self.call_with(LONG_COPY, HoleSource::Text { address, length }, copy_text);
                }
                Piece::Appended { source, ref append } => {
                    let append = append.clone();
                    self.call_with("the writer of a hole", source, move |value, text| append(value, text));
                }
            }
        }
    }

    fn shortest(&mut self, value: Float, notation: Notation, is_single: bool) {
        let (entry, write): (TextEntry, fn(f64, &mut String)) = match (notation, is_single) {
            (Notation::Debug, false) => (call_shortest::<{ Notation::Debug as u8 }, false>, float::write_debug),
            (Notation::Plain, false) => (call_shortest::<{ Notation::Plain as u8 }, false>, float::write_plain),
            (Notation::Json, _) => (call_shortest::<{ Notation::Json as u8 }, false>, float::write_json),
            (Notation::Debug, true) => {
                (call_shortest::<{ Notation::Debug as u8 }, true>, |x, out| float::write_debug(x as f32, out))
            }
            (Notation::Plain, true) => {
                (call_shortest::<{ Notation::Plain as u8 }, true>, |x, out| float::write_plain(x as f32, out))
            }
        };
        self.check_room(self.ahead + float::ROOM as u32);
        let append = Box::new(move |_, bits, text: &mut String| write(f64::from_bits(bits), text));
        self.call_through(entry, "the writer of shortest digits", value.bits().id, append);
    }

    fn literal(&mut self, text: &str) {
        match text.len() {
            0 => {}
            length @ 1..=4 => {
                let word = little_endian(text.as_bytes());
                self.put_exactly(self.builder.as_int(self.builder.word(word)), length);
            }
            length @ 5..=256 => {
                let (base, from) = self.builder.literal(text.as_bytes());
                self.copy(base, from, length);
                self.ahead += length as u32;
            }
            _ => {
                let literal = text.to_owned();
                self.call("the copy of a long literal", self.builder.word(0), move |_, _, text| {
                    text.push_str(&literal)
                });
            }
        }
    }

    fn entry(&mut self, strings: &Strings, index: Int<'b>) {
        let longest = strings.longest();
        if longest > LONGEST_PACKED || strings.len() > 1 << 16 {
            let strings = strings.clone();
            return self.call("the copy of a long entry", index.id, move |_, index, text| {
                text.push_str(&strings[(index as usize).min(strings.len() - 1)]);
            });
        }
        let last_word = if longest < 8 {
            let word = strings.packed().at(index);
            self.put(word, 8);
            word
        } else {
            let (address, stride) = (strings.packed_at(index), strings.stride());
            self.copy(address.id, 0, longest);
            let last = Op::Lookup { skip: stride as u32 / 8 - 1, length: u32::MAX };
            index.sibling(self.builder.value(last, RegClass::Int, &[address.id, self.builder.word(0)]))
        };
        self.advance(last_word >> 56);
    }

    /// One digit a byte, and how many bytes there are, for a number below 10^8.
    fn digits(&self, number: Int<'b>) -> (Int<'b>, usize) {
        match number.greatest() {
            0..10 => (number, 1),
            10..100 => {
                let tens = (number * 103) >> 10;
                (tens * 1u64.wrapping_sub(10 << 8) + (number << 8), 2)
            }
            100..10_000 => (number.sibling(self.builder.unary(UnaryOp::FourDigits, number.id)), 4),
            _ => (number.sibling(self.builder.unary(UnaryOp::EightDigits, number.id)), 8),
        }
    }

    /// Writes digits without their leading zeros, but at least `width` of them and at most `most`.
    fn group(&mut self, (digits, count): (Int<'b>, usize), most: usize, width: usize) {
        let zeros = ASCII_ZEROS >> (64 - 8 * count);
        let width = width.max(1);
        if width >= most.min(count) {
            self.literal(&"0".repeat(width.saturating_sub(count)));
            let kept = width.min(count);
            return self.put_exactly((digits | zeros) >> (8 * (count - kept) as u64), kept);
        }
        self.trimmed((digits, count), most.min(count), digits.constant(1 << (8 * (count - width))));
    }

    /// Writes digits from the first that is not 0, or from the byte that `stop` has a bit in if that comes before. They are
    /// at most `most`.
    fn trimmed(&mut self, (digits, count): (Int<'b>, usize), most: usize, stop: Int<'b>) {
        let zeros = ASCII_ZEROS >> (64 - 8 * count);
        let first = self.builder.unary(UnaryOp::TrailingZeros, (digits | stop).id);
        let skipped = digits.sibling(first) & 56;
        self.put((digits | zeros) >> skipped, most);
        self.ahead += count as u32;
        self.advance(0 - (skipped >> 3));
    }

    fn decimal(&mut self, number: Int<'b>, width: usize) {
        if number.greatest() < EIGHT_DIGITS {
            return self.group(self.digits(number), decimal_digits(number.greatest()), width);
        }
        let (high, low) = (number / EIGHT_DIGITS, self.digits(number % EIGHT_DIGITS));
        // A number that is drawn from so short a range would often take the other branch.
        if high.greatest() < 100 && width <= 8 {
            let (digits, count) = self.digits(high);
            self.trimmed((digits, count), count, high.constant(1 << (8 * count)));
            return self.trimmed(low, 8, high.select(1, 1 << (8 * (8 - width.max(1)))));
        }
        let long = if width > 8 { high.constant(1) } else { high };
        self.branch(long, false, |writer, long| {
            if long {
                writer.decimal(high, width.saturating_sub(8));
            }
            writer.group(low, 8, if long { 8 } else { width });
        });
    }

    fn hex(&mut self, number: Int<'b>, width: u64, upper: bool) {
        let width = width.max(1);
        let fixed = number.greatest().checked_shr(4 * width as u32).unwrap_or(0) == 0;
        let unused_bits = match fixed {
            true => number.constant(64 - 4 * width),
            false => (number | 1 << (4 * (width - 1))).leading_zeros() & 60,
        };
        self.append(Op::PutHex { to: self.ahead, upper }, &[(number << unused_bits).id], self.ahead, 16);
        match fixed {
            true => self.ahead += width as u32,
            false => {
                self.ahead += 16;
                self.advance(0 - (unused_bits >> 2));
            }
        }
    }

    /// Scales and rounds to an integer, unless the scaling's own rounding could have decided a tie.
    fn fixed(&mut self, value: Float<'b>, decimals: usize) {
        const EXACTLY: &str = "the exact writer of decimals";
        let exactly = move |_, bits, text: &mut String| float::write_fixed(f64::from_bits(bits), decimals, text);
        if decimals > 9 {
            return self.call(EXACTLY, value.bits().id, exactly);
        }
        // Below 2^40 the product is within 2^-14 of the real one, and adding 2^52 leaves it rounded in the low bits.
        const SHIFTER: f64 = (1u64 << 52) as f64;
        const LIMIT: u64 = 1 << 40;
        let unit = 10u64.pow(decimals as u32);
        let scaled = value.abs() * unit as f64;
        let shifted = scaled + SHIFTER;
        let safe = (scaled - (shifted - SHIFTER)).abs().lt(0.499) & scaled.lt((LIMIT - 1) as f64);
        let greatest = scaled.bounds().map_or(LIMIT, |(_, high)| (high as u64).saturating_add(1).min(LIMIT));
        self.branch(safe.eq(0), true, |writer, unsafe_to_round| {
            if unsafe_to_round {
                return writer.call(EXACTLY, value.bits().id, exactly);
            }
            if !value.bounds().is_some_and(|(low, _)| low > 0.0) {
                writer.put(safe.constant(b'-'.into()), 1);
                writer.advance(value.bits() >> 63);
            }
            // The mask changes nothing here, and tells the simplifier how many digits there can be.
            let number = shifted.bits() & (u64::MAX >> (greatest.min(LIMIT - 1)).leading_zeros());
            if decimals > 0 { writer.pointed(number, decimals) } else { writer.decimal(number, 0) }
        });
    }

    /// Writes a number with a point before its last `decimals` digits, which are from 1 to 18.
    fn pointed(&mut self, number: Int<'b>, decimals: usize) {
        if number.greatest() >= EIGHT_DIGITS {
            let unit = 10u64.pow(decimals as u32);
            self.decimal(number / unit, 0);
            self.literal(".");
            return self.decimal(number % unit, decimals);
        }
        let (digits, count) = self.digits(number);
        if decimals >= count {
            self.literal("0.");
            return self.group((digits, count), count, decimals);
        }
        let whole = count - decimals;
        self.group((digits, whole), whole, 0);
        self.put_exactly(((digits | ASCII_ZEROS) >> (8 * whole as u64)) << 8 | u64::from(b'.'), decimals + 1);
    }
}
