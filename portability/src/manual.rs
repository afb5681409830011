//! The pages of the manual that have samples, which are tests.

macro_rules! pages {
    ($($Page:ident $path:literal)*) => {$(
        #[doc = include_str!(concat!("../../", $path))]
        struct $Page;
    )*};
}

pages! {
    Readme "README.md"
    Algorithms "docs/guide/algorithms.md"
    Arguments "docs/guide/arguments.md"
    Atomics "docs/guide/atomics.md"
    Containers "docs/guide/containers.md"
    Errors "docs/guide/errors.md"
    GenericCode "docs/guide/generic-code.md"
    Packs "docs/guide/packs.md"
    Particles "docs/guide/particles.md"
    Patterns "docs/guide/patterns.md"
    PortFromCuda "docs/how-to/port-from-cuda.md"
    Profile "docs/how-to/profile.md"
    Random "docs/guide/random.md"
    Reductions "docs/guide/reductions.md"
    RepeatedLaunches "docs/guide/repeated-launches.md"
    Spaces "docs/guide/spaces.md"
    Streams "docs/guide/streams.md"
    Teams "docs/guide/teams.md"
    Tutorial "docs/tutorial.md"
    Views "docs/guide/views.md"
}

#[cfg(feature = "hdf5")]
pages!(Checkpoints "docs/how-to/checkpoints.md");

#[cfg(feature = "mpi")]
pages!(Cluster "docs/how-to/cluster.md");
