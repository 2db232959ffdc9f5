"""Task-based image quality with multi-template model observers.

The SPECT study is in `mtobs_helpers.spect`, and three classes in `mtobs_helpers.threeclass`.
"""

from .design import Design
from .ensemble import Ensemble
from .imaging.channels import (
    apply_channels,
    difference_of_gaussians_channels,
    gabor_channels,
    laguerre_gauss_channels,
    square_channels,
)
from .imaging.image import Image
from .imaging.scanning import scan
from .imaging.sites import Site, find_sites
from .metrics.binormal import BinormalFit, DegenerateDataError, fit_binormal
from .metrics.empirical import RocCurve, roc_curve
from .metrics.estimate import Difference, Estimate, auc_from_detectability, detectability
from .metrics.forced_choice import forced_choice_d_prime, proportion_correct
from .metrics.lroc import LrocCurve, lroc_curve
from .observers.best_template import BestTemplateObserver
from .observers.clusters import ClusteredDiscriminant
from .observers.heldout import held_out_scores, score_ensemble
from .observers.human import non_prewhitening_channels, with_internal_noise
from .observers.known_signal import KnownSignalObserver
from .observers.likelihoods import SumOfLikelihoodsObserver
from .observers.linear import LinearDiscriminant
from .observers.mixture import MixtureObserver, fit_gaussian_mixture
from .observers.quadratic import QuadraticObserver
from .observers.search.task import Search
from .observers.slices import SliceScoresObserver
from .observers.templates import Template, fit_template, fit_templates, known_template
from .scores import Scores
from .stats.comparison import STRATEGIES, StrategyComparison
from .stats.diagnostics import (
    class_covariances,
    correlation_matrix_distance,
    determinant_ratio,
    diagnose,
    mardia_test,
    predicted_auc_loss,
    verdicts,
)
from .stats.dose import DoseCurve, DoseReduction, dose_curve, dose_reduction
from .stats.fixed import auc, compare_aucs, compare_scores
from .stats.localization import LrocComparison, compare_lroc
from .stats.nonlinear import (
    ClusteredStrategies,
    clustered_strategies,
    mixture_scores,
    quadratic_scores,
    sum_of_likelihoods_scores,
)
from .stats.planning import ComparisonPlan, Plan, plan_cases, plan_comparison
from .stats.readers.choices import forced_choice, predict_forced_choice
from .stats.readers.model import ModelAgreement, Prediction, RankAgreement, compare_model
from .stats.readers.panel import Panel, ReaderDifference
from .stats.readers.ratings import reader_aucs
from .stats.schemes import SCHEMES, auc_by_case, paper_recipe_aucs, scheme_aucs, split_aucs
from .stats.search import SearchResult, compare_search
from .stats.strategies import (
    StrategyAucs,
    compare_strategies,
    strategy_aucs,
)
from .stats.sweep import Sweep, sweep
from .stats.trained.requirements import NotApplicableError
from .stats.trained.result import FullyTrained, TrainedEstimates, fully_trained
from .studies.evaluation import Evaluation
from .studies.options import ReadOptions
from .studies.pipeline import evaluate, read_ensemble, read_table
from .studies.study import Study
from .studies.study import Study as Reading
from .synthetic.mixtures import Mixture, ring_mixture
from .synthetic.readers import RoeMetz
from .synthetic.search import SearchTheory, independent_places
from .synthetic.theory import pooled_auc, pooled_auc_gradient, pooled_auc_hessian, pooled_ld_auc

__all__ = [
    "SCHEMES",
    "STRATEGIES",
    "BestTemplateObserver",
    "BinormalFit",
    "ClusteredDiscriminant",
    "ClusteredStrategies",
    "ComparisonPlan",
    "DegenerateDataError",
    "Design",
    "Difference",
    "DoseCurve",
    "DoseReduction",
    "Ensemble",
    "Estimate",
    "Evaluation",
    "FullyTrained",
    "Image",
    "KnownSignalObserver",
    "LinearDiscriminant",
    "LrocComparison",
    "LrocCurve",
    "Mixture",
    "MixtureObserver",
    "ModelAgreement",
    "NotApplicableError",
    "Panel",
    "Plan",
    "Prediction",
    "QuadraticObserver",
    "RankAgreement",
    "ReadOptions",
    "ReaderDifference",
    "Reading",
    "RocCurve",
    "RoeMetz",
    "Scores",
    "Search",
    "SearchResult",
    "SearchTheory",
    "Site",
    "SliceScoresObserver",
    "StrategyAucs",
    "StrategyComparison",
    "Study",
    "SumOfLikelihoodsObserver",
    "Sweep",
    "Template",
    "TrainedEstimates",
    "apply_channels",
    "auc",
    "auc_by_case",
    "auc_from_detectability",
    "class_covariances",
    "clustered_strategies",
    "compare_aucs",
    "compare_lroc",
    "compare_model",
    "compare_scores",
    "compare_search",
    "compare_strategies",
    "correlation_matrix_distance",
    "detectability",
    "determinant_ratio",
    "diagnose",
    "difference_of_gaussians_channels",
    "dose_curve",
    "dose_reduction",
    "evaluate",
    "find_sites",
    "fit_binormal",
    "fit_gaussian_mixture",
    "fit_template",
    "fit_templates",
    "forced_choice",
    "forced_choice_d_prime",
    "fully_trained",
    "gabor_channels",
    "held_out_scores",
    "independent_places",
    "known_template",
    "laguerre_gauss_channels",
    "lroc_curve",
    "mardia_test",
    "mixture_scores",
    "non_prewhitening_channels",
    "paper_recipe_aucs",
    "plan_cases",
    "plan_comparison",
    "pooled_auc",
    "pooled_auc_gradient",
    "pooled_auc_hessian",
    "pooled_ld_auc",
    "predict_forced_choice",
    "predicted_auc_loss",
    "proportion_correct",
    "quadratic_scores",
    "read_ensemble",
    "read_table",
    "reader_aucs",
    "ring_mixture",
    "roc_curve",
    "scan",
    "scheme_aucs",
    "score_ensemble",
    "split_aucs",
    "square_channels",
    "strategy_aucs",
    "sum_of_likelihoods_scores",
    "sweep",
    "verdicts",
    "with_internal_noise",
]
