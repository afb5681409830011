//! `#[derive(Arguments)]`.

#![forbid(unsafe_code)]

use einkorn::prelude::*;
use einkorn::{Arguments, AtomicArg, ErrorKind, Item, Layout, LayoutLeft, Real, Result};

use crate::support::scaled;

#[derive(Clone, Copy, Debug, PartialEq, bytemuck::NoUninit)]
#[repr(u8)]
enum Sign {
    Plus,
    Minus,
}

#[derive(Arguments)]
#[arguments(item = Lookups)]
struct Table<T> {
    values: View<T, 1>,
    scale: T,
}

#[derive(Arguments)]
#[arguments(item = Cells, item_mut = Cell)]
struct Plasma<T: Real, const N: usize, L = einkorn::LayoutRight>
where
    L: Layout,
{
    rho: View<T, N, L>,
    b: [View<T, N, L>; 2],
    tracer: Option<View<u32, N, L>>,
    weights: [f64; 2],
    #[arguments(value)]
    sign: Sign,
}

impl<T: Real, const N: usize, L: Layout> Cells<'_, T, N, L> {
    fn field(&self, at: [usize; N]) -> f64 {
        let sum = self.weights[0] * self.b[0][at].into() + self.weights[1] * self.b[1][at].into();
        if self.sign == Sign::Plus { sum } else { -sum }
    }
}

impl<T: Real, const N: usize, L: Layout> Cell<'_, T, N, L> {
    fn set(self, x: T) {
        let Self { rho, b: [along, across], tracer, .. } = self;
        (*rho, *along, *across) = (x, x + x, T::one());
        tracer.into_iter().for_each(|tracer| *tracer = 7);
    }
}

fn plasma<L: Layout>(space: &ExecutionSpace, has_tracer: bool) -> Result<Plasma<f32, 2, L>> {
    let zeros = || NewView::zeros(space, [2, 3]);
    let tracer = has_tracer.then(|| NewView::zeros(space, [2, 3])).transpose()?;
    let mut plasma =
        Plasma { rho: zeros()?, b: [zeros()?, zeros()?], tracer, weights: [1.0, 100.0], sign: Sign::Plus };
    space.parallel_for("start", [0..2, 0..3], &mut plasma, |[i, j], cell| cell.set((3 * i + j) as f32))?;
    Ok(plasma)
}

/// A physics with views of its own.
trait Eos: Arguments {
    fn pressure(eos: Item<'_, &Self>, rho: f64) -> f64;
}

impl Eos for Table<f64> {
    fn pressure(Lookups { values, scale }: Lookups<'_, f64>, rho: f64) -> f64 {
        scale * values[rho as usize]
    }
}

#[derive(Arguments)]
struct Isothermal {
    speed: f64,
}

impl Eos for Isothermal {
    fn pressure(gas: Item<'_, &Self>, rho: f64) -> f64 {
        gas.speed * gas.speed * rho
    }
}

#[derive(Arguments)]
struct Mixture<E: Eos> {
    parts: [E; 2],
    fraction: f64,
}

impl<E: Eos> Eos for Mixture<E> {
    fn pressure(mixture: Item<'_, &Self>, rho: f64) -> f64 {
        let [first, second] = mixture.parts.map(|part| E::pressure(part, rho));
        mixture.fraction * first + (1.0 - mixture.fraction) * second
    }
}

fn pressures<E: Eos>(space: &ExecutionSpace, eos: &E) -> Result<Vec<f64>> {
    let mut p = View::<f64, 2>::zeros(space, [1, 2])?;
    space.parallel_for("pressure", [0..1, 0..2], (eos, &mut p), |[_, j], (eos, p)| {
        *p = E::pressure(eos, j as f64) + E::pressure(eos, 0.0);
    })?;
    p.to_vec()
}

trait Describe {
    fn at(&self, i: usize) -> f64;
}

impl Describe for Lookups<'_, f64> {
    fn at(&self, i: usize) -> f64 {
        self.values[i]
    }
}

impl Describe for Cells<'_, f32, 2, einkorn::LayoutRight> {
    fn at(&self, i: usize) -> f64 {
        self.rho[[1, i]].into()
    }
}

#[derive(Arguments)]
#[arguments(item = Tallying)]
struct Tally<'a, T: Real> {
    table: &'a Table<T>,
    copy: &'a mut View<T, 1>,
    total: AtomicArg<'a, T, 0>,
    shift: T,
}

