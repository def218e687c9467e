//! A list of strings that takes about two bytes more than the text of each.

use std::ops::Range;

const GROUP: usize = 32;

/// Where `GROUP` strings start, and where the last ends.
enum Bounds {
    Near { start: u32, offsets: [u16; GROUP + 1] },
    Far(Box<[usize; GROUP + 1]>),
}

#[derive(Default)]
pub(super) struct Texts {
    text: String,
    groups: Vec<Bounds>,
    count: usize,
    longest: usize,
}

impl Bounds {
    fn starting_at(start: usize) -> Self {
        match u32::try_from(start) {
            Ok(start) => Self::Near { start, offsets: [0; GROUP + 1] },
            Err(_) => Self::Far(Box::new([start; GROUP + 1])),
        }
    }

    fn set_end(&mut self, place: usize, end: usize) {
        match self {
            Self::Far(bounds) => bounds[place + 1] = end,
            Self::Near { start, offsets } => match u16::try_from(end - *start as usize) {
                Ok(offset) => offsets[place + 1] = offset,
                Err(_) => {
                    *self = Self::Far(Box::new(offsets.map(|offset| *start as usize + usize::from(offset))));
                    self.set_end(place, end);
                }
            },
        }
    }

    #[inline]
    fn range(&self, place: usize) -> Range<usize> {
        match self {
            Self::Far(bounds) => bounds[place]..bounds[place + 1],
            Self::Near { start, offsets } => {
                *start as usize + usize::from(offsets[place])..*start as usize + usize::from(offsets[place + 1])
            }
        }
    }
}

impl Texts {
    pub fn push(&mut self, entry: &str) {
        // Doubling could leave as much room unused as the file is long.
        if self.text.capacity() - self.text.len() < entry.len() {
            self.text.reserve_exact(entry.len() + self.text.len() / 4);
        }
        if self.count.is_multiple_of(GROUP) {
            if self.groups.len() == self.groups.capacity() {
                self.groups.reserve_exact(1 + self.groups.len() / 4);
            }
            self.groups.push(Bounds::starting_at(self.text.len()));
        }
        self.text.push_str(entry);
        self.groups[self.count / GROUP].set_end(self.count % GROUP, self.text.len());
        self.count += 1;
        self.longest = self.longest.max(entry.len());
    }

    /// Of all its strings.
    pub fn bytes(&self) -> usize {
        self.text.len()
    }

    pub fn longest(&self) -> usize {
        self.longest
    }

    pub fn len(&self) -> usize {
        self.count
    }

    #[inline]
    pub fn get(&self, index: usize) -> &str {
        &self.text[self.groups[index / GROUP].range(index % GROUP)]
    }
}

impl<'a> FromIterator<&'a str> for Texts {
    fn from_iter<I: IntoIterator<Item = &'a str>>(entries: I) -> Self {
        let mut texts = Self::default();
        for entry in entries {
            texts.push(entry);
        }
        texts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_and_long_strings_come_back() {
        let entries: Vec<_> = (0..500).map(|n| "é".repeat(if n % 97 == 40 { 32_700 + n } else { n % 5 })).collect();
        let texts: Texts = entries.iter().map(String::as_str).collect();
        assert!((0..texts.len()).map(|index| texts.get(index)).eq(&entries));
        assert!(texts.groups.iter().any(|group| matches!(group, Bounds::Far(_))));
    }
}
