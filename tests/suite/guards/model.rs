//! Random graphs of choices and tiles, as IR text, and what the rule of evaluation says that they give.

use std::collections::HashMap;
use std::fmt::Write;

use dynadat::Value;

use crate::random::Random;

pub type Wire = usize;

#[derive(Clone)]
enum Operation {
    /// The coordinate, the extern or an element.
    Given,
    /// `(a + b) % 5`, which is inline and quiet.
    Mix(Wire, Wire),
    /// Inline, and fails on 0.
    Positive(Wire),
    /// Takes `None`.
    ThisOr(Wire, Wire),
    /// A pure call, which fails on 4 and gives `None` for 3.
    Probe(Wire),
    /// A nondeterministic call, which gives the next number modulo 3.
    Draw,
    Choose([Wire; 3]),
    Tile(Vec<Wire>, Vec<Part>),
}

#[derive(Clone)]
enum Part {
    Hole {
        wire: Wire,
        style: &'static str,
    },
    If(Wire, [Vec<Part>; 2]),
    /// The wires from `element` up to `end` belong to the body.
    For {
        element: Wire,
        end: Wire,
        count: u64,
        body: Vec<Part>,
    },
}

#[derive(Clone, Copy)]
pub struct Ingredients {
    pub calls: bool,
    pub draws: bool,
    pub tiles: bool,
    /// Whether some tiles are too large to unroll.
    pub loops: bool,
}

pub struct Graph {
    operations: Vec<Operation>,
    pub text: String,
    pub outputs: Vec<Wire>,
    /// The probes outside any tile.
    pub probes: Vec<Wire>,
}

/// The wires that can be read: numbers, and texts.
#[derive(Clone)]
struct Scope([Vec<Wire>; 2]);

struct Author<'a> {
    random: &'a mut Random,
    with: Ingredients,
    graph: Graph,
}

const TYPES: [&str; 2] = ["u64", "str"];

impl Graph {
    pub fn random(random: &mut Random, with: Ingredients) -> Self {
        let text = "dynadat ir 1\nentry \"main\" = @root\nfunction @root \"main\" {\n\
            input coordinate \"n\" %0: u64\ninput extern \"e\" %1: u64 = 1\n";
        let graph = Graph { operations: vec![Operation::Given; 2], text: text.into(), outputs: vec![], probes: vec![] };
        let (mut author, mut scope) = (Author { random, with, graph }, Scope([vec![0, 1], vec![]]));
        for _ in 0..4 + author.random.below(14) {
            author.operation(&mut scope, 0);
        }
        for _ in 0..1 + author.random.below(3) {
            let kind = usize::from(!scope.0[1].is_empty() && author.random.below(3) > 0);
            let wire = author.pick(&scope, kind);
            writeln!(author.graph.text, "output binding \"o{}\" = %{wire}", author.graph.outputs.len()).unwrap();
            author.graph.outputs.push(wire);
        }
        author.graph.text.push('}');
        author.graph
    }
}

impl Author<'_> {
    /// Favours the latest wires, so that graphs are deep.
    fn pick(&mut self, scope: &Scope, kind: usize) -> Wire {
        let wires = &scope.0[kind];
        let reach = self.random.pick(&[2, 4, wires.len()]).min(wires.len());
        self.random.pick(&wires[wires.len() - reach..])
    }

    fn pick_any(&mut self, scope: &Scope) -> Wire {
        let kind = usize::from(!scope.0[1].is_empty() && self.random.below(3) == 0);
        self.pick(scope, kind)
    }

    fn operation(&mut self, scope: &mut Scope, depth: usize) {
        let (wire, mut kind) = (self.graph.operations.len(), 0);
        self.graph.operations.push(Operation::Given);
        let [a, b] = [self.pick(scope, 0), self.pick(scope, 0)];
        let (operation, head) = match self.random.below(14) {
            0 | 1 => (Operation::Positive(a), format!("call is_positive(%{a}) with(\"it\")")),
            2 => (Operation::ThisOr(a, b), format!("call this_or(%{a}, %{b})")),
            3 | 4 if self.with.calls => {
                self.graph.probes.extend((depth == 0).then_some(wire));
                (Operation::Probe(a), format!("call probe(%{a}) with({wire})"))
            }
            5 if self.with.draws => (Operation::Draw, "call draw()".into()),
            6 | 7 if self.with.tiles && depth < 3 => return self.tile(wire, scope, depth),
            8..=11 => {
                kind = usize::from(!scope.0[1].is_empty() && self.random.below(3) == 0);
                let [yes, no] = [self.pick(scope, kind), self.pick(scope, kind)];
                (Operation::Choose([a, yes, no]), format!("choose(%{a}, %{yes}, %{no})"))
            }
            _ => {
                writeln!(self.graph.text, "%sum{wire}: u64 = call u64_add(%{a}, %{b})").unwrap();
                (Operation::Mix(a, b), format!("call mod(%sum{wire}) with(5)"))
            }
        };
        writeln!(self.graph.text, "%{wire}: {} = {head} in \"w{wire}\"", TYPES[kind]).unwrap();
        self.graph.operations[wire] = operation;
        scope.0[kind].push(wire);
    }

    fn tile(&mut self, wire: Wire, scope: &mut Scope, depth: usize) {
        let operands: Vec<_> = (0..self.random.pick(&[0, 0, 1, 2])).map(|_| self.pick_any(scope)).collect();
        let list: Vec<_> = operands.iter().map(|operand| format!("%{operand}")).collect();
        writeln!(self.graph.text, "%{wire}: str = tile({}) in \"w{wire}\" {{", list.join(", ")).unwrap();
        if self.with.loops && self.random.below(2) == 0 {
            let tuples = "tuples(elements(u64(\"k\")), source_reads, predicate_reads, range(0, 3000, 1))";
            writeln!(
                self.graph.text,
                "%no{wire}: u64 = constant 0 if(%no{wire}) {{ for(%k{wire}: u64) {tuples} {{}} }}"
            )
            .unwrap();
        }
        self.graph.operations[wire] = Operation::Tile(operands, self.region(scope.clone(), depth + 1));
        scope.0[1].push(wire);
    }

    /// Writes a region, and its closing brace.
    fn region(&mut self, mut scope: Scope, depth: usize) -> Vec<Part> {
        let mut parts = Vec::new();
        for _ in 0..1 + self.random.below(4) {
            match self.random.below(8) {
                0..=2 => self.operation(&mut scope, depth),
                3 if depth < 4 => {
                    let condition = self.pick(&scope, 0);
                    writeln!(self.graph.text, "if(%{condition}) {{").unwrap();
                    let then = self.region(scope.clone(), depth + 1);
                    self.graph.text.push_str("else {\n");
                    parts.push(Part::If(condition, [then, self.region(scope.clone(), depth + 1)]));
                }
                4 if depth < 4 => {
                    let (element, count) = (self.graph.operations.len(), self.random.below(4));
                    self.graph.operations.push(Operation::Given);
                    let tuples =
                        format!("tuples(elements(u64(\"k\")), source_reads, predicate_reads, range(0, {count}, 1))");
                    writeln!(self.graph.text, "for(%{element}: u64) {tuples} separator \";\" {{").unwrap();
                    let mut inner = scope.clone();
                    inner.0[0].push(element);
                    let body = self.region(inner, depth + 1);
                    parts.push(Part::For { element, end: self.graph.operations.len(), count, body });
                }
                _ => {
                    let wire = self.pick_any(&scope);
                    let style = self.random.pick(&["raw", "required(raw)", "json_value"]);
                    let style = if scope.0[1].contains(&wire) && style == "json_value" { "raw" } else { style };
                    writeln!(self.graph.text, "hole(%{wire}) {style} append \".\"").unwrap();
                    parts.push(Part::Hole { wire, style });
                }
            }
        }
        self.graph.text.push_str("}\n");
        parts
    }
}