on_every_space!(
    fn a_generic_struct_holds_views_arrays_options_and_values(space: &ExecutionSpace) -> Result<()> {
        for has_tracer in [false, true] {
            let mut plasma = plasma::<LayoutLeft>(space, has_tracer)?;
            plasma.sign = Sign::Minus;
            let sums = space.parallel_reduce("sums", [0..2, 0..3], &plasma, (Sum, Sum), |at, cells| {
                (cells.field(at), cells.tracer.map_or(0, |tracer| tracer[at]))
            })?;
            assert_eq!(sums, (-630.0, 42 * u32::from(has_tracer)));
        }
        Ok(())
    }

    fn a_value_may_change_between_repeated_launches(space: &ExecutionSpace) -> Result<()> {
        let n = scaled(space, 1 << 16, 300, 300);
        let mut table = Table { values: View::<u64, 1>::zeros(space, [n])?, scale: 0 };
        for scale in [1, 1, 1, 2, 3, 1 << 40, 1] {
            table.scale = scale;
            space.parallel_for("add", 0..n, &mut table, |_, own| *own.values += own.scale)?;
        }
        assert_eq!(table.values.to_vec()?, vec![9 + (1 << 40); n]);
        Ok(())
    }

    fn a_kernel_reads_most_of_a_struct_and_writes_one_field(space: &ExecutionSpace) -> Result<()> {
        let mut plasma = plasma::<LayoutLeft>(space, false)?;
        space.parallel_for("shift", [0..2, 1..3], plasma.split_rho(), |[i, j], (rest, rho)| {
            *rho = rest.b[0][[i, j - 1]]
        })?;
        assert_eq!(plasma.rho.to_vec()?, [0.0, 0.0, 2.0, 3.0, 6.0, 8.0]);
        let (rest, [_, across]) = plasma.split_b();
        space.parallel_for("gather", 0..3, (rest, across.atomic()), |j, (rest, b)| {
            b.at([0, 0]).add(rest.rho[[1, j]])
        })?;
        assert_eq!(plasma.b[1].to_vec()?, [18.0, 1.0, 1.0, 1.0, 1.0, 1.0]);
        Ok(())
    }

    fn code_is_generic_over_a_physics_with_views_of_its_own(space: &ExecutionSpace) -> Result<()> {
        let table = |scale| Ok(Table { values: View::from_slice(space, [2], &[1.0, 3.0])?, scale });
        assert_eq!(pressures(space, &Isothermal { speed: 3.0 })?, [0.0, 9.0]);
        assert_eq!(pressures(space, &table(2.0)?)?, [4.0, 8.0]);
        assert_eq!(
            pressures(space, &Mixture { parts: [table(4.0)?, table(8.0)?], fraction: 0.25 })?,
            [14.0, 28.0]
        );
        Ok(())
    }

    fn the_forms_of_two_structs_implement_one_trait(space: &ExecutionSpace) -> Result<()> {
        let (table, plasma) =
            (Table { values: View::from_slice(space, [2], &[1.0, 3.0])?, scale: 0.0 }, plasma(space, false)?);
        let args: (_, &Plasma<f32, 2>) = (&table, &plasma);
        assert_eq!(space.parallel_reduce("both", 0..2, args, Sum, |i, (a, b)| a.at(i) * b.at(i))?, 15.0);
        Ok(())
    }

    fn a_struct_with_a_lifetime_holds_arguments(space: &ExecutionSpace) -> Result<()> {
        let table = Table { values: View::from_slice(space, [3], &[1.0_f32, 2.0, 3.0])?, scale: 2.0 };
        let (mut copy, mut total) = (View::zeros(space, [3])?, View::zeros(space, [])?);
        let tally = Tally { table: &table, copy: &mut copy, total: total.atomic(), shift: 0.5 };
        space.parallel_for("tally", 0..3, tally, |i, Tallying { table, copy, total, shift }| {
            *copy = table.scale * table.values[i] + shift;
            total.at([]).add(*copy);
        })?;
        assert_eq!((copy.to_vec()?, total.value()?), (vec![2.5, 4.5, 6.5], 13.5));
        Ok(())
    }

    fn a_team_reads_a_struct_and_writes_its_own_elements_of_another(space: &ExecutionSpace) -> Result<()> {
        let table = || Ok(Table { values: View::from_slice(space, [3], &[1, 2, 3])?, scale: 10 });
        let (old, mut new) = (table()?, table()?);
        space.team_for("sums", Teams::new(0..3), (&old, &mut new), |team, i, (old, mut new), ()| {
            let sum = team.reduce(0..i + 1, (), Sum, |k, ()| old.values[k]) * new.scale;
            team.single(&mut new.values, |own| *own = sum);
        })?;
        assert_eq!(new.values.to_vec()?, [10, 30, 60]);
        Ok(())
    }

    fn a_helper_may_choose_between_two_structs(space: &ExecutionSpace) -> Result<()> {
        type WorkItem = u32;
        einkorn::arguments! { struct Work { queue: View<WorkItem, 1> } }
        fn front(left: Item<'_, &Work>, right: Item<'_, &Work>, is_left: bool) -> u32 {
            if is_left { left } else { right }.queue[0]
        }
        let work = |item| Ok(Work { queue: View::from_slice(space, [1], &[item])? });
        let sum = space
            .parallel_reduce("choose", 0..3, (&work(1)?, &work(10)?), Sum, |i, (a, b)| front(a, b, i == 0))?;
        assert_eq!(sum, 21);
        Ok(())
    }

    fn a_borrowed_array_of_views_is_an_argument(space: &ExecutionSpace) -> Result<()> {
        let mut views = [View::<usize, 1>::zeros(space, [3])?, View::zeros(space, [3])?];
        space.parallel_for("set", 1..3, &mut views, |i, [a, b]| (*a, *b) = (i, 10 * i))?;
        assert_eq!(space.parallel_reduce("sum", 0..3, &views, Sum, |i, [a, b]| a[i] + b[i])?, 33);
        Ok(())
    }

    fn a_graph_refuses_a_value_that_a_replay_would_not_see(space: &ExecutionSpace) -> Result<()> {
        let mut table = Table { values: View::<f64, 1>::zeros(space, [3])?, scale: 1.0 };
        let graph =
            space.record(|| space.parallel_for("set", 0..3, &mut table, |_, own| *own.values = own.scale));
        assert_eq!(graph.err().map(|error| error.kind()), Some(ErrorKind::Recording));
        let split = table.split_values();
        let graph =
            space.record(|| space.parallel_for("set", 0..3, split, |_, (rest, own)| *own = rest.scale));
        assert_eq!(graph.err().map(|error| error.kind()), Some(ErrorKind::Recording));
        Ok(())
    }
);
