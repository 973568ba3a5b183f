"""hebbflow through its public interface, and each peer at its best. A library is imported when it is used."""

from __future__ import annotations

import copy
import functools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
from problems import Array, Contender, Flows, OjaMaps, SampledGha, Scores

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def hebbflow_flows(problem: Flows, tolerance: float, floor: float, runs: int | None = None) -> Contender:
    """`floor` is the absolute tolerance over the relative one. `runs=1` makes one start an ensemble."""
    import hebbflow as hf

    count, _, m = problem.starts.shape
    options = {"rtol": tolerance, "atol": floor * tolerance, "points": 2}

    def system() -> Any:
        return hf.System(problem.rule, hf.Gaussian(problem.Q), m=m)

    if count == 1:  # Q's eigenvectors are part of the method, and a large share of its time
        return lambda: system().dct(problem.time, start=problem.starts[0], runs=runs, **options).z[..., -1, :]
    ready = system()
    return lambda: ready.dct(problem.time, start=problem.starts, runs=count, **options).z[:, -1]


def hebbflow_maps(problem: OjaMaps) -> Contender:
    import hebbflow as hf

    system = hf.System("oja", hf.Gaussian(problem.spectrum))
    vary = {"lambda1": problem.eigenvalues, "eta": problem.rates}
    return lambda: hf.sweep(system, vary, "w[0]", form="ddt", steps=problem.steps, start=problem.start).values


def hebbflow_samples(problem: SampledGha) -> Contender:
    import hebbflow as hf

    system = hf.System("gha", hf.Samples(problem.rows, center=False), m=problem.start.shape[1])
    return lambda: system.sdt(problem.rate, len(problem.picks), start=problem.start, rng=0)["W"][-1]


def hebbflow_scores(problem: Scores, reduced: int | None = None) -> Contender:
    import hebbflow as hf

    potential = hf.potential(problem.rows, problem.sigma, problem.q, reduced=reduced)
    return lambda: potential(problem.points)


