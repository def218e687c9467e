//! What it costs to write a value as text, and so to render a template.

use smallvec::SmallVec;

use super::{Part, Style, Template};
use crate::diagnostic::Cost;
use crate::nodes::tariff::Sizes;
use crate::value::{Encoding, HoleFormat, HoleStyle, Layout, LogicalText, PortType};

/// The work and the bytes of a value's text: so much, and so much more for each byte of its size.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Rate {
    pub base: Cost,
    pub per_byte: Cost,
    /// About how many micro-ops write it.
    pub weight: f32,
}

impl Rate {
    /// That of a decimal, a date or a time, in any encoding.
    pub const LOGICAL: Self = Self {
        base: Cost::new(200.0, (LogicalText::LONGEST + super::logical::LONGEST_FRAMING) as f64),
        per_byte: Cost::new(0.0, 0.0),
        weight: 120.0,
    };

    pub fn at(self, size: f64) -> Cost {
        self.base + self.per_byte * size
    }
}

/// A float with no exponent has up to 309 digits before its point, or 325 after it.
const PLAIN_FLOAT: Cost = Cost::new(700.0, 330.0);

/// With fixed decimals, the digits of a very large or a very small float come from long arithmetic.
const FIXED_FLOAT: Cost = Cost::new(20_000.0, 312.0);
const SIGNIFICANT_DECIMALS: f64 = 1100.0;
const WORK_A_DECIMAL: f64 = 60.0;

/// That of the display text or of the JSON text, whichever is more.
#[inline]
fn plain_rate(port: PortType) -> Rate {
    let (base, per_byte) = match port {
        PortType::F16 | PortType::F32 | PortType::F64 => ((200.0, 26.0), (0.0, 0.0)),
        PortType::U128 | PortType::I128 => ((100.0, 42.0), (0.0, 0.0)),
        PortType::Str => ((20.0, 4.0), (1.0, 1.0)),
        PortType::Bytes => ((20.0, 6.0), (3.0, 2.0)),
        PortType::Json => ((50.0, 4.0), (10.0, 6.0)),
        PortType::VecF16 => ((50.0, 4.0), (60.0, 13.0)),
        PortType::VecF32 => ((50.0, 4.0), (30.0, 6.5)),
        PortType::VecF64 => ((50.0, 4.0), (20.0, 3.5)),
        _ if port.is_vector() => ((50.0, 4.0), (15.0, 6.0)),
        _ if port.is_register() => ((1000.0, 220.0), (0.0, 0.0)),
        PortType::Ext => ((200.0, 64.0), (50.0, 6.0)),
        PortType::Dyn => ((1000.0, 220.0), (60.0, 13.0)),
        _ => ((30.0, 22.0), (0.0, 0.0)),
    };
    Rate { base: Cost::new(base.0, base.1), per_byte: Cost::new(per_byte.0, per_byte.1), weight: 30.0 }
}

fn may_be_float(port: PortType) -> bool {
    matches!(port, PortType::F16 | PortType::F32 | PortType::F64 | PortType::Dyn)
}

impl Rate {
    fn laid_out(mut self, layout: Layout, port: PortType) -> Self {
        if layout == Layout::default() {
            return self;
        }
        if layout.radix.is_some() {
            self.base = self.base.max(Cost::new(200.0, 131.0));
        }
        if let Some(decimals) = layout.precision.map(f64::from) {
            self.base += Cost::new(2.0, 1.0) * (decimals + 1.0);
            if may_be_float(port) {
                self.base += FIXED_FLOAT + Cost::of_work(WORK_A_DECIMAL * decimals.min(SIGNIFICANT_DECIMALS));
            }
        }
        let fill = layout.alignment.map_or(1, |(fill, _)| fill.len_utf8()) as f64;
        self.base += Cost::new(3.0 * fill, fill) * f64::from(layout.width) + Cost::new(30.0, 1.0);
        self.per_byte.work += self.per_byte.bytes;
        Self { weight: 2.0 * self.weight, ..self }
    }

