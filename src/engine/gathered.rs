//! Rows that differ in more than their coordinates: a column for each input that varies.

use crate::codegen::micro::BORROWED_OVERRUN;
use crate::plan::Graph;
use crate::runtime::InputId;
use crate::sorting;
use crate::value::{PortType, ValueRef};

/// Values of one type, none of them `None`. Emitted code trusts that a number is of that type, and that a text lies
/// within the buffer, so only these methods write them.
pub(crate) struct GatheredColumn {
    port: PortType,
    /// The numbers, or where each text starts.
    words: Vec<u64>,
    lengths: Vec<u64>,
    /// It ends in spaces that belong to no text, since emitted code copies whole blocks.
    text: String,
}

impl GatheredColumn {
    /// Gives nothing for a type that is neither a number nor `str`.
    pub fn new(port: PortType) -> Option<Self> {
        let text = if port == PortType::Str { " ".repeat(BORROWED_OVERRUN) } else { String::new() };
        port.has_column().then_some(Self { port, words: Vec::new(), lengths: Vec::new(), text })
    }

    pub fn port(&self) -> PortType {
        self.port
    }

    pub fn words(&self) -> &[u64] {
        &self.words
    }

    pub(super) fn lengths(&self) -> &[u64] {
        &self.lengths
    }

    /// The first row whose text has more bytes.
    pub fn first_longer_than(&self, longest: usize) -> Option<usize> {
        if self.text.len() <= longest {
            return None;
        }
        self.lengths.iter().position(|&length| length > longest as u64)
    }

    #[cfg(feature = "jit")]
    pub(super) fn text(&self) -> &str {
        &self.text
    }

    pub fn truncate(&mut self, rows: usize) {
        self.words.truncate(rows);
        self.lengths.truncate(rows);
        if rows == 0 {
            self.text.drain(..self.text.len().saturating_sub(BORROWED_OVERRUN));
        }
    }

    /// Fills it with zeros, or empty texts, up to so many rows.
    pub fn pad(&mut self, rows: usize) {
        self.words.resize(rows, 0);
        self.lengths.resize(if self.port == PortType::Str { rows } else { 0 }, 0);
    }

    /// Adds a value and gives `true`, if it is of the column's type.
    #[inline]
    #[must_use]
    pub fn push(&mut self, value: ValueRef) -> bool {
        let word = match value {
            ValueRef::U64(word) if self.port == PortType::U64 => word,
            _ if !self.port.holds(value) => return false,
            ValueRef::Str(text) => {
                let start = self.text.len() - BORROWED_OVERRUN;
                self.text.insert_str(start, text);
                self.lengths.push(text.len() as u64);
                start as u64
            }
            _ => match value.word() {
                Some(word) => word,
                None => return false,
            },
        };
        self.words.push(word);
        true
    }

    #[inline]
    pub fn get(&self, row: usize) -> ValueRef<'_> {
        let word = self.words[row];
        match self.port {
            PortType::Str => ValueRef::Str(&self.text[word as usize..][..self.lengths[row] as usize]),
            port => port.value_of(word),
        }
    }

    /// Makes it the rows of `source` at these places. The two are of one type.
    pub fn pick(&mut self, source: &Self, places: &[u32]) {
        assert_eq!(self.port, source.port);
        self.truncate(0);
        self.words.extend(places.iter().map(|&place| source.words[place as usize]));
        if self.port == PortType::Str {
            self.lengths.extend(places.iter().map(|&place| source.lengths[place as usize]));
            self.text.clone_from(&source.text);
        }
    }

    /// Makes it these numbers. It is of `u64`s.
    pub fn set_words(&mut self, words: &[u64]) {
        assert_eq!(self.port, PortType::U64);
        words.clone_into(&mut self.words);
    }

    /// Room for so many numbers, which a batch fills with words of the column's type.
    pub(super) fn words_mut(&mut self, rows: usize) -> &mut [u64] {
        assert!(self.port.is_word());
        self.words.resize(rows, 0);
        &mut self.words
    }
}

/// The coordinates, and then the other inputs that vary, in order.
pub(crate) struct Gathered {
    inputs: Vec<InputId>,
    pub columns: Vec<GatheredColumn>,
}

impl Gathered {
    /// Gives nothing if one of the inputs is neither a number nor `str`.
    pub fn new(mut inputs: Vec<(InputId, PortType)>) -> Option<Self> {
        sorting::sort_by_key(&mut inputs, |&(input, _)| input);
        inputs.dedup();
        let columns = inputs.iter().map(|&(_, port)| GatheredColumn::new(port)).collect::<Option<_>>()?;
        Some(Self { inputs: inputs.into_iter().map(|(input, _)| input).collect(), columns })
    }

    pub fn inputs(&self) -> &[InputId] {
        &self.inputs
    }

    /// Those that are no coordinates.
    pub(super) fn externs(&self, graph: &Graph) -> Vec<InputId> {
        self.inputs.iter().copied().filter(|&input| !graph.coordinates.contains(input)).collect()
    }

    fn place(&self, input: InputId) -> usize {
        self.inputs.binary_search(&input).expect("the input varies")
    }

    pub fn column(&self, input: InputId) -> &GatheredColumn {
        &self.columns[self.place(input)]
    }

    pub fn column_mut(&mut self, input: InputId) -> &mut GatheredColumn {
        let place = self.place(input);
        &mut self.columns[place]
    }

    /// Each input, with its value in one row.
    pub(super) fn row(&self, row: usize) -> impl Iterator<Item = (InputId, ValueRef<'_>)> {
        self.inputs.iter().zip(&self.columns).map(move |(&input, column)| (input, column.get(row)))
    }
}
