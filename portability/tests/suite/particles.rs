//! The functions on all fields of a struct, selections of any argument, and slots.

use einkorn::prelude::*;
use einkorn::{Arguments, ErrorKind, Native, Result, UniqueIndices, particles};

use crate::support::{assert_same, fails, panic_of};

/// Every field of a particle follows from its id.
#[derive(Arguments)]
pub struct Ions {
    pub id: View<u32, 1>,
    x: View<f64, 2, Native>,
    state: [State; 2],
    pub spin: Option<View<i16, 1>>,
    count: View<u64, 0>,
    charge: f32,
}

#[derive(Arguments)]
pub struct State {
    energy: View<[f32; 3], 1>,
}

impl Ions {
    pub fn new(space: &ExecutionSpace, ids: &[u32]) -> Result<Self> {
        let (n, each) = (ids.len(), ids.iter().copied());
        let state = |k| {
            View::from_slice(space, [n], &Vec::from_iter(each.clone().map(|id| [(k * id) as f32; 3])))
                .map(|energy| State { energy })
        };
        Ok(Self {
            id: View::from_slice(space, [n], ids)?.labelled("id"),
            x: NewView::from_slice(
                space,
                [n, 2],
                &Vec::from_iter(each.clone().flat_map(|id| [1.0, -1.0].map(|sign| sign * f64::from(id)))),
            )?,
            state: [state(2)?, state(3)?],
            spin: Some(View::from_slice(space, [n], &Vec::from_iter(each.clone().map(|id| id as i16)))?),
            count: View::from_slice(space, [], &[7])?,
            charge: 2.0,
        })
    }

    #[track_caller]
    pub fn assert_are(&self, ids: &[u32]) -> Result<()> {
        let expected = Self::new(self.id.space(), ids)?;
        assert_same(&self.id.to_vec()?, ids, "id");
        assert_same(&self.x.to_vec()?, &expected.x.to_vec()?, "x");
        for (found, expected) in self.state.iter().zip(&expected.state) {
            assert_same(&found.energy.to_vec()?, &expected.energy.to_vec()?, "energy");
        }
        assert_eq!(
            self.spin.as_ref().map(|spin| spin.to_vec()).transpose()?,
            Some(ids.iter().map(|&id| id as i16).collect())
        );
        assert_eq!(
            (self.count.value()?, self.charge, self.id.label(), self.x.strides()),
            (7, 2.0, "id", expected.x.strides())
        );
        Ok(())
    }
}

#[derive(Arguments)]
struct Dust {
    x: View<f64, 1>,
    id: View<usize, 1>,
}

