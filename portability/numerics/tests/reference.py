"""Writes the values of NumPy and SciPy that the tests compare with. Run it in this folder."""

import json

import numpy as np
import scipy


def waves(shape: tuple[int, ...], seed: int) -> np.ndarray:
    t = (np.arange(np.prod(shape)) ** 2 + seed) % 101
    return (np.sin(t) + 1j * np.cos(0.5 * t)).reshape(shape)


a, b = waves((5, 5), 0), waves((5,), 1)
factors, pivots = scipy.linalg.lu_factor(a.real)
values = {
    "adjoint_product": a.conj().T @ waves((5, 2), 2),
    "vdot": np.vdot(b, waves((5,), 3)),
    "norms": [np.linalg.norm(b, order) for order in (1, 2, np.inf)],
    "solve": scipy.linalg.solve(a.real, b.real),
    "lu": factors,
    "pivots": pivots,
    "cholesky": scipy.linalg.cholesky(a.real @ a.real.T + np.eye(5), lower=True),
    "fftn": np.fft.fftn(waves((2, 3, 4), 4), axes=(0, 2)),
    "ifft": np.fft.ifft(waves((11,), 5)),
    "rfftn": np.fft.rfftn(waves((4, 2, 3), 6).real, axes=(2, 0)),
    "irfftn_even": np.fft.irfftn(waves((3, 3), 7), s=(3, 4), axes=(0, 1)),
    "irfftn_odd": np.fft.irfftn(waves((3, 3), 7), s=(3, 5), axes=(0, 1)),
}
with open("reference.json", "w") as file:
    rows = (f'"{name}": {json.dumps([[z.real, z.imag] for z in map(complex, np.ravel(value))])}' for name, value in values.items())
    file.write("{\n" + ",\n".join(rows) + "\n}\n")

hermitian = np.triu(a[:3, :3], 1) + np.triu(a[:3, :3], 1).conj().T + np.eye(3)
scipy.io.mmwrite("hermitian.mtx", scipy.sparse.coo_array(hermitian), symmetry="hermitian")