    /// With up to `growth` bytes for each of a string's.
    fn escaped(mut self, growth: f64, port: PortType, is_laid_out: bool) -> Self {
        // Only a string is escaped as it is copied. Any other text is mended where it lies, behind its own end.
        let is_copied = port == PortType::Str && !is_laid_out;
        if is_copied {
            self.per_byte = Cost::new(12.0, growth);
        } else if matches!(port, PortType::Str | PortType::Json | PortType::Ext | PortType::Dyn) {
            let growth = if port == PortType::Str { growth } else { 2.0 };
            self.per_byte = Cost::new(self.per_byte.work + 25.0 * self.per_byte.bytes, self.per_byte.bytes * growth);
        } else {
            self.per_byte.work += self.per_byte.bytes;
        }
        // A fill may need escapes too.
        let padding = if is_laid_out { Cost::new(25.0, growth) * self.base.bytes } else { Cost::default() };
        Self { base: self.base + padding + Cost::new(10.0, 4.0), ..self }
    }
}

impl Style {
    pub fn rate(self, port: PortType) -> Rate {
        let plain = plain_rate(port);
        match self {
            Self::Joined if may_be_float(port) => Rate { base: plain.base.max(PLAIN_FLOAT), ..plain },
            Self::Display | Self::Joined => plain,
            Self::Printf(layout) => plain.laid_out(layout, port),
            Self::Json | Self::Base64Json if port == PortType::Str => plain.escaped(6.0, port, false),
            Self::Json | Self::Base64Json => plain,
            Self::Insert(Some(_)) | Self::Tile(HoleStyle { format: HoleFormat::Logical(_), .. }) => Rate::LOGICAL,
            Self::Insert(None) => rate_in_row(port),
            Self::Tile(hole) => {
                let (layout, has_format) = (hole.format.layout(), hole.format != HoleFormat::Base);
                let is_padded = layout.alignment.is_some() || has_format && !port.is_numeric();
                let text = plain.laid_out(layout, port);
                match hole.encoding {
                    Encoding::Raw => text,
                    Encoding::JsonValue if port == PortType::Json => text,
                    Encoding::Csv | Encoding::Sql => text.escaped(2.0, port, is_padded),
                    Encoding::JsonValue | Encoding::JsonString => text.escaped(6.0, port, is_padded),
                }
            }
        }
    }
}

/// The rates of a text's parts together.
#[derive(Clone, Default)]
pub(crate) struct Rates {
    pub base: Cost,
    /// Of each hole whose values differ in size, by its wire.
    pub per_byte: SmallVec<[(usize, Cost); 2]>,
    pub weight: f32,
}

impl Rates {
    /// Those of each wire's text in one style.
    pub fn of_each(ports: &[PortType], style: Style) -> Self {
        let mut rates = Self::default();
        for (wire, &port) in ports.iter().enumerate() {
            rates.add(wire, style.rate(port));
        }
        rates
    }

    pub fn add(&mut self, wire: usize, rate: Rate) {
        self.base += rate.base;
        self.weight += rate.weight;
        if rate.per_byte != Cost::default() {
            self.per_byte.push((wire, rate.per_byte));
        }
    }

    pub fn add_literal(&mut self, length: usize) {
        self.base += Cost::new(10.0 + length as f64, length as f64);
        self.weight += 4.0 + length.min(256) as f32 / 8.0;
    }

    pub fn at(&self, sizes: Sizes) -> Cost {
        self.per_byte.iter().fold(self.base, |cost, &(wire, per_byte)| cost + per_byte * sizes.of(wire))
    }

    pub fn of_trees(&self, sizes: Sizes) -> f64 {
        let trees = self.per_byte.iter().filter(|&&(wire, _)| sizes.port(wire) == PortType::Json);
        trees.map(|&(wire, per_byte)| 2.0 * per_byte.bytes * sizes.of(wire)).sum()
    }
}

impl Template {
    /// Both arms of a branch count.
    pub fn rates(&self) -> Rates {
        let mut rates = Rates::default();
        self.add_rates(&mut rates);
        rates
    }

    fn add_rates(&self, rates: &mut Rates) {
        for part in &self.0 {
            match part {
                Part::Literal(text) => rates.add_literal(text.as_str().len()),
                Part::Cell(cell) => rates.add(cell.wire, cell.rate()),
                Part::Hole { wire, port, style } => rates.add(*wire, style.rate(*port)),
                Part::If { then, otherwise, .. } => {
                    then.add_rates(rates);
                    otherwise.add_rates(rates);
                }
            }
        }
    }
}

/// That of a value in a row of any format.
#[inline]
pub(crate) fn rate_in_row(port: PortType) -> Rate {
    let plain = plain_rate(port);
    match port {
        PortType::Str => plain.escaped(6.0, port, false),
        _ if port.is_sized() => Rate { per_byte: plain.per_byte * 2.0, ..plain },
        _ => plain,
    }
}
