import numpy as np

import theorycheck as tc


class Wald(tc.RateClaim):
    id = "wald"
    title = "Wald's statistic"
    statement = r"The squared error $\|D_G(\tilde v - v^*_G)\|^2$ is the excess, up to $\sqrt{p_G/n}$ of itself."
    formula = r"\sqrt{p_G/n}"
    bound = tc.PowerBound(dimension_power=1, exponent=1 / 2)
    y_label = "relative gap"

    def measure(self, sample):
        wald = np.sum(sample.whitened_error**2, axis=1)
        return sample.rows(gap=np.abs(sample.excess(sample.whitened_error) - wald), wald=wald)

    def statistics(self, cell):
        return {"mean": cell.estimate(lambda gap, wald: gap.mean() / wald.mean(), "gap", "wald")}
