#!/usr/bin/env python3
"""Writes the maths library's polynomials and constants. Needs mpmath; the build does not run it.

Each polynomial is close to a weighted minimax fit: least squares on a grid, repeated with more weight where
the error was large (Lawson's method). Coefficients are rounded from the lowest up, and the rest are fitted
again each time, so that they absorb the rounding.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import mpmath as mp
from mpmath import mpf

mp.mp.prec = 320
Function = Callable[[mpf], mpf]
PRECISION = {"float": 24, "double": 53}
GRID_POINTS = 160
ROUNDS = 8


@dataclass
class Polynomial:
    """A fit of `target`. `weight` turns its error into the relative error of the finished function."""

    name: str
    meaning: str
    target: Function
    weight: Function
    fits: dict[str, tuple[int, float, float]]  # per type: terms, and the ends of the interval


def of_root(function: Function) -> Function:
    return lambda square: function(mp.sqrt(square))


def scaled_erfc(t: mpf) -> mpf:
    u = t + 0.5
    a = 2 * u / (1 - u)
    return mp.erfc(a) * mp.exp(a * a) / (1 - u)


def both(float_terms: int, double_terms: int, low: float, high: float) -> dict[str, tuple[int, float, float]]:
    return {"float": (float_terms, low, high), "double": (double_terms, low, high)}


POLYNOMIALS = [
    Polynomial("exp_tail", "(e^x - 1 - x) / x^2", lambda x: (mp.expm1(x) - x) / x**2,
               lambda x: x * x / mp.exp(x), both(5, 10, -0.3467, 0.3468)),
    Polynomial("exp2_tail", "(2^x - 1) / x", lambda x: (2**x - 1) / x,
               lambda x: x / 2**x, both(6, 11, -0.5, 0.5001)),
    Polynomial("sinh_tail", "(sinh r - r) / r^3, where x = r^2", of_root(lambda r: (mp.sinh(r) - r) / r**3),
               lambda x: x, both(3, 7, 0, 1)),
    Polynomial("erf_tail", "erf(r) / r - 1, where x = r^2", of_root(lambda r: mp.erf(r) / r - 1),
               lambda x: 1, both(7, 12, 0, 1)),
    Polynomial("erfc_log2", "log2 erfc(x + 1)", lambda x: mp.log(mp.erfc(x + 1), 2),
               lambda x: mp.erfc(x + 1), {"float": (6, 0, 3), "double": (16, 0, 5)}),
    Polynomial("erfc_scaled", "(e^(a^2) erfc(a) / (1 - u) - 1) / u, where u = a / (a + 2) = x + 1/2",
               lambda x: (scaled_erfc(x) - 1) / (x + 0.5), lambda x: (x + 0.5) / scaled_erfc(x),
               {"float": (9, -0.5, 0.338), "double": (24, -0.5, 0.433)}),
    Polynomial("log_tail", "(ln(1 + x) - x) / x^2", lambda x: (mp.log1p(x) - x) / x**2,
               lambda x: x * x / mp.log1p(x), {"float": (8, -0.293, 0.4143)}),
    Polynomial("log2_ratio", "log2(1 + x) / x", lambda x: mp.log(1 + x, 2) / x,
               lambda x: x / mp.log(1 + x, 2), {"float": (8, -0.293, 0.4143)}),
    Polynomial("atanh_tail", "2 (atanh s - s - s^3 / 3) / s^5, where x = s^2",
               of_root(lambda s: 2 * (mp.atanh(s) - s - s**3 / 3) / s**5), lambda x: x * x / 2,
               both(3, 7, 0, 0.02944)),
    Polynomial("sin_tail", "(sin r - r) / r^3, where x = r^2", of_root(lambda r: (mp.sin(r) - r) / r**3),
               lambda x: x, {"float": (3, 0, 0.63), "double": (6, 0, 0.617)}),
    Polynomial("wide_sin_tail", "(sin r - r) / r^3, where x = r^2", of_root(lambda r: (mp.sin(r) - r) / r**3),
               of_root(lambda r: r**3 / mp.sin(r)), {"float": (4, 0, 2.47)}),
    Polynomial("cos_tail", "(cos r - 1) / r^2, where x = r^2", of_root(lambda r: (mp.cos(r) - 1) / r**2),
               lambda x: x, {"float": (4, 0, 0.63), "double": (7, 0, 0.617)}),
    Polynomial("atan_tail", "(atan r - r) / r^3, where x = r^2", of_root(lambda r: (mp.atan(r) - r) / r**3),
               of_root(lambda r: r**3 / mp.atan(r)), both(8, 19, 0, 1)),
    Polynomial("asin_tail", "(asin r - r) / r^3, where x = r^2", of_root(lambda r: (mp.asin(r) - r) / r**3),
               lambda x: x, both(5, 12, 0, 0.25)),
    Polynomial("srgb_decode_tail", "((1 + x)^0.8 - 1) / x", lambda x: ((1 + x) ** mpf("0.8") - 1) / x,
               lambda x: x / (1 + x) ** mpf("0.8"), {"float": (8, -0.7, 0)}),
    Polynomial("srgb_encode_tail", "((1 + x)^(5/3) - 1) / x", lambda x: ((1 + x) ** (mpf(5) / 3) - 1) / x,
               lambda x: x, {"float": (6, -0.764, 0)}),
]

# Each constant, with the number of parts: `_low` and `_lower` hold what rounding left over.
CONSTANTS: list[tuple[str, mpf, int]] = [
    ("ln_2", mp.log(2), 2),
    ("ln_10", mp.log(10), 2),
    ("ln_root_two_pi", mp.log(2 * mp.pi) / 2, 1),
    ("log2_e", 1 / mp.log(2), 1),
    ("log2_10", mp.log(10, 2), 1),
    ("log10_e", 1 / mp.log(10), 2),
    ("log10_2", mp.log10(2), 2),
    ("sqrt_half", mp.sqrt(0.5), 1),
    ("two_thirds", mpf(2) / 3, 2),
    ("half_pi", mp.pi / 2, 3),
    ("two_over_pi", 2 / mp.pi, 1),
    ("degrees_per_radian", 180 / mp.pi, 1),
    ("radians_per_degree", mp.pi / 180, 1),
]


def rounded(value: mpf, bits: int) -> mpf:
    with mp.workprec(bits):
        return +value


def literal(value: mpf, element: str) -> str:
    digits, exponent = float(value).hex().split("p")
    return f"{digits.rstrip('0').rstrip('.')}p{exponent}{'f' if element == 'float' else ''}"


def least_squares(grid: list[mpf], values: list[mpf], weights: list[mpf], terms: int) -> tuple[mp.matrix, mp.matrix]:
    """The normal equations for the coefficients with the least weighted sum of squared errors."""
    moments, sums = [], []
    for _ in range(2 * terms):
        moments.append(mp.fsum(weights))
        sums.append(mp.fdot(weights, values))
        weights = [w * x for w, x in zip(weights, grid)]
    return mp.matrix([moments[row : row + terms] for row in range(terms)]), mp.matrix(sums[:terms])


def fit(polynomial: Polynomial, element: str) -> tuple[list[mpf], mpf]:
    """The rounded coefficients, lowest first, and their greatest weighted error."""
    terms, low, high = polynomial.fits[element]
    angles = (mp.pi * (i + 0.5) / GRID_POINTS for i in range(GRID_POINTS))
    grid = [low + (high - low) * (1 - mp.cos(angle)) / 2 for angle in angles]
    values = [polynomial.target(x) for x in grid]
    scales = [polynomial.weight(x) for x in grid]

    def errors(coefficients: list[mpf]) -> list[mpf]:
        return [abs((y - mp.polyval(coefficients[::-1], x)) * scale) for x, y, scale in zip(grid, values, scales)]

    weights = [scale * scale for scale in scales]
    for _ in range(ROUNDS):
        matrix, sums = least_squares(grid, values, weights, terms)
        weights = [w * error for w, error in zip(weights, errors(list(mp.lu_solve(matrix, sums))))]
    coefficients = []
    for k in range(terms):
        coefficients.append(rounded(mp.lu_solve(matrix[k:, k:], sums[k:, 0:])[0], PRECISION[element]))
        sums -= matrix[:, k] * coefficients[-1]
    return coefficients, max(errors(coefficients))


def evaluation(literals: list[str]) -> list[str]:
    """Horner's rule. A long polynomial runs as two chains in x^2, which halves its latency."""
    if len(literals) < 7:
        steps = [f"p = __ir_fma(p, x, {c});" for c in literals[-2:0:-1]]
        return [f"$T p = {literals[-1]};", *steps, f"return __ir_fma(p, x, {literals[0]});"]
    lines = ["$T square = x * x;"]
    for name, chain in (("odd", literals[1::2]), ("even", literals[2::2])):
        lines.append(f"$T {name} = {chain[-1]};")
        lines += [f"{name} = __ir_fma({name}, square, {c});" for c in chain[-2::-1]]
    return [*lines, f"return __ir_fma(__ir_fma(even, x, odd), x, {literals[0]});"]


