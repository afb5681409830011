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
    Atomics "docs/guide/atomics.md"
    Containers "docs/guide/containers.md"
    Profiling "docs/how-to/profile.md"
    Programming "docs/guide/arguments.md"
    Random "docs/guide/random.md"
    Teams "docs/guide/teams.md"
    Tutorial "docs/tutorial.md"
}

#[cfg(feature = "mpi")]
pages!(Cluster "docs/how-to/cluster.md");