on_every_space!(
    fn all_fields_are_filtered_sorted_binned_resized_and_joined(space: &ExecutionSpace) -> Result<()> {
        for n in [0, 1, 700] {
            let mut ids = Vec::from_iter((1..=n).map(|k| k * 7919 % 1009));
            let mut ions = Ions::new(space, &ids)?;
            ids.retain(|id| id % 3 != 0);
            assert_eq!(particles::retain(space, &mut ions, |i, ions| ions.id[i] % 3 != 0)?, ids.len());
            ions.assert_are(&ids)?;

            particles::sort_by_key(space, &mut ions, |i, ions| (ions.x[[i, 1]] / 10.0).ceil())?;
            ids.sort_by_key(|id| std::cmp::Reverse(id / 10));
            ions.assert_are(&ids)?;

            let offsets = particles::bin(space, &mut ions, 5, |i, ions| ions.id[i] as usize % 5)?;
            ids.sort_by_key(|id| id % 5);
            assert_eq!(
                offsets.to_vec()?,
                Vec::from_iter((0..=5).map(|bin| ids.partition_point(|id| id % 5 < bin)))
            );
            particles::append(&mut ions, &Ions::new(space, &[4, 5])?)?;
            ids.extend([4, 5]);
            ions.assert_are(&ids)?;

            for len in [ids.len() + 3, 1] {
                particles::resize(&mut ions, len)?;
                ids.resize(len, 0);
                assert_eq!((particles::len(&ions)?, ions.id.to_vec()?), (len, ids.clone()));
            }
            particles::gather(space, &mut ions, &View::from_slice(space, [2], &[0, 0])?)?;
            ions.assert_are(&[ids[0]; 2])?;
        }
        Ok(())
    }

    fn after_an_error_the_particles_are_unchanged(space: &ExecutionSpace) -> Result<()> {
        let (mut ions, mut others) = (Ions::new(space, &[3, 1, 2])?, Ions::new(space, &[9])?);
        panic_of(space, particles::retain(space, &mut ions, |i, ions| ions.id[i + 1] > 0));
        panic_of(space, particles::sort_by_key(space, &mut ions, |i, ions| ions.id[i + 1]));
        panic_of(space, particles::bin(space, &mut ions, 2, |i, ions| ions.id[i] as usize));
        panic_of(space, particles::gather(space, &mut ions, &View::from_slice(space, [2], &[0, 3])?));
        others.x.realloc([1, 3])?;
        fails(particles::append(&mut ions, &others), ErrorKind::ShapeMismatch, &["extents differ"]);
        (others.x, others.spin) = (NewView::zeros(space, [1, 2])?, None);
        fails(particles::append(&mut ions, &others), ErrorKind::ShapeMismatch, &["only one", "`spin`"]);
        fails(particles::append(&mut others, &ions), ErrorKind::ShapeMismatch, &["only one", "`spin`"]);
        others.state[1].energy.realloc([2])?;
        fails(
            particles::resize(&mut others, 4),
            ErrorKind::ShapeMismatch,
            &["`id` has 1 particles", "`state/1/energy` has 2"],
        );
        ions.assert_are(&[3, 1, 2])
    }

    fn a_list_selects_from_a_struct_and_from_rows(space: &ExecutionSpace) -> Result<()> {
        let mut dust = Dust { x: View::zeros(space, [4])?, id: View::zeros(space, [4])? };
        let (mut rows, list) = (
            View::<usize, 2>::zeros(space, [4, 2])?,
            UniqueIndices::new(space, &View::from_slice(space, [2], &[3_u32, 1])?)?,
        );
        space.parallel_for(
            "some",
            0..2,
            list.select((&mut dust, rows.lanes_mut(1))),
            |k, (dust, mut row)| (*dust.x, *dust.id, row[k]) = (0.5, k + 1, 9),
        )?;
        assert_eq!((dust.x.to_vec()?, dust.id.to_vec()?), (vec![0.0, 0.5, 0.0, 0.5], vec![0, 2, 0, 1]));
        assert_eq!(rows.to_vec()?, [0, 0, 0, 9, 0, 0, 9, 0]);
        fails(
            space.parallel_for("long", 0..3, list.select(&mut dust), |_, _| ()),
            ErrorKind::ShapeMismatch,
            &["2 indices"],
        );
        fails(
            space.parallel_for("short", 0..1, list.select(rows.lanes_mut(0)), |_, _| ()),
            ErrorKind::ShapeMismatch,
            &["\"short\""],
        );
        Ok(())
    }

    fn a_kernel_claims_slots_of_all_fields(space: &ExecutionSpace) -> Result<()> {
        let (mut dust, mut len) = (Dust { x: View::zeros(space, [50])?, id: View::zeros(space, [50])? }, 10);
        let mut spawn = |dust: &mut Dust, capacity| {
            let outcome =
                space.parallel_for("spawn", 0..300, einkorn::slots(dust, &mut len, capacity), |i, slots| {
                    if i % 3 == 0
                        && let Some((slot, new)) = slots.claim()
                    {
                        (*new.x, *new.id) = (slot as f64, i + 1);
                    }
                });
            (outcome, len)
        };
        fails(spawn(&mut dust, 51).0, ErrorKind::ShapeMismatch, &["\"spawn\""]);
        let (full, kept) = spawn(&mut dust, 50);
        assert_eq!(
            (fails(full, ErrorKind::Overflow, &["\"spawn\""]).needed_capacity(), kept),
            (Some(110), 10)
        );
        particles::resize(&mut dust, 110)?;
        assert_eq!(spawn(&mut dust, 110).1, 110);
        let mut ids = dust.id.to_vec()?;
        ids.sort_unstable();
        assert_same(&ids, &Vec::from_iter([0; 10].into_iter().chain((1..=300).step_by(3))), "ids");
        assert_same(&dust.x.to_vec()?[10..], &Vec::from_iter((10..110).map(f64::from)), "slots");
        Ok(())
    }
);
