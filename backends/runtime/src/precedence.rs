//! Which kernels of a graph must wait for which.

use std::ops::Range;

use crate::{Access, UseList};

/// Some memory that a launch uses.
#[derive(Clone)]
pub(crate) struct Touch {
    buffer: u64,
    bytes: Range<usize>,
    writes: bool,
}

impl Touch {
    pub(crate) fn all(uses: &dyn UseList) -> Vec<Self> {
        let mut all = Vec::new();
        uses.each(&mut |usage| {
            let (bytes, writes) = (usage.bytes.clone(), usage.access != Access::Read);
            all.extend(usage.buffer.map(|buffer| Self { buffer: buffer.id, bytes, writes }));
        });
        all
    }

    fn conflicts(&self, other: &Self) -> bool {
        self.buffer == other.buffer
            && (self.writes || other.writes)
            && self.bytes.start < other.bytes.end
            && other.bytes.start < self.bytes.end
    }
}

/// For each kernel, the earlier ones that it must wait for, without those that it waits for through another. A kernel is given by
/// what it touches, or by `None` if it must run alone.
pub(crate) fn predecessors(kernels: &[Option<&[Touch]>]) -> Vec<Vec<usize>> {
    let conflict = |a: Option<&[Touch]>, b: Option<&[Touch]>| {
        a.zip(b).is_none_or(|(a, b)| a.iter().any(|a| b.iter().any(|b| a.conflicts(b))))
    };
    let mut all: Vec<Vec<usize>> = Vec::new();
    for (number, &kernel) in kernels.iter().enumerate() {
        let (mut is_awaited, mut direct) = (vec![false; number], Vec::new());
        for earlier in (0..number).rev() {
            if !is_awaited[earlier] && conflict(kernel, kernels[earlier]) {
                is_awaited[earlier] = true;
                direct.push(earlier);
            }
            match kernels[earlier] {
                _ if !is_awaited[earlier] => {}
                Some(_) => all[earlier].iter().for_each(|&before| is_awaited[before] = true),
                None => break,
            }
        }
        all.push(direct);
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_waits_for_exactly_those_that_a_chain_of_conflicts_leads_to() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let mut kernel = || {
                let mut touch = || {
                    let start = random.usize(..6);
                    Touch {
                        buffer: random.u64(..4),
                        bytes: start..start + random.usize(1..4),
                        writes: random.bool(),
                    }
                };
                Some([touch(), touch()]).filter(|_| random.u8(..10) > 0)
            };
            let kernels = Vec::from_iter((0..12).map(|_| kernel()));
            let shares_byte = |a: &Touch, b: &Touch| {
                a.buffer == b.buffer && a.bytes.clone().any(|byte| b.bytes.contains(&byte))
            };
            let conflict = |a: usize, b: usize| match (&kernels[a], &kernels[b]) {
                (Some(a), Some(b)) => {
                    a.iter().any(|a| b.iter().any(|b| shares_byte(a, b) && a.writes | b.writes))
                }
                _ => true,
            };
            let closure = |is_edge: &dyn Fn(usize, usize) -> bool| {
                let mut before = [0_u16; 12];
                (0..12).for_each(|b| {
                    (0..b).filter(|&a| is_edge(a, b)).for_each(|a| before[b] |= before[a] | 1 << a)
                });
                before
            };
            let found = predecessors(&Vec::from_iter(
                kernels.iter().map(|kernel| kernel.as_ref().map(|all| &all[..])),
            ));
            let before = closure(&conflict);
            assert_eq!(closure(&|a, b| found[b].contains(&a)), before);
            assert!(
                found
                    .iter()
                    .all(|direct| direct.iter().all(|a| direct.iter().all(|&b| before[b] & 1 << a == 0)))
            );
        }
    }
}
