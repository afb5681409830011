"""Runs einkorn's kernels on a NumPy or JAX array on the CPU, or on a PyTorch tensor on the GPU."""

import argparse
import importlib.util
from types import ModuleType


def load(path: str) -> ModuleType:
    """Imports the library under the name that cargo gave it."""
    spec = importlib.util.spec_from_file_location("einkorn_demo", path)
    if spec is None or spec.loader is None:
        raise SystemExit(f"{path} is not a shared library")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def with_numpy(demo: ModuleType) -> None:
    import numpy as np

    y = np.ones(6)
    demo.scale_and_ramp(10.0, y[::-2])
    print(y.tolist(), np.from_dlpack(demo.squares(4, "threads")).tolist())
    for unfit in [np.ones(3, dtype=np.float32), np.ones((2, 2)), np.broadcast_to(1.0, 3)]:
        try:
            demo.scale_and_ramp(10.0, unfit)
        except RuntimeError as error:
            print("refused:", error)


def with_jax(demo: ModuleType) -> None:
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    x = jnp.arange(4.0)
    print(demo.sum_of_squares(x), jnp.from_dlpack(demo.squares(4, "threads")).tolist())
    try:
        demo.scale_and_ramp(10.0, x)
    except RuntimeError as error:
        print("refused:", error)


def with_torch(demo: ModuleType) -> None:
    import torch

    n = 1 << 26
    y = torch.ones(n, dtype=torch.float64, device="cuda").cumsum(0)
    demo.scale_and_ramp(10.0, y)
    expected = 11 * torch.arange(n, dtype=torch.float64, device="cuda") + 10
    squares = torch.from_dlpack(demo.squares(4, "cuda"))
    print(torch.equal(y, expected), squares.device, squares.tolist())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="the path of libeinkorn_demo.so")
    parser.add_argument("arrays", choices=["numpy", "jax", "torch"])
    arguments = parser.parse_args()
    {"numpy": with_numpy, "jax": with_jax, "torch": with_torch}[arguments.arrays](load(arguments.library))