def polynomials_file() -> str:
    text = "// Written by generate.py. Each error is that of the finished function, before rounding.\n"
    for element in PRECISION:
        text += f"\n@ E={element} N=any\n"
        for polynomial in (p for p in POLYNOMIALS if element in p.fits):
            coefficients, error = fit(polynomial, element)
            _, low, high = polynomial.fits[element]
            body = "".join(f"    {line}\n" for line in evaluation([literal(c, element) for c in coefficients]))
            text += f"\n// {polynomial.meaning}, on [{low}, {high}]. Error 2^{float(mp.log(error, 2)):.1f}.\n"
            text += f"$T __{polynomial.name}($T x) {{\n{body}}}\n"
    return text


def constant_rows(name: str, value: mpf, parts: int, spare_bits: int = 0) -> list[str]:
    rows = []
    rests = dict.fromkeys(PRECISION, value)
    for suffix in ("", "_low", "_lower")[:parts]:
        cells = []
        for element, bits in PRECISION.items():
            part = rounded(rests[element], bits if suffix else bits - spare_bits)
            rests[element] -= part
            cells.append(f'"({literal(part, element)})"')
        rows.append(f'    ("{name}{suffix}", &[{", ".join(cells)}]),\n')
    return rows


def constants_file() -> str:
    rows = [row for constant in CONSTANTS for row in constant_rows(*constant)]
    rows += constant_rows("ln_2_short", mp.log(2), 2, spare_bits=11)  # Its product with an exponent is exact.
    head = "//! Mathematical constants as `float` and `double` literals. Written by `generate.py`.\n\n"
    return f"{head}pub const CONSTANTS: &[(&str, &[&str])] = &[\n{''.join(rows)}];\n"


if __name__ == "__main__":
    crate = Path(__file__).parent
    (crate / "src/template/constants.rs").write_text(constants_file())
    (crate / "library/math/polynomials.cl").write_text(polynomials_file())