def pyod_scores(problem: Scores, batch: int) -> Contender:
    """In batches, since PyOD holds whole Gram matrices: 4 GB each for all the points at once."""
    from pyod.models.kpca import KPCA

    gamma = 1 / (2 * problem.sigma**2)
    model = KPCA(n_components=problem.q, gamma=gamma, eigen_solver="arpack", random_state=0).fit(problem.rows)
    batches = np.split(problem.points, len(problem.points) // batch)
    return lambda: np.concatenate([model.decision_function(points) for points in batches])


def heyoka_flows(problem: Flows, tolerance: float, batch: int) -> Contender:
    """One batch integrator a thread, used again for every batch."""
    import heyoka

    heyoka.llvm_state.set_diskcache_enabled(False)  # a cold run is the first with this rule

    def times(a: Array, b: Array) -> Array:
        zero = heyoka.expression(0.0)
        entries = [[[p * q for p, q in zip(row, column, strict=True)] for column in b.T] for row in a]
        return np.array([[heyoka.sum([t for t in terms if t != zero]) for terms in row] for row in entries])

    runs, n, m = problem.starts.shape
    W = np.array(heyoka.make_vars(*(f"w{index}" for index in range(n * m)))).reshape(n, m)
    equations = list(zip(W.flat, problem.field(W, problem.Q, times).flat, strict=True))
    first = heyoka.taylor_adaptive_batch(equations, np.zeros((n * m, batch)), tol=tolerance, fast_math=True)
    integrators = [copy.deepcopy(first) for _ in range(CORES)]

    def part(integrator: Any, batches: Array) -> None:
        state = integrator.state
        for states in batches:
            state[:] = states
            integrator.set_time(0.0)
            integrator.propagate_until(problem.time)
            states[:] = state

    def solve() -> Array:
        batches = problem.starts.reshape(-1, batch, n * m).mT.copy()
        _on_all_cores(part, integrators, np.array_split(batches, CORES))
        return batches.mT.reshape(runs, n, m)

    return solve


def heyoka_rotated(problem: Flows, tolerance: float, batch: int) -> Contender:
    """heyoka, for a user who has moved the rule into Q's eigenbasis by hand."""
    spectrum, basis = np.linalg.eigh(problem.Q)
    rotation = np.kron(basis, np.eye(problem.starts.shape[-1]))
    starts = np.empty_like(problem.starts)
    inner = heyoka_flows(replace(problem, Q=np.diag(spectrum), starts=starts), tolerance, batch)

    def solve() -> Array:
        starts.reshape(len(starts), -1)[:] = problem.starts.reshape(len(starts), -1) @ rotation
        return inner().reshape(len(starts), -1) @ rotation.T

    return solve


def diffrax_flows(problem: Flows, tolerance: float, solver: str, chunk: int = 1) -> Contender:
    solve = _diffrax(problem, solver, chunk)
    chunks = np.split(problem.starts, len(problem.starts) // chunk)
    return lambda: np.concatenate(_on_all_cores(lambda W: np.asarray(solve(W, tolerance)), chunks))


_diffrax_solvers: dict[tuple[int, str, int], Any] = {}


def _diffrax(problem: Flows, solver: str, chunk: int) -> Any:
    """The tolerance is an argument, so that trying another needs no compiling."""
    jax = _jax()
    import diffrax

    def end(Q: Array, W: Array, tolerance: float) -> Array:
        term = diffrax.ODETerm(lambda t, W, Q: problem.field(W, Q))
        control = diffrax.PIDController(tolerance, tolerance)
        method = getattr(diffrax, solver)()
        options = {"args": Q, "stepsize_controller": control, "throw": False}
        return diffrax.diffeqsolve(term, method, 0, problem.time, None, W, **options).ys[0]

    def ends(Q: Array, W: Array, tolerance: float) -> Array:
        if chunk == 1:
            return end(Q, W[0], tolerance)[None]
        return jax.vmap(end, (None, 0, None))(Q, W, tolerance)

    solve = functools.partial(jax.jit(ends), jax.numpy.asarray(problem.Q))
    return _diffrax_solvers.setdefault((id(problem), solver, chunk), solve)


def scipy_flows(problem: Flows, tolerance: float, method: str) -> Contender:
    from scipy.integrate import solve_ivp

    def field(_: float, z: Array) -> Array:
        return problem.field(z.reshape(problem.starts.shape), problem.Q).ravel()

    span, z = (0, problem.time), problem.starts.ravel()
    return lambda: solve_ivp(field, span, z, method, [problem.time], rtol=tolerance, atol=tolerance).y


def jax_maps(problem: OjaMaps, chunk: int, unroll: int) -> Contender:
    """In scalar form, on chunks that stay in the cache."""
    jax = _jax()

    @jax.jit
    def ends(first: Array, rate: Array) -> Array:
        spectrum = (first, *problem.spectrum[1:])

        def step(_: int, w: Sequence[Array]) -> list[Array]:
            Qw = [value * part for value, part in zip(spectrum, w, strict=True)]
            variance = sum(a * b for a, b in zip(w, Qw, strict=True))
            return [a + rate * (b - variance * a) for a, b in zip(w, Qw, strict=True)]

        start = [jax.numpy.full(chunk, part) for part in problem.start]
        return jax.lax.fori_loop(0, problem.steps, step, start, unroll=unroll)[0]

    grids = [
        grid.reshape(-1, chunk) for grid in np.meshgrid(problem.eigenvalues, problem.rates, indexing="ij")
    ]
    return lambda: np.concatenate(_on_all_cores(lambda *cells: np.asarray(ends(*cells)), *grids))


def jax_samples(problem: SampledGha, form: str, unroll: int) -> Contender:
    """A scan over samples that were drawn and laid out beforehand."""
    jax = _jax()
    jnp = jax.numpy

    def step(V: Array, x: Array) -> tuple[Array, None]:  # V is W'
        y = V @ x
        if form == "triangle":
            return V + problem.rate * (jnp.outer(y, x) - jnp.tril(jnp.outer(y, y)) @ V), None
        rows = []
        for unit, row in zip(y, V, strict=True):
            x = x - unit * row
            rows.append(row + problem.rate * unit * x)
        return jnp.stack(rows), None

    scan = jax.jit(lambda V, samples: jax.lax.scan(step, V, samples, unroll=unroll)[0])
    samples = jnp.asarray(problem.rows[problem.picks])
    return lambda: np.asarray(scan(problem.start.T, samples)).T


def _jax() -> Any:
    import jax

    jax.config.update("jax_enable_x64", True)
    return jax


_pool = ThreadPoolExecutor(CORES)


def _on_all_cores(function: Callable[..., Any], *arguments: Any) -> list[Any]:
    return list(_pool.map(function, *arguments))
