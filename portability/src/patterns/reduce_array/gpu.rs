//! The iterations of an array reduction on a GPU. Each worker is a thread, in a grid-stride loop.

use std::marker::PhantomData;

use einkorn_atomics::Element;
use einkorn_primitives::kernel::{Kernel, Tuning};
use einkorn_primitives::{Mode, memory};
use einkorn_views::Bind;

use crate::gpu::grid::{ThreadMap, first_item};
use crate::launch::body::{self, NOWHERE};
use crate::launch::index_map::IndexMap;
use crate::patterns::reduce_array::totals::{Copies, Place, Totals, lend};
use crate::patterns::scatter::gpu::{Clear, Merge};
use crate::{Plain, Policy};

pub(crate) struct Accumulate<P, A, R, T, F>(PhantomData<(P, A, R, T, F)>);

impl<P: Policy, A: Bind<P::Index>, R: Copy + 'static, T: Element, F> Kernel for Accumulate<P, A, R, T, F>
where
    F: for<'k> Fn(P::Index, A::Item<'k>, Totals<'k, T, R>) + Plain + 'static,
{
    type Args = (P::ThreadMap, IndexMap<P, A>, A, Copies<T>);
    type Captures = (R, F);
    type Body = F;

    const TUNING: Tuning = P::TUNING;

    #[inline(always)]
    unsafe fn run_thread((grid, index_map, args, copies): &Self::Args, &(reducer, body): &Self::Captures) {
        // SAFETY: this is a thread of the launch, whose arguments and copies are in global memory.
        let (mut args, worker, first) = unsafe {
            let (args, worker) = ((*index_map, args.on_device()), first_item());
            let (Place { sum, terms, blocks }, global) =
                (copies.first, |at: *mut T| memory::global(at.cast()).cast());
            let terms = memory::global(terms.cast()).cast();
            (args, worker, Place { sum: global(sum), terms, blocks: blocks.map(global) })
        };
        // SAFETY: the grid lies in the checked range. Each of its items is one iteration and goes to one worker, which has its
        // copy to itself. Every thread clears and merges the scatters.
        unsafe {
            let body =
                lend::<P::Index, A, T, R, F>(Copies { first, ..*copies }, worker as usize, reducer, body);
            args.1.each_scatter(&mut Clear);
            if worker < copies.workers as u32 {
                grid.stride([worker, copies.workers as u32], |at| {
                    body::run(&args, &body, Mode::Device, index_map.index(true, at), 1, 1, NOWHERE)
                });
            }
            args.1.each_scatter(&mut Merge);
        }
    }
}
