//! The hash map of a build. A standard one is about 3 kB of code for each pair of types, and a build has sixty pairs. Here
//! the values stand apart, so maps with the same type of key share their hashing and growth.

use std::borrow::Borrow;
use std::hash::Hash;
use std::ops::Index;

use rustc_hash::FxHashMap;

/// Where each key's value is.
#[derive(Clone)]
struct Places<K>(FxHashMap<K, u32>);

impl<K: Hash + Eq> Places<K> {
    fn with_capacity(capacity: usize) -> Self {
        Self(FxHashMap::with_capacity_and_hasher(capacity, Default::default()))
    }

    #[inline(never)]
    fn find<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<usize>
    where
        K: Borrow<Q>,
    {
        self.0.get(key).map(|&place| place as usize)
    }

    /// A new key gets the place after the last.
    #[inline(never)]
    fn find_or_add(&mut self, key: K) -> usize {
        let next = self.0.len() as u32;
        *self.0.entry(key).or_insert(next) as usize
    }
}

/// A key that is removed keeps its place, with no value.
#[derive(Clone)]
pub(crate) struct Map<K, V> {
    places: Places<K>,
    values: Vec<Option<V>>,
}

impl<K, V> Default for Map<K, V> {
    fn default() -> Self {
        Self { places: Places(FxHashMap::default()), values: Vec::new() }
    }
}

impl<K: Hash + Eq, V> Map<K, V> {
    pub fn with_capacity(capacity: usize) -> Self {
        Self { places: Places::with_capacity(capacity), values: Vec::with_capacity(capacity) }
    }

    /// How many keys it has, or has had.
    pub fn keys_seen(&self) -> usize {
        self.values.len()
    }

    pub fn contains_key<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> bool
    where
        K: Borrow<Q>,
    {
        self.get(key).is_some()
    }

    #[inline(never)]
    pub fn get<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        self.values.get(self.places.find(key)?)?.as_ref()
    }

    #[inline(never)]
    pub fn get_mut<Q: Hash + Eq + ?Sized>(&mut self, key: &Q) -> Option<&mut V>
    where
        K: Borrow<Q>,
    {
        self.values.get_mut(self.places.find(key)?)?.as_mut()
    }

    pub fn remove(&mut self, key: &K) -> Option<V> {
        self.values.get_mut(self.places.find(key)?)?.take()
    }

    #[inline(never)]
    fn entry(&mut self, key: K) -> &mut Option<V> {
        let place = self.places.find_or_add(key);
        if place == self.values.len() {
            self.values.push(None);
        }
        &mut self.values[place]
    }

    /// Gives the value that this replaces.
    #[inline(never)]
    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        self.entry(key).replace(value)
    }

    pub fn get_or_insert_with(&mut self, key: K, make: impl FnOnce() -> V) -> &mut V {
        self.entry(key).get_or_insert_with(make)
    }

    pub fn extend(&mut self, entries: impl IntoIterator<Item = (K, V)>) {
        for (key, value) in entries {
            self.insert(key, value);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.places.0.iter().filter_map(|(key, &place)| Some((key, self.values[place as usize].as_ref()?)))
    }

    pub fn keys(&self) -> impl Iterator<Item = &K> {
        self.iter().map(|(key, _)| key)
    }

    /// In the order in which their keys were first added.
    pub fn values(&self) -> impl Iterator<Item = &V> {
        self.values.iter().flatten()
    }

    pub fn into_values(self) -> impl Iterator<Item = V> {
        self.values.into_iter().flatten()
    }
}

impl<K: Hash + Eq + Borrow<Q>, Q: Hash + Eq + ?Sized, V> Index<&Q> for Map<K, V> {
    type Output = V;

    fn index(&self, key: &Q) -> &V {
        self.get(key).unwrap_or_else(|| missing())
    }
}

impl<K: Hash + Eq, V> FromIterator<(K, V)> for Map<K, V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut map = Self::default();
        map.extend(entries);
        map
    }
}

/// A set that shares its code with the maps of its keys.
#[derive(Clone)]
pub(crate) struct Set<K>(Places<K>);

impl<K> Default for Set<K> {
    fn default() -> Self {
        Self(Places(FxHashMap::default()))
    }
}

impl<K: Hash + Eq> Set<K> {
    pub fn len(&self) -> usize {
        self.0.0.len()
    }

    pub fn contains<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> bool
    where
        K: Borrow<Q>,
    {
        self.0.find(key).is_some()
    }

    pub fn with_capacity(capacity: usize) -> Self {
        Self(Places::with_capacity(capacity))
    }

    pub fn iter(&self) -> impl Iterator<Item = &K> {
        self.0.0.keys()
    }

    /// Gives whether the key is new.
    pub fn insert(&mut self, key: K) -> bool {
        let next = self.len();
        self.0.find_or_add(key) == next
    }

    pub fn extend(&mut self, keys: impl IntoIterator<Item = K>) {
        for key in keys {
            self.insert(key);
        }
    }
}

impl<K: Hash + Eq> FromIterator<K> for Set<K> {
    fn from_iter<I: IntoIterator<Item = K>>(keys: I) -> Self {
        let mut set = Self::default();
        set.extend(keys);
        set
    }
}

#[cold]
#[inline(never)]
fn missing() -> ! {
    panic!("the map lacks the key")
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn it_answers_as_a_standard_map_does() {
        let (mut ours, mut standard) = (Map::default(), BTreeMap::new());
        for turn in 0..5000 {
            let random = crate::value::numeric::mix(turn);
            let key = random % 97;
            match random >> 62 {
                0 => assert_eq!(ours.insert(key, turn), standard.insert(key, turn)),
                1 => assert_eq!(ours.remove(&key), standard.remove(&key)),
                2 => assert_eq!(ours.get_or_insert_with(key, || turn), standard.entry(key).or_insert(turn)),
                _ => assert_eq!(ours.get(&key), standard.get(&key)),
            }
        }
        assert_eq!(BTreeMap::from_iter(ours.iter().map(|(&key, &value)| (key, value))), standard);
    }
}
