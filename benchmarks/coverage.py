"""How often the 95% intervals hold the mean AUC of templates trained on that many cases."""

import argparse
from itertools import product

import joblib
import numpy as np
import pandas as pd

import mtobs_helpers as mt


def coverage(mixture: mt.Mixture, pairs: int, shared: float, trials: int) -> pd.Series:
    """Return each strategy's coverage, and that of DeLong's interval on the pooled scores."""
    rng = np.random.default_rng([pairs, round(10 * shared), round(10 * mixture.d_primes[0])])
    samples = [mixture.sample(pairs, shared=shared, rng=rng) for _ in range(trials)]
    exact = [mixture.true_aucs(e) for e in samples]
    target = {s: np.mean([getattr(each, s) for each in exact]) for s in mt.STRATEGIES}
    rows = []
    for e in samples:
        result = mt.compare_strategies(e, rng=rng)
        delong = mt.auc(mt.held_out_scores(e), e.truth).covers(target["pooled"])
        rows.append({s: result[s].covers(target[s]) for s in mt.STRATEGIES} | {"delong": delong})
    return pd.DataFrame(rows).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--channels", type=int, default=6)
    parser.add_argument("--subensembles", type=int, default=1)
    args = parser.parse_args()
    grid = list(product((20, 50, 200), (0.0, 0.5, 1.5), (0.0, 0.9)))
    rows = joblib.Parallel(-1)(
        joblib.delayed(coverage)(
            mt.ring_mixture([d] * args.subensembles, channels=args.channels), n, shared, args.trials
        )
        for n, d, shared in grid
    )
    index = pd.MultiIndex.from_tuples(grid, names=["pairs", "d'", "shared"])
    print(pd.DataFrame(rows, index).round(3).to_string())


if __name__ == "__main__":
    main()
