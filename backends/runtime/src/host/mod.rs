//! The CPU back ends. A launch is a number of equal shares, one for each thread.

pub(crate) mod memory;
mod team;
mod workspace;

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use einkorn_primitives::panics::{self, Panic, catch};

use crate::buffer::admit;
use crate::{Access, Buffers, Error, Result};
use team::Team;
use workspace::Allocation;
pub use workspace::Workspace;

/// `serial` or `threads`.
pub struct Host {
    name: String,
    team: Option<Team>,
    spare: Mutex<Option<Allocation>>,
}

/// Part `part` of `0..len`, cut into `parts` contiguous pieces whose lengths differ by at most one.
///
/// Every launch and every first touch cuts this way, so a thread keeps meeting the same memory.
#[inline]
pub fn share(len: usize, parts: usize, part: usize) -> Range<usize> {
    let (each, extra) = (len / parts, len % parts);
    let start = part * each + part.min(extra);
    start..start + each + usize::from(part < extra)
}

impl Host {
    pub(crate) fn serial() -> Self {
        Self { name: "serial".to_owned(), team: None, spare: Mutex::default() }
    }

    pub(crate) fn threads(count: usize) -> Result<Self> {
        Ok(Self {
            name: format!("threads:{count}"),
            team: (count > 1).then(|| Team::new(count)).transpose()?,
            spare: Mutex::default(),
        })
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// How many shares to cut `items` into. A launch from inside a kernel stays on its thread.
    #[inline]
    pub fn shares(&self, items: usize) -> usize {
        match &self.team {
            Some(team) if !panics::in_kernel() => team.size().min(items),
            _ => items.min(1),
        }
    }

    /// Checks the buffers, calls `work` once for each number below `shares`, and then `finish`.
    ///
    /// # Errors
    ///
    /// If a buffer is foreign or poisoned, and nothing runs. Or with the panic of the lowest share, and
    /// the buffers that the launch writes are poisoned.
    ///
    /// # Panics
    ///
    /// If `shares` is more than [`shares`](Self::shares) gives.
    pub fn launch(
        &self,
        label: &str,
        buffers: &dyn Buffers,
        shares: usize,
        work: &(dyn Fn(usize) + Sync),
        finish: &dyn Fn(),
    ) -> Result<()> {
        admit(label, &self.name, None, buffers)?;
        self.run(shares, work).and_then(|()| catch(finish)).map_err(|panic| {
            let error = Error::panicked(label, *panic);
            let poison = error.poison();
            buffers.each(&mut |buffer, access| {
                if access == Access::Write {
                    buffer.poison.get_or_init(|| poison.clone());
                }
            });
            error
        })
    }

    fn run(&self, shares: usize, work: &(dyn Fn(usize) + Sync)) -> std::result::Result<(), Box<Panic>> {
        if shares <= 1 {
            return catch(|| (0..shares).for_each(work));
        }
        let first: Mutex<Option<(usize, Box<Panic>)>> = Mutex::new(None);
        let team = self.team.as_ref().expect("only a team has several shares");
        let guarded = |share| {
            if let Err(panic) = catch(|| work(share)) {
                let mut first = first.lock().unwrap_or_else(PoisonError::into_inner);
                if first.as_ref().is_none_or(|(earliest, _)| share < *earliest) {
                    *first = Some((share, panic));
                }
            }
        };
        // SAFETY: `guarded` catches every panic.
        unsafe { team.run(shares, &guarded) };
        first.into_inner().unwrap_or_else(PoisonError::into_inner).map_or(Ok(()), |(_, panic)| Err(panic))
    }
}
