def simulate(n, law, rng):
    """How far the mean of n independent variables in [0, 1] lies above its expectation."""
    values = rng.random(n)
    if law == "coin":
        values = values.round()
    return {"deviation": values.mean() - 1 / 2}
