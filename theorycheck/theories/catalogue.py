"""Every claim, in the order of the report."""

from theorycheck.engine.claims.base import NamedClaim
from theorycheck.engine.claims.formula import FormulaClaim
from theorycheck.engine.config.claims import Catalogue
from theorycheck.theories.bayes.claims.critical_dimension import CriticalDimension
from theorycheck.theories.bayes.claims.optimizer.log_n_steps import LogNSteps
from theorycheck.theories.bayes.claims.optimizer.near_conjugacy import NearConjugacy
from theorycheck.theories.bayes.claims.optimizer.output import OptimizerOutput
from theorycheck.theories.bayes.claims.optimizer.proximal_step import ProximalStep
from theorycheck.theories.bayes.claims.pmle_concentration import PmleConcentration
from theorycheck.theories.bayes.claims.prior.credible_coverage import CredibleCoverage
from theorycheck.theories.bayes.claims.prior.impact import PriorImpact
from theorycheck.theories.bayes.claims.prior.reconstruction import Reconstruction
from theorycheck.theories.bayes.claims.prior.selection import PriorSelection
from theorycheck.theories.bayes.claims.score_deviation import ScoreDeviation
from theorycheck.theories.bayes.claims.wilks_law import WilksLaw
from theorycheck.theories.bayes.definitions import FORMULAS, SETS
from theorycheck.theories.zeroth_order.random_search import RandomSearch
from theorycheck.theories.zeroth_order.reinforce_dimension import ReinforceDimension
from theorycheck.theories.zeroth_order.reinforce_variance import ReinforceVariance

_CLASSES: tuple[type[NamedClaim], ...] = (
    *(ScoreDeviation, PmleConcentration, CriticalDimension, WilksLaw),
    *(CredibleCoverage, Reconstruction, PriorImpact, PriorSelection),
    *(OptimizerOutput, ProximalStep, NearConjugacy, LogNSteps),
    *(RandomSearch, ReinforceVariance, ReinforceDimension),
)
_BY_ID: dict[str, type[NamedClaim] | FormulaClaim] = {**FORMULAS, **{claim.id: claim for claim in _CLASSES}}
CLAIMS = {name: _BY_ID[name] for name in SETS["core"]} | _BY_ID
CATALOGUE = Catalogue(CLAIMS, SETS)
