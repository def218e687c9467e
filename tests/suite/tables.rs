//! Tables in the library: their rows against plain loops, their keys, and what parents hand to children.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use dynadat::{
    Column, Compiler, Engine, LoadOptions, Module, Node, Options, Program, RowFormat, Table, TableReader, TextColumn,
};

use crate::common::{engines, lowered, with_nodes};
use crate::random::Random;

fn program(source: &str, engine: Engine) -> Program {
    Compiler::new(source).program(engine).unwrap_or_else(|error| panic!("{error}"))
}

fn reader(table: &Table) -> TableReader {
    let names: Vec<_> = table.columns().iter().map(|column| &*column.name).collect();
    table.read(&names, table.top_rows()).unwrap()
}

fn rest(reader: &mut TableReader) -> String {
    let mut text = String::new();
    reader.write_rows(RowFormat::Csv, usize::MAX, &mut text).unwrap_or_else(|error| panic!("{error}"));
    text
}

fn csv(program: &Program, table: &str) -> String {
    rest(&mut reader(&program.table(table).unwrap()))
}

/// The text of a table, which every engine must agree on.
fn agreed(source: &str, table: &str) -> String {
    let texts: BTreeSet<_> = engines().into_iter().map(|engine| csv(&program(source, engine), table)).collect();
    assert_eq!(texts.len(), 1, "{texts:#?}");
    texts.into_iter().next().unwrap()
}

const FAMILY: &str = r#"
    param regions = 70
    table region rows regions {
        key id := row + 100
        name   := "r{row}"
        shops  := count(shop)
        sales  := count(sale)
        total  := sum(sale.amount)
        best   := max(shop.total)
    }
    table shop in region rows (row * 7) % 5 {
        key region_id := region.id
        key number    := row
        total         := sum(sale.amount)
        least         := min(sale._signed)
        noted         := count(sale.note)
        last_note     := max(sale.note)
    }
    table sale in shop rows (region.row + shop.row * 11) % 13 {
        amount  := id * 3 + number + row
        _signed := amount as i64 - 400
        note    := if row % 3 == 1 { "{name}/{row}" }
        rest    := shop.total - amount
        of_all  := region.total
    }"#;

#[test]
fn three_generations_equal_plain_loops() {
    let [mut regions, mut shops, mut sales] = [const { String::new() }; 3];
    let shown = |value: Option<String>| value.unwrap_or_default();
    for region in 0..70 {
        let amounts = |shop: i64| (0..(region + shop * 11) % 13).map(move |sale| (region + 100) * 3 + shop + sale);
        let own_shops = 0..region * 7 % 5;
        let total: i64 = own_shops.clone().flat_map(amounts).sum();
        let best = own_shops.clone().map(|shop| amounts(shop).sum::<i64>()).max().map(|best| best.to_string());
        let count = own_shops.clone().flat_map(amounts).count();
        writeln!(regions, "{},r{region},{},{count},{total},{}", region + 100, own_shops.end, shown(best)).unwrap();
        for shop in own_shops {
            let note = |sale: usize| (sale % 3 == 1).then(|| format!("r{region}/{sale}"));
            let (sum, notes) = (amounts(shop).sum::<i64>(), (0..amounts(shop).count()).filter_map(note));
            let least = shown(amounts(shop).min().map(|least| (least - 400).to_string()));
            let (noted, last) = (notes.clone().count(), shown(notes.max()));
            writeln!(shops, "{},{shop},{sum},{least},{noted},{last}", region + 100).unwrap();
            for (sale, amount) in amounts(shop).enumerate() {
                writeln!(sales, "{amount},{},{},{total}", shown(note(sale)), sum - amount).unwrap();
            }
        }
    }
    assert_eq!(agreed(FAMILY, "region"), regions);
    assert_eq!(agreed(FAMILY, "shop"), shops);
    assert_eq!(agreed(FAMILY, "sale"), sales);
}

#[test]
fn shards_pieces_and_skips_give_the_rows_of_the_whole() {
    for engine in engines() {
        for table in program(FAMILY, engine).tables() {
            let (mut reader, mut sharded) = (reader(&table), String::new());
            let whole = rest(&mut reader);
            for shard in 0..9 {
                reader.restart(table.shard(shard, 9)).unwrap();
                while reader.write_rows(RowFormat::Csv, 1 + 5 * shard as usize, &mut sharded).unwrap() > 0 {}
            }
            assert_eq!(sharded, whole);
            let lines: Vec<_> = whole.split_inclusive('\n').collect();
            assert_eq!(table.count_rows(table.top_rows()).unwrap(), lines.len() as u64);
            for skipped in [0, 1, 17, lines.len() - 1, lines.len()] {
                reader.restart(table.top_rows()).unwrap();
                assert_eq!(reader.skip(skipped as u64).unwrap(), skipped as u64);
                assert_eq!((rest(&mut reader), reader.position()), (lines[skipped..].concat(), lines.len() as u64));
            }
        }
    }
}

