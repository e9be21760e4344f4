"""Every claim, in the order of the report."""

from theorycheck.claims.base import Claim
from theorycheck.claims.credible_coverage import CredibleCoverage
from theorycheck.claims.critical_dimension import CriticalDimension
from theorycheck.claims.dimension_free import DimensionFree
from theorycheck.claims.dimension_law import DimensionLaw
from theorycheck.claims.estimation_rate import EstimationRate
from theorycheck.claims.exact_inequalities import ExactInequalities
from theorycheck.claims.fisher import Fisher
from theorycheck.claims.gaussian_all_sets import GaussianAllSets
from theorycheck.claims.gaussian_symmetric_sets import GaussianSymmetricSets
from theorycheck.claims.leading_terms import LeadingTerms
from theorycheck.claims.log_n_steps import LogNSteps
from theorycheck.claims.near_conjugacy import NearConjugacy
from theorycheck.claims.nonlinear_noise import NonlinearNoise
from theorycheck.claims.optimizer_output import OptimizerOutput
from theorycheck.claims.pmle_concentration import PmleConcentration
from theorycheck.claims.posterior_contraction import PosteriorContraction
from theorycheck.claims.posterior_mean import PosteriorMean
from theorycheck.claims.prior_impact import PriorImpact
from theorycheck.claims.prior_selection import PriorSelection
from theorycheck.claims.proximal_step import ProximalStep
from theorycheck.claims.random_search import RandomSearch
from theorycheck.claims.reconstruction import Reconstruction
from theorycheck.claims.reinforce_dimension import ReinforceDimension
from theorycheck.claims.reinforce_variance import ReinforceVariance
from theorycheck.claims.score_deviation import ScoreDeviation
from theorycheck.claims.skew_modal import SkewModal
from theorycheck.claims.wilks import Wilks
from theorycheck.claims.wilks_law import WilksLaw
from theorycheck.claims.wilks_local import WilksLocal

_IN_ORDER: tuple[type[Claim], ...] = (
    ScoreDeviation,
    PmleConcentration,
    Fisher,
    Wilks,
    WilksLocal,
    PosteriorContraction,
    GaussianAllSets,
    GaussianSymmetricSets,
    PosteriorMean,
    DimensionLaw,
    DimensionFree,
    CriticalDimension,
    CredibleCoverage,
    Reconstruction,
    EstimationRate,
    PriorImpact,
    PriorSelection,
    WilksLaw,
    LeadingTerms,
    ExactInequalities,
    SkewModal,
    NonlinearNoise,
    OptimizerOutput,
    ProximalStep,
    NearConjugacy,
    LogNSteps,
    RandomSearch,
    ReinforceVariance,
    ReinforceDimension,
)
CLAIMS = {claim.id: claim for claim in _IN_ORDER}
