"""The per cent errors in tables 1, 3 and 4 of Mollaysa, Strasser and Kalousis (2017)."""

from math import nan

REGS = ("stochastic", "analytical", "l2", "dropout")
# In the order of REGS. Table 4 has no analytical column.
PUBLISHED: dict[str, dict[str, tuple[float, ...]]] = {
    "table1": {
        "A1": (43.70, 44.00, 52.70, 53.60),
        "A2": (50.08, 51.00, 55.40, 55.30),
        "A3": (56.20, 52.50, 54.50, 55.90),
    },
    "table3": {
        "bbcsport": (3.39, 2.17, 2.72, 2.17),
        "twitter": (26.90, 31.18, 31.18, 28.44),
        "classic": (3.54, 4.03, 5.13, 3.98),
        "amazon": (6.25, 7.80, 7.57, 6.44),
        "20news": (19.58, 23.75, 23.21, 21.31),
        "ohsumed": (34.45, 35.75, 35.26, 34.39),
        "r8": (3.84, 3.38, 6.03, 3.2),
    },
    "table4": {
        "bbcsport": (2.04, nan, 2.85, 2.99),
        "twitter": (27.93, nan, 26.64, 26.74),
        "classic": (3.71, nan, 4.51, 3.69),
        "amazon": (5.96, nan, 7.49, 6.75),
        "20news": (20.72, nan, 22.49, 22.48),
        "ohsumed": (35.03, nan, 34.95, 35.14),
        "r8": (4.39, nan, 3.88, 4.16),
    },
}
# They quote these from Kusner, Sun, Kolkin and Weinberger (2015).
WMD = {"bbcsport": 4.6, "twitter": 29, "classic": 2.8, "amazon": 7.4, "20news": 27, "ohsumed": 44, "r8": 3.5}
