"""Dependence as a matrix: the trend, rank correlations, their repair, and the families that give them tails."""
