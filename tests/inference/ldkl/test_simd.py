import numpy as np
from numba import njit

from fsreg.inference.ldkl import simd


def test_tanh_is_within_a_millionth_everywhere():
    @njit
    def tanh(x, out):
        for i in range(0, len(x), simd.LANES):
            simd.store(out, i, simd.tanh(simd.load(x, i)))

    x = np.append(np.linspace(-12, 12, 15_996), [0, 1e-20, 1e30, -np.inf]).astype(np.float32)
    out = np.empty_like(x)
    tanh(x, out)
    np.testing.assert_allclose(out, np.tanh(x.astype(float)), rtol=1e-6)


def test_exp_and_log_are_within_a_few_millionths():
    @njit
    def both(x, powers, logarithms):
        for i in range(0, len(x), simd.LANES):
            simd.store(powers, i, simd.exp(0 - simd.load(x, i)))
            simd.store(logarithms, i, simd.log(1 + simd.load(x, i)))

    x = np.linspace(0, 30, 1600, dtype=np.float32)
    powers, logarithms = np.empty((2, len(x)), np.float32)
    both(x, powers, logarithms)
    np.testing.assert_allclose(powers, np.exp(-x.astype(float)), rtol=3e-6)
    np.testing.assert_allclose(logarithms, np.log1p(x.astype(float)), atol=1e-6)


def test_aligned_zeros_begin_on_a_cache_line():
    assert {simd.aligned_zeros(n, 3).ctypes.data % 64 for n in range(1, 40)} == {0}


def test_private_options_that_numba_does_not_know_are_dropped(monkeypatch):
    assert simd.private_options(_nrt=False, renamed_since=True) == {"_nrt": False}
    monkeypatch.delattr("numba.core.cpu.CPUTargetOptions")
    assert simd.private_options(_nrt=False) == {}


def test_vector_code_needs_none_of_the_private_options():
    @njit(error_model="numpy")
    def root_of_sum(x, count):
        return simd.sqrt(simd.total(simd.load_first(x, 0, count) + simd.load_first(x, 1, count)))

    assert root_of_sum(np.arange(20, dtype=np.float32), 5) == 5
