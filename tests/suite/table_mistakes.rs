//! What a build says of each mistake in a table.

use std::fmt::Write;

use dynadat::{Compiler, Engine};

const MISTAKES: &str = r#"
table t rows 3 { x := u[0].y }
table t rows 3 { x := t[0].yy  y := 1 }
table t rows 3 { x := tt.y }
table c in parent rows 3 { x := 1 }
table t rows 3 { a := b  b := a }
table t rows 3 { a := if row > 0 { t[row - 1].a } else { 0 } }
table t rows 3 { total := sum(c.x) }  table c in t rows 2 { x := t.total }
table t rows 3 {}  table c in t rows count(c) { x := 1 }
table a rows rows(b) {}  table b rows rows(a) {}
table a in b rows 1 {}  table b in a rows 1 {}
table t rows 3 { x := t[3].y  y := 1 }
table t rows 3 { x := t[-1].y  y := 1 }
table t rows 3 { x := t[0.5].y  y := 1 }
table t rows -3 { x := 1 }
table t rows 1e30 { x := 1 }
table t rows "3" { x := 1 }
table t rows draw.int(1, 3) { x := 1 }
table t rows 3 {}  table c in t rows counter() { x := 1 }
table t rows 3 { x := draw.row(u) }  table u rows 0 { y := 1 }
table t rows 3 { x := c[0].y }  table c in t rows 2 { y := 1 }
table t rows 3 { x := draw.row(c) }  table c in t rows 2 { y := 1 }
table t rows 3 {}  table c in t rows 2 { y := draw.unique(1, 9) }
table t rows 3 { x := c.y }  table c in t rows 2 { y := 1 }
table t rows 3 { x := u.y }  table u rows 2 { y := 1 }
table t rows 3 { x := u }  table u rows 2 { y := 1 }
table t rows 3 { x := sum(u.y) }  table u rows 2 { y := 1 }
table t rows 3 { x := sum(c) }  table c in t rows 2 { y := 1 }
table t rows 3 { x := count(cc) }  table c in t rows 2 { y := 1 }
table t rows 3 { x := sum(c.y) }  table c in t rows 2 { y := "a" }
table t rows 3 { n := counter() }  table c in t rows 2 { y := t.n }
table t rows 3 { n := log_info(row) }  table c in t rows 2 { y := t.n }
extern e: u64 = 1  table t rows 3 { x := e }
table t rows 3 { const x := 1 }
table t rows 3 { table u rows 1 { x := 1 } }
table t rows 3 { key _x := 1 }
key x := 1
table t rows 3 { x := 1  X := 2 }
table t rows 3 {}  table T rows 3 {}
table "../up" rows 3 { x := 1 }
table my-table rows 3 { x := 1 }
table nul rows 3 { x := 1 }
table t { x := 1 }
table t rows 3 { x := t[0] }
"#;

#[test]
fn each_mistake_gets_its_place_and_its_cause() {
    let mut said = String::new();
    for source in MISTAKES.trim().lines() {
        let error = Compiler::new(source).program(Engine::Auto).expect_err(source);
        writeln!(said, "{source}").unwrap();
        for diagnostic in error.diagnostics() {
            let (place, hint) = (diagnostic.position.expect(source), diagnostic.hint.as_deref().unwrap_or("-"));
            writeln!(said, "  {place} {}\n    {hint}", diagnostic.message).unwrap();
        }
    }
    expect_test::expect_file!["../data/table_mistakes.txt"].assert_eq(&said);
}
