"""Every claim, in the order of the report."""

from theorycheck.claims.base import Claim
from theorycheck.claims.fisher import Fisher
from theorycheck.claims.gaussian_all_sets import GaussianAllSets
from theorycheck.claims.gaussian_symmetric_sets import GaussianSymmetricSets
from theorycheck.claims.optimizer_output import OptimizerOutput
from theorycheck.claims.pmle_concentration import PmleConcentration
from theorycheck.claims.posterior_contraction import PosteriorContraction
from theorycheck.claims.posterior_mean import PosteriorMean
from theorycheck.claims.score_deviation import ScoreDeviation
from theorycheck.claims.wilks import Wilks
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
    OptimizerOutput,
)
CLAIMS = {claim.id: claim for claim in _IN_ORDER}