#[test]
fn only_the_columns_asked_for_are_computed() {
    let source =
        "table t rows 3 {}  table c in t rows 2 { bad := 1 / (row - row)  n := t.row  s := if row == 1 { \"x{n}\" } }";
    for engine in engines() {
        let (mut numbers, mut texts, mut valid) = ([9u64; 5], TextColumn::default(), [false; 5]);
        let mut reader = program(source, engine).table("c").unwrap().read(&["s", "n"], 1..3).unwrap();
        let columns = &mut [Column::from(&mut texts).with_validity(&mut valid), numbers[..].as_mut().into()];
        assert_eq!(reader.fill(5, columns).unwrap(), 4);
        assert_eq!((numbers, valid), ([1, 1, 2, 2, 9], [false, true, false, true, false]));
        assert_eq!(Vec::from_iter(texts.iter()), ["", "x1", "", "x2"]);
    }
}

#[test]
fn a_parent_with_more_children_than_memory_is_read_in_pieces() {
    let source = "table t rows 2 {}  table c in t rows 1_000_000_000_000 { parent := t.row  n := row }";
    let table = program(source, Engine::Auto).table("c").unwrap();
    let (mut reader, mut text) = (reader(&table), String::new());
    reader.skip(999_999_999_999).unwrap();
    reader.write_rows(RowFormat::Csv, 2, &mut text).unwrap();
    assert_eq!((&*text, table.count_rows(0..2).unwrap()), ("0,999999999999\n1,0\n", 2_000_000_000_000));
}

