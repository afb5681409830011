//! The rules of the dependency tracker, without a driver.

use super::*;
use crate::Access::{Overwrite, Read, Write};

/// A tracker and one buffer, driven as a queue drives them. Stream `k` has the one fault domain `k`.
#[derive(Default)]
struct Model {
    tracker: Tracker,
    list: Vec<PendingAccess>,
}

/// What a queue would do for one operation.
struct Answer {
    at: Point,
    waits: Vec<Point>,
    /// The launches whose fault would invalidate the input, and those of them that need a propagation kernel.
    sources: Vec<Launches>,
    propagations: Vec<Launches>,
    /// The launches whose fault would invalidate the output.
    invalidated_by: Vec<Launches>,
}

impl Model {
    fn new(streams: usize) -> Self {
        let mut model = Self::default();
        for _ in 0..streams {
            model.tracker.add_stream();
            model.tracker.add_domain();
        }
        model
    }

    fn submit(&mut self, stream: usize, access: Access, bytes: Range<usize>, is_kernel: bool) -> Answer {
        let Self { tracker, list } = self;
        let request = (access, &bytes);
        let mut waits = tracker.waits(stream, list, request);
        waits.retain(|&earlier| {
            tracker.must_wait(stream, earlier).then(|| tracker.note_wait(stream, earlier)).is_some()
        });
        let mut sources = Vec::new();
        tracker.fault_sources(list, request, &mut sources);
        let mut propagations = sources.clone();
        propagations.retain(|&source| tracker.must_propagate(stream, source));
        for &source in &propagations {
            tracker.logs[stream].push(Entry::Propagation(source.domain));
            tracker.note_propagation(stream, source);
        }
        let mut invalidated_by = sources.clone();
        if is_kernel {
            let entry = tracker.logs[stream].kernel("kernel");
            let until = tracker.logs[stream].push(entry);
            invalidated_by = vec![Launches { domain: stream, until, replays: 0 }];
        }
        let at = tracker.issue(stream);
        tracker.record(list, at, request, &invalidated_by);
        Answer { at, waits, sources, propagations, invalidated_by }
    }

    fn kernel(&mut self, stream: usize, access: Access, bytes: Range<usize>) -> Answer {
        self.submit(stream, access, bytes, true)
    }

    /// The host waits for a stream, and finds no fault.
    fn synchronize(&mut self, stream: usize) {
        self.tracker.note_done(self.tracker.latest(stream));
        self.tracker.logs[stream].clear();
    }
}

#[test]
fn work_waits_if_the_bytes_overlap_and_either_side_writes() {
    for first in [Read, Write, Overwrite] {
        for second in [Read, Write, Overwrite] {
            for (bytes, overlaps) in
                [(0..8, false), (7..9, true), (10..12, true), (12..12, false), (16..20, false)]
            {
                let mut model = Model::new(2);
                let earlier = model.kernel(0, first, 8..16).at;
                let expected = (overlaps && (first, second) != (Read, Read)).then_some(earlier);
                let waits = model.kernel(1, second, bytes.clone()).waits;
                assert_eq!(waits, expected.as_slice(), "{first:?}, then {second:?} of {bytes:?}");
            }
        }
    }
}

#[test]
fn work_does_not_wait_for_its_own_stream_or_for_finished_work() {
    let mut model = Model::new(2);
    model.kernel(0, Write, 0..8);
    assert_eq!(model.kernel(0, Write, 0..8).waits, []);
    model.synchronize(0);
    assert_eq!(model.kernel(1, Write, 0..8).waits, []);
}

#[test]
fn a_wait_covers_the_earlier_work_of_the_same_stream() {
    let mut model = Model::new(2);
    model.kernel(0, Write, 0..8);
    let later = model.kernel(0, Write, 8..16).at;
    assert_eq!(model.kernel(1, Read, 8..16).waits, [later]);
    assert_eq!(model.kernel(1, Read, 0..8).waits, []);
}

#[test]
fn other_streams_wait_for_an_allocation() {
    let mut model = Model::new(2);
    model.list.push(model.tracker.issue_allocation(0));
    let answer = model.kernel(1, Read, 100..108);
    assert_eq!((answer.waits, answer.sources), (vec![Point { stream: 0, serial: 1 }], vec![]));
}

#[test]
fn a_fault_is_inherited_by_work_that_uses_the_result() {
    for first in [Read, Write, Overwrite] {
        for second in [Read, Write, Overwrite] {
            let mut model = Model::new(2);
            let writer = model.kernel(0, first, 0..8).invalidated_by;
            let expected = if first != Read && second != Overwrite { writer } else { Vec::new() };
            assert_eq!(model.kernel(1, second, 0..8).propagations, expected, "{first:?}, then {second:?}");
        }
    }
}

