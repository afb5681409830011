//! Host threads make random calls on shared instances, with panics injected. A model says how each call must end.
//!
//! The model leaves a GPU one choice. A call that uses a spoilt view is refused if the panic has been found by then. Otherwise
//! it is queued, and fails in turn. The model follows whichever happened, and is exact from there.

use std::thread::scope;
use std::time::Instant;

use einkorn::ErrorKind::{Panic, Poisoned};
use einkorn::prelude::*;
use einkorn::{Error, Result, deep_copy_on};

use crate::support::{Triple, assert_same, scaled};

const THREADS: u64 = 4;
const INSTANCES: usize = 3;
const VIEWS: usize = 5;

/// The labels of the kernels that an error may name.
type Culprits = Vec<String>;

/// What one thread has, and what it must find there.
struct Model<'a> {
    spaces: &'a [ExecutionSpace],
    views: Vec<View<Triple, 1>>,
    contents: Vec<std::result::Result<Vec<Triple>, Culprits>>,
    /// For each instance, the panic that this thread's next wait on it must return.
    due: [Option<Culprits>; INSTANCES],
}

#[derive(Clone, Copy, Debug)]
enum Kernel {
    Plain,
    Locked,
    Team,
    Replayed,
    Scan,
}

/// What is added to an element. It panics where `i` is `bad`.
fn term(source: Triple, i: usize, bad: usize) -> Triple {
    if i == bad { Triple::FORBIDDEN } else { Triple(source.1 % 1000, source.2 % 1000, 1) }
}

impl Kernel {
    fn launch(
        self,
        space: &ExecutionSpace,
        label: &str,
        to: &mut View<Triple, 1>,
        from: &View<Triple, 1>,
        bad: usize,
    ) -> Result<()> {
        let n = to.len();
        let plain = |to: &mut View<Triple, 1>| {
            space
                .parallel_for(label, 0..n, (to, from), move |i, (to, from)| *to = *to + term(from[i], i, bad))
        };
        match self {
            Self::Plain => plain(to),
            Self::Locked => space.parallel_for(label, 0..n, (to.atomic(), from), move |i, (to, from)| {
                to.at(i).add(term(from[i], i, bad));
            }),
            Self::Team => space.team_for(
                label,
                Teams::new(0..1),
                (to.chunks_mut(n), from),
                move |team, _, (mut to, from), ()| {
                    team.for_each(0..n, &mut to, |i, to| *to = *to + term(from[i], i, bad));
                },
            ),
            Self::Replayed => space.record(|| plain(to))?.replay((to, from)),
            Self::Scan => {
                let total = space.parallel_scan(
                    label,
                    0..n,
                    (to, from),
                    Sum,
                    0,
                    |_, _| 1,
                    move |i, count, (to, from)| {
                        *to = *to + term(from[count.exclusive], i, bad);
                    },
                );
                total.map(|total| assert_eq!(total, n))
            }
        }
    }
}

#[track_caller]
fn assert_blames(error: &Error, culprits: &Culprits) {
    let label = error.kernel_panic().map(|panic| panic.label().to_owned());
    assert!(label.is_some_and(|label| culprits.contains(&label)), "{error} is not of {culprits:?}");
}