/// One row. A failure is the wire that failed.
pub struct Row<'a> {
    graph: &'a Graph,
    pub values: HashMap<Wire, Value>,
    pub draws: u64,
}

impl<'a> Row<'a> {
    pub fn new(graph: &'a Graph, cycle: u64, external: &Value, draws: u64) -> Self {
        Self { graph, values: [(0, Value::U64(cycle)), (1, external.clone())].into(), draws }
    }

    fn number(&mut self, wire: Wire) -> Result<Option<u64>, Wire> {
        Ok(self.value(wire)?.as_ref().as_u64())
    }

    pub fn value(&mut self, wire: Wire) -> Result<Value, Wire> {
        if let Some(value) = self.values.get(&wire) {
            return Ok(value.clone());
        }
        let of = |number: Option<u64>| number.map_or(Value::None, Value::U64);
        let value = match self.graph.operations[wire] {
            Operation::Given => unreachable!("it has a value"),
            Operation::Mix(a, b) => of(self.number(a)?.zip(self.number(b)?).map(|(a, b)| (a + b) % 5)),
            Operation::ThisOr(a, b) => of(self.number(a)?.or(self.number(b)?)),
            Operation::Positive(a) if self.number(a)? == Some(0) => return Err(wire),
            Operation::Positive(a) => of(self.number(a)?),
            Operation::Probe(a) if self.number(a)? == Some(4) => return Err(wire),
            Operation::Probe(a) => of(self.number(a)?.filter(|&number| number != 3)),
            Operation::Draw => {
                self.draws += 1;
                Value::U64(self.draws % 3)
            }
            Operation::Choose([condition, yes, no]) => match self.number(condition)? {
                None => Value::None,
                Some(0) => self.value(no)?,
                Some(_) => self.value(yes)?,
            },
            Operation::Tile(ref operands, ref parts) => {
                let operands = operands.iter().map(|&operand| self.value(operand)).collect::<Result<Vec<_>, _>>()?;
                let mut text = String::new();
                let is_whole = !operands.contains(&Value::None) && self.render(parts, &mut text)?;
                if is_whole { text.as_str().into() } else { Value::None }
            }
        };
        self.values.insert(wire, value.clone());
        Ok(value)
    }

    /// Gives whether every required hole had a value.
    fn render(&mut self, parts: &[Part], text: &mut String) -> Result<bool, Wire> {
        let mut is_whole = true;
        for part in parts {
            match *part {
                Part::Hole { wire, style } => {
                    match (self.value(wire)?, style) {
                        (Value::None, "json_value") => text.push_str("null"),
                        (Value::None, "required(raw)") => is_whole = false,
                        (value, _) => write!(text, "{value}").unwrap(),
                    }
                    text.push('.');
                }
                Part::If(condition, ref arms) => {
                    let is_false = matches!(self.number(condition)?, None | Some(0));
                    is_whole &= self.render(&arms[usize::from(is_false)], text)?;
                }
                Part::For { element, end, count, ref body } => {
                    for index in 0..count {
                        text.push_str(if index > 0 { ";" } else { "" });
                        self.values.retain(|wire, _| !(element..end).contains(wire));
                        self.values.insert(element, Value::U64(index));
                        is_whole &= self.render(body, text)?;
                    }
                }
            }
        }
        Ok(is_whole)
    }
}
