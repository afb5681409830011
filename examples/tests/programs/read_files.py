"""Reads the mini-apps' files in the current folder, as h5py and ParaView do."""

import h5py
import numpy as np
import vtk
from vtk.util.numpy_support import vtk_to_numpy

GAMMA = 1.4


def read(name):
    reader = vtk.vtkHDFReader()
    reader.SetFileName(name + ".vtkhdf")
    reader.Update()
    data = reader.GetOutput()
    if data.IsA("vtkDataSet"):
        return data
    # Each rank has written a partition.
    merge = vtk.vtkAppendFilter()
    for number in range(data.GetNumberOfPartitions()):
        merge.AddInputData(data.GetPartition(number))
    merge.Update()
    return merge.GetOutput()


def applied(algorithm, data):
    algorithm.SetInputData(data)
    algorithm.Update()
    return algorithm.GetOutput()


def sedov(dimensions, time):
    """The radius of the shock, and the density, velocity and pressure by the distance, from the similarity equations."""
    n, delta = dimensions, 2 / (dimensions + 2)

    def slopes(x, state):
        g, v, p = state
        matrix = [[v - x, g, 0], [0, v - x, 1 / g], [-GAMMA * (v - x) / g, 0, (v - x) / p]]
        return np.linalg.solve(matrix, [-(n - 1) * g * v / x, n * v / 2, n])

    xs, states = np.linspace(1, 0.2, 801), [np.array([(GAMMA + 1) / (GAMMA - 1), 2 / (GAMMA + 1), 2 / (GAMMA + 1)])]
    for x, h in zip(xs, np.diff(xs)):
        a = slopes(x, states[-1])
        b = slopes(x + h / 2, states[-1] + h / 2 * a)
        c = slopes(x + h / 2, states[-1] + h / 2 * b)
        states.append(states[-1] + h / 6 * (a + 2 * b + 2 * c + slopes(x + h, states[-1] + h * c)))
    # The centre is empty and at rest, and has a constant pressure.
    xs, (g, v, p) = np.append(xs, 0)[::-1], np.array(states + [[0, 0, states[-1][2]]])[::-1].T
    energy = delta**2 * 2 * (n - 1) * np.pi * np.trapezoid((g * v * v / 2 + p / (GAMMA - 1)) * xs ** (n - 1), xs)
    radius = (time**2 / energy) ** (1 / (n + 2))
    speed = delta * radius / time
    return radius, lambda r: [np.interp(r / radius, xs, f, right=out) for f, out in [(g, 1), (speed * v, 0), (speed**2 * p, 0)]]


# The tolerances are for the density, the velocity and the pressure.
for name, dimensions, time, measure, tolerances in [
    ("flat", 2, 0.12, "Area", [0.2, 0.06, 0.04]),
    ("solid", 3, 0.3, "Volume", [0.3, 0.12, 0.12]),
]:
    mesh = applied(vtk.vtkCellSizeFilter(), read(name))
    sizes, density, velocity, pressure, level = (
        vtk_to_numpy(mesh.GetCellData().GetArray(each)) for each in [measure, "density", "velocity", "pressure", "level"]
    )
    assert np.allclose(sizes, (4.0 * 2.0**level) ** -dimensions) and np.isclose(sizes @ density, 1, rtol=1e-13)
    centres = vtk_to_numpy(applied(vtk.vtkCellCenters(), mesh).GetPoints().GetData())
    distance = np.linalg.norm(centres, axis=1)
    radius, profile = sedov(dimensions, time)
    # The shock is a few cells wide, so the profile is compared behind it.
    behind = distance < 0.85 * radius
    radial = (velocity * centres).sum(axis=1) / distance
    for found, exact, tolerance in zip([density, radial, pressure], profile(distance), tolerances):
        assert sizes[behind] @ abs(found - exact)[behind] < tolerance * (sizes[behind] @ exact[behind]), name
    assert 0.9 < distance[density.argmax()] / radius < 1.05, name

assert read("one").GetNumberOfCells() == 64
with h5py.File("flat.h5") as file:
    assert file.attrs["einkorn_format"] == 1 and file["amr/time"][()] == 0.12
    levels, cells = file["amr/blocks"][:, 0], file["amr/gas/cells"][:].reshape(-1, 8, 8, 5)
    assert (file["amr/gas/extents"][:] == [1, 8, 8]).all() and len(set(levels)) > 2
    assert np.isclose(cells[:, 2:6, 2:6, 0].mean(axis=(1, 2)) @ 0.25**levels, 1, rtol=1e-13)

grid, fields = read("sod"), np.load("sod.npy")
assert np.allclose(grid.GetBounds()[:4], [0, 1, 0, 0.4])
with h5py.File("sod.h5") as file:
    for name, field in zip(["density", "momentum_x", "momentum_y", "energy"], fields):
        assert (file["hydro/state"][name][:] == field).all()
        assert (vtk_to_numpy(grid.GetCellData().GetArray(name)) == field.ravel()).all()

atoms = read("melt")
with h5py.File("melt.h5") as file:
    low, high = file["melt/box"]
    assert atoms.GetNumberOfCells() == 108
    assert np.allclose(vtk_to_numpy(atoms.GetPoints().GetData()), low + (file["melt/positions"] - low) % (high - low))
    assert (vtk_to_numpy(atoms.GetPointData().GetArray("velocity")) == file["melt/velocities"]).all()

electrons = read("pic")
with h5py.File("pic.h5") as file:
    assert (vtk_to_numpy(electrons.GetPoints().GetData())[:, 0] == file["pic/particles/x"]).all()
    assert (vtk_to_numpy(electrons.GetPointData().GetArray("v")) == file["pic/particles/v"]).all()
