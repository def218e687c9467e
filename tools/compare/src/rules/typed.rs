//! Each rule with its own Rust types: ours, by hand and from Cranelift.

use std::cell::RefCell;
use std::hint::black_box;

use by_hand::rules::{self, FIELDS, Texts};
use dynadat::{Column, Fields, InputColumn, TypedFunction, Value};
use measure::Failure;
use measure::clock::Contender;

use super::race::{build, check, entrant};
use super::requests::{Aligned, REQUESTS, Requests, float, text, word};
use super::{cranelift, expressions, frames, program_of};
use crate::table::{Entrants, Table};

/// A batch that fits the caches, and one that is long enough to hide what Python adds to each call.
const BATCHES: [(&str, usize); 2] = [("columns", REQUESTS), ("long-columns", 1 << 20)];

const SUCCEEDS: &str = "the rule cannot fail";

fn function<A: Fields, R: Fields>(requests: &Requests) -> Result<TypedFunction<A, R>, Failure> {
    Ok(program_of(&requests.source)?.function(&requests.names(), &[requests.rule])?)
}

/// An entrant whose call stands in the timing loop itself. rustc would otherwise decide that for each by its size.
macro_rules! inlined {
    ($name:literal, $requests:ident, |$place:ident| $call:expr) => {
        entrant(
            $name,
            $requests,
            #[inline(always)]
            move |$place| $call,
        )
    };
}

/// Adds the contenders that take any rule, and times the calls and the compiles.
fn calls<'a, A: Fields, R: Fields>(
    table: &Table,
    requests: &'a Requests,
    mut typed: Entrants<'a>,
) -> Result<(), Failure> {
    let mut untyped = program_of(&requests.source)?.untyped_function(&requests.names(), &[requests.rule])?;
    let values: Vec<Vec<_>> = requests.rows.iter().map(|row| row.iter().map(Value::as_ref).collect()).collect();
    typed.push(entrant("dynadat, untyped", requests, move |place| {
        match untyped.call(&values[place]).expect(SUCCEEDS).get(0) {
            dynadat::ValueRef::F64(result) => result,
            truth => f64::from(truth == dynadat::ValueRef::Bool(true) || truth == dynadat::ValueRef::U64(1)),
        }
    })?);
    let mut compiles = vec![
        build("dynadat", || function::<A, R>(requests).is_ok()),
        build("Cranelift, from its IR", || cranelift::compile(requests.rule).is_ok()),
    ];
    expressions::enter(requests, &mut typed, &mut compiles)?;
    table.add(requests.rule, "call", typed, Vec::new());
    table.add(requests.rule, "compile", compiles, Vec::new());
    Ok(())
}

type ReadRow<T> = fn(&[T], usize) -> f64;
type Fill<'a, T> = &'a mut dyn FnMut(&mut [T]);

/// Checks and times two ways to fill a column, of which `result` reads a row.
fn columns<T: Copy + Default>(
    table: &Table,
    requests: &Requests,
    (measure, rows): (&str, usize),
    (length, result): (usize, ReadRow<T>),
    ways: [Fill<T>; 2],
) -> Result<(), Failure> {
    // Both fill the same column, since where it lies beside the others changes the time.
    let column = &RefCell::new(Aligned::new((0..length).map(|_| T::default())));
    let mut entrants = Entrants::new();
    for (name, fill) in ["dynadat", "Rust"].into_iter().zip(ways) {
        column.borrow_mut().fill(T::default());
        fill(&mut column.borrow_mut());
        check(name, requests, (0..rows).map(|row| result(&column.borrow(), row)))?;
        entrants.push((name, Contender::new(move |_| fill(black_box(&mut column.borrow_mut()))).doing(rows as u64)));
    }
    table.add(requests.rule, measure, entrants, frames::time(requests, rows)?);
    Ok(())
}

fn batches(table: &Table) -> impl Iterator<Item = (&'static str, usize)> {
    BATCHES.into_iter().filter(|(measure, _)| table.wants(measure))
}

pub fn quote(table: &Table) -> Result<(), Failure> {
    type Request = (f64, f64, u64, f64);
    let requests = &Requests::new("quote", |place, random| match place {
        0 | 1 => (100.0 + place as f64 + (random % 100) as f64 / 100.0).into(),
        2 => (random % 2000).into(),
        _ => ((random % 200) as f64 / 100.0 - 1.0).into(),
    })?;
    let request = |row: &Vec<Value>| (float(&row[0]), float(&row[1]), word(&row[2]), float(&row[3]));
    let all: [Request; REQUESTS] = std::array::from_fn(|place| request(&requests.rows[place]));
    let mut ours = function::<Request, f64>(requests)?;
    let (mut called, by_hand) = (ours.clone(), black_box(rules::quote as fn(_, _, _, _) -> _));
    let code = cranelift::compile("quote")?;
    // SAFETY: that is the signature that it was built with.
    let jitted: extern "C" fn(f64, f64, u64, f64) -> f64 = unsafe { code.function() };
    let entrants = vec![
        inlined!("dynadat", requests, |place| called.call(all[place]).expect(SUCCEEDS))?,
        inlined!("Rust", requests, |place| by_hand(all[place].0, all[place].1, all[place].2, all[place].3))?,
        inlined!("Cranelift", requests, |place| jitted(all[place].0, all[place].1, all[place].2, all[place].3))?,
    ];
    calls::<Request, f64>(table, requests, entrants)?;

    for batch @ (_, rows) in batches(table) {
        let ([bids, asks, risks], sizes) =
            ([0, 1, 3].map(|place| requests.numbers(place, rows, float)), requests.numbers(2, rows, word));
        let mut ours = |quotes: &mut [f64]| {
            ours.call_columns((&bids[..], &asks[..], &sizes[..], &risks[..]), quotes).expect(SUCCEEDS)
        };
        let mut by_hand = |quotes: &mut [f64]| rules::quote_columns(&bids, &asks, &sizes, &risks, quotes);
        columns(table, requests, batch, (rows, |quotes: &[f64], row| quotes[row]), [&mut ours, &mut by_hand])?;
    }
    Ok(())
}

