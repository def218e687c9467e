//! Sorting for a build. The standard sort is some 10 kB of code for each type and key, so all that a build sorts goes
//! through one copy of it, by places. It allocates unless the items are in order already, so it is not for a realtime row.

use std::cmp::Ordering;

/// A stable sort.
pub(crate) fn sort<T: Ord>(items: &mut [T]) {
    sort_by(items, T::cmp);
}

pub(crate) fn sort_by_key<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    sort_by(items, |a, b| key(a).cmp(&key(b)));
}

pub(crate) fn sort_by<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    if items.len() > 1 {
        sort_places(items.len(), &mut Compared { items, compare });
    }
}

trait Places {
    fn compare(&self, a: usize, b: usize) -> Ordering;

    fn swap(&mut self, a: usize, b: usize);
}

struct Compared<'a, T, F> {
    items: &'a mut [T],
    compare: F,
}

impl<T, F: Fn(&T, &T) -> Ordering> Places for Compared<'_, T, F> {
    fn compare(&self, a: usize, b: usize) -> Ordering {
        (self.compare)(&self.items[a], &self.items[b])
    }

    fn swap(&mut self, a: usize, b: usize) {
        self.items.swap(a, b);
    }
}

#[inline(never)]
fn sort_places(count: usize, places: &mut dyn Places) {
    if (1..count).all(|place| places.compare(place - 1, place).is_le()) {
        return;
    }
    let mut sources: Vec<usize> = (0..count).collect();
    sources.sort_by(|&a, &b| places.compare(a, b));
    // Each cycle of the permutation is walked once. A place that has its item becomes its own source.
    for start in 0..count {
        let mut place = start;
        loop {
            let source = std::mem::replace(&mut sources[place], place);
            if source == start {
                break;
            }
            places.swap(place, source);
            place = source;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_equals_the_standard_stable_sort() {
        for count in 0..200 {
            let key = |place: u64| crate::value::numeric::mix(count * 1000 + place) % (1 + count % 23);
            let mut items: Vec<_> = (0..count).map(|place| (key(place), place)).collect();
            let mut expected = items.clone();
            expected.sort_by_key(|item| item.0);
            sort_by_key(&mut items, |item| item.0);
            assert_eq!(items, expected);
        }
    }
}