impl Model<'_> {
    fn culprits(&self, inputs: &[usize]) -> Option<Culprits> {
        inputs.iter().filter_map(|&view| self.contents[view].clone().err()).reduce(|a, b| [a, b].concat())
    }

    /// Whether a call on an instance was refused for its inputs. If not, it inherits their panics.
    fn is_refused<T>(&mut self, on: usize, inputs: &[usize], outcome: &Result<T>) -> bool {
        let Some(culprits) = self.culprits(inputs) else { return false };
        match outcome {
            Err(error) if error.kind() == Poisoned => (assert_blames(error, &culprits), true).1,
            _ => {
                assert!(
                    self.due.iter().any(Option::is_some),
                    "a view that is known to be spoilt was accepted"
                );
                self.due[on].get_or_insert(culprits);
                false
            }
        }
    }

    /// Checks a call that waits, and returns its value if it must have one.
    fn waited<T>(&mut self, on: usize, outcome: Result<T>) -> Option<T> {
        let Some(culprits) = self.due[on].take() else { return Some(outcome.unwrap()) };
        let error = outcome.err().expect("a panic was lost");
        assert_eq!(error.kind(), Panic, "{error}");
        assert_blames(&error, &culprits);
        None
    }

    fn launch(&mut self, on: usize, kernel: Kernel, label: String, [to, from]: [usize; 2], bad: usize) {
        let [target, source] = self.views.get_disjoint_mut([to, from]).unwrap();
        let (len, outcome) = (target.len(), kernel.launch(&self.spaces[on], &label, target, source, bad));
        if self.is_refused(on, &[to, from], &outcome) {
            return;
        }
        // A scan that is refused still waits, and prefers the panic that is due.
        let (target, waits) = (&self.views[to], matches!(kernel, Kernel::Scan));
        let is_whole = || self.spaces[on].parallel_for("probe", 0..0, target, |_, _| ()).is_ok();
        if waits && self.contents[from].is_err() && is_whole() {
            self.waited(on, outcome);
            return;
        }
        if bad < len {
            self.due[on].get_or_insert(vec![label]);
        }
        self.contents[to] = match (&self.due[on], &self.contents[to], &self.contents[from]) {
            (None, Ok(to), Ok(from)) => Ok((0..len).map(|i| to[i] + term(from[i], i, bad)).collect()),
            (due, ..) => Err(due.iter().cloned().chain(self.culprits(&[to, from])).flatten().collect()),
        };
        match waits || !self.spaces[on].is_gpu() {
            true => _ = self.waited(on, outcome),
            false => outcome.unwrap(),
        }
    }

    fn copy(&mut self, on: usize, [to, from]: [usize; 2]) {
        let [target, source] = self.views.get_disjoint_mut([to, from]).unwrap();
        let outcome = deep_copy_on(&self.spaces[on], target, source);
        if !self.is_refused(on, &[from], &outcome) {
            outcome.unwrap();
            self.contents[to] = self.contents[from].clone();
            if let (Err(culprits), Some(due)) = (&mut self.contents[to], &self.due[on]) {
                culprits.extend_from_slice(due);
            }
        }
    }

    fn sum(&mut self, on: usize, view: usize) {
        let all = &self.views[view];
        let outcome = self.spaces[on].parallel_reduce("sum", 0..all.len(), all, Sum, |i, all| all[i].0);
        if !self.is_refused(on, &[view], &outcome)
            && let Some(sum) = self.waited(on, outcome)
        {
            assert_eq!(sum, self.contents[view].iter().flatten().map(|each| each.0).sum::<u64>());
        }
    }

    fn read(&mut self, view: usize) {
        let (home, outcome) = (view % INSTANCES, self.views[view].to_vec());
        if !self.is_refused(home, &[view], &outcome)
            && let Some(found) = self.waited(home, outcome)
        {
            assert_same(&found, self.contents[view].as_ref().unwrap(), view);
        }
    }
}

fn run(spaces: &[ExecutionSpace], seed: u64, rounds: usize) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(seed);
    let (len, kernels) = (random.usize(1..scaled(&spaces[0], 20_000, 300, 100)), {
        use Kernel::*;
        [Plain, Plain, Locked, Team, Replayed, Scan]
    });
    let views =
        (0..VIEWS).map(|view| View::zeros(&spaces[view % INSTANCES], [len])).collect::<Result<_>>()?;
    let mut model = Model {
        spaces,
        views,
        contents: vec![Ok(vec![Triple(0, 0, 0); len]); VIEWS],
        due: Default::default(),
    };
    for round in 0..rounds {
        let (on, to) = (random.usize(..INSTANCES), random.usize(..VIEWS));
        let views = [to, (to + random.usize(1..VIEWS)) % VIEWS];
        match random.u8(..20) {
            0..8 => {
                let (kernel, bad) = (random.choice(kernels).unwrap(), random.usize(..5 * len));
                model.launch(on, kernel, format!("{kernel:?} in round {round} of seed {seed}"), views, bad);
            }
            8..10 => model.copy(on, views),
            10..15 => {
                let value = Triple(0, round as u64 % 3, random.u64(..2));
                model.views[to].fill(value)?;
                model.contents[to] = Ok(vec![value; len]);
            }
            15..18 => model.sum(on, to),
            _ => model.read(to),
        }
    }
    (0..INSTANCES).for_each(|on| _ = model.waited(on, spaces[on].fence()));
    (0..VIEWS).for_each(|view| model.read(view));
    Ok(())
}

on_every_space!(
    fn each_call_ends_as_the_model_says_under_panics(space: &ExecutionSpace) -> Result<()> {
        let seconds = std::env::var("EINKORN_SOAK_SECONDS").map_or(0.0, |text| text.parse().unwrap());
        let (spaces, start) = (&[space.clone(), space.instance()?, space.instance()?], Instant::now());
        for first in (0..).step_by(THREADS as usize) {
            scope(|scope| {
                let spawn = |seed| scope.spawn(move || run(spaces, seed, scaled(space, 1000, 300, 150)));
                Vec::from_iter((first..first + THREADS).map(spawn))
                    .into_iter()
                    .try_for_each(|each| each.join().unwrap())
            })?;
            if start.elapsed().as_secs_f64() >= seconds {
                break;
            }
        }
        Ok(())
    }
);
