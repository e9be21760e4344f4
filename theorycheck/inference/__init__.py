"""What can be learnt from one model and one data set: the fit, the conditions, the Laplace error, the tails."""
