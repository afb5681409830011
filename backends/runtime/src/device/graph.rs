//! A recording, as a device replays it.

use std::sync::Arc;

use einkorn_primitives::kernel::{Descriptor, Kernel, Tuning};
use einkorn_primitives::{fault, lane};

use super::driver::{Call, Chain, KeptCall};
use super::ledger::{Device, Line};
use super::log::{Entry, Log};
use super::queue::Queue;
use crate::{Buffers, Result};

/// The kernel that starts each replay.
pub(crate) struct Prologue;

impl Kernel for Prologue {
    type Args = u32;
    type Captures = ();
    type Body = Self;

    const TUNING: Tuning = Tuning { block: 64, ..Tuning::DEFAULT };
    const DESPITE_FAULT: bool = true;

    #[inline(always)]
    unsafe fn lane(_: &u32, (): &()) {
        if lane::thread() == 0 {
            // SAFETY: the launch has one block, and is the first of its graph.
            unsafe { fault::begin_replay() }
        }
    }
}

/// The launches of a recording, behind the prologue.
pub(crate) struct Graph {
    device: Arc<Device>,
    labels: Arc<[String]>,
    calls: Vec<KeptCall>,
    chain: Option<Chain>,
}

impl Queue {
    /// `calls` were recorded on this queue.
    pub(crate) fn graph(
        &self,
        prologue: &'static Descriptor,
        calls: Vec<(String, KeptCall)>,
    ) -> Result<Graph> {
        let status = self.device.ledger()?.lines[self.line].status();
        let first = Call::new(prologue, self.driver().load(prologue)?, &0_u32);
        // SAFETY: these are the prologue's parameters.
        let first = (String::new(), unsafe { first.keep() });
        let (labels, mut calls): (Vec<_>, Vec<_>) = [first].into_iter().chain(calls).unzip();
        for (place, kept) in (0..).zip(&mut calls) {
            (kept.call.status, kept.call.sequence) = (status, fault::REPLAYED | place);
        }
        // SAFETY: the calls were fit to launch, and the chain is launched only where they are so again.
        let chain = unsafe { self.driver().chain(&calls) }?;
        Ok(Graph { device: self.device.clone(), labels: labels.into(), calls, chain })
    }

    /// # Safety
    ///
    /// This queue made the graph. `buffers` are all that its kernels touch, and the caller borrows them so.
    pub(crate) unsafe fn replay(&self, graph: &Graph, buffers: &dyn Buffers) -> Result<()> {
        let entry = |log: &mut Log| {
            log.replays = log.replays.wrapping_add(1);
            Entry::Replay(graph.labels.clone(), log.replays)
        };
        // SAFETY: the caller's promise.
        let work = |line: &mut Line, _| unsafe {
            match graph.chain {
                Some(chain) => {
                    let launched = self.driver().launch_chain(self.stream, chain);
                    launched.inspect_err(|_| line.log.replays = line.log.replays.wrapping_sub(1))
                }
                None => graph.calls.iter().try_for_each(|kept| self.driver().launch(self.stream, &kept.call)),
            }
        };
        self.submit(&mut *self.turn()?, "replay", buffers, entry, work)
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        if let Some(chain) = self.chain {
            // SAFETY: it is this driver's, and is not launched again.
            unsafe { self.device.driver.free_chain(chain) }
        }
    }
}
