"""Exact operating points beside Monte Carlo estimates, and the memory of a very large estimate."""

from functools import partial

from mtobs_helpers import threeclass

from .measure import process_megabytes, seconds


def main() -> None:
    for kind in ("univariate", "bivariate"):
        conditions = threeclass.random_conditions(kind, 20)
        exact = max(seconds(partial(threeclass.exact_operating_point, *c)) for c in conditions)
        sampled = seconds(partial(threeclass.estimate_operating_point, *conditions[0], 10**5))
        print(f"{kind}: slowest exact {1e3 * exact:.1f} ms; 10^5 per class {1e3 * sampled:.1f} ms")
    took = seconds(partial(threeclass.estimate_operating_point, *conditions[0], 10**8), 1)
    print(f"10^8 per class: {took:.0f} s, {process_megabytes():.0f} MB for the whole process")


if __name__ == "__main__":
    main()
