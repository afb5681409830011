//! The examples that use another library. Each needs its feature.

#[cfg(any(feature = "cublas", feature = "cust", feature = "ndarray", feature = "python"))]
fn printed(mut command: std::process::Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[cfg(feature = "ndarray")]
#[test]
fn ndarray_lends_and_borrows() {
    let example = crate::harness::command("with-ndarray", env!("CARGO_BIN_EXE_with-ndarray"));
    assert_eq!(printed(example), "[14, 77]\n");
}

#[cfg(feature = "cust")]
#[test]
fn cust_takes_turns_on_cuda() {
    crate::harness::on_gpu("cuda", |_| {
        let example = crate::harness::command("with-cust", env!("CARGO_BIN_EXE_with-cust"));
        assert!(printed(example).contains("took turns"));
    });
}

#[cfg(feature = "cublas")]
#[test]
fn cublas_multiplies_on_cuda() {
    crate::harness::on_gpu("cuda", |_| {
        let example = crate::harness::command("with-cublas", env!("CARGO_BIN_EXE_with-cublas"));
        assert!(printed(example).contains("multiplied"));
    });
}

#[cfg(feature = "python")]
fn python(arrays: &str) -> String {
    let library = crate::running::built("libeinkorn_demo.so")
        .expect("`cargo test` builds examples unless it is given `--test`");
    let mut python = std::process::Command::new("python3");
    python.args(["-c", include_str!("../../python/demo.py")]).arg(library).arg(arrays);
    printed(python)
}

#[cfg(feature = "python")]
#[test]
fn numpy_is_updated_in_place_and_takes_a_result() {
    let printed = python("numpy");
    assert!(printed.starts_with("[1.0, 12.0, 1.0, 11.0, 1.0, 10.0] [0.0, 1.0, 4.0, 9.0]\n"), "{printed}");
    assert!(["float32", "rank 2", "read-only"].iter().all(|cause| printed.contains(cause)), "{printed}");
}

#[cfg(feature = "python")]
#[test]
fn jax_is_read_in_place_and_takes_a_result() {
    if !std::process::Command::new("python3")
        .args(["-c", "import jax"])
        .output()
        .is_ok_and(|it| it.status.success())
    {
        einkorn_testing::skip("Python has no JAX");
    }
    let printed = python("jax");
    assert!(
        printed.starts_with("14.0 [0.0, 1.0, 4.0, 9.0]\nrefused:") && printed.contains("read-only"),
        "{printed}"
    );
}

#[cfg(feature = "python")]
#[test]
fn pytorch_is_updated_in_place_and_takes_a_result_on_cuda() {
    crate::harness::on_gpu("cuda", |_| assert_eq!(python("torch"), "True cuda:0 [0.0, 1.0, 4.0, 9.0]\n"));
}
