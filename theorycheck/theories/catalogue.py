"""Every claim, in the order of the report."""

from theorycheck.engine.claim import NamedClaim
from theorycheck.theories.bayes.claims.estimator.exact_inequalities import ExactInequalities
from theorycheck.theories.bayes.claims.estimator.expansion_theorems import FisherTheorem, WilksTheorem
from theorycheck.theories.bayes.claims.estimator.fisher import Fisher
from theorycheck.theories.bayes.claims.estimator.nonlinear_noise import NonlinearNoise
from theorycheck.theories.bayes.claims.estimator.pmle_concentration import PmleConcentration
from theorycheck.theories.bayes.claims.estimator.score_deviation import ScoreDeviation
from theorycheck.theories.bayes.claims.estimator.wilks import Wilks
from theorycheck.theories.bayes.claims.estimator.wilks_law import WilksLaw
from theorycheck.theories.bayes.claims.estimator.wilks_local import WilksLocal
from theorycheck.theories.bayes.claims.optimizer.log_n_steps import LogNSteps
from theorycheck.theories.bayes.claims.optimizer.near_conjugacy import NearConjugacy
from theorycheck.theories.bayes.claims.optimizer.output import OptimizerOutput
from theorycheck.theories.bayes.claims.optimizer.proximal_step import ProximalStep
from theorycheck.theories.bayes.claims.optimizer.weighted_sample import WeightedSample
from theorycheck.theories.bayes.claims.posterior.contraction import PosteriorContraction
from theorycheck.theories.bayes.claims.posterior.critical_dimension import CriticalDimension
from theorycheck.theories.bayes.claims.posterior.dimension_law import DimensionLaw
from theorycheck.theories.bayes.claims.posterior.gaussian_all_sets import GaussianAllSets
from theorycheck.theories.bayes.claims.posterior.gaussian_symmetric_sets import GaussianSymmetricSets
from theorycheck.theories.bayes.claims.posterior.gaussian_theorem import GaussianTheorem
from theorycheck.theories.bayes.claims.posterior.leading_terms import LeadingTermsClaim
from theorycheck.theories.bayes.claims.posterior.mean import PosteriorMean
from theorycheck.theories.bayes.claims.posterior.predicted_error import PredictedError
from theorycheck.theories.bayes.claims.posterior.skew_modal import SkewModal
from theorycheck.theories.bayes.claims.prior.credible_coverage import CredibleCoverage
from theorycheck.theories.bayes.claims.prior.dimension_free import DimensionFree
from theorycheck.theories.bayes.claims.prior.estimation_rate import EstimationRate
from theorycheck.theories.bayes.claims.prior.impact import PriorImpact
from theorycheck.theories.bayes.claims.prior.reconstruction import Reconstruction
from theorycheck.theories.bayes.claims.prior.selection import PriorSelection
from theorycheck.theories.zeroth_order.random_search import RandomSearch
from theorycheck.theories.zeroth_order.reinforce_dimension import ReinforceDimension
from theorycheck.theories.zeroth_order.reinforce_variance import ReinforceVariance

_IN_ORDER: tuple[type[NamedClaim], ...] = (
    ScoreDeviation,
    PmleConcentration,
    Fisher,
    Wilks,
    WilksLocal,
    PosteriorContraction,
    GaussianAllSets,
    GaussianSymmetricSets,
    PosteriorMean,
    FisherTheorem,
    WilksTheorem,
    GaussianTheorem,
    PredictedError,
    DimensionLaw,
    DimensionFree,
    CriticalDimension,
    CredibleCoverage,
    Reconstruction,
    EstimationRate,
    PriorImpact,
    PriorSelection,
    WilksLaw,
    LeadingTermsClaim,
    ExactInequalities,
    SkewModal,
    NonlinearNoise,
    OptimizerOutput,
    WeightedSample,
    ProximalStep,
    NearConjugacy,
    LogNSteps,
    RandomSearch,
    ReinforceVariance,
    ReinforceDimension,
)
CLAIMS = {claim.id: claim for claim in _IN_ORDER}