pub fn review(table: &Table) -> Result<(), Failure> {
    type Request<'a> = (f64, u32, &'a str, &'a str);
    const COUNTRIES: [&str; 8] = ["US", "US", "US", "CA", "GB", "DE", "BR", "JP"];
    const PATHS: [&str; 5] = ["/pay/card", "/pay/transfer/instant", "/pay/wallet", "/refund/card", "/"];
    let requests = &Requests::new("review", |place, random| match place {
        0 => ((random % 300_000) as f64 / 100.0).into(),
        1 => (random % 4).into(),
        2 => COUNTRIES[random as usize % COUNTRIES.len()].into(),
        _ => PATHS[random as usize % PATHS.len()].into(),
    })?;
    let all: [Request; REQUESTS] = std::array::from_fn(|place| {
        let row = &requests.rows[place];
        (float(&row[0]), word(&row[1]) as u32, text(&row[2]), text(&row[3]))
    });
    let mut ours = function::<Request, bool>(requests)?;
    let (mut called, by_hand) = (ours.clone(), black_box(rules::review as fn(_, _, &str, &str) -> _));
    let code = cranelift::compile("review")?;
    // SAFETY: that is the signature that it was built with.
    let jitted: extern "C" fn(f64, u64, *const u8, usize, *const u8, usize) -> bool = unsafe { code.function() };
    let entrants = vec![
        inlined!("dynadat", requests, |place| called.call(all[place]).expect(SUCCEEDS))?,
        inlined!("Rust", requests, |place| by_hand(all[place].0, all[place].1, all[place].2, all[place].3))?,
        inlined!("Cranelift", requests, |place| {
            let (amount, attempts, country, path) = all[place];
            jitted(amount, attempts.into(), country.as_ptr(), country.len(), path.as_ptr(), path.len())
        })?,
    ];
    calls::<Request, bool>(table, requests, entrants)?;

    for batch @ (_, rows) in batches(table) {
        let (amounts, attempts) =
            (requests.numbers(0, rows, float), requests.numbers(1, rows, |value| word(value) as u32));
        let texts = [2, 3].map(|place| requests.texts(place, rows));
        let mut ours = |held: &mut [u8]| {
            let [countries, paths] =
                texts.each_ref().map(|(offsets, all)| InputColumn::texts(offsets, all).expect("they are sound"));
            ours.call_columns((&amounts[..], &attempts[..], countries, paths), Column::bits(held)).expect(SUCCEEDS);
        };
        let [countries, paths] = texts.each_ref().map(|(offsets, all)| Texts { offsets, bytes: all.as_bytes() });
        let mut by_hand = |held: &mut [u8]| rules::review_columns(&amounts, &attempts, countries, paths, held);
        columns(
            table,
            requests,
            batch,
            (rows / 8, |held: &[u8], row| (held[row / 8] >> (row % 8) & 1).into()),
            [&mut ours, &mut by_hand],
        )?;
    }
    Ok(())
}

pub fn score(table: &Table) -> Result<(), Failure> {
    type Request = [Option<f64>; FIELDS];
    let requests =
        &Requests::new(
            "score",
            |_, random| if random % 5 == 0 { Value::None } else { ((random % 10_000) as f64 / 100.0).into() },
        )?;
    let all: Vec<Request> =
        requests.rows.iter().map(|row| std::array::from_fn(|place| row[place].as_ref().as_f64())).collect();
    let all = <&[Request; REQUESTS]>::try_from(&all[..])?;
    let pairs = Vec::from_iter(
        all.iter().map(|row| row.map(|field| [u64::from(field.is_some()), field.unwrap_or(0.0).to_bits()])),
    );
    let mut ours = function::<Request, f64>(requests)?;
    let (mut called, by_hand) = (ours.clone(), black_box(rules::score as fn(&Request) -> _));
    let code = cranelift::compile("score")?;
    // SAFETY: that is the signature that it was built with.
    let jitted: extern "C" fn(&[[u64; 2]; FIELDS]) -> f64 = unsafe { code.function() };
    let entrants = vec![
        inlined!("dynadat", requests, |place| called.call(all[place]).expect(SUCCEEDS))?,
        inlined!("Rust", requests, |place| by_hand(&all[place]))?,
        inlined!("Cranelift", requests, |place| jitted(&pairs[place]))?,
    ];
    calls::<Request, f64>(table, requests, entrants)?;

    for batch @ (_, rows) in batches(table) {
        let fields: [Aligned<f64>; FIELDS] = std::array::from_fn(|place| requests.numbers(place, rows, float));
        let validity: [_; FIELDS] = std::array::from_fn(|place| requests.validity(place, rows));
        let (fields, validity) = (fields.each_ref().map(|field| &field[..]), validity.each_ref().map(Vec::as_slice));
        let mut ours = |scores: &mut [f64]| {
            let columns: [_; FIELDS] =
                std::array::from_fn(|place| InputColumn::from(fields[place]).with_validity(validity[place], 0));
            ours.call_columns(&columns[..], scores).expect(SUCCEEDS);
        };
        let mut by_hand = |scores: &mut [f64]| rules::score_columns(&fields, &validity, scores);
        columns(table, requests, batch, (rows, |scores: &[f64], row| scores[row]), [&mut ours, &mut by_hand])?;
    }
    Ok(())
}
