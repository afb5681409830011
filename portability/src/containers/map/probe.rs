//! The states of a slot, and the linear probe that finds a key's slot.

use einkorn_atomics::Element;
use einkorn_atomics::internal::same_bits;

/// The slot has never had an entry, so a probe ends here.
pub(super) const EMPTY: u32 = 0;

/// An insertion has locked the empty slot. It will write an entry, or make the slot empty again if the map is full.
pub(super) const CLAIMED: u32 = 1;

/// A tombstone. Probes continue past it, and insertions do not reuse it.
pub(super) const REMOVED: u32 = 2;

/// Set if the slot has an entry. The other bits then come from the key's hash, which avoids most comparisons of keys.
const ENTRY: u32 = 1 << 31;

#[inline(always)]
pub(super) fn has_entry(state: u32) -> bool {
    state & ENTRY != 0
}

/// A search for one key.
#[derive(Clone, Copy)]
pub(super) struct Probe<K> {
    pub key: K,
    /// The state of a slot that has the key.
    pub tag: u32,
    pub slot: usize,
    last_slot: usize,
}

impl<K: Element> Probe<K> {
    /// `slots` is a power of two.
    #[inline(always)]
    pub fn new(key: K, slots: usize) -> Self {
        let (hash, last_slot) = (hash(&key), slots.wrapping_sub(1));
        Self { key, tag: (hash >> 32) as u32 | ENTRY, slot: hash as usize & last_slot, last_slot }
    }

    /// Advances to the key's entry, or else to the first slot that is empty or claimed, and returns the state there.
    /// `key_at` is called only for a slot in which `state_at` has shown an entry.
    #[inline(always)]
    pub fn advance(&mut self, state_at: impl Fn(usize) -> u32, key_at: impl Fn(usize) -> K) -> u32 {
        loop {
            let state = state_at(self.slot);
            if matches!(state, EMPTY | CLAIMED)
                || state == self.tag && same_bits(&key_at(self.slot), &self.key)
            {
                return state;
            }
            self.slot = self.slot.wrapping_add(1) & self.last_slot;
        }
    }

    /// The slot of the key's entry. No insertion passes a claimed slot, so a search need not wait at one.
    #[inline(always)]
    pub fn find(mut self, state_at: impl Fn(usize) -> u32, key_at: impl Fn(usize) -> K) -> Option<usize> {
        has_entry(self.advance(state_at, key_at)).then_some(self.slot)
    }
}

#[inline(always)]
fn hash<K: Element>(key: &K) -> u64 {
    let (words, tail) = bytemuck::bytes_of(key).as_chunks();
    let hash = words.iter().fold(0, |hash, &word| mix(hash ^ u64::from_le_bytes(word)));
    match tail {
        [] => hash,
        _ => mix(hash ^ tail.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))),
    }
}

/// One step of SplitMix64. Each bit of the result depends on every bit of `bits`, as linear probing needs.
#[inline(always)]
fn mix(bits: u64) -> u64 {
    let bits = bits.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let bits = (bits ^ bits >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    bits ^ bits >> 31
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The longest run of occupied slots, once the first keys of the sequence `key` fill half of a table.
    fn longest_probe<K: Element>(key: impl Fn(u64) -> K) -> usize {
        let mut taken = vec![false; 1 << 13];
        for k in 0..1 << 12 {
            let mut probe = Probe::new(key(k), taken.len());
            probe.advance(|slot| if taken[slot] { REMOVED } else { EMPTY }, |_| unreachable!());
            taken[probe.slot] = true;
        }
        taken.split(|&taken| !taken).map(<[bool]>::len).max().unwrap()
    }

    #[test]
    fn regular_keys_do_not_cluster() {
        let longest = [
            longest_probe(|k| k as u16),
            longest_probe(|k| k << 52),
            longest_probe(|k| k as f64),
            longest_probe(|k| [k, k]),
            longest_probe(|k| [k % 16, k / 16 % 16, k / 256].map(|axis| axis as u32)),
        ];
        assert!(longest.iter().all(|&slots| slots < 64), "{longest:?}");
    }
}