#[test]
fn a_costly_value_is_computed_once_for_each_ancestor() {
    let source = "table a rows 5 { x := costly(row) }
                  table b in a rows 3 { y := costly(x + row)  z := \"{costly(y)}\" }
                  table c in b rows 700 { all := x + y + row  text := z }";
    for engine in engines() {
        let calls = Arc::new(AtomicU64::new(0));
        let counted = calls.clone();
        let options = with_nodes([Node::function("costly(n: u64) -> u64", "", move |n: u64| {
            counted.fetch_add(1, Relaxed);
            n * 2
        })]);
        let text = csv(&Compiler::new(source).options(options).program(engine).unwrap(), "c");
        assert_eq!((text.lines().count(), text.lines().last()), (10_500, Some("727,40")));
        assert_eq!(calls.load(Relaxed), 5 + 2 * 15, "on {engine}");
    }
}

#[test]
fn handed_text_leaves_room_for_many_children_and_may_be_long() {
    for width in [8, 3000] {
        let source = format!(
            "table p rows 2 {{ _word := str_upper(\"{{row:>{width}}}\")  last := max(c.tag)  n := sum(c.size) }}
             table c in p rows 5000 {{ tag := \"{{p._word}}/{{row}}\"  size := length(tag) }}"
        );
        let digits = 10 + 90 * 2 + 900 * 3 + 4000 * 4;
        let line = |row| format!("{row:>width$}/999,{}\n", 5000 * (width + 1) + digits);
        assert_eq!(agreed(&source, "p").replace('"', ""), line(0) + &line(1));
    }
}

#[test]
fn a_parents_failure_or_none_shows_only_where_a_child_needs_it() {
    let source = r#"table t rows 3 { _share := "{100 / row}"  _maybe := if row != 1 { "{row}" } }
                    table c in t rows 2 { share := if t.row > 0 { _share } else { "-" }  maybe := _maybe ?? "?" }"#;
    assert_eq!(agreed(source, "c"), "-,0\n-,0\n100,?\n100,?\n50,2\n50,2\n");
}

#[test]
fn tables_read_each_other_themselves_and_the_program() {
    let source = r#"
        param scale = 1.5
        prefix := upper("p{scale * 2}")
        twice(n: u64) -> (m: u64) := { m := n * 2 + b[0].one }
        table a rows scale * 2 { key id := twice(row)  next := a[(row + 1) % rows(a)].id  of_b := b[row % 2].name }
        table b rows 2.4 { one := 1  name := "{prefix}:{a[row].id}"  maybe := a[if row == 0 { 2 }].id  all := rows(c) }
        table c in a rows id { x := row }
        table d rows rows(c) / 3 { one := b[if row == 0 { 0 }].one }"#;
    assert_eq!(agreed(source, "a"), "1,3,P3.0:1\n3,5,P3.0:3\n5,1,P3.0:1\n");
    assert_eq!(agreed(source, "b"), "1,P3.0:1,5,9\n1,P3.0:3,,9\n");
    assert_eq!(agreed(source, "d"), "1\n\n\n");
}

#[test]
fn a_program_reads_its_tables_too() {
    let source = "table t rows 10 { total := sum(c.x) }  table c in t rows row { x := row * 0.5 }  y := t[n].total";
    for engine in engines() {
        let mut text = String::new();
        let mut selection = program(source, engine).create_selection(&["y"]).unwrap();
        selection.write_rows(RowFormat::Csv, 0, 5, &mut text).unwrap();
        assert_eq!(text, "0.0\n0.0\n0.5\n1.5\n3.0\n");
    }
}

#[test]
fn the_words_of_tables_are_not_reserved() {
    let source = "input n\nkey := 1\ntable := \"{a[0].b}\"\nrows := key + 1\nsum(x: u64) -> (y: u64) := { y := x + 1 }\ns := sum(rows)";
    let mut kernel = dynadat::compile(source).unwrap();
    assert_eq!(kernel.pull("table").unwrap(), "{a[0].b}".into());
    assert_eq!(crate::common::number(&mut *kernel, "s"), 3);
}

const KEYED: &str = r#"
    table part rows 10 { key id := row + 1  name := "p" }
    table stock rows 40 { key part_id := part[row / 4].id  key depot := row % 4  boss := if row > 0 { stock[0].depot } }
    table orders rows 20 {
        key id := row + 1
        gift   := if draw.chance(0.5) { part[draw.row(part)].id }
        sure   := gift ?? 0
        other  := part[row % 10].id + 1
        first  := min(item.line)
        total  := sum(item.line)
    }
    table item in orders rows 2 {
        key order_id := orders.id
        key line     := row + 1
        _stock       := draw.row(stock, skew: 0.9)
        depot        := stock[_stock].depot
        part_id      := stock[_stock].part_id
        mixed        := stock[draw.row(stock)].depot
    }
    table note in item rows 1 { line := item.line  order_id := orders.id }"#;

#[test]
fn keys_and_nulls_are_found() {
    let stored = lowered(KEYED);
    let modules = [
        Module::from_bytecode(&stored.to_bytecode().unwrap(), &LoadOptions::default()).unwrap(),
        Module::from_text(&stored.to_text().unwrap(), &LoadOptions::default()).unwrap(),
        stored,
    ];
    for (module, engine) in modules.into_iter().zip(engines().into_iter().cycle()) {
        let (loaded, mut found) = (Compiler::from_module(module).program(engine).unwrap(), String::new());
        for table in loaded.tables() {
            let nullable = table.columns().iter().filter(|column| column.is_nullable).map(|column| &*column.name);
            write!(found, "{} key {:?} null {:?}", table.name(), table.primary_key(), Vec::from_iter(nullable))
                .unwrap();
            for key in table.foreign_keys() {
                write!(found, " {:?} -> {}", key.columns, key.table).unwrap();
            }
            found.push('\n');
            assert_eq!(csv(&loaded, table.name()), csv(&program(KEYED, Engine::Interpreter), table.name()));
        }
        expect_test::expect![[r#"
            part key ["id"] null []
            stock key ["part_id", "depot"] null ["boss"] ["part_id"] -> part
            orders key ["id"] null ["gift", "first"] ["gift"] -> part
            item key ["order_id", "line"] null [] ["order_id"] -> orders ["part_id"] -> part ["part_id", "depot"] -> stock
            note key [] null [] ["order_id"] -> orders ["order_id", "line"] -> item
        "#]].assert_eq(&found);
    }
}

#[test]
fn a_childs_draws_never_repeat_and_depend_on_the_table_and_the_seed() {
    let source = "table a rows 50 { x := draw.int(0, 1P) }  table b rows 50 { x := draw.int(0, 1P) }
                  table c in a rows 50 { x := draw.int(0, 1P) }";
    let mut values = BTreeSet::new();
    for seed in [0, 1] {
        let mut options = Options::default();
        options.seed = Some(seed);
        let seeded = Compiler::from_module(lowered(source)).options(options).program(Engine::Auto).unwrap();
        for table in ["a", "b", "c"] {
            values.extend(csv(&seeded, table).lines().map(String::from));
        }
    }
    assert_eq!(values.len(), 2 * (50 + 50 + 2500));
}

#[test]
fn a_drawn_column_is_the_same_wherever_it_is_read() {
    let source = "table a rows 200 { x := draw.unique(1, 200)  y := draw.text(5, 20) }
                  table b rows 200 { x := a[row].x  y := a[row].y }  table c in a rows 1 { x := a.x  y := a.y }";
    let own = agreed(source, "a");
    assert_eq!((agreed(source, "b"), agreed(source, "c")), (own.clone(), own));
}

#[test]
fn a_failure_names_its_row_and_keeps_those_before_it() {
    let cases = [
        ("table t rows 900 { x := 1 / (row ^ 700) }", "t", 700, "row 700 of `t`: division by zero"),
        (
            "table t rows 9 {}  table c in t rows 99 { x := 1 / (t.row * 99 + row ^ 400) }",
            "c",
            400,
            "row 4 of `c` in row 4 of `t`: division",
        ),
        (
            "table t rows 900 {}  table c in t rows 2 - row as i64 { x := 1 }",
            "c",
            3,
            "row 3 of `t`: a count of rows is negative",
        ),
        (
            "table t rows 9 {}  table c in t rows row * 1e300 { x := 1 }",
            "c",
            0,
            "row 1 of `t`: a count of rows is not a number of at most",
        ),
        (
            "table t rows 900 { x := u[row].y }  table u rows 600 { y := 1 }",
            "t",
            600,
            "row 600 of `t`: `u` has the rows 0 to 599, and no row 600",
        ),
        (
            "table t rows 900 { x := sum(c.y) }  table c in t rows 2 { y := 1 / (t.row ^ 300) }",
            "t",
            300,
            "row 300 of `t`: division by zero (guard it with `if`), in `c.y`",
        ),
        (
            "table t rows 900 { x := sum(c.y) }  table c in t rows row { y := 1 << 56 }",
            "t",
            256,
            "row 256 of `t`: the sum overflows",
        ),
        ("table t rows 9 { x := sum(c.y) }  table c in t rows row * 1P { y := 1 }", "t", 1, "the limit `row_work`"),
    ];
    for (source, table, rows, message) in cases {
        let mut errors = BTreeSet::new();
        for engine in engines() {
            let (mut reader, mut text) = (reader(&program(source, engine).table(table).unwrap()), String::new());
            let error = reader.write_rows(RowFormat::Csv, 5000, &mut text).unwrap_err().to_string();
            assert_eq!((text.lines().count(), reader.position()), (rows, rows as u64), "{source} on {engine}");
            assert!(error.contains(message), "{source} on {engine}: {error}");
            assert_eq!(reader.skip(1).unwrap_err().to_string(), error);
            errors.insert(error);
        }
        assert_eq!(errors.len(), 1, "{errors:#?}");
    }
}

#[test]
fn a_host_is_told_what_it_asked_for_wrongly() {
    let program = program(FAMILY, Engine::Auto);
    let sale = program.table("sale").unwrap();
    assert_eq!(
        program.table("sales").unwrap_err().to_string(),
        "the program has no table `sales`; did you mean `sale`?"
    );
    let unknown = sale.read(&["amont"], 0..1).unwrap_err().to_string();
    assert_eq!(unknown, "the table `sale` has no column `amont`; did you mean `amount`?");
    assert_eq!(sale.read(&[], 0..71).unwrap_err().to_string(), "expected rows of `region` within 0..70, found 0..71");
}

fn random_choice(random: &mut Random, depth: u64) -> String {
    let form = if depth == 0 { 0 } else { random.below(5) };
    let mut inner = || random_choice(random, depth - 1);
    match form {
        0 => random.pick(&["\"a\"", "\"b\"", "\"c d\"", "p.kind"]).into(),
        1 => format!("draw.choice({}, {}, {})", inner(), inner(), inner()),
        2 => format!("draw.weighted({}: 3, none: 1, {}: 2)", inner(), inner()),
        3 => format!("(if row % 3 == 1 {{ {} }})", inner()),
        _ => format!("({} ?? {})", inner(), inner()),
    }
}

#[test]
fn a_coded_column_gives_the_places_of_its_strings() {
    let (mut random, mut coded) = (Random::new(1), 0);
    for _ in 0..30 {
        let parent = r#"table p rows 9 { kind := draw.choice("x", "a") }"#;
        let source = format!("{parent} table c in p rows 4 {{ text := {} }}", random_choice(&mut random, 2));
        for engine in engines() {
            let table = program(&source, engine).table("c").unwrap();
            let Some(choices) = table.columns()[0].choices.clone() else { continue };
            let places = rest(&mut table.read_coded(&["text"], 0..9).unwrap());
            let decoded = places.lines().map(|place| place.parse().map_or(place, |place: usize| &choices[place]));
            assert!(decoded.eq(rest(&mut reader(&table)).lines()), "{source}");
            coded += 1;
        }
    }
    assert!(coded > 20 * engines().len(), "{coded}");
}
