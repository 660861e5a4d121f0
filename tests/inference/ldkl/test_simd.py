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


def test_aligned_zeros_begin_on_a_cache_line():
    assert {simd.aligned_zeros(n, 3).ctypes.data % 64 for n in range(1, 40)} == {0}
