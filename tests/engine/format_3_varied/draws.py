def simulate(n, rule, rng):
    return {"L2 error": rng.chisquare(40) / n, "z": rng.normal(), "hit": rng.random() < 0.5}
