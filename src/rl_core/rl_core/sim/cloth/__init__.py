"""Cloth and air: an XPBD solver in Numba (Macklin et al., 2016 and 2019)."""
