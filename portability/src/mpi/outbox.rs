//! The messages of halo exchanges, from when a GPU starts to pack them until they have left.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::{Rc, Weak};

use einkorn_runtime::Result;

use super::communicator::Peer;
use super::messages::Transfer;
use super::staging::Staging;

/// The halo messages of one communicator, each with the number of its exchange.
#[derive(Default)]
pub(super) struct Outbox {
    /// Messages that a GPU may still be packing.
    pub unsent: RefCell<VecDeque<(u32, Peer, Staging)>>,
    /// Messages that have been passed to MPI.
    pub sent: RefCell<Vec<(u32, Transfer)>>,
}

thread_local!(static ALL: RefCell<Vec<Weak<Outbox>>> = const { RefCell::new(Vec::new()) });

impl Outbox {
    pub(super) fn new() -> Rc<Self> {
        let outbox = Rc::<Self>::default();
        ALL.with_borrow_mut(|all| {
            all.retain(|each| each.strong_count() > 0);
            all.push(Rc::downgrade(&outbox));
        });
        outbox
    }

    /// Sends the unsent messages of this outbox, and of all other outboxes of this thread.
    pub(super) fn flush_all(&self) -> Result<()> {
        self.flush()?;
        let flush = |all: &RefCell<Vec<Weak<Self>>>| {
            all.borrow().iter().filter_map(Weak::upgrade).try_for_each(|each| each.flush())
        };
        ALL.try_with(flush).unwrap_or(Ok(()))
    }

    fn flush(&self) -> Result<()> {
        while let Some((exchange, peer, staging)) = self.unsent.borrow_mut().pop_front() {
            self.sent.borrow_mut().push((exchange, Transfer::send(staging, peer)?));
        }
        Ok(())
    }

    pub(super) fn take_sent(&self, exchange: u32) -> Vec<Transfer> {
        self.sent.borrow_mut().extract_if(.., |sent| sent.0 == exchange).map(|sent| sent.1).collect()
    }
}