#[test]
fn a_fault_is_propagated_once_and_never_within_its_domain() {
    let mut model = Model::new(2);
    let writer = model.kernel(0, Write, 0..8).invalidated_by;
    assert_eq!(model.kernel(0, Read, 0..8).propagations, []);
    assert_eq!(model.kernel(1, Read, 0..8).propagations, writer);
    let again = model.kernel(1, Read, 0..8);
    assert_eq!((again.sources, again.propagations), (writer, vec![]));
}

#[test]
fn nothing_is_inherited_from_a_known_outcome_or_from_overwritten_bytes() {
    let mut model = Model::new(2);
    model.kernel(0, Write, 0..8);
    model.synchronize(0);
    assert_eq!(model.kernel(1, Read, 0..8).sources, []);
    model.kernel(0, Write, 0..8);
    model.list.iter_mut().for_each(PendingAccess::forget_faults);
    assert_eq!(model.kernel(1, Read, 0..8).sources, []);
}

#[test]
fn a_copy_passes_on_the_faults_of_all_its_inputs() {
    let mut model = Model::new(4);
    let writers =
        [model.kernel(0, Write, 0..4), model.kernel(1, Write, 4..8)].map(|each| each.invalidated_by[0]);
    model.submit(2, Write, 0..16, false);
    let mut propagations = model.kernel(3, Read, 8..16).propagations;
    propagations.sort();
    assert_eq!(propagations, writers);
}

#[test]
fn the_list_of_a_buffer_stays_short() {
    let mut model = Model::new(1);
    for start in 0..1000 {
        model.kernel(0, Write, start..start + 1);
        assert!(model.list.len() <= MAX_ACCESSES);
    }
}

/// An operation, as the naive reference keeps it: nothing is merged, and nothing dropped before its stream is waited
/// for.
struct Past {
    access: Access,
    bytes: Range<usize>,
    answer: Answer,
}

/// The tracker must always wait for, and inherit from, what the rules demand. Until it merges entries by growing them,
/// it must also wait for nothing else.
#[test]
fn random_programs_agree_with_a_naive_reference() {
    const STREAMS: usize = 3;
    let mut merged_programs = 0;
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (size, sync_period) = if seed % 2 == 0 { (6, 8) } else { (64, 100) };
        let (mut model, mut history, mut has_merged) = (Model::new(STREAMS), Vec::<Past>::new(), false);
        let (mut waited, mut inherited) = ([[0; STREAMS]; STREAMS], [[0; STREAMS]; STREAMS]);
        let mut known_until = [0; STREAMS];
        for _ in 0..120 {
            let stream = random.usize(..STREAMS);
            if random.usize(..sync_period) == 0 {
                known_until[stream] = model.tracker.logs[stream].latest();
                model.synchronize(stream);
                history.retain(|past| past.answer.at.stream != stream);
                continue;
            }
            let (access, start) = ([Read, Write, Overwrite][random.usize(..3)], random.usize(..size));
            let bytes = start..start + random.usize(1..4);
            let is_exact = !has_merged;
            has_merged |= model.list.len() >= MAX_ACCESSES;
            let answer = model.submit(stream, access, bytes.clone(), random.usize(..4) > 0);

            let (mut expected, mut faults) = (waited[stream], [0; STREAMS]);
            for past in history.iter().filter(|past| bytes.clone().any(|byte| past.bytes.contains(&byte))) {
                let Point { stream: other, serial } = past.answer.at;
                if other != stream && (past.access != Read || access != Read) {
                    expected[other] = expected[other].max(serial);
                }
                if past.access != Read && access != Overwrite {
                    for &Launches { domain, until, .. } in &past.answer.invalidated_by {
                        faults[domain] =
                            faults[domain].max(if until > known_until[domain] { until } else { 0 });
                    }
                }
            }
            for wait in &answer.waits {
                assert!(wait.serial > waited[stream][wait.stream], "seed {seed}: a wait is redundant");
                waited[stream][wait.stream] = wait.serial;
            }
            for source in &answer.propagations {
                assert!(
                    source.until > inherited[stream][source.domain].max(known_until[source.domain]),
                    "seed {seed}"
                );
                inherited[stream][source.domain] = source.until;
            }
            for other in 0..STREAMS {
                assert!(waited[stream][other] >= expected[other], "seed {seed}: a wait is missing");
                assert!(
                    other == stream || inherited[stream][other] >= faults[other],
                    "seed {seed}: a fault is lost"
                );
            }
            assert!(!is_exact || waited[stream] == expected, "seed {seed}: a wait is needless");
            history.push(Past { access, bytes, answer });
        }
        merged_programs += usize::from(has_merged);
    }
    assert!((20..180).contains(&merged_programs), "{merged_programs} programs filled the list");
}
